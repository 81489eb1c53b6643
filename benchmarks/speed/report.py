"""The time that the events report takes to open and to respond to a filter, in headless Chromium."""

import os
import random
import shutil
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta
from itertools import cycle
from pathlib import Path

from playwright.sync_api import Browser, CDPSession, sync_playwright

import docevent
from benchmarks.corpora import read_split
from benchmarks.records import Record
from benchmarks.speed.options import SpeedOptions
from docevent import Document

ARTICLE_COUNT = 10_000
_WAIT_FOR_PAINT = "await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));"
_OPEN_SCRIPT = f"async () => {{ {_WAIT_FOR_PAINT} return performance.now(); }}"
_FILTER_SCRIPT = f"""async ([selector, value]) => {{
  const control = document.querySelector(selector);
  if (!control?.checkVisibility()) return null;
  const startTime = performance.now();
  if (value === null) control.click();
  else Object.assign(control, {{ value }}).dispatchEvent(new Event("input", {{ bubbles: true }}));
  {_WAIT_FOR_PAINT}
  return performance.now() - startTime;
}}"""
# Each action has a selector, and the value to enter or None to click. The filters are cleared after each.
_ACTIONS = {
    "Type": ("#legend input", None),
    "Realis": ("#realis-labels input", None),
    "Minimum score": ("#min-score", "0.9"),
    "Date": ("#date-from", "2026-07-01"),
    "Argument text": ("#argument-search", "hackers"),
    "Search for a rare word": ("#search", "Oman"),
    "Search for a common word": ("#search", "police"),
    "Search for one letter": ("#search", "e"),
    "Sort by date": ("th.column-date button", None),
}


def run_benchmark(options: SpeedOptions) -> Record:
    news = docevent.read(options.corpora / "news-text" / "wikinews-2019-2020.jsonl")
    documents_by_corpus = {
        "Wikinews, triggers": list(docevent.load("news").detect_many(news, explain=True)),
        "CASIE, whole events": read_split(options.corpora, "casie", "train"),
    }
    article_count = options.scale_size(ARTICLE_COUNT)
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        executable_path = os.environ.get("DOCEVENT_CHROMIUM") or shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=executable_path, args=["--disable-gpu"])
        reports = {}
        for corpus, documents in documents_by_corpus.items():
            path = Path(directory, "report.html")
            written = docevent.write(repeat_documents(documents, article_count), path)
            sizes = {"mentions": written.events, "megabytes": round(path.stat().st_size / 1e6)}
            reports[corpus] = sizes | {"milliseconds": measure_report(browser, path, options.rounds)}
        conditions = {"articles": article_count, "chromium": browser.version}
        return conditions | {"load_average": round(os.getloadavg()[0], 1), "reports": reports}


def repeat_documents(documents: list[Document], count: int) -> Iterator[Document]:
    """Yield `count` documents with random dates in one year, and random scores where there are none."""
    rng = random.Random(0)
    for index, document in zip(range(count), cycle(documents)):
        events = [
            replace(event, score=event.score or round(rng.uniform(0.5, 1), 4)) for event in document.events
        ]
        meta = {"date": date(2026, 1, 1) + timedelta(rng.randrange(365))}
        yield Document(document.text, index, events, meta=meta)


def measure_report(browser: Browser, path: Path, rounds: int) -> dict[str, dict[str, int]]:
    """Return each action's median wall time until the next paint, and CPU time on the page's main thread."""
    samples = defaultdict(list)
    for _ in range(rounds):
        with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
            page = context.new_page()
            session = context.new_cdp_session(page)
            session.send("Performance.enable", {"timeDomain": "threadTicks"})
            page.goto(path.as_uri(), timeout=300_000)
            samples["Open"].append((page.evaluate(_OPEN_SCRIPT), get_cpu_milliseconds(session)))
            for name, action in _ACTIONS.items():
                cpu_start = get_cpu_milliseconds(session)
                if (milliseconds := page.evaluate(_FILTER_SCRIPT, list(action))) is not None:
                    samples[name].append((milliseconds, get_cpu_milliseconds(session) - cpu_start))
                    page.evaluate(_FILTER_SCRIPT, ["#reset", None])
    return {
        name: {
            "wall": round(statistics.median(wall for wall, _ in pairs)),
            "cpu": round(statistics.median(cpu for _, cpu in pairs)),
        }
        for name, pairs in samples.items()
    }


def get_cpu_milliseconds(session: CDPSession) -> float:
    metrics = session.send("Performance.getMetrics")["metrics"]
    return 1000 * next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime")
