"""Checks before long work, failures along the way, launchers, and the forecast."""

import json
import os
import runpy
import shutil
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import pandas as pd
import psutil
import pytest
import torch
from commands import ROOT
from launching import ENVIRONMENT, free_port, running, torchrun

import thinktwice as tt
from thinktwice.cli import main
from thinktwice.experiments import preflight, resources, studies
from thinktwice.experiments.profile import load_profile
from thinktwice.runs import RunFolder

TWO = ["sampling.vote", "self-knowledge.p-true"]
SMALL = ["*.*.questions=4"]


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))


@pytest.mark.parametrize(("profile", "hardware"), [("colab", "one T4"), ("paper", "8 H100s")])
def test_a_full_size_profile_is_forecast_offline(profile, hardware, capsys):
    main(["reproduce", "--profile", profile, "--dry-run"])
    printed, plan = capsys.readouterr().out, load_profile(profile)
    assert f"Estimated on {hardware}" in printed
    assert all(name in printed for name in [*plan.models, *dict(plan.cases())])


def test_a_model_of_unknown_size_is_forecast_and_a_slip_is_caught(capsys):
    command = ["reproduce", "--profile", "smoke", "--dry-run", "--set"]
    main([*command, "sampling.vote.model=someone/phi-mini"])
    assert "until they are downloaded: someone/phi-mini." in capsys.readouterr().out
    with pytest.raises(SystemExit, match="Did you mean 'pocket'"):
        main([*command, "sampling.vote.model=poket"])


def test_the_table_of_memory_and_time_is_the_forecast():
    script = runpy.run_path(str(ROOT / "reproduce/update_forecast.py"))
    assert script["table"]() in script["PAGE"].read_text(), "Run reproduce/update_forecast.py"


def test_every_gated_model_is_named_at_once(monkeypatch, tmp_path):
    from huggingface_hub.errors import GatedRepoError

    def refuse(*_, **__):
        raise GatedRepoError("", response=SimpleNamespace(headers={}, request=None))

    monkeypatch.setattr("huggingface_hub.snapshot_download", refuse)
    with pytest.raises(tt.ThinktwiceError, match="hf auth login") as caught:
        tt.reproduce("paper", out=tmp_path / "run")
    assert all(repr(model) in str(caught.value) for model in load_profile("paper").models)


@pytest.mark.parametrize(("free", "message"), [(2**30, "HF_HOME"), (2**36, "--out")])
def test_a_small_disk_is_found_before_any_download(monkeypatch, tmp_path, free, message):
    plan = load_profile("smoke", ["scpo"], ["scpo.scpo.model=someone/model-8B"])
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=free))
    with pytest.raises(tt.ThinktwiceError, match=message):
        resources.check_disk(plan, tmp_path / "run")


@pytest.mark.parametrize(
    ("model", "settings", "ranks", "message"),
    [
        ("70B", ["scpo.scpo.method.training.lora_rank=16"], 1, "adapter for .* dtype=nf4"),
        ("70B", ["scpo.scpo.method.training.lora_rank=16", "dtype=nf4"], 1, None),
        ("8B", [], 1, "lora_rank=16 .* FSDP"),
        ("8B", [], 8, None),
        ("32B", [], 8, "use more GPUs"),
    ],
)
def test_a_small_gpu_is_found_before_any_download(monkeypatch, model, settings, ranks, message):
    monkeypatch.setattr("thinktwice.lm.hardware.best_device", lambda: torch.device("cuda"))
    monkeypatch.setattr("thinktwice.lm.hardware.find_spec", lambda name: True)
    monkeypatch.setattr(preflight, "free_memory", lambda device: 80e9)
    monkeypatch.setattr("thinktwice.ranks.launched", lambda: ranks)
    monkeypatch.setenv("ACCELERATE_USE_FSDP", "true")
    overrides = [f"scpo.scpo.model=someone/model-{model}", "dtype=bfloat16", *settings]
    plan = load_profile("smoke", ["scpo"], overrides)
    if message:
        with pytest.raises(tt.ThinktwiceError, match=message):
            resources.check_gpu_memory(plan)
    else:
        assert resources.check_gpu_memory(plan) is None


def test_a_failed_case_leaves_the_others_to_run_and_sets_the_exit_status(monkeypatch, tmp_path):
    def fail(case, trial):
        raise torch.OutOfMemoryError

    command = ["reproduce", "--profile=smoke", f"--set={SMALL[0]}", f"--out={tmp_path}"]
    command += [f"--only={name}" for name in TWO]
    built = []
    monkeypatch.setattr("thinktwice.report.build_report", built.append)
    with monkeypatch.context() as patch:
        patch.setitem(studies.STUDIES, "vote", studies.STUDIES["vote"]._replace(run=fail))
        with pytest.raises(SystemExit, match=r"1 of 2 cases failed.*vote: .*not enough memory"):
            main(command)
    assert RunFolder(tmp_path).stages == ["self-knowledge/p-true/results"] and built
    main(command)
    assert RunFolder(tmp_path).finished("sampling/vote/results")


def test_a_run_goes_on_with_other_settings_for_memory(tmp_path):
    for tokens in (512, 64):
        plan = load_profile("smoke", ["scpo"], [f"scpo.scpo.method.training.micro_tokens={tokens}"])
        with tt.runs.Run.open(tmp_path, plan.settings(), {}) as run:
            assert run.stage("first", lambda: [{"tokens": tokens}]) == [{"tokens": 512}]  # noqa: B023


def test_the_slurm_script_launches_every_node_and_requeues_itself(tmp_path):
    """Slurm's commands are stood in for by scripts that write down what they were asked."""
    scripts = {
        "scontrol": f'[ "$1" = show ] && echo 127.0.0.1 || echo "$@" > {tmp_path}/requeued',
        "srun": 'shift; SLURM_NODEID=1 exec "$@"',
        "python": f'cd {tmp_path}; echo "$@" > draft; mv draft launched; exec sleep 60',
    }
    for name, script in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    slurm = {"SLURM_JOB_ID": "7", "SLURM_NNODES": "2", "SLURM_JOB_NODELIST": "-"}
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "PYTHON_WITH_TORCH": "python", **slurm}
    with running([ROOT / "reproduce/slurm.sh", "--profile", "paper"], env=env) as job:
        wait_for(job, tmp_path, "launched")
        children = psutil.Process(job.pid).children()
        job.send_signal(signal.SIGUSR1)
        assert job.wait(timeout=30) == 0
    for child in children:
        child.kill()
    assert (tmp_path / "requeued").read_text() == "requeue 7\n"

    from accelerate.commands.launch import launch_command_parser

    asked = launch_command_parser().parse_args((tmp_path / "launched").read_text().split()[2:])
    assert (asked.machine_rank, asked.num_machines, asked.num_processes) == (1, 2, 16)
    assert asked.module and (ROOT / asked.config_file).exists()
    assert asked.training_script_args == ["reproduce", "--profile", "paper"]


def wait_for(process, folder, pattern):
    while not any(folder.glob(pattern)):
        assert process.poll() is None, f"it ended before {pattern} appeared"
        time.sleep(0.01)


@pytest.mark.full
def test_two_ranks_survive_a_kill_and_record_what_one_does(tmp_path):
    """It starts under `accelerate launch` with FSDP, and goes on under torchrun with DDP."""
    one, two = tmp_path / "one", tmp_path / "two"
    command = [
        "reproduce",
        "--profile=smoke",
        "--set=score.score.method.training.checkpoint_seconds=0",
    ]
    command += [f"--only={name}" for name in [*TWO, "self-knowledge.p-ik", "s2a", "score"]]
    launch = [sys.executable, "-m", "accelerate.commands.launch", "--num_processes=2"]
    launch += [f"--config_file={ROOT}/reproduce/accelerate/fsdp.yaml"]
    launch += ["--main_process_ip=127.0.0.1", f"--main_process_port={free_port()}"]
    with running([*launch, "-m", "thinktwice", *command, "--out", two]) as launcher:
        wait_for(launcher, two, "work/score/**/stage-1*/*.safetensors")
        workers = [p for p in psutil.Process(launcher.pid).children() if "RANK" in p.environ()]
        assert [p.environ()["ACCELERATE_USE_FSDP"] for p in workers] == ["true"] * 2
        max(workers, key=lambda p: p.environ()["RANK"]).kill()
        assert launcher.wait(timeout=120) != 0
        assert not psutil.wait_procs(workers, timeout=10)[1]
    assert not RunFolder(two).finished("score/score/results")

    options = {"stdout": subprocess.PIPE, "text": True, "env": ENVIRONMENT}
    with torchrun("-m", "thinktwice", *command, "--out", two, **options) as launcher:
        printed = launcher.communicate(timeout=900)[0]
    assert launcher.returncode == 0
    assert (
        printed.count("Running") == printed.count("Running score") == printed.count("Report:") == 1
    )
    assert (
        json.loads((two / "manifest.json").read_text())["environment"]["hardware"]["processes"] == 2
    )

    main([*command, "--out", str(one)])
    one, two = RunFolder(one), RunFolder(two)
    assert one.stages == two.stages
    for stage in one.stages:
        # A head's fit magnifies rounding, and its search may take another number of steps.
        if stage != "self-knowledge/p-ik/training":
            pd.testing.assert_frame_equal(one.rows(stage), two.rows(stage), atol=2e-3, obj=stage)
