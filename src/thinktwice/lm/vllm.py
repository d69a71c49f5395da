"""Sample with vLLM: beside weights that can be trained, or alone over several GPUs."""

import gc
import math
import os
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray

from thinktwice import ranks
from thinktwice.errors import ThinktwiceError, unknown
from thinktwice.lm.chat import Tokens
from thinktwice.lm.faults import first_line
from thinktwice.lm.hardware import reclaim_memory, total_memory
from thinktwice.lm.interface import LM
from thinktwice.lm.local import LocalLM, unwrap
from thinktwice.lm.requests import Job, Request
from thinktwice.lm.sizes import gpus_needed, vllm_share
from thinktwice.lm.sources import public_name
from thinktwice.lm.turns import Answer, by_turns, read_description, require_temperature_one

ENGINES = ("auto", "vllm", "transformers")
HOTTEST = 2  # vLLM refuses a higher temperature.
WITNESSES = 16  # Samples that are scored again after an update, to see that it arrived.
# The mean gap in a token's log-probability that rounding cannot explain.
STALE_IN_FLOAT32, STALE = 0.005, 0.1


def wanted(engine: str | None, device: torch.device) -> bool:
    """Whether to use vLLM, given the argument of `load` or else THINKTWICE_ENGINE."""
    engine = engine or os.environ.get("THINKTWICE_ENGINE") or "auto"
    if engine not in ENGINES:
        raise unknown("engine", engine, ENGINES)
    if engine == "vllm" and not find_spec("vllm"):
        raise ThinktwiceError("vLLM is not installed. Install thinktwice's `vllm` extra.")
    return engine == "vllm" or (
        engine == "auto" and device.type == "cuda" and bool(find_spec("vllm"))
    )


def gpus_for(weights: float, device: torch.device) -> int:
    """How many GPUs to spread this many bytes over: a power of two, or what the user asks."""
    present = ranks.launched() if ranks.launched() > 1 else max(1, torch.cuda.device_count())
    if asked := os.environ.get("THINKTWICE_TENSOR_PARALLEL"):
        if not asked.isdecimal() or not int(asked) or present % int(asked):
            raise ThinktwiceError(
                f"THINKTWICE_TENSOR_PARALLEL must divide the {present} devices, not be {asked!r}."
            )
        return int(asked)
    needed = gpus_needed(weights, total_memory(device))
    return needed if present % needed == 0 else 1


class Engine:
    """vLLM keeps its state in globals and is slow to start. So a process has one at a time."""

    current: ClassVar["Engine | None"] = None

    @classmethod
    def claim(cls, memory: float, **settings: Any) -> "Engine":
        """Start the engine for these settings, unless it is running. Every rank has to."""
        cls.release(keep=settings)
        cls.current = cls.current or cls(memory, settings)
        return cls.current

    @classmethod
    def release(cls, keep: dict[str, Any]) -> None:
        """Stop an engine that has other settings. vLLM's own way would disconnect the ranks."""
        if not cls.current or keep.items() <= cls.current.settings.items():
            return
        from vllm.distributed import destroy_model_parallel

        cls.current.llm.llm_engine.engine_core.engine_core.model_executor.shutdown()
        destroy_model_parallel()
        cls.current = None
        reclaim_memory()

    def __init__(self, memory: float, settings: dict[str, Any]) -> None:
        self.settings = settings
        self.holds: object = None  # Which weights were last sent.
        backend = "mp" if settings["tensor_parallel_size"] > 1 else "uni"
        if ranks.launched() > 1:
            backend = "external_launcher"
            ranks.join()
        os.environ.setdefault("VLLM_NO_USAGE_STATS", "1")
        os.environ.setdefault("VLLM_LOGGING_LEVEL", "WARNING")
        os.environ["VLLM_ENABLE_V1_MULTIPROCESSING"] = "0"  # Weights are handed over in memory.
        from trl.import_utils import is_vllm_available
        from vllm import LLM

        options: dict[str, Any] = {
            "distributed_executor_backend": backend,
            "gpu_memory_utilization": memory,
            "max_model_len": -1,  # As much of the model's context as the cache holds.
            "max_num_batched_tokens": 4096,
            "enable_prefix_caching": True,
            "generation_config": "vllm",  # Not the checkpoint's sampling defaults.
            "logprobs_mode": "raw_logprobs",
            "enforce_eager": not torch.cuda.is_available(),  # A CPU takes minutes to compile.
            "seed": 0,
        }
        # As TRL sets them for an engine that shares its GPU with a trainer.
        if is_vllm_available(min_version="0.34.0"):
            options["enable_extensible_kv_cache"] = False
        if is_vllm_available(min_version="0.36.0") and settings.get("load_format") == "dummy":
            options["weight_transfer_config"] = {"backend": "inproc"}
        reclaim_memory()
        try:
            self.llm = LLM(**options, **settings)
        except (RuntimeError, ValueError, AssertionError) as error:
            raise ThinktwiceError(
                f"vLLM did not start: {first_line(error)} "
                "To do without it, set THINKTWICE_ENGINE=transformers."
            ) from error
        gc.unfreeze()  # Or the models that are loaded now would never be collected.
        self.context: int = self.llm.model_config.max_model_len - 1

    def answer(self, prompts: list[Tokens], seeds: list[int], job: Job) -> list[Answer]:
        from vllm import SamplingParams

        settings = [
            SamplingParams(
                temperature=job.sampler.temperature,
                top_k=int(job.sampler.top_k),
                top_p=job.sampler.top_p,
                min_p=job.sampler.min_p,
                seed=seed,
                max_tokens=job.room(prompt),
                stop=list(job.stop),
                stop_token_ids=sorted(job.chat.end_ids),
                ignore_eos=True,  # Ours are the only end tokens.
                detokenize=bool(job.stop),
                logprobs=0,
            )
            for prompt, seed in zip(prompts, seeds, strict=True)
        ]
        answers: list[Answer] = []
        for result in self.run(prompts, settings):
            ids, tables = tuple(result.outputs[0].token_ids), result.outputs[0].logprobs
            answers.append((ids, _logprobs(ids, tables)))
            job.advance(len(ids))
        return answers

    def run(self, prompts: Sequence[Tokens], settings: Any) -> Any:
        inputs = [{"prompt_token_ids": list(prompt)} for prompt in prompts]
        return self.llm.generate(inputs, settings, use_tqdm=False)


class ColocatedLM(LocalLM):
    """Scores and trains as any local model does. vLLM samples from a copy of the weights."""

    sampler_gap = math.nan  # As measured after the last update.

    def __init__(self, model: Any, tokenizer: Any, source: str, weights: float) -> None:
        super().__init__(model, tokenizer, source)
        self._weights = weights
        # The engine starts with random weights, so an update that fails cannot go unseen.
        self._settings: dict[str, Any] = {
            "model": unwrap(model).name_or_path,
            "load_format": "dummy",
        }
        self._settings |= {"dtype": self.dtype, "tensor_parallel_size": 1}

    @property
    def exact(self) -> bool:
        return False

    def get_ready(self) -> None:
        if ranks.size() == ranks.launched():
            memory = vllm_share(self._weights, total_memory(self.model.device))
            self.context = min(self.context, Engine.claim(memory, **self._settings).context)

    def _generate(self, requests: Sequence[Request], job: Job) -> None:
        engine = Engine.current
        running = engine and engine.settings == self._settings  # A rank cannot start one alone.
        if not (engine and running) or job.sampler.temperature > HOTTEST:
            return super()._generate(requests, job)
        # Looking at the weights catches every way of changing them. It is one read of them.
        floats = (w.detach() for w in self.model.parameters() if w.is_floating_point())
        now = torch.stack([weight.sum(dtype=torch.float32) for weight in floats]).tolist()
        changed = now != engine.holds
        if changed:
            engine.holds = None
            self._send_weights(engine)
        by_turns(requests, job, engine.answer)
        if changed:
            self._check_fresh(requests[:: math.ceil(len(requests) / WITNESSES)])
            engine.holds = now
        return None

    @torch.no_grad()
    def _send_weights(self, engine: Engine) -> None:
        from trl.generation import VLLMGeneration

        class Updater(VLLMGeneration):
            def _init_vllm(self) -> None:  # TRL's own has no choice of precision.
                self.llm = engine.llm

        # Even under FSDP these weights are whole, so no rank needs another.
        alone = SimpleNamespace(
            state=SimpleNamespace(deepspeed_plugin=None), process_index=ranks.rank()
        )
        Updater(self.model, alone, self.tokenizer, mode="colocate").sync_weights()

    def _check_fresh(self, requests: Sequence[Request]) -> None:
        samples = [request.turns[0] for request in requests]
        ours = self._score([s.prompt_ids for s in samples], [s.token_ids for s in samples], 1.0)
        theirs = [logprob for sample in samples for logprob in sample.logprobs]
        self.sampler_gap = float(np.abs(np.concatenate(ours) - theirs).mean())
        if not self.sampler_gap <= (STALE_IN_FLOAT32 if super().exact else STALE):
            raise ThinktwiceError(
                f"vLLM is sampling from stale weights: its log-probabilities are "
                f"{self.sampler_gap:.3f} a token from the model's. The last checkpoint is intact. "
                "Set THINKTWICE_ENGINE=transformers to go on without vLLM."
            )


class ParallelLM(LM):
    """A model that is too large for one GPU. It samples and scores, and cannot be trained."""

    def __init__(
        self, name: str, folder: Path, dtype: torch.dtype, gpus: int, memory: float
    ) -> None:
        """`memory` is the share of each GPU that vLLM gets."""
        self.name, self.team = public_name(name), gpus if ranks.launched() > 1 else 1
        self._describe(*read_description(folder))
        self._share = memory
        self._settings: dict[str, Any] = {"model": str(folder), "load_format": "safetensors"}
        self._settings |= {"dtype": dtype, "tensor_parallel_size": gpus}

    def get_ready(self) -> None:
        if self.team > ranks.size():
            raise ThinktwiceError(f"{self.name} is spread over ranks, so one cannot ask it alone.")
        self.context = min(self.context, self._engine.context)

    @property
    def _engine(self) -> Engine:
        return Engine.claim(self._share, **self._settings)

    def _generate(self, requests: Sequence[Request], job: Job) -> None:
        if job.sampler.temperature > HOTTEST:
            raise ThinktwiceError(f"{self.name} needs vLLM, which takes no temperature above 2.")
        by_turns(requests, job, self._engine.answer)

    def _score_shared(self, *arguments: Any) -> list[NDArray[np.float32]]:
        self.get_ready()
        return super()._score_shared(*arguments)

    def _score(
        self, prompts: Sequence[Tokens], completions: Sequence[Tokens], temperature: float
    ) -> list[NDArray[np.float32]]:
        from vllm import SamplingParams

        require_temperature_one(self.name, temperature)
        settings = SamplingParams(temperature=0, max_tokens=1, prompt_logprobs=0, detokenize=False)
        results = self._engine.run(
            [p + c for p, c in zip(prompts, completions, strict=True)], settings
        )
        return [
            np.array(_logprobs(ids, result.prompt_logprobs[-len(ids) :]), np.float32)
            for ids, result in zip(completions, results, strict=True)
        ]


def _logprobs(ids: Tokens, tables: Any) -> list[float]:
    return [table[token].logprob for token, table in zip(ids, tables, strict=True)]
