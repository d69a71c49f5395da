"""transformers by itself: `generate`, `generate_batch` and a padded forward pass."""

from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import torch
from torch import Tensor
from transformers import AutoModelForCausalLM, ContinuousBatchingConfig, GenerationConfig

from benchmarks.speed.job import Ids, Job, Stopwatch


class Transformers:
    def __init__(self, job: Job) -> None:
        self.model = AutoModelForCausalLM.from_pretrained(job.folder, dtype=job.dtype).eval()

    def versions(self) -> dict[str, str]:
        return {name: version(name) for name in ("torch", "transformers")}

    def close(self) -> None:
        pass


class Generate(Transformers):
    def sample(self, job: Job, clock: Stopwatch) -> list[Ids]:
        rows = [prompt for prompt in job.prompts for _ in range(job.samples)]
        answers = {}
        torch.manual_seed(0)
        with clock, torch.inference_mode():
            for numbers, inputs in padded_batches(rows, job.options.get("rows", len(rows))):
                output = self.model.generate(**inputs, generation_config=generation_config(job))
                new = output[:, inputs["input_ids"].shape[1] :].tolist()
                answers.update(zip(numbers, new, strict=True))
        return [answers[number] for number in sorted(answers)]


class GenerateBatch(Transformers):
    def sample(self, job: Job, clock: Stopwatch) -> list[Ids]:
        rows, page = job.options["rows"], job.options["page_size"]
        batching = ContinuousBatchingConfig(
            page_size=page,
            max_requests_per_batch=rows,
            max_batch_tokens=job.options["batch_tokens"],
            # Room for every request. By default it would take time to claim most of the memory.
            num_blocks=(len(job.prompts) * job.samples + rows) * (job.longest // page + 2),
            seed=0,
        )
        # `num_return_sequences` encodes a prompt once and forks it.
        config = generation_config(job, num_return_sequences=job.samples if job.temperature else 1)
        prompts = [p for p in job.prompts for _ in range(1 if job.temperature else job.samples)]
        with clock:
            results = self.model.generate_batch(prompts, config, batching)
        # Failed requests are logged, not raised.
        if errors := [result.error for result in results.values() if result.error]:
            raise RuntimeError(errors[0])
        return [list(result.generated_tokens) for result in results.values()]


class Forward(Transformers):
    def judge(self, job: Job, clock: Stopwatch) -> list[float]:
        judged = {}
        with clock, torch.inference_mode():
            for numbers, inputs in padded_batches(job.prompts, job.options["rows"]):
                positions = (inputs["attention_mask"].cumsum(1) - 1).clamp(min=0)
                output = self.model(
                    **inputs, position_ids=positions, logits_to_keep=1, use_cache=False
                )
                p_true = output.logits[:, -1, job.labels].float().softmax(-1)[:, 0]
                judged.update(zip(numbers, p_true.tolist(), strict=True))
        return [judged[number] for number in sorted(judged)]


def generation_config(job: Job, **more: Any) -> GenerationConfig:
    """Every filter is named, since one that is left out takes the checkpoint's value."""
    filters = {"temperature": job.temperature, "top_k": 0, "top_p": 1.0}
    return GenerationConfig(
        do_sample=job.temperature > 0,
        max_new_tokens=job.max_tokens,
        eos_token_id=job.end_ids,
        pad_token_id=job.end_ids[0],
        repetition_penalty=1.0,
        **(filters if job.temperature else {}),
        **more,
    )


def padded_batches(rows: list[Ids], size: int) -> Iterator[tuple[list[int], dict[str, Tensor]]]:
    """Row numbers and left-padded inputs. Rows of like length go together, to waste least."""
    order = sorted(range(len(rows)), key=lambda number: len(rows[number]))
    for start in range(0, len(order), size):
        numbers = order[start : start + size]
        batch = [rows[number] for number in numbers]
        width = len(batch[-1])
        ids = [[0] * (width - len(row)) + row for row in batch]
        mask = [[0] * (width - len(row)) + [1] * len(row) for row in batch]
        yield numbers, {"input_ids": torch.tensor(ids), "attention_mask": torch.tensor(mask)}
