"""Training on several processes, and on a GPU."""

import math
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from training import ranks, rig

from thinktwice.lm.hardware import best_device, fast_dtype
from thinktwice.training.policy import trainable

needs_gpu = pytest.mark.skipif(best_device().type == "cpu", reason="there is no GPU")


@pytest.mark.full
def test_two_processes_train_as_one_does(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    launch += ["--master-addr=127.0.0.1", f"--master-port={port}", ranks.__file__, str(tmp_path)]
    environment = os.environ | {
        "PYTHONPATH": str(Path(__file__).parents[1]),
        "CUDA_VISIBLE_DEVICES": "",
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        "OMP_NUM_THREADS": "1",
    }
    with subprocess.Popen(launch, env=environment) as launcher:
        try:
            assert launcher.wait(timeout=600) == 0
        finally:
            launcher.terminate()  # Unlike a kill, this lets it stop its workers.

    first, second = (load_file(tmp_path / f"rank-{rank}.safetensors") for rank in (0, 1))
    alone = ranks.run_all(tmp_path / "alone")
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    # Adam magnifies the rounding in a gradient that is nearly zero. A step moves a weight by 1e-3.
    torch.testing.assert_close(first, alone, rtol=1e-3, atol=1e-4)


@pytest.mark.gpu
@needs_gpu
@pytest.mark.parametrize("job", rig.JOBS.values(), ids=rig.JOBS)
@pytest.mark.parametrize("lora_rank", [0, 2], ids=["full", "lora"])
@pytest.mark.parametrize("precision", ["native", "float16"])
def test_each_trainer_learns_on_a_gpu(job, lora_rank, precision, tmp_path):
    device = best_device()
    if device.type == "cuda":  # The last one, which is not where `Trainer` would put the model.
        device = torch.device("cuda", torch.cuda.device_count() - 1)
    dtype = fast_dtype(device) if precision == "native" else torch.float16
    lm, restored, untrained = (rig.small_lm(dtype=dtype, device=device) for _ in range(3))
    history = job(lm, tmp_path / "work", steps=3, lora_rank=lora_rank)

    assert all(math.isfinite(row["loss"]) for row in history)
    assert lm.model.device == untrained.model.device
    assert {weight.dtype for weight in trainable(lm.model).values()} == {torch.float32}
    assert (lm.next_token_logits("12") - untrained.next_token_logits("12")).abs().max() > 1e-3
    assert all(map(math.isfinite, lm.sample(["12"], max_tokens=4)[0][0].logprobs))
    assert job(restored, tmp_path / "work", steps=3, lora_rank=lora_rank) == history
    assert torch.equal(rig.flat(rig.weights(restored)), rig.flat(rig.weights(lm)))


@pytest.mark.gpu
@needs_gpu
def test_a_p_ik_head_reads_the_same_on_a_gpu():
    here, there = (
        rig.train_knower(rig.small_lm(device=device), model="frozen")[0].p_ik(rig.QUESTIONS)
        for device in ("cpu", best_device())
    )
    assert there == pytest.approx(here, abs=0.02)
