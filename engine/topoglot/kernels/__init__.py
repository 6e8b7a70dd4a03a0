"""What compiled code shares: machine instructions, hash tables, ragged arrays and MPI ranks."""
