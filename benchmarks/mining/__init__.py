"""The miner against pyfim and rusket, and against itself at other sizes and thread counts."""
