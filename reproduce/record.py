"""Keep the finished cases of some runs under reproduce/results, in place of their earlier records.

Runs of different cases, say one on each machine, are merged:

    python reproduce/record.py runs/cpu-first runs/cpu-second
"""

import shutil
import sys
from pathlib import Path

from thinktwice import report
from thinktwice.experiments.profile import load_profile
from thinktwice.report import formats
from thinktwice.runs import RunFolder
from thinktwice.runs.manifest import MANIFEST, new_manifest, write_manifest
from thinktwice.runs.records import records_path
from thinktwice.runs.settings import first_difference, portable

RESULTS = Path(__file__).parent / "results"


def record(runs: list[RunFolder], results: Path = RESULTS) -> Path:
    """Every case of the profile is declared, so that the ledger shows those that have not run."""
    profile = load_profile(runs[0].settings["profile"])
    target, settings = results / profile.name, profile.settings()
    earlier = [RunFolder(target)] if (target / MANIFEST).exists() else []
    stages = {stage: run for run in [*earlier, *runs] for stage in run.stages}
    for stage, run in stages.items():
        experiment, case, _ = stage.split("/")
        stored = {experiment: {case: run.settings["experiments"][experiment][case]}}
        if difference := first_difference(run.settings | {"experiments": stored}, settings):
            raise SystemExit(f"{run.path} is not a run of {profile.name}: {difference}.")

    used = [run.manifest for run in [*earlier, *runs] if run in stages.values()]
    every = [e for m in used for e in [m["environment"], *m.get("later_environments", [])]]
    first, *later = [e for index, e in enumerate(every) if e not in every[:index]]
    manifest = new_manifest(portable(settings), first)
    manifest |= {"later_environments": later} if later else {}
    for kind, known in manifest["sources"].items():
        for name, fingerprint in (pair for m in used for pair in m["sources"][kind].items()):
            if known.setdefault(name, fingerprint) != fingerprint:
                raise SystemExit(f"These runs used different versions of {name}.")

    for stage, run in stages.items():
        manifest["stages"][stage] = run.manifest["stages"][stage]
        if run not in earlier:
            (copy := records_path(target, stage)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(records_path(run.path, stage), copy)
    write_manifest(target, manifest)
    (target / "claims.csv").write_text(formats.to_csv(report.ledger(target)), encoding="utf-8")
    return target


if __name__ == "__main__":
    record([RunFolder(folder) for folder in sys.argv[1:]])
