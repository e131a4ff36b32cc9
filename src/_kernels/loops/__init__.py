"""Plain loops that both Cython and Numba compile.

A kernel allocates nothing, takes no slices and calls only `math` and the private helpers of its
own file. Helper names are unique across files, because Cython sees them all as one module.
"""
