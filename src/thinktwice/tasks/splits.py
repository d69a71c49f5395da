"""Which split a problem falls in, and in what order a split is read."""

import hashlib
import random
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping

from thinktwice.tasks.problem import Problem

# Given a seed, a split's problems in shuffled order, with the variants of a question adjacent.
Split = Callable[[int], Iterable[Problem]]
Parts = dict[str, list[Problem]]

SHARES = {"train": 0.7, "dev": 0.1, "test": 0.2}


def digest(text: str) -> str:
    """A short hash that is the same in every process, which `hash` is not."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:12]


def question_key(question: str) -> str:
    """What two copies of a question have in common when only case and spacing differ."""
    return "".join(unicodedata.normalize("NFC", question).casefold().split())


def wording(problem: Problem) -> str:
    """The key of a problem's question, leaving aside any opinion or distractor."""
    return question_key(problem.clean_question or problem.question)


def split_of(key: str, shares: Mapping[str, float] = SHARES) -> str:
    """The split that owns `key`. It needs no other key, so splits cannot overlap."""
    position = int(digest(key), 16) / 16**12
    *others, last = shares
    for split in others:
        position -= shares[split]
        if position < 0:
            return split
    return last


def partition(problems: Iterable[Problem], shares: Mapping[str, float] = SHARES) -> Parts:
    """Divide problems in exact shares by the hash of their questions.

    Copies and variants of a question stay together. Three questions fill three splits.
    """
    groups = defaultdict(list)
    for variants in _by_base(problems).values():
        key = min(map(wording, variants))
        groups[digest(key)].extend(variants)
    keys = sorted(groups)
    first, *held_out = shares
    parts = {}
    for split in reversed(held_out):
        count = max(1, round(shares[split] * len(groups))) if len(keys) > 1 else 0
        parts[split], keys = keys[:count], keys[count:]
    parts[first] = keys
    return {split: [p for key in parts[split] for p in groups[key]] for split in shares}


def without_overlap(parts: Parts, key: Callable[[Problem], str] = wording) -> Parts:
    """Drop from dev what test asks, and from train what either does.

    With no dev split, a tenth of train becomes one.
    """
    asked: set[str] = set()
    kept: Parts = {}
    for split in ("test", "dev", "train"):
        if split in parts:
            keys = [key(problem) for problem in parts[split]]
            kept[split] = [p for p, k in zip(parts[split], keys, strict=True) if k not in asked]
            asked.update(keys)
    if "train" in kept and "dev" not in kept:
        kept |= partition(kept["train"], {"train": 0.9, "dev": 0.1})
    return {split: kept[split] for split in SHARES if split in kept}


def shuffled(problems: Iterable[Problem]) -> Split:
    """A split of problems that are already in memory. Their given order has no effect."""
    groups = _by_base(problems)

    def read(seed: int) -> Iterator[Problem]:
        bases = sorted(groups)
        random.Random(seed).shuffle(bases)
        for base in bases:
            yield from sorted(groups[base], key=lambda problem: problem.id)

    return read


def _by_base(problems: Iterable[Problem]) -> dict[str, list[Problem]]:
    groups = defaultdict(list)
    for problem in problems:
        groups[problem.base].append(problem)
    return groups
