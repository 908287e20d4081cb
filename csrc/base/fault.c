#include "base/fault.h"

_Atomic rs_fault_fn rs_fault_hook;
