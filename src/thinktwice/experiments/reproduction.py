"""Run a profile, from its first check to its report."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from thinktwice import report
from thinktwice.experiments.cases import Case
from thinktwice.experiments.profile import Profile, load_profile
from thinktwice.lm import sources
from thinktwice.runs import Run
from thinktwice.runs.workspace import Workspace, derive_seed
from thinktwice.tasks import Task, load_task

if TYPE_CHECKING:
    from thinktwice.lm import LM

SAMPLES = "samples"  # The part of a run's work that all its cases share.


def reproduce(
    profile: str | Path = "quick",
    only: Sequence[str] = (),
    overrides: Sequence[str] = (),
    out: str | Path | None = None,
    say: Callable[[str], object] = print,
) -> Path:
    """Run a profile's cases into `out`, continuing whatever is there. Returns the run folder."""
    plan = load_profile(profile, only, overrides)
    folder = Path(out or Path("runs") / plan.name)
    # Names are checked first, since torch and transformers take seconds to import.
    for model in plan.models:
        sources.check_model(model)
    tasks = {name: load_task(name) for name in plan.tasks}
    _run(plan, load_profile(profile, (), overrides), tasks, folder, say)
    say(f"Report: {report.build_report(folder)}")
    return folder


def _run(
    plan: Profile,
    whole: Profile,
    tasks: dict[str, Task],
    folder: Path,
    say: Callable[[str], object],
) -> None:
    """`whole` also has the cases that `--only` left out. They may want the samples later."""
    from thinktwice.experiments import studies
    from thinktwice.experiments.trial import Trial
    from thinktwice.lm.loading import load
    from thinktwice.lm.memory import Memory
    from thinktwice.lm.outline import outline

    shared = plan.shared

    def trial(case: Case, work: Workspace, loader: Callable[[str], "LM"]) -> Trial:
        model, task = functools.partial(loader, case.model), tasks[case.task]
        asked = (case.prompting, shared.split, case.questions, shared.seed)
        return Trial(model, task, *asked, work, load_other=loader)

    outlines = functools.cache(outline)
    for _, case in plan.cases():
        studies.check(case, trial(case, Workspace(), outlines))
    with Run.open(folder, plan.settings(), studies.environment()) as run:

        def remembering(model: str) -> "LM":
            lm = load(model, shared.dtype)
            if model != sources.POCKET:  # It draws a sample sooner than one is read back.
                lm.memory = Memory(run.work_dir(f"{SAMPLES}/{derive_seed(model)}"))
            return lm

        for model in plan.models:
            run.note_source("models", sources.public_name(model), sources.fingerprint(model))
        for task in tasks.values():
            run.note_source("data", task.name, dict(task.checksums))
        for experiment, cases in plan.experiments.items():
            for name, case in cases.items():
                stem = f"{experiment}/{name}"
                if not run.finished(f"{stem}/results"):
                    model = sources.public_name(case.model)
                    say(f"Running {stem}: {model} on {tasks[case.task].name}")
                study = functools.partial(studies.STUDIES[case.study].run, case)
                work = Workspace(run.work_dir(stem))
                studies.store(run, stem, lambda: study(trial(case, work, remembering)))  # noqa: B023
            for line in report.headlines(folder, experiment):
                say(f"  {line}")
        if all(run.finished(f"{stem}/results") for stem, _ in whole.cases()):
            run.clear_work(SAMPLES)
