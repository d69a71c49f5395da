"""A kill or a full disk, at each point where the run changes the disk."""

import errno
import itertools
import os
import signal
import subprocess
import sys

import pytest

from thinktwice.errors import ThinktwiceError
from thinktwice.runs import Run, RunFolder, atomic_folder, atomic_write

JOB = """
from thinktwice.runs import Run, atomic_folder
from thinktwice.runs.workspace import Workspace

def job(folder):
    with Run.open(folder, {"seed": 0}, {}) as run:
        run.note_source("models", "pocket", "abc")

        def train():
            checkpoint = run.work_dir("training") / "checkpoint"
            started = run.work_dir("training") / "started"
            assert checkpoint.exists() or not started.exists(), "the checkpoint was lost"
            if checkpoint.exists():
                assert (checkpoint / "a").read_text() == (checkpoint / "b").read_text()
            for step in "12":
                with atomic_folder(checkpoint) as draft:
                    (draft / "a").write_text(step)
                    (draft / "b").write_text(step)
                started.touch()
            return [{"loss": 1}]

        def results():
            work = Workspace(run.work_dir("results"))
            return [row for i in (0, 1) for row in work.rows(str(i), lambda: [{"i": i}])]

        run.stage("training", train, work="training")
        run.stage("results", results, work="results")
"""
# Forks one child per kill point, so that the interpreter starts only once.
KILLER = """
import itertools, os, signal, sys, filelock

for point in itertools.count():
    if os.fork() == 0:
        changes = itertools.count()
        def kill(event, args):
            if event in ("open", "os.rename", "os.remove", "os.rmdir") and next(changes) == point:
                os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(kill)
        job(f"{sys.argv[1]}/{point}")
        os._exit(0)
    status = os.waitstatus_to_exitcode(os.wait()[1])
    if status != -signal.SIGKILL:
        sys.exit(status)
"""


@pytest.fixture
def job():
    scope = {}
    exec(JOB, scope)
    return scope["job"]


def assert_complete(folder):
    run = RunFolder(folder)
    assert run.rows("results")["i"].tolist() == [0, 1]
    assert set(run.manifest["stages"]) == set(run.stages) == {"results", "training"}
    files = {path.name for path in folder.rglob("*") if path.is_file()} - {".thinktwice-lock"}
    assert files == {"manifest.json", "results.jsonl.gz", "training.jsonl.gz"}


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs fork and SIGKILL")
def test_a_run_killed_at_any_point_resumes(tmp_path, job):
    subprocess.run([sys.executable, "-c", JOB + KILLER, tmp_path], check=True)
    folders = list(tmp_path.iterdir())
    assert len(folders) > 30
    for folder in folders:
        job(folder)
        assert_complete(folder)


def test_a_disk_that_fills_at_any_write_is_explained_and_harmless(tmp_path, job, monkeypatch):
    for point in itertools.count():
        writes = itertools.count()

        def fsync(_, writes=writes, point=point):
            if next(writes) >= point:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", fsync)
            try:
                job(tmp_path / str(point))
                break
            except ThinktwiceError as error:
                assert "disk is full" in str(error)
        job(tmp_path / str(point))
        assert_complete(tmp_path / str(point))
    assert point > 10


def test_a_full_disk_met_by_another_library_is_explained(tmp_path):
    with pytest.raises(ThinktwiceError, match="disk is full"), Run.open(tmp_path, {}, {}):
        raise RuntimeError(f"I/O error: {os.strerror(errno.ENOSPC)} (os error 28)")


def test_a_failed_write_keeps_the_old_file_and_folder(tmp_path):
    with atomic_folder(tmp_path / "model") as draft, atomic_write(draft / "weights") as file:
        file.write("old")
    with pytest.raises(KeyboardInterrupt), atomic_write(tmp_path / "model/weights") as file:
        file.write("new")
        raise KeyboardInterrupt
    with pytest.raises(KeyboardInterrupt), atomic_folder(tmp_path / "model") as draft:
        (draft / "weights").write_text("new")
        raise KeyboardInterrupt
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["model", "weights"]
    assert (tmp_path / "model/weights").read_text() == "old"
