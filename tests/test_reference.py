"""The generated reference pages are current, and the links in the Markdown files resolve."""

import re
import runpy
from collections import Counter
from functools import cache
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
MARKDOWN_PATHS = [
    path
    for pattern in ("*.md", "benchmarks/**/*.md", "data/**/*.md", "docs/**/*.md", "src/**/*.md")
    for path in sorted(ROOT.glob(pattern))
]


@cache
def parse_markdown(path):
    return MarkdownIt().enable("table").parse(path.read_text(encoding="utf-8"))


def get_anchors(path):
    """Return the ids that GitHub generates for the headings of `path`."""
    slug_counts = Counter(
        re.sub(r"[^\w\- ]", "", "".join(child.content for child in inline.children).lower()).replace(" ", "-")
        for token, inline in pairwise(parse_markdown(path))
        if token.type == "heading_open"
    )
    return {
        f"{slug}-{index}" if index else slug for slug, count in slug_counts.items() for index in range(count)
    }


def find_broken_links(path):
    broken_links = []
    for token in parse_markdown(path):
        for child in token.children or ():
            link = child.attrGet("href") or child.attrGet("src")
            if link is None or (url := urlsplit(link)).scheme:
                continue
            target = path.parent / unquote(url.path) if url.path else path
            if not target.exists() or (url.fragment and unquote(url.fragment) not in get_anchors(target)):
                broken_links.append(link)
    return broken_links


def test_reference_pages_match_the_source():
    generator = runpy.run_path(str(ROOT / "docs/generate_reference.py"))
    for path, expected in generator["render_pages"]().items():
        assert path.read_text(encoding="utf-8") == expected, "Run `python docs/generate_reference.py`."


@pytest.mark.parametrize("path", MARKDOWN_PATHS, ids=lambda path: path.relative_to(ROOT).as_posix())
def test_relative_links_and_anchors_resolve(path):
    assert find_broken_links(path) == []


def test_find_broken_links_reports_missing_files_and_anchors(tmp_path):
    (tmp_path / "target.md").write_text("# `--types` and DyGIE++\n")
    page = tmp_path / "page.md"
    page.write_text(
        "# Title\n[a](#title) [b](target.md#--types-and-dygie) [c](https://example.com/missing)\n"
        "[d](#missing) [e](target.md#title) ![f](missing.png)\n"
    )
    assert find_broken_links(page) == ["#missing", "target.md#title", "missing.png"]
