"""The `save` command."""

from typing import Annotated, Any

from typer import Option

import docevent
from docevent.cli.options import OutputDirectory, add_model_options
from docevent.cli.terminal import attach_output_path


@add_model_options
def save(
    output: OutputDirectory,
    no_screen: Annotated[
        bool, Option("--no-screen", help="Omit the sentence filter, so that every sentence is encoded.")
    ] = False,
    *,
    model_options: dict[str, Any],
) -> None:
    """Save a model to a directory, with the model options applied."""
    with attach_output_path(output):
        docevent.save(output, screen=not no_screen, **model_options)
    print(f"Saved {output}.")
