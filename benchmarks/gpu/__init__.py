"""Speed and memory on a GPU, with random weights and no network."""
