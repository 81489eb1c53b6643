import pytest
from helpers.format_examples import get_trigger_spans

from docevent.errors import InputError
from docevent.formats import read


def make_article(name, *nuggets):
    events = [
        {"type": "Any", "subtype": subtype, "nugget": {"startOffset": start, "endOffset": end, "text": text}}
        for start, end, text, subtype in nuggets
    ]
    return {
        "sourcefile": f"{name}.txt",
        "content": "Acme has patched the flaw it found.",
        "info": {"title": "A fix"},
        "cyberevent": {"hopper": [{"events": [event]} for event in events]},
    }


def test_read_sorts_events_and_repairs_offsets(write_file, caplog):
    [document] = read(
        write_file("7.json", make_article(7, (31, 36, "found", "Discover"), (5, 16, "has patched", "Patch")))
    )
    assert (document.id, document.meta) == ("7", {"info": {"title": "A fix"}})
    assert [event.text for event in document.events] == ["has patched", "found"]
    assert get_trigger_spans(document) == [(5, 16, "Patch"), (29, 34, "Discover")]
    assert "offsets moved onto the text they quote: 1" in caplog.text


def test_read_skips_documents_outside_ids(write_file, tmp_path):
    write_file("annotation/1.json", make_article(1))
    write_file("annotation/2.json", make_article(2, (0, 4, "absent", "Patch")))
    [document] = read(tmp_path, ids=write_file("splits/test.txt", "1.txt\n"))
    assert (document.id, document.events) == ("1", [])


def test_read_names_missing_key(write_file):
    with pytest.raises(InputError, match=r"1\.json:1: .*CASIE record: 'content' is missing"):
        list(read(write_file("1.json", {"cyberevent": {}})))
