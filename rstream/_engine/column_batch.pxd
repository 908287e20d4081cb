from rstream._engine.columns cimport rs_table


# The batch of a table that has been read. It takes references of its own to the arrays.
cdef object new_batch(const rs_table *table)
