"""Getting a store to seal its nodes, with nothing but the public API."""

from support.waiting import wait_until

BALLAST = bytes(2**20)
MOST_BALLAST = 256  # entries; far more than makes a checkpoint due


def seal(store):
    """Return once every node that is now full has been sealed.

    Nodes are sealed oldest first, and on disk only when the journal has grown enough. So this adds
    zeros to a spare stream until that stream takes less room than was put into it.
    """
    added = 0

    def ballast_has_shrunk():
        nonlocal added
        if added < MOST_BALLAST:
            store.xadd("ballast", {"zeros": BALLAST})
            added += 1
        return store.memory_usage("ballast") < (added - 0.5) * len(BALLAST)

    wait_until(ballast_has_shrunk)
    store.delete("ballast")
