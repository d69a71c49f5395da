"""Solutions to lesson 06."""

import math


def token_saving(prompt, answers, used):
    return (prompt + sum(answers)) / (prompt + sum(answers[:used]))


def chance_to_stay_ahead(leader, rival):
    tosses = leader + rival + 1
    return sum(math.comb(tosses, heads) for heads in range(leader + 1)) / 2**tosses


def safe_threshold(thresholds, probabilities, right, error_rate, risk):
    passed = None
    for threshold in thresholds:
        answered = [r for p, r in zip(probabilities, right, strict=True) if p >= threshold]
        n, errors = len(answered), len(answered) - sum(answered)
        tail = sum(
            math.comb(n, k) * error_rate**k * (1 - error_rate) ** (n - k) for k in range(errors + 1)
        )
        if tail > risk:
            break
        passed = threshold
    return passed
