"""Resolves a bundled model name, a directory or a Hugging Face hub id to a model."""

import os
import re
from pathlib import Path

from docevent.errors import ModelError, suggest_name
from docevent.models.directory import BUNDLED_DIRECTORY, ModelDirectory
from docevent.models.manifest import CARD_FILE, FILTER_WEIGHTS_FILE, MANIFEST_FILE
from docevent.paths import PathLike, check_accessible

ModelSource = PathLike | ModelDirectory

_HUB_ID = re.compile(r"(\w[\w.-]*/[\w.-]+)(?:@(\S+))?")
_HUB_FILE_PATTERNS = [
    "*.json",
    "*.onnx",
    "*.int8.safetensors",
    "*.fp32.safetensors",
    FILTER_WEIGHTS_FILE,
    CARD_FILE,
]


def list_bundled_models() -> list[str]:
    return sorted(path.parent.name for path in BUNDLED_DIRECTORY.glob(f"*/{MANIFEST_FILE}"))


def find_model(model: ModelSource) -> ModelDirectory:
    """A local model directory takes precedence over a bundled model of the same name."""
    if isinstance(model, ModelDirectory):
        return model
    path = Path(model)
    if os.fspath(model) in list_bundled_models() and not (path / MANIFEST_FILE).is_file():
        return ModelDirectory(BUNDLED_DIRECTORY / path)
    if check_accessible(path).exists():
        return ModelDirectory(path)
    # A mistyped path under an existing directory is not sent to the hub.
    if isinstance(model, str) and (match := _HUB_ID.fullmatch(model)) and not Path(path.parts[0]).exists():
        return ModelDirectory(_download_model(*match.groups()))
    hint = suggest_name(str(model), list_bundled_models())
    raise ModelError(f"'{model}' is neither a directory nor a bundled model. {hint}")


def _download_model(hub_id: str, revision: str | None) -> Path:
    from huggingface_hub import errors, hf_hub_download, snapshot_download

    try:
        hf_hub_download(hub_id, MANIFEST_FILE, revision=revision)  # fails early for another kind of model
        return Path(snapshot_download(hub_id, revision=revision, allow_patterns=_HUB_FILE_PATTERNS))
    except errors.GatedRepoError:
        cause = "the hub repository is gated. Request access on its page, and set HF_TOKEN"
    except errors.RepositoryNotFoundError, errors.HFValidationError:
        cause = (
            "the hub has no public repository with this id. Check the id, or set HF_TOKEN for a private one"
        )
    except errors.RevisionNotFoundError:
        cause = f"the hub repository has no revision '{revision}'. Check the branch, tag or commit"
    except errors.RemoteEntryNotFoundError:
        cause = f"the hub repository has no {MANIFEST_FILE}, so it is not a docevent model"
    except errors.LocalEntryNotFoundError, errors.OfflineModeIsEnabled:
        cause = "the hub is unreachable and the model is not cached. Check the connection and HF_HUB_OFFLINE"
    except errors.HfHubHTTPError as error:
        cause = f"the hub responded with status {error.response.status_code}. Try again later"
    raise ModelError(f"'{hub_id}' is not a directory, and {cause}.")
