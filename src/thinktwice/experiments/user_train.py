"""`thinktwice train`: train the user's model on their questions, and test it before and after."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from thinktwice.errors import ThinktwiceError, unknown
from thinktwice.experiments.cases.score import SCoReCase
from thinktwice.experiments.cases.scpo import ScPOCase
from thinktwice.experiments.cases.self_knowledge import PIKCase
from thinktwice.experiments.profile import Shared, load_profile
from thinktwice.experiments.user_run import (
    Data,
    Options,
    Result,
    as_task,
    as_values,
    loader,
    model_name,
    open_run,
)
from thinktwice.grading import Kind
from thinktwice.lm.sources import POCKET
from thinktwice.methods.settings import POCKET_TRAINING, Prompting
from thinktwice.runs import Run
from thinktwice.settings import overlay
from thinktwice.tasks.task import Grader

if TYPE_CHECKING:
    from thinktwice.experiments.trial import Records
    from thinktwice.lm import LM

CASES: dict[str, type[PIKCase | ScPOCase | SCoReCase]] = {
    "pik": PIKCase,
    "scpo": ScPOCase,
    "score": SCoReCase,
}
HELD_OUT = 500  # The most questions that the before and after tests use.
GENERATED = 2000  # Training questions from an embedded task, which may have very many.


def train(
    method: str,
    model: "str | Path | LM | None" = None,
    data: Data | None = None,
    *,
    out: str | Path,
    limit: int | None = None,
    held_out: int = HELD_OUT,
    settings: Options = None,
    prompting: Options = None,
    kind: Kind | None = None,
    grader: Grader | None = None,
    seed: int = 0,
    dtype: str = "auto",
) -> Result:
    """Train on up to `limit` of the train split, and test on `held_out` of the test split.

    `out` becomes a model folder, with the report beside the weights. A loaded model is trained
    in place.
    """
    if method not in (*CASES, POCKET):
        raise unknown("method", method, [*CASES, POCKET])
    shared = Shared(seed=seed, dtype=dtype)
    if method == POCKET:
        if model not in (None, POCKET) or data is not None:
            raise ThinktwiceError("The pocket model is built from nothing: give no model or data.")
        return _train_pocket(out, settings, seed)
    if model is None or data is None:
        raise ThinktwiceError(f"Training with {method} needs both a model and data.")
    if min(held_out, 1 if limit is None else limit) < 1:
        raise ThinktwiceError("The numbers of training and held-out questions must be 1 or more.")

    name, task, study = model_name(model), as_task(data, kind, grader), CASES[method]
    defaults = _defaults(study, name)
    chosen = study.model_fields["method"].default.replace(
        **overlay(defaults["method"], as_values(settings))
    )
    asked = Prompting(**defaults["prompting"] | as_values(prompting))
    count = limit or (GENERATED if task.embedded else len(task.problems("train")))
    case = study(model=name, task=task.name, train_questions=count, method=chosen, prompting=asked)

    from thinktwice.experiments import studies
    from thinktwice.experiments.trial import Trial

    checked = Trial(loader(model, dtype, weights=False), task, asked, "test", held_out, seed)
    studies.check(case, checked)
    recorded = {"command": "train", "method": method, "model": name, **shared.model_dump()}
    recorded |= {"limit": limit, "held_out": held_out, "settings": chosen}
    with open_run(out, recorded, model, checked) as (run, trial):
        studies.store(
            run, "train", lambda: _saved(studies.STUDIES[case.study].run(case, trial), run)
        )
    return Result.of(out)


def _defaults(study: type, model: str) -> dict[str, Any]:
    """The pocket model needs far larger steps than the papers' models, so it has its own."""
    for _, case in load_profile("quick").cases():
        if type(case) is study and case.model == model == POCKET:
            return case.model_dump()
    return {"method": {}, "prompting": {}}


def _train_pocket(out: str | Path, settings: Options, seed: int) -> Result:
    training = POCKET_TRAINING.replace(**as_values(settings))

    from thinktwice.experiments import studies
    from thinktwice.experiments.trial import Records
    from thinktwice.methods import pocket

    recorded = {
        "command": "train",
        "method": POCKET,
        "seed": seed,
        "settings": training,
    }
    with Run.open(out, recorded, studies.environment()) as run:

        def pretrain() -> Records:
            lm = pocket.new_pocket(seed)
            history = pocket.pretrain(lm, training, seed, run.work_dir("train") / "checkpoint")
            return _saved(Records([], history, lm), run)

        studies.store(run, "train", pretrain)
    return Result.of(out)


def _saved(records: "Records", run: Run) -> "Records":
    from thinktwice.methods.p_ik import Knower
    from thinktwice.training.policy import save_model

    if isinstance(records.trained, Knower):
        records.trained.save(run.folder)
    else:
        save_model(records.trained, run.folder)
    return records
