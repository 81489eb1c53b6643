import pytest
from helpers.document_files import make_docx, make_paragraph, read_blocks

STYLES = (
    '<style styleId="Secret"><rPr><vanish/></rPr></style>'
    '<style styleId="Draft"><basedOn val="Secret"/></style>'
    '<style styleId="Mark"><rPr><vertAlign val="superscript"/></rPr></style>'
)
SUPERSCRIPT = '<vertAlign val="superscript"/>'


def make_run(text, properties=""):
    return f"<r><rPr>{properties}</rPr><t>{text}</t></r>"


@pytest.fixture
def read_body(write_file):
    return lambda body, **parts: read_blocks(write_file("a.docx", make_docx(body, styles=STYLES, **parts)))


@pytest.mark.parametrize(
    ("properties", "expected"),
    [
        ("<vanish/>", "Bo fled."),
        ('<rStyle val="Draft"/>', "Bo fled."),
        ('<rStyle val="Draft"/><vanish val="0"/>', "Bo fled12."),
        ("<rPrChange><rPr><vanish/></rPr></rPrChange>", "Bo fled12."),
        (SUPERSCRIPT, "Bo fled¹²."),
        ('<rStyle val="Mark"/>', "Bo fled¹²."),
    ],
)
def test_docx_read_applies_run_properties(read_body, properties, expected):
    runs = make_run("1", properties) + make_run("2", properties)
    assert read_body(f"<p>{make_run('Bo fled')}{runs}<r><t>.</t></r></p>") == [expected]


def test_docx_read_keeps_ordinal_suffix(read_body):
    assert read_body(f"<p>{make_run('On the 21')}{make_run('st', SUPERSCRIPT)}</p>") == ["On the 21st"]


def test_docx_read_omits_paragraph_with_hidden_style(read_body):
    body = f'<p><pPr><pStyle val="Draft"/></pPr>{make_run("Draft")}</p>{make_paragraph("Bo fled.")}'
    assert read_body(body) == ["Bo fled."]


@pytest.mark.parametrize(
    "properties",
    ["<rPr><del/></rPr>", "<rPr><moveFrom/></rPr>", "<rPr><vanish/></rPr>", '<framePr dropCap="margin"/>'],
)
def test_docx_read_merges_paragraph_with_next(read_body, properties):
    body = (
        f"<p><pPr>{properties}</pPr>{make_run('F')}</p>{make_paragraph('loods came.')}{make_paragraph('End')}"
    )
    assert read_body(body) == ["Floods came.", "End"]


def test_docx_read_omits_note_with_deleted_reference(read_body):
    body = f'<p>{make_run("Bo fled.")}<del><r><footnoteReference id="1"/></r></del></p>'
    notes = "".join(
        f'<footnote id="{number}">{make_paragraph(f"Note {number}")}</footnote>' for number in (1, 2)
    )
    assert read_body(body, footnotes=notes) == ["Bo fled.", "Note 2"]


def test_docx_read_includes_selected_drop_down_entry(read_body):
    entries = '<result val="1"/><listEntry val="escaped"/><listEntry val="detained"/>'
    field = f"<r><fldChar><ffData><ddList>{entries}</ddList></ffData></fldChar></r>"
    assert read_body(f"<p>{make_run('Bo was ')}{field}</p>") == ["Bo was detained"]
