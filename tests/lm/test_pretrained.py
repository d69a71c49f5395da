"""A real checkpoint, with its real tokenizer and template."""

import pytest
from lm import naive

from thinktwice.lm import Sampler, load

pytestmark = pytest.mark.full
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTION = "What is the capital of France?"


def test_float32_equals_generate(device):
    lm = load(SMOL, "float32", device)
    samples = [s for (s,) in lm.sample([QUESTION, "Count to three."], temperature=0, max_tokens=8)]
    assert [s.token_ids for s in samples] == [naive.greedy(lm, s.prompt_ids, 8) for s in samples]
    naive.assert_true_logprobs(lm.model, samples, tolerance=1e-3)


def test_the_hardwares_own_precision_holds_a_conversation(device):
    lm = load(SMOL, device=device)
    (group,) = lm.converse([QUESTION], ["And of Italy?"], 16, Sampler(0.3), max_tokens=64, stop=".")
    assert sum("Paris" in first.text and "Rome" in second.text for first, second in group) >= 12
    first, second = group[0]
    turns = [("user", QUESTION), ("assistant", first.text + "."), ("user", "And of Italy?")]
    assert second.prompt_ids == lm.chat.encode([{"role": r, "content": c} for r, c in turns])
