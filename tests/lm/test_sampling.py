"""Draws follow the exact distribution, and are independent of one another."""

import itertools

import numpy as np
import pytest
import torch
import transformers
from lm import naive
from scipy import stats
from tiny import tiny_lm

from thinktwice.lm import Sampler, distribution
from thinktwice.lm.sampling import draw

SAMPLERS = [
    Sampler(*options) for options in itertools.product([0.6, 1.8], [0, 9], [1, 0.7], [0, 0.15])
]
# Not a square, so the last block of tokens is padded.
LOGITS = 1.5 * torch.randn(2, 37, generator=torch.Generator().manual_seed(0))


def assert_frequencies(tokens, probabilities):
    counts = np.bincount(tokens, minlength=len(probabilities))
    expected = len(tokens) * probabilities.double().numpy()
    assert not counts[expected == 0].any()
    rare = expected < 5  # Pooled, as the chi-squared test requires.
    counts, expected = (np.append(x[~rare], x[rare].sum()) for x in (counts, expected))
    statistic = ((counts - expected) ** 2 / np.maximum(expected, 5)).sum()
    assert stats.chi2.sf(statistic, len(counts) - 1) > 1e-4


def draws(logits, keys, sampler):
    return draw(logits[None], torch.zeros_like(keys), keys, sampler)[0].cpu().numpy()


@pytest.mark.parametrize("sampler", SAMPLERS, ids=str)
def test_the_distribution_is_that_of_transformers(sampler):
    warpers = [transformers.TemperatureLogitsWarper(sampler.temperature)]
    warpers += [transformers.TopKLogitsWarper(sampler.top_k)] if sampler.top_k else []
    warpers += [transformers.TopPLogitsWarper(sampler.top_p)]
    warpers += [transformers.MinPLogitsWarper(sampler.min_p)]
    wanted = transformers.LogitsProcessorList(warpers)(None, LOGITS).softmax(-1)
    torch.testing.assert_close(distribution(LOGITS, sampler), wanted)


@pytest.mark.parametrize("sampler", SAMPLERS, ids=str)
def test_frequencies_match_the_distribution(sampler, device):
    keys = torch.arange(30_000, device=device)
    tokens, logprobs = (x.cpu() for x in draw(LOGITS.to(device), keys % 2, keys << 24, sampler))
    for row in range(2):
        assert_frequencies(tokens[row::2].numpy(), distribution(LOGITS[row], sampler))
        naive.assert_close(logprobs[row::2], LOGITS[row].log_softmax(-1)[tokens[row::2]])


@pytest.mark.parametrize("sampler", [Sampler(top_k=2), Sampler(top_p=0.5), Sampler(min_p=0.3)])
def test_ties_at_a_cut_stay_and_impossible_tokens_never_come(sampler, device):
    logits = torch.tensor([0.2, 0.4, 0.0, 0.2, 0.1, 0.1]).log()
    wanted = torch.tensor([0.25, 0.5, 0, 0.25, 0, 0])
    torch.testing.assert_close(distribution(logits, sampler), wanted)
    assert_frequencies(draws(logits.to(device), torch.arange(5000, device=device), sampler), wanted)


@pytest.mark.parametrize(
    "sampler",
    [Sampler(0), Sampler(1e-60), Sampler(top_k=1.0), Sampler(top_p=1e-60), Sampler(min_p=1)],
    ids=str,
)
def test_extreme_settings_are_greedy(sampler, device):
    best = LOGITS[0].argmax().item()
    assert distribution(LOGITS[0], sampler).tolist() == [token == best for token in range(37)]
    assert set(draws(LOGITS[0].to(device), torch.arange(50, device=device), sampler)) == {best}


@pytest.mark.parametrize("sampler", [Sampler(), Sampler(3, top_p=0.5)], ids=str)
@pytest.mark.parametrize("gap", [1, 2, 2**24], ids=["next-position", "skip-one", "sibling"])
def test_neighbouring_keys_draw_independently(sampler, gap, device):
    logits, keys = LOGITS[0, :9], torch.arange(20_000, device=device) << 25
    first, second = (draws(logits.to(device), k, sampler) for k in (keys, keys + gap))
    p = distribution(logits, sampler)
    assert_frequencies(9 * first + second, torch.outer(p, p).flatten())


def test_whole_answers_follow_the_models_joint_distribution(device):
    lm, sampler, prompt = tiny_lm(vocab_size=6), Sampler(1.5, top_p=0.9), (3, 4, 5)

    def next_token(ids):
        if ids[-1] in lm.chat.end_ids:
            return torch.eye(6)[ids[-1]]
        return distribution(naive.run(lm.model, ids).logits[0, -1].detach(), sampler)

    joint = next_token(prompt)[:, None] * torch.stack([next_token((*prompt, t)) for t in range(6)])
    lm.model.to(device)
    (group,) = lm.converse([prompt], [], 4000, sampler, max_tokens=2)
    assert_frequencies([6 * s.token_ids[0] + s.token_ids[-1] for (s,) in group], joint.flatten())
