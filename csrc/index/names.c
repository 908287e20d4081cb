#include "index/names.h"

#include "base/alloc.h"
#include "base/siphash.h"

uint64_t rs_name_hash(rs_slice text) {
    return rs_siphash(0, 0, text);
}

void *rs_names_first(const rs_radix *names) {
    return rs_radix_first(names);
}

void *rs_names_from(const rs_radix *names, uint64_t hash) {
    return rs_radix_ceiling(names, (rs_id){hash, 0});
}

void *rs_names_next(const rs_radix *names, const rs_name *name) {
    return rs_radix_after(names, name->key);
}

void *rs_names_find(const rs_radix *names, rs_slice text) {
    if (!names->count) return NULL;
    uint64_t hash = rs_name_hash(text);
    rs_name *name = rs_names_from(names, hash);
    for (; name && name->key.ms == hash; name = rs_names_next(names, name))
        if (rs_slice_equal(name->text, text)) return name;
    return NULL;
}

/* Sets `*name` to a copy of `text` and a key that is free in the tree. */
static bool make_name(const rs_radix *names, rs_slice text, rs_name *name) {
    uint8_t *copy = rs_malloc(text.size + 1);
    if (!copy) return false;
    rs_copy(copy, text.data, text.size);
    *name = (rs_name){{rs_name_hash(text), 0}, {copy, text.size}};
    while (rs_radix_find(names, name->key)) name->key.seq++;
    return true;
}

static void free_name(rs_name *name) {
    if (name) rs_free((void *)name->text.data);
    rs_free(name);
}

void *rs_names_add(rs_radix *names, rs_slice text, size_t size) {
    rs_name *name = rs_calloc(1, size);
    if (name && make_name(names, text, name) && rs_radix_insert(names, &name->key)) return name;
    free_name(name);
    return NULL;
}

bool rs_names_rename(rs_radix *names, rs_name *name, rs_slice text) {
    rs_radix_remove(names, name->key);
    rs_slice old = name->text;
    if (!make_name(names, text, name)) return false;
    rs_free((void *)old.data);
    return rs_radix_insert(names, &name->key);
}

void rs_names_delete(rs_radix *names, rs_name *name) {
    if (rs_radix_find(names, name->key) == &name->key) rs_radix_remove(names, name->key);
    free_name(name);
}
