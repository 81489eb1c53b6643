"""Saved models: their files, their runtimes and the bundled ones."""
