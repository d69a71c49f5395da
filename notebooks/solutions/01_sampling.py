"""Solutions to lesson 01."""

import numpy as np


def with_temperature(logits, temperature):
    weights = np.exp((np.array(logits) - max(logits)) / temperature)
    return weights / weights.sum()


def nucleus(probabilities, top_p):
    kept = np.zeros(len(probabilities))
    for token in np.argsort(probabilities)[::-1]:
        if kept.sum() < top_p:
            kept[token] = probabilities[token]
    return kept / kept.sum()


def min_p_distribution(logits, temperature, min_p):
    p = with_temperature(logits, temperature)
    kept = np.where(p >= min_p * p.max(), p, 0)
    return kept / kept.sum()
