"""Expands input paths to the files to read, each with its format."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from docevent.errors import InputError
from docevent.formats.context import EARLIER_OUTPUTS, SKIPPED_FILES, ReadContext, wrap_os_error
from docevent.formats.directory_listing import DirectoryListing
from docevent.formats.earlier_outputs import CopyDetector, is_marked_output
from docevent.formats.format_detection import UnknownFormatError, UnsupportedDocumentError, detect_format
from docevent.formats.registry import DOCUMENT_FORMATS, FORMATS, TABLE_FORMATS, Format
from docevent.formats.source import Source, list_name_variants, split_file_name, strip_gzip_suffix

type DiscoveryResult = tuple[Source, Format] | InputError

_UNRELATED_FILE_NAME = re.compile(
    r"(README|LICEN[CS]E)[-_].*|(COPYING|NOTICE|CITATION|AUTHORS|CONTRIBUTING)(\.\w+)?"
    r"|(?i:(readme|licen[cs]e|changelog)(\.\w+)*|requirements\.txt|makefile|~\$.*)"
)
_SIDECAR_FILE_NAME = re.compile(r"\.docevent|annotation\.conf|\..+\.(docevent|lock|journal|partial)")
"""Files that docevent writes next to its output. They are skipped without a warning."""
_UNSUPPORTED_SUFFIXES = (
    ".doc .rtf .odt .wpd .pages .xls .xlsb .ods .numbers .ppt .pptx .odp .epub .msg .mbox .mht .mhtml".split()
)
_UNSUPPORTED_DOCUMENTS = "unsupported documents skipped (save them as .docx, .pdf, .xlsx or .eml)"
_SPLIT_FILE_STEM = re.compile(r"(.*[-_.])?(train|dev|devel|val|valid|test|ids)([-_.].*)?", re.IGNORECASE)
_ID_LIST = re.compile(r"\s*+(?:[\w./-]++(?:[\r\n]\s*+|\Z))++", re.ASCII)
_UNANNOTATED_FORMAT_NAMES = {format.name for format in DOCUMENT_FORMATS + TABLE_FORMATS}
"""In a corpus directory, files in these formats are source texts, statistics or documentation."""
_SAMPLES_PER_SUFFIX = 3


def discover_files(
    paths: Sequence[Path | None], format: Format | None, context: ReadContext
) -> Iterator[DiscoveryResult]:
    """Yield files in argument order, and directory contents sorted by name. None is standard input."""
    primary_files = {path: _find_primary_file(path) or path for path in paths if path and not path.is_dir()}
    pending_files = set(primary_files.values())
    stem_counts = Counter((path.parent, split_file_name(path.name)[0]) for path in pending_files)
    directories = [path.parent if path in primary_files else path for path in paths if path]
    base_directory = Path(os.path.commonpath([*map(os.path.abspath, directories)] or ["."]))
    for path in paths:
        if path is None:
            yield _resolve_format(Source(None, context), format)
        elif path not in primary_files:
            walker = _DirectoryWalker(path, base_directory, format, context)
            yield from walker.iter_files(is_only_input=len(paths) == 1)
        elif (path := primary_files[path]) in pending_files:  # a glob may also list its companion files
            pending_files.remove(path)
            source = Source(path, context)
            is_stem_shared = stem_counts[path.parent, source.stem] > 1
            source.id_prefix = _get_id_prefix(path.parent, base_directory)
            source.id = source.id_prefix + (path.name if is_stem_shared else source.stem)
            yield _get_orphan_error(path) or _resolve_format(source, format)


def _resolve_format(source: Source, format: Format | None) -> DiscoveryResult:
    try:
        return source, format or detect_format(source)
    except InputError as error:
        return error
    except OSError as error:
        return wrap_os_error(error, source.name)


def _get_id_prefix(directory: Path, base_directory: Path) -> str:
    relative_path = Path(os.path.relpath(directory, base_directory)).as_posix()
    return "" if relative_path == "." else f"{relative_path}/"


def _get_primary_name(file_name: str) -> tuple[str, str] | None:
    """For a companion file such as `a.ann`, return the stem and suffix of its primary file."""
    file_name = strip_gzip_suffix(file_name)
    lower_name = file_name.lower()
    for format in FORMATS.values():
        for suffix in format.companion_suffixes:
            if lower_name.endswith(suffix):
                return file_name[: -len(suffix)], format.suffixes[0]
    return None


def _find_primary_file(path: Path) -> Path | None:
    if not (primary_name := _get_primary_name(path.name)):
        return None
    candidates = map(path.with_name, list_name_variants(*primary_name, path.name))
    return next((candidate for candidate in candidates if candidate.is_file()), None)


def _get_orphan_error(path: Path) -> InputError | None:
    if (primary_name := _get_primary_name(path.name)) and not _find_primary_file(path):
        message = f"contains annotations without their text. Add {''.join(primary_name)} to its directory."
        return InputError(message, str(path))
    return None


class _DirectoryWalker:
    def __init__(self, root: Path, base_directory: Path, format: Format | None, context: ReadContext) -> None:
        self._root = root
        self._base_directory = base_directory
        self._format = format
        self._context = context
        self._candidate_formats = [format] if format else list(FORMATS.values())
        self._suffixes = {suffix for candidate in self._candidate_formats for suffix in candidate.suffixes}
        self._copy_detector = CopyDetector(self._iter_readable_listings, context)

    def iter_files(self, is_only_input: bool) -> Iterator[DiscoveryResult]:
        """With `is_only_input`, a corpus has the same ids whichever ancestor directory is the root."""
        corpus_directories, output_directories = self._classify_directories()
        corpus_base = self._base_directory
        if is_only_input and corpus_directories:
            corpus_base = Path(os.path.commonpath(corpus_directories))
        is_empty = True
        for listing in self._iter_listings(self._root, set(), report_skipped=True):
            if isinstance(listing, InputError):
                yield listing
                continue
            if listing.path in output_directories:
                self._context.add_warning(EARLIER_OUTPUTS, f"{listing.path}{os.sep}")
                continue
            for error in self._iter_link_errors(listing):
                is_empty = False
                yield error
            is_corpus = listing.path in corpus_directories
            id_prefix = _get_id_prefix(listing.path, corpus_base if is_corpus else self._base_directory)
            skip_unannotated = bool(corpus_directories) and not is_corpus
            for file_name in listing.file_names:
                if result := self._visit_file(listing, file_name, id_prefix, skip_unannotated):
                    is_empty = False
                    yield result
        if is_empty:
            suffixes = ", ".join(sorted(self._suffixes - {""}))
            yield InputError(
                f"contains no documents. In a directory, only files with the suffixes {suffixes} are read; "
                "pass other files explicitly, or set `format`.",
                str(self._root),
            )

    def _classify_directories(self) -> tuple[set[Path], set[Path]]:
        """Return the directories that contain a corpus, and those that are earlier outputs."""
        corpus_directories, output_directories = set(), set()
        for listing in self._iter_readable_listings():
            may_be_output = not self._format and listing.path != self._root
            if may_be_output and self._copy_detector.is_output_directory(listing):
                output_directories.add(listing.path)
            elif self._contains_corpus(listing):
                corpus_directories.add(listing.path)
        return corpus_directories, output_directories

    def _iter_readable_listings(self) -> Iterator[DirectoryListing]:
        listings = self._iter_listings(self._root, set(), report_skipped=False)
        return (listing for listing in listings if isinstance(listing, DirectoryListing))

    def _iter_link_errors(self, listing: DirectoryListing) -> Iterator[InputError]:
        """A broken link that may refer to a document or a directory makes the input incomplete."""
        for name, cause in sorted(listing.broken_links.items()):
            is_input = split_file_name(name)[1] in {*self._suffixes, ""} or _get_primary_name(name)
            if is_input and not name.startswith(".") and not _UNRELATED_FILE_NAME.fullmatch(name):
                message = f"is a broken symbolic link: {cause}. Restore its target, or remove the link."
                yield InputError(message, str(listing.path / name))
            else:
                self._context.add_warning(SKIPPED_FILES, str(listing.path / name))

    def _iter_listings(
        self, path: Path, visited: set[Path], report_skipped: bool
    ) -> Iterator[DirectoryListing | InputError]:
        visited.add(path.resolve())
        try:
            listing = DirectoryListing(path)
        except OSError as error:
            yield wrap_os_error(error, str(path))
            return
        yield listing
        for name in sorted(listing.special_file_names) if report_skipped else []:
            self._context.add_warning(SKIPPED_FILES, str(path / name))
        for name in listing.directory_names:
            directory = path / name
            is_hidden = name.startswith(".") or name in ("__MACOSX", "__pycache__")
            is_redundant = any(
                format.is_redundant_directory and format.is_redundant_directory(directory.absolute())
                for format in self._candidate_formats
            )
            is_output = is_marked_output(directory, listing.contains_file)
            if not (is_hidden or is_redundant or is_output or directory.resolve() in visited):
                yield from self._iter_listings(directory, visited, report_skipped)
            elif report_skipped and not _SIDECAR_FILE_NAME.fullmatch(name):
                self._context.add_warning(
                    EARLIER_OUTPUTS if is_output else SKIPPED_FILES, f"{directory}{os.sep}"
                )

    def _contains_corpus(self, listing: DirectoryListing) -> bool:
        """Sample a few files per suffix, because the result is needed before any document is read."""
        if self._format and not self._format.is_corpus:
            return False
        suffix_counts: Counter[str] = Counter()
        for file_name in listing.file_names:
            suffix = split_file_name(file_name)[1]
            suffix_counts[suffix] += 1
            if suffix_counts[suffix] <= _SAMPLES_PER_SUFFIX and not file_name.startswith("."):
                if listing.has_hidden_files and is_marked_output(
                    listing.path / file_name, listing.contains_file
                ):
                    continue
                path = _find_primary_file(listing.path / file_name) or listing.path / file_name
                with suppress(InputError, OSError):
                    source = Source(path, self._context, listing.contains_file)
                    if (self._format or source.suffix in self._suffixes) and detect_format(source).is_corpus:
                        return True
        return False

    def _visit_file(
        self, listing: DirectoryListing, file_name: str, id_prefix: str, skip_unannotated: bool
    ) -> DiscoveryResult | None:
        """Return the file's result, or None if it is skipped."""
        source = Source(path := listing.path / file_name, self._context, listing.contains_file)
        if file_name.startswith("."):
            return None if _SIDECAR_FILE_NAME.fullmatch(file_name) else self._skip_file(SKIPPED_FILES, source)
        if _get_primary_name(file_name):
            uses_companions = any(format.companion_suffixes for format in self._candidate_formats)
            return _get_orphan_error(path) if uses_companions else None
        if listing.has_hidden_files and is_marked_output(path, listing.contains_file):
            return self._skip_file(EARLIER_OUTPUTS, source)
        is_stem_shared = any(name != file_name for name in listing.list_names_with_stem(source.stem))
        if is_stem_shared and not self._format and _is_derived_file(source):
            return self._skip_file(SKIPPED_FILES, source)
        result = self._classify_file(source)
        if isinstance(result, str):
            return None if _SIDECAR_FILE_NAME.fullmatch(file_name) else self._skip_file(result, source)
        if isinstance(result, tuple):
            name = result[1].name
            if skip_unannotated and name in _UNANNOTATED_FORMAT_NAMES:
                reason = f"{name} files skipped in a corpus directory (`format='{name}'` reads them)"
                return self._skip_file(reason, source)
            if (not self._format or name == "html") and self._copy_detector.is_output_file(*result):
                return self._skip_file(EARLIER_OUTPUTS, source)
        source.is_from_directory = True
        source.id_prefix = id_prefix
        source.id = id_prefix + (file_name if is_stem_shared else source.stem)
        return result

    def _skip_file(self, reason: str, source: Source) -> DiscoveryResult | None:
        self._context.add_warning(reason, source.name)
        return None

    def _classify_file(self, source: Source) -> DiscoveryResult | str:
        """Return the file's result, or the reason for skipping it."""
        has_known_suffix = source.suffix in self._suffixes
        if not has_known_suffix and not self._format:
            is_document = source.suffix in _UNSUPPORTED_SUFFIXES and not _is_unrelated_file(source)
            return _UNSUPPORTED_DOCUMENTS if is_document else SKIPPED_FILES
        result = _resolve_format(source, None)
        detected_format = None if isinstance(result, InputError) else result[1]
        if detected_format and detected_format.is_corpus and self._format in (None, detected_format):
            return result
        if self._format and (detected_format is self._format or (has_known_suffix and source.suffix)):
            result = source, self._format
        elif self._format or isinstance(result, UnknownFormatError):
            return _UNSUPPORTED_DOCUMENTS if isinstance(result, UnsupportedDocumentError) else SKIPPED_FILES
        return SKIPPED_FILES if _is_unrelated_file(source) else result


def _is_derived_file(source: Source) -> bool:
    """Return whether the file shares its stem with an annotated pair, as ACE's `X.tab` does."""
    other_formats = (format for format in FORMATS.values() if source.suffix not in format.suffixes)
    return any(
        source.find_sibling(suffix) for format in other_formats for suffix in format.companion_suffixes
    )


def _is_unrelated_file(source: Source) -> bool:
    """Return whether the file is project documentation or the id list of a split."""
    if source.path and _UNRELATED_FILE_NAME.fullmatch(source.path.name):
        return True
    with suppress(InputError, OSError):
        is_id_list = _SPLIT_FILE_STEM.fullmatch(source.stem) and _ID_LIST.fullmatch(source.head_text)
        return bool(is_id_list and (len(source.head_text.split()) > 1 or "split" in source.name.lower()))
    return False
