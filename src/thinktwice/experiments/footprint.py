"""The least memory and disk that a model takes, from its number of weights."""

from collections.abc import Iterator

from thinktwice.experiments.cases import Case
from thinktwice.lm.sizes import BYTES_PER_WEIGHT
from thinktwice.settings import Settings
from thinktwice.training.settings import Training

GB = 2**30
TRAINED = 16  # Bytes for a trained weight: itself, its gradient and Adam's two moments.


def memory(
    parameters: float,
    precision: str,
    training: Training | None = None,
    processes: int = 1,
    fsdp: bool = False,
) -> float:
    """Bytes on each device, before activations and the sampler's cache."""
    weights = parameters * BYTES_PER_WEIGHT[precision]
    if training is None:
        return weights
    if training.lora_rank:
        return weights + TRAINED * _adapter(parameters, training.lora_rank)
    if fsdp:
        return weights + TRAINED * parameters / processes
    return (TRAINED + 4 * (processes > 1)) * parameters  # DDP copies the gradients.


def disk(parameters: float, training: Training) -> float:
    """A checkpoint has the weights and both moments, and the last one is written beside it."""
    rank = training.lora_rank
    return 16 * (_adapter(parameters, rank) if rank else parameters)


def training_of(case: Case) -> Training | None:
    """How the case's own method trains the model, if it does."""
    return getattr(getattr(case, "method", None), "training", None) if case.trains_model else None


def trainings(settings: Settings) -> Iterator[tuple[tuple[str, ...], Training]]:
    """Every group of training settings inside, with the path to it."""
    for name, value in settings:
        if isinstance(value, Training):
            yield (name,), value
        elif isinstance(value, Settings):
            yield from (((name, *path), found) for path, found in trainings(value))


def _adapter(parameters: float, rank: int) -> float:
    """A typical model has 12·L·d² weights with d = 128·L, and its adapter 18·r·L·d."""
    return 18 * rank * 128 * (parameters / (12 * 128**2)) ** (2 / 3)
