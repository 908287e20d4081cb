/* zstd_abi.h: the part of libzstd's stable interface (1.4.0 and later) that we call.
 *
 * Most machines have libzstd.so.1 but not its header, so we declare these and link by soname. */
#ifndef RS_ZSTD_ABI_H
#define RS_ZSTD_ABI_H

#include <stddef.h>

#define RS_ZSTD_MAGIC 0xfd2fb528u

enum { RS_ZSTD_LEVEL = 100, RS_ZSTD_WINDOW_LOG = 101, RS_ZSTD_HASH_LOG = 102 }; /* parameters */
enum { RS_ZSTD_NO_MEMORY = 64 };                                                /* an error code */

struct ZSTD_CCtx_s *ZSTD_createCCtx(void);
size_t ZSTD_freeCCtx(struct ZSTD_CCtx_s *context); /* accepts NULL */
struct ZSTD_DCtx_s *ZSTD_createDCtx(void);
size_t ZSTD_freeDCtx(struct ZSTD_DCtx_s *context); /* likewise */

/* Each of these returns a size, or an error in the guise of one. */
size_t ZSTD_CCtx_setParameter(struct ZSTD_CCtx_s *context, int parameter, int value);
size_t ZSTD_compress2(struct ZSTD_CCtx_s *context, void *to, size_t room, const void *from,
                      size_t size);
size_t ZSTD_decompressDCtx(struct ZSTD_DCtx_s *context, void *to, size_t room, const void *from,
                           size_t size);
size_t ZSTD_findFrameCompressedSize(const void *from, size_t size);

int ZSTD_getErrorCode(size_t result); /* 0 if it is a size */

#endif
