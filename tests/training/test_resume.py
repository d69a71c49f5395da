import itertools
import math

import pytest
import torch
from training import rig
from training.rig import JOBS, before_each_step, flat, small_lm, weights

from thinktwice.errors import ThinktwiceError
from thinktwice.runs.workspace import PIECE, Workspace, derive_seed

OPTIONS = {"steps": 3, "schedule": "cosine", "warmup": 0.3, "weight_decay": 0.1}


class Interrupted(Exception):
    pass


def at_step(number, action):
    steps = itertools.count(1)
    return before_each_step(lambda optimizer: action(optimizer) if next(steps) == number else None)


def interrupt(_=None):
    raise Interrupted


def run_until(step, job, folder, **options):
    with pytest.raises(Interrupted), at_step(step, interrupt):
        job(small_lm(), folder, checkpoint_seconds=0, **options)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", JOBS)
@pytest.mark.parametrize("lora_rank", [0, 2], ids=["full", "lora"])
def test_an_interrupted_run_equals_an_unbroken_one(name, lora_rank, tmp_path, monkeypatch):
    for function in ("save", "load"):
        monkeypatch.setattr(torch, function, lambda *_, **__: pytest.fail("used a pickle"))
    job, folder, options = JOBS[name], tmp_path / "work", OPTIONS | {"lora_rank": lora_rank}
    unbroken = small_lm()
    history = job(unbroken, **options)

    run_until(2, job, folder, **options)
    # This stops in the second iteration or stage, where there is one.
    run_until(len(history) - 1, job, folder, **options)
    assert {path.suffix for path in contents(tmp_path)} <= {".safetensors", ".gz"}

    for steps_left in (1, 0):
        lm, steps = small_lm(), []
        with before_each_step(steps.append):
            assert job(lm, folder, **options) == history
        assert len(steps) == steps_left
        assert torch.equal(flat(weights(lm)), flat(weights(unbroken)))


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_a_loss_that_is_not_finite_stops_with_the_checkpoint_intact(job, tmp_path):
    run_until(2, job, tmp_path / "work", **OPTIONS)
    saved = contents(tmp_path)
    lm = small_lm()
    lm.model.model.norm.register_forward_hook(
        lambda _, __, output: output * math.nan if torch.is_grad_enabled() else None
    )
    with pytest.raises(ThinktwiceError, match="The loss is nan at step 2"):
        job(lm, tmp_path / "work", checkpoint_seconds=0, **OPTIONS)
    assert contents(tmp_path) == saved
    assert "forward" not in vars(lm.model)
    assert flat(weights(lm)).isfinite().all()


def test_a_gradient_that_is_not_finite_never_reaches_the_weights():
    lm = small_lm()
    before = flat(weights(lm))
    lm.model.model.norm.weight.register_hook(lambda gradient: gradient * math.inf)
    with pytest.raises(ThinktwiceError, match="gradient is not finite at step 1"):
        rig.run_sft(lm, steps=1)
    assert torch.equal(flat(weights(lm)), before)


def test_weights_that_are_not_finite_are_never_saved(tmp_path):
    def spoil(optimizer):
        optimizer.param_groups[0]["params"][0].data.fill_(math.inf)

    run_until(2, rig.run_sft, tmp_path / "work", **OPTIONS)
    saved = contents(tmp_path)
    with pytest.raises(ThinktwiceError, match="no longer finite"), at_step(1, spoil):
        rig.run_sft(small_lm(), tmp_path / "work", checkpoint_seconds=0, **OPTIONS)
    assert contents(tmp_path) == saved


def test_a_checkpoint_of_something_else_is_refused(tmp_path):
    folder = tmp_path / "work"
    history = rig.run_sft(small_lm(), folder)
    assert rig.run_sft(small_lm(), folder, micro_tokens=3) == history
    with pytest.raises(ThinktwiceError, match="trained with steps 2, not 5"):
        rig.run_sft(small_lm(), folder, steps=5)
    for shape in ({"num_hidden_layers": 3}, {"intermediate_size": 16}):
        with pytest.raises(ThinktwiceError, match="another model"):
            rig.run_sft(small_lm(**shape), folder)
    ((path, whole),) = contents(folder).items()
    path.write_bytes(whole[:-100])
    with pytest.raises(ThinktwiceError, match="is damaged"):
        rig.run_sft(small_lm(), folder)


def test_a_workspace_computes_each_piece_once(tmp_path):
    items, computed = range(2 * PIECE + 1), []

    def compute(piece):
        computed.append(piece[0])
        return interrupt() if len(computed) == 2 else [{"item": item} for item in piece]

    work = Workspace(tmp_path) / "job"
    with pytest.raises(Interrupted):
        work.map("rows", items, compute)
    assert work.map("rows", items, compute) == [{"item": item} for item in items]
    assert computed == [0, PIECE, PIECE, 2 * PIECE]


def test_derived_seeds_differ_and_fit_every_generator():
    seeds = {derive_seed(seed, part) for seed in range(30) for part in range(30)}
    assert len(seeds) == 900
    assert all(0 <= seed < 2**31 for seed in seeds)
