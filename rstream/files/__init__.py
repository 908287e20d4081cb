"""Events in CSV, JSON Lines and Parquet files, read and written a batch at a time.

    file --reading--> batches --importing--> stream --exporting--> blocks --a writer--> file

No value is altered or dropped. Whatever cannot be read without guessing, or written without loss,
raises a DataError that says where it is.
"""

from rstream.files.reading import is_event_file, read_events

__all__ = ["is_event_file", "read_events"]
