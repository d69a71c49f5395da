import gzip
import json
import subprocess
import sys
import time

import pandas as pd
import pytest
from commands import COMMAND, OFFLINE, ROOT, imported_by, thinktwice

import thinktwice as tt
from thinktwice.cli import main
from thinktwice.report import ledger

SIX = {
    "sampling.vote_beats_single_sample",
    "ptrue.discriminates",
    "pik.discriminates",
    "s2a.beats_baseline",
    "scpo.beats_seed",
    "score.second_attempt_better",
}
# A checkpoint after every step, so that a kill can land between any two.
SMOKE = ["reproduce", "--profile", "smoke"] + [
    f"--set={name}.{name}.method.training.checkpoint_seconds=0" for name in ("scpo", "score")
]


def records(folder):
    files = (folder / "records").rglob("*.gz")
    return {path.relative_to(folder): gzip.decompress(path.read_bytes()) for path in files}


def start(folder):
    return subprocess.Popen(
        [*COMMAND, *SMOKE, "--out", folder], env=OFFLINE, stdout=subprocess.DEVNULL
    )


def wait_for(process, folder, pattern):
    while not any(folder.glob(pattern)):
        assert process.poll() is None, f"the run ended before {pattern} appeared"
        time.sleep(0.002)


def test_smoke_runs_offline_and_survives_being_killed(tmp_path):
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    done = thinktwice(*SMOKE, "--out", whole)
    assert done.returncode == 0, done.stderr
    assert done.stdout.index("ptrue.discriminates") < done.stdout.index("Running s2a")
    claims = pd.read_csv(whole / "claims.csv")
    assert set(claims[claims.primary & (claims.verdict != "not run")].claim) >= SIX
    assert not (whole / "work").exists()
    for text in [*records(whole).values(), (whole / "manifest.json").read_bytes()]:
        assert str(tmp_path).encode() not in text and str(ROOT).encode() not in text

    for pattern in [
        "work/self-knowledge/p-ik/labels-train*",
        "work/scpo/scpo/*/iteration-2/*.safetensors",
        "work/score/score/*/stage-2*/*.safetensors",
    ]:
        with start(broken) as process:
            wait_for(process, broken, pattern)
            process.kill()
    assert thinktwice(*SMOKE, "--out", broken).returncode == 0
    assert records(broken) == records(whole)
    assert (broken / "claims.csv").read_bytes() == (whole / "claims.csv").read_bytes()


@pytest.mark.full
def test_smoke_survives_kills_at_arbitrary_times(tmp_path):
    assert thinktwice(*SMOKE, "--out", tmp_path / "whole").returncode == 0
    for delay in (0, 0.1, 0.3, 0.7, 1.1, 1.7, 2.3, 3.1, 4.3):
        with start(tmp_path / "broken") as process:
            time.sleep(6 + delay)
            process.kill()
    assert thinktwice(*SMOKE, "--out", tmp_path / "broken").returncode == 0
    assert records(tmp_path / "broken") == records(tmp_path / "whole")


def test_a_folder_grows_by_chapter_and_refuses_other_settings(tmp_path):
    said = []
    tt.reproduce("smoke", ["sampling.vote"], out=tmp_path, say=said.append)
    first = records(tmp_path)
    with pytest.raises(tt.ThinktwiceError, match="questions was 40 and is now 41"):
        tt.reproduce("smoke", ["sampling.vote"], ["sampling.vote.questions=41"], tmp_path)
    tt.reproduce("smoke", ["sampling.vote", "self-knowledge.p-ik"], out=tmp_path, say=said.append)
    assert first.items() < records(tmp_path).items()
    assert sum(line.startswith("Running sampling/vote") for line in said) == 1
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    assert len(manifest["sources"]["models"]["pocket"]) == 64


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("score.score.model=poket", "Did you mean 'pocket'?"),
        ("score.score.task=sign", "Did you mean 'signs'?"),
        ("score.score.prompting.shots=500", "context of pocket holds 8,192"),
        ("score.score.prompting.max_tokens=9000", "context of pocket holds 8,192"),
        ("s2a.s2a.forms=[flattery]", "no prompts of the form 'flattery'"),
    ],
)
def test_a_mistake_in_a_late_case_stops_the_run_before_it_starts(
    tmp_path, monkeypatch, override, message
):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(tt.ThinktwiceError) as caught:
        tt.reproduce("smoke", overrides=[override], out=tmp_path / "run")
    assert message in str(caught.value)
    assert not (tmp_path / "run").exists()


def test_dry_run_lists_stages_and_downloads_and_writes_nothing(tmp_path):
    empty = {**OFFLINE, "HF_HOME": str(tmp_path / "hub"), "HF_HUB_CACHE": str(tmp_path / "hub")}
    done = thinktwice("reproduce", "--dry-run", cwd=tmp_path, env=empty)
    assert done.returncode == 0, done.stderr
    assert "score/score" in done.stdout and "minutes" in done.stdout
    assert "Downloads: HuggingFaceTB/SmolLM2-135M-Instruct (0.3 GB)" in done.stdout
    assert not (tmp_path / "runs").exists()


def test_help_and_mistakes_need_no_heavy_import():
    done, modules = imported_by("--help")
    assert "reproduce" in done.stdout and not modules & {"torch", "numpy", "pandas"}
    done, modules = imported_by("reproduce", "--profile", "quik")
    assert done.returncode == 1 and "torch" not in modules


@pytest.mark.parametrize(
    "arguments", [["reproduce", "--profil", "x"], ["eval"], ["repot"], ["report", "no"]]
)
def test_the_command_line_explains_in_one_line(arguments):
    done = thinktwice(*arguments)
    assert done.returncode == 1
    assert done.stderr.startswith("thinktwice: ") and done.stderr.count("\n") == 1


def test_the_recorded_report_rebuilds_without_torch(tmp_path):
    recorded = ROOT / "reproduce/results/quick"
    done, modules = imported_by("report", recorded, "--out", tmp_path)
    assert done.returncode == 0 and "torch" not in modules
    rebuilt = pd.read_csv(tmp_path / "claims.csv")
    pd.testing.assert_frame_equal(rebuilt, pd.read_csv(recorded / "claims.csv"), atol=1e-4)
    assert set(ledger(recorded).claim) >= SIX
    for text in (done.stdout, (tmp_path / "index.html").read_text()):
        assert "big-cities (suggests-wrong only)" in text


def test_telemetry_is_off_by_default():
    code = "import thinktwice, huggingface_hub.constants as c; assert c.HF_HUB_DISABLE_TELEMETRY"
    quiet = ("HF_HUB_DISABLE_TELEMETRY", "DISABLE_TELEMETRY", "DO_NOT_TRACK")
    env = {name: value for name, value in OFFLINE.items() if name not in quiet}
    assert subprocess.run([sys.executable, "-c", code], env=env, check=False).returncode == 0


def test_the_lessons_run_into_the_run_folder(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr("thinktwice.course.notebooks.execute", lambda *a: calls.append(a) or [ROOT])
    monkeypatch.setattr("thinktwice.experiments.reproduction.reproduce", lambda *_: tmp_path)
    main(["reproduce", "--profile", "smoke", "--set", "seed=4", "--notebooks"])
    assert calls == [(ROOT / "notebooks", tmp_path, "smoke", 4)]
    with pytest.raises(SystemExit, match="a profile and a seed"):
        main(["reproduce", "--only", "score", "--notebooks"])


@pytest.mark.parametrize(
    ("given", "expected"),
    [({}, "3000"), ({"GOMP_SPINCOUNT": "7"}, "7"), ({"OMP_WAIT_POLICY": "active"}, "None")],
)
def test_threads_spin_briefly_unless_the_user_says_otherwise(given, expected):
    code = "import os, thinktwice; print(os.environ.get('GOMP_SPINCOUNT'))"
    env = {k: v for k, v in OFFLINE.items() if k not in ("GOMP_SPINCOUNT", "OMP_WAIT_POLICY")}
    printed = subprocess.check_output([sys.executable, "-c", code], env=env | given, text=True)
    assert printed.strip() == expected
