"""Trigger verification and entity clustering, shared by the corpus readers."""

from collections.abc import Hashable, Iterable

from docevent.document import Span
from docevent.formats.context import ReadContext, format_span_location


def check_quoted_text(
    text: str,
    span: Span,
    quoted_text: str | None,
    context: ReadContext,
    location: str,
    name: str = "triggers",
) -> None:
    """Warn about a mismatch. Token indices take precedence, because tokenizers rewrite characters."""
    if quoted_text and "".join(quoted_text.casefold().split()) != "".join(
        text[slice(*span)].casefold().split()
    ):
        context.add_warning(
            f"{name} whose quoted text differs from their tokens, read by token index",
            format_span_location(location, span, quoted_text),
        )


def build_clusters(mentions: Iterable[tuple[Hashable, Span]]) -> list[list[Span]]:
    """Return coreference clusters in text order, from (entity key, span) pairs."""
    spans_by_entity: dict[Hashable, set[Span]] = {}
    for entity_key, span in mentions:
        spans_by_entity.setdefault(entity_key, set()).add(span)
    return sorted(sorted(spans) for spans in spans_by_entity.values())
