"""Public benchmarks: where each comes from, how its rows are read, and how it is split."""
