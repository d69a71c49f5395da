import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from thinktwice.errors import ThinktwiceError
from thinktwice.runs import Run, RunFolder
from thinktwice.runs import run as run_module
from thinktwice.runs.workspace import Workspace

ROWS = [{"question": "007", "answer": "NA", "tokens": 3}]


def settings(seed=0, **experiments):
    return {"profile": "quick", "seed": seed, "experiments": experiments}


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def never():
    raise AssertionError("stored work was computed again")


@pytest.fixture
def clock(monkeypatch):
    """A clock that moves only when a test says so."""
    now = [0.0]
    monkeypatch.setattr(run_module, "time", SimpleNamespace(monotonic=lambda: now[0]))

    def spend(seconds):
        now[0] += seconds
        return ROWS

    return spend


def test_a_stage_is_computed_once_and_reads_back_the_same(tmp_path):
    with Run.open(tmp_path, settings(), {}) as run:
        assert not run.finished("a/b/results")
        first = run.stage("a/b/results", lambda: [{"x": (1, np.float32(0.5)), "y": "\ud83d\n"}])
    with Run.open(tmp_path, settings(), {}) as run:
        assert run.finished("a/b/results")
        assert run.stage("a/b/results", never) == first == [{"x": [1, 0.5], "y": "\ud83d\n"}]


def test_equal_rows_give_equal_bytes_with_no_time_in_the_header(tmp_path):
    with Run.open(tmp_path, settings(), {}) as run:
        run.stage("one", lambda: ROWS)
        run.stage("two", lambda: ROWS)
    one, two = ((tmp_path / f"records/{name}.jsonl.gz").read_bytes() for name in ("one", "two"))
    assert one == two
    assert one[4:8] == bytes(4)


@pytest.mark.parametrize(
    ("new", "message"),
    [
        (settings(1, s2a={"a": {"n": 5}}), "seed was 0 and is now 1"),
        (settings(s2a={"a": {"n": 6}}), "experiments.s2a.a.n was 5 and is now 6"),
        (settings(s2a={"a": {"n": 5, "k": 2}}), "experiments.s2a.a.k was not set and is now 2"),
        (settings(s2a={"a": {}}), "experiments.s2a.a.n was 5 and is now not set"),
        ({"command": "eval"}, 'profile was "quick" and is now not set'),
    ],
)
def test_changed_settings_are_named_and_change_nothing(tmp_path, new, message):
    with Run.open(tmp_path, settings(s2a={"a": {"n": 5}}), {}) as run:
        run.stage("s2a/a/results", lambda: ROWS)
    before = contents(tmp_path)
    with pytest.raises(ThinktwiceError, match=message), Run.open(tmp_path, new, {}):
        pass
    assert contents(tmp_path) == before


def test_later_commands_add_experiments_cases_and_environments(tmp_path):
    for new, torch in [({"s2a": {"a": {}}}, 1), ({"scpo": {"a": {}}}, 2), ({"s2a": {"b": {}}}, 2)]:
        with Run.open(tmp_path, settings(**new), {"torch": torch}):
            pass
    folder = RunFolder(tmp_path)
    assert folder.settings == settings(s2a={"a": {}, "b": {}}, scpo={"a": {}})
    assert folder.manifest["environment"] == {"torch": 1}
    assert folder.manifest["later_environments"] == [{"torch": 2}]


@pytest.mark.parametrize("name", ["thesis.txt", "manifest.json"])
def test_someone_elses_folder_is_refused_untouched(tmp_path, name):
    (tmp_path / name).write_text('{"name": "my app"}')
    with pytest.raises(ThinktwiceError, match="not a thinktwice run"), Run.open(tmp_path, {}, {}):
        pass
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("inside", ["", "run"])
def test_a_file_cannot_be_the_run_folder(tmp_path, inside):
    (tmp_path / "file").touch()
    with pytest.raises(ThinktwiceError, match="file"), Run.open(tmp_path / "file" / inside, {}, {}):
        pass


def test_a_second_process_is_refused(tmp_path):
    code = "import sys, thinktwice.runs as r\nwith r.Run.open(sys.argv[1], {}, {}): pass"
    with Run.open(tmp_path, {}, {}):
        second = subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True)
    assert b"Another process is using" in second.stderr


def test_absolute_paths_stay_out_of_the_manifest_but_still_differ(tmp_path):
    given = {"model": str(tmp_path / "a/final"), "data": tmp_path / "q.csv", "cue": "/no_think"}
    with Run.open(tmp_path, given, {}) as run:
        run.note_source("models", given["model"], "abc")
    assert tmp_path.name not in (tmp_path / "manifest.json").read_text()
    assert RunFolder(tmp_path).settings["cue"] == "/no_think"
    other = {**given, "model": str(tmp_path / "b/final")}
    with pytest.raises(ThinktwiceError, match="model was"), Run.open(tmp_path, other, {}):
        pass


def test_a_source_may_change_only_until_work_is_stored(tmp_path):
    with Run.open(tmp_path, {}, {}) as run:
        run.note_source("data", "homework.csv", "aaa")
        run.note_source("data", "homework.csv", "bbb")
        Workspace(run.work_dir("eval")).rows("first", lambda: ROWS)
    with Run.open(tmp_path, {}, {}) as run:
        run.note_source("data", "homework.csv", "bbb")
        with pytest.raises(ThinktwiceError, match=r"homework\.csv has changed"):
            run.note_source("data", "homework.csv", "ccc")
    assert RunFolder(tmp_path).manifest["sources"]["data"] == {"homework.csv": "bbb"}


def test_parts_resume_count_towards_the_time_and_are_removed(tmp_path, clock):
    def interrupted():
        work.rows("first", lambda: ROWS)
        os.utime(work.folder / ".clock", (100, 100))
        os.utime(work.folder / "first.jsonl.gz", (105, 105))
        raise KeyboardInterrupt

    with Run.open(tmp_path, {}, {}) as run, pytest.raises(KeyboardInterrupt):
        work = Workspace(run.work_dir("a"))
        run.stage("a/results", interrupted, work="a")
    with Run.open(tmp_path, {}, {}) as run:
        rows = run.stage("a/results", lambda: work.rows("first", never) + clock(2), work="a")
    assert rows == ROWS * 2
    assert RunFolder(tmp_path).manifest["stages"] == {"a/results": {"seconds": 7}}
    assert not (tmp_path / "work").exists()


def test_a_stage_inside_another_is_timed_once(tmp_path, clock):
    with Run.open(tmp_path, {}, {}) as run:
        run.stage("results", lambda: run.stage("training", lambda: clock(9)) + clock(1))
    stages = RunFolder(tmp_path).manifest["stages"]
    assert stages == {"training": {"seconds": 9}, "results": {"seconds": 1}}


def test_checkpoints_outlive_their_stage_until_cleared(tmp_path):
    with Run.open(tmp_path, {}, {}) as run:
        checkpoint = run.work_dir("a/training") / "weights"
        checkpoint.write_text("w")
        run.stage("a/training", lambda: ROWS)
        assert checkpoint.exists()
        run.clear_work("a/training")
    assert not (tmp_path / "work").exists()


@pytest.mark.parametrize("name", ["", "../x", "/x", "a//b", "a\\b"])
def test_names_stay_inside_the_folder(tmp_path, name):
    with Run.open(tmp_path / "run", {}, {}) as run:
        for use in (run.finished, run.work_dir, run.clear_work):
            with pytest.raises(ThinktwiceError, match="cannot name a stage"):
                use(name)


def test_a_stored_format_1_run_still_opens():
    folder = RunFolder(Path(__file__).parent / "format-1")
    assert folder.settings["profile"] == "smoke"
    assert folder.stages == ["s2a/places/results"]
    assert folder.rows("s2a/places/results")["answer"].tolist() == ["007", "NA", "007", "1e3"]
    with pytest.raises(ThinktwiceError, match="Did you mean 's2a/places/results'"):
        folder.rows("s2a/place/results")


def test_unreadable_runs_are_explained(tmp_path):
    with pytest.raises(ThinktwiceError, match="no such folder"):
        RunFolder(tmp_path / "missing")
    with Run.open(tmp_path, {}, {}) as run:
        run.stage("results", lambda: ROWS)
    records = tmp_path / "records/results.jsonl.gz"
    records.write_bytes(records.read_bytes()[:-9])
    with pytest.raises(ThinktwiceError, match="is damaged"):
        RunFolder(tmp_path).rows("results")
    (tmp_path / "manifest.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(ThinktwiceError, match=r"run format 2.*Upgrade"):
        RunFolder(tmp_path)


def test_importing_runs_is_light():
    code = "import sys, thinktwice.runs; sys.exit(bool({'pandas', 'numpy'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)
