"""The work done on one question, and what it says about whether the answer is right."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal

from thinktwice.methods.settings import LearnedConfidence
from thinktwice.methods.solver import Attempt
from thinktwice.methods.think_twice.tally import Candidate, agree
from thinktwice.methods.think_twice.tokens import Pass, total_tokens
from thinktwice.methods.think_twice.working import logistic, shortness
from thinktwice.methods.voting import mean_token_probability
from thinktwice.tasks import Problem

Stop = Literal["sure", "settled", "scattered", "hopeless", "budget"]


@dataclass
class Thought:
    problem: Problem
    asked: Problem  # As the model was asked it: after S2A, if that ran.
    rewritten: str | None = None  # Which of S2A's prompts ran.
    p_ik: float | None = None
    attempts: list[Attempt] = field(default_factory=list)
    confidences: list[float] = field(default_factory=list)
    judged: bool = False  # Whether those are P(True).
    readings: list[dict[str, float]] = field(default_factory=list)  # Of numeric answers.
    candidates: list[Candidate] = field(default_factory=list)
    stopped: Stop | None = None
    revision: Attempt | None = None
    passes: list[Pass] = field(default_factory=list)

    def charge(self, attempt: Attempt) -> None:
        self.passes.append(Pass(attempt.sample.prompt_ids, attempt.sample.token_ids))

    def read(self, reading: dict[str, float], learned: LearnedConfidence | None) -> None:
        self.readings.append(reading)
        self.confidences.append(
            logistic(learned.weights, learned.bias, reading) if learned else reading["digit-mean"]
        )

    @property
    def reading(self) -> dict[str, float]:
        """That of the leader's most confident backer."""
        best = self.candidates[0].best if self.candidates else 0
        return self.readings[best] if self.readings else {}

    @property
    def leader(self) -> Attempt:
        return self.candidates[0].attempt if self.candidates else self.attempts[0]

    @property
    def winner(self) -> Attempt:
        """The final attempt, to be graded against the problem as it was given."""
        revised = self.revision and self.revision.answer is not None
        attempt = self.revision if self.revision and revised else self.leader
        same = attempt.problem is self.problem
        return attempt if same else replace(attempt, problem=self.problem)

    @property
    def share(self) -> float:
        """The leader's part of the attempts, counting those with no answer."""
        return self.candidates[0].backers / len(self.attempts) if self.candidates else 0.0

    @property
    def tokens(self) -> int:
        return sum(len(one.written) for one in self.passes)

    @property
    def total_tokens(self) -> int:
        return total_tokens(self.passes)

    @property
    def rough_probability(self) -> float:
        """With no labels to calibrate on: how much of the model's belief lies on the answer.

        The answers seen have known probabilities. The rest is shared out by their counts, with
        one more for an answer not seen yet. The probability of its digits is a floor.
        """
        if not self.candidates:
            return 0.0
        unseen = max(0.0, 1 - sum(candidate.probability for candidate in self.candidates))
        winner = self.winner
        backed = (c for c in self.candidates if not self.revision or agree(c.attempt, winner))
        if not (found := next(backed, None)):
            return 0.0
        floor = self.readings[found.best]["digits"] if self.readings else 0.0
        return max(floor, found.probability + unseen * found.backers / (len(self.attempts) + 1))

    def signals(self) -> dict[str, float]:
        """What the calibration reads, each from 0 to 1. None of them costs another token."""
        leader, *_ = self.candidates or [Candidate(self.leader, 0, 0.0, 0.0, 0.0)]
        written = bool(self.candidates)
        found = {
            "rough": self.rough_probability,
            "vote-share": leader.backers / (len(self.attempts) + 1),
            "answer-probability": leader.probability,
            "log-prob": written * mean_token_probability(leader.attempt),
            "least-token": written * math.exp(min(leader.attempt.sample.logprobs)),
        }
        if self.readings:
            found |= self.reading | {"short-question": shortness(self.asked.question)}
        found |= {"p-true": leader.confidence} if self.judged else {}
        return found if self.p_ik is None else found | {"p-ik": self.p_ik}
