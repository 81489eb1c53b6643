"""Unannotated formats with one document per file."""
