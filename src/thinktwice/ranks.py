"""Under torchrun every process runs the same code. These are the places where they meet.

With one process, each function here just does the work, and torch is never imported.
"""

import atexit
import functools
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, NamedTuple, TypeVar

from thinktwice.errors import ThinktwiceError, describe

Item = TypeVar("Item")
Result = TypeVar("Result")
# The launcher ends the job when a process dies, so waiting only has to outlast a long download.
PATIENCE = timedelta(hours=12)
ROLL_CALL = timedelta(minutes=5)

_apart = False


def launched() -> int:
    """How many processes the launcher started."""
    return int(os.environ.get("WORLD_SIZE", "1")) if "LOCAL_RANK" in os.environ else 1


def rank() -> int:
    return int(os.environ["RANK"]) if launched() > 1 else 0


def size() -> int:
    """How many processes are running this very line."""
    return 1 if _apart else launched()


def fsdp() -> bool:
    """Whether accelerate's configuration asks for the training state to be sharded."""
    return launched() > 1 and os.environ.get("ACCELERATE_USE_FSDP", "").lower() in ("true", "1")


@contextmanager
def apart() -> Iterator[None]:
    """Each process does work of its own, then waits for the rest. If one fails, all do."""
    global _apart
    if size() == 1:
        yield
        return
    join()
    _apart = True
    try:
        yield
    except Exception as error:
        _apart = False
        gather(describe(error))
        raise
    finally:
        _apart = False
    if failures := [message for message in gather(None) if message]:
        raise ThinktwiceError(failures[0])


def first(work: Callable[[], Result]) -> Result:
    """The first process does the work, such as writing a file. Every process gets the result."""
    if size() == 1:
        return work()
    with apart():
        box: list[Any] = [work() if rank() == 0 else None]
    join().library.broadcast_object_list(box, 0, join().messages)
    return box[0]


def gather(value: Any) -> list[Any]:
    """Each process's value, in the order of their ranks."""
    values = [value] * size()
    if size() > 1:
        join().library.all_gather_object(values, value, join().messages)
    return values


def share(
    items: Sequence[Item],
    compute: Callable[[list[Item]], Sequence[Result]],
    key: Callable[[Item], tuple[Any, ...]],
    team: int = 1,
) -> list[Result]:
    """A result for each item, computed a part to each `team` of neighbouring processes.

    `key` gives an item as numbers. Items with like keys stay together, to share their prefixes.
    """
    if size() == 1:
        return list(compute(list(items)))
    keys = [key(item) for item in items]
    if len(set(gather(hash(tuple(keys))))) > 1:
        raise ThinktwiceError(
            "The processes asked the model different things. They must all run the same code on "
            "the same data, and not depend on the time or on the order of a set."
        )
    order, teams = sorted(range(len(items)), key=keys.__getitem__), size() // team
    start, end = (len(items) * (rank() // team + step) // teams for step in (0, 1))
    with apart():
        mine = compute([items[index] for index in order[start:end]]) if start < end else []
    results = (result for part in gather(mine if rank() % team == 0 else []) for result in part)
    found = dict(zip(order, results, strict=True))
    return [found[index] for index in range(len(items))]


def all_present() -> bool:
    """After a failure: whether every process had it too, so that they can go on together."""
    try:
        if size() > 1:
            join().library.barrier(join().roll_call)
    except RuntimeError:
        return False
    return True


class _Groups(NamedTuple):
    library: Any
    messages: Any
    roll_call: Any


@functools.cache
def join() -> _Groups:
    """Connect the processes. Messages go by way of the CPU, and take no memory on a GPU."""
    import torch
    import torch.distributed as library
    from accelerate import PartialState

    PartialState(cpu=not torch.cuda.is_available(), timeout=PATIENCE)
    atexit.register(lambda: library.is_initialized() and library.destroy_process_group())
    groups = (library.new_group(backend="gloo", timeout=wait) for wait in (PATIENCE, ROLL_CALL))
    return _Groups(library, *groups)
