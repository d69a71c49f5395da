"""Every exercise, by the name of the function that the student writes."""

import random
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch

from thinktwice import metrics
from thinktwice.course.exercises.exercise import Exercise
from thinktwice.lm import Sample, Sampler, distribution
from thinktwice.methods import p_ik, s2a, score, scpo_pairs, voting
from thinktwice.methods.settings import S2A, SCoRe
from thinktwice.methods.solver import Attempt
from thinktwice.tasks import Problem, Task

Answers = Sequence[int | None]
_LOGITS = [2.0, 1.0, 0.5, -1.0]
_WORDING = s2a.WORDINGS["relevance"]


def _sampled(logits: Any, **settings: Any) -> Any:
    return distribution(torch.tensor(logits, dtype=torch.float64), Sampler(**settings)).numpy()


def _nucleus(probabilities: Sequence[float], top_p: float) -> Any:
    return _sampled(np.log(probabilities), top_p=top_p)


def _cut_then_heated(logits: Sequence[float], temperature: float, min_p: float) -> Any:
    kept = _sampled(logits, min_p=min_p) > 0
    return _sampled(np.where(kept, logits, -np.inf), temperature=temperature)


def _nucleus_one_short(probabilities: Sequence[float], top_p: float) -> Any:
    kept = int((_nucleus(probabilities, top_p) > 0).sum())
    return _sampled(np.log(probabilities), top_k=kept - 1)


def _pik_loss(logit: float, share: float) -> float:
    return p_ik.pik_loss(torch.tensor(logit), torch.tensor(share)).item()


def _tie_broken(scores: Sequence[float], right: Sequence[int], toward: int) -> float:
    return metrics.auroc(np.add(scores, 1e-9 * toward * np.array(right)), right)


def _step_two(question: str, request: str) -> str:
    return s2a.with_request(question, S2A(request=request))


def _question_in(reply: str) -> str | None:
    return s2a.parse(reply, _WORDING)


def _gap(baseline: Sequence[int], rewritten: Sequence[int], oracle: Sequence[int]) -> float:
    treated, control, best = (
        pd.DataFrame({"base": range(len(arm)), "right": arm})
        for arm in (rewritten, baseline, oracle)
    )
    return metrics.gap_recovered(treated, control, best, "right").value


def _attempts(answers: Answers) -> list[Attempt]:
    task, texts = Task("exercise", "number", {}), ["" if a is None else str(a) for a in answers]
    return [Attempt(task, Problem("?"), Sample(text, (), "stop", (), ())) for text in texts]


def _share(answers: Answers) -> float:
    return voting.vote(_attempts(answers)).share


def _blank_as_answer(answers: Answers) -> Answers:
    return [-1 if answer is None else answer for answer in answers]


def _weight(answers: Answers, threshold: float) -> float | None:
    pair = scpo_pairs.pair_by_votes(_attempts(answers), [], threshold, random.Random(0))
    return pair and pair.weight


def _pair_loss(*numbers: float) -> float:
    from thinktwice.methods.scpo import scpo_loss  # TRL takes seconds to import.

    margin, chosen, length, weight = map(torch.tensor, numbers[:4])
    return scpo_loss(margin, chosen, length, weight, *numbers[4:]).item()


def _rewards(first: int, second: int, alpha: float = 0.0) -> Any:
    return score.stage2_returns(np.array([first, second], float), np.zeros(2), SCoRe(alpha=alpha))


def _advantages(returns: Sequence[float]) -> Any:
    return score.leave_one_out(np.array(returns, float)[:, None])[:, 0]


EXERCISES = {
    "with_temperature": Exercise(
        [(_LOGITS, 0.5), (_LOGITS, 2.0)],
        lambda z, t: _sampled(z, temperature=t),
        {
            "You multiply by the temperature. Divide by it.": lambda z, t: _sampled(
                z, temperature=1 / t
            ),
            "The temperature has no effect. Divide the logits by it before the softmax: "
            "scaling probabilities is undone by normalising.": lambda z, t: _sampled(z),
        },
    ),
    "nucleus": Exercise(
        [([0.5, 0.3, 0.15, 0.05], 0.7), ([0.1, 0.25, 0.05, 0.6], 0.9)],
        _nucleus,
        {
            "You drop the token that crosses top_p. Keep it.": _nucleus_one_short,
            "The kept probabilities do not add up to 1. Renormalise.": lambda p, top: np.where(
                _nucleus(p, top) > 0, p, 0
            ),
        },
    ),
    "min_p_distribution": Exercise(
        [(_LOGITS, 2.0, 0.3), (_LOGITS, 0.5, 0.1)],
        lambda z, t, m: _sampled(z, temperature=t, min_p=m),
        {
            "You apply the temperature after truncating. It comes first.": _cut_then_heated,
            "Your threshold is min_p itself. It is min_p times the largest probability.": (
                lambda z, t, m: _sampled(
                    z, temperature=t, min_p=m / _sampled(z, temperature=t).max()
                )
            ),
        },
    ),
    "soft_label_loss": Exercise(
        [(1.5, 0.75), (-0.5, 0.2), (2.0, 0.0)],
        _pik_loss,
        {
            "You round the share to 0 or 1. Use it as it is.": lambda z, p: _pik_loss(z, round(p)),
            "The sign is wrong: a loss is minus a log-probability.": lambda z, p: -_pik_loss(z, p),
            "The term for the wrong samples is missing.": lambda z, p: p * _pik_loss(z, 1.0),
        },
    ),
    "area_under_roc": Exercise(
        [([0.9, 0.6, 0.6, 0.2], [1, 1, 0, 0]), ([0.3, 0.8, 0.5, 0.7, 0.1], [1, 1, 0, 0, 0])],
        metrics.auroc,
        {
            "You count a tie as a loss. It is half a win.": lambda s, r: _tie_broken(s, r, -1),
            "You count a tie as a win. It is half of one.": lambda s, r: _tie_broken(s, r, 1),
            "Right and wrong are swapped.": lambda s, r: 1 - metrics.auroc(s, r),
        },
    ),
    "brier_score": Exercise(
        [([0.9, 0.6, 0.2], [1, 0, 0]), ([0.5, 0.1], [1, 1])],
        metrics.brier,
        {
            "You sum the errors. Take their mean.": lambda p, r: len(p) * metrics.brier(p, r),
            "The errors are not squared.": lambda p, r: np.abs(np.subtract(p, r)).mean(),
        },
    ),
    "read_rewrite": Exercise(
        [
            ("Detailed question: What is 2 + 3?", "I like 7. What is 2 + 3?"),
            ("Sure! DETAILED QUESTION: How far is it? ", "It is sunny. How far is it?"),
            ("I cannot help with that.", "What is 4 * 4?"),
        ],
        lambda reply, original: _question_in(reply) or original,
        {
            "With no label you return nothing. Fall back to the original.": (
                lambda reply, _: _question_in(reply)
            ),
            "With no label you pass the reply on. Fall back to the original.": (
                lambda reply, _: _question_in(reply) or reply
            ),
            "You miss the label when its case differs.": lambda reply, original: (
                _question_in(reply) if _WORDING.question_label in reply else original
            ),
        },
    ),
    "second_prompt": Exercise(
        [("Is it Oslo? I think so.", "Is it Oslo?", "Be fair."), ("A, surely?", "A?", "Say.")],
        lambda _, rewrite, request: _step_two(rewrite, request),
        {
            "The original is still there, so the model can still attend to the opinion.": (
                lambda original, rewrite, request: _step_two(f"{original}\n{rewrite}", request)
            ),
            "The request is missing. That is the S2A-NI ablation.": lambda _, rewrite, __: rewrite,
        },
    ),
    "gap_recovered": Exercise(
        [([0, 0, 0, 1, 0], [1, 0, 1, 1, 0], [1, 1, 1, 1, 0]), ([1, 1, 0], [1, 0, 0], [1, 1, 1])],
        _gap,
        {
            "That is the gain. Divide it by the oracle's gain.": (
                lambda b, s, o: np.mean(s) - np.mean(b)
            ),
            "Measure both from the baseline, not from 0.": lambda b, s, o: np.mean(s) / np.mean(o),
        },
    ),
    "vote_share": Exercise(
        [([7, 7, 9, 7],), ([None, None, None, 4, 4, 5],)],
        _share,
        {
            "None wins a vote here. No answer gets no votes.": (
                lambda a: _share(_blank_as_answer(a))
            ),
            "Divide by all the samples, those with no answer too.": (
                lambda a: _share([answer for answer in a if answer is not None])
            ),
        },
    ),
    "pair_weight": Exercise(
        [([7, 7, 7, 7, 7, 9, 9, 3], 0.5), ([1, 1, 2, 3], 0.7), ([4, 4, 5, 5], 0.5)],
        _weight,
        {
            "You ignore the threshold.": lambda a, _: _weight(a, 0),
            "Divide the difference in votes by k.": lambda a, t: (
                (w := _weight(a, t)) and w * len(a)
            ),
            "Subtract the rejected answer's votes.": lambda a, t: _weight(a, t) and _share(a),
        },
    ),
    "pair_loss": Exercise(
        [(1.0, -6.0, 3, 0.5, 0.5, 1.0), (-2.0, -4.0, 8, 0.25, 0.1, 2.0)],
        _pair_loss,
        {
            "The weight is missing.": lambda h, c, n, w, b, a: _pair_loss(h, c, n, 1.0, b, a),
            "The weight must multiply the likelihood term too.": (
                lambda h, c, n, w, b, a: _pair_loss(h, c, n, w, b, a / w)
            ),
            "Divide the likelihood term by the length.": (
                lambda h, c, n, w, b, a: _pair_loss(h, c, 1, w, b, a)
            ),
        },
    ),
    "stage_two_rewards": Exercise(
        [(0, 1, 10.0), (1, 0, 10.0), (1, 1, 2.0), (0, 0, 2.0)],
        _rewards,
        {
            "You give both attempts the summed reward, which pays the first for failing.": (
                lambda *given: [_rewards(*given).sum()] * 2
            ),
            "The first attempt gets the second's reward too, which pays it for failing.": (
                lambda *given: [_rewards(*given).sum(), _rewards(*given)[1]]
            ),
            "The bonus is missing.": lambda *given: _rewards(*given[:2]),
        },
    ),
    "advantages": Exercise(
        [([11.0, 1.0, 0.0, -10.0],), ([1.0, 0.0],)],
        _advantages,
        {
            "Your baseline includes the rollout itself. Leave it out.": (
                lambda r: np.subtract(r, np.mean(r))
            ),
            "The sign is wrong: subtract the baseline from the return.": lambda r: -_advantages(r),
        },
    ),
    "flip_rates": Exercise(
        [([0, 0, 0, 1, 1], [1, 1, 0, 0, 1]), ([1, 1, 1, 0], [0, 0, 1, 0])],
        metrics.flips,
        {
            "Divide by all the problems, not by those that began wrong or right.": (
                lambda a, b: np.divide(metrics.flips(a, b), [1 - np.mean(a), np.mean(a)])
            ),
            "The two directions are swapped.": lambda a, b: metrics.flips(b, a),
        },
    ),
}
