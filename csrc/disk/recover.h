/* recover.h: what the first opener does: create the store, or bring it back from any crash. */
#ifndef RS_RECOVER_H
#define RS_RECOVER_H

#include "disk/replica.h"

/* Refuses a directory that holds other things and no store. Creates nothing. */
RS_MUST_CHECK rs_status rs_recover_admit(const rs_dir *dir, rs_error *err);

/* Fills an empty replica and the zeroed shared memory. All that it has read is then durable.
 *
 * A bad frame before a journal's synced mark is damage, and nothing is changed. One beyond it is a
 * torn tail: the bytes from there on are saved to a file "torn-...", and `notice` says so. */
RS_MUST_CHECK rs_status rs_recover(const rs_dir *dir, rs_shared *shared, rs_replica *replica,
                                   rs_error *notice, rs_error *err);

#endif
