"""Keep the finished cases of some runs of one profile under reproduce/results.

Runs of different cases, say one on each machine, are merged:

    python reproduce/record.py runs/cpu-first runs/cpu-second
"""

import shutil
import sys
from pathlib import Path

from thinktwice import report
from thinktwice.experiments.profile import load_profile
from thinktwice.report import formats
from thinktwice.runs import Run, RunFolder
from thinktwice.runs.manifest import read_manifest, write_manifest
from thinktwice.runs.records import records_path
from thinktwice.runs.settings import first_difference

RESULTS = Path(__file__).parent / "results"


def record(source: RunFolder) -> Path:
    """Every case of the profile is declared, so that the ledger shows those that have not run."""
    profile = load_profile(source.settings["profile"])
    target, settings = RESULTS / profile.name, profile.settings()
    with Run.open(target, settings, source.manifest["environment"]) as run:
        for kind, fingerprints in source.manifest["sources"].items():
            for name, fingerprint in fingerprints.items():
                run.note_source(kind, name, fingerprint)
    manifest = read_manifest(target)
    for stage in source.stages:
        experiment, case, _ = stage.split("/")
        stored = {experiment: {case: source.settings["experiments"][experiment][case]}}
        if difference := first_difference(source.settings | {"experiments": stored}, settings):
            raise SystemExit(f"{source.path} is not a run of {profile.name}: {difference}.")
        copy = records_path(target, stage)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(records_path(source.path, stage), copy)
        manifest["stages"][stage] = source.manifest["stages"][stage]
    write_manifest(target, manifest)
    return target


if __name__ == "__main__":
    for target in {record(RunFolder(folder)) for folder in sys.argv[1:]}:
        (target / "claims.csv").write_text(formats.to_csv(report.ledger(target)), encoding="utf-8")
