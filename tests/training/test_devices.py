"""Training on several processes, and on a GPU."""

import math

import pytest
import torch
from launching import torchrun
from safetensors.torch import load_file
from training import ranks, rig

from thinktwice.lm.hardware import best_device, fast_dtype
from thinktwice.training.policy import trainable

needs_gpu = pytest.mark.skipif(best_device().type == "cpu", reason="there is no GPU")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Reads what each of two processes saved under a name."""
    out = tmp_path_factory.mktemp("ranks")
    with torchrun(ranks.__file__, out) as launcher:
        assert launcher.wait(timeout=900) == 0
    return lambda name: [load_file(out / f"{name}-{rank}") for rank in (0, 1)]


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    results = ranks.run_all(tmp_path_factory.mktemp("alone"))
    return {key: value for key, value in results.items() if not key.endswith("sharded")}


@pytest.mark.full
@pytest.mark.parametrize("kind", ["ddp", "fsdp"])
def test_two_processes_train_as_one_does(saved, alone, kind):
    first, second = saved(kind)
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    for key in [key for key in first if key.endswith("sharded")]:
        assert first.pop(key) == (kind == "fsdp" and "lora" not in key)
    # Adam magnifies the rounding in a gradient that is nearly zero. A step moves a weight by 1e-3.
    torch.testing.assert_close(first, alone, rtol=1e-3, atol=1e-4)


@pytest.mark.full
@pytest.mark.parametrize("kind", ["ddp", "fsdp"])
def test_two_processes_resume_and_train_in_half_precision(saved, kind):
    extras, _ = saved(f"{kind}-extras")
    assert torch.equal(extras["resumed"], saved(kind)[0]["score-uneven/weights"])
    single = ranks.train(rig.run_pik, None, dtype=torch.bfloat16)["loss"]
    torch.testing.assert_close(extras["half"], single, rtol=0.02, atol=0)


@pytest.mark.full
def test_two_processes_choose_an_epoch_and_save_as_one_does(saved, tmp_path):
    best, read = ranks.best_epoch(tmp_path / "best"), ranks.train_and_save(tmp_path / "saved")
    for extras in (*saved("ddp-extras"), *saved("fsdp-extras")):
        torch.testing.assert_close(extras["best"], best, rtol=1e-3, atol=1e-4)
        torch.testing.assert_close(extras["saved"], read, rtol=0, atol=0.01)


@pytest.mark.full
def test_two_processes_share_each_call_and_both_get_all_of_it(saved):
    single = ranks.asked()
    everything = single.pop("drawn-here")
    for found in saved("asked"):
        assert found.pop("drawn-here") == everything / 2
        torch.testing.assert_close(found, single)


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
