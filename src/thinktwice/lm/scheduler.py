"""Sample many conversations at once, as one growing tree.

Rows with the same tokens so far share their slots and their forward pass, and part where they
draw different tokens. A finished row makes way for a waiting one.
"""

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from thinktwice.lm.attention import Span, Steps
from thinktwice.lm.cache import Cache, Shelf, Slots, affordable_slots
from thinktwice.lm.chat import Tokens
from thinktwice.lm.forward import PASS_TOKENS, extend, forward, to_logits
from thinktwice.lm.requests import Job, Request
from thinktwice.lm.sampling import draw

# Logits held at a time. On a CPU, a larger array would be mapped afresh at every step.
DRAW_CHUNK = {"cpu": 2**23 - 2**20, "cuda": 2**27, "mps": 2**25}


def row_limit(model: Any) -> int:
    """Enough rows to keep the matrix products efficient. More would only take memory."""
    return 256 if model.device.type == "cpu" and model.config.hidden_size > 256 else 2048


class Scheduler:
    def __init__(
        self, model: Any, requests: Sequence[Request], job: Job, shelf: Shelf | None = None
    ) -> None:
        self.model, self.job, self.shelf = model, job, shelf or Shelf()
        self.waiting = deque(sorted(requests, key=lambda request: request.prompt))
        rows = min(len(requests), row_limit(model))
        width = job.longest(max((request.prompt for request in requests), key=len))
        least, wanted, most = 2 * width, (rows + 1) * width, affordable_slots(model)
        if shelf:
            self.cache = shelf.cache_for({r.prompt for r in requests}, least, wanted, most)
        else:
            self.cache = Cache(max(least, min(wanted, most)))
        self.end_ids = list(job.chat.end_ids)

        self.owners: dict[int, tuple[Request, Tokens]] = {}  # Row -> its request and prompt.
        self.spare_rows = list(range(rows))[::-1]
        self.table = np.zeros((rows, width), dtype=np.int64)  # The slot of each token.
        self.tokens = np.zeros((rows, min(job.max_tokens, width)), dtype=np.int64)
        self.logprobs = np.zeros(self.tokens.shape, dtype=np.float32)
        # Per row: tokens in the cache, now and at most; tokens in this answer, now and at most.
        self.length, self.longest, self.drawn, self.room, self.keys = np.zeros((5, rows), np.int64)
        # The newest prompt stays in the cache, since the next one probably starts like it.
        self.newest: Tokens = ()
        self.newest_slots: Slots = np.empty(0, dtype=np.int64)

    def run(self) -> None:
        decoding = np.empty(0, dtype=np.int64)
        continuing: list[int] = []
        while self.waiting or self.owners:
            steps, step_of_row = self._advance(decoding)
            spans: list[Span] = []
            span_of_row = self._continue(continuing, spans) | self._admit(spans)
            states = forward(self.model, spans, steps, self.cache)

            stepped = len(steps.tokens) if steps else 0
            span_ends = stepped - 1 + np.cumsum([len(s.tokens) for s in spans], dtype=np.int64)
            outputs = np.concatenate([np.arange(stepped), span_ends])
            rows = np.array([*decoding, *span_of_row])
            owners = np.array([*step_of_row, *(stepped + i for i in span_of_row.values())])
            self._draw(states[torch.from_numpy(outputs)], rows, owners)
            done = self._done(rows)
            decoding = rows[~done]
            continuing = [row for row in rows[done].tolist() if self._finish(row)]
        self.cache.release(self.newest_slots)

    def _advance(self, rows: Slots) -> tuple[Steps | None, Slots]:
        """Give each row's newest token a slot: the same slot, where rows still agree."""
        if not len(rows):
            return None, rows
        length, tokens = self.length[rows], self.tokens[rows, self.drawn[rows] - 1]
        branch = self.table[rows, length - 1] << 32 | tokens
        _, first, step_of_row = np.unique(branch, return_index=True, return_inverse=True)
        self.table[rows, length] = slots = self.cache.take(len(first))[step_of_row]
        self.cache.hold(slots)
        self.length[rows] += 1
        table = self.table[rows[first], : length.max() + 1]
        return Steps(tokens[first], table, length[first] + 1), step_of_row

    def _continue(self, rows: list[int], spans: list[Span]) -> dict[int, int]:
        """Start the next turn of these rows from what they have in the cache."""
        span_of_prompt: dict[Tokens, int] = {}
        span_of_row = {}
        for row in rows:
            _, prompt = self.owners[row]
            cached = self.table[row, : self.length[row]].copy()
            if prompt not in span_of_prompt:
                span_of_prompt[prompt] = len(spans)
                spans.append(extend(prompt, prompt[: len(cached)], cached, self.cache.take))
            span_of_row[row] = span_of_prompt[prompt]
            self._start_turn(row, spans[span_of_row[row]].slots)
            self.cache.release(cached)
        return span_of_row

    def _admit(self, spans: list[Span]) -> dict[int, int]:
        """Start waiting requests while the cache could see every row through to its end."""
        promised = int((self.longest - self.length).sum())
        budget = PASS_TOKENS[self.model.device.type]
        span_of_row: dict[int, int] = {}
        while self.waiting and self.spare_rows:
            prompt = self.waiting[0].prompt
            longest = self.job.longest(prompt)
            encoded = bool(span_of_row) and prompt == self.newest
            if promised + longest > self.cache.free or (budget <= 0 and not encoded):
                break
            if not encoded:
                kept = self.shelf.prompts.get(prompt)
                known, slots = (self.newest, self.newest_slots) if kept is None else (prompt, kept)
                # The last token always runs, since its output is needed.
                span = extend(prompt, known[: len(prompt) - 1], slots, self.cache.take)
                spans.append(span)
                self.shelf.keep(prompt, span.slots, len(span.tokens))
                self.cache.hold(span.slots)
                self.cache.release(self.newest_slots)
                self.newest, self.newest_slots = prompt, span.slots
                budget -= len(span.tokens)
            request, row = self.waiting.popleft(), self.spare_rows.pop()
            self.owners[row] = request, prompt
            self.keys[row], self.longest[row] = request.key, longest
            self._start_turn(row, self.newest_slots)
            span_of_row[row] = len(spans) - 1
            promised += longest - len(prompt)
        return span_of_row

    def _start_turn(self, row: int, slots: Slots) -> None:
        self.cache.hold(slots)
        self.table[row, : len(slots)] = slots
        self.length[row], self.drawn[row] = len(slots), 0
        self.room[row] = self.job.room(self.owners[row][1])

    def _draw(self, states: Tensor, rows: Slots, owners: Slots) -> None:
        size = max(1, DRAW_CHUNK[states.device.type] // self.model.config.vocab_size)
        size = -(-len(states) // -(-len(states) // size))  # Chunks of equal size.
        for number, chunk in enumerate(states.split(size)):
            inside = owners // size == number
            row = rows[inside]
            inputs = np.stack([owners[inside] % size, self.keys[row] + self.length[row]])
            owner, key = torch.from_numpy(inputs).to(states.device)
            tokens, logprobs = draw(to_logits(self.model, chunk), owner, key, self.job.sampler)
            self.tokens[row, self.drawn[row]] = tokens.cpu().numpy()
            self.logprobs[row, self.drawn[row]] = logprobs.cpu().numpy()
        self.drawn[rows] += 1
        self.job.advance(len(rows))

    def _done(self, rows: Slots) -> Any:
        drawn = self.drawn[rows]
        done = np.isin(self.tokens[rows, drawn - 1], self.end_ids) | (drawn == self.room[rows])
        if self.job.stop:
            answers = (self.tokens[row, : self.drawn[row]].tolist() for row in rows)
            done |= np.array([self.job.hit_stop(answer) for answer in answers])
        return done

    def _finish(self, row: int) -> bool:
        """Record the row's answer. Returns whether its conversation goes on."""
        request, prompt = self.owners[row]
        ids, logprobs = (x[row, : self.drawn[row]].tolist() for x in (self.tokens, self.logprobs))
        self.job.finish(request, prompt, tuple(ids), logprobs)
        if following := self.job.next_prompt(request):
            self.owners[row] = request, following
            return True
        self.cache.release(self.table[row, : self.length[row]])
        self.length[row] = self.longest[row] = 0
        del self.owners[row]
        self.spare_rows.append(row)
        return False
