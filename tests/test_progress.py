import io
import re
import threading

import pytest
from rich.console import Console

from docevent import progress
from docevent.progress import track_progress, track_progress_delayed


@pytest.fixture
def terminal(monkeypatch):
    """Redirect the progress console to a buffer that it treats as a terminal."""
    buffer = io.StringIO()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "console", Console(file=buffer, force_terminal=True, color_system=None))
    monkeypatch.setattr("rich.live._RefreshThread.run", lambda _: None)
    return buffer


def iter_steps(exhausted):
    yield from range(9)
    exhausted.set()


@pytest.mark.parametrize("enabled", [True, False])
def test_track_progress_renders_only_if_enabled(terminal, enabled):
    with track_progress("Documents", 9, 3, enabled) as advance:
        advance()
    assert bool(re.search(r"Documents .* 4/9", terminal.getvalue())) == enabled


def test_track_progress_delayed_neither_renders_nor_counts_before_delay(terminal, monkeypatch):
    monkeypatch.setattr(progress, "_DISPLAY_DELAY_SECONDS", 3600)
    exhausted = threading.Event()
    with track_progress_delayed("Documents", True, 3, iter_steps(exhausted)) as advance:
        advance()
    assert terminal.getvalue() == ""
    assert not exhausted.is_set()


def test_track_progress_delayed_renders_counted_total_after_delay(terminal, monkeypatch):
    monkeypatch.setattr(progress, "_DISPLAY_DELAY_SECONDS", 0)
    monkeypatch.setattr(progress, "_REFRESH_INTERVAL_SECONDS", 1e-9)
    exhausted = threading.Event()
    with track_progress_delayed("Documents", True, 3, iter_steps(exhausted)) as advance:
        assert exhausted.wait(60)
        advance()
    assert re.search(r"Documents .* 4/9 .* left", terminal.getvalue())
