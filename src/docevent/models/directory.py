"""Reads a saved model's files, verifying each against the manifest's checksum."""

import copy
import hashlib
import json
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import safetensors.numpy
from numpy.typing import NDArray
from pydantic import ValidationError
from tokenizers import Tokenizer

from docevent.errors import ModelError
from docevent.models.manifest import (
    FILTER_GRAPH_FILE,
    FILTER_WEIGHTS_FILE,
    MANIFEST_FILE,
    TOKENIZER_FILE,
    Manifest,
    Precision,
    get_graph_filename,
    get_weights_filename,
)
from docevent.models.migration import FORMAT_VERSION, migrate_manifest
from docevent.paths import check_accessible

BUNDLED_DIRECTORY = Path(__file__).parent
Weights = dict[str, NDArray[Any]]

_RESTORE_HINT = "Copy or download the model again, or train it again."


class Graph(NamedTuple):
    """A serialized ONNX stage. Its weights are external, so that a model stores them once."""

    onnx: bytes
    weight_names: list[str]


def compute_checksums(files: Mapping[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}


class ModelDirectory:
    """A model's manifest and files. Pickling includes the files, so it works across machines."""

    def __init__(self, path: Path, files: Mapping[str, bytes] | None = None) -> None:
        """`files` are in memory, and take precedence over the files in `path`."""
        self.path = path
        self._memory_files = dict(files or {})
        self._record, self.manifest = _read_manifest(
            path / MANIFEST_FILE, self._memory_files.get(MANIFEST_FILE)
        )

    @classmethod
    def from_files(cls, files: Mapping[str, Any]) -> Self:
        """Return an in-memory model for the result of `read_files`. Values may be any buffers."""
        return cls(Path("<memory>"), {name: bytes(data) for name, data in files.items()})

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_files, (self.read_files(),)

    def get_local_reference(self) -> Callable[[], Self]:
        """Return a picklable factory for another process of this machine, which reads the files itself."""
        return partial(self._from_attributes, self.__dict__ | {"path": self.path.absolute()})

    @classmethod
    def _from_attributes(cls, attributes: Mapping[str, Any]) -> Self:
        directory = object.__new__(cls)
        directory.__dict__.update(attributes)
        return directory

    def __copy__(self) -> Self:
        return self._from_attributes(self.__dict__)

    def with_manifest(self, **updates: Any) -> Self:
        updated = copy.copy(self)
        updated.manifest = self.manifest.model_copy(update=updates)
        updated._record = self._record | updated.manifest.model_dump(include=set(updates))
        return updated

    def with_threshold(self, threshold: float | None) -> Self:
        settings = self.manifest.settings.with_overrides({"decoder.threshold": threshold})
        updated = self.with_manifest(settings=settings)
        # The settings that migration adds must not enter the digest.
        updated._record["settings"] = self._record["settings"] | {"decoder": settings.decoder.model_dump()}
        return updated

    def with_files(self, files: Mapping[str, bytes]) -> Self:
        """Return a copy with additional files, which stay in memory until the model is saved."""
        updated = self.with_manifest(files=self.manifest.files | compute_checksums(files))
        updated._memory_files = self._memory_files | dict(files)
        return updated

    def without_filter(self) -> Self:
        if self.manifest.screen is None:
            return self
        filter_files = FILTER_GRAPH_FILE, FILTER_WEIGHTS_FILE
        files = {name: checksum for name, checksum in self.manifest.files.items() if name not in filter_files}
        return self.with_manifest(screen=None, files=files)

    def compute_digest(self) -> str:
        """Hash everything that the events depend on.

        It hashes the manifest as stored, before migration, so the digest is the same in every release.
        """
        return hashlib.sha256(json.dumps(self._record, sort_keys=True).encode()).hexdigest()

    def has_weights(self, precision: Precision) -> bool:
        return get_weights_filename(precision) in self.manifest.files

    def get_byte_count(self) -> int:
        """Return the total size of the files. A missing file counts as empty."""
        paths = (self._get_path(name) for name in self.manifest.files.keys() - self._memory_files.keys())
        return sum(map(len, self._memory_files.values())) + sum(
            path.stat().st_size for path in paths if path.is_file()
        )

    def _get_path(self, name: str) -> Path:
        owner = self.manifest.borrowed.get(name)
        return (BUNDLED_DIRECTORY / owner if owner else self.path) / name

    def read_file(self, name: str) -> bytes:
        path = self._get_path(name)
        if name not in self.manifest.files or not (name in self._memory_files or path.is_file()):
            raise ModelError(f"the model lacks this file. {_RESTORE_HINT}", str(path))
        data = self._memory_files[name] if name in self._memory_files else path.read_bytes()
        if hashlib.sha256(data).hexdigest() != self.manifest.files[name]:
            raise ModelError(f"the file is corrupt: its checksum doesn't match. {_RESTORE_HINT}", str(path))
        return data

    def read_files(self) -> dict[str, bytes]:
        """Return the files of a self-contained copy, including its manifest."""
        manifest = self.manifest.model_copy(update={"borrowed": {}})
        return {name: self.read_file(name) for name in manifest.files} | {MANIFEST_FILE: manifest.to_bytes()}

    def write_files(self, directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        for name, data in self.read_files().items():
            (directory / Path(name).name).write_bytes(data)

    def read_tokenizer(self) -> Tokenizer:
        return Tokenizer.from_buffer(self.read_file(TOKENIZER_FILE))

    def read_weights(self, precision: Precision) -> Weights:
        weights: Weights = {}
        for name in self.manifest.files:
            if name.endswith(f".{precision}.safetensors"):
                weights |= safetensors.numpy.load(self.read_file(name))
        return weights

    def read_graphs(self, precision: Precision) -> dict[str, Graph]:
        return {
            stage: Graph(self.read_file(get_graph_filename(stage, precision)), weight_names)
            for stage, weight_names in self.manifest.graphs.get(precision, {}).items()
        }


def _read_manifest(path: Path, data: bytes | None) -> tuple[dict[str, Any], Manifest]:
    """Return the stored record and the migrated manifest."""
    if data is None and not check_accessible(path).is_file():
        raise ModelError(
            f"not a docevent model: it has no {MANIFEST_FILE}. Specify the output of a training run.",
            str(path.parent),
        )
    try:
        record = json.loads(path.read_bytes() if data is None else data)
        version = record.get("format_version") if isinstance(record, dict) else None
        if not isinstance(version, int):
            raise ValueError("no format version")
        if version > FORMAT_VERSION:
            raise ModelError(
                f"the model has format version {version}, and this docevent reads up to {FORMAT_VERSION}. "
                "Upgrade docevent.",
                str(path),
            )
        return record, Manifest.model_validate(migrate_manifest(record))
    except ValidationError as error:
        detail = error.errors()[0]
        cause = f"{'.'.join(map(str, detail['loc']))}: {detail['msg']}"
    except ValueError as error:
        cause = str(error)
    raise ModelError(f"the file is corrupt ({cause}). {_RESTORE_HINT}", str(path))
