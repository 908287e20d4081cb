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

size_t rs_names_list(const rs_radix *names, const rs_name *first, rs_name **out, size_t most) {
    size_t count = first ? rs_radix_list(names, first->key, (rs_id **)out, most) : 0;
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(&out[i]->text);
        __builtin_prefetch(out[i]->brief + 8);
    }
    return count;
}

static void free_text(rs_name *name) {
    if (name->text.data != name->brief) rs_free((void *)name->text.data);
}

/* Gives it a copy of `text` and a key that is free in the tree. No change if out of memory. */
static bool make_name(const rs_radix *names, rs_slice text, rs_name *name) {
    uint8_t *copy = text.size <= sizeof name->brief ? name->brief : rs_malloc(text.size);
    if (!copy) return false;
    rs_copy(copy, text.data, text.size);
    free_text(name);
    name->text = (rs_slice){copy, text.size};
    name->key = (rs_id){rs_name_hash(text), 0};
    while (rs_radix_find(names, name->key)) name->key.seq++;
    return true;
}

static void free_name(rs_name *name) {
    if (name) free_text(name);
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
    return make_name(names, text, name) && rs_radix_insert(names, &name->key);
}

void rs_names_delete(rs_radix *names, rs_name *name) {
    if (rs_radix_find(names, name->key) == &name->key) rs_radix_remove(names, name->key);
    free_name(name);
}

typedef struct {
    rs_clear_fn clear;
    void *context;
} clearing;

static void dispose(rs_id *key, void *context) {
    const clearing *how = context;
    if (how->clear) how->clear((rs_name *)key, how->context);
    free_name((rs_name *)key);
}

void rs_names_clear(rs_radix *names, rs_clear_fn clear, void *context) {
    rs_radix_clear(names, dispose, &(clearing){clear, context});
}
