"""The tables, in the order in which they are printed."""

from benchmarks.tables import durable, memory, scale, sharing, speed

TABLES = (speed.TABLE, memory.TABLE, durable.TABLE, sharing.TABLE, scale.TABLE)
