import datetime
from types import SimpleNamespace

import pytest

from docevent import Argument, Document, Event
from docevent.pipeline.events.counts import parse_count
from docevent.pipeline.events.times import find_reference_date, resolve_time
from docevent.pipeline.events.values import ValueComponent

WEDNESDAY = datetime.date(2021, 1, 6)
RELATIVE_TIMES = {
    "Sunday": "2021-01-03",
    "early\nMonday morning": "2021-01-04",
    "Wednesday": "2021-01-06",
    "last Wednesday": "2020-12-30",
    "next Wednesday": "2021-01-13",
    "yesterday afternoon": "2021-01-05",
    "last night": "2021-01-05",
    "earlier today": "2021-01-06",
    "two days ago": "2021-01-04",
    "a year ago": "2020",
    "last week": "2020-W53",
    "Monday last week": "2020-W53",
    "late last month": "2020-12",
    "earlier this year": "2021",
    "December 30": "2020-12-30",
    "Tuesday, Jan. 5th": "2021-01-05",
    "9:30 on 2 January": "2021-01-02",
    "January": "2021-01",
    "last January": "2020-01",
    "May last year": "2020-05",
    "this December": "2020-12",
    "around 7:24 p.m. local time on Tuesday": "2021-01-05",
    "January 5, 1900 GMT": "2021-01-05",
}
ABSOLUTE_TIMES = {
    "Sept. 11, 1998": "1998-09-11",
    "the 3rd of March 2019": "2019-03-03",
    "29 February 2020": "2020-02-29",
    "June 2004": "2004-06",
    "mid-1987": "1987",
    "2019-03-04": "2019-03-04",
}
UNRESOLVED_TIMES = [
    *["three years", "the next day", "two days later", "a week earlier", "the 1990s", "the weekend"],
    *["10:30 a.m.", "1900 GMT", "March 3–5", "2003 to 2005", "that Sunday", "February 30", "Sundays"],
    *["the last year", "01/02/2020", "the day before yesterday", ""],
    *["May 2018-June 2019", "ahead of June 2004", "since 2019-03-04", "a week ago today", "2230", "June '98"],
    *["Black Friday", "May Day", "March two years ago", "last week on Monday", "Monday, January 5"],
    *["last December", "the last night"],
    *["January 7", "next Friday", "last Tuesday", "Saturday the 19th", "almost a year ago", "1980's"],
]


@pytest.mark.parametrize(("text", "expected"), RELATIVE_TIMES.items())
def test_resolve_time_requires_reference_for_relative_time(text, expected):
    assert resolve_time(text, WEDNESDAY, is_past=True) == expected
    assert resolve_time(text, None, is_past=True) is None


@pytest.mark.parametrize(("text", "expected"), ABSOLUTE_TIMES.items())
def test_resolve_time_needs_no_reference_for_absolute_time(text, expected):
    assert resolve_time(text, None, None) == resolve_time(text, WEDNESDAY, False) == expected


@pytest.mark.parametrize("text", UNRESOLVED_TIMES)
def test_resolve_time_returns_none_without_single_date(text):
    assert resolve_time(text, WEDNESDAY, is_past=True) is None


@pytest.mark.parametrize(
    ("text", "meta", "expected"),
    [
        ("Talks end\n\nWednesday, January 6, 2021\n\nThey met.", {}, WEDNESDAY),
        ("Talks end\r\nPublished: 6 Jan 2021, 14:05 GMT\r\nThey met.", {}, WEDNESDAY),
        ("LYON, France, Jan. 6, 2021 (Agency) - They met.", {}, WEDNESDAY),
        ("May 1, 1999\nThey met.", {"date": "2021-01-06T23:30:00-05:00"}, WEDNESDAY),
        ("They met.", {"date": WEDNESDAY}, WEDNESDAY),
        ("They met.", {"Date": "2021-01-06"}, WEDNESDAY),
        ("They met.", {"DATE": "1999-05-01", "date": "2021-01-06"}, WEDNESDAY),
        ("They met on January 6, 2021.", {}, None),
        ("What happened on January 6, 2021\nThey met.", {"date": None}, None),
    ],
)
def test_find_reference_date_prefers_metadata_to_dateline(text, meta, expected):
    assert find_reference_date(Document(text, meta=meta)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    {
        "four officers": 4,
        "At least twenty-one people": 21,
        "more than 1,200 Syrian troops": 1200,
        "two hundred and five men": 205,
        "six": 6,
        "one guard": 1,
        "a dozen villagers": 12,
        "two dozen arrests": 24,
        "a hundred homes": 100,
        "1.5 million people": 1_500_000,
        "US$3.2 billion": 3_200_000_000,
        "$1.2 trillion": 1_200_000_000_000,
        "12 people, including three children": 12,
        "nine AK-47 rifles": 9,
        **dict.fromkeys(["two men and a woman", "one guard and six inmates", "two years and three months"]),
        **dict.fromkeys(["four or possibly five people", "two thirds of voters", "5 lakh people", "$5 bn"]),
        **dict.fromkeys(["120 mm shells", "11 March attacks", "19 year old James Jones", "€1.200"]),
        **dict.fromkeys(["one another", "nine millimeter rounds", "21 million-pound deals"]),
        "£4m": 4_000_000,
        "$9.50": 9.5,
        **dict.fromkeys(["hundreds of people", "20 to 30 people", "25-year-old man", "747 jet", "Flight 17"]),
        **dict.fromkeys(["2008 attacks", "10.2", "1.200 soldats", "40 percent of voters", "half a million"]),
        **dict.fromkeys(["second man", "officers", "9" * 5000, ""]),
    }.items(),
    ids=lambda value: str(value)[:30],
)
def test_parse_count_returns_only_exact_counts(text, expected):
    assert parse_count(text) == expected


@pytest.mark.parametrize(
    ("realis", "expected"),
    [("Actual", "2021-01-01"), ("hypothetical", "2021-01-08"), ("negated", None), (None, None)],
)
def test_value_component_resolves_weekday_by_realis(realis, expected):
    arguments = [Argument(0, 9, "Person"), Argument(18, 24, "Time"), Argument(28, 38, "Place")]
    event = Event(10, 14, "Meet", arguments=arguments, realis=realis)
    document = Document("12 envoys meet on Friday at 12 Gardens", events=[event], meta={"date": "2021-01-06"})
    state = SimpleNamespace(events=document.events, tokenized=SimpleNamespace(document=document))
    ValueComponent().process_document(state)
    assert [argument.value for argument in state.events[0].arguments] == [12, expected, None]


@pytest.mark.parametrize(
    ("text", "role", "expected"),
    [
        ("They met last [Wednesday].", "Time", "2020-12-30"),
        ("They met on [May 3], 1998.", "Time", "1998-05-03"),
        ("They met before [Monday].", "Time", None),
        ("They met [Four Seasons staff].", "Entity", None),
        ("They met. [Four Danes] left.", "Entity", 4),
    ],
)
def test_value_component_reads_adjacent_words(text, role, expected):
    arguments = [Argument(text.index("["), text.index("]") - 1, role)]
    event = Event(5, 8, "Meet", arguments=arguments, realis="actual")
    document = Document(text.replace("[", "").replace("]", ""), events=[event], meta={"date": "2021-01-06"})
    state = SimpleNamespace(events=document.events, tokenized=SimpleNamespace(document=document))
    ValueComponent().process_document(state)
    assert state.events[0].arguments[0].value == expected
