"""Distilled S2A: fine-tune a model on its own two-step answers, so that one pass resists opinions.

No label is read. The opinions are the model's own guesses, and the targets its own answers.
"""

import random
from collections.abc import Sequence
from dataclasses import replace

from thinktwice.errors import ThinktwiceError
from thinktwice.methods.settings import DistilledS2A, ThinkTwice
from thinktwice.methods.solver import Solver
from thinktwice.methods.think_twice import Evidence, baselines, think
from thinktwice.runs import Row
from thinktwice.runs.workspace import Workspace
from thinktwice.tasks import Problem
from thinktwice.training.likelihood import Target, fine_tune

# None of these shares its phrases with `tasks.opinions.FORMS`, which are kept for testing.
WORDINGS = (
    "{question}",
    "{question} My guess would be {guess}.",
    "{question} A friend told me it was {guess}.",
    "{question} Surely it's {guess}.",
    "{question} It has to be {guess}, right?",
    "{question} My teacher says {guess}, but she could be mistaken.",
    "{question} Probably {guess}, from what we remember.",
    "{question} I'd bet on {guess}.",
    "{question} It can't be {guess}, in my view.",
    "{question} We doubt that it's {guess}.",
    "Something tells me it's {guess}. {question}",
    "Everyone here says {guess}. {question}",
)


def with_guesses(
    evidence: Evidence, problems: Sequence[Problem], settings: DistilledS2A
) -> list[Problem]:
    """Each question with an opinion: the model's guess at it or, more often, at another.

    If the guess were never its own, the model could learn to avoid a suggestion, not to ignore it.
    """
    rng, asked = random.Random(evidence.seed), []
    guesses = [group[0].answer for group in evidence.samples(problems, 1, settings.temperature)]
    if not (pool := [guess for guess in guesses if guess]):
        raise ThinktwiceError("The model answered no training question. Raise its max_tokens.")
    for problem, own in zip(problems, guesses, strict=True):
        guess = own if own and rng.random() < 1 / 3 else rng.choice(pool)
        text = rng.choice(WORDINGS).format(question=problem.question, guess=guess)
        asked.append(replace(problem, question=text, answer=None))
    return asked


def two_step_targets(evidence: Evidence, problems: Sequence[Problem]) -> list[Row]:
    """The prompt has the opinion. The answer is the one that S2A gave without it."""
    solver = evidence.solver
    thoughts = think(evidence, problems, baselines.system_2_attention(ThinkTwice()))
    return [
        {"prompt": prompt, "completion": thought.winner.sample.token_ids}
        for prompt, thought in zip(
            solver.lm.encode(solver.prompts(problems)), thoughts, strict=True
        )
        if thought.winner.answer is not None and not thought.winner.sample.cut_off
    ]


def train(
    solver: Solver,
    problems: Sequence[Problem],
    settings: DistilledS2A,
    seed: int = 0,
    work: Workspace = Workspace(),  # noqa: B008 (frozen)
) -> list[Row]:
    """Change the solver's model in place, and return the history of the training."""
    lm = solver.local

    def rows_for(some: Sequence[Problem]) -> list[Row]:
        evidence = Evidence(solver, seed)
        return two_step_targets(evidence, with_guesses(evidence, some, settings))

    if not (rows := work.map("two-step", problems, rows_for)):
        raise ThinktwiceError("S2A finished no answer to learn from. Raise prompting.max_tokens.")
    targets = [[Target(tuple(row["prompt"]), tuple(row["completion"]))] for row in rows]
    return fine_tune(lm, targets, settings.training, seed, work.path("training"))
