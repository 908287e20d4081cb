#include "columns/selection.h"

#include "codec/bitpack.h"

void rs_pick_list(const rs_pick *pick, uint16_t *indexes) {
    for (unsigned word = 0; word < RS_NODE_ENTRIES / 64; word++)
        for (uint64_t bits = pick->bits[word]; bits; bits &= bits - 1)
            *indexes++ = (uint16_t)(64 * word + (unsigned)__builtin_ctzll(bits));
}

void rs_pick_assign(rs_pick *pick, const uint16_t *indexes, uint32_t count) {
    memset(pick->bits, 0, sizeof pick->bits);
    for (uint32_t i = 0; i < count; i++)
        pick->bits[indexes[i] / 64] |= UINT64_C(1) << indexes[i] % 64;
    pick->count = count;
}

static rs_pick *push(rs_selection *selection, rs_pick pick) {
    rs_pick *added = rs_buf_extend(&selection->picks, sizeof *added);
    if (!added) return NULL;
    *added = pick;
    if (pick.block) rs_block_retain(pick.block);
    selection->entries += pick.count;
    return added;
}

bool rs_selection_add(rs_selection *selection, rs_run run) {
    size_t size = rs_selection_size(selection);
    rs_pick *pick = size ? rs_selection_at(selection, size - 1) : NULL;
    if (!pick || pick->block != run.block) pick = push(selection, (rs_pick){.block = run.block});
    if (!pick) return false;

    uint32_t at = run.reverse ? run.first + 1u - run.count : run.first, end = at + run.count;
    for (uint32_t width; at < end; at += width) {
        width = RS_MIN(end - at, 64 - at % 64);
        pick->bits[at / 64] |= rs_width_mask(width) << at % 64;
    }
    pick->count += run.count;
    selection->entries += run.count;
    selection->reverse = run.reverse;
    return true;
}

bool rs_selection_add_gone(rs_selection *selection, rs_id id) {
    return push(selection, (rs_pick){.count = 1, .id = id}) != NULL;
}

bool rs_selection_take(rs_selection *from, uint64_t most, rs_selection *to) {
    while (to->entries < most && rs_selection_size(from)) {
        rs_pick *pick = rs_selection_at(from, 0), head = *pick, tail = {0};
        if (pick->count > most - to->entries) {
            uint16_t indexes[RS_NODE_ENTRIES];
            rs_pick_list(pick, indexes);
            rs_pick_assign(&head, indexes, (uint32_t)(most - to->entries));
            rs_pick_assign(&tail, indexes + head.count, pick->count - head.count);
        }
        if (!push(to, head)) return false;
        from->entries -= head.count;
        if (tail.count) {
            tail.block = pick->block;
            *pick = tail;
        } else {
            rs_block_release(pick->block);
            from->taken++;
        }
    }
    return true;
}

void rs_selection_prune(rs_selection *selection, size_t size) {
    size_t kept = 0;
    selection->entries = 0;
    for (size_t i = 0; i < rs_selection_size(selection); i++) {
        rs_pick pick = *rs_selection_at(selection, i);
        if (i < size && pick.count) {
            *rs_selection_at(selection, kept++) = pick;
            selection->entries += pick.count;
        } else {
            rs_block_release(pick.block);
        }
    }
    selection->picks.size = (selection->taken + kept) * sizeof(rs_pick);
}

void rs_selection_free(rs_selection *selection) {
    rs_selection_prune(selection, 0);
    rs_buf_free(&selection->picks);
    *selection = (rs_selection){0};
}
