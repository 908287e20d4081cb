/* siphash.h: SipHash-1-3. Its results are stored, so they are part of the file format. */
#ifndef RS_SIPHASH_H
#define RS_SIPHASH_H

#include "base/bytes.h"

uint64_t rs_siphash(uint64_t key0, uint64_t key1, rs_slice bytes);

#endif
