"""Pair each case of a run with its study, and collect what the study makes of it."""

import dataclasses
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from thinktwice.errors import unknown
from thinktwice.report import claims, summaries
from thinktwice.report.case import Case, read_cases
from thinktwice.report.charts import Chart, Curves, Histogram, Panel
from thinktwice.report.studies import CHAPTERS, STUDIES, general
from thinktwice.report.study import Study, Table
from thinktwice.runs import RunFolder

_TRAINED_STUDIES = {"pik": "p-ik", "scpo": "scpo", "score": "score"}


@dataclass(frozen=True)
class Section:
    """A case's part of the report. `slug` starts the names of its files."""

    case: Case
    study: Study
    slug: str

    @cached_property
    def tables(self) -> list[Table]:
        made = [] if self.case.results.empty else self.study.tables(self.case)
        return [
            Table(f"{self.slug}-{table.name}", table.caption, frame)
            for table in made
            if not (frame := table.frame.dropna(axis=1, how="all")).empty
        ]

    @cached_property
    def charts(self) -> list[Chart]:
        made = [] if self.case.results.empty else list(self.study.charts(self.case))
        if all(chart.name != "training" for chart in made):
            by = ["arm"] if "arm" in self.case.training else []
            loss = summaries.training_curves(self.case.training, by, "Loss", "loss")
            made.append(Chart("training", "Training", [loss]))
        return [
            Chart(f"{self.slug}-{chart.name}", chart.title, panels)
            for chart in made
            if (panels := [shown for panel in chart.panels if (shown := _with_data(panel))])
        ]


class Contents:
    """A run, or one experiment of it, as the report sees it."""

    def __init__(self, run: RunFolder, experiment: str | None = None) -> None:
        self.run = run
        self.experiment = experiment
        self.is_users = "command" in run.settings
        self.is_smoke = run.settings.get("profile") == "smoke"
        self.sections: list[Section] = []
        for case, study in self._user_cases() if self.is_users else self._profile_cases():
            case.require(study.fields)
            self.sections.append(Section(case, study, self._slug(case)))

    @cached_property
    def findings(self) -> list[claims.Finding]:
        rows = []
        for study in STUDIES.values():
            cases = [section.case for section in self.sections if section.study is study]
            if cases or (not self.is_users and self.experiment in (None, study.experiment)):
                rows += claims.findings(study, cases)
        return rows

    def _profile_cases(self) -> Iterator[tuple[Case, Study]]:
        declared = self.run.settings.get("experiments", {})
        # A fixed order, however the commands that filled the folder were ordered.
        names = list(CHAPTERS) + sorted(set(declared) - set(CHAPTERS))
        if self.experiment not in (None, *names):
            raise unknown("experiment", str(self.experiment), names)
        rank = {name: index for index, name in enumerate(STUDIES)}
        for experiment in [self.experiment] if self.experiment else names:
            cases = declared.get(experiment, {})
            for name in sorted(
                cases, key=lambda n: (rank.get(cases[n].get("study"), len(rank)), n)
            ):
                study = STUDIES.get(cases[name].get("study"), general.STUDY)
                stem = f"{experiment}/{name}"
                for case in read_cases(self.run, experiment, name, stem, cases[name]):
                    yield case, study

    def _user_cases(self) -> Iterator[tuple[Case, Study]]:
        settings = self.run.settings
        command, method = str(settings["command"]), str(settings.get("method", ""))
        trained = command == "train" and method in _TRAINED_STUDIES
        study = STUDIES[_TRAINED_STUDIES[method]] if trained else general.STUDY
        model = "pocket" if method == "pocket" else settings.get("model")
        declared = {"task": settings.get("data"), **settings, "model": model, "primary": True}
        for case in read_cases(self.run, command, method, command, declared):
            yield case, study

    def _slug(self, case: Case) -> str:
        slug = re.sub(r"[^a-z0-9]+", "-", f"{case.experiment}-{case.name}".lower()).strip("-")
        taken = any(section.slug == slug for section in self.sections)
        return f"{slug}-{len(self.sections)}" if taken else slug


def _with_data(panel: Panel) -> Panel | None:
    if panel.data.empty:
        return None
    needed = ["value"] if isinstance(panel, Histogram) else ["estimate"]
    data = panel.data.dropna(subset=[*needed, "x"] if isinstance(panel, Curves) else needed)
    return None if data.empty else dataclasses.replace(panel, data=data)
