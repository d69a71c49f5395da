"""The error cascade: force one unlikely token into an answer, and let the model go on."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from thinktwice.lm import Sample
from thinktwice.methods.solver import Attempt, Solver

# So hot that the likeliest tokens are drawn evenly. Any back end can do this.
CANDIDATES, DRAWS, HEAT = 10, 8, 100.0


class Detour(NamedTuple):
    attempt: Attempt
    at: int  # The forced token's place in the answer.


def derail(
    solver: Solver, answers: Sequence[Attempt], shares: Sequence[float], seed: int = 0
) -> list[list[Detour]]:
    """Each answer, with its token at each share of its length replaced: [answer][share].

    The new token is the rarest of a few draws from the model's top ten. The rest is greedy.
    """
    lm, layout = solver.lm, solver.format
    forks = [(a, int(share * (len(a.sample.token_ids) - 1))) for a in answers for share in shares]
    starts = [a.sample.prompt_ids + a.sample.token_ids[:at] for a, at in forks]
    drawn = lm.sample(starts, DRAWS, temperature=HEAT, top_k=CANDIDATES, max_tokens=1, seed=seed)
    # An end token would leave no rest to measure.
    forced = [min(group, key=lambda s: (not s.cut_off, s.logprobs[0])) for group in drawn]
    rests = lm.sample(
        [token.prompt_ids + token.token_ids for token in forced],
        temperature=0,
        max_tokens=layout.max_tokens,
        stop=layout.stop,
    )
    detours = [
        Detour(replace(attempt, sample=_joined(solver, attempt.sample, at, token, rest)), at)
        for (attempt, at), token, (rest,) in zip(forks, forced, rests, strict=True)
    ]
    return [detours[start : start + len(shares)] for start in range(0, len(detours), len(shares))]


def _joined(solver: Solver, original: Sample, at: int, token: Sample, rest: Sample) -> Sample:
    """One answer, held to the same limit on tokens as the original."""
    limit = solver.format.max_tokens
    ids = original.token_ids[:at] + token.token_ids + rest.token_ids
    logprobs = (original.logprobs[:at] + token.logprobs + rest.logprobs)[:limit]
    if len(ids) > limit:
        text = solver.lm.chat.decode(ids[:limit])
        return Sample(text, ids[:limit], "length", logprobs, original.prompt_ids)
    text = solver.lm.chat.decode(ids[: at + 1]) + rest.text
    return Sample(text, ids, rest.finish_reason, logprobs, original.prompt_ids)
