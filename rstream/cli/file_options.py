"""What `import` and `export` have in common."""

import click

from rstream.files.formats import FORMATS, NAMING_RULE, format_of

STANDARD = "-"  # as a file: standard input or output

format_option = click.option(
    "--format",
    "file_format",
    type=click.Choice(FORMATS),
    help="The format, where the file's name does not give it.",
)


def format_by_name(file: str) -> str:
    if found := format_of(file):
        return found
    rule = "standard input has no name" if file == STANDARD else f"{file}: {NAMING_RULE}"
    raise click.UsageError(f"{rule}; give the format with --format {'|'.join(FORMATS)}")
