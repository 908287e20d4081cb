cpdef object loaded_module(str name)
