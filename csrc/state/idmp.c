#include "state/idmp.h"

const rs_receipt *rs_idmp_find(const rs_idmp *idmp, rs_slice producer, rs_slice iid) {
    const rs_producer *known = rs_names_find(&idmp->producers, producer);
    return known ? rs_names_find(&known->receipts, iid) : NULL;
}

/* Rounded up to a whole second, so that a busy producer costs one sweep a second. */
int64_t rs_idmp_next_sweep(const rs_idmp *idmp) {
    const rs_id *age = idmp->tracked ? rs_radix_first(&idmp->by_age) : NULL;
    if (!age || age->ms > INT64_MAX / 2) return 0;
    return ((int64_t)age->ms / 1000 + idmp->duration + 1) * 1000;
}

static void forget_oldest(rs_idmp *idmp, rs_producer *producer) {
    rs_receipt *oldest = producer->oldest;
    producer->oldest = oldest->newer;
    rs_names_delete(&producer->receipts, &oldest->name);
    idmp->tracked--;
}

/* Puts the producer where its oldest receipt belongs in the order by age. */
static bool file_by_age(rs_idmp *idmp, rs_producer *producer) {
    rs_radix_remove(&idmp->by_age, producer->age);
    producer->age = (rs_id){producer->oldest->id.ms, (uintptr_t)producer};
    return rs_radix_insert(&idmp->by_age, &producer->age);
}

bool rs_idmp_remember(rs_idmp *idmp, rs_slice name, rs_slice iid, rs_id id) {
    rs_producer *producer = rs_names_find(&idmp->producers, name);
    bool is_new = !producer;
    if (is_new && !(producer = rs_names_add(&idmp->producers, name, sizeof *producer)))
        return false;
    rs_receipt *receipt = rs_names_add(&producer->receipts, iid, sizeof *receipt);
    if (!receipt) return false;
    receipt->id = id;
    *(producer->oldest ? &producer->newest->newer : &producer->oldest) = receipt;
    producer->newest = receipt;
    idmp->tracked++;
    idmp->added++;
    if (producer->receipts.count > (uint64_t)idmp->max_size) forget_oldest(idmp, producer);
    /* XIDMPRECORD can put an older ID behind a newer one. */
    bool is_misfiled = is_new || producer->oldest->id.ms < producer->age.ms;
    return !is_misfiled || file_by_age(idmp, producer);
}

bool rs_idmp_forget(rs_idmp *idmp, uint64_t ms) {
    for (rs_id *age; (age = rs_radix_first(&idmp->by_age)) && age->ms <= ms;) {
        rs_producer *producer = RS_CONTAINER(age, rs_producer, age);
        while (producer->oldest && producer->oldest->id.ms <= ms) forget_oldest(idmp, producer);
        if (!producer->oldest) {
            rs_radix_remove(&idmp->by_age, *age);
            rs_names_delete(&idmp->producers, &producer->name);
        } else if (!file_by_age(idmp, producer)) {
            return false;
        }
    }
    return true;
}

void rs_idmp_clear(rs_idmp *idmp) {
    rs_radix_clear(&idmp->by_age, NULL, NULL);
    for (rs_producer *producer; (producer = rs_names_first(&idmp->producers));) {
        while (producer->oldest) forget_oldest(idmp, producer);
        rs_names_delete(&idmp->producers, &producer->name);
    }
}
