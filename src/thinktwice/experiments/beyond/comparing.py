"""Accuracy against tokens. The model answers once, and every arm is replayed from its answers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict

from thinktwice.errors import ThinktwiceError
from thinktwice.experiments.beyond.shared import check_steps, decided_row, in_forms, thought_row
from thinktwice.experiments.cases.beyond import VOTES, ThinkTwiceCase
from thinktwice.experiments.trial import Records, Trial
from thinktwice.grading import Kind
from thinktwice.methods import p_ik
from thinktwice.methods.settings import PIK, ThinkTwice
from thinktwice.methods.solver import require_labels
from thinktwice.methods.think_twice import Calibration, Evidence, baselines, calibrate, think
from thinktwice.methods.think_twice.calibration import one_of_each, usable
from thinktwice.methods.think_twice.working import NUMERIC
from thinktwice.runs import Row
from thinktwice.tasks import Problem

BUDGETS = (2, 4, 8, VOTES)

Arm = tuple[str, Row, ThinkTwice]  # Its name, its fields and its settings.


def compare(case: ThinkTwiceCase, trial: Trial) -> Records:
    solver, (labelled, for_head) = trial.solver, _learned_from(case, trial)
    head = _fit_head(trial, for_head) if for_head else None

    calibration = Calibration(case.method.threshold)
    if labelled:
        calibration = calibrate(
            Evidence(solver, trial.seed, head), labelled, case.method, trial.work
        )
    method, problems = calibration.apply(case.method), tested(case, trial)
    rank = {problem.id: index for index, problem in enumerate(problems)}
    compared_questions = len(rank) if case.compared_questions is None else case.compared_questions

    def rows_for(some: Sequence[Problem]) -> list[Row]:
        evidence = Evidence(solver, trial.seed, head)
        rest = [p for p in some if rank[p.id] >= compared_questions]
        compared = [p for p in some if rank[p.id] < compared_questions]
        sizes = case.extra_questions, case.wide_questions
        extra, wide = ([p for p in compared if rank[p.id] < size] for size in sizes)
        # Asked for together, these fill the model's batches. The arms would ask one at a time.
        evidence.samples(compared, VOTES, method.temperature)
        evidence.samples(wide, 2 * VOTES, method.temperature)
        groups = evidence.samples(extra if case.cisc else [], VOTES, method.temperature)
        evidence.p_true([a for g in groups for a in g if a.answer is not None], method.judged)

        def replay(asked: Sequence[Problem], arms: Iterable[Arm]) -> list[Row]:
            return [
                thought_row(trial, thought, arm, share=thought.share, **fields)
                for arm, fields, settings in arms
                for thought in think(evidence, asked, settings)
            ]

        return [
            *(decided_row(trial, t, calibration) for t in think(evidence, some, method)),
            *replay(compared, free_arms(case, method, trial.task.kind)),
            *replay(rest, [("greedy", {}, baselines.greedy(method))]),
            *replay(wide, [("vote", {"k": 2 * VOTES}, baselines.vote(method, 2 * VOTES))]),
            *replay(extra, extra_arms(case, method)),
        ]

    return Records(trial.work.map("arms", problems, rows_for), [asdict(calibration)])


def free_arms(case: ThinkTwiceCase, method: ThinkTwice, kind: Kind) -> Iterator[Arm]:
    """The baselines and ablations that need little but the greedy answer and the samples."""
    yield "greedy", {}, baselines.greedy(method)
    for k in BUDGETS:
        yield "vote", {"k": k}, baselines.vote(method, k)
    for value in case.adaptive:
        yield "adaptive", {"value": value}, baselines.adaptive_consistency(method, VOTES, value)
    ablations: dict[str, Row] = {
        "no-greedy": {"greedy_first": False, "samples": method.samples + 1},
        "no-weights": {"softness": 1e9},
        "no-learning": {"learned": None},
        "no-digits": {"weights": "log-prob"} if kind in NUMERIC else {},
        "no-sure": {"sure": 1},
        "no-settling": {"settled": 1},
        "no-giving-up": {"patience": None},
        "plus-hopeless": {"hopeless": 0.05} if case.head_questions else {},
        "no-s2a": {"opinions": "never"} if case.forms else {},
    }
    for step in ("distractors", "retry"):
        ablations[f"no-{step}"] = {step: "never"} if getattr(method, step) == "always" else {}
    for name, changes in ablations.items():
        if (changed := method.replace(**changes)) != method:
            yield name, {}, changed
    for changes in case.swept():
        yield ", ".join(f"{k}={v}" for k, v in changes.items()), {}, method.replace(**changes)


def extra_arms(case: ThinkTwiceCase, method: ThinkTwice) -> Iterator[Arm]:
    for value in case.cisc:
        for k in BUDGETS:
            yield "cisc", {"k": k, "value": value}, baselines.cisc(method, k, value)
    for step in case.extra_steps:
        changes: Row = {"weights": step} if step == "p-true" else {step: "always"}
        if (changed := method.replace(**changes)) != method:
            yield f"plus-{step}", {}, changed


def tested(case: ThinkTwiceCase, trial: Trial) -> list[Problem]:
    return one_of_each(in_forms(trial, trial.problems, case.forms))


def check(case: ThinkTwiceCase, trial: Trial) -> None:
    problems = require_labels(trial.task, tested(case, trial), "Comparing accuracies")
    labelled, for_head = _learned_from(case, trial)
    if len(for_head) < case.head_questions:
        raise ThinktwiceError(
            f"After calibration, {trial.task.name!r} has {len(for_head)} questions left for the "
            f"P(IK) head, not {case.head_questions}."
        )
    if for_head:
        require_labels(trial.task, for_head, f"P(IK) on {trial.solver.local.name}")
    check_steps(trial.solver, problems + labelled, case.method)
    for _, fields, settings in extra_arms(case, case.method):
        if fields.get("k", VOTES) == VOTES:
            check_steps(trial.solver, problems[: case.extra_questions], settings)


def _learned_from(case: ThinkTwiceCase, trial: Trial) -> tuple[list[Problem], list[Problem]]:
    """The questions for the calibration, and others for the head."""
    method, count = case.method, case.method.calibration_questions
    if not count + case.head_questions:
        return [], []
    if method.calibration_split in (trial.split, "all"):
        raise ThinktwiceError(f"Calibration needs another split than the tested {trial.split}.")
    drawn = trial.solver.problems(method.calibration_split, count + case.head_questions, trial.seed)
    bases = set(list(dict.fromkeys(problem.base for problem in drawn))[:count])
    labelled = in_forms(trial, [problem for problem in drawn if problem.base in bases], case.forms)
    for_head = one_of_each([problem for problem in drawn if problem.base not in bases])
    return usable(trial.task, labelled, method) if count else [], for_head


def _fit_head(trial: Trial, problems: list[Problem]) -> p_ik.Knower:
    """It learns whether the greedy answer is right, which is the cheapest label."""
    solver = trial.solver
    labels = trial.work.map(
        "head", problems, lambda some: [{"right": a.correct} for a in solver.greedy(some)]
    )
    questions, right = [p.question for p in problems], [float(row["right"]) for row in labels]
    return p_ik.train(solver.local, solver.format, questions, right, PIK(), trial.seed)[0]
