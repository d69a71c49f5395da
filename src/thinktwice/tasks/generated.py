"""Tasks whose problems are made on demand by a seeded function."""

import random
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain, count
from typing import Any

from thinktwice.errors import ThinktwiceError, unknown
from thinktwice.grading import Kind
from thinktwice.tasks.problem import Problem
from thinktwice.tasks.splits import SHARES, digest, split_of
from thinktwice.tasks.task import Task

__all__ = ["generated_task", "split_of"]

# This many useless draws in a row mean that the generator has nothing new to give.
_PATIENCE = 2000


def generated_task(
    name: str,
    kind: Kind,
    make: Callable[[random.Random], Problem],
    sizes: Mapping[str, int],
    key: Callable[[Problem], str],
    **fields: Any,
) -> Task:
    """An embedded task with `sizes[split]` distinct problems in each split.

    `key` names the problem that underlies a wording, and `split_of(key)` is its split. A split
    holds the same keys under every seed, and only the problems that are asked for get made.
    """
    for split in sizes:
        if split not in SHARES:
            raise unknown("split", split, SHARES)

    def exhausted(split: str) -> ThinktwiceError:
        return ThinktwiceError(
            f"Task {name!r} cannot make {sizes[split]} distinct problems for its {split} split."
        )

    def draw(split: str, slot: int) -> tuple[str, Problem]:
        rng = random.Random(f"{name}/{split}/{slot}")
        for _ in range(_PATIENCE):
            problem = make(rng)
            identity = key(problem)
            if split_of(identity) == split:
                return identity, problem
        raise exhausted(split)

    def read(split: str, seed: int) -> Iterator[Problem]:
        size = sizes[split]
        slots = list(range(size))
        random.Random(seed).shuffle(slots)
        seen: set[str] = set()
        repeats = 0
        # Spare slots replace repeats in a fixed order, so the seed cannot change the set.
        for slot in chain(slots, count(size)):
            if len(seen) == size:
                return
            identity, problem = draw(split, slot)
            repeats = repeats + 1 if identity in seen else 0
            if repeats == _PATIENCE:
                raise exhausted(split)
            if not repeats:
                seen.add(identity)
                label = f"{name}-{digest(identity)}"
                yield replace(problem, id=label, base=label)

    splits = {split: partial(read, split) for split in sizes}
    return Task(name, kind, splits, **{"embedded": True, **fields})
