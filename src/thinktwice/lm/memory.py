"""Keep what a model has sampled and scored, so that a later case need not ask again.

A sample depends only on its prompt, its key and the job's settings. So the first five of sixteen
samples are the five that another case would draw.
"""

import hashlib
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thinktwice import ranks
from thinktwice.lm.chat import Tokens
from thinktwice.lm.requests import Job, Request
from thinktwice.runs.records import SUFFIX, read_rows, write_rows

Scores = list[NDArray[np.float32]]


class Memory:
    """A folder that belongs to one model with fixed weights, in one precision."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def generate(
        self, requests: Sequence[Request], job: Job, draw: Callable[[Sequence[Request], Job], None]
    ) -> None:
        """Fill in the requests, calling `draw` for those that are new."""
        sampler, ending = [*map(float, vars(job.sampler).values())], (job.max_tokens, job.stop)
        random = job.sampler.temperature > 0
        keys = [_digest(r.prompt, random and r.key, sampler, ending, job.bridges) for r in requests]
        new = {}
        for key, request in zip(keys, requests, strict=True):
            if key not in self._known and key not in new:
                new[key] = request
        if new:
            draw([*new.values()], job)
            turns = ([(turn.token_ids, turn.logprobs) for turn in r.turns] for r in new.values())
            self._keep(dict(zip(new, turns, strict=True)))
        for key, request in zip(keys, requests, strict=True):
            for ids, logprobs in self._known[key][len(request.turns) :]:
                job.finish(request, job.next_prompt(request) or (), tuple(ids), logprobs)
                job.advance(len(ids))

    def score(
        self,
        prompts: Sequence[Tokens],
        completions: Sequence[Tokens],
        temperature: float,
        read: Callable[[Sequence[Tokens], Sequence[Tokens], float], Scores],
    ) -> Scores:
        pairs = list(zip(prompts, completions, strict=True))
        keys = [_digest(*pair, float(temperature)) for pair in pairs]
        if new := {k: pair for k, pair in zip(keys, pairs, strict=True) if k not in self._known}:
            starts, ends = zip(*new.values(), strict=True)
            scores = (score.tolist() for score in read(starts, ends, temperature))
            self._keep(dict(zip(new, scores, strict=True)))
        return [np.array(self._known[key], np.float32) for key in keys]

    @cached_property
    def _known(self) -> dict[str, Any]:
        def read() -> dict[str, Any]:
            files = sorted(self.folder.glob(f"[!.]*{SUFFIX}"))
            return {row["key"]: row["value"] for file in files for row in read_rows(file)}

        return ranks.first(read)

    def _keep(self, found: dict[str, Any]) -> None:
        rows = [{"key": key, "value": value} for key, value in found.items()]
        ranks.first(lambda: write_rows(self.folder / (_digest(*found) + SUFFIX), rows))
        self._known.update(found)


def _digest(*parts: object) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=12).hexdigest()
