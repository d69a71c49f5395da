"""Time thinktwice and its peers on the same work."""
