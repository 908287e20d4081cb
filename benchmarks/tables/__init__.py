"""The tables, in the order in which they are printed."""

from benchmarks.tables import (
    awaited,
    bulk,
    columns,
    durable,
    files,
    growth,
    memory,
    monitoring,
    programs,
    scale,
    server,
    sharing,
    speed,
    standby,
    survey,
    workers,
)

TABLES = (
    speed.TABLE,
    memory.TABLE,
    durable.TABLE,
    awaited.TABLE,
    bulk.TABLE,
    columns.TABLE,
    files.TABLE,
    sharing.TABLE,
    workers.TABLE,
    server.TABLE,
    standby.TABLE,
    monitoring.TABLE,
    scale.TABLE,
    growth.TABLE,
    survey.TABLE,
    programs.TABLE,
)
