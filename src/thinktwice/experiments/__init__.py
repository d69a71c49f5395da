"""One module for each chapter: a profile goes in, and records come out."""
