"""A model with no weights: enough to count them, and to check that prompts fit."""

from pathlib import Path

from thinktwice.lm.interface import LM
from thinktwice.lm.loading import open_model


def outline(model: str | Path, dtype: str = "auto") -> LM:
    """Raises what `load` would about the files. Of the weights, it reads names and shapes."""
    return open_model(str(model), dtype, None, None, weights=False)
