"""The CPU benchmark's engines, moved to the GPU: ours against `generate` and TRL."""

import gc
import tempfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any

import torch

from benchmarks.gpu.shapes import random_ids, random_lm
from benchmarks.speed.engines import ours, transformers, trl
from benchmarks.speed.job import Ids, Job, Stopwatch
from benchmarks.speed.worker import count_work
from thinktwice.lm import load
from thinktwice.lm.hardware import best_device, fast_dtype


class Ours(ours.Ours):
    def __init__(self, job: Job) -> None:
        self.lm = load(job.folder, job.dtype, engine="transformers")


class Generate(transformers.Transformers):
    """All rows go in one batch, which is its quickest."""

    def sample(self, job: Job, clock: Stopwatch) -> list[Ids]:
        model, config = self.model.to(best_device()), transformers.generation_config(job)
        rows = torch.tensor(job.prompts, device=model.device).repeat_interleave(job.samples, 0)
        with clock, torch.inference_mode():
            output = model.generate(rows, config, attention_mask=torch.ones_like(rows))
            return output[:, rows.shape[1] :].tolist()


class _OnDevice(trl.TRL):
    def arguments(self, job: Job, rows: int) -> dict[str, Any]:
        here = {"use_cpu": best_device().type == "cpu", "fp16": job.dtype == "float16"}
        return super().arguments(job, rows) | here


class DPO(_OnDevice, trl.DPO):
    pass


class RLOO(_OnDevice, trl.RLOO):
    pass


# The kind of work, the peer, the target, and the questions, samples, answer tokens and steps.
WORKLOADS = {
    "sampling": ("sample", Generate, 4, (32, 8, 128, 1)),
    "ScPO step": ("prefer", DPO, 2, (48, 2, 128, 3)),
    "one-turn RL step": ("reinforce", RLOO, 2, (16, 8, 64, 2)),
}
# The peer counts with the best of these. The last is a whole step in one pass.
MICRO_BATCHES = {"sample": [256], "prefer": [8, 16], "reinforce": [32, 64]}


def measure(toy: bool) -> Iterator[dict[str, Any]]:
    dtype = fast_dtype(best_device())
    with tempfile.TemporaryDirectory() as folder:
        lm = random_lm("toy" if toy else "SmolLM2-360M", dtype, best_device())
        lm.model.save_pretrained(folder)
        lm.tokenizer.save_pretrained(folder)
        ends = sorted(lm.chat.end_ids)
        del lm
        for name, (kind, peer, target, size) in WORKLOADS.items():
            questions, samples, tokens, steps = (2, 2, 4, 1) if toy else size
            prompts, answers = random_ids(questions, 96, 0), random_ids(2 * questions, tokens, 1)
            options = {"precompute_reference": True, "continuous_batching": False}
            job = Job(
                *(kind, "", options, folder, str(dtype).removeprefix("torch."), 1),
                *(prompts, prompts[0], samples, tokens, 1.0, ends, steps),
                pairs=[answers[start : start + 2] for start in range(0, len(answers), 2)],
            )
            tunings = [options | {"micro_batch": rows} for rows in MICRO_BATCHES[kind]]
            best = max(_tokens_a_second(peer, replace(job, options=tuning)) for tuning in tunings)
            rates = [_tokens_a_second(Ours, job), best]
            ratio = rates[0] / rates[1]
            row = {"name": name, "peer": peer.__name__, "tokens_a_second": rates, "ratio": ratio}
            yield row | {"target": target, "met": ratio >= target}


def _tokens_a_second(engine_class: Any, job: Job) -> float:
    """A small job goes first, so that neither side pays for loading kernels."""
    first = replace(job, prompts=job.prompts[:2], pairs=job.pairs[:2], max_tokens=2, steps=1)
    for work in (first, job):
        gc.collect()
        torch.cuda.empty_cache()
        with closing(engine_class(work)) as engine:
            outputs = getattr(engine, job.kind)(work, clock := Stopwatch())
        del engine
    outputs = outputs if job.kind == "prefer" else [job.useful(answer) for answer in outputs]
    return count_work(job, outputs)["tokens"] / clock.seconds
