import io
import json
import sys

import pytest


@pytest.fixture
def write_file(tmp_path):
    """Return a function that writes bytes, a string (UTF-8) or any other value (JSON) under `tmp_path`."""

    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture
def set_stdin(monkeypatch):
    def set_stdin(data):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))

    return set_stdin
