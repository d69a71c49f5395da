"""The slow, obvious computations that the library must agree with."""

import random

import torch
from transformers import GenerationConfig


def ragged_prompts(longest=70):
    """Shared prefixes, a duplicate, single tokens, and prompts that are prefixes of others."""
    rng = random.Random(0)
    stem, other = (tuple(rng.choices(range(3, 259), k=size)) for size in (longest, 13))
    return [
        stem[:20] + other,
        stem,
        (7,),
        stem[:20],
        other,
        stem[:1],
        stem[:20],
        stem[:21],
        stem[:9] + other[:2],
        other[::-1],
    ]


def run(model, ids):
    inputs = torch.tensor([ids], device=model.device)
    return model(inputs, use_cache=False, output_hidden_states=True)


def logprobs(model, prompt, completion, temperature=1.0):
    logits = run(model, prompt + completion).logits[0, len(prompt) - 1 : -1].float()
    return (logits / temperature).log_softmax(-1)[range(len(completion)), list(completion)]


def greedy(lm, prompt, max_tokens):
    config = GenerationConfig(
        max_new_tokens=max_tokens, eos_token_id=list(lm.chat.end_ids), pad_token_id=0
    )
    ids = torch.tensor([prompt], device=lm.model.device)
    output = lm.model.generate(ids, config, attention_mask=torch.ones_like(ids))
    return tuple(output[0, len(prompt) :].tolist())


def assert_close(got, wanted, tolerance=2e-4):
    got, wanted = (torch.as_tensor(x).detach().cpu().float() for x in (got, wanted))
    torch.testing.assert_close(got, wanted, atol=tolerance, rtol=tolerance)


def assert_true_logprobs(model, samples, tolerance=2e-4):
    """A wrong key or value anywhere in a sample's past would change these."""
    with torch.no_grad():
        for sample in set(samples):
            wanted = logprobs(model, sample.prompt_ids, sample.token_ids)
            assert_close(sample.logprobs, wanted, tolerance)
