"""Validates a model's output directory, and replaces it atomically."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from docevent.atomic_write import write_directory_atomically
from docevent.errors import SettingError
from docevent.models.manifest import CARD_FILE, MANIFEST_FILE, SUMMARY_FILE, TRAINING_RECORD_FILE
from docevent.models.model_card import is_generated_card

_MODEL_FILE = re.compile(
    r"(weights|embeddings)\.(int8|fp32)\.safetensors|screen\.(onnx|safetensors)"
    r"|(encoder|tagger|(argument_)?(scout|selector)|arguments|realis|coreference)\.(int8|fp32)\.onnx"
)


def validate_output_directory(path: Path) -> None:
    if path.exists() and not (path / MANIFEST_FILE).is_file() and (path.is_file() or any(path.iterdir())):
        raise SettingError(
            "the output exists and is not a docevent model. Specify a new directory.", str(path)
        )
    if path.is_mount() or Path.cwd().is_relative_to(path):
        raise SettingError(
            "a mount point or the current directory can't be replaced. Specify a subdirectory.", str(path)
        )


@contextmanager
def write_model_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary directory that replaces `path`. User files and an edited card are kept."""
    with write_directory_atomically(path) as temporary_path:
        yield temporary_path
        for entry in sorted(path.iterdir()) if path.exists() else ():
            destination = temporary_path / entry.name
            is_model_file = entry.name in (TRAINING_RECORD_FILE, SUMMARY_FILE) or _MODEL_FILE.fullmatch(
                entry.name
            )
            if entry.name == CARD_FILE and entry.is_file() and not is_generated_card(entry.read_bytes()):
                while destination.exists() or (path / destination.name).exists():
                    destination = destination.with_suffix(".earlier.md")
            elif destination.exists() or is_model_file:
                continue
            if entry.is_dir() and not entry.is_symlink():
                shutil.copytree(entry, destination, symlinks=True)
            else:
                shutil.copy2(entry, destination, follow_symlinks=False)
