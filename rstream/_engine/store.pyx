"""The Store: redis-py's methods, run at once."""

from cpython.object cimport PyTypeObject

from rstream._engine.commands cimport Commands
from rstream._engine.handle cimport Handle
from rstream._engine.request cimport Request

import time

from rstream._engine.client import Client
from rstream._engine.pipeline import Pipeline
from rstream._engine.upkeep import back_up
from rstream._errors import WatchError


cdef extern from "Python.h":
    ctypedef struct PyMethodDef:
        pass

    ctypedef struct PyMethodDescrObject:
        PyMethodDef *d_method

    object PyDescr_NewMethod(PyTypeObject *owner, PyMethodDef *method)
    void PyType_Modified(PyTypeObject *owner)


cdef class Store(Commands):
    """A handle on a store, made by `rstream.open`: a drop-in for `redis.Redis` on streams.

    It may be shared between threads and inherited through `fork`.
    """

    cdef readonly Handle _handle
    cdef readonly str _sync_mode  # or "memory"
    cdef object __weakref__
    cdef dict __dict__  # so that a test can patch a method, as on redis-py's client

    def __cinit__(self, path, sync, decode_responses, join):
        self._handle = Handle(path, sync, decode_responses, join)
        self._sync_mode = "memory" if path is None else str(sync)
        self.answers_at_once = True
        self.is_on_disk = self._handle.is_on_disk

    def __init__(self, path, sync, decode_responses, join):
        pass

    @classmethod
    def __class_getitem__(cls, item, /):
        return cls

    def __enter__(self):
        return self

    def __exit__(self, *exc_info):
        self.close()

    def __contains__(self, name):
        return bool(self.exists(name))

    def __delitem__(self, name):
        self.delete(name)

    def __reduce__(self):
        raise TypeError("a Store cannot be pickled: pass its path, and open it in each process")

    cdef object finish(self, Request request, shape):
        try:
            return self._handle.execute(request, NULL, shape)
        finally:
            self.recycle(request)

    def close(self):
        """Sync what was written, in every mode, and let go of the files.

        Reads that other threads are blocked in, and all later calls, raise StorageError. Closing
        again does nothing.
        """
        self._handle.close()

    def sync(self):
        """Return once a power cut can no longer take back any write made so far, by anyone."""
        self._handle.sync()

    def backup(self, destination, progress=None):
        """Write the store as it is at one moment to a new or empty directory, while others go on.

        The copy is an ordinary store, verified and synced. If this fails, nothing is left of it.
        `progress(done, total)` is called now and then, with numbers of bytes.
        """
        back_up(self._handle, destination, progress)

    def pipeline(self, transaction=True, shard_hint=None):
        """Return a `Pipeline`, which queues commands until `execute` and then syncs once.

        With `transaction` they take effect as one step, and after a crash all or none are there.
        """
        return Pipeline(self._handle, transaction)

    def transaction(self, func, *watches, value_from_callable=False, watch_delay=None, **kwargs):
        """Call `func(pipeline)` with `watches` watched and execute it, again after a WatchError.

        Return the pipeline's results, or with `value_from_callable` what `func` returned.
        `watch_delay` is the seconds to sleep before each repeat.
        """
        kwargs.clear()  # as in info()
        with self.pipeline() as pipeline:
            while True:
                if watches:
                    pipeline.watch(*watches)
                value = func(pipeline)
                try:
                    results = pipeline.execute()
                except WatchError:
                    time.sleep(max(watch_delay or 0, 0))
                else:
                    return value if value_from_callable else results

    def client(self):
        """Return a `Client`, whose `execute_command` also takes MULTI, EXEC and WATCH."""
        return Client(self._handle)

    def scan_iter(self, match=None, count=None, _type=None, **kwargs):
        """Yield every key that `scan` finds, from start to end."""
        cursor = None
        while cursor != 0:
            cursor, keys = self.scan(cursor or 0, match, count, _type)
            yield from keys


cdef int own_inherited_methods(type owner) except -1:
    """The interpreter has a shortcut for calling a method that the object's very type defines."""
    cdef dict namespace = <dict>(<PyTypeObject *>owner).tp_dict
    for name in dir(Commands):
        method = getattr(owner, name)
        if name[0] != "_" and type(method) is type(str.join):
            namespace[name] = PyDescr_NewMethod(<PyTypeObject *>owner,
                                                (<PyMethodDescrObject *>method).d_method)
    PyType_Modified(<PyTypeObject *>owner)
    return 0


own_inherited_methods(Store)
