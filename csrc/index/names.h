/* names.h: things looked up by name (streams, groups, consumers), kept in a radix tree.
 *
 * The key is (hash of the name, a counter among names with that hash). A tree never rehashes, so
 * it has no pauses, and the hash is a SCAN cursor that means the same in every process. */
#ifndef RS_NAMES_H
#define RS_NAMES_H

#include "base/bytes.h"
#include "index/radix.h"

/* The first member of whatever has the name, so the two pointers convert by a cast. It must not
 * move. */
typedef struct {
    rs_id key;
    rs_slice text;     /* in `brief` if it fits, and otherwise on the heap */
    uint8_t brief[24]; /* spares most names an allocation, and each use a cache miss */
} rs_name;

uint64_t rs_name_hash(rs_slice text);

/* These return the named thing, or NULL. Iteration is in the order of the hashes. */
void *rs_names_find(const rs_radix *names, rs_slice text);
void *rs_names_first(const rs_radix *names);
void *rs_names_from(const rs_radix *names, uint64_t hash);
void *rs_names_next(const rs_radix *names, const rs_name *name);

/* For a type whose rs_name is called `name`. The body must not remove the item. */
#define RS_EACH_NAMED(type, item, names)                                                           \
    for (type *item = rs_names_first(names); item; item = rs_names_next(names, &item->name))

/* As rs_radix_list(), from `first` on. It has the names fetched into the processor's cache. */
size_t rs_names_list(const rs_radix *names, const rs_name *first, rs_name **out, size_t most);

/* Adds a zeroed thing of `size` bytes under a name that is not in use. NULL if out of memory. */
RS_MUST_CHECK void *rs_names_add(rs_radix *names, rs_slice text, size_t size);

/* Gives a thing a name that is not in use. If out of memory it returns false, and the thing is
 * fit only for rs_names_delete(). */
RS_MUST_CHECK bool rs_names_rename(rs_radix *names, rs_name *name, rs_slice text);

/* Takes the thing out and frees it. What it points to is the caller's to free first. */
void rs_names_delete(rs_radix *names, rs_name *name);

/* Frees all things, each after `clear` (unless NULL) has freed what it points to. */
typedef void (*rs_clear_fn)(rs_name *name, void *context);
void rs_names_clear(rs_radix *names, rs_clear_fn clear, void *context);

#endif
