/* fault.h: named points at which a test can make the core fail, stall or die.
 *
 * "alloc", "write", "allocate" (disk space) and "sync" fail when the hook returns true. All other
 * points only mark a moment, such as a step of a checkpoint. Outside tests there is no hook. */
#ifndef RS_FAULT_H
#define RS_FAULT_H

#include <stdatomic.h>

#include "base/status.h"

typedef bool (*rs_fault_fn)(const char *point);
extern _Atomic rs_fault_fn rs_fault_hook;

static inline bool rs_fault(const char *point) {
    rs_fault_fn hook = atomic_load_explicit(&rs_fault_hook, memory_order_relaxed);
    return RS_UNLIKELY(hook != NULL) && hook(point);
}

#endif
