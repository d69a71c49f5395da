"""Run a profile, from its first check to its report."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path

from thinktwice import report
from thinktwice.experiments.cases import Case
from thinktwice.experiments.profile import Profile, load_profile
from thinktwice.lm import sources
from thinktwice.runs import Run
from thinktwice.runs.workspace import Workspace
from thinktwice.tasks import Task, load_task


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
    tasks = {name: load_task(name) for name in dict.fromkeys(c.task for _, c in plan.cases())}
    _run(plan, tasks, folder, say)
    say(f"Report: {report.build_report(folder)}")
    return folder


def _run(plan: Profile, tasks: dict[str, Task], folder: Path, say: Callable[[str], object]) -> None:
    from thinktwice.experiments import preflight, studies
    from thinktwice.experiments.trial import Trial
    from thinktwice.lm.loading import load
    from thinktwice.lm.outline import outline

    shared, outlines = plan.shared, functools.cache(outline)

    def trial(case: Case, work: Workspace, weights: bool = True) -> Trial:
        loader = functools.partial(load, dtype=shared.dtype) if weights else outlines
        model, task = functools.partial(loader, case.model), tasks[case.task]
        return Trial(model, task, case.prompting, shared.split, case.questions, shared.seed, work)

    for _, case in plan.cases():
        preflight.check_case(case, trial(case, Workspace(), weights=False))
    with Run.open(folder, plan.settings(), studies.environment()) as run:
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
                study = functools.partial(studies.STUDIES[case.study], case)
                work = Workspace(run.work_dir(stem))
                studies.store(run, stem, lambda: study(trial(case, work)))  # noqa: B023
            for line in report.headlines(folder, experiment):
                say(f"  {line}")
