"""Run a profile, from its first check to its report."""

import functools
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from thinktwice import ranks, report
from thinktwice.errors import ThinktwiceError, describe
from thinktwice.experiments import footprint, resources
from thinktwice.experiments.cases import Case
from thinktwice.experiments.profile import Profile, load_profile
from thinktwice.lm import sources
from thinktwice.runs import Run
from thinktwice.runs.atomic import is_disk_full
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
    """Run a profile's cases into `out`, continuing whatever is there. Returns the run folder.

    If a case fails, the others still run and are reported, and the error comes at the end.
    """
    plan = load_profile(profile, only, overrides)
    folder = Path(out or Path("runs") / plan.name)
    say = say if ranks.rank() == 0 else lambda line: None
    # Names are checked first, since torch and transformers take seconds to import.
    ranks.first(lambda: resources.check_access(plan.models))
    tasks = {name: load_task(name) for name in plan.tasks}
    ranks.first(lambda: resources.check_disk(plan, folder))
    failures = _run(plan, load_profile(profile, (), overrides), tasks, folder, say)
    say(f"Report: {ranks.first(lambda: report.build_report(folder))}")
    if failures:
        raise ThinktwiceError(
            f"{len(failures)} of {len([*plan.cases()])} cases failed, and the same command tries "
            f"them again. {' '.join(f'{stem}: {why}' for stem, why in failures.items())}"
        )
    return folder


def _run(
    plan: Profile,
    whole: Profile,
    tasks: dict[str, Task],
    folder: Path,
    say: Callable[[str], object],
) -> dict[str, str]:
    """Returns why each case failed, of those that did.

    `whole` also has the cases that `--only` left out. They may want the samples later.
    """
    from thinktwice.experiments import studies
    from thinktwice.experiments.trial import Trial
    from thinktwice.lm.loading import load
    from thinktwice.lm.memory import Memory
    from thinktwice.lm.outline import outline
    from thinktwice.training.tracking import check_trackers

    shared, failures = plan.shared, {}

    def trial(case: Case, work: Workspace, loader: Callable[[str], "LM"]) -> Trial:
        model, task = functools.partial(loader, case.model), tasks[case.task]
        asked = (case.prompting, shared.split, case.questions, shared.seed)
        return Trial(model, task, *asked, work, load_other=loader)

    def remembering(model: str) -> "LM":
        lm = load(model, shared.dtype)
        # The pocket model draws a sample sooner than one is read back. A server may change.
        if model != sources.POCKET and not sources.parse_address(model):
            lm.memory = Memory(run.work_dir(f"{SAMPLES}/{derive_seed(model)}"))
        return lm

    def run_case(stem: str, case: Case) -> None:
        if not run.finished(f"{stem}/results"):
            say(f"Running {stem}: {sources.public_name(case.model)} on {tasks[case.task].name}")
        study, work = studies.STUDIES[case.study].run, Workspace(run.work_dir(stem))
        studies.store(run, stem, lambda: study(case, trial(case, work, remembering)))

    with ranks.apart():
        resources.check_gpu_memory(plan)
        for _, case in plan.cases():
            for _, training in footprint.trainings(case):
                check_trackers(training)
    fingerprints = resources.fetch(plan.models)
    with ranks.apart():
        outlines = functools.cache(lambda model: outline(model, shared.dtype))
        for _, case in plan.cases():
            studies.check(case, trial(case, Workspace(), outlines))

    with Run.open(folder, plan.settings(), studies.environment()) as run:
        for model, fingerprint in fingerprints.items():
            run.note_source("models", sources.public_name(model), fingerprint)
        for task in tasks.values():
            run.note_source("data", task.name, dict(task.checksums))
        for experiment, cases in plan.experiments.items():
            for stem, case in ((f"{experiment}/{name}", case) for name, case in cases.items()):
                if why := _attempt(functools.partial(run_case, stem, case)):
                    failures[stem] = why
                    say(f"Failed {stem}: {why}")
            for line in ranks.first(functools.partial(report.headlines, folder, experiment)):
                say(f"  {line}")
        if all(run.finished(f"{stem}/results") for stem, _ in whole.cases()):
            run.clear_work(SAMPLES)
    return failures


def _attempt(work: Callable[[], None]) -> str | None:
    """Why the work failed, if it did and other work can go on."""
    try:
        work()
    except Exception as error:
        if is_disk_full(error) or is_disk_full(error.__cause__) or not ranks.all_present():
            raise
        if not isinstance(error, ThinktwiceError):
            traceback.print_exc()
        return describe(error)
    return None
