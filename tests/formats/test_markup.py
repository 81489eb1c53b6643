import pytest
from helpers.document_files import read_blocks, read_with_warnings

pytest.importorskip("trafilatura")


@pytest.mark.parametrize("name", ["a.html", "a.md"])
@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("Bo fled<sup>12</sup> home.", "Bo fled¹² home."),
        ("Bo <b>fled</b><sup><a href='#n'>3</a>,<a href='#m'>4</a></sup> home.", "Bo fled[3,4] home."),
        ("Bo fled<a href='#n'><sup>a</sup></a> home.", "Bo fled[a] home."),
        ("Bo fled<a href='#n'>7</a> on day <a href='#d'>8</a>.", "Bo fled⁷ on day 8."),
        ("<a href='#anchor'>7</a>Floods came.", "⁷ Floods came."),
        ("Bo fled<span style='vertical-align: super'>7</span>.", "Bo fled⁷."),
        ("On the 2<sup>nd</sup>, 10<sup>-3</sup> m<sup>2</sup>.", "On the 2nd, 10⁻³ m²."),
        ("Bo <del>died</del> <span hidden>quit</span> fled.", "Bo fled."),
        ("Bo was de-\ntained\ntoday.", "Bo was de-\ntained today."),
        ("<div class='drop-cap'>F</div>\nloods came.", "Floods came."),
    ],
)
def test_read_returns_displayed_inline_text(write_file, name, markup, expected):
    assert read_blocks(write_file(name, markup)) == [expected]


@pytest.mark.parametrize("line_ending", ["\n", "\r\n", "\r"])
def test_markdown_read_numbers_footnotes(write_file, line_ending):
    text = "Bo fled[^raid] and hid^2^.\n\n[^raid]: Unconfirmed\n\n`[^a-z]`".replace("\n", line_ending)
    assert read_blocks(write_file("a.md", text)) == ["Bo fled¹ and hid².", "¹ Unconfirmed", "[^a-z]"]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ('<meta property="article:published_time" content="2031-03-04T23:30:00-08:00">', "2031-03-04"),
        ('<meta name="DC.date" content="March 4, 2031">', "2031-03-04"),
        ('<meta name="citation_publication_date" content="2031/3/4">', "2031-03-04"),
        ('<script type="application/ld+json">[{"datePublished": "2031-03-04"}]</script>', "2031-03-04"),
        ('<article><header><time datetime="2031-03-04">Tuesday</time></header></article>', "2031-03-04"),
        ('<article><p>On <time datetime="1990-01-02">that day</time></article>', None),
        ('<meta property="article:modified_time" content="2031-03-04">', None),
        ('<meta name="date" content="03/04/2031">', None),
        ('<meta name="date" content="2031-02-30">', None),
        ('<meta name="date" content="2031">', None),
    ],
)
def test_html_read_returns_title_and_declared_date(write_file, markup, expected):
    page = f"<head><div><svg><title>Icon</title></svg></div><title>Flood</title>{markup}</head><p>Bo fled."
    meta = read_with_warnings(write_file("a.html", page))[0].meta
    assert (meta["title"], meta.get("date")) == ("Flood", expected)


@pytest.mark.parametrize(
    "front_matter",
    [
        "---\ntitle: 'Flood: day #2'\ndate: 2031-03-04 10:00 +0100 # local\n---",
        '+++\ntitle = "Flood: day #2"\ndate = 2031-03-04T10:00:00Z\n+++',
        '---\ntitle: "Flood: day #2"\ndate: 2030-01-01\npubDate: "4 March 2031"\n---',
    ],
)
def test_markdown_read_returns_title_and_date(write_file, front_matter):
    meta = read_with_warnings(write_file("a.md", f"{front_matter}\nBo fled."))[0].meta
    assert (meta["title"], meta["date"]) == ("Flood: day #2", "2031-03-04")
