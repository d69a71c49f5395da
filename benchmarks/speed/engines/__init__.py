"""The engines, and the settings of each that are worth tuning.

An engine is a class that loads the model from a `Job`. It has a method for each kind of work
that it can do, which times itself on the stopwatch that it is given:

- `sample` and `reinforce` return the sampled ids, a prompt's samples next to each other;
- `judge` returns P(True) for each prompt;
- `prefer` returns each pair's two reference log-probabilities, or None if it keeps none.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

PEERS = Path(__file__).resolve().parents[2] / ".peers"


@dataclass(frozen=True)
class Engine:
    where: str  # module:class
    choices: dict[str, list[Any]] = field(default_factory=dict)  # The first is the default.
    installed: Path | None = None  # What the install script makes, if it is not in our environment.
    python: Path | None = None

    @property
    def defaults(self) -> dict[str, Any]:
        return {name: values[0] for name, values in self.choices.items()}

    @property
    def available(self) -> bool:
        return self.installed is None or self.installed.exists()


ENGINES = {
    "thinktwice": Engine("ours:Ours"),
    "vllm": Engine(
        "vllm:VLLM",
        {"block_size": [32, 128], "compile": [True, False]},
        installed=PEERS / "vllm",
        python=PEERS / "vllm" / "bin" / "python",
    ),
    "llama.cpp": Engine(
        "llama_cpp:LlamaServer",
        {
            "precision": ["f16", "f32", "bf16"],
            "slots": [32, 16, 64],
            "unified_cache": [False, True],
            "flash_attention": [False, True],
        },
        installed=PEERS / "llama.cpp",
    ),
    "generate_batch": Engine(
        "transformers:GenerateBatch",
        {"rows": [32, 16], "page_size": [16, 64], "batch_tokens": [256, 1024]},
    ),
    "generate": Engine("transformers:Generate", {"rows": [64, 32]}),
    "forward": Engine("transformers:Forward", {"rows": [1, 4]}),
    "DPOTrainer": Engine(
        "trl:DPO",
        {"micro_batch": [2, 1, 4], "precompute_reference": [True, False], "pad_to": [None, 16]},
    ),
    "RLOOTrainer": Engine(
        "trl:RLOO", {"micro_batch": [8, 4, 16], "continuous_batching": [False, True]}
    ),
}
