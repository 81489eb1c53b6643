import pytest
from helpers.document_files import draw_text, make_pdf, read_blocks, read_with_warnings

from docevent.errors import InputError

pytest.importorskip("pypdfium2")

COLUMNS = [
    ["A storm closed the ferry", "port, and its owner gave", "up after a week."],
    ["Barley sold well in the", "autumn, though the mill", "paid less than before."],
    ["Two herons nested by", "the weir, where nobody", "could disturb them."],
]
PARAGRAPHS = [" ".join(lines) for lines in COLUMNS]
UNFINISHED_LINE = "Late on the second day of the strike the guards"
UNMAPPED_FONT = (
    "/G<</Type/Font/Subtype/Type0/BaseFont/Body/Encoding/Identity-H/DescendantFonts[<</Type/Font"
    "/Subtype/CIDFontType2/BaseFont/Body/DW 500/CIDToGIDMap/Identity"
    "/CIDSystemInfo<</Registry(Adobe)/Ordering(Identity)/Supplement 0>>>>]>>"
)
GLYPH_IDS = "".join(f"{ord(character) - 29:04x}" for character in "The old mill burned down at night.")
UNMAPPED_TEXT = f"BT/G 11 Tf 50 500 Td<{GLYPH_IDS}>Tj ET\n".encode()


@pytest.fixture
def read_pages(write_file):
    return lambda *pages, **entries: read_blocks(write_file("a.pdf", make_pdf(*pages, **entries)))


def draw_lines(lines, x=50, y=600, size=11):
    return b"".join(draw_text(x, y - 1.25 * size * index, size, line) for index, line in enumerate(lines))


@pytest.mark.parametrize("baseline_offset", [0, 4])
@pytest.mark.parametrize("column_count", [2, 3])
@pytest.mark.parametrize(
    "sort_key",
    [
        pytest.param(lambda cell: cell, id="by column"),
        pytest.param(lambda cell: cell[::-1], id="by row"),
        pytest.param(lambda cell: (-cell[0], cell[1]), id="last column first"),
    ],
)
def test_pdf_read_orders_columns(read_pages, sort_key, column_count, baseline_offset):
    title = "Notes on the valley and its neighbours in the past year"
    cells = sorted(((column, row) for column in range(column_count) for row in range(3)), key=sort_key)
    content = draw_text(50, 625, 16, title) + b"".join(
        draw_text(
            50 + 170 * column, 600 - 14 * row - baseline_offset * (column % 2), 11, COLUMNS[column][row]
        )
        for column, row in cells
    )
    assert read_pages(content) == [title, *PARAGRAPHS[:column_count]]


def test_pdf_read_orders_lines_drawn_from_bottom_to_top(read_pages):
    lines = [UNFINISHED_LINE + " held", "Ada Vance and her two clerks in the old gatehouse", "until noon."]
    assert read_pages([(600 - 14 * index, 11, lines[index]) for index in (2, 1, 0)]) == [" ".join(lines)]


def test_pdf_read_keeps_table_rows_together(read_pages):
    rows = [("Northern district", "Two barns burned."), ("Southern district", "One bridge fell.")]
    content = b"".join(
        draw_text(50, 600 - 14 * index, 11, place) + draw_text(250, 600 - 14 * index, 11, report)
        for index, (place, report) in enumerate(rows)
    )
    assert " ".join(read_pages(content)) == " ".join(cell for row in rows for cell in row)


@pytest.mark.parametrize("page_rotation", [0, 90, 180, 270])
@pytest.mark.parametrize(
    "matrix", ["1 0 0 1 0 0", "0 1 -1 0 700 0", "-1 0 0 -1 600 800", "0 -1 1 0 -100 800"]
)
def test_pdf_read_ignores_rotation(read_pages, matrix, page_rotation):
    content = f"{matrix} cm ".encode() + draw_lines(COLUMNS[0]) + draw_lines(COLUMNS[1], x=250)
    assert read_pages(content, page_entries=f"/Rotate {page_rotation}") == PARAGRAPHS[:2]


def test_pdf_read_moves_watermark_out_of_text_flow(read_pages):
    watermark = b"q .7 .7 -.7 .7 100 500 cm " + draw_text(0, 0, 40, "DRAFT") + b"Q "
    pages = [draw_lines(lines[:1]) + watermark + draw_lines(lines[1:], y=586) for lines in COLUMNS[:2]]
    assert read_pages(*pages) == [*PARAGRAPHS[:2], "DRAFT"]


@pytest.mark.parametrize("page_count", [2, 3])
@pytest.mark.parametrize(
    "draw_margins",
    [
        lambda number: draw_text(50, 770, 9, "Review of the Mill Fire") + draw_text(300, 30, 9, number),
        lambda number: draw_text(50, 40, 11, f"Fire report 2031, page {number + 40} of 90"),
        lambda number: draw_lines(["Fire Office", "Review of the Mill Fire"], y=770),
        lambda number: draw_text(50, 770, 9, f"Chapter {'ABC'[number - 1]}") + draw_text(500, 770, 9, number),
        lambda number: draw_text(300, 30, 11, f"- {'i' * number} -"),
    ],
)
def test_pdf_read_removes_headers_and_footers(read_pages, draw_margins, page_count):
    lines = [UNFINISHED_LINE, "of the northern gate, who had not been paid,", "walked out."][-page_count:]
    pages = [draw_margins(number) + draw_lines([line]) for number, line in enumerate(lines, 1)]
    assert read_pages(*pages) == [" ".join(lines)]


def test_pdf_read_keeps_similar_first_lines(read_pages):
    lines = ["Fire destroyed 4 barns.", "Fire destroyed 9 barns."]
    assert read_pages(*(draw_lines([line], y=760) for line in lines)) == lines


def test_pdf_read_keeps_first_instance_of_repeated_title(read_pages):
    pages = [draw_text(50, 760, 18, "Valley news") + draw_lines(lines) for lines in COLUMNS[:2]]
    assert read_pages(*pages) == ["Valley news", *PARAGRAPHS[:2]]


@pytest.mark.parametrize("has_page_break", [True, False])
@pytest.mark.parametrize(("note", "note_size"), [("See the annual report.", 8), ("Figure 1: The gate", 11)])
@pytest.mark.parametrize(
    ("ending", "continuation", "expected"),
    [
        (" de-", "tained a clerk.", " detained a clerk."),
        (" held", "Ada Vance.", " held Ada Vance."),
        (" gave", "up.", " gave up."),
    ],
)
def test_pdf_read_continues_sentence_after_note(
    read_pages, ending, continuation, expected, note, note_size, has_page_break
):
    first = draw_lines([UNFINISHED_LINE + ending], y=200) + draw_text(50, 170, note_size, note)
    second = draw_lines([continuation], x=350)
    pages = [first, second] if has_page_break else [first + second]
    assert read_pages(*pages) == [UNFINISHED_LINE + expected, note]


def test_pdf_read_resolves_hyphens_by_other_occurrences(read_pages):
    lines = [
        "The warehouse and the fire-proof ware-",
        "house by the new and very tall fire-",
        "proof tower stood.",
    ]
    assert read_pages(draw_lines(lines)) == [
        "The warehouse and the fire-proof warehouse by the new and very tall fire-proof tower stood."
    ]


@pytest.mark.parametrize(
    ("mark", "expected"), [("12", "¹²"), ("b", "[b]"), ("iii", "[iii]"), ("3,4", "[3,4]")]
)
def test_pdf_read_separates_footnote_mark(read_pages, mark, expected):
    content = f"BT/F 11 Tf 50 600 Td(The mill burned)Tj/F 7 Tf 4 Ts({mark})Tj/F 11 Tf 0 Ts(, then fell.)Tj ET"
    assert read_pages(content.encode()) == [f"The mill burned{expected}, then fell."]


def test_pdf_read_attaches_drop_cap(read_pages):
    lines = ["loods closed the road to the coast on the", "second day of the fair."]
    assert read_pages(draw_text(50, 586, 32, "F") + draw_lines(lines, x=72)) == ["F" + " ".join(lines)]


def test_pdf_read_removes_overprinted_text(read_pages):
    lines = [line for column in COLUMNS for line in column]
    assert read_pages(draw_lines(lines) + draw_lines(lines, x=50.5, y=599.6)) == read_pages(draw_lines(lines))


@pytest.mark.parametrize(("x", "operators"), [(50, "3 Tr"), (50, "1 g"), (900, "")])
def test_pdf_read_omits_hidden_text(read_pages, x, operators):
    assert read_pages(draw_lines(COLUMNS[0]) + draw_text(x, 400, 11, "Draft.", operators)) == PARAGRAPHS[:1]


def test_pdf_read_keeps_ocr_layer_and_white_text_on_background(read_pages):
    image = b"q 600 0 0 800 0 0 cm BI/W 1/H 1/BPC 8/CS/G ID a EI Q "
    title = draw_text(50, 700, 16, "Scan")
    assert read_pages(image + title + draw_text(50, 400, 11, "Bo fled.", "3 Tr")) == ["Scan", "Bo fled."]
    assert read_pages(title + b"0 380 600 40 re f " + draw_text(50, 400, 11, "Bo fled.", "1 g")) == [
        "Scan",
        "Bo fled.",
    ]


def test_pdf_read_includes_visible_form_values(read_pages):
    widget = "/Type/Annot/Subtype/Widget/Rect[50 500 300 520]"
    objects = [
        "<</FT/Tx/T(a)/V(The mill burned.)/Kids[101 0 R]>>",
        f"<<{widget}/Parent 100 0 R>>",
        f"<<{widget}/FT/Tx/T(b)/V(Hidden)/F 2>>",
        f"<<{widget}/FT/Tx/T(c)/V(Password)/Ff 8192>>",
        f"<<{widget}/FT/Btn/T(d)/V/Yes>>",
        "<</Type/Annot/Subtype/FreeText/Rect[50 400 300 420]/Contents(Bo fled.)>>",
    ]
    blocks = read_pages(
        [(700, 12, "Describe the incident:")],
        catalog_entries="/AcroForm<</Fields[100 0 R 102 0 R 103 0 R 104 0 R]>>",
        page_entries="/Annots[101 0 R 102 0 R 103 0 R 104 0 R 105 0 R]",
        extra_objects=objects,
    )
    assert blocks == ["Describe the incident:", "The mill burned.", "Bo fled."]


def test_pdf_read_decodes_ligatures_of_tex_bitmap_font(read_pages):
    names = "".join(f"/a{code}" for code in range(128))
    font = (
        "/G<</Type/Font/Subtype/Type3/FontMatrix[.01 0 0 .01 0 0]/FontBBox[0 0 50 70]"
        "/FirstChar 0/LastChar 127"
        f"/Widths[{'50 ' * 128}]/Encoding<</Differences[0{names}]>>"
        f"/CharProcs<<{''.join(f'/a{code} 100 0 R' for code in range(128))}>>>>"
    )
    glyph = "50 0 0 0 50 70 d1 0 0 50 70 re f"
    content = b"BT/G 11 Tf 50 500 Td(An o\x1ecer \x1cred a \x1dare into the air.)Tj ET"
    blocks = read_pages(
        content, fonts=font, extra_objects=[f"<</Length {len(glyph)}>>stream\n{glyph}\nendstream"]
    )
    assert blocks == ["An officer fired a flare into the air."]


def test_pdf_read_recommends_ocr_for_font_without_unicode_mapping(read_pages, write_file):
    with pytest.raises(InputError, match=r"without a Unicode mapping.*OCR"):
        read_pages(UNMAPPED_TEXT, fonts=UNMAPPED_FONT)
    path = write_file("b.pdf", make_pdf(draw_lines(COLUMNS[0]), UNMAPPED_TEXT, fonts=UNMAPPED_FONT))
    document, [warning] = read_with_warnings(path)
    assert document.text == PARAGRAPHS[0]
    assert "needs OCR" in warning and warning.endswith("page 2")


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ("de", "tained", "detained"),
        ("pro", "tests", "protests"),
        ("shoot", "ing", "shooting"),
        ("evac", "uated", "evacuated"),
        ("truck", "bomb", "truck-\nbomb"),
        ("shoot", "out", "shoot-\nout"),
        ("Zarvik", "based", "Zarvik-\nbased"),
        ("e", "mail", "e-\nmail"),
    ],
)
def test_pdf_read_joins_hyphenated_word_but_not_compound(read_pages, left, right, expected):
    lines = [f"{UNFINISHED_LINE} {left}-", f"{right} there."]
    assert read_pages(draw_lines(lines)) == [f"{UNFINISHED_LINE} {expected} there."]


@pytest.mark.parametrize("increment", [1, 5])
@pytest.mark.parametrize(("number_x", "number_size"), [(20, 11), (36.5, 5), (330, 11)])
def test_pdf_read_removes_margin_line_numbers(read_pages, number_x, number_size, increment):
    lines = [
        f"and guard {letter} waited by the gate of the old mill" for letter in "abcdefghijklmnopqrstuvwxy"
    ]
    pages = [b"", b""]
    for index, line in enumerate(lines):
        page_index, row = divmod(index, 20)
        if (index + 1) % increment == 0:
            pages[page_index] += draw_text(number_x - 3 * (index > 8), 600 - 14 * row, number_size, index + 1)
        pages[page_index] += draw_text(50, 600 - 14 * row, 11, line)
    assert read_pages(*pages) == [" ".join(lines)]


def test_pdf_read_keeps_paragraph_numbers(read_pages):
    content = b"".join(
        draw_text(20, 600 - 60 * index, 11, index + 1) + draw_lines(COLUMNS[index % 3], y=600 - 60 * index)
        for index in range(5)
    )
    assert read_pages(content) == [f"{index + 1} {PARAGRAPHS[index % 3]}" for index in range(5)]


def test_pdf_read_composes_accents_that_overlap_letters(read_pages):
    content = (
        b"BT/F 11 Tf 50 600 Td[(The caf)-110(\xb4)443(e of )]TJ ET\n"
        + draw_text(113, 603, 11, "´")
        + draw_text(111, 600, 11, "Emile isn´t in `it`.")
    )
    assert read_pages(content) == ["The café of Émile isn´t in `it`."]
