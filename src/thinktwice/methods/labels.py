"""Read a model's choice among a few labels off its next-token probabilities."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from thinktwice.errors import ThinktwiceError
from thinktwice.lm import LM, Prompt
from thinktwice.lm.forward import shared_length


def label_probabilities(
    lm: LM, prompts: Sequence[Prompt], labels: Sequence[str]
) -> NDArray[np.float64]:
    """[prompt, label], read at the first token where the labels differ. Not renormalised."""
    spelled = [lm.chat.encode_continuation(label) for label in labels]
    fork = shared_length(min(spelled), max(spelled))
    tokens = [ids[fork : fork + 1] for ids in spelled]
    if len(set(tokens)) < len(labels) or not all(tokens):
        raise ThinktwiceError(f"{lm.name} does not tell {', '.join(labels)} apart by one token.")
    return lm.choice_probs([ids + spelled[0][:fork] for ids in lm.encode(prompts)], tokens)


def renormalised(probabilities: NDArray[np.float64]) -> NDArray[np.float64]:
    return probabilities / np.maximum(probabilities.sum(-1, keepdims=True), 1e-300)
