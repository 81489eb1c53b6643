"""brat's annotation.conf, and the storage forms that brat requires for names in annotation files."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from docevent.event import Task
from docevent.formats.annotation.escaping import escape_name, unescape_name
from docevent.formats.annotation.graph import ARGUMENT_LABEL, COREFERENCE_LABEL, LINKED_TASKS
from docevent.formats.context import ReadContext
from docevent.formats.source import Source

CONFIG_FILE_NAME = "annotation.conf"
REALIS_ATTRIBUTE = "Realis"

_UNSAFE_IN_LABEL = re.compile(r"[\s:%\x00-\x1f]")
_UNSAFE_IN_STORAGE_FORM = re.compile(r"[^a-zA-Z0-9_-]")
_NON_ASCII = re.compile(r"[^\0-\x7f]")
_CONFIGURED_TYPE = re.compile(r"^\t*+([^\s#\[<!][^\s|]*)", re.MULTILINE)
_NAME_COMMENT = re.compile(r"^# docevent name: (\S+) = (\S+)", re.MULTILINE)
_TASKS_COMMENT = re.compile(r"^# docevent tasks:(.*)", re.MULTILINE)


@dataclass(frozen=True)
class Config:
    names_by_storage_form: dict[str, str] = field(default_factory=dict)
    tasks: frozenset[Task] = frozenset()

    def get_name(self, storage_form: str) -> str:
        return self.names_by_storage_form.get(storage_form) or unescape_name(storage_form, _UNSAFE_IN_LABEL)


def read_config(directory: Path, context: ReadContext) -> Config:
    """Return the configuration in `directory` or in its nearest ancestor that has one, as brat does."""
    directory = directory.resolve()
    paths = (ancestor / CONFIG_FILE_NAME for ancestor in (directory, *directory.parents))
    if (path := next(filter(Path.is_file, paths), None)) is None:
        return Config()
    text = Source(path, context).read_text()
    candidates: dict[str, list[str]] = {}
    for name in set(_CONFIGURED_TYPE.findall(text)):
        candidates.setdefault(_UNSAFE_IN_STORAGE_FORM.sub("_", name), []).append(name)
    names = {
        form: unescape_name(name, _UNSAFE_IN_LABEL)
        for form, (name, *others) in candidates.items()
        if not others
    }
    names |= {form: unquote(name) for form, name in _NAME_COMMENT.findall(text)}
    listed_tasks = "".join(_TASKS_COMMENT.findall(text))
    return Config(names, frozenset(task for task in LINKED_TASKS if task in listed_tasks))


class ConfigBuilder:
    """Assigns a distinct storage form to each name, and declares what the writer has used."""

    def __init__(self) -> None:
        self.tasks: set[Task] = set()
        self._names_by_form: dict[str, str] = {}
        self._forms: dict[tuple[str, bool], str] = {}
        self._roles_by_type: dict[str, set[str]] = {}
        self._realis_values: set[str] = set()

    def add_type(self, event_type: str) -> str:
        self._roles_by_type.setdefault(form := self._get_storage_form(event_type), set())
        return form

    def add_role(self, event_type: str, role: str) -> str:
        self._roles_by_type[self.add_type(event_type)].add(form := self._get_storage_form(role, is_role=True))
        return form

    def add_realis(self, realis: str) -> str:
        self._realis_values.add(form := self._get_storage_form(realis))
        return form

    def _get_storage_form(self, name: str, is_role: bool = False) -> str:
        if (name, is_role) not in self._forms:
            form = _UNSAFE_IN_STORAGE_FORM.sub("_", escape_name(name, _NON_ASCII))
            # brat reads a role's trailing digits as a repetition, and a line of hyphens as a separator.
            if (is_role and form[-1].isdigit()) or not form.strip("-"):
                form += "_"
            while self._names_by_form.setdefault(form, name) != name:
                form += "_"
            self._forms[name, is_role] = form
        return self._forms[name, is_role]

    def format_config(self) -> str:
        comments = [
            f"# docevent name: {form} = {escape_name(name, _UNSAFE_IN_LABEL)}"
            for form, name in sorted(self._names_by_form.items())
            if form != name
        ]
        comments += [f"# docevent tasks: {' '.join(sorted(self.tasks))}"] if self.tasks else []
        entities, relations, attributes = [], [], []
        if "arguments" in self.tasks:
            entities.append(ARGUMENT_LABEL)
            relations.append("<OVERLAP>\tArg1:<ENTITY>, Arg2:<ENTITY>, <OVL-TYPE>:<ANY>")
        if "coreference" in self.tasks:
            relations.append(f"{COREFERENCE_LABEL}\tArg1:<EVENT>, Arg2:<EVENT>")
        if self._realis_values:
            attributes.append(
                f"{REALIS_ATTRIBUTE}\tArg:<EVENT>, Value:{'|'.join(sorted(self._realis_values))}"
            )
        events = [_format_event(*entry) for entry in sorted(self._roles_by_type.items())]
        sections = {"entities": entities, "relations": relations, "events": events, "attributes": attributes}
        blocks = [comments, *([f"[{name}]", *lines] for name, lines in sections.items())]
        return "\n".join("".join(f"{line}\n" for line in lines) for lines in blocks if lines)


def _format_event(event_type: str, roles: Iterable[str]) -> str:
    return "\t".join([event_type, ", ".join(f"{role}*:{ARGUMENT_LABEL}" for role in sorted(roles))]).rstrip()
