import datetime
import gzip
import io

import openpyxl
import pytest

from docevent.document import Document, Event
from docevent.errors import InputError
from docevent.formats import read, write
from docevent.formats.tables import xlsx


def build_workbook(**sheets):
    workbook, stream = openpyxl.Workbook(), io.BytesIO()
    workbook.remove(workbook.active)
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    workbook.save(stream)
    return stream.getvalue()


def test_read_converts_cells_of_every_visible_table(write_file, set_stdin):
    data = build_workbook(
        notes=[["Compiled in March"]],
        fires=[
            ["Fires"],
            [],
            ["id", "Text", "day"],
            [7, "It burned._x000D_\nAll fled.", datetime.date(2024, 3, 4)],
        ],
        hidden=[["text"], ["A draft."]],
        floods=[["text", "day"], [], ["It flooded.", None, 1.5]],
    )
    expected = [
        {"id": 7, "text": "It burned.\r\nAll fled.", "day": "2024-03-04"},
        {"text": "It flooded.", "day": "", "column_3": 1.5},
    ]
    set_stdin(gzip.compress(data))
    for path in write_file("a.xlsx", data), "-":
        warnings = {}
        assert [document.to_dict() for document in read(path, on_note=warnings.__setitem__)] == expected
        assert warnings["sheets without the text column, skipped"].endswith("sheet 'notes'")
        assert warnings["hidden sheets, skipped"].endswith("sheet 'hidden'")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (build_workbook(a=[["kind", "story"], ["x", "It burned."]]), "`text_column`: 'kind', 'story'"),
        (build_workbook(a=[["id", "text"], [1, "=A2&A2"]]), "row 2: the text is a formula without"),
        (build_workbook(a=[["text"], ["It burned."]])[:-200], "can't be read as XLSX"),
        (b"\xd0\xcf\x11\xe0\0", "without a password"),
    ],
    ids=range(4),
)
def test_read_reports_unusable_workbook(write_file, data, message):
    with pytest.raises(InputError, match=message):
        list(read(write_file("a.xlsx", data)))


def test_write_stores_formulas_and_error_values_as_text(tmp_path):
    meta = {"=key": "#N/A", "large": 10**15 + 1, "nan": float("nan")}
    written = write(Document("=1+1", "007", [Event(0, 4, "@X", score=0.5)], meta=meta), tmp_path / "a.xlsx")
    header, row = openpyxl.load_workbook(written.path).active.rows
    assert [cell.value for cell in row] == [
        "007",
        0,
        4,
        "=1+1",
        "@X",
        0.5,
        "=1+1",
        0,
        "#N/A",
        str(10**15 + 1),
        None,
    ]
    assert {cell.data_type for cell in header + row} == {"s", "n"}


def test_write_counts_illegal_characters_and_long_cells(tmp_path):
    document = Document("It\x1b burned _x0041_", "a", [Event(4, 10, "Fire")], meta={"long": "😀" * 20_000})
    written = write(document, tmp_path / "a.xlsx")
    [row] = read(written.path, text_column="sentence")
    assert (row.text, row.meta["long"]) == ("It\ufffd burned _x0041_", "😀" * 16_383)
    assert written.lost == {
        "control characters that XLSX forbids, written as U+FFFD": 1,
        "cells truncated to 32,767 characters": 1,
    }


@pytest.mark.parametrize(("event_count", "row_counts"), [(0, [1]), (4, [3, 3]), (5, [3, 3, 2])])
def test_write_continues_in_further_sheets(tmp_path, monkeypatch, event_count, row_counts):
    monkeypatch.setattr(xlsx, "_MAX_SHEET_ROWS", 3)
    written = write([Document("Fled.", "a", [Event(0, 4, "Flee")])] * event_count, tmp_path / "a.xlsx")
    assert [sheet.max_row for sheet in openpyxl.load_workbook(written.path)] == row_counts


def test_write_is_independent_of_the_clock(tmp_path, monkeypatch):
    document = Document("Fled.", "a", [Event(0, 4, "Flee")])
    expected = write(document, tmp_path / "a.xlsx").path.read_bytes()
    monkeypatch.setattr("time.localtime", lambda *_: (2001, 2, 3, 4, 5, 6, 0, 0, 0))
    assert gzip.decompress(write(document, tmp_path / "b.xlsx.gz").path.read_bytes()) == expected
