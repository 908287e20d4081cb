/* crc32c.h: the Castagnoli checksum, by CPU instruction where the running machine has one. */
#ifndef RS_CRC32C_H
#define RS_CRC32C_H

#include "base/status.h"

/* `seed` is 0, or the checksum of the bytes that come before. "123456789" gives 0xe3069283. */
uint32_t rs_crc32c(uint32_t seed, const void *data, size_t size);

/* What rs_crc32c() does on a CPU without the instruction. */
uint32_t rs_crc32c_by_table(uint32_t seed, const void *data, size_t size);

#endif
