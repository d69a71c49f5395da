"""What think-twice is compared with. Each is a setting of it, and so is charged by its rule."""

from thinktwice.methods.settings import ThinkTwice


def _plain(method: ThinkTwice) -> ThinkTwice:
    """Every step is off, and sampling is as in `method`."""
    return method.replace(
        **dict.fromkeys(("opinions", "distractors", "retry"), "never"),
        **{"weights": "equal", "sure": 1, "settled": 1, "patience": None, "hopeless": None},
    )


def greedy(method: ThinkTwice) -> ThinkTwice:
    return _plain(method).replace(greedy_first=True, samples=0)


def system_2_attention(method: ThinkTwice) -> ThinkTwice:
    return greedy(method).replace(opinions="always")


def vote(method: ThinkTwice, k: int) -> ThinkTwice:
    return _plain(method).replace(greedy_first=False, samples=k)


def adaptive_consistency(method: ThinkTwice, k: int, threshold: float) -> ThinkTwice:
    """arXiv 2305.11860, with its Beta rule."""
    return vote(method, k).replace(settled=threshold)


def cisc(method: ThinkTwice, k: int, softness: float) -> ThinkTwice:
    """arXiv 2502.06233: votes weighted by a softmax of P(True)."""
    return vote(method, k).replace(weights="p-true", softness=softness)
