/* Names that a handle holds as proof of life. On disk each is a lock on a byte of the control file,
 * chosen by the name's hash. A handle cannot see its own locks there, so it also keeps a list. */
#include "db/handle.h"

rs_status rs_db_hold(rs_db *db, rs_slice name, bool *taken, rs_error *err) {
    *taken = false;
    if (rs_names_find(&db->held, name)) return RS_OK;
    rs_name *own = rs_names_add(&db->held, name, sizeof *own);
    if (!own) return rs_no_memory(err);
    rs_status status = db->disk ? rs_control_hold(&db->disk->control, own->key.ms, err) : RS_OK;
    if (status != RS_OK) rs_names_delete(&db->held, own);
    *taken = status == RS_OK;
    return status == RS_BUSY ? RS_OK : status;
}

void rs_db_release(rs_db *db, rs_slice name) {
    rs_name *own = rs_names_find(&db->held, name);
    if (!own) return;
    if (db->disk) rs_control_release(&db->disk->control, own->key.ms);
    rs_names_delete(&db->held, own);
}

rs_status rs_db_is_held(rs_db *db, rs_slice name, bool *held, rs_error *err) {
    *held = rs_names_find(&db->held, name) != NULL;
    if (*held || !db->disk) return RS_OK;
    return rs_control_is_held(&db->disk->control, rs_name_hash(name), held, err);
}

void rs_db_forget_held(rs_db *db) {
    rs_names_clear(&db->held, NULL, NULL);
}
