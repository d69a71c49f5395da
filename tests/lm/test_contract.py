"""What every back end promises, checked against the plain forward pass of the same weights."""

from importlib.util import find_spec
from unittest import mock

import numpy as np
import pytest
import torch
from lm import naive, peers
from transformers import GenerationConfig

from thinktwice.errors import ThinktwiceError
from thinktwice.lm import Raw, Sampler, distribution, load, vllm
from thinktwice.lm.server import ServerLM
from thinktwice.lm.sources import parse_address

PROMPTS = ["What is 6 times 7?", Raw("1 2 3"), [{"role": "user", "content": "Hello"}], (5, 6, 7)]
TOLERANCE = 0.01
full = pytest.mark.full
in_process = [full, pytest.mark.gpu, pytest.mark.skipif(not find_spec("vllm"), reason="no vLLM")]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return peers.save_model(tmp_path_factory.mktemp("contract") / "model")


@pytest.fixture(scope="module")
def truth(folder):
    lm = load(folder, "float32", "cpu", "transformers")
    lm.model.generation_config = GenerationConfig()
    return lm


@pytest.fixture(scope="module")
def llama_cpp(folder):
    with peers.llama_cpp_server(folder) as url:
        yield f"{folder}@{url}"


@pytest.fixture(
    scope="module",
    params=[
        pytest.param("tree", marks=pytest.mark.gpu),
        pytest.param("plain", marks=full),
        pytest.param("llama-server", marks=full),
        pytest.param("vllm-server", marks=full),
        pytest.param("colocated", marks=in_process),
        pytest.param("parallel", marks=in_process),
    ],
)
def lm(request, folder):
    if request.param == "tree":
        yield load(folder, "float32", engine="transformers")
    elif request.param == "plain":
        with mock.patch("thinktwice.lm.forward.TREE_MODELS", frozenset()):
            yield load(folder, "float32", engine="transformers")
    elif request.param == "llama-server":
        yield load(request.getfixturevalue("llama_cpp"))
    elif request.param == "vllm-server":
        with peers.vllm_server(folder) as url:
            yield load(f"{folder}@{url}")
    elif request.param == "colocated":
        yield load(folder, "float32", engine="vllm")
        assert vllm.Engine.current.holds
    else:
        yield vllm.ParallelLM(str(folder), folder, torch.float32, 1, 0.2)


def flat(groups):
    return [sample for group in groups for sample in group]


def ids(groups):
    return [[sample.token_ids for sample in group] for group in groups]


def test_greedy_answers_are_the_models(lm, truth):
    wanted = [[naive.greedy(truth, prompt, 8)] * 2 for prompt in truth.encode(PROMPTS)]
    assert ids(lm.sample(PROMPTS, 2, temperature=0, max_tokens=8)) == wanted


def test_log_probabilities_are_at_temperature_one_with_no_truncation(lm, truth):
    samples = flat(lm.sample(PROMPTS, 2, temperature=1.7, top_k=5, max_tokens=6))
    naive.assert_true_logprobs(truth.model, samples, TOLERANCE)
    assert [s.prompt_ids for s in samples[::2]] == truth.encode(PROMPTS)


def test_a_sample_depends_only_on_its_seed_prompt_and_number(lm):
    four = ids(lm.sample(PROMPTS, 4, max_tokens=5, seed=3))
    assert len(set(four[0])) == 4
    assert ids(lm.sample(PROMPTS[1:2], 2, max_tokens=5, seed=3)) == [four[1][:2]]
    (later,) = lm.converse(PROMPTS[:1], (), 2, max_tokens=5, seed=3, skip=2)
    assert [turns[0].token_ids for turns in later] == four[0][2:]
    assert ids(lm.sample(PROMPTS[:1], 4, max_tokens=5, seed=4)) != four[:1]


@pytest.mark.parametrize(
    "options",
    [{}, {"temperature": 0.5}, {"top_k": 3}, {"top_p": 0.5}, {"temperature": 2, "min_p": 0.3}],
    ids=str,
)
def test_tokens_come_from_the_samplers_distribution(lm, truth, options):
    count, p = 150, distribution(truth.next_token_logits(PROMPTS[0]), Sampler(**options)).numpy()
    (group,) = lm.sample(PROMPTS[:1], count, max_tokens=1, **options)
    drawn = np.array([sample.token_ids[0] for sample in group])
    assert p[drawn].min() > 0
    # A hidden cut, or another temperature, would move weight between the head and the tail.
    for size in (1, 10, 50):
        head = np.argsort(-p)[:size]
        share = min(p[head].sum(), 1)
        spread = np.sqrt(share * (1 - share) / count)
        assert abs(np.isin(drawn, head).mean() - share) <= 4 * spread + 1e-5


def test_an_answer_ends_at_its_end_token_or_its_limit(lm):
    samples = flat(lm.sample(PROMPTS, 10, temperature=2, max_tokens=48))
    assert {sample.finish_reason for sample in samples} == {"stop", "length"}
    for sample in samples:
        ends = [token in lm.chat.end_ids for token in sample.token_ids]
        assert ends == [False] * (len(ends) - 1) + [not sample.cut_off]
        assert len(ends) == 48 or not sample.cut_off
        assert sample.text == lm.chat.decode(sample.token_ids)


@pytest.mark.parametrize("limit", [4, 40])
def test_a_stop_string_ends_an_answer_and_keeps_its_tokens(lm, truth, limit):
    ((free,),) = truth.sample(PROMPTS[:1], temperature=0, max_tokens=limit + 8)
    known = truth.chat.decode(free.token_ids[:limit])
    pairs = (free.text[at : at + 2] for at in range(len(known), len(free.text) - 1))
    stop = next(pair for pair in pairs if pair.isascii() and pair not in known)
    ((wanted,),), ((got,),) = (
        model.sample(PROMPTS[:1], temperature=0, max_tokens=60, stop=stop) for model in (truth, lm)
    )
    assert len(got.token_ids) > limit - 2 and stop not in got.text
    assert (got.text, got.token_ids, got.finish_reason) == (wanted.text, wanted.token_ids, "stop")


def test_a_later_turn_continues_from_the_sampled_ids(lm, truth):
    for first, second in flat(lm.converse(PROMPTS[:2], ["Again."], 2, max_tokens=5)):
        bridge = lm.chat.join(first.token_ids, lm.chat.bridge("Again."))
        assert second.prompt_ids == first.prompt_ids + first.token_ids + bridge
        naive.assert_true_logprobs(truth.model, [second], TOLERANCE)


def test_scores_are_the_models(lm, truth):
    completions = [" 42", (9, 8, 7), " there", (0,)]
    pairs = zip(truth.encode(PROMPTS), truth._encode_completions(completions), strict=True)
    for got, pair in zip(lm.logprobs(PROMPTS, completions), pairs, strict=True):
        naive.assert_close(got, naive.logprobs(truth.model, *pair), TOLERANCE)
    got, wanted = (model.choice_probs(PROMPTS, [" (A)", " (B)"]) for model in (lm, truth))
    np.testing.assert_allclose(got, wanted, rtol=5 * TOLERANCE)


def test_no_prompts_and_bad_prompts(lm):
    assert lm.sample([]) == lm.logprobs([], []) == []
    with pytest.raises(ThinktwiceError, match="context"):
        lm.sample([(5,) * 5000])


@full
def test_a_server_that_takes_only_messages_gives_text(llama_cpp):
    lm = ServerLM(parse_address(llama_cpp), tokens=False)
    talks = flat(lm.converse(PROMPTS[:1], ["Again."], 3, Sampler(1, top_k=20), max_tokens=6))
    assert len({first.text for first, _ in talks}) == 3
    assert all(
        second.text and len(second.prompt_ids) > len(first.prompt_ids) for first, second in talks
    )
    with pytest.raises(ThinktwiceError, match="no log-probabilities"):
        sum(talks[0][0].logprobs)
