import pytest

from docevent.errors import InputError, SettingError
from docevent.toml_files import flatten_tables, read_toml


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_read_toml_decodes_unicode_encodings(tmp_path, encoding):
    path = tmp_path / "types.toml"
    path.write_text('[Meet]\nexamples = ["Zoë met Bo."]\n', encoding=encoding)
    assert read_toml(path, "") == {"Meet": {"examples": ["Zoë met Bo."]}}


@pytest.mark.parametrize("content", ["key = value", "key = " + "[" * 5000], ids=["syntax", "nesting"])
def test_read_toml_reports_invalid_file_with_location_and_hint(tmp_path, content):
    path = tmp_path / "types.toml"
    path.write_text(content)
    with pytest.raises(SettingError, match=r"is not valid TOML: .+ Quote strings\.$") as exception_info:
        read_toml(path, "Quote strings.")
    assert exception_info.value.location == str(path)


def test_read_toml_reports_missing_file(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_toml(tmp_path / "missing.toml", "")


def test_flatten_tables_joins_keys_and_preserves_arrays():
    tables = {"seed": 1, "train": {"optimizer": {"betas": [0.9, 0.99]}, "epochs": 2}, "empty": {}}
    expected = [("seed", 1), ("train.optimizer.betas", [0.9, 0.99]), ("train.epochs", 2)]
    assert list(flatten_tables(tables)) == expected
