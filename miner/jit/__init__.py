"""What kernels are written with: the compiler, single instructions, vectors and threads.

`consumer` writes its own kernels with these too.
"""
