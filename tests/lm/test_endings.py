"""Where an answer ends, on the fast path and through `generate`."""

import pytest
import torch
from lm import naive
from tiny import tiny_lm

from thinktwice.errors import ThinktwiceError
from thinktwice.lm import LocalLM, Raw

pytestmark = pytest.mark.parametrize("model_type", ["llama", "granite"])


def recite(lm, text, **options):
    """Sample one answer from a model that is made to write `text`."""
    script = iter(lm.tokenizer.encode(text, add_special_tokens=False))

    def force(_layer, _inputs, logits):
        return torch.full_like(logits, -1e4).index_fill(-1, torch.tensor(next(script)), 0)

    with lm.model.lm_head.register_forward_hook(force):
        return lm.sample(["Go."], **options)[0][0]


@pytest.mark.parametrize(
    ("stop", "written", "text", "unwritten"),
    [
        ("\nQ:", "4\nQ\nQ:", "4\nQ", " more"),
        ("。", "答案。", "答案", "再"),
        (["bcd", "cd", "z"], "abcd", "a", "z"),
        ("a", "a", "", "b"),
        ("ab", "xa<|im_start|><|im_start|>b", "x", "cd"),
        ("\ufffd!", "€!€!<|im_end|>", "€!€!", "x"),
        ("never", "done<|im_end|>", "done", "never"),
    ],
)
def test_an_answer_ends_at_the_token_that_completes_a_stop(
    model_type, stop, written, text, unwritten
):
    lm = tiny_lm(model_type)
    sample = recite(lm, written + unwritten, stop=stop)
    assert (sample.text, sample.finish_reason) == (text, "stop")
    assert lm.tokenizer.decode(sample.token_ids) == written
    assert len(sample.logprobs) == len(sample.token_ids)


@pytest.mark.parametrize("end", ["<|im_end|>", "<|endoftext|>", "!"])
def test_every_end_id_is_honoured(model_type, end):
    lm = tiny_lm(model_type, eos_token_id=0)
    lm.model.generation_config.eos_token_id = [lm.tokenizer.convert_tokens_to_ids("!")]
    sample = recite(LocalLM(lm.model, lm.tokenizer), f"ok{end}more", max_tokens=3)
    assert (sample.text, sample.finish_reason, len(sample.token_ids)) == ("ok", "stop", 3)


def test_the_token_budget_cuts_an_answer_off(model_type):
    sample = recite(tiny_lm(model_type), "abcdef", max_tokens=3)
    assert (sample.text, sample.finish_reason, sample.cut_off) == ("abc", "length", True)


def test_the_context_bounds_each_answer(model_type):
    lm = tiny_lm(model_type, max_position_embeddings=16)
    samples = [s for (s,) in lm.sample([(5,) * 15, (5,) * 12, (6,)], max_tokens=10**9)]
    assert [(len(s.token_ids), s.cut_off) for s in samples] == [(1, True), (4, True), (15, True)]
    naive.assert_true_logprobs(lm.model, samples)
    ((turns,),) = lm.converse([(5,) * 10], [Raw("!")], max_tokens=4)
    assert [len(turn.token_ids) for turn in turns] == [4, 1]
    with pytest.raises(ThinktwiceError, match=r"Prompt 2 has 16 tokens.* holds 16"):
        lm.sample([(5,), (5,) * 16])
    with pytest.raises(ThinktwiceError, match="needs room for 6 more"):
        lm.converse([(5,) * 11], [Raw("!")], max_tokens=4)
    with pytest.raises(ThinktwiceError, match="17 tokens"):
        lm.logprobs([(5,) * 15], [(5, 5)])


def test_the_checkpoints_generation_config_changes_nothing(model_type):
    lm = tiny_lm(model_type)
    wanted = lm.sample(["a", "b"], 3, max_tokens=6)
    shipped = lm.model.generation_config
    shipped.update(
        do_sample=True,
        temperature=0.1,
        top_k=1,
        top_p=0.1,
        repetition_penalty=9.0,
        no_repeat_ngram_size=1,
        num_beams=2,
        max_new_tokens=2,
        forced_eos_token_id=2,
        suppress_tokens=list(range(3, 100)),
    )
    assert LocalLM(lm.model, lm.tokenizer).sample(["a", "b"], 3, max_tokens=6) == wanted
    assert lm.model.generation_config is shipped
