"""What it takes to treat a Store, a Redis and a Redis Cluster alike.

    entries    IDs, and entries in pages of a bounded size
    endpoint   transactions and scans that give plain replies
    refusals   what an error means, be it ours or redis-py's
    cluster    slots, and the nodes that hold them
    packing    a guard against a crash of hiredis on Ctrl-C

Nothing here imports redis-py.
"""
