"""vLLM beside a trainer. Where it is not installed, the tests run again with the CPU build."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import pytest
import torch
from commands import ROOT
from launching import torchrun
from lm import naive, peers
from training import rig

from thinktwice import ranks
from thinktwice.errors import ThinktwiceError
from thinktwice.lm import load, vllm
from thinktwice.methods import score
from thinktwice.tasks import Task
from thinktwice.training.policy import Snapshot, make_trainable

CPU = torch.device("cpu")
installed = pytest.mark.skipif(not find_spec("vllm"), reason="vLLM is not installed")


def train_score(lm, **changes):
    """Large steps on an arbitrary reward, so that a missed update would show."""

    def grader(response, problem):
        return sum(response.encode()) % 2 == 0

    task = Task.from_problems(rig.PROBLEMS, kind="number", instruction="", grader=grader)
    settings = rig.score_settings(learning_rate=0.01, **changes)
    return [
        row
        for rows in score.train(rig.solver_for(lm, task), rig.PROBLEMS, settings)
        for row in rows
    ]


def check_training(folder, **changes):
    lm = load(folder, "float32", engine="vllm")
    before = lm.logprobs(["12"], ["21"])[0]
    history = train_score(lm, **changes)
    assert abs(lm.logprobs(["12"], ["21"])[0] - before).max() > 0.1
    assert len(history) == 4 and all(row["sampler_gap"] < 0.005 for row in history)
    naive.assert_true_logprobs(lm.model, lm.sample(["12"], 4, max_tokens=4)[0], 0.01)
    assert lm.sample(["12"], temperature=3, max_tokens=2)  # Hotter than vLLM allows.
    return vllm.Engine.current


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return peers.save_model(tmp_path_factory.mktemp("vllm") / "model")


@pytest.mark.full
@pytest.mark.gpu
@installed
def test_in_process_score_samples_from_the_weights_that_it_trains(folder):
    assert check_training(folder) is check_training(folder, lora_rank=2)


@pytest.mark.full
@pytest.mark.gpu
@installed
def test_in_process_stale_weights_stop_the_run(folder):
    lm = load(folder, "float32", engine="vllm")
    make_trainable(lm, 0, 0)
    reference, first = Snapshot(lm), lm.sample(["12"], 4, max_tokens=4)
    with (
        mock.patch.object(lm, "_send_weights"),
        pytest.raises(ThinktwiceError, match="stale weights"),
    ):
        train_score(lm)
    with reference.in_place():
        again = lm.sample(["12"], 4, max_tokens=4)
    assert [s.token_ids for s in again[0]] == [s.token_ids for s in first[0]]


@pytest.mark.full
@pytest.mark.skipif(bool(find_spec("vllm")), reason="they run in this process")
def test_the_cpu_build_passes_those_and_the_contract():
    files = [__file__, Path(__file__).with_name("test_contract.py")]
    command = [sys.executable, "-m", "pytest", "--full", "-q", "--tb=short", *files]
    command += ["-k", "in_process or colocated or parallel", "-p", "no:cacheprovider"]
    done = subprocess.run(command, env=peers.with_vllm(), cwd=ROOT, capture_output=True, text=True)
    summary = done.stdout.splitlines()[-1]
    assert done.returncode == 0 and "skipped" not in summary, done.stdout[-6000:]


@pytest.mark.full
def test_two_ranks_train_beside_vllm_and_then_spread_a_model(folder):
    with torchrun(__file__, folder, env=peers.with_vllm()) as launcher:
        assert launcher.wait(timeout=1200) == 0


@pytest.mark.parametrize(
    ("engine", "device", "present", "used"),
    [
        (None, "cuda", True, True),
        (None, "cuda", False, False),
        (None, "cpu", True, False),
        ("transformers", "cuda", True, False),
        ("vllm", "cpu", True, True),
    ],
)
def test_vllm_is_chosen_on_cuda_when_it_is_installed(monkeypatch, engine, device, present, used):
    monkeypatch.delenv("THINKTWICE_ENGINE", raising=False)
    monkeypatch.setattr(vllm, "find_spec", lambda name: present)
    assert vllm.wanted(engine, torch.device(device)) == used


def test_a_large_model_is_spread_over_enough_gpus(monkeypatch):
    monkeypatch.setattr(vllm, "total_memory", lambda device: 80e9)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 8)
    assert [vllm.gpus_for(size * 2e9, CPU) for size in (8, 32, 70)] == [1, 2, 4]
    monkeypatch.setenv("THINKTWICE_TENSOR_PARALLEL", "3")
    with pytest.raises(ThinktwiceError, match="divide the 8 devices"):
        vllm.gpus_for(1, CPU)


def test_asking_for_a_missing_engine_is_one_line(monkeypatch):
    monkeypatch.setattr(vllm, "find_spec", lambda name: None)
    with pytest.raises(ThinktwiceError, match="not installed"):
        load("pocket", engine="vllm")
    with pytest.raises(ThinktwiceError, match="Did you mean 'vllm'"):
        load("pocket", engine="vlm")


if __name__ == "__main__":  # On each of two ranks.
    os.environ["ACCELERATE_USE_FSDP"] = "true"
    check_training(sys.argv[1], batch_size=3)
    os.environ["THINKTWICE_TENSOR_PARALLEL"] = "2"
    spread = load(sys.argv[1], "float32", engine="vllm")
    truth = load(sys.argv[1], "float32", engine="transformers")
    assert isinstance(spread, vllm.ParallelLM) and spread.team == ranks.size() == 2
    for group in spread.sample(["12", "21", "1"], 2, max_tokens=5):
        naive.assert_true_logprobs(truth.model, group, 0.01)
    naive.assert_close(*(lm.logprobs(["12"], ["21"])[0] for lm in (spread, truth)), 0.01)
