"""Mistakes get one clear line."""

import math

import numpy as np
import pytest
import torch
from tiny import tiny_lm

from thinktwice.errors import ThinktwiceError
from thinktwice.lm import Raw

LM = tiny_lm()


@pytest.mark.parametrize(
    ("name", "values"),
    {
        "n": [0, 1.5, "2"],
        "max_tokens": [0, None],
        "temperature": [-1, math.nan, math.inf, "hot"],
        "top_k": [-1, 1.5, None],
        "top_p": [0, 1.1, math.nan],
        "min_p": [-0.1, 2],
        "seed": [None, 0.5],
        "stop": ["", ["a", ""], [2]],
    }.items(),
)
def test_impossible_settings_are_named(name, values):
    for value in values:
        with pytest.raises(ThinktwiceError, match=rf"\b{name} .*must be.*\Z"):
            LM.sample(["a"], **{name: value})


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("sample", ["hello"], "list of prompts"),
        ("sample", [None], "list of prompts"),
        ("sample", [[None]], "A prompt is text"),
        ("sample", [[b"bytes"]], "A prompt is text"),
        ("sample", [[[1.5]]], "A prompt is text"),
        ("sample", [[np.ones((2, 2), int)]], "A prompt is text"),
        ("sample", [[{"role": "user", "content": "a"}]], "A prompt is text"),
        ("sample", [[[{"role": "user", "content": None}]]], "A prompt is text"),
        ("sample", [["a", []]], "Prompt 2 is empty"),
        ("sample", [[Raw("")]], "Prompt 1 is empty"),
        ("sample", [[[259]]], "outside 0 to 258"),
        ("sample", [[[-1]]], "outside 0 to 258"),
        ("converse", [["a"], "Again."], "list of follow-ups"),
        ("logprobs", [["a"], ["b", "c"]], "1 prompts but 2 completions"),
        ("logprobs", [["a"], [""]], "Completion 1 is empty"),
        ("logprobs", [["a"], [[1.5]]], "neither text nor"),
        ("logprobs", [["a"], [[259]]], "outside 0 to 258"),
        ("logprobs", [["a"], ["b"], 0], "temperature above 0"),
        ("choice_probs", [["a"], "AB"], "list of completions"),
    ],
)
def test_malformed_input_is_refused(method, arguments, message):
    with pytest.raises(ThinktwiceError, match=message) as error:
        getattr(LM, method)(*arguments)
    assert "\n" not in str(error.value)


def test_text_may_come_as_an_array_or_a_subclass():
    assert LM.encode(np.array(["a", "b"])) == LM.encode(["a", "b"])
    assert LM.encode([[{"role": "user", "content": Raw("a")}]]) == LM.encode(["a"])


def test_no_prompts_give_no_results():
    assert LM.sample([]) == LM.logprobs([], []) == LM.hidden_states([]) == []
    assert LM.choice_probs([], ["a", "b"]).shape == (0, 2)


@pytest.mark.parametrize(
    "convert", [torch.tensor, lambda ids: np.array(ids, np.uint8), lambda ids: [*np.uint64(ids)]]
)
def test_ids_may_come_as_arrays(convert):
    assert LM.sample([convert([5, 6])], max_tokens=3) == LM.sample([[5, 6]], max_tokens=3)
    np.testing.assert_array_equal(LM.logprobs(["a"], [convert([7])]), LM.logprobs(["a"], [[7]]))


@pytest.mark.parametrize("model_type", ["llama", "granite"])
@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_a_broken_model_gives_an_error_and_not_garbage(model_type, bad, device):
    lm = tiny_lm(model_type)
    lm.model.to(device).lm_head.register_forward_hook(
        lambda _, __, logits: logits.index_fill(-1, torch.tensor([100], device=device), bad)
    )
    for options in ({}, {"temperature": 0}, {"top_p": 0.5, "top_k": 5}):
        with pytest.raises(ThinktwiceError, match="not a number"):
            lm.sample(["a"], **options)
    with pytest.raises(ThinktwiceError, match="not a number"):
        lm.choice_probs(["a"], ["b"])
    lm.model.model.norm.weight.data.fill_(math.nan)
    for read in (lm.hidden_states, lambda prompts: lm.next_token_logits(*prompts)):
        with pytest.raises(ThinktwiceError, match="not a number"):
            read(["a"])
    assert lm.model.config._attn_implementation == "sdpa"
