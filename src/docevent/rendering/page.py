"""Bundles assets from `static/` and a list of JSON records into one HTML page.

User text is embedded only as JSON, which the script displays as text nodes. As defence in depth, the
Content Security Policy allows only the page's inline script and stylesheet.
"""

import base64
import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib.resources import files
from string import Template

_MAX_BYTES_PER_CHARACTER = 1.2
_NON_ASCII = re.compile(r"[^\x00-\x7f]+")
_SURROGATE = re.compile("[\ud800-\udfff]")


def render_page(
    title: str, assets: Sequence[str], records: Iterable[object] = (), *, allow_requests: bool = False
) -> Iterator[str]:
    """Yield the page in chunks, one record at a time. `allow_requests` permits same-origin requests."""
    body = _concatenate_assets(assets, ".html")
    style = _concatenate_assets(["base.css", *assets], ".css")
    script = _concatenate_assets(["base.js", "text.js", *assets], ".js")
    policy = (
        f"default-src 'none'; script-src {_compute_csp_hash(script)}; style-src {_compute_csp_hash(style)}; "
        "img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    ) + ("; connect-src 'self'" if allow_requests else "")
    header, footer = read_asset("page.html").split("$records")
    yield Template(header).substitute(title=title, policy=policy, style=style, body=body)
    digest = hashlib.sha256()  # identifies the report's marks in the browser's local storage
    for serialized in _escape_rare_non_ascii(map(_serialize_record, records)):
        digest.update(serialized.encode())
        yield f"<p>{serialized}</p>\n"  # Chromium parses short elements faster than one long script
    yield Template(footer).substitute(script=script, digest=digest.hexdigest()[:24])


@cache
def read_asset(name: str) -> str:
    return (files("docevent.rendering") / "static" / name).read_text(encoding="utf-8")


def _concatenate_assets(assets: Sequence[str], suffix: str) -> str:
    return "\n".join(read_asset(name) for name in assets if name.endswith(suffix))


def _compute_csp_hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _serialize_record(record: object) -> str:
    """Return JSON that is safe as an element's content.

    Escaping `<` and `&` prevents tags and character references. Surrogates are replaced, because a browser
    would combine a pair of them into one code point and shift the offsets.
    """
    serialized = json.dumps(record, ensure_ascii=False, separators=(",", ":"))
    return _SURROGATE.sub("\ufffd", serialized).replace("<", "\\u003c").replace("&", "\\u0026")


def _escape_rare_non_ascii(chunks: Iterable[str]) -> Iterator[str]:
    """Replace non-ASCII characters with JSON escapes, unless they are frequent in the chunks so far.

    Chromium parses a page faster if all of it is ASCII, but escapes would inflate text in other scripts.
    """
    character_count = byte_count = 0
    for chunk in chunks:
        character_count, byte_count = character_count + len(chunk), byte_count + len(chunk.encode())
        is_rare = byte_count < _MAX_BYTES_PER_CHARACTER * character_count
        yield _NON_ASCII.sub(lambda match: json.dumps(match[0])[1:-1], chunk) if is_rare else chunk
