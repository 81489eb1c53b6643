"""The table columns for an event's realis, cluster, date, arguments and mentions."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from docevent.event import Argument, Event

type ColumnKey = tuple[str, str]
"""A scope and a name. The scope is "document" or "event" for metadata, and "detail" or "role" otherwise."""

DETAIL_COLUMNS: dict[str, type] = {"realis": str, "cluster_id": int, "event_date": str, "mentions": int}
"""The column types if no row has a value."""
ARGUMENT_DETAILS = "arguments, written without their offsets, scores and values"
MENTION_DETAILS = "mentions of merged events, written as a count"

_ARGUMENT_SEPARATOR = "; "
_ISO_DATE = re.compile(r"\d{4}(?:-(?:\d\d|W\d\d).*)?")


def get_detail_cells(event: Event, losses: Counter[str]) -> dict[ColumnKey, Any]:
    """Return no cells for a plain trigger, so that a table of plain triggers has none of these columns."""
    if (event.realis, event.cluster_id, event.arguments, event.mentions) == (None, None, None, None):
        return {}
    arguments = event.arguments or ()
    times = sorted(filter(_is_dated, arguments), key=lambda argument: -(argument.score or 0))
    values = dict.fromkeys(str(argument.value) for argument in times)
    dates = [date for date in values if not any(other.startswith(f"{date}-") for other in values)]
    losses["additional dates of an event, which 'event_date' omits"] += len(dates[1:])
    losses[ARGUMENT_DETAILS] += len(arguments)
    cells: dict[ColumnKey, Any] = {
        ("detail", "realis"): event.realis,
        ("detail", "cluster_id"): event.cluster_id,
        ("detail", "event_date"): dates[0] if dates else None,
    }
    if event.mentions is not None:
        cells["detail", "mentions"] = len(event.mentions)
        losses[MENTION_DETAILS] += len(event.mentions)
    texts_by_role: dict[str, dict[str, str]] = {}
    for argument in arguments:
        texts_by_role.setdefault(argument.role, {}).setdefault(argument.text.casefold(), argument.text)
    return cells | {
        ("role", role): _ARGUMENT_SEPARATOR.join(texts.values()) for role, texts in texts_by_role.items()
    }


def name_role_columns(roles: Iterable[str], other_names: Iterable[str]) -> list[str]:
    """Prefix a role with `role_` if another column has its name. Spreadsheets and SQL ignore case."""
    used_names = {name.casefold() for name in other_names}
    names = []
    for name in roles:
        while name.casefold() in used_names:
            name = f"role_{name}"
        used_names.add(name.casefold())
        names.append(name)
    return names


def _is_dated(argument: Argument) -> bool:
    return argument.is_time and isinstance(argument.value, str) and bool(_ISO_DATE.fullmatch(argument.value))
