"""A lesson's parameters, turned into models, questions and a run folder."""

import functools
import sys
import time
from pathlib import Path
from typing import Any

import psutil

from thinktwice.course import views
from thinktwice.errors import ThinktwiceError
from thinktwice.experiments.cases import Case
from thinktwice.experiments.profile import Profile, load_profile
from thinktwice.experiments.trial import Trial
from thinktwice.lm import load
from thinktwice.lm.sources import POCKET
from thinktwice.tasks import load_task


class Lesson:
    def __init__(self, profile: str = "quick", seed: int = 0, out: str | Path | None = None):
        self.plan = load_profile(profile, overrides=[f"seed={seed}"])
        self.seed = self.plan.shared.seed
        self.out = Path(out).expanduser() if out else default_out(self.plan.name, self.seed)

    def case(self, study: str) -> Any:
        """The profile's case of this study: a primary one, if there is one."""
        if not (cases := _cases(self.plan, study)):
            raise ThinktwiceError(f"Profile {self.plan.name} has no {study} case for this lesson.")
        return cases[0]

    def pocket_case(self, study: str) -> Any:
        """A case that is cheap enough to train live. It is quick's if the profile has none."""
        cases = _cases(self.plan, study) + _cases(load_profile("quick"), study)
        return next(case for case in cases if case.model == POCKET)

    def trial(self, case: Case, questions: int) -> Trial:
        """A fresh copy of the case's model, with at most this many of its questions.

        They come from the dev split, so that trying things out leaves the test split unseen.
        """
        task, shared = load_task(case.task), self.plan.shared
        split = "dev" if "dev" in task.splits else shared.split
        model = functools.partial(load, case.model, shared.dtype)
        return Trial(model, task, case.prompting, split, min(questions, case.size), self.seed)

    def cost(self) -> views.View:
        """What this kernel has used so far."""
        seconds = time.time() - psutil.Process().create_time()
        return views.note(
            f"{views.COST} {seconds:.0f} s and {_peak_memory() / 2**30:.1f} GB at its peak, "
            f"with the {self.plan.name} profile and seed {self.seed}."
        )


def default_out(profile: str, seed: int) -> Path:
    """In a checkout this is the folder that the command line fills, so the two share work."""
    root = Path("..") if Path("../src/thinktwice").is_dir() else Path()
    return root / "runs" / (f"{profile}-seed-{seed}" if seed else profile)


def _cases(plan: Profile, study: str) -> list[Case]:
    cases = [case for _, case in plan.cases() if case.study == study]
    return sorted(cases, key=lambda case: not case.primary)


def _peak_memory() -> int:
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
