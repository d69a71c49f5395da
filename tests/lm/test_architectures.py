"""Every architecture gives what transformers' own plain computation gives."""

import copy

import pytest
import torch
from lm import naive
from lm.naive import assert_close
from tiny import tiny_lm

from thinktwice.lm import LocalLM, Sampler, attention, forward, scoring
from thinktwice.lm.forward import TREE_MODELS, supports_trees, tree_mode

MIXED = {"sliding_window": 5, "layer_types": ["sliding_attention", "full_attention"]}
YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 512}
TREES = {
    "llama": {},
    "llama/yarn": {"rope_parameters": YARN, "attention_bias": True, "num_key_value_heads": 4},
    "mistral": {"sliding_window": 5, "num_key_value_heads": 1},
    "qwen2": {**MIXED, "use_sliding_window": True},
    "qwen3": {**MIXED, "use_sliding_window": True, "head_dim": 16},
    "smollm3": {**MIXED, "use_sliding_window": True, "no_rope_layers": [1, 0]},
    "gemma": {"tie_word_embeddings": False},
    "gemma2": {
        **MIXED,
        "attn_logit_softcapping": 1.5,
        "final_logit_softcapping": 3.0,
        "query_pre_attn_scalar": 5,
        "tie_word_embeddings": False,
    },
    "gemma3_text": {
        **MIXED,
        "final_logit_softcapping": 3.0,
        "query_pre_attn_scalar": 5,
        "tie_word_embeddings": False,
    },
    "gpt2": {"n_inner": 48},
    "gpt2/unscaled": {"scale_attn_weights": False, "scale_attn_by_inverse_layer_idx": True},
}
FALLBACKS = {
    "granite": {"logits_scaling": 3.0, "attention_multiplier": 0.5},
    "mamba": {"state_size": 4},
    "smollm3/window-in-mask-only": MIXED,
    "llama/dynamic": {"rope_parameters": {"rope_type": "dynamic", "factor": 2.0}},
}
CASES = TREES | FALLBACKS


def build(case, device):
    lm = tiny_lm(case.partition("/")[0], **copy.deepcopy(CASES[case]))
    lm.model.to(device).set_attn_implementation("eager")  # Only this one has soft caps.
    return lm


def prompts_for(case):
    return naive.ragged_prompts() if case in TREES else naive.ragged_prompts(24)[2:7]


def pairs_for(case):
    """Also one prompt with several completions, and a completion that is another's prompt."""
    prompts = prompts_for(case)
    completions = [(9, 40 + i, 11, 12, 200)[: 1 + i % 5] for i in range(len(prompts))]
    stem = max(prompts, key=len)
    return [*prompts, stem[:3], stem[:3], stem[:3]], [*completions, stem[3:], stem[3:6], stem[3:6]]


def test_each_case_takes_the_path_it_is_meant_to_test():
    assert {case.partition("/")[0] for case in TREES} == TREE_MODELS
    assert {case for case in CASES if supports_trees(build(case, "cpu").model)} == set(TREES)
    assert not supports_trees(tiny_lm(is_causal=False).model)
    assert not supports_trees(tiny_lm("gemma2", use_bidirectional_attention=True).model)


@pytest.mark.parametrize("case", CASES)
def test_greedy_tokens_equal_those_of_generate(case, device):
    lm, prompts = build(case, device), prompts_for(case)
    samples = [sample for (sample,) in lm.sample(prompts, temperature=0, max_tokens=7)]
    assert [s.token_ids for s in samples] == [naive.greedy(lm, prompt, 7) for prompt in prompts]
    naive.assert_true_logprobs(lm.model, samples)


@pytest.mark.parametrize("case", CASES)
def test_sampled_conversations_carry_the_models_own_logprobs(case, device):
    lm = build(case, device)
    groups = lm.converse(prompts_for(case)[2:4], ["No."], 2, Sampler(0.7, top_k=3), max_tokens=6)
    naive.assert_true_logprobs(lm.model, [s for group in groups for turns in group for s in turns])


@pytest.mark.parametrize("case", CASES)
def test_scores_and_states_equal_the_plain_forward_pass(case, device):
    lm, (prompts, completions) = build(case, device), pairs_for(case)
    scores = lm.logprobs(prompts, completions, temperature=0.7)
    every, last = lm.hidden_states(prompts, every_token=True), lm.hidden_states(prompts)
    for i, prompt in enumerate(prompts):
        assert_close(scores[i], naive.logprobs(lm.model, prompt, completions[i], 0.7))
        output = naive.run(lm.model, prompt)
        assert_close(every[i], output.hidden_states[-1][0])
        assert_close(last[i], output.hidden_states[-1][0, -1])
    assert_close(lm.next_token_logits(prompts[-1]), output.logits[0, -1])


def gradients(model, scores):
    model.zero_grad()
    sum((-1) ** i * (1 + i / 10) * score.mean() for i, score in enumerate(scores)).backward()
    return torch.cat([w.grad.flatten() for w in model.parameters() if w.requires_grad])


def assert_same_gradients(model, inner, prompts, completions):
    plain = [naive.logprobs(model, *pair, 0.8) for pair in zip(prompts, completions, strict=True)]
    wanted = gradients(model, plain)
    with tree_mode(inner):
        scores = scoring.token_logprobs(inner, prompts, completions, 0.8)
        got = gradients(model, scores)
    assert_close(torch.cat(scores), torch.cat(plain))
    assert wanted.abs().max() > 0.1
    assert_close(got, wanted, 1e-3)


@pytest.mark.parametrize("case", CASES)
def test_gradients_equal_the_plain_ones(case, device, monkeypatch):
    monkeypatch.setattr(scoring, "LOGIT_CHUNK", 259 * 30)
    model = build(case, device).model
    assert_same_gradients(model, model, *pairs_for(case))


def test_gradients_reach_an_adapter_through_recomputed_layers(device):
    from peft import LoraConfig, get_peft_model

    inner = build("qwen3", device).model
    inner.activation_checkpointing_enable()
    torch.manual_seed(0)
    config = LoraConfig(r=2, target_modules="all-linear", init_lora_weights=False)
    assert_same_gradients(get_peft_model(inner, config).train(), inner, *pairs_for("qwen3"))


@pytest.mark.parametrize("limit", [1, 7, 40])
def test_scores_do_not_depend_on_how_the_work_is_cut(limit, device, monkeypatch):
    monkeypatch.setitem(forward.PASS_TOKENS, device, limit)
    monkeypatch.setitem(attention.GATHER_LIMIT, device, limit)
    monkeypatch.setattr(scoring, "LOGIT_CHUNK", 259 * limit)
    lm, (prompts, completions) = build("qwen3", device), pairs_for("qwen3")
    for i, score in enumerate(lm.logprobs(prompts, completions)):
        assert_close(score, naive.logprobs(lm.model, prompts[i], completions[i]))
    for prompt, state in zip(prompts, lm.hidden_states(prompts), strict=True):
        assert_close(state, naive.run(lm.model, prompt).hidden_states[-1][0, -1])


@pytest.mark.parametrize("case", ["llama", "gemma2", "granite"])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)
@pytest.mark.parametrize("trained", [False, True], ids=["loaded", "float32-weights"])
def test_half_precision_stays_close(case, dtype, trained, device):
    exact = build(case, device)
    lm = LocalLM(copy.deepcopy(exact.model).to(dtype), exact.tokenizer)
    if trained:
        lm.model.float()
    samples = [sample for (sample,) in lm.sample(prompts_for(case), max_tokens=3)]
    naive.assert_true_logprobs(exact.model, samples, tolerance=0.06)
    scores = lm.logprobs(prompts_for(case), [sample.token_ids for sample in samples])
    for score, sample in zip(scores, samples, strict=True):
        assert_close(score, sample.logprobs, 0.06)


@pytest.mark.parametrize(("case", "scale"), [("llama", 1), ("granite", 3)])
@pytest.mark.parametrize("trained", [False, True], ids=["loaded", "float32-weights"])
def test_bfloat16_tells_close_choices_apart(case, scale, trained, device):
    built, prompts = build(case, device), naive.ragged_prompts(24)[2:7]
    lm = LocalLM(built.model.bfloat16(), built.tokenizer)
    if trained:
        lm.model.float()
    head = lm.model.lm_head.weight.data
    # Two large logits that differ by less than bfloat16's step at their size.
    head[[1, 2]] = 4
    head[[1, 2], 0] = torch.tensor([1 / 64, 0]).to(head)

    wanted = torch.stack(lm.hidden_states(prompts))[:, 0] / 64 / scale
    odds = torch.tensor(lm.choice_probs(prompts, [(1,), (2,)])).log().diff()[:, 0]
    assert wanted.abs().max() > 1e-3
    assert_close(-odds, wanted, 1e-4)
    assert not lm.model.lm_head._forward_hooks


def test_choice_probabilities_are_whole_and_not_normalised(device):
    lm, prompts = build("llama", device), naive.ragged_prompts()[:3]
    choices = [(5,), (5, 6), (8, 9, 10)]
    wanted = [[naive.logprobs(lm.model, p, c).sum().item() for c in choices] for p in prompts]
    assert_close(torch.tensor(lm.choice_probs(prompts, choices)).log(), wanted)


def test_a_model_in_training_is_run_without_dropout_and_left_as_it_was():
    lm = build("gpt2", "cpu")
    wanted = lm.sample(["a"], 2, max_tokens=4)
    lm.model.train()
    random_state = torch.get_rng_state()
    assert lm.sample(["a"], 2, max_tokens=4) == wanted
    assert all(module.training for module in lm.model.modules())
    assert lm.model.config._attn_implementation == "eager"
    assert torch.equal(torch.get_rng_state(), random_state)
