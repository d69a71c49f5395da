"""What is timed, against whom, and how much of it each engine runs."""

from dataclasses import dataclass, field, replace
from typing import Literal

OURS = "thinktwice"
SMOL = "HuggingFaceTB/SmolLM2-{}-Instruct"
FAST_PEERS = ("vllm", "llama.cpp", "generate_batch")

Kind = Literal["sample", "judge", "prefer", "reinforce"]
Scale = Literal["tiny", "tuning", "default", "full"]
UNITS: dict[Kind, str] = {
    "sample": "tokens",
    "judge": "judgements",
    "prefer": "pairs",
    "reinforce": "rollouts",
}


@dataclass(frozen=True)
class Size:
    questions: int
    samples: int  # For each question.
    max_tokens: int
    shots: int = 0
    steps: int = 1  # The optimiser steps that the questions are divided among.


@dataclass(frozen=True)
class Workload:
    title: str
    kind: Kind
    task: str
    size: Size
    # The questions that each peer runs by default. A slow one gets only enough to fill its batch.
    peers: dict[str, int]
    targets: dict[tuple[str, ...], float] = field(default_factory=dict)  # Against the fastest.
    memory_target: float | None = None  # Ours as a share of the peer's.
    temperature: float = 0.7
    model: str = SMOL.format("135M")
    dtype: str | None = None
    full: Size | None = None  # If even our default size is cut down.
    tuning: Size | None = None

    @property
    def engines(self) -> list[str]:
        return [OURS, *self.peers]

    def whole(self, scale: Scale) -> Size:
        """The size of the workload, of which a peer may run a part."""
        size = self.size
        if scale == "tiny":
            questions, samples, shots = (
                min(n, 2) for n in (size.questions, size.samples, size.shots)
            )
            return Size(questions, samples, min(size.max_tokens, 6), shots, size.steps)
        return {"tuning": self.tuning, "full": self.full}.get(scale) or size

    def share(self, engine: str, scale: Scale) -> Size:
        size = self.whole(scale)
        if scale in ("default", "tuning") and engine != OURS:
            return replace(size, questions=min(size.questions, self.peers[engine]))
        return size


NOT_SLOWER: dict[tuple[str, ...], float] = {("generate",): 1}

WORKLOADS = {
    "gsm8k": Workload(
        "GSM8K",
        "sample",
        "gsm8k",
        Size(32, 8, 256),
        {"vllm": 32, "llama.cpp": 4, "generate_batch": 4, "generate": 8},
        {FAST_PEERS: 2, ("generate",): 6},
        tuning=Size(8, 8, 24),
    ),
    "trivia": Workload(
        "TriviaQA",
        "sample",
        "triviaqa",
        Size(32, 30, 16, shots=10),
        {"vllm": 16, "llama.cpp": 8, "generate_batch": 4, "generate": 1},
        {(*FAST_PEERS, "generate"): 2},
        temperature=1.0,
        tuning=Size(2, 30, 16, shots=10),
    ),
    "p-true": Workload(
        "P(True)",
        "judge",
        "triviaqa",
        Size(16, 5, 1, shots=20),
        {"forward": 1},
        {("forward",): 8},
        tuning=Size(1, 4, 1, shots=20),
    ),
    # Two steps at the least, since the optimiser's moments take no memory during the first.
    "scpo": Workload(
        "ScPO step",
        "prefer",
        "gsm8k",
        Size(16, 2, 256, steps=2),
        {"DPOTrainer": 16},
        {("DPOTrainer",): 5},
        memory_target=0.5,
        full=Size(64, 2, 256, steps=8),
        tuning=Size(4, 2, 256),
    ),
    "rl": Workload(
        "One-turn RL step",
        "reinforce",
        "mawps",
        Size(4, 8, 96, steps=2),
        {"RLOOTrainer": 4},
        {("RLOOTrainer",): 5},
        memory_target=0.5,
        temperature=1.0,
        full=Size(16, 8, 128, steps=2),
        tuning=Size(2, 8, 16),
    ),
    "one-prompt": Workload(
        "One short prompt", "sample", "mawps", Size(1, 1, 64), {"generate": 1}, NOT_SLOWER, None, 0
    ),
    "360m": Workload(
        "360M model",
        "sample",
        "gsm8k",
        Size(2, 8, 48),
        {"generate": 2},
        NOT_SLOWER,
        model=SMOL.format("360M"),
        full=Size(8, 8, 256),
    ),
    "1.7b": Workload(
        "1.7B model",
        "sample",
        "gsm8k",
        Size(1, 4, 16),
        {"generate": 1},
        NOT_SLOWER,
        model=SMOL.format("1.7B"),
        full=Size(4, 8, 128),
    ),
    "float32": Workload(
        "In float32",
        "sample",
        "gsm8k",
        Size(8, 8, 64),
        {"generate": 8},
        NOT_SLOWER,
        dtype="float32",
    ),
    # The smaller of these two already fills our batch, so memory has no reason to grow.
    "prompts-1x": Workload(
        "Prompts × 1", "sample", "triviaqa", Size(32, 8, 6, shots=1), {"generate": 8}, NOT_SLOWER
    ),
    "prompts-10x": Workload("Prompts × 10", "sample", "triviaqa", Size(320, 8, 6, shots=1), {}),
}
