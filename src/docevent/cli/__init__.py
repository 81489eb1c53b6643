"""The `docevent` command. Each subcommand is a module that wraps a function of the Python API."""

from docevent.cli.app import main

__all__ = ["main"]
