from rstream._engine.load cimport rs_load


# Adds every row of a table, as xadd_columns takes it. After an exception the load is of no use.
cdef int load_table(rs_load *load, table) except -1
