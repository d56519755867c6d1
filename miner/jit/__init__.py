"""What kernels are written with: the compiler and its clock, instructions, vectors and threads.

`consumer` writes its own kernels with these too.
"""
