"""One page of one headless Chromium for all tests. Any script error, CSP violation or dialog fails a test."""

import os
import shutil
from itertools import count

import pytest
from playwright.sync_api import expect, sync_playwright

import docevent

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")  # not session-scoped, because Playwright occupies this thread's event loop
def shared_page():
    executables = map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])
    path = os.environ.get("DOCEVENT_CHROMIUM") or next(filter(None, executables), None)
    if not path:
        abort_test = pytest.fail if os.environ.get("CI") else pytest.skip
        abort_test("Chromium not found. Add chromium to PATH, or set DOCEVENT_CHROMIUM to its path.")
    with sync_playwright() as playwright:
        arguments = ["--disable-gpu", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=path, args=arguments).new_page()


@pytest.fixture
def page(shared_page):
    errors = []

    def record_error(error):
        if "Failed to load resource" not in str(error):  # the page handles HTTP error statuses
            errors.append(error)

    def dismiss_dialog(dialog):
        errors.append(dialog)
        dialog.dismiss()

    listeners = {"pageerror": record_error, "console": record_error, "dialog": dismiss_dialog}
    for name, listener in listeners.items():
        shared_page.on(name, listener)
    yield shared_page
    shared_page.goto("about:blank")  # a URL that differs only in its fragment wouldn't reload the page
    for name, listener in listeners.items():
        shared_page.remove_listener(name, listener)
    assert not errors


@pytest.fixture
def open_event_report(page, tmp_path):
    indices = count()

    def open_report(*documents, state=""):
        docevent.write(documents, path := tmp_path / f"report-{next(indices)}.html")
        page.goto(path.as_uri() + (state and f"#{state}"))

    return open_report


@pytest.fixture
def open_score_report(page, tmp_path):
    def open_report(gold, predicted, match="exact"):
        docevent.evaluate([gold], predictions=[predicted], match=match, report=tmp_path / "evaluation.html")
        page.goto((tmp_path / "evaluation.html").as_uri())

    return open_report
