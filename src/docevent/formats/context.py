"""The options and the mutable state that a call to `read` or `write` passes to a format."""

import codecs
import logging
from collections import Counter
from collections.abc import Callable, Collection, Container, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from itertools import islice
from pathlib import Path
from typing import Any, Self

from docevent.document import Document, Event, Span, deduplicate_events
from docevent.errors import InputError, SettingError, suggest_name
from docevent.paths import PathLike
from docevent.toml_files import flatten_tables

logger = logging.getLogger("docevent")

type ReadResult = Document | InputError
"""A reader yields the error of an invalid document and continues. It raises an error that ends the file."""

SKIPPED_FILES = "unrelated files and directories skipped"
EARLIER_OUTPUTS = "earlier outputs of docevent skipped (pass one explicitly to read it)"
REPEATED_HEADERS = "repeated headers, skipped"
_INFO_CATEGORIES = SKIPPED_FILES, EARLIER_OUTPUTS, REPEATED_HEADERS
"""These need no action, so they are logged at the level INFO."""
LABEL_MAP_SYNTAX = 'Write events = ["A", "B"], drop = ["C"], and lines such as A = "New" under [rename].'
_MAX_EXAMPLES = 3


@dataclass(frozen=True)
class Options:
    """Format-specific options. Each format ignores the options that don't apply to it."""

    encoding: str | None = None
    """The input encoding, if it isn't UTF-8, UTF-16 or Windows-1252."""

    text_column: str | None = None
    """The column or JSON key of the text."""

    id_column: str | None = None
    """The column or JSON key of the id."""

    date_column: str | None = None
    """The column or JSON key of the publication date, which becomes the metadata `date`."""

    date_format: str | None = None
    """The `strptime` format of `date_column`, such as `%d/%m/%Y`, for dates that are ambiguous without it."""

    lines: bool = False
    """Read each non-blank line of a plain text file as one document."""

    entities: PathLike | None = None
    """A file or directory whose coreference clusters are joined to the documents by id."""

    ace_header: bool = False
    """Keep the text before <TEXT> in ACE, as DyGIE++ does and OneIE doesn't."""

    ace_single_words: bool = False
    """Drop ACE's multi-word triggers, as DyGIE++ does and OneIE doesn't."""

    maven_types: PathLike | None = None
    """MAVEN's training file, for a submission's type ids. Default: train.jsonl in the input directory."""

    def __post_init__(self) -> None:
        if self.date_format is not None and self.date_column is None:
            raise SettingError("`date_format` requires `date_column`. Set it to the date's column or key.")
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except LookupError, UnicodeError:
                raise SettingError(
                    f"unknown encoding '{self.encoding}'. Use a Python codec name, such as cp1251 or gb18030."
                ) from None
            object.__setattr__(self, "encoding", codecs.lookup(self.encoding).name.removesuffix("-sig"))

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        """Return options from keyword arguments, in which None selects the default."""
        option_names = [option.name for option in fields(cls)]
        for name in keywords.keys() - option_names:
            raise SettingError(f"unknown format option '{name}'. {suggest_name(name, option_names)}")
        return cls(**{name: value for name, value in keywords.items() if value is not None})


@dataclass(frozen=True)
class LabelMap:
    """Selects and renames event types. `events`, `drop` and the keys of `rename` are input labels."""

    events: frozenset[str] | None = None
    drop: frozenset[str] = frozenset()
    rename: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def from_dict(cls, settings: Mapping[str, Any], location: str = "labels") -> Self:
        def make_error(cause: str) -> SettingError:
            return SettingError(f"{cause} {LABEL_MAP_SYNTAX}", location)

        def get_labels(key: str) -> frozenset[str]:
            labels = settings.get(key, ())
            is_collection = isinstance(labels, list | tuple | set | frozenset)
            if not is_collection or not all(isinstance(label, str) for label in labels):
                raise make_error(f"'{key}' must be a list of labels, but is {labels!r}.")
            return frozenset(labels)

        valid_keys = ("events", "drop", "rename")
        for key in settings.keys() - valid_keys:
            raise make_error(f"unknown key '{key}'. {suggest_name(str(key), valid_keys)}")
        events, drop = get_labels("events") if "events" in settings else None, get_labels("drop")
        if not isinstance(settings.get("rename", {}), Mapping):
            raise make_error("'rename' must be a table.")
        rename = dict(flatten_tables(settings.get("rename", {})))
        for label, new_label in rename.items():
            if not isinstance(new_label, str) or not new_label.strip():
                raise make_error(f"'rename.{label}' must be a non-empty string, but is {new_label!r}.")
        for label in drop & (rename.keys() | (events or set())):
            raise SettingError(f"'{label}' is both dropped and kept. List it under one key only.", location)
        return cls(events, drop, rename)

    @property
    def referenced_labels(self) -> set[str]:
        return {*(self.events or ()), *self.drop, *self.rename}

    def keeps_label(self, label: str) -> bool:
        return label not in self.drop and (self.events is None or label in self.events)

    def relabel_document(self, document: Document) -> Document:
        """Drop and rename events, then merge those that have the same span and type."""
        if not document.events:
            return document
        events = (
            replace(event, type=self.rename.get(event.type, event.type))
            for event in document.events
            if self.keeps_label(event.type)
        )
        return replace(document, events=deduplicate_events(events))


@dataclass
class ReadContext:
    options: Options = field(default_factory=Options)
    label_map: LabelMap = field(default_factory=LabelMap)
    requested_ids: dict[str, bool] | None = None
    """Maps each requested id, normalized, to whether a document has matched it."""
    on_warning: Callable[[str, str], object] | None = None
    suppress_warnings: bool = False
    """True during format detection, which reads the start of a file before its reader does."""
    cache: dict[object, Any] = field(default_factory=dict)
    """What a reader has computed from a directory, for its other files."""
    _warning_counts: Counter[str] = field(default_factory=Counter)
    _warning_locations: dict[str, list[str]] = field(default_factory=dict)
    _last_warned_files: dict[str, str] = field(default_factory=dict)

    def is_requested(self, document_id: object) -> bool:
        """Return whether the `ids` filter accepts a document, and record the match.

        A reader that knows the id before parsing can call this to skip the document.
        """
        if self.requested_ids is None:
            return True
        matched_ids = match_listed_ids(document_id, self.requested_ids)
        self.requested_ids.update(dict.fromkeys(matched_ids, True))
        return bool(matched_ids)

    def add_warning(self, category: str, location: str) -> None:
        """Count one repair or loss. `category` is a constant plural phrase, by which warnings are grouped."""
        if self.suppress_warnings:
            return
        if self.on_warning:
            self.on_warning(category, location)
            return
        self._warning_counts[category] += 1
        locations = self._warning_locations.setdefault(category, [])
        if len(locations) < _MAX_EXAMPLES and location not in locations:
            locations.append(location)

    def add_file_warning(self, category: str, file_name: str) -> None:
        """Like `add_warning`, but count each file once."""
        if not self.suppress_warnings and self._last_warned_files.get(category) != file_name:
            self._last_warned_files[category] = file_name
            self.add_warning(category, file_name)

    def normalize_events(self, events: Iterable[Event], location: str) -> list[Event]:
        """Return the events deduplicated and sorted by span, with a warning for each duplicate."""
        events = list(events)
        unique_events = deduplicate_events(events)
        if len(unique_events) < len(events):
            counts = Counter((event.start, event.end, event.type) for event in events)
            for start, end, event_type in (counts - Counter(counts.keys())).elements():
                self.add_warning(
                    "triggers with a duplicate span and type, counted once",
                    format_span_location(location, (start, end), event_type),
                )
        return sorted(unique_events, key=lambda event: (event.start, event.end))

    def log_warnings(self) -> None:
        for category, count in self._warning_counts.items():
            examples = format_examples(self._warning_locations[category], count)
            level = logging.INFO if category in _INFO_CATEGORIES else logging.WARNING
            logger.log(level, "%s: %s (%s)", category, f"{count:,}", examples)


@dataclass(frozen=True)
class WriteContext:
    options: Options
    losses: Counter[str]
    """Counts of data that the format can't represent, keyed by constant plural phrases."""
    path: Path | None
    """The `path` argument of `write`; None for standard output."""


def normalize_id(document_id: object) -> str:
    """Return the id as a string without a `.txt` suffix, which split lists include or omit."""
    text = str(document_id).strip()
    return text[:-4] if text.lower().endswith(".txt") else text


def match_listed_ids(document_id: object, listed_ids: Container[str]) -> list[str]:
    """Return the keys of a `read_id_list` result that match the id, with or without its directory prefix."""
    if document_id is None:
        return []
    full_id = normalize_id(document_id)
    return [key for key in dict.fromkeys((full_id, full_id.rpartition("/")[2])) if key in listed_ids]


def format_span_location(location: str, span: Span, text: str) -> str:
    """Return the location of one annotation within a line that may contain many."""
    return f"{location} {text[:40]!r} at [{span[0]}, {span[1]})"


def format_examples(examples: Collection[str], total_count: int) -> str:
    shown_examples = list(islice(examples, _MAX_EXAMPLES))
    return ", ".join([*shown_examples, "..."] if total_count > len(shown_examples) else shown_examples)


def add_error_location(error: InputError, location: str) -> InputError:
    """Return `error`, with `location` if it has none."""
    return InputError(error.message, error.location or location)


def wrap_os_error(error: OSError, location: str) -> InputError:
    return InputError(f"can't be read: {error.strerror or error}.", str(error.filename or location))
