"""doccano's export without shared annotations: one file per project member, each with every document."""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from docevent.errors import InputError
from docevent.formats.context import ReadContext
from docevent.formats.json_records import JsonObject, Record, iter_records
from docevent.formats.source import Source

_SHARED_EXPORT_STEM = re.compile(r"all([\W_\d].*)?", re.IGNORECASE)

type SpanCounter = Callable[[JsonObject], int | None]
"""Returns the number of spans in a record that doccano exported, and None for any other record."""


@dataclass
class MemberFiles:
    """The members' files of one directory. A document is identified by a digest of its id and text."""

    names: set[str] = field(default_factory=set)
    annotated_digests: set[bytes] = field(default_factory=set)
    first_file_names: dict[bytes, str] = field(default_factory=dict)

    def should_read(self, record: Record, source: Source, span_count: int) -> bool:
        """Return whether this is the first copy read that has annotations, or the first if none has."""
        if len(self.names) < 2 or source.name not in self.names:
            return True
        digest = _compute_digest(record.fields)
        if not span_count and digest in self.annotated_digests:
            category = "documents that only another doccano member annotated, dropped from this member's file"
        elif self.first_file_names.setdefault(digest, source.name) != source.name:
            category = "documents already read from another doccano member's file, dropped"
        else:
            return True
        source.context.add_warning(category, record.location)
        return False


def find_member_files(source: Source, count_spans: SpanCounter) -> MemberFiles:
    """Return the exports in the directory of `source`, which is scanned once per call to `read`."""
    if source.path is None or _SHARED_EXPORT_STEM.fullmatch(source.stem) or not source.path.is_file():
        return MemberFiles()
    key = MemberFiles, source.path.parent
    if key not in source.context.cache:
        members = source.context.cache[key] = MemberFiles()
        paths = [
            path
            for path in source.path.parent.glob("*.jsonl")
            if not _SHARED_EXPORT_STEM.fullmatch(path.stem)
        ]
        for path in filter(Path.is_file, paths if len(paths) > 1 else ()):
            for fields in _iter_fields(Source(path, ReadContext(source.context.options))):
                if (span_count := count_spans(fields)) is None:
                    break
                members.names.add(str(path))
                if span_count:
                    members.annotated_digests.add(_compute_digest(fields))
    member_files: MemberFiles = source.context.cache[key]
    return member_files


def _iter_fields(source: Source) -> Iterator[JsonObject]:
    """A sibling's errors are reported only if it is an input itself."""
    with suppress(InputError, OSError):
        for record in iter_records(source):
            yield record.fields if isinstance(record, Record) else {}


def _compute_digest(fields: JsonObject) -> bytes:
    key = ascii((fields.get("id"), fields.get("text", fields.get("data"))))
    return hashlib.blake2b(key.encode(), digest_size=12).digest()
