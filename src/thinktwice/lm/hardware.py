"""Choose the device and the precision from what the machine has."""

import gc
import os
import platform
from importlib.util import find_spec
from typing import Any

import psutil
import torch

from thinktwice import ranks
from thinktwice.errors import ThinktwiceError, unknown
from thinktwice.lm.precisions import PRECISIONS

# With int16 the weights stay in float32, and only the large products are rounded.
DTYPES = {n: getattr(torch, n.replace("int16", "float32")) for n in PRECISIONS if n != "nf4"}


def best_device() -> torch.device:
    """This process's GPU if there is one, else the CPU."""
    if torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")))
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def resolve_device(name: str | None) -> torch.device:
    if name is None or name == "auto":
        return best_device()
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present = ["cpu", *(["cuda", *gpus] if gpus else [])]
    present += ["mps", "mps:0"] if torch.backends.mps.is_available() else []
    if str(name) not in present:
        raise ThinktwiceError(f"There is no device {name!r}. Choose from: {', '.join(present)}.")
    return torch.device(name)


def fast_dtype(device: torch.device) -> torch.dtype:
    """The fastest precision that the hardware has natively. Emulated bfloat16 is far slower."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    if device.type == "mps":
        return torch.bfloat16 if torch.backends.mps.is_macos_or_newer(14, 0) else torch.float32
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def resolve_precision(name: str, device: torch.device) -> str:
    """One of `PRECISIONS`."""
    name = str(name).removeprefix("torch.")
    vectors = torch.backends.cpu.get_cpu_capability() if device.type == "cpu" else None
    if name == "auto":  # AVX-512 does float32 as quickly as AVX2 does int16.
        name = str(fast_dtype(device)).removeprefix("torch.")
        return "int16" if (name, vectors) == ("float32", "AVX2") else name
    if name not in PRECISIONS:
        raise unknown("dtype", name, ["auto", *PRECISIONS])
    if name == "nf4" and not find_spec("bitsandbytes"):
        raise ThinktwiceError("dtype nf4 needs the `nf4` extra: run `pip install bitsandbytes`.")
    if name == "int16" and vectors not in ("AVX2", "AVX512"):
        raise ThinktwiceError("dtype int16 needs a CPU with AVX2. Use auto or float32.")
    return name


def dtype_of(precision: str, device: torch.device) -> torch.dtype:
    """Four-bit weights are multiplied in whatever the device is fastest at."""
    return fast_dtype(device) if precision == "nf4" else DTYPES[precision]


def total_memory(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[1]
    return psutil.virtual_memory().total


def free_memory(device: torch.device) -> int:
    """Bytes that a new tensor could take."""
    if device.type == "cuda":
        idle = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + idle
    return psutil.virtual_memory().available


def reclaim_memory() -> None:
    """Give back to the GPU what is no longer used. A model may be in a cycle of references."""
    if torch.cuda.is_available():
        gc.collect()
        torch.cuda.empty_cache()


def without_launch_settings() -> Any:
    """Hide what `accelerate launch` says about sharding and precision, which are chosen here.

    Under FSDP's variables, transformers would load empty weights on every rank but the first.
    """
    from accelerate.utils import patch_environment

    return patch_environment(accelerate_use_fsdp="false", accelerate_mixed_precision="no")


def describe_hardware() -> dict[str, str | int]:
    """What a manifest says about the machine."""
    device = best_device()
    return {
        "system": f"{platform.system()} {platform.machine()}",
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else device.type,
        "cpu_instructions": torch.backends.cpu.get_cpu_capability(),
        "threads": torch.get_num_threads(),
        "memory_gb": round(psutil.virtual_memory().total / 2**30),
        "fast_dtype": resolve_precision("auto", device),
        **({"processes": ranks.launched()} if ranks.launched() > 1 else {}),
    }
