"""The tables, in the order in which they are printed."""

from benchmarks.tables import memory, speed

TABLES = (speed.TABLE, memory.TABLE)
