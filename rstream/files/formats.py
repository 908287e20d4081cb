"""The formats, and the columns that an export adds to the fields."""

from pathlib import PurePath

FORMATS = ("csv", "tsv", "jsonl", "parquet")

ID_COLUMN = "_entry_id"
# In a CSV file with both columns, an empty cell is an absent field unless this one lists its name.
EMPTY_COLUMN = "_empty_fields"

# In the metadata of a Parquet column: its values have no ".0", or no fraction of a second, as text.
NO_ZERO_FRACTION = b"rstream.no_zero_fraction"

NAMING_RULE = "the name must end in .csv, .tsv, .jsonl, .ndjson or .parquet (then .gz)"

_BY_SUFFIX = {f".{name}": name for name in FORMATS} | {".ndjson": "jsonl"}


def format_of(name: str) -> str | None:
    return _BY_SUFFIX.get(PurePath(name.lower().removesuffix(".gz")).suffix)


def is_gzip(name: str) -> bool:
    return name.lower().endswith(".gz")
