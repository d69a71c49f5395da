"""Solutions to lesson 05."""

import numpy as np


def stage_two_rewards(first, second, alpha):
    return first, second + alpha * (second - first)


def advantages(returns):
    return [own - (sum(returns) - own) / (len(returns) - 1) for own in returns]


def flip_rates(first, second):
    change = np.subtract(second, first)
    return np.mean(change > 0), np.mean(change < 0)
