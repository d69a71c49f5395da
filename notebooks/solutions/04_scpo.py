"""Solutions to lesson 04."""

import numpy as np


def vote_share(answers):
    return max((answers.count(a) for a in answers if a is not None), default=0) / len(answers)


def pair_weight(answers, threshold):
    votes, k = [answers.count(answer) for answer in answers], len(answers)
    if max(votes) / k < threshold or max(votes) == min(votes):
        return None
    return (max(votes) - min(votes)) / k


def pair_loss(margin, chosen, length, weight, beta, alpha):
    return weight * (np.log1p(np.exp(-beta * margin)) - alpha * chosen / length)
