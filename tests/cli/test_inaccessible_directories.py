import os

import pytest

import docevent


@pytest.fixture
def inaccessible_directory(tmp_path, monkeypatch):
    """A directory without search permission, mocked because root ignores file modes."""
    directory, original_stat = tmp_path / "inaccessible", os.stat
    directory.mkdir()

    def deny_stat(path, **options):
        if str(path).startswith(f"{directory}{os.sep}"):
            raise PermissionError(13, "Permission denied", str(path))
        return original_stat(path, **options)

    monkeypatch.setattr(os, "stat", deny_stat)
    return directory


@pytest.mark.parametrize("subdirectory", ["", "model"])
def test_load_raises_permission_error_for_inaccessible_model(inaccessible_directory, subdirectory):
    with pytest.raises(PermissionError, match="inaccessible"):
        docevent.load(inaccessible_directory / subdirectory)


def test_train_raises_permission_error_for_inaccessible_recipe(inaccessible_directory, tmp_path):
    with pytest.raises(PermissionError, match=r"recipe\.toml"):
        docevent.train([], tmp_path / "model", recipe=inaccessible_directory / "recipe.toml")
