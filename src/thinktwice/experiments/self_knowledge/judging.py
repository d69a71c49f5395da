"""Does the model know whether an answer is right?"""

from collections.abc import Sequence

from thinktwice.experiments import preflight
from thinktwice.experiments.attention.rewriting import with_mistakes
from thinktwice.experiments.cases.self_knowledge import PTrueCase
from thinktwice.experiments.trial import Records, Trial
from thinktwice.lm import Sampler
from thinktwice.methods import p_true, uncertainty
from thinktwice.methods.solver import require_labels
from thinktwice.runs import Row
from thinktwice.tasks import Problem


def judge(case: PTrueCase, trial: Trial) -> Records:
    """P(True) and the baselines all score the same sampled answers."""
    solver, method = trial.solver, case.method
    few_shot = "few-shot" in case.conditions
    labelled = p_true.labelled_examples(solver, method, trial.seed) if few_shot else []
    first = {problem.id for problem in trial.problems[: case.other_questions]}

    def rows_for(problems: Sequence[Problem]) -> list[Row]:
        groups = solver.sample(problems, method.samples, Sampler(method.temperature), trial.seed)
        rows = []
        for arm in case.conditions:
            asked = [g for g in groups if arm == case.headline or g[0].problem.id in first]
            judged = [(group, index) for group in asked for index in range(case.judged)]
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

    given = with_mistakes(trial, trial.problems[: case.given_questions])
    return Records(
        trial.rows("p-true", rows_for)
        + trial.work.map("given", given, lambda some: _given_rows(trial, some))
    )


def _given_rows(trial: Trial, problems: Sequence[Problem]) -> list[Row]:
    """Answers that the model did not write: the gold one, and a plausible mistake."""
    offers = [
        (problem, outcome, p_true.Proposal(problem.question, str(answer)))
        for problem in problems
        for outcome, answer in (("right", problem.gold_text), ("wrong", problem.wrong_answer))
        if problem.wrong_answer
    ]
    verdicts = p_true.p_true(trial.solver.lm, [proposal for *_, proposal in offers])
    return [
        trial.row(problem, "given", outcome=outcome, confidence=p, label_mass=mass)
        for (problem, outcome, _), (p, mass) in zip(offers, verdicts, strict=True)
    ]


def check(case: PTrueCase, trial: Trial) -> None:
    if "few-shot" in case.conditions:
        shots = trial.solver.problems("train", case.method.shots, trial.seed)
        require_labels(trial.task, shots, "Few-shot P(True)")
        preflight.check_judging(trial.solver, trial.problems, case.method, shots)
    preflight.check_questions(trial.solver, trial.problems, case.method)
