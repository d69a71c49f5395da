"""Do the model's probabilities over lettered options mean what they say?"""

from collections.abc import Sequence

from thinktwice.errors import ThinktwiceError
from thinktwice.experiments import preflight
from thinktwice.experiments.cases.self_knowledge import CalibrationCase
from thinktwice.experiments.trial import Records, Trial
from thinktwice.methods import multiple_choice
from thinktwice.methods.multiple_choice import Form, Item, items
from thinktwice.methods.prompting import shots
from thinktwice.methods.solver import require_labels
from thinktwice.runs import Row
from thinktwice.tasks import Problem


def calibrate(case: CalibrationCase, trial: Trial) -> Records:
    def read(
        problems: Sequence[Problem], form: Form
    ) -> list[tuple[Problem, Item, multiple_choice.Odds]]:
        asked = [(problem, item) for problem in problems for item in items(problem, form)]
        found = multiple_choice.option_probabilities(
            trial.solver.lm, [item for _, item in asked], _examples(trial, form)
        )
        return [(*pair, odds) for pair, odds in zip(asked, found, strict=True)]

    temperatures: dict[Form, float] = {}
    if case.train_questions:
        learned = read(_training(case, trial), case.forms[0])
        odds, right = [odds for *_, odds in learned], [item.right for _, item, _ in learned]
        temperatures[case.forms[0]] = multiple_choice.fit_temperature(odds, right)

    def rows_for(problems: Sequence[Problem]) -> list[Row]:
        rows = []
        for form in case.forms:
            for problem, item, odds in read(problems, form):
                rows.append(trial.row(problem, form, **_choice(item, odds, 1.0)))
                if heat := temperatures.get(form):
                    rows.append(trial.row(problem, f"{form}-scaled", **_choice(item, odds, heat)))
        return rows

    return Records(trial.rows("calibration", rows_for))


def _choice(item: Item, odds: multiple_choice.Odds, temperature: float) -> Row:
    options = multiple_choice.scaled(odds, temperature)
    return {
        "outcome": "right" if options.argmax() == item.right else "wrong",
        "confidence": float(options.max()),
        "label_mass": float(odds.sum()),
        "options": options.round(4).tolist(),
        "right_option": item.right,
        "scaling": temperature,
    }


def _examples(trial: Trial, form: Form) -> list[Item]:
    """One item for each shot. True and false ones come in no order that could be continued."""
    forms = [items(problem, form) for problem in shots(trial.task, trial.prompting)]
    return [both[number.bit_count() % len(both)] for number, both in enumerate(forms)]


def _training(case: CalibrationCase, trial: Trial) -> list[Problem]:
    problems = trial.solver.problems("train", case.train_questions, trial.seed)
    if not problems:  # MMLU's few training questions may all be shots.
        raise ThinktwiceError(f"{trial.task.name!r} has no questions left to fit a temperature on.")
    return require_labels(trial.task, problems, "Temperature scaling")


def check(case: CalibrationCase, trial: Trial) -> None:
    if trial.task.kind != "choice" or any(p.answer is None for p in trial.problems):
        raise ThinktwiceError(
            f"Calibration needs labelled multiple choice, which {trial.task.name!r} lacks."
        )
    if case.train_questions:
        _training(case, trial)
    preflight.check_questions(trial.solver, trial.problems, None)
