"""Accuracy and speed benchmarks. Run them from the repository root with `python -m`."""
