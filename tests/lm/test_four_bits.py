"""Four-bit weights, and models with no weights at all."""

import pytest
import torch
from lm import naive, peers
from lm.test_loading import drop_a_weight, save_adapter
from training import rig

from thinktwice.errors import ThinktwiceError
from thinktwice.lm import load, sizes
from thinktwice.lm.outline import outline
from thinktwice.training.policy import make_trainable, save_model

PAIR = [(1, 2, 3)], [(1, 0)]


@pytest.fixture
def folder(tmp_path):
    return peers.save_model(tmp_path / "base")


def test_a_four_bit_model_is_close_and_learns_through_an_adapter(folder, device):
    if device == "mps":
        pytest.skip("bitsandbytes is for CUDA and the CPU")
    pytest.importorskip("bitsandbytes")
    lm, exact = (load(folder, dtype, device, "transformers") for dtype in ("nf4", "float32"))
    assert lm.model.get_memory_footprint() < exact.model.get_memory_footprint() / 2
    logits = torch.stack([model.next_token_logits("12") for model in (lm, exact)])
    assert 0.8 < torch.corrcoef(logits)[0, 1] < 0.9999 and not lm.exact
    with pytest.raises(ThinktwiceError, match="lora_rank"):
        make_trainable(lm, 0, 0)

    before = lm.logprobs(*PAIR)[0].sum()
    rig.run_sft(lm, steps=4, lora_rank=2, learning_rate=0.01, activation_checkpointing=True)
    assert lm.logprobs(*PAIR)[0].sum() > before + 1
    save_model(lm, folder.with_name("adapter"))
    again = load(folder.with_name("adapter"), "nf4", device)
    naive.assert_close(again.logprobs(*PAIR)[0], lm.logprobs(*PAIR)[0], 0.05)


def test_an_outline_holds_no_weights_and_still_finds_what_is_missing(folder):
    model = load(folder, "float32", "cpu", "transformers").model
    count = model.num_parameters()
    save_adapter(model, folder, adapter := folder.with_name("adapter"))
    for name in (folder, adapter):
        lm = outline(name)
        assert all(weight.is_meta for weight in lm.model.parameters())
        assert hasattr(lm.model, "peft_config") == (name == adapter)
        assert sizes.count_parameters(str(name)) == count and lm.encode(["12"])
    drop_a_weight(folder / "model.safetensors")
    with pytest.raises(ThinktwiceError, match="missing or of the wrong shape"):
        outline(folder)


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("Qwen/Qwen2.5-1.5B-Instruct", 1.5e9),
        ("meta-llama/Llama-2-70b-chat-hf", 70e9),
        ("mistralai/Mixtral-8x7B-v0.1", 56e9),
        ("someone/SmolLM2-135M-4bit", 135e6),
        ("someone/phi-4bit", None),
    ],
)
def test_a_size_is_read_from_a_name(name, count):
    assert sizes.count_parameters(name) == count
