"""Readers and writers for every supported file format. `registry.py` lists the formats."""

from docevent.formats.context import EARLIER_OUTPUTS, SKIPPED_FILES, Options, match_listed_ids, normalize_id
from docevent.formats.inputs import read, read_id_list
from docevent.formats.outputs import Written, get_output_format_name, write
from docevent.formats.registry import FORMATS

__all__ = [
    "EARLIER_OUTPUTS",
    "FORMATS",
    "SKIPPED_FILES",
    "Options",
    "Written",
    "get_output_format_name",
    "match_listed_ids",
    "normalize_id",
    "read",
    "read_id_list",
    "write",
]
