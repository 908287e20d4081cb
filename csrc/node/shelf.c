#include "node/shelf.h"

#include <pthread.h>

#include "base/alloc.h"

enum {
    PASSING_NODES = 4,
    LASTING_BYTES = 32 << 20,
    LARGEST_PASSING = 4 << 20,
    LARGEST_LASTING = LASTING_BYTES / 2,
};

/* In the order of use. */
typedef struct {
    rs_open_node *newest, *oldest;
    size_t count, bytes;
} queue;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static queue passing, lasting;

static void lock(void) {
    pthread_mutex_lock(&mutex);
}

static void unlock(void) {
    pthread_mutex_unlock(&mutex);
}

/* A check reads nodes with no handle open, so this is not left to the handles. The handlers that
 * are installed first take their lock last and give it up first, as the innermost has to. */
__attribute__((constructor)) static void guard_against_fork(void) {
    pthread_atfork(lock, unlock, unlock);
}

/* ---- With the lock ---- */

static void add(rs_open_node *node) {
    queue *own = node->lasting ? &lasting : &passing;
    node->newer = NULL;
    node->older = own->newest;
    *(own->newest ? &own->newest->newer : &own->oldest) = node;
    own->newest = node;
    own->count++;
    own->bytes += node->bytes;
    atomic_store_explicit(&node->block->sealed.shelved, node, memory_order_relaxed);
}

/* Accepts NULL. */
static rs_open_node *detach(rs_open_node *node) {
    if (!node) return NULL;
    queue *own = node->lasting ? &lasting : &passing;
    *(node->newer ? &node->newer->older : &own->newest) = node->older;
    *(node->older ? &node->older->newer : &own->oldest) = node->newer;
    own->count--;
    own->bytes -= node->bytes;
    /* From here on, another thread may free the block without the lock. */
    atomic_store_explicit(&node->block->sealed.shelved, NULL, memory_order_release);
    return node;
}

static rs_open_node *surplus(void) {
    if (passing.count > PASSING_NODES) return passing.oldest;
    return lasting.bytes > LASTING_BYTES ? lasting.oldest : NULL;
}

/* ---- Without it ---- */

static void discard(rs_open_node *node) {
    if (node) rs_unpacker_free(node->unpacker);
    rs_free(node);
}

static rs_open_node *make(void) {
    rs_open_node *node = rs_calloc(1, sizeof *node);
    if (node && (node->unpacker = rs_unpacker_new())) return node;
    rs_free(node);
    return NULL;
}

rs_status rs_shelf_take(rs_block *block, uint32_t index, rs_open_node **out, rs_error *err) {
    lock();
    rs_open_node *node = detach(block->sealed.shelved), *spare = NULL;
    if (!node && passing.count == PASSING_NODES) spare = detach(passing.oldest);
    unlock();
    if (!node) {
        if (!(node = spare ? spare : make())) return rs_no_memory(err);
        rs_status status = rs_unpacker_open(node->unpacker, block->sealed.bytes, err);
        if (status != RS_OK) {
            discard(node);
            return status;
        }
        node->block = block;
        node->entered_inside = index && index + 1 < block->sealed.info.count;
    }
    *out = node;
    return RS_OK;
}

void rs_shelf_put_back(rs_open_node *node) {
    node->bytes = rs_unpacker_memory(node->unpacker);
    bool left_inside = node->latest && node->latest + 1 < node->block->sealed.info.count;
    node->lasting = node->entered_inside && left_inside && rs_unpacker_is_costly(node->unpacker);
    size_t largest = node->lasting ? LARGEST_LASTING : LARGEST_PASSING;
    lock();
    if (node->bytes <= largest && !node->block->sealed.shelved) {
        add(node);
        node = detach(surplus());
    }
    while (node) {
        unlock();
        discard(node);
        lock();
        node = detach(surplus());
    }
    unlock();
}

void rs_shelf_forget(rs_block *block) {
    if (!atomic_load_explicit(&block->sealed.shelved, memory_order_acquire)) return;
    lock();
    rs_open_node *node = detach(block->sealed.shelved);
    unlock();
    discard(node);
}
