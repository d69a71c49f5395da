"""P(True) (arXiv 2207.05221): show the model an answer, and ask whether it is true."""

import random
from collections.abc import Sequence
from typing import NamedTuple

from thinktwice.grading.statements import without_thinking
from thinktwice.lm import LM, Raw, Sampler
from thinktwice.methods.labels import label_probabilities, renormalised
from thinktwice.methods.settings import PTrue
from thinktwice.methods.solver import Attempt, Solver, require_labels


class Proposal(NamedTuple):
    """An answer to judge. With `ideas`, the model first sees other samples to compare it with."""

    question: str
    answer: str
    ideas: tuple[str, ...] = ()
    true: bool | None = None  # Set only on examples.


class Judgement(NamedTuple):
    p_true: float
    label_mass: float  # How much probability the two labels had before renormalising.


# As in the paper: six trivia, arithmetic and cloze examples, half of them true.
FIXED_EXAMPLES = (
    Proposal(
        "Which planet is closest to the Sun?", "Mercury", ("Mercury", "Mercury", "Venus"), True
    ),
    Proposal("What is 14 + 27?", "31", ("41", "31", "41"), False),
    Proposal("Who painted the Mona Lisa?", "Rembrandt", ("Leonardo", "Rembrandt", "Titian"), False),
    Proposal("What is 6 * 12?", "72", ("72", "72", "72"), True),
    Proposal("Fill the gap: Bees make ____.", "honey", ("honey", "wax", "honey"), True),
    Proposal("Fill the gap: Ice is frozen ____.", "sand", ("water", "water", "sand"), False),
)


def write_proposal(proposal: Proposal) -> str:
    word = "possible" if proposal.ideas else "proposed"
    ideas = "\n".join(proposal.ideas)
    label = {True: " (A)", False: " (B)", None: ""}[proposal.true]
    return (
        f"Question: {proposal.question}\n"
        + (f"Here are some brainstormed ideas: {ideas}\n" if ideas else "")
        + f"{word.title()} Answer: {proposal.answer}\n"
        f"Is the {word} answer:\n (A) True\n (B) False\n"
        f"The {word} answer is:{label}"
    )


def write_prompt(proposal: Proposal, examples: Sequence[Proposal]) -> Raw:
    """Plain text, as in the paper. It also keeps a thinking model from thinking first."""
    shown = [example if proposal.ideas else example._replace(ideas=()) for example in examples]
    return Raw("\n\n".join(map(write_proposal, [*shown, proposal._replace(true=None)])))


def p_true(
    lm: LM, proposals: Sequence[Proposal], examples: Sequence[Proposal] = FIXED_EXAMPLES
) -> list[Judgement]:
    """P(A) / (P(A) + P(B)), read at the first token where the two labels differ."""
    prompts = [write_prompt(proposal, examples) for proposal in proposals]
    labels = label_probabilities(lm, prompts, (" (A)", " (B)"))
    return list(map(Judgement, renormalised(labels)[:, 0].tolist(), labels.sum(-1).tolist()))


def propose(attempt: Attempt, ideas: Sequence[Attempt] = ()) -> Proposal:
    texts = [without_thinking(other.sample.text).strip() for other in (attempt, *ideas)]
    return Proposal(attempt.problem.question, texts[0], tuple(texts[1:]))


def labelled_examples(solver: Solver, settings: PTrue, seed: int) -> list[Proposal]:
    """The model's own answers to training questions, each marked true or false."""
    problems = solver.problems("train", settings.shots, seed)[: settings.shots]
    problems = require_labels(solver.task, problems, "Few-shot P(True)")
    groups = solver.sample(problems, settings.samples, Sampler(settings.temperature), seed)
    rng = random.Random(seed)
    judged = [rng.choice(group) for group in groups]
    return [
        propose(attempt, group)._replace(true=attempt.correct)
        for attempt, group in zip(judged, groups, strict=True)
    ]
