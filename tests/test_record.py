"""Publishing runs under reproduce/results."""

import runpy
import shutil

import pytest
from commands import ROOT

from thinktwice.runs import RunFolder
from thinktwice.runs.manifest import write_manifest

record = runpy.run_path(str(ROOT / "reproduce/record.py"))["record"]
QUICK = RunFolder(ROOT / "reproduce/results/quick")


def copy_of(chapters, folder):
    """The recorded run, as if only these chapters had finished."""
    for chapter in chapters:
        shutil.copytree(QUICK.path / "records" / chapter, folder / "records" / chapter)
    write_manifest(folder, QUICK.manifest)
    return RunFolder(folder)


def outdated(run, chapter):
    for case in run.settings["experiments"][chapter].values():
        case["questions"] += 1
    write_manifest(run.path, run.manifest)


def test_a_new_run_replaces_an_outdated_case_and_keeps_the_rest(tmp_path):
    outdated(copy_of(["sampling", "s2a"], tmp_path / "quick"), "s2a")
    new = copy_of(["s2a"], tmp_path / "new")
    new.manifest["environment"] = {"hardware": "another"}

    kept = RunFolder(record([new], tmp_path))

    assert kept.stages == [s for s in QUICK.stages if s.startswith(("sampling/", "s2a/"))]
    now, then = (run.settings["experiments"]["s2a"]["s2a"] for run in (kept, QUICK))
    assert now["questions"] == then["questions"]
    assert kept.manifest["later_environments"][-1] == {"hardware": "another"}


@pytest.mark.parametrize("fault", ["questions was", "different versions"])
def test_runs_that_do_not_belong_together_change_nothing(tmp_path, fault):
    before = copy_of(["sampling"], tmp_path / "quick")
    new = copy_of(["s2a"], tmp_path / "new")
    if fault == "questions was":
        outdated(new, "s2a")
    else:
        new.manifest["sources"]["models"]["pocket"] = "retrained"

    with pytest.raises(SystemExit, match=fault):
        record([new], tmp_path)

    after = RunFolder(before.path)
    assert after.manifest == before.manifest and not any("s2a" in s for s in after.stages)
