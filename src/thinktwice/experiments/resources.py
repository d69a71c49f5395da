"""Before anything is downloaded: can this machine get a profile's models, and hold them?"""

import shutil
from collections.abc import Iterable
from pathlib import Path

from thinktwice import ranks
from thinktwice.errors import ThinktwiceError
from thinktwice.experiments import footprint
from thinktwice.experiments.footprint import GB
from thinktwice.experiments.profile import Profile
from thinktwice.lm import sizes, sources


def check_access(models: Iterable[str]) -> None:
    """Name every model that cannot be had, since leave to use a gated one can take a day."""
    faults = []
    for model in models:
        try:
            sources.check_model(model)
        except ThinktwiceError as error:
            faults.append(str(error))
    if faults:
        raise ThinktwiceError(" ".join(faults))


def missing(plan: Profile) -> list[str]:
    """The models that have yet to be downloaded."""
    local = (model for model in sorted(plan.models) if not sources.parse_address(model))
    return [model for model in local if not sources.is_downloaded(model)]


def check_disk(plan: Profile, folder: Path) -> None:
    from huggingface_hub import constants

    downloads = sum(2 * (sizes.count_parameters(model) or 0) for model in missing(plan))
    cache = Path(constants.HF_HUB_CACHE)
    _require(cache, downloads, "The models to download", "Set HF_HOME to a larger disk")
    checkpoints = max(
        footprint.disk(sizes.count_parameters(case.model) or 0, training) if training else 0
        for _, case in plan.cases()
        for training in [footprint.training_of(case)]
    )
    # What an interrupted run has written is part of that.
    checkpoints -= sum(path.stat().st_size for path in folder.glob("work/**/*.safetensors"))
    same_disk = _existing(cache).stat().st_dev == _existing(folder).stat().st_dev
    needed = checkpoints + downloads * same_disk
    _require(folder, needed, "The run's files", "Put --out on a larger disk")


def check_gpu_memory(plan: Profile) -> None:
    """From the sizes in the models' names. Each study checks again, once its model is here."""
    from thinktwice.experiments import preflight
    from thinktwice.lm import hardware, vllm

    device = hardware.best_device()
    if device.type != "cuda":
        return
    precision = hardware.resolve_precision(plan.shared.dtype, device)
    spreads = precision != "nf4" and vllm.wanted(None, device)
    for _, case in plan.cases():
        for model in case.models:
            size = sizes.count_parameters(model) or 0
            training = footprint.training_of(case) if model == case.model else None
            if training or not (
                spreads and vllm.gpus_for(footprint.memory(size, precision), device) > 1
            ):
                preflight.check_size(sources.public_name(model), size, precision, training)


def fetch(models: Iterable[str]) -> dict[str, str]:
    """Download what is missing, on one rank. Returns each model's fingerprint."""
    return ranks.first(lambda: {model: sources.fingerprint(model) for model in models})


def _require(path: Path, needed: float, what: str, remedy: str) -> None:
    free = shutil.disk_usage(_existing(path)).free
    if needed > free:
        raise ThinktwiceError(
            f"{what} need about {needed / GB:.1f} GB, and {path} has {free / GB:.1f} GB free. "
            f"{remedy}, or run fewer chapters with --only."
        )


def _existing(path: Path) -> Path:
    return next(place for place in [path.resolve(), *path.resolve().parents] if place.exists())
