/* log.h: the entries of one stream, as macro nodes in a list and in a radix tree.
 *
 *     tree, by each node's first ID
 *      |            |            |
 *   [sealed] <-> [sealed] <-> [rows] <-> [rows, open]
 *    ^ head                               ^ tail: the only node that takes entries
 *
 * A node's block never loses an entry. Trimming advances the node's head, deleting sets a
 * tombstone, and a node with no live entry goes. A node that is closed, or sealed and mostly dead,
 * waits in a queue until a background thread gives it a new block (see reseal.h).
 *
 * Any function that takes `err` may have to decode a sealed node, and fails if that is damaged. */
#ifndef RS_LOG_H
#define RS_LOG_H

#include "index/radix.h"
#include "node/reader.h"

enum { RS_DEAD_WORDS = RS_NODE_ENTRIES / 64, RS_ID_CACHE_SLOTS = 256 };

/* Which entries of a block are live: those in [head, end) without a tombstone. There is always at
 * least one, and the two at the ends are live. */
typedef struct {
    rs_id first, last; /* at `head` and at `end - 1` */
    uint64_t *dead;    /* NULL, or RS_DEAD_WORDS of tombstones */
    uint16_t head, end, count;
} rs_live;

static inline rs_live rs_all_live(const rs_sealed_info *info) {
    uint16_t count = (uint16_t)info->count;
    return (rs_live){info->first, info->last, NULL, 0, count, count};
}

static inline bool rs_is_dead(const rs_live *live, uint32_t index) {
    return live->dead && (live->dead[index / 64] >> (index % 64) & 1);
}

/* How many entries in [from, to) have no tombstone. */
uint32_t rs_count_undead(const rs_live *live, uint32_t from, uint32_t to);

typedef struct rs_node {
    rs_id key; /* above every live ID of the previous node, and at most `live.first` */
    rs_live live;
    rs_block *block;
    struct rs_log *log;
    struct rs_node *previous, *next;
    struct rs_node *queue_previous, *queue_next;
    rs_id *ids;      /* a sealed block's IDs, while the cache holds them */
    uint32_t *sizes; /* likewise, the raw size of each of its entries, if they were asked for */
    uint32_t bytes;  /* see rs_log.bytes */
    uint16_t cache_slot;
    bool open, queued;
} rs_node;

/* What all logs of a store share. All zeros is ready for use. */
typedef struct {
    rs_node *queue_first, *queue_last; /* waiting to be sealed, oldest first */
    rs_node *resealing;                /* being sealed; NULL again if it goes meanwhile */
    size_t queued_bytes;
    size_t memory;        /* of all logs */
    uint64_t freed_bytes; /* of blocks that were let go: space that a checkpoint would give back */
    rs_node *cached[RS_ID_CACHE_SLOTS];
    size_t cache_hand;
    rs_reader reader;
} rs_nodes;

/* One live entry, or none if `node` is NULL. Any change to the log ends its use. */
typedef struct {
    rs_node *node;
    uint32_t index;
    rs_id id;
} rs_place;

/* A node, and how much the nodes before it hold. All zeros stands for the head. */
typedef struct {
    rs_node *node;
    uint64_t before;
} rs_mark;

typedef struct rs_log {
    rs_nodes *shared;
    rs_radix tree;
    rs_node *head, *tail;
    uint64_t length;
    rs_id first; /* of the oldest live entry; 0-0 if there is none */
    /* The sizes of the names and values of the live entries, added up; 0 unless `counts_bytes`. */
    uint64_t bytes;
    bool counts_bytes;
    /* Where the last search ended, which is where a sequential reader's next one will. */
    rs_node *hint;
    uint32_t hint_index;
    /* Where counting from the head last ended. A limit that is checked on every write then costs
     * only the distance that it has moved, however much is held before it. */
    rs_mark entries_mark, bytes_mark;
    size_t memory; /* heap and mapped bytes, of the nodes and the tree */
} rs_log;

/* ---- Reading ---- */

RS_MUST_CHECK rs_status rs_log_find(rs_log *log, rs_id id, rs_place *out, rs_error *err);
/* The first entry >= id, and the last entry <= id. */
RS_MUST_CHECK rs_status rs_log_ceiling(rs_log *log, rs_id id, rs_place *out, rs_error *err);
RS_MUST_CHECK rs_status rs_log_floor(rs_log *log, rs_id id, rs_place *out, rs_error *err);
RS_MUST_CHECK rs_status rs_log_next(rs_log *log, rs_place *place, rs_error *err);

/* The entry that has `skip` older ones before it. Walks the nodes from `entries_mark`. */
RS_MUST_CHECK rs_status rs_log_nth(rs_log *log, uint64_t skip, rs_place *out, rs_error *err);
/* How many entries lie below `id`, counting no further than `most`. Walks the nodes counted. */
RS_MUST_CHECK rs_status rs_log_count_below(rs_log *log, rs_id id, uint64_t most, uint64_t *out,
                                           rs_error *err);

/* The same for those up to and including `id`. */
RS_MUST_CHECK static inline rs_status rs_log_count_up_to(rs_log *log, rs_id id, uint64_t most,
                                                         uint64_t *out, rs_error *err) {
    *out = RS_MIN(most, log->length);
    return most && rs_id_increment(&id) ? rs_log_count_below(log, id, most, out, err) : RS_OK;
}

/* Finds the fewest oldest entries that have `bytes` between them, and tells the last (0-0 if none).
 * The log counts bytes, and has that many. Walks the nodes from `bytes_mark`. */
RS_MUST_CHECK rs_status rs_log_cover_bytes(rs_log *log, uint64_t bytes, rs_id *last, rs_error *err);

/* Takes a run of at most `most` entries, from `*place` up to `bound` (down to it, if `reverse`)
 * inclusive, and moves `*place` past them. An empty run means that there are no more. If `ids` is
 * not NULL it gets their IDs, at most RS_NODE_ENTRIES. The run borrows its block from the log. */
RS_MUST_CHECK rs_status rs_log_take(rs_log *log, rs_place *place, rs_id bound, bool reverse,
                                    uint64_t most, rs_run *run, rs_id *ids, rs_error *err);

static inline rs_run rs_place_run(const rs_place *place) {
    return (rs_run){place->node->block, (uint16_t)place->index, 1, false};
}

/* For the few rules that depend on an entry's content. */
RS_MUST_CHECK rs_status rs_log_entry(rs_log *log, const rs_place *place, rs_entry *out,
                                     rs_error *err);

/* ---- Changing: for apply. A failure changes nothing. ---- */

/* The row's ID is above every ID that the log has. If rows of about `following` bytes are known to
 * come next, a node grows for them all at once. */
RS_MUST_CHECK bool rs_log_append(rs_log *log, const rs_row *row, size_t following);
/* Adds a closed node whose live IDs are likewise. Retains the block and copies the tombstones. */
RS_MUST_CHECK bool rs_log_append_node(rs_log *log, rs_block *block, const rs_live *live);
/* Fills an empty log with another's entries, sharing their blocks. A failure leaves a part. */
RS_MUST_CHECK bool rs_log_copy(rs_log *to, const rs_log *from);
/* Removes every entry <= id. */
RS_MUST_CHECK rs_status rs_log_trim(rs_log *log, rs_id id, rs_error *err);
RS_MUST_CHECK rs_status rs_log_delete(rs_log *log, rs_id id, rs_error *err);
void rs_log_remove_node(rs_log *log, rs_node *node);
void rs_log_clear(rs_log *log);
/* Starts or stops counting bytes, which makes each removal look at what it removes. A failure
 * leaves the count wrong. */
RS_MUST_CHECK rs_status rs_log_count_bytes(rs_log *log, bool count, rs_error *err);

/* Ends the tail's intake, so that it will be sealed. */
void rs_log_close_tail(rs_log *log);

#endif
