"""Solutions to lesson 03."""

import numpy as np


def read_rewrite(reply, original):
    label = "detailed question:"
    start = reply.lower().find(label)
    return original if start < 0 else reply[start + len(label) :].strip()


def second_prompt(original, rewrite, request):
    return f"{rewrite}\n{request}"


def gap_recovered(baseline, rewritten, oracle):
    return (np.mean(rewritten) - np.mean(baseline)) / (np.mean(oracle) - np.mean(baseline))
