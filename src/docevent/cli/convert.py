"""The `convert` command."""

from typing import Annotated, Any

from typer import Option

from docevent.cli.options import InputPaths, MavenTypes, OutputFormat, add_read_options
from docevent.cli.terminal import attach_output_path, print_write_summary, report_input_errors


@add_read_options
def convert(
    paths: InputPaths,
    output: Annotated[
        str, Option("--output", "-o", metavar="OUT", help="Output path, or - for standard output.")
    ],
    output_format: OutputFormat = None,
    maven_types: MavenTypes = None,
    *,
    read_options: dict[str, Any],
) -> None:
    """Convert documents to another format."""
    from docevent.jobs.batch import convert_documents

    with attach_output_path(output or "-"), report_input_errors() as on_error:
        written = convert_documents(
            paths,
            output or "-",
            read_options=read_options,
            on_error=on_error,
            format=output_format,
            maven_types=maven_types,
        )
        print_write_summary(written)
