/* abi.h: the structures of the Arrow C data interface and C stream interface.
 *
 * Their layout and names are fixed by the specification, as are the include guards, which let this
 * header meet another library's declarations. A structure is live while `release` is not NULL. Its
 * owner calls that once, on the outermost structure only, and may move it by a plain copy. */
#ifndef RS_ARROW_ABI_H
#define RS_ARROW_ABI_H

#include <stdint.h>

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format;   /* with a dictionary, that of the indices */
    const char *name;     /* may be NULL */
    const char *metadata; /* may be NULL */
    int64_t flags;
    int64_t n_children;
    struct ArrowSchema **children;
    struct ArrowSchema *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length;
    int64_t null_count; /* -1 if not known */
    int64_t offset;     /* in items; a struct's applies to its children too */
    int64_t n_buffers;
    int64_t n_children;
    const void **buffers;
    struct ArrowArray **children;
    struct ArrowArray *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};

#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

/* The first two callbacks return 0 or an errno. The stream has ended when `get_next` succeeds and
 * gives an array that is not live. */
struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *); /* may return NULL */
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};

#endif

#endif
