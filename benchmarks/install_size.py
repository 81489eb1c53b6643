"""Measures the disk space of the base install and of each extra, in an environment that has them all.

python -m benchmarks.install_size
"""

from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import docevent
from benchmarks.records import describe_machine, write_record

EXTRAS = "train", "documents", "serve", "ray", "spacy"


def find_dependencies(extra: str) -> set[str]:
    """Return the names of the distributions that docevent requires with `extra`, transitively."""
    visited: set[tuple[str, str]] = set()
    pending = {("docevent", extra)}
    while pending:
        name, current_extra = entry = pending.pop()
        visited.add(entry)
        for requirement in map(Requirement, distribution(name).requires or ()):
            if not requirement.marker or requirement.marker.evaluate({"extra": current_extra}):
                required_name = canonicalize_name(requirement.name)
                pending |= {(required_name, value) for value in requirement.extras or [""]} - visited
    return {name for name, _ in visited} - {"docevent"}


def measure_megabytes(names: set[str]) -> float:
    paths = (Path(file.locate()) for name in names for file in distribution(name).files or ())
    return sum(path.stat().st_size for path in paths) / 1e6


def main() -> None:
    base = find_dependencies("")
    package_files = filter(Path.is_file, Path(docevent.__file__).parent.rglob("*"))
    sizes = {"base": measure_megabytes(base) + sum(path.stat().st_size for path in package_files) / 1e6}
    sizes |= {extra: measure_megabytes(find_dependencies(extra) - base) for extra in EXTRAS}
    rounded_sizes = {name: round(size) for name, size in sizes.items()}
    write_record("install-size", {"megabytes": rounded_sizes, "machine": describe_machine()})


if __name__ == "__main__":
    main()
