"""A transformers model in this process: the back end that can also be trained."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from thinktwice import ranks
from thinktwice.lm import fallback, scoring
from thinktwice.lm.cache import Shelf
from thinktwice.lm.chat import Prompt, Tokens
from thinktwice.lm.forward import PASS_TOKENS, shared_length, supports_trees, tree_mode
from thinktwice.lm.interface import LM
from thinktwice.lm.matmul import WORTH_ROUNDING, fast_matmul, integer_matmul
from thinktwice.lm.requests import Job, Request
from thinktwice.lm.sampling import check_numbers
from thinktwice.lm.scheduler import Scheduler
from thinktwice.lm.sources import public_name
from thinktwice.progress import progress


class LocalLM(LM):
    """Wrap any causal language model and its tokenizer. `thinktwice.load` makes one by name."""

    def __init__(self, model: Any, tokenizer: Any, source: str | None = None) -> None:
        self.model, self.tokenizer = model, tokenizer
        self.source = source or model.name_or_path  # Where an adapter's base weights are found.
        self.name = public_name(self.source) if self.source else "the model"
        self.dtype = model.dtype  # Of the products. Trained weights are kept in float32.
        self.int16 = False  # Whether large jobs round a float32 model's products to integers.
        self.quantised = bool(getattr(model, "is_loaded_in_4bit", False))
        self._shelf: Shelf | None = None
        self._describe(model.config, model.generation_config, tokenizer)

    @property
    def exact(self) -> bool:
        return self.dtype == torch.float32 and not (self.int16 or self.quantised)

    @contextmanager
    def keeping_prompts(self) -> Iterator[None]:
        self._shelf = Shelf()
        try:
            yield
        finally:
            self._shelf = None

    def hidden_states(self, prompts: Sequence[Prompt], every_token: bool = False) -> list[Tensor]:
        """The last layer's output for each prompt: [width], or [token, width] for every token."""

        def some(sequences: list[Tokens]) -> list[Tensor]:
            starts = [0 if every_token else len(sequence) - 1 for sequence in sequences]
            with self._inference(self._distinct(sequences)) as model:
                states = scoring.hidden_states(model, sequences, starts, self._pass_tokens)
            # Sent to another rank, a view would take all of its base along.
            return [state.to("cpu", copy=True) for state in states] if shared else states

        shared = ranks.size() > 1
        states = (s.to(self.model.device) for s in ranks.share(self.encode(prompts), some, tuple))
        return [check_numbers(state if every_token else state[0]) for state in states]

    def next_token_logits(self, prompt: Prompt) -> Tensor:
        (ids,) = self.encode([prompt])
        with self._inference() as model:
            (reading,) = scoring.read(model, [ids], [len(ids) - 1], self._pass_tokens)
            return check_numbers(reading.head(reading.states[reading.rows[0]])[0].float().cpu())

    def _generate(self, requests: Sequence[Request], job: Job) -> None:
        steps = job.max_tokens * (len(job.bridges) + 1)
        tokens = self._distinct([*{request.prompt for request in requests}])
        with self._inference(tokens + steps * len(requests), steps) as model:
            if supports_trees(model):
                Scheduler(model, requests, job, self._shelf).run()
            else:
                fallback.generate(model, requests, job)

    def _score(
        self, prompts: Sequence[Tokens], completions: Sequence[Tokens], temperature: float
    ) -> list[NDArray[np.float32]]:
        pairs = zip(prompts, completions, strict=True)
        half = self.dtype != torch.float32
        with (
            self._inference(self._distinct([*{p + c[:-1] for p, c in pairs}])) as model,
            scoring.unrounded_logits(model, completions) if half else nullcontext(),
            progress(len(prompts), "scoring", "sequence") as bar,
        ):
            scores = scoring.token_logprobs(
                model, prompts, completions, temperature, self._pass_tokens, bar.update
            )
        together = check_numbers(torch.cat(scores).cpu())  # One copy from the device, not many.
        return [score.numpy() for score in together.split(list(map(len, scores)))]

    def _distinct(self, sequences: Sequence[Tokens]) -> int:
        """Roughly how many tokens have to be run, given the prefix that they all share."""
        shared = shared_length(min(sequences), max(sequences)) if sequences else 0
        return sum(len(sequence) - shared for sequence in sequences) + shared

    @property
    def _pass_tokens(self) -> int:
        return PASS_TOKENS[self.model.device.type]

    @contextmanager
    def _inference(self, tokens: int = 0, steps: int = 0) -> Iterator[Any]:
        model = unwrap(self.model)
        modes = [(module, module.training) for module in model.modules()]
        model.eval()
        mixed = any(weight.dtype != self.dtype for weight in model.parameters())
        half = self.dtype != torch.float32
        cast = torch.autocast(model.device.type, self.dtype) if mixed and half else nullcontext()
        products = (
            integer_matmul(model)
            if self.int16 and tokens >= WORTH_ROUNDING
            else fast_matmul(model, self.dtype, steps or tokens // self._pass_tokens)
        )
        try:
            with torch.no_grad(), cast, tree_mode(model), products:
                yield model
        finally:
            for module, mode in modes:
                module.training = mode


def unwrap(model: Any) -> Any:
    """The transformers model inside a PEFT wrapper. Its layers still carry the adapter."""
    return model.get_base_model() if hasattr(model, "get_base_model") else model
