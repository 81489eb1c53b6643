"""Resolves an English time expression to an ISO date, week, month or year."""

import re
from calendar import SUNDAY
from contextlib import suppress
from datetime import date, datetime

from docevent.column_names import find_date_key
from docevent.dates import parse_date
from docevent.document import Document
from docevent.pipeline.events.counts import convert_number_words

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_WEEKDAY = r"(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_DAY = r"\d\d?(?:st|nd|rd|th)?\b(?![:.]\d| ?[ap]\.?m\b)"
_YEAR = r"(?:1[5-9]|20)\d\d\b"
_MONTH_AND_DAY = rf"(?:{_MONTH} (?:the )?{_DAY}|(?<![:.]){_DAY} (?:of )?{_MONTH})"
_FULL_DATE = rf"(?:{_MONTH_AND_DAY},? {_YEAR}|\d{{4}}-\d\d-\d\d)"

_DATELINE = re.compile(
    rf"^(?i:\W*(?:(?:by [^\n]{{,60}}?\W+)?(?:published|posted|date|dated)\W+(?:on )?|by [^\n|]{{,60}}\| ?)?"
    rf"(?:{_WEEKDAY},? )?({_FULL_DATE})(?:,? (?:at )?\d\d?:\d\d[^\n]{{,15}})?)\W*?$"
    rf"|^[A-Z][A-Z .'/-]{{2,30}}(?:, [A-Z][\w .]{{,20}})?(?:, | \()(?i:({_FULL_DATE}))\)? ?[(/—–-]",
    re.MULTILINE,
)
"""A line that holds only a date, or a news agency's prefix such as `LYON, May 4, 2026 (AFP) -`."""
_MAX_DATELINE_OFFSET = 400

_ISO_DATE = re.compile(r"(?:on )?(\d{4}-\d\d-\d\d)(?:[t ]\d\d:[\d:.+-]+z?)?")
_CLOCK_TIME = re.compile(
    r"\b(?:(?:about|around|approximately) )?(?:\d\d?(?:[:.]\d\d)? ?[ap]\.?m\b\.?|\d\d?[:.]\d\d\b"
    r"|\d{4} ?(?=gmt|utc|hrs|hours|local))|\b(?:local time|gmt|utc|hrs|bst|ces?t|[ecmp][sd]t)\b"
)
_FILLER = re.compile(
    r"\bmid-|(?<=day)['’]s\b|[,.()]|\b(?:the(?! (?:last|next))|on|at|in|of|early|earlier|late|later"
    r"|mid|middle|beginning|start|end|hours|dawn|morning|noon|midday|afternoon|evening|night|midnight"
    r"|spring|summer|autumn|fall)\b"
)
"""Words that don't change the date. Any other word, as in "since May" or "Black Friday", may change it."""
_TODAY = re.compile(r"\b(?:this (?:morning|afternoon|evening)|tonight)\b")
_CALENDAR_DATE = re.compile(
    rf"(?:(?P<direction>last|next) |this )?(?P<date>(?:(?P<weekday>{_WEEKDAY}) )?(?P<day>{_MONTH_AND_DAY})"
    rf"|{_MONTH})(?: (?P<year>{_YEAR})| (?P<year_direction>last|next|this) year)?"
)
_RELATIVE_WEEKDAY = re.compile(rf"(?:(last|next) |this )?({_WEEKDAY})")
_RELATIVE_UNIT = re.compile(
    rf"(?:{_WEEKDAY} (?=\w+ week))?(last|this|next) (week|month|year)"
    r"|(\d{1,3}|a) (day|week|month|year)s? ago"
)
_DAY_OFFSETS = {"yesterday": -1, "today": 0, "tomorrow": 1}
_OFFSETS = {"last": -1, "next": 1}
_FORMATS = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m", "year": "%Y"}
_MAX_INFERRED_DAYS = 300
"""Beyond it, the nearby date on the other side of the reference date is as likely."""


def find_reference_date(document: Document) -> date | None:
    """Return the metadata value `date`, or else the date of the dateline."""
    if iso_date := parse_date(str(document.meta.get(find_date_key(document.meta)))):
        return date.fromisoformat(iso_date)
    match = _DATELINE.search(document.text[: 2 * _MAX_DATELINE_OFFSET])
    if match and match.start() <= _MAX_DATELINE_OFFSET:
        iso_date = parse_date(match[1] or match[2])
    return date.fromisoformat(iso_date) if iso_date else None


def resolve_time(text: str, reference: date | None, is_past: bool | None) -> str | None:
    """Return None for a duration, a range, an ambiguous time, or a time that is relative to another event.

    A relative time requires `reference`. A weekday, or a date without a year, also requires `is_past`.
    """
    text = " ".join(text.casefold().split())
    if match := _ISO_DATE.fullmatch(text):
        return parse_date(match[1])
    text = re.sub(r"(?<!the )last night", "yesterday", _TODAY.sub("today", convert_number_words(text)))
    text = " ".join(_FILLER.sub(" ", _CLOCK_TIME.sub(" ", text)).split())
    if re.fullmatch(_YEAR, text):
        return text
    with suppress(ValueError, OverflowError):  # for example February 30
        if match := _CALENDAR_DATE.fullmatch(text):
            return _resolve_calendar_date(match, reference, is_past)
        return _resolve_relative_time(text, reference, is_past) if reference else None
    return None


def _resolve_calendar_date(match: re.Match[str], reference: date | None, is_past: bool | None) -> str | None:
    from dateutil.parser import parse, parserinfo

    # The default is in a leap year, so that February 29 parses.
    parsed: date = parse(match["day"] or match["date"], default=datetime(2000, 1, 1)).date()
    direction = match["direction"]
    if match["year"]:
        year = int(match["year"])
    elif reference is None:
        return None
    elif match["year_direction"]:
        year = reference.year + _OFFSETS.get(match["year_direction"], 0)
    elif direction is None and is_past is None:
        return None
    else:
        sign = _OFFSETS[direction] if direction else -1 if is_past else 1
        days = parsed.day - reference.day if match["day"] else 0
        distance = sign * (31 * (parsed.month - reference.month) + days)
        year = reference.year + (sign if distance < 0 or (distance == 0 and direction) else 0)
        if direction and not match["day"] and distance % (12 * 31) == 31:
            return None  # "last May" in June may be in either year
        if not direction and abs((parsed.replace(year=year) - reference).days) > _MAX_INFERRED_DAYS:
            return None
    resolved = parsed.replace(year=year)
    if match["weekday"] and parserinfo().weekday(match["weekday"]) != resolved.weekday():
        return None
    return resolved.strftime(_FORMATS["day" if match["day"] else "month"])


def _resolve_relative_time(text: str, reference: date, is_past: bool | None) -> str | None:
    from dateutil.relativedelta import relativedelta

    if text in _DAY_OFFSETS:
        return str(reference + relativedelta(days=_DAY_OFFSETS[text]))
    if match := _RELATIVE_WEEKDAY.fullmatch(text):
        return _resolve_weekday(match[2], match[1], reference, is_past)
    if match := _RELATIVE_UNIT.fullmatch(text):
        unit = match[2] or match[4]
        if match[2] == "week" and reference.weekday() == SUNDAY:  # which may start or end a week
            return None
        offset = _OFFSETS.get(match[1], 0) if match[1] else -int(match[3].replace("a", "1"))
        return format(reference + relativedelta(**{f"{unit}s": offset}), _FORMATS[unit])
    return None


def _resolve_weekday(name: str, direction: str | None, reference: date, is_past: bool | None) -> str | None:
    from dateutil.parser import parserinfo
    from dateutil.relativedelta import relativedelta, weekday

    if direction is None and is_past is None:
        return None
    offset = _OFFSETS[direction] if direction else 0
    target = weekday(parserinfo().weekday(name), offset or (-1 if is_past else 1))
    resolved = reference + relativedelta(days=offset, weekday=target)
    days = (resolved - reference).days
    is_ambiguous = {
        "last": days == -1,  # may be eight days ago
        "next": reference.weekday() + days <= SUNDAY,  # may be in the following week
        None: days == 6,  # may be yesterday, as in "was due on Monday"
    }[direction]
    return None if is_ambiguous else str(resolved)
