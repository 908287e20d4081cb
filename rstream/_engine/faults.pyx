"""For tests only: traps at the named points of the core, which csrc/base/fault.h describes.

Background threads reach those points too, and any thread may hold a lock there, so a trap runs no
Python code and takes no lock.
"""

cimport cython
from libc.signal cimport SIGKILL, SIGSTOP
from libc.stdint cimport uint64_t
from libc.stdlib cimport calloc
from libc.string cimport strcmp, strcpy


cdef extern from "<signal.h>" nogil:
    int signal_this_thread "raise"(int number)  # unlike kill(), it takes effect before it returns


cdef extern from "<stdatomic.h>" nogil:
    ctypedef uint64_t atomic_ullong
    ctypedef size_t atomic_uintptr_t
    uint64_t atomic_fetch_add(atomic_ullong *counter, uint64_t amount)


cdef extern from "base/fault.h" nogil:
    """
    #define rs_fault_install(hook) atomic_store(&rs_fault_hook, (hook))
    """
    ctypedef bint c_bool "bool"
    void rs_fault_install(c_bool (*hook)(const char *point) noexcept nogil)


cdef enum:
    POINT_ROOM = 64

cdef enum Action:
    COUNT
    FAIL
    STOP
    KILL

# Nothing but `arrivals` changes once a trap is armed.
ctypedef struct Setting:
    char point[POINT_ROOM]
    Action action
    uint64_t nth
    atomic_ullong arrivals

cdef dict ACTIONS = {"count": COUNT, "fail": FAIL, "stop": STOP, "kill": KILL}
cdef atomic_uintptr_t armed = 0  # the address of a Setting


cdef c_bool arrive(const char *point) noexcept nogil:
    cdef Setting *setting = <Setting *>armed
    if strcmp(point, setting.point) != 0:
        return False
    if atomic_fetch_add(&setting.arrivals, 1) + 1 != setting.nth:
        return False
    if setting.action == STOP or setting.action == KILL:
        signal_this_thread(SIGSTOP if setting.action == STOP else SIGKILL)
    return setting.action == FAIL


@cython.final
cdef class Trap:
    """What `arm` returns. As a context manager, it disarms on the way out."""

    cdef Setting *setting  # never freed: there is no telling when the last thread has left it

    @property
    def arrivals(self):
        """How often any thread has reached the point while this trap was armed."""
        return <uint64_t>self.setting.arrivals if self.setting != NULL else 0

    @arrivals.setter
    def arrivals(self, uint64_t count):
        """Setting it back makes the trap act again."""
        if self.setting != NULL:
            self.setting.arrivals = count

    def __enter__(self):
        return self

    def __exit__(self, *exc_info):
        rs_fault_install(NULL)


def arm(str point not None, str action not None, uint64_t nth=1):
    """Act once, at the `nth` arrival at `point` from now. This replaces any earlier trap.

    "kill" and "stop" send this process SIGKILL or SIGSTOP. "fail" makes the operation fail, at the
    points that can. "count" does nothing, for the sake of `Trap.arrivals`.
    """
    global armed
    cdef bytes name = point.encode()
    if len(name) >= POINT_ROOM:
        raise ValueError(f"no point has a name as long as {point!r}")
    if action not in ACTIONS:
        raise ValueError(f"action must be one of {list(ACTIONS)}, not {action!r}")
    if nth == 0:
        raise ValueError("nth counts from 1")
    cdef Trap trap = Trap()
    trap.setting = <Setting *>calloc(1, sizeof(Setting))
    if trap.setting == NULL:
        raise MemoryError
    strcpy(trap.setting.point, name)
    trap.setting.action = ACTIONS[action]
    trap.setting.nth = nth
    armed = <size_t>trap.setting
    rs_fault_install(arrive)
    return trap
