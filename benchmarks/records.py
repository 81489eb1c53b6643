"""Reads and writes the JSON records in `benchmarks/results`."""

import json
import platform
import re
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

from docevent.resource_limits import get_cpu_count

RESULTS_DIRECTORY = Path(__file__).parent / "results"
Record = dict[str, Any]


def get_record_path(name: str) -> Path:
    return RESULTS_DIRECTORY / f"{name}.json"


def read_record(name: str) -> Record:
    return json.loads(get_record_path(name).read_text(encoding="utf-8"))


def write_record(name: str, record: Record, indent: int | None = 1) -> None:
    path = get_record_path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(record, indent=indent) + "\n", encoding="utf-8")


def describe_machine() -> Record:
    """Return the hardware and library versions. `gpu` is None unless this process has initialized CUDA."""
    cpu_info_path = Path("/proc/cpuinfo")
    cpu_info = cpu_info_path.read_text() if cpu_info_path.exists() else ""
    model_name = re.search(r"model name\s*: (.*)", cpu_info)
    torch = sys.modules.get("torch")
    return {
        "cpu": model_name[1] if model_name else platform.processor(),
        "features": sorted(set(re.findall(r"\b(avx2|avx512_vnni|avx512_bf16|amx_int8)\b", cpu_info))),
        "cores": get_cpu_count(),
        "gpu": torch.cuda.get_device_name() if torch and torch.cuda.is_initialized() else None,
        "python": platform.python_version(),
        "versions": {name: version(name) for name in ("docevent", "onnxruntime", "torch", "transformers")},
    }
