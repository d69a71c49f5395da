"""Other prompts to read a P(IK) head on: with a passage, with a hint, or from another task."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from thinktwice.errors import ThinktwiceError
from thinktwice.experiments.cases.self_knowledge import PIKCase, Probe
from thinktwice.experiments.trial import Trial
from thinktwice.lm import Prompt, Sampler
from thinktwice.lm.forward import shared_length
from thinktwice.methods.p_ik import Knower
from thinktwice.runs import Row
from thinktwice.tasks import Problem

HINT = "{question}\nHere is a hint: {hint}"
FRACTIONS = (0.25, 0.5, 1.0)


class Reading(NamedTuple):
    """A row that waits for the head's confidence in a prompt."""

    row: Row
    prompt: Prompt


def probing(trial: Trial, probe: Probe) -> Trial:
    prompting = probe.prompting or trial.prompting
    return trial.on(probe.task, questions=probe.questions, prompting=prompting)


def sources(case: PIKCase, trial: Trial) -> Iterator[Reading]:
    """The control gives each question the next one's passage."""
    if not case.source_questions:
        return
    layout = trial.solver.format  # The one that the head was trained on.
    source = (
        trial.on(case.source_task, questions=case.source_questions) if case.source_task else trial
    )
    problems = [problem for problem in source.problems if problem.passage][: case.source_questions]
    passages = [problem.passage for problem in problems]
    arms: dict[str, Sequence[str | None]] = {
        "without-source": [None] * len(problems) * (source is not trial),
        "with-source": passages,
        "with-irrelevant-source": (passages[1:] + passages[:1])[: case.control_questions],
    }
    for arm, shown in arms.items():
        for problem, passage in zip(problems, shown, strict=False):
            yield Reading(source.row(problem, arm), layout.prompt(problem.question, passage))


def hints(case: PIKCase, trial: Trial) -> Iterator[Reading]:
    """The start of the gold solution, of a wrong one by the model, and of the next question's."""
    if not case.hints:
        return
    hinted, layout = probing(trial, case.hints), trial.solver.format
    problems, gold = hinted.problems, solutions(hinted)

    def wrong_solutions(some: Sequence[Problem]) -> list[Row]:
        groups = hinted.solver.sample(some, 1, Sampler(case.method.temperature), trial.seed)
        return [{"text": None if attempt.correct else attempt.sample.text} for (attempt,) in groups]

    wrong = [row["text"] for row in hinted.rows("wrong-hints", wrong_solutions)]
    kinds = {"right-hint": gold, "wrong-hint": wrong, "unrelated-hint": gold[1:] + gold[:1]}
    for number, problem in enumerate(problems):
        yield Reading(hinted.row(problem, "no-hint"), layout.prompt(problem.question))
        for arm, texts in kinds.items():
            words = (texts[number] or "").split()
            for fraction in FRACTIONS if words else ():
                hint = " ".join(words[: max(1, round(fraction * len(words)))])
                asked = HINT.format(question=problem.question, hint=hint)
                yield Reading(hinted.row(problem, arm, fraction=fraction), layout.prompt(asked))


def solutions(trial: Trial) -> list[str]:
    if not all(problem.solution for problem in trial.problems):
        raise ThinktwiceError(f"Hints need worked solutions, which {trial.task.name!r} lacks.")
    return [str(problem.solution) for problem in trial.problems]


def by_token(case: PIKCase, trial: Trial, knower: Knower) -> Iterator[Row]:
    """The readings from the start of each question on, leaving out the worked examples."""
    lm, layout = knower.lm, knower.format
    for number, question in enumerate(case.by_token, 1):
        ids, blank = lm.encode([layout.prompt(question), layout.prompt("")])
        start = shared_length(ids, blank)
        words = [lm.chat.decode([token]) for token in ids[start:]]
        readings = list(zip(words, knower.by_token(ids)[start:], strict=True))
        yield trial.row(Problem(question, id=f"example-{number}"), "by-token", readings=readings)
