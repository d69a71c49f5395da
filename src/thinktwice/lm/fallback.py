"""Sample through `generate`, for models that the scheduler cannot serve exactly."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import GenerationConfig

from thinktwice.lm.chat import Tokens
from thinktwice.lm.requests import Job, Request
from thinktwice.lm.sampling import draw

BATCH = 16


def generate(model: Any, requests: Sequence[Request], job: Job) -> None:
    """Prompts of equal length go together, so that no model has to cope with padding."""
    for _ in range(len(job.bridges) + 1):
        by_length = defaultdict(list)
        for request in requests:
            if prompt := job.next_prompt(request):
                by_length[len(prompt)].append((request, prompt))
        for group in by_length.values():
            for start in range(0, len(group), BATCH):
                _generate_batch(model, group[start : start + BATCH], job)


def _generate_batch(model: Any, batch: list[tuple[Request, Tokens]], job: Job) -> None:
    prompts = torch.tensor([prompt for _, prompt in batch], device=model.device)
    keys = torch.tensor([request.key for request, _ in batch], device=model.device)
    answers: list[list[int]] = [[] for _ in batch]
    logprobs: list[list[float]] = [[] for _ in batch]
    done = [False] * len(batch)

    def force_our_draw(ids: Tensor, logits: Tensor) -> Tensor:
        rows = torch.arange(len(batch), device=logits.device)
        tokens, drawn = draw(logits, rows, keys + ids.shape[1], job.sampler)
        for row, (token, logprob) in enumerate(zip(tokens.tolist(), drawn.tolist(), strict=True)):
            if not done[row]:
                answers[row].append(token)
                logprobs[row].append(logprob)
                job.advance(1)
                done[row] = token in job.chat.end_ids or job.hit_stop(answers[row])
        return torch.full_like(logits, -torch.inf).scatter_(1, tokens[:, None], 0)

    # `generate` fills every unset option from the checkpoint's own generation config.
    shipped, model.generation_config = model.generation_config, GenerationConfig()
    try:
        model.generate(
            prompts,
            attention_mask=torch.ones_like(prompts),
            do_sample=False,
            max_new_tokens=job.room(batch[0][1]),
            logits_processor=[force_our_draw],
            stopping_criteria=[lambda ids, *_, **__: torch.tensor(done, device=ids.device)],
        )
    finally:
        model.generation_config = shipped
    for (request, prompt), answer, answer_logprobs in zip(batch, answers, logprobs, strict=True):
        job.finish(request, prompt, tuple(answer), answer_logprobs)
