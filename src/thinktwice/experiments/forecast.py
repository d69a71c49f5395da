"""What a profile would download, and roughly what it would take, with no run and no network."""

import time
from collections.abc import Iterator
from typing import NamedTuple

import torch

from thinktwice import ranks
from thinktwice.experiments import footprint, resources
from thinktwice.experiments.cases import Case
from thinktwice.experiments.footprint import GB
from thinktwice.experiments.profile import Profile
from thinktwice.lm import hardware, sizes, sources, vllm
from thinktwice.tasks import load_task
from thinktwice.tasks.benchmarks.catalogue import BENCHMARKS

QUESTION_TOKENS = 20
SECONDS_PER_TOKEN = 8e-6  # What any model pays, however small.
# The share of the peak rate that is reached. A GPU mostly waits for memory while it samples.
CPU_EFFICIENCY, GPU_EFFICIENCY = 0.6, 0.06
BASE_MEMORY, GPU_ACTIVATIONS = GB, 4 * GB
UNKNOWN_SIZE = 8e9


class Machine(NamedTuple):
    name: str
    flops: float  # What each device reaches.
    precision: str
    gpu_memory: float = 0  # Of each.
    processes: int = 1
    fsdp: bool = False
    vllm: bool = False


# The peak rates are the maker's, for dense half precision.
INTENDED = {
    "colab": Machine("one T4", GPU_EFFICIENCY * 65e12, "float16", 15 * GB),
    "paper": Machine("8 H100s", GPU_EFFICIENCY * 989e12, "bfloat16", 80 * GB, 8, True, True),
}


class Cost(NamedTuple):
    minutes: float
    gigabytes: float  # On each device.


def forecast(profile: Profile) -> Iterator[str]:
    benchmarks = sorted(name for name in profile.tasks if name.removeprefix("hub:") in BENCHMARKS)
    for name in set(profile.tasks) - set(benchmarks):
        load_task(name)
    here = this_machine(profile.shared.dtype)
    unknown = [model for model in profile.models if sizes.count_parameters(model) is None]
    for model in unknown:
        sources.check_spelling(model)
    yield f"{'stage':<34}{'model':<30}{'task':<22}{'minutes':>9}{'GB':>7}"
    for stem, case in profile.cases():
        minutes, memory = cost(case, here)
        model = sources.public_name(case.model).rpartition("/")[2]
        yield f"{stem:<33} {model:<29} {case.task:<21} {minutes:>9.1f}{memory:>7.1f}"
    minutes, memory = total([case for _, case in profile.cases()], here)
    cost_here = f"{minutes:.0f} minutes and {memory:.0f} GB here"
    yield f"In all about {cost_here}, give or take a factor of two."
    if machine := intended(profile):
        minutes, memory = total([case for _, case in profile.cases()], machine)
        yield f"Estimated on {machine.name}: {minutes / 60:.0f} hours and {memory:.0f} GB a GPU."
    if unknown:
        yield f"Taken to have 8B weights until they are downloaded: {', '.join(unknown)}."

    downloads = [f"{m} ({2 * _parameters(m) / 1e9:.1f} GB)" for m in resources.missing(profile)]
    downloads += [f"{name} (unless it is cached or in THINKTWICE_DATA)" for name in benchmarks]
    yield f"Downloads: {', '.join(downloads) or 'none'}."


def intended(profile: Profile) -> Machine | None:
    """The machine that a built-in profile is meant for."""
    machine, dtype = INTENDED.get(profile.name), profile.shared.dtype
    return machine._replace(precision=dtype) if machine and dtype != "auto" else machine


def total(cases: list[Case], machine: Machine) -> Cost:
    minutes, memory = zip(*(cost(case, machine) for case in cases), strict=True)
    return Cost(sum(minutes), max(memory))


def cost(case: Case, machine: Machine) -> Cost:
    size, training = _parameters(case.model), footprint.training_of(case)
    seconds = _tokens(case) * (2 * size / machine.flops + SECONDS_PER_TOKEN) / machine.processes
    weights = footprint.memory(size, machine.precision)
    memory = footprint.memory(size, machine.precision, training, machine.processes, machine.fsdp)
    if training and not training.lora_rank and not machine.fsdp:
        memory += 4 * size  # The reference policy.
    if not machine.gpu_memory:
        memory += 0 if training else 1.5 * weights  # Packed weights, and the sampler's cache.
    elif machine.vllm and machine.precision != "nf4":
        gpus = sizes.gpus_needed(weights, machine.gpu_memory)
        engine = machine.gpu_memory * sizes.vllm_share(weights / gpus, machine.gpu_memory)
        if gpus > 1 and not training:
            memory = engine
        elif sizes.fits_twice(weights, machine.gpu_memory):
            memory += engine
    # A judge or a reward model is in memory beside it, one at a time.
    others = [_parameters(model) for model in case.models if model != case.model]
    other = footprint.memory(max(others, default=0), machine.precision)
    if not (machine.vllm and sizes.gpus_needed(other, machine.gpu_memory) > 1):
        memory += other  # One that is spread takes the first one's place in vLLM instead.
    memory += BASE_MEMORY + GPU_ACTIVATIONS * bool(machine.gpu_memory)
    return Cost(seconds / 60, memory / GB)


def this_machine(dtype: str) -> Machine:
    device = hardware.best_device()
    precision = hardware.resolve_precision(dtype, device)
    flops = _flops(hardware.dtype_of(precision, device), device) * (1 + (precision == "int16"))
    if device.type != "cuda":
        return Machine("this machine", CPU_EFFICIENCY * flops, precision)
    setting = hardware.total_memory(device), ranks.launched(), ranks.fsdp()
    return Machine(
        "this machine", GPU_EFFICIENCY * flops, precision, *setting, vllm.wanted(None, device)
    )


def _tokens(case: Case) -> float:
    """Answers use about half their room, and share part of their tokens with one another."""
    questions, answers = case.work()
    return questions * QUESTION_TOKENS + answers * (case.prompting.max_tokens or 256) * 0.35


def _parameters(model: str) -> float:
    count = sizes.count_parameters(model)
    return UNKNOWN_SIZE if count is None else count


def _flops(dtype: torch.dtype, device: torch.device) -> float:
    size = 768 if device.type == "cpu" else 4096
    matrix, times = torch.ones(size, size, dtype=dtype, device=device), []
    for _ in range(5):
        start = time.perf_counter()
        (matrix @ matrix)[0, 0].item()
        times.append(time.perf_counter() - start)
    return 2 * size**3 / min(times)
