"""A user's own questions, from a file or from any Hub dataset."""
