# What stands in for the GIL in a free-threaded CPython. In other builds it compiles to nothing.
#
# Cython reads and assigns an attribute without any lock, and drops the old value before it stores
# the new. So where threads may meet at an attribute that changes, both are done under a latch.

cdef extern from "Python.h":
    """
    #ifdef Py_GIL_DISABLED
    #define RS_FREE_THREADED 1
    typedef PyMutex rs_latch;
    #define rs_latch_lock PyMutex_Lock
    #define rs_latch_unlock PyMutex_Unlock
    #else
    #define RS_FREE_THREADED 0
    typedef char rs_latch;
    #define rs_latch_lock(latch) ((void)(latch))
    #define rs_latch_unlock(latch) ((void)(latch))
    #endif
    """
    const bint FREE_THREADED "RS_FREE_THREADED"

    # Open when all zeros. Whoever holds it must not wait, run Python code or let go of the GIL.
    # Unlike a critical section, it stays held when the interpreter takes a lock of its own.
    ctypedef struct Latch "rs_latch":
        pass

    void lock "rs_latch_lock" (Latch *latch)
    void unlock "rs_latch_unlock" (Latch *latch)


# The right to use an object that serves one call at a time. Free when all zeros.
ctypedef struct Tenancy:
    Latch latch
    bint taken


cdef inline bint move_in(Tenancy *tenancy) noexcept:
    """Return False if another call has it."""
    lock(&tenancy.latch)
    cdef bint was_free = not tenancy.taken
    tenancy.taken = True
    unlock(&tenancy.latch)
    return was_free


cdef inline void move_out(Tenancy *tenancy) noexcept:
    lock(&tenancy.latch)
    tenancy.taken = False
    unlock(&tenancy.latch)
