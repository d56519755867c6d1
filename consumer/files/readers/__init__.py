"""Each reader turns one open file into batches, whose offsets are its lines."""
