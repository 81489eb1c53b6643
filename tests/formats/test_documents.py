import gzip
import sys
import threading
import zipfile
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from helpers.document_files import make_docx, make_paragraph, make_pdf, read_blocks, read_with_warnings
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from docevent.errors import InputError, MissingExtraError
from docevent.formats import read
from docevent.segmentation import split_sentences

pytest.importorskip("trafilatura")

FUZZ_SETTINGS = settings(
    max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)


SAMPLES = {
    "markdown": b"The *mill* burned.",
    "html": b"<!-- saved --><!DOCTYPE html><p>The <b>mill</b> burned.",
    "eml": b"From: a@example.org\nMIME-Version: 1.0\nContent-Type: text/html\n\n<p>The mill burned.",
    "pdf": make_pdf([(700, 12, "The mill burned.")]),
    "docx": make_docx(make_paragraph("The mill burned."), compression=zipfile.ZIP_STORED),
}


@pytest.mark.parametrize("format", SAMPLES)
def test_read_accepts_gzip_stdin_and_upper_case_suffix(format, write_file, set_stdin):
    document, _ = read_with_warnings(write_file(f"Mill.{format.upper()}.gz", gzip.compress(SAMPLES[format])))
    assert (document.id, document.text, document.events) == ("Mill", "The mill burned.", None)
    set_stdin(gzip.compress(SAMPLES[format]))
    assert read_blocks("-", format="markdown" if format == "markdown" else None) == ["The mill burned."]


@pytest.mark.parametrize("format", ["html", "pdf"])
def test_read_reports_missing_extra(format, write_file, monkeypatch):
    monkeypatch.delitem(sys.modules, "docevent.formats.documents.html_article", raising=False)
    for name in "trafilatura", "pypdfium2":
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(MissingExtraError, match=rf'a\.{format}: .*pip install "\.\[documents\]"'):
        read_with_warnings(write_file(f"a.{format}", SAMPLES[format]))
    errors = []
    directory = write_file("b.txt", "The mill burned.").parent
    assert [document.text for document in read(directory, on_error=errors.append)] == ["The mill burned."]
    assert [error.location for error in errors] == [str(directory / f"a.{format}")]


@pytest.mark.parametrize("format", SAMPLES)
@FUZZ_SETTINGS
@given(start=st.integers(0, 400), length=st.integers(0, 8), noise=st.binary(max_size=8))
def test_read_yields_document_or_input_error_for_corrupt_file(
    format, write_file, capfd, start, length, noise
):
    data = SAMPLES[format]
    start %= len(data)
    with suppress(InputError):
        read_with_warnings(write_file("a", data[:start] + noise + data[start + length :]), format=format)
    assert capfd.readouterr() == ("", "")


@FUZZ_SETTINGS
@given(
    st.lists(
        st.sampled_from("<p> </p> <pre> <nav> <table><td> <!-- <title> </html> &#0; \x01 \f é".split(" "))
    )
)
def test_read_tolerates_malformed_html(write_file, fragments):
    for name in "a.html", "a.md":
        page = "<p>" + "The mill burned to the ground. " * 30 + "</p>" + "".join(fragments)
        assert read_with_warnings(write_file(name, page))[0].text.startswith("The mill burned")


def test_read_skips_readme(write_file, tmp_path):
    write_file("README.md", "About")
    write_file("report.md", "A raid")
    assert [document.id for document in read(tmp_path)] == ["report"]


def test_markdown_read_returns_rendered_text(write_file):
    text = (
        "---\ntitle: Fire\n---\n# Mill fire\nThe **mill** [burned](a.html)\ndown &amp; a <script> ran.\n\n"
        "- One hurt\n- Two `fled`\n\n| Who | What |\n|--|--|\n| Ada | escaped |\n\n```\nrm -r\n```\n"
        "<div>Raw<p>block</p></div>\n"
    )
    document, _ = read_with_warnings(write_file("a.md", text.replace("\n", "\r\n").encode("utf-16")))
    expected = (
        "Mill fire/The mill burned down & a ran./One hurt/Two fled/Who/What/Ada/escaped/rm -r/Raw/block"
    )
    assert [document.text[start:end] for start, end in split_sentences(document)] == expected.split("/")
    assert document.meta == {"front_matter": "title: Fire", "title": "Fire"}


@pytest.mark.parametrize(
    ("name", "opening_tag", "allowed_depth"), [("a.md", "> ", 150), ("a.html", "<div>", 900)]
)
def test_read_enforces_nesting_limit(write_file, name, opening_tag, allowed_depth):
    assert read_blocks(write_file(name, opening_tag * allowed_depth + "Deep")) == ["Deep"]
    with pytest.raises(InputError, match="nested deeper"):
        read_with_warnings(write_file(name, opening_tag * 5000 + "Deep"))


def test_html_read_extracts_article(write_file):
    paragraphs = [
        f"On day {index} the river <time>at noon</time> flooded <a href=x>one more</a> street."
        for index in range(12)
    ]
    page = (
        "<title>Flood | Daily</title><div class=x1><a href=a>Sport</a> <a href=b>Weather</a></div>"
        "<h1>Flood</h1>"
        f"<article><p>{'<p>'.join(paragraphs)}</p><div>Loose words</div>"
        f"<p>{paragraphs[0]} Again.<ul><li>One hurt</ul>"
        "<table><tr><td>Ada<td>escaped</table></article><div class=x2><a href=c>Imprint</a></div>"
    )
    document, warnings = read_with_warnings(write_file("a.html", page))
    plain = [f"On day {index} the river at noon flooded one more street." for index in range(12)]
    ending = ["Loose words", f"{plain[0]} Again.", "One hurt", "Ada", "escaped"]
    assert document.text.split("\n\n") == ["Flood", *plain, *ending]
    assert document.meta == {"title": "Flood | Daily"}
    assert not warnings


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("Bare <b>te\xadxt</b>\nhere<br>too", ["Bare text here\ntoo"]),
        ("<nav>Home</nav><div id=menu>Sport</div><h1>Raid</h1><script>x</script><footer>Us", ["Raid"]),
        ("<form><ul><li>One<li>Two</ul></form></body></html><p>Late", ["One", "Two", "Late"]),
        ("<nav>Only this</nav>", ["Only this"]),
        ("<title>Only a title</title>", ["Only a title"]),
        ("", [""]),
    ],
)
def test_html_read_keeps_text_of_short_page(write_file, page, expected):
    assert read_blocks(write_file("a.htm", page)) == expected


@pytest.mark.parametrize(
    ("declared", "actual", "text"),
    [
        ("windows-1251", "cp1251", "Пожар"),
        ("gb2312", "gbk", "袭击"),
        ("gb2312", "utf-8", "袭击"),
        ("iso-8859-1", "utf-16", "袭击"),
        ("iso-8859-1", "cp1252", "The café’s roof fell."),
    ],
)
def test_html_read_applies_declared_encoding(write_file, declared, actual, text):
    assert read_blocks(write_file("a.html", f'<meta charset="{declared}"><p>{text}'.encode(actual))) == [text]


def test_html_read_makes_no_requests(write_file):
    class Handler(BaseHTTPRequestHandler):
        def handle(self):
            connections.append(self.client_address)

    connections = []
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/a"
        text = " ".join(["The mill burned to the ground."] * 30)
        page = f'<!DOCTYPE html SYSTEM "{url}"><link rel=canonical href={url}><img src={url}><p>{text}'
        try:
            assert read_blocks(write_file("a.html", page)) == [text]
        finally:
            server.shutdown()
    assert not connections


def test_pdf_read_joins_lines_and_pages_into_paragraphs(write_file):
    first = [
        (750, 20, "Mill fire"),
        (720, 12, "A fire at the mill that the state-run firm owns de-"),
        (706, 12, "stroyed the roof, and on the next day the state-"),
        (692, 12, "run firm closed it, to the regret of the town of"),
        (678, 12, "Lowick."),
        (664, 12, "• One hurt"),
        (650, 12, "• Two fled"),
        (620, 12, "The police then"),
    ]
    document, warnings = read_with_warnings(
        write_file("a.pdf", make_pdf(first, [], [(700, 12, "arrested Zoë.")]))
    )
    assert document.text.split("\n\n") == [
        "Mill fire",
        "A fire at the mill that the state-run firm owns destroyed the roof, and on the next day the "
        "state-run firm closed it, to the regret of the town of Lowick.",
        "• One hurt",
        "• Two fled",
        "The police then arrested Zoë.",
    ]
    [warning] = warnings
    assert warning.startswith("PDF pages without text") and warning.endswith("a.pdf page 2")


def test_docx_read_accepts_tracked_changes_and_includes_notes(write_file):
    body = (
        "<p><pPr><tabs><tab/></tabs></pPr><r><t>The mi</t></r><ins><r><t>ll burned</t></r></ins>"
        "<del><r><delText>sank</delText><br/></r></del><moveFrom><r><t>old</t></r></moveFrom>"
        "<r><instrText>PAGE</instrText><tab/><hyperlink><t>down.</t></hyperlink></r></p>"
        f"<tbl><tr><tc>{make_paragraph('Ada')}</tc><tc><sdt>{make_paragraph('escaped')}</sdt></tc></tr></tbl>"
        f"<p><Choice>{make_paragraph('A box')}</Choice><Fallback>{make_paragraph('A box')}</Fallback></p>"
    )
    document, warnings = read_with_warnings(
        write_file(
            "a.docx",
            make_docx(
                body,
                footnotes=make_paragraph("Note"),
                header1=make_paragraph("Top"),
                comments=make_paragraph("Why?"),
            ),
        )
    )
    assert document.text.split("\n\n") == ["The mill burned down.", "Ada", "escaped", "A box", "Note"]
    assert "without their comments" in warnings[0]


def test_docx_read_rejects_dtd(write_file):
    prolog = f'<!DOCTYPE document [<!ENTITY x SYSTEM "{write_file("other.txt", "private").as_uri()}">]>'
    with pytest.raises(InputError, match="declares a DTD"):
        read_with_warnings(write_file("a.docx", make_docx(make_paragraph("&x;"), prolog)))


ENCRYPTION_TRAILER = f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'ab' * 32}>/U<{'cd' * 32}>>>"
UNREADABLE_FILES = {
    "scanned.pdf": (lambda: make_pdf([], []), "probably scanned"),
    "locked.pdf": (lambda: make_pdf([(700, 12, "Hidden")], trailer=ENCRYPTION_TRAILER), "is encrypted"),
    "cut.pdf": (lambda: SAMPLES["pdf"][:40], "is corrupt"),
    "bomb.pdf": (lambda: make_pdf(b" " * 2**25), "decompresses to more"),
    "locked.docx": (lambda: b"\xd0\xcf\x11\xe0\0", "is encrypted"),
    "cut.docx": (lambda: SAMPLES["docx"][:80], "is corrupt"),
    "broken.docx": (lambda: make_docx("<p>"), "is corrupt"),
    "deep.docx": (lambda: make_docx("<p>" * 220 + "</p>" * 220), "nested deeper"),
    "bomb.docx": (lambda: make_docx(" " * 2**25), "decompresses to more"),
}


@pytest.mark.parametrize("name", UNREADABLE_FILES)
def test_read_rejects_unreadable_pdf_and_docx(write_file, name):
    make_content, cause = UNREADABLE_FILES[name]
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read_with_warnings(write_file(name, make_content()))


@pytest.mark.parametrize(
    "layout",
    [
        "<div class='content sidebar'>{0}{1}</div>",
        "<div hidden><article>{0}{1}</article></div>",
        "<noscript>{0}{1}</noscript>",
        "<article>{0}<aside><h3>Also</h3><ul><li><a href='a'>Bomb kills ten</a></ul></aside>{1}</article>",
        "<article>{0}<div class='ad'>Buy</div><noscript>Enable scripts</noscript>{1}</article>",
        "<article>{0}<p style='display: none'>Saved</p>{1}</article>",
    ],
)
def test_html_read_removes_boilerplate(write_file, layout):
    paragraphs = [(f"The {building} burned to the ground. " * 12).strip() for building in ("mill", "barn")]
    page = "<h1>Two fires</h1>" + layout.format(*(f"<p>{part}</p>" for part in paragraphs))
    assert read_blocks(write_file("a.html", page)) == ["Two fires", *paragraphs]


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.rtf", rb"{\rtf1 Bo fled.}"), ("a.doc", b"\xd0\xcf\x11\xe0\0"), ("a.csv", b"PK\3\4\0ppt/slides")],
)
def test_read_rejects_other_office_formats_with_hint(write_file, name, content):
    with pytest.raises(InputError, match=r"Save a document as \.docx or \.pdf, and a sheet as \.csv"):
        read_with_warnings(write_file(name, content))


def test_read_warns_about_html_named_pdf(write_file):
    document, [warning] = read_with_warnings(write_file("a.pdf", "<html><body>Not found"))
    assert (document.text, warning.startswith("web pages named .pdf")) == ("Not found", True)
