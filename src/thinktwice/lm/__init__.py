"""Load a language model, then sample from it and score with it."""

from typing import TYPE_CHECKING

from thinktwice.lazy import exports

if TYPE_CHECKING:
    from thinktwice.lm.chat import Prompt, Raw, Tokens
    from thinktwice.lm.interface import LM
    from thinktwice.lm.loading import load
    from thinktwice.lm.local import LocalLM
    from thinktwice.lm.requests import Sample
    from thinktwice.lm.sampling import Sampler, distribution

__all__ = ["LM", "LocalLM", "Prompt", "Raw", "Sample", "Sampler", "Tokens", "distribution", "load"]
__getattr__ = exports(
    __name__,
    {
        "chat": ["Prompt", "Raw", "Tokens"],
        "interface": ["LM"],
        "loading": ["load"],
        "local": ["LocalLM"],
        "requests": ["Sample"],
        "sampling": ["Sampler", "distribution"],
    },
)
