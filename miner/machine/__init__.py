"""What the kernels need of the machine: the compiler, single instructions, vectors and threads."""
