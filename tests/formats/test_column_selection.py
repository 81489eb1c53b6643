import json

import pytest

from docevent.errors import InputError
from docevent.formats import read

FIRST, SECOND = "The mill burned down.", "Nine workers fled the town."


def read_texts(path, **options):
    return [document.text for document in read(path, **options)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", f"docket,facts,sentence\n1,{FIRST},6 months\n", "`text_column`: 'facts', 'sentence'"),
        ("a.csv", f"body,ruling\nHigh Court,{FIRST}\n", "`text_column`: 'ruling', 'body'"),
        ("a.csv", f"text,story\n,{FIRST}\n", "`text_column`: 'story', 'text'"),
        ("a.csv", f"text,story\nyes,{FIRST}\n", "`text_column`: 'story', 'text'"),
        ("a.csv", f",kind,story\n0,message,{FIRST}\n1,call,{SECOND}\n", "`text_column`: 'kind', 'story'"),
        ("a.csv", f"7,message,{FIRST}\n8,call,{SECOND}\n", "no header"),
        ("a.tsv", f"7\ttext\t{FIRST}\n", "no header"),
        ("a.csv", f"{FIRST}\n{SECOND}\n", "no header"),
        ("a.json", {"text": "OK", "hits": [{"text": FIRST}]}, r"'hits\[\]\.text'.*jq '\.hits'"),
        ("a.json", {"text": "3 hits", "data": {"items": [{"body": FIRST}]}}, r"jq '\.data\.items'"),
        ("a.json", {"text": "OK", "hits": [{"summary": FIRST}]}, r"'hits\[\]\.summary'"),
        ("a.jsonl", {"text": "en", "content": FIRST}, "'content'.*`text_column`"),
    ],
)
def test_read_names_candidates_if_text_column_is_not_prose(write_file, name, content, message):
    with pytest.raises(InputError, match=message):
        read_texts(write_file(name, content))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", f"sentence,context\n{FIRST},{FIRST} {SECOND} {SECOND}\n"),
        ("a.csv", f",text,2019,What did you see?\n0,{FIRST},1,{SECOND}\n"),
        ("a.csv", f"title,body\nFire at the old mill,{FIRST}\n"),
        ("a.txt", f"town,message\nNew Lowick,{FIRST}\n"),
        ("a.jsonl", {"text": FIRST, "comments": [{"text": SECOND * 3}]}),
    ],
)
def test_read_accepts_conventional_column_with_prose(write_file, name, content):
    assert read_texts(write_file(name, content)) == [FIRST]


def test_read_with_text_column_skips_the_prose_check(write_file):
    path = write_file("a.csv", f"facts,sentence\n{FIRST},6 months\n")
    assert read_texts(path, text_column="sentence") == ["6 months"]


@pytest.mark.parametrize(
    "text",
    [
        "Okafor O\nLind A\nPerez O\nChen O\n",
        "Topic,body\nThe mill burned down,leaving nine homeless.\n",
        "Date;text\nOn the first day;nothing happened.\nOn the second;it rained.\n",
    ],
)
def test_read_keeps_plain_text_that_resembles_columns(write_file, set_stdin, text):
    set_stdin(text.encode())
    assert read_texts([write_file("a.txt", text), "-"]) == [text, text]


@pytest.mark.parametrize("ids", [("1", "2", "3"), ("x", "y", "z")])
def test_read_splits_tsv_rows_between_stray_quotes(write_file, ids):
    texts = ['"Run, he said.', FIRST, 'And hide."']
    content = "id\ttext\n" + "".join(f"{row_id}\t{text}\n" for row_id, text in zip(ids, texts, strict=True))
    assert read_texts(write_file("a.tsv", content)) == texts


def test_read_reports_csv_rows_between_stray_quotes(write_file):
    errors = []
    path = write_file("a.csv", f'id,text\n1,"Run.\n2,{FIRST}\n3,And hide."\n4,"Then\n1,000 people fled."\n')
    assert read_texts(path, on_error=errors.append) == ["Then\n1,000 people fled."]
    assert "invalidates 3 line(s)" in errors[0].message


def test_read_with_lines_yields_one_document_per_line(write_file, set_stdin, tmp_path):
    content = f"id,text\r\n\r\n{FIRST}\u2028{SECOND}"
    write_file("in/a.txt", content)
    write_file("in/b.jsonl", {"id": "b", "text": "One.\nTwo."})
    expected = [("a:1", "id,text"), ("a:3", f"{FIRST}\u2028{SECOND}"), ("b", "One.\nTwo.")]
    assert [(document.id, document.text) for document in read(tmp_path / "in", lines=True)] == expected
    set_stdin(content.encode())
    assert read_texts("-", lines=True, ids=["stdin:1"]) == ["id,text"]


@pytest.mark.parametrize(
    "value",
    [
        "2024-03-13",
        "2024/3/13",
        "20240313",
        "13/03/2024",
        "3/13/2024",
        "13.3.2024",
        "March 13th, 2024",
        "13-Mar-24",
    ],
)
def test_date_column_becomes_iso_metadata(write_file, value):
    path = write_file("a.tsv", f"text\tPublished On\n{FIRST}\t{value}\n{SECOND}\t\n")
    documents = read(path, date_column="published_on")
    assert [document.meta.get("date") for document in documents] == ["2024-03-13", None]


@pytest.mark.parametrize(
    "value", ["2024-03-13T23:30:00-05:00", "Wed, 13 Mar 2024 23:30:00 EST", 1710331200000]
)
def test_date_column_keeps_time_of_day_and_displaced_date(write_file, value):
    [document] = read(write_file("a.jsonl", {"text": FIRST, "at": value, "date": "x"}), date_column="at")
    assert document.meta == {"at": value, "original_date": "x", "date": "2024-03-13"}


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("03/04/2024", "ambiguous: it could be 2024-03-04 or 2024-04-03"),
        ("13/03/24", "ambiguous"),
        ("March 2024", "not a valid date"),
        ("45364", "not a valid date"),
        ("2024/13/03", "not a valid date"),
    ],
)
def test_date_column_rejects_ambiguous_or_partial_date(write_file, value, cause):
    with pytest.raises(InputError, match=rf"a\.csv:2: .*{cause}.*`date_format`"):
        list(read(write_file("a.csv", f"text,day\n{FIRST},{value}\n"), date_column="day"))


def test_date_format_resolves_ambiguous_date(write_file, cli):
    path = write_file("a.csv", f"text,day\n{FIRST},03/04/2024\n")
    status, stdout, _ = cli("convert", path, "--date-column", "day", "--date-format", "%d/%m/%Y", "-o", "-")
    assert (status, json.loads(stdout)) == (0, {"text": FIRST, "date": "2024-04-03"})


@pytest.mark.parametrize(("name", "content"), [("a.csv", f"text\n{FIRST}\n"), ("a.jsonl", {"text": FIRST})])
def test_date_column_must_exist(write_file, name, content):
    with pytest.raises(InputError, match=r"'day'.*`date_column`"):
        list(read(write_file(name, content), date_column="day"))


@pytest.mark.parametrize(
    ("name", "text", "other_value"),
    [
        ("text", "Mill fire", "The Valley Herald Publishing Co."),
        ("text", "Flood", "12 Long Mill Street Upper Weir Town"),
        ("message", "login blocked by firewall", "Mozilla/5.0 (Windows NT 10.0; Win64; x64) Gecko Firefox/9"),
        ("body", "Nine workers fled.", "Workers leave the town after a fire at the mill"),
    ],
)
def test_read_accepts_short_text_beside_longer_metadata(write_file, name, text, other_value):
    assert read_texts(write_file("a.csv", f"{name},other\n{text},{other_value}\n")) == [text]


def test_read_rejects_stray_quotes_around_rows_with_hash_ids(write_file):
    path = write_file("a.csv", f'id,text\n9f3a,"We stay.\nc07e,{FIRST}\n11bd,We win."\n')
    with pytest.raises(InputError, match="isn't closed properly"):
        read_texts(path)
