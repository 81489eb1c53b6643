"""The entries of one directory, by kind."""

import errno
import os
from bisect import bisect_left
from pathlib import Path

from docevent.formats.source import split_file_name

_MAX_SHARED_STEMS = 9


class DirectoryListing:
    """The sorted entry names of one directory. Only names are stored, to keep large directories cheap."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.file_names: list[str] = []
        self.directory_names: list[str] = []
        self.special_file_names: list[str] = []
        """Devices, pipes, and symbolic links that form a loop."""
        self.broken_links: dict[str, str] = {}
        """Maps each link whose target is missing or inaccessible to the cause."""
        with os.scandir(path) as entries:
            for entry in entries:
                self._add_entry(entry)
        self.file_names.sort()
        self.directory_names.sort()
        self.has_hidden_files = any(name.startswith(".") for name in self.file_names)

    def contains_file(self, path: str) -> bool:
        file_name = path.rpartition(os.sep)[2]
        index = bisect_left(self.file_names, file_name)
        return self.file_names[index : index + 1] == [file_name]

    def list_names_with_stem(self, stem: str) -> list[str]:
        index = bisect_left(self.file_names, f"{stem}.")
        adjacent_names = self.file_names[index : index + _MAX_SHARED_STEMS]
        names = [name for name in adjacent_names if split_file_name(name)[0] == stem]
        return [stem, *names] if self.contains_file(stem) else names

    def _add_entry(self, entry: os.DirEntry[str]) -> None:
        if entry.is_symlink():
            try:
                entry.stat()
            except OSError as error:
                if error.errno == errno.ELOOP:
                    self.special_file_names.append(entry.name)
                else:
                    self.broken_links[entry.name] = error.strerror or str(error)
                return
        if entry.is_dir():
            self.directory_names.append(entry.name)
        else:
            (self.file_names if entry.is_file() else self.special_file_names).append(entry.name)
