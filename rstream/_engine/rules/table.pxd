from rstream._engine.core cimport rs_error, rs_slice, rs_status
from rstream._engine.rules.call cimport Call, Command


# The command that an argument vector names, subcommand included, or NULL with Redis's error in
# `err`. Takes no lock.
cdef const Command *find_command(const rs_slice *argv, size_t argc, rs_error *err) noexcept nogil

# A command by its exact Command.name, for callers that look it up once. NULL if there is none.
cdef const Command *command_named(const char *name) noexcept nogil

# For listing the table: the next command or family from `*cursor`, which starts at 0, or NULL.
cdef const Command *next_command(size_t *cursor) noexcept nogil

# Looks up a NULL `command`, and checks the argument count. NULL with Redis's error in `err`.
cdef const Command *check_command(const Command *command, const rs_slice *argv, size_t argc,
                                  rs_error *err) noexcept nogil

# RS_INVALID if a checked command is past the store's limits. Found while a transaction runs, that
# would undo all of it, so ask before queueing. Takes no lock.
cdef rs_status check_limits(const Command *command, const rs_slice *argv, size_t argc,
                            rs_error *err) noexcept nogil

# Checks the argument count, then runs the command or, inside MULTI, queues it. A NULL `command` is
# looked up. Adds exactly one item to the reply if it returns RS_OK, and otherwise none.
cdef rs_status dispatch(const Command *command, Call *call) noexcept nogil
