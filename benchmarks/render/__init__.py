"""Renders the records in `benchmarks/results` as the tables and plots of the manual."""
