import pytest
import torch
from peft import AutoPeftModelForCausalLM
from training import rig
from training.rig import assert_close, flat, small_lm, weights
from transformers import AutoModelForCausalLM, AutoTokenizer

from thinktwice.lm import load
from thinktwice.training.policy import HEAD_FILE, Snapshot, make_trainable, save_model

IDS = torch.tensor([[1, 2, 2, 3, 1]])


@torch.no_grad()
def logits(model):
    return model(IDS).logits.float()


@pytest.fixture
def base(tmp_path):
    save_model(small_lm(), tmp_path / "base")
    return tmp_path / "base"


def trained(model, dtype="float32", **options):
    lm = load(model, dtype, "cpu")
    before = logits(lm.model)
    rig.run_sft(lm, learning_rate=0.01, **options)
    assert (logits(lm.model) - before).abs().max() > 0.05
    return lm


@pytest.mark.parametrize(
    ("lora_rank", "plain"), [(0, AutoModelForCausalLM), (2, AutoPeftModelForCausalLM)]
)
def test_a_saved_model_loads_with_and_without_thinktwice(lora_rank, plain, base, tmp_path):
    lm, out = trained(base, lora_rank=lora_rank), tmp_path / "out"
    save_model(lm, out)
    assert {path.suffix for path in out.iterdir()} <= {".json", ".safetensors", ".jinja"}
    assert (out / "adapter_config.json").exists() == bool(lora_rank)
    assert_close(logits(plain.from_pretrained(out)), logits(lm.model))
    assert_close(logits(load(out, "float32", "cpu").model), logits(lm.model))
    assert AutoTokenizer.from_pretrained(out).chat_template == rig.TEMPLATE


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_an_adapter_can_be_loaded_trained_further_and_saved_in_place(dtype, base, tmp_path):
    out = tmp_path / "out"
    save_model(trained(base, dtype, lora_rank=2), out)
    lm = trained(out, dtype, lora_rank=2)
    save_model(lm, out)
    assert_close(logits(load(out, dtype, "cpu").model), logits(lm.model))


def test_an_adapter_on_unsaved_weights_is_saved_with_them(base, tmp_path):
    lm = trained(base)
    rig.run_sft(lm, lora_rank=2)
    expected = logits(lm.model)
    save_model(lm, tmp_path / "out")
    assert_close(logits(load(tmp_path / "out", "float32", "cpu").model), expected)
    assert torch.equal(logits(lm.model), expected)


def test_saving_over_a_model_replaces_it_and_nothing_else(base):
    rig.train_knower(load(base, "float32", "cpu"), model="frozen")[0].save(base)
    (base / "notes.txt").write_text("mine")
    lm = trained(base, lora_rank=2)
    save_model(lm, base)
    assert_close(logits(load(base, "float32", "cpu").model), logits(lm.model))
    assert (base / "notes.txt").read_text() == "mine"
    assert not (base / HEAD_FILE).exists()


def test_lora_trains_the_adapter_alone_from_a_seeded_start():
    lm, twin, other = small_lm(), small_lm(), small_lm()
    for model, seed in ((lm, 0), (twin, 0), (other, 1)):
        make_trainable(model, 2, seed)
    before = weights(lm)
    assert torch.equal(flat(before), flat(weights(twin)))
    assert not torch.equal(flat(before), flat(weights(other)))
    rig.run_sft(lm, lora_rank=2)
    moved = {name for name, weight in weights(lm).items() if not weight.equal(before[name])}
    assert moved == {name for name in before if "lora_" in name}


@pytest.mark.parametrize("lora_rank", [0, 2])
def test_a_snapshot_is_the_model_as_it_was_not_the_base(lora_rank, base):
    lm = trained(base, lora_rank=lora_rank)
    snapshot, then = Snapshot(lm), logits(lm.model)
    rig.run_sft(lm, lora_rank=lora_rank)
    now = logits(lm.model)
    with snapshot.in_place():
        assert torch.equal(logits(lm.model), then)
    assert torch.equal(logits(lm.model), now)
    assert not torch.equal(now, then)
