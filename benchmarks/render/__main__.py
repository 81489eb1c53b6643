"""python -m benchmarks.render CORPORA"""

from pathlib import Path
from typing import Annotated

import typer

from benchmarks.render import (
    accuracy_tables,
    baseline_tables,
    event_tables,
    few_shot_tables,
    plots,
    speed_tables,
)
from benchmarks.render.markdown import insert_tables

DOCS_DIRECTORY = Path(__file__).parents[2] / "docs"


def main(
    corpora: Annotated[Path | None, typer.Argument(exists=True)] = None,
    docs: Annotated[Path, typer.Option(exists=True, help="The manual's directory.")] = DOCS_DIRECTORY,
) -> None:
    """Update the manual's tables and plots from the records in benchmarks/results.

    Confidence intervals resample the test sets in CORPORA. Without it, the tables that have them are skipped.
    """
    runs = accuracy_tables.read_runs()
    insert_tables(docs / "benchmarks" / "accuracy.md", accuracy_tables.render_tables(runs, corpora))
    insert_tables(docs / "benchmarks" / "accuracy.md", event_tables.render_tables())
    insert_tables(docs / "benchmarks" / "speed.md", speed_tables.render_tables())
    insert_tables(docs / "guides" / "types.md", few_shot_tables.render_tables())
    insert_tables(docs / "methods" / "baselines.md", baseline_tables.render_tables())
    plots.save_plots(runs, docs / "images")


if __name__ == "__main__":
    typer.run(main)
