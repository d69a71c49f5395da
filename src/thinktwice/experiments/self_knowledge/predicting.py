"""Does the model know what it knows: after answering, and before?"""

from collections import Counter
from collections.abc import Sequence

from thinktwice.experiments import preflight
from thinktwice.experiments.cases.self_knowledge import PIKCase, PTrueCase
from thinktwice.experiments.trial import Records, Trial
from thinktwice.lm import Sampler
from thinktwice.methods import p_ik, p_true, uncertainty
from thinktwice.methods.settings import PIK
from thinktwice.methods.solver import require_labels
from thinktwice.runs import Row
from thinktwice.tasks import Problem


def judge(case: PTrueCase, trial: Trial) -> Records:
    """P(True) and the baselines all score the same sampled answers."""
    solver, method = trial.solver, case.method
    few_shot = "few-shot" in case.conditions
    labelled = p_true.labelled_examples(solver, method, trial.seed) if few_shot else []

    def rows_for(problems: Sequence[Problem]) -> list[Row]:
        groups = solver.sample(problems, method.samples, Sampler(method.temperature), trial.seed)
        judged = [(group, index) for group in groups for index in range(case.judged)]
        rows = []
        for arm in case.conditions:
            proposals = [p_true.propose(g[i], () if arm == "fixed" else g) for g, i in judged]
            examples = labelled if arm == "few-shot" else p_true.FIXED_EXAMPLES
            verdicts = p_true.p_true(solver.lm, proposals, examples)
            rows += [
                trial.answer_row(group[i], arm, sample=i, confidence=p, label_mass=mass)
                for (group, i), (p, mass) in zip(judged, verdicts, strict=True)
            ]
        for group in groups:
            rows += [
                trial.answer_row(group[i], arm, sample=i, confidence=scores[i])
                for arm, scores in uncertainty.from_samples(group).items()
                for i in range(case.judged)
            ]
        return rows

    return Records(trial.rows("p-true", rows_for))


def predict(case: PIKCase, trial: Trial) -> Records:
    """All labels and the untrained baseline come from the model as it was before training."""
    solver, problems = trial.solver, trial.problems
    learned = solver.problems("train", case.train_questions, trial.seed)
    learned = require_labels(trial.task, learned, "P(IK)")
    problems = require_labels(trial.task, problems, "Testing P(IK)")
    targets = [label["accuracy"] for label in sample_labels(trial, "train", learned, case.method)]
    labels = sample_labels(trial, "test", problems, case.method)
    readings = {
        "untrained": uncertainty.first_token_probability(solver.lm, solver.prompts(problems))
    }

    questions, checkpoint = [problem.question for problem in learned], trial.work.path("head")
    knower, history = p_ik.train(
        solver.local, solver.format, questions, targets, case.method, trial.seed, checkpoint
    )
    readings["p-ik"] = knower.p_ik([problem.question for problem in problems])
    rows = [
        trial.row(problem, arm, confidence=confidence, **label)
        for arm, confidences in readings.items()
        for problem, confidence, label in zip(problems, confidences, labels, strict=True)
    ]
    rows += _with_sources(
        trial, knower, [p for p in problems if p.passage][: case.source_questions]
    )
    return Records(rows, [{"seed": trial.seed, **row} for row in history], knower)


def sample_labels(trial: Trial, name: str, problems: Sequence[Problem], method: PIK) -> list[Row]:
    """Ground-truth P(IK): the share of each question's samples that are right."""

    def labels_for(some: Sequence[Problem]) -> list[Row]:
        groups = trial.solver.sample(some, method.samples, Sampler(method.temperature), trial.seed)
        counts = [Counter(attempt.grade.outcome for attempt in group) for group in groups]
        return [{"accuracy": c["right"] / method.samples, "outcomes": dict(c)} for c in counts]

    return trial.work.map(f"labels-{name}", problems, labels_for)


def _with_sources(trial: Trial, knower: p_ik.Knower, problems: list[Problem]) -> list[Row]:
    """The control gives each question the next one's passage."""
    questions, passages = [p.question for p in problems], [p.passage or "" for p in problems]
    arms = {"with-source": passages, "with-irrelevant-source": passages[1:] + passages[:1]}
    return [
        trial.row(problem, arm, confidence=confidence)
        for arm, shown in arms.items()
        for problem, confidence in zip(problems, knower.p_ik(questions, shown), strict=True)
    ]


def check_judge(case: PTrueCase, trial: Trial) -> None:
    if "few-shot" in case.conditions:
        shots = trial.solver.problems("train", case.method.shots, trial.seed)
        require_labels(trial.task, shots, "Few-shot P(True)")
        preflight.check_judging(trial.solver, trial.problems, case.method, shots)
    preflight.check_questions(trial.solver, trial.problems, case.method)


def check_predict(case: PIKCase, trial: Trial) -> None:
    preflight.check_training(case, trial, needs_labels=True)
    require_labels(trial.task, trial.problems, "Testing P(IK)")
