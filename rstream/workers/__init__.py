"""Consumer-group policy, written once for every back end and for both kinds of handler.

    worker        the public class: its options, signals and the choice of runner
    threads       calls a plain handler
    tasks         calls an `async` handler
    consumer      one run of a worker: reads, renews, and decides when to do what
    schedule      which of the entries in hand may start now; no I/O
    ledger        acks, emits, retries, dead letters and leases
    recovery      takes over what other consumers have left
    membership    consumers' names, who is alive, and who serves which partition
    backend       a Store or a redis-py client behind one face, with the atomic operation

The group's pending list is the only lasting state. An entry's delivery count is its attempt, and
the name of its owner tells what was being done with it.
"""

from rstream.workers.dead_letters import retry_dead_letters
from rstream.workers.message import Message
from rstream.workers.partitioned import Partitioned
from rstream.workers.worker import Worker

__all__ = ["Message", "Partitioned", "Worker", "retry_dead_letters"]
