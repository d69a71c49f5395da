"""Everything that think-twice asks of a model, each thing asked once and remembered.

A sample depends only on the seed, its prompt and its number. So a policy that is replayed over
evidence drawn in advance does just what it would have done live.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, Protocol

from thinktwice.lm import Sampler
from thinktwice.methods import p_true, s2a
from thinktwice.methods.prompting import Format
from thinktwice.methods.settings import S2A
from thinktwice.methods.solver import Attempt, Solver
from thinktwice.methods.think_twice.tokens import Pass
from thinktwice.methods.think_twice.working import read_working
from thinktwice.tasks import Problem


class Head(Protocol):
    """What is needed of `p_ik.Knower`, whose module takes seconds to import."""

    format: Format

    def p_ik(self, questions: Sequence[str]) -> list[float]: ...


class Evidence:
    def __init__(self, solver: Solver, seed: int = 0, head: Head | None = None) -> None:
        self.solver, self.seed, self.head = solver, seed, head
        self._known: dict[Hashable, dict[Hashable, Any]] = defaultdict(dict)
        self._samples: dict[tuple[str, float], list[Attempt]] = defaultdict(list)

    def greedy(self, problems: Sequence[Problem]) -> list[Attempt]:
        return self._recall("greedy", _questions(problems), problems, self.solver.greedy)

    def samples(
        self, problems: Sequence[Problem], count: int, temperature: float
    ) -> list[list[Attempt]]:
        """The first `count` samples of each problem."""
        lacking: dict[int, dict[str, Problem]] = defaultdict(dict)
        for problem in problems:
            if (have := len(self._samples[problem.question, temperature])) < count:
                lacking[have][problem.question] = problem
        for have, some in lacking.items():
            groups = self.solver.sample(
                [*some.values()], count - have, Sampler(temperature), self.seed, skip=have
            )
            for question, group in zip(some, groups, strict=True):
                self._samples[question, temperature] += group
        return [self._samples[problem.question, temperature][:count] for problem in problems]

    def readings(self, attempts: Sequence[Attempt]) -> list[dict[str, float]]:
        """Tokens with a digit are set apart, since doubt about others is mostly about wording."""

        def has_digit(tokens: list[int]) -> Any:
            return [any(map(str.isdigit, self.solver.lm.chat.decode([one]))) for one in tokens]

        def read(attempt: Attempt) -> dict[str, float]:
            tokens, logprobs = attempt.sample.token_ids, attempt.sample.logprobs
            digits = compress(logprobs, self._recall("digit", tokens, tokens, has_digit))
            return read_working(attempt, list(digits))

        keys = [(attempt.problem.question, attempt.sample.token_ids) for attempt in attempts]
        return self._recall("readings", keys, attempts, lambda new: map(read, new))

    def p_ik(self, problems: Sequence[Problem]) -> list[tuple[float, Pass]]:
        def ask(questions: list[str]) -> Any:
            assert self.head
            prompts = self.solver.lm.encode(list(map(self.head.format.prompt, questions)))
            return zip(self.head.p_ik(questions), map(Pass, prompts), strict=True)

        return self._recall("p-ik", _questions(problems), _questions(problems), ask)

    def p_true(self, attempts: Sequence[Attempt], judged: str) -> list[tuple[float, Pass]]:
        def ask(new: list[p_true.Proposal]) -> Any:
            lm = self.solver.lm
            prompts = lm.encode([p_true.write_prompt(one, p_true.FIXED_EXAMPLES) for one in new])
            label = lm.chat.encode_continuation(" (A")
            verdicts = zip(p_true.p_true(lm, new), prompts, strict=True)
            return [(verdict.p_true, Pass(prompt, label)) for verdict, prompt in verdicts]

        proposals = list(map(p_true.propose, attempts))
        if judged == "answer":
            pairs = zip(proposals, attempts, strict=True)
            proposals = [one._replace(answer=attempt.answer or "") for one, attempt in pairs]
        return self._recall("p-true", proposals, proposals, ask)

    def rewritten(self, problems: Sequence[Problem], settings: S2A) -> list[tuple[Problem, Pass]]:
        """Each problem as the second step of S2A would put it."""

        def ask(questions: list[str]) -> Any:
            lm, wording = self.solver.lm, s2a.wording_of(settings)
            prompts = [s2a.rewrite_prompt(lm, q, wording, settings.few_shot) for q in questions]
            rewrites = s2a.rewrite(lm, questions, settings, self.seed)
            # No later prompt goes on from a rewrite, so only the number of its tokens matters.
            return [
                (s2a.step_two(rewrite, settings), Pass(prompt, (-1,) * rewrite.tokens))
                for rewrite, prompt in zip(rewrites, lm.encode(prompts), strict=True)
            ]

        found = self._recall(settings, _questions(problems), _questions(problems), ask)
        pairs = zip(problems, found, strict=True)
        return [(replace(problem, question=text), cost) for problem, (text, cost) in pairs]

    def revised(self, attempts: Sequence[Attempt], correction: str) -> list[Attempt]:
        """A greedy second attempt, which goes on from the very tokens of each first one."""

        def ask(firsts: list[Attempt]) -> Any:
            lm, layout = self.solver.lm, self.solver.format
            bridge = lm.chat.bridge(layout.follow_up(correction))
            prompts = [
                sample.prompt_ids + sample.token_ids + lm.chat.join(sample.token_ids, bridge)
                for sample in (first.sample for first in firsts)
            ]
            groups = lm.sample(
                prompts, temperature=0, max_tokens=layout.max_tokens, stop=layout.stop
            )
            return [replace(a, sample=second) for a, (second,) in zip(firsts, groups, strict=True)]

        keys = [(attempt.problem.question, attempt.sample.token_ids) for attempt in attempts]
        return self._recall(("revised", correction), keys, attempts, ask)

    def _recall(
        self,
        topic: Hashable,
        keys: Sequence[Hashable],
        items: Sequence[Any],
        ask: Callable[[list[Any]], Any],
    ) -> list[Any]:
        known = self._known[topic]
        if new := {key: item for key, item in zip(keys, items, strict=True) if key not in known}:
            known.update(zip(new, ask([*new.values()]), strict=True))
        return [known[key] for key in keys]


def _questions(problems: Sequence[Problem]) -> list[str]:
    return [problem.question for problem in problems]
