"""Resolution of Hugging Face hub ids, with the download functions mocked."""

import shutil
from pathlib import Path
from unittest.mock import Mock

import pytest
from huggingface_hub import errors
from huggingface_hub.utils import filter_repo_objects

import docevent
from docevent.models.lookup import find_model

MODEL_PATH = Path(__file__).parent / "fixtures" / "v5-screen" / "model"


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A mock hub whose repository has the files of `MODEL_PATH`, and an unrelated checkpoint."""
    repository, snapshot = shutil.copytree(MODEL_PATH, tmp_path / "repository"), tmp_path / "snapshot"
    (repository / "model.safetensors").touch()

    def download_snapshot(_hub_id, allow_patterns, **_):
        snapshot.mkdir()
        for name in filter_repo_objects(
            [path.name for path in repository.iterdir()], allow_patterns=allow_patterns
        ):
            shutil.copy(repository / name, snapshot)
        return str(snapshot)

    hub = Mock(snapshot_download=Mock(side_effect=download_snapshot))
    monkeypatch.setattr("huggingface_hub.snapshot_download", hub.snapshot_download)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", hub.hf_hub_download)
    monkeypatch.chdir(tmp_path)
    return hub


def build_http_error(error_class, status_code):
    return error_class("message", response=Mock(status_code=status_code, headers={}))


def test_hub_download_includes_the_filter_and_card_but_no_unrelated_file(hub):
    directory = find_model("owner/model")
    assert {path.name for path in directory.path.iterdir()} == {path.name for path in MODEL_PATH.iterdir()}
    assert (directory.path / "README.md").is_file()
    assert docevent.load(directory).detect("Ada met Bo.") == docevent.load(MODEL_PATH).detect("Ada met Bo.")


@pytest.mark.parametrize(("suffix", "revision"), [("", None), ("@v1.0", "v1.0"), ("@refs/pr/3", "refs/pr/3")])
def test_hub_id_suffix_selects_the_revision(hub, suffix, revision):
    find_model(f"owner/model{suffix}")
    for call in hub.hf_hub_download.call_args, hub.snapshot_download.call_args:
        assert (call.args[0], call.kwargs["revision"]) == ("owner/model", revision)


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (build_http_error(errors.GatedRepoError, 403), "is gated"),
        (build_http_error(errors.RepositoryNotFoundError, 404), "no public repository"),
        (build_http_error(errors.RevisionNotFoundError, 404), "no revision 'v2'"),
        (build_http_error(errors.RemoteEntryNotFoundError, 404), "not a docevent model"),
        (build_http_error(errors.HfHubHTTPError, 503), "status 503"),
        (errors.LocalEntryNotFoundError("message"), "unreachable"),
        (errors.OfflineModeIsEnabled(), "unreachable"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_hub_error_names_its_cause(hub, error, message):
    hub.hf_hub_download.side_effect = error
    with pytest.raises(docevent.ModelError, match=f"'owner/model'.*{message}"):
        find_model("owner/model@v2")
    hub.snapshot_download.assert_not_called()


def test_missing_path_in_an_existing_directory_is_not_sent_to_the_hub(hub):
    with pytest.raises(docevent.ModelError, match="neither a directory nor a bundled model"):
        find_model("repository/model")
    assert not hub.mock_calls
