"""Every test that an arm's model takes."""

from collections.abc import Callable, Iterator, Sequence

from thinktwice.experiments.cases.score import SCoReCase
from thinktwice.experiments.correction.attempts import attempt_rows, conversation_rows, vote_rows
from thinktwice.experiments.trial import Trial
from thinktwice.lm import Sampler
from thinktwice.methods.retrying import kept_attempts, retry, written
from thinktwice.methods.self_refine import refine
from thinktwice.methods.solver import GREEDY, Attempt, is_labelled
from thinktwice.runs import Row
from thinktwice.runs.workspace import derive_seed
from thinktwice.tasks import Problem

Compute = Callable[[Sequence[Problem]], list[Row]]


class Exam:
    """Make it while the trial holds the base model. It tests whichever the trial holds later."""

    def __init__(self, case: SCoReCase, trial: Trial) -> None:
        self.case, self.trial = case, trial
        self.probed = trial.problems[: case.probes.questions] if case.probes.arms else []
        self.fixed = kept_attempts(trial.solver, self.probed, 1, GREEDY, 0, trial.work / "fixed")

    def rows(self, arm: str, seed: int) -> list[Row]:
        name, rows = f"{arm}-seed-{seed}", []
        for trial in (self.trial, *other_trials(self.trial, self.case.transfer)):
            rows += trial.rows(name, lambda some: self._own(trial, arm, some))  # noqa: B023
        for trial in other_trials(self.trial, [self.case.repair] if self.case.repair else []):
            given = trial.rows(name, lambda some: self._repairs(trial, arm, some))  # noqa: B023
            rows += [row | {"form": "given"} for row in given]
        if arm in self.case.probes.arms:
            for form, compute in self._probes().items():
                found = self.trial.work.map(f"{name}-{form}", self.probed, compute)
                rows += [_without_text(row) | {"form": form} for row in found]
        return [row | {"seed": seed, "arm": arm} for row in rows]

    def _own(self, trial: Trial, arm: str, problems: Sequence[Problem]) -> list[Row]:
        if arm == "self-refine":
            return conversation_rows(trial, self._revise(trial, arm, trial.solver.greedy(problems)))
        rows = attempt_rows(trial, trial.solver, problems, self.case.method)
        levels = self._levels(trial, problems) if arm == "base" else {}
        return [row | levels.get(row["question"], {}) for row in rows]

    def _levels(self, trial: Trial, problems: Sequence[Problem]) -> dict[str, Row]:
        """A question's own level, or else one more than the number of samples that get it wrong."""
        levels = {p.id: p.tags["level"] for p in problems if p.tags.get("level") is not None}
        if samples := self.case.difficulty_samples:
            rest = [p for p in problems if p.id not in levels and is_labelled(trial.task, p)]
            seed = derive_seed(trial.seed, "difficulty")
            for group in trial.solver.sample(rest, samples, Sampler(), seed):
                levels[group[0].problem.id] = 1 + sum(not attempt.correct for attempt in group)
        return {id: {"level": level} for id, level in levels.items()}

    def _repairs(self, trial: Trial, arm: str, problems: Sequence[Problem]) -> list[Row]:
        """The given answers are the same for every arm, so only the base model's rows have them."""
        given = [written(trial.solver, problem, str(problem.wrong_answer)) for problem in problems]
        return conversation_rows(trial, self._revise(trial, arm, given), 1 if arm == "base" else 2)

    def _revise(self, trial: Trial, arm: str, firsts: list[Attempt]) -> list[list[Attempt]]:
        if arm == "self-refine":
            return refine(trial.solver, firsts, self.case.self_refine)
        return retry(trial.solver, firsts, [self.case.method.correction])

    def _probes(self) -> dict[str, Compute]:
        trial, probes, method = self.trial, self.case.probes, self.case.method
        longer = method.replace(attempts=probes.attempts)

        def fixed(problems: Sequence[Problem]) -> list[Row]:
            firsts = [self.fixed[problem.id][0] for problem in problems]
            return conversation_rows(trial, retry(trial.solver, firsts, [method.correction]))

        return {
            "long": lambda some: attempt_rows(trial, trial.solver, some, longer),
            "fixed": fixed,
            "vote": lambda some: vote_rows(trial, some, method.correction, probes),
        }


def other_trials(trial: Trial, tasks: Sequence[str]) -> Iterator[Trial]:
    """The trial's model on other tasks, with no shots. A dev run leaves test-only tasks alone."""
    plain = trial.prompting.replace(shots=0, shots_from=None)
    for task in tasks:
        other = trial.on(task, prompting=plain)
        if other.split in other.task.splits or other.split == "test":
            yield other


def _without_text(row: Row) -> Row:
    return {field: value for field, value in row.items() if field not in ("prompt", "response")}
