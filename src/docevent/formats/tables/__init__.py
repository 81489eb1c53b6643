"""Tabular formats: one document per input row, and one event per output row."""
