"""What every trainer owes its user."""

import copy
import logging
import math

import pytest
import torch
from training import rig
from training.rig import JOBS, assert_close, flat, recorded_gradients, small_lm, weights

from thinktwice.errors import ThinktwiceError
from thinktwice.lm.forward import supports_trees
from thinktwice.training.likelihood import Target, fine_tune
from thinktwice.training.policy import trainable
from thinktwice.training.trainer import plan_batches

every_job = pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
full_and_lora = pytest.mark.parametrize("lora_rank", [0, 2], ids=["full", "lora"])
# OPT is not served as a tree, and its layers apply dropout themselves.
OPT = {"model_type": "opt", "ffn_dim": 48, "word_embed_proj_dim": 32, "init_std": 0.1}


def first_gradients(job, lm, **changes):
    with recorded_gradients(lm) as steps:
        job(lm, steps=1, max_grad_norm=0, **changes)
    assert flat(steps[0]).norm() > 1e-3
    return steps[0]


@pytest.mark.parametrize(
    "config",
    [{"attention_dropout": 0.5}, {"model_type": "gpt2"}, OPT],
    ids=["llama", "gpt2", "opt"],
)
@pytest.mark.parametrize("checkpointing", [False, True])
def test_fine_tuning_has_the_naive_gradient_with_dropout_off(config, checkpointing):
    targets = [target for conversation in rig.CONVERSATIONS for target in conversation]
    prompts, completions, scales = zip(*targets, strict=True)
    model = small_lm(**config).model
    loss = -(torch.tensor(scales) * rig.naive_logprobs(model, prompts, completions)).sum() / 5

    lm = small_lm(**config)
    lm.model.train()
    found = first_gradients(rig.run_sft, lm, batch_size=5, activation_checkpointing=checkpointing)
    assert_close(found, rig.gradients_of(loss, model))


@every_job
@full_and_lora
def test_saving_memory_changes_no_gradient(job, lora_rank):
    expected = first_gradients(job, small_lm(), lora_rank=lora_rank)
    for saving in ({"micro_tokens": 1}, {"activation_checkpointing": True}):
        assert_close(first_gradients(job, small_lm(), lora_rank=lora_rank, **saving), expected)


@pytest.mark.parametrize(
    ("options", "passes"),
    [({}, 1), ({"activation_checkpointing": True}, 2), ({"micro_tokens": 1}, 5)],
)
def test_memory_settings_take_effect(options, passes):
    lm, calls = small_lm(), []
    lm.model.model.layers[0].input_layernorm.register_forward_hook(lambda *_: calls.append(1))
    fine_tune(
        lm, [[Target((1,) * n, (2, 0))] for n in range(1, 6)], rig.training(batch_size=5, **options)
    )
    assert len(calls) == passes


@every_job
def test_a_model_without_tree_attention_trains(job):
    lm = small_lm(**OPT)
    before = flat(weights(lm))
    assert not supports_trees(lm.model)
    assert all(math.isfinite(row["loss"]) for row in job(lm, steps=1))
    assert not torch.equal(flat(weights(lm)), before)


@every_job
@full_and_lora
def test_bfloat16_keeps_float32_master_weights_and_still_samples(job, lora_rank):
    lm, products = small_lm(dtype=torch.bfloat16), set()
    layer = lm.model.model.layers[0].mlp.up_proj
    layer.register_forward_hook(lambda _, __, output: products.add(output.dtype))
    job(lm, steps=1, lora_rank=lora_rank)

    assert {weight.dtype for weight in trainable(lm.model).values()} == {torch.float32}
    assert layer.weight.dtype == (torch.bfloat16 if lora_rank else torch.float32)
    ((sample,),) = lm.sample(["12"], max_tokens=4)
    assert all(map(math.isfinite, sample.logprobs))
    assert products == {torch.bfloat16}


def test_an_update_too_small_for_bfloat16_is_kept():
    lm = small_lm(dtype=torch.bfloat16)
    rig.run_sft(lm, steps=1, learning_rate=1e-5)
    assert (lm.model.model.norm.weight - 1).abs().max().item() == pytest.approx(1e-5, rel=0.05)


@every_job
def test_training_leaves_no_trace_but_the_weights(job, tmp_path, monkeypatch, capfd, caplog):
    def state(lm):
        model = lm.model
        patched = [(set(vars(m)), len(m._forward_hooks), m.training) for m in model.modules()]
        configs = model.config.to_dict(), model.generation_config.to_dict()
        names = list(model.state_dict()), model.config._attn_implementation
        return copy.deepcopy((patched, configs, names, lm.tokenizer.special_tokens_map))

    reports = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CI", raising=False)  # TRL keeps quiet there anyway.
    monkeypatch.setattr(
        "trl.trainer.base_trainer.send_telemetry", lambda *a, **k: reports.append(k)
    )
    monkeypatch.setattr(logging.getLogger("transformers"), "propagate", True)
    lm = small_lm(eos_token_id=None)
    before = state(lm)
    job(lm, steps=1, activation_checkpointing=True)

    assert state(lm) == before
    assert (reports, caplog.messages, list(tmp_path.iterdir())) == ([], [], [])
    assert capfd.readouterr() == ("", "")
    assert all(weight.grad is None for weight in lm.model.parameters())
    ids = torch.tensor([[1, 2, 1]])
    generated = lm.model.generate(ids, max_new_tokens=1, do_sample=False)
    assert generated[0, -1] == lm.model(ids).logits[0, -1].argmax()


@pytest.mark.parametrize(
    ("schedule", "warmup", "expected"),
    [
        ("constant", 0, [1, 1, 1, 1]),
        ("constant", 0.5, [1 / 3, 2 / 3, 1, 1]),
        ("linear", 0, [1, 3 / 4, 1 / 2, 1 / 4]),
        ("cosine", 0.25, [1 / 2, 1, 3 / 4, 1 / 4]),
    ],
)
def test_no_step_of_a_schedule_is_wasted(schedule, warmup, expected):
    rates = []
    with rig.before_each_step(lambda optimizer: rates.append(optimizer.param_groups[0]["lr"])):
        rig.run_sft(small_lm(), steps=4, schedule=schedule, warmup=warmup)
    assert rates == pytest.approx([1e-3 * share for share in expected])


def test_each_epoch_sees_every_example_once_in_a_new_order():
    batches = plan_batches(10, rig.training(epochs=2), seed=0)
    first, second = ([i for batch in part for i in batch] for part in (batches[:3], batches[3:]))
    assert [len(batch) for batch in batches] == [4, 4, 2] * 2
    assert sorted(first) == sorted(second) == list(range(10))
    assert first != second
    assert plan_batches(10, rig.training(steps=4), seed=0) == batches[:4]
    assert plan_batches(10, rig.training(epochs=2), seed=1) != batches


@pytest.mark.parametrize(
    ("conversations", "message"),
    [
        ([], "nothing to train on"),
        ([[Target((), (1, 0))]], "has 0 and 2"),
        ([[Target((1,), ())]], "has 1 and 0"),
        ([[Target((1,) * 2048, (0,))]], "fit in 2,048 tokens"),
    ],
)
def test_bad_examples_are_explained(conversations, message):
    with pytest.raises(ThinktwiceError, match=message):
        fine_tune(small_lm(), conversations, rig.training())


def test_a_missing_logger_is_explained(monkeypatch):
    monkeypatch.setattr("thinktwice.training.tracking.find_spec", lambda name: None)
    with pytest.raises(ThinktwiceError, match="pip install trackio"):
        rig.run_sft(small_lm(), report_to=["trackio"])
