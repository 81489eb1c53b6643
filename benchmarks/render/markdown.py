"""Formats Markdown tables and inserts them into pages."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]], label_column_count: int = 1) -> str:
    """Return a table with `label_column_count` left-aligned columns, followed by right-aligned ones."""
    separator = "|" + "---|" * label_column_count + "--:|" * (len(header) - label_column_count)
    return "\n".join([_format_row(header), separator, *map(_format_row, rows)])


def _format_row(cells: Sequence[object]) -> str:
    return f"| {' | '.join(f'{cell:,}' if isinstance(cell, int) else str(cell) for cell in cells)} |"


def format_ratio(ratio: float) -> str:
    return f"{ratio:.2f}" if ratio < 1 else f"{ratio:.1f}"


def insert_tables(page: Path, tables: Mapping[str, str]) -> None:
    """Replace the text between `<!-- NAME -->` and `<!-- /NAME -->` in `page` with `tables[NAME]`."""
    text = page.read_text(encoding="utf-8")
    for name, table in tables.items():
        prefix, start_marker, remainder = text.partition(f"<!-- {name} -->")
        _, end_marker, suffix = remainder.partition(f"<!-- /{name} -->")
        if not end_marker:
            raise ValueError(f"{page} lacks the markers <!-- {name} --> and <!-- /{name} -->.")
        text = f"{prefix}{start_marker}\n\n{table}\n\n{end_marker}{suffix}"
    page.write_text(text, encoding="utf-8")
