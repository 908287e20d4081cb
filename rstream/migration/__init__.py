"""Copies streams between stores, Redis and Redis Cluster, once or continuously.

    migration    a whole run: which streams, in what order, until when
    transfer     one stream: admitted, updated, verified
    copier       brings one stream up to date
    replica      writes to the target, in transactions that each leave a receipt
    lineage      whether the target's stream is an earlier state of the source's
    comparison   where two streams differ
    parking      retention and delayed entries, which must not act on a standby
    obstacles    what a target cannot hold
    description, pending    a stream's parts, as they are read and written

Nothing is recorded but on the target, and nothing is ever written to the source.
"""

from rstream.migration.errors import DivergedError, MigrationError
from rstream.migration.migration import Migration, Observer, promote
from rstream.migration.obstacles import FEATURES

__all__ = ["FEATURES", "DivergedError", "Migration", "MigrationError", "Observer", "promote"]
