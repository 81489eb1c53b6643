"""The `screen` command."""

from typing import Annotated, Any

from typer import Option

import docevent
from docevent import defaults
from docevent.cli.options import Device, InputPaths, OutputDirectory, add_model_options, add_read_options
from docevent.cli.terminal import attach_output_path


@add_read_options
@add_model_options
def screen(
    paths: InputPaths,
    output: OutputDirectory,
    misses: Annotated[
        float, Option(metavar="RATIO", help="Fraction of the model's events that the filter may drop.")
    ] = defaults.SCREEN_MISSES,
    device: Device = "cpu",
    *,
    model_options: dict[str, Any],
    read_options: dict[str, Any],
) -> None:
    """Speed up a model: train a filter on unlabelled text that skips sentences without events."""
    with attach_output_path(output):
        record = docevent.screen(paths, output, misses=misses, device=device, **model_options, **read_options)
    print(
        f"Saved {output}. The sentence filter keeps {record.read:.0%} of held-out text "
        f"and misses {record.missed} of {record.events} events."
    )
