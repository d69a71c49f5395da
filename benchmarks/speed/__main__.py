"""Time thinktwice and its peers on the same work, and merge the results into one file."""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import torch

from benchmarks.speed.cell import Cell
from benchmarks.speed.engines import ENGINES, PEERS
from benchmarks.speed.results import RESULTS, Row, matches, read_results, store
from benchmarks.speed.tuning import tune
from benchmarks.speed.workloads import OURS, WORKLOADS
from thinktwice.errors import ThinktwiceError
from thinktwice.lm.hardware import fast_dtype, resolve_precision

KEYS = [f"{name}:{engine}" for name, workload in WORKLOADS.items() for engine in workload.engines]


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", action="extend", default=[], metavar="WORKLOAD[:ENGINE]")
    add("--force", action="store_true", help="measure cells that already have a result")
    add("--tune", action="store_true", help="pick the peers' settings, for later runs to use")
    add("--dtype", choices=["float32", "bfloat16"], help="default: the faster on this processor")
    add("--threads", type=int, default=torch.get_num_threads())
    add("--model", help="use this model for every workload")
    add("--results", type=Path, help="default: benchmarks/results/speed.json")
    scale = parser.add_mutually_exclusive_group().add_argument
    scale("--full-size", dest="scale", action="store_const", const="full", help="cut nothing down")
    scale("--tiny", dest="scale", action="store_const", const="tiny", help="only see that it runs")
    args = parser.parse_args()
    if unknown := set(args.only) - {*WORKLOADS, *KEYS}:
        parser.error(f"no such cell: {', '.join(sorted(unknown))}. Choose from {', '.join(KEYS)}")
    if args.threads < 1:
        parser.error("--threads must be 1 or more")
    # Where float32 is the peers' fastest precision, our own default may be int16.
    args.integers = not args.dtype and resolve_precision("auto", torch.device("cpu")) == "int16"
    args.dtype = args.dtype or str(fast_dtype(torch.device("cpu"))).removeprefix("torch.")
    args.results = args.results or (PEERS / "tiny.json" if args.scale == "tiny" else RESULTS)
    return args


def chosen_cells(args: argparse.Namespace) -> Iterator[tuple[str, Cell]]:
    for key in KEYS:
        name, engine = key.split(":")
        workload = replace(WORKLOADS[name], model=args.model or WORKLOADS[name].model)
        # A workload that is there for its precision says nothing new if all the others have it.
        if not ({name, key} & set(args.only) if args.only else workload.dtype != args.dtype):
            continue
        if not ENGINES[engine].available:
            print(f"{key}: skipped, since install_peers.sh has not installed it")
            continue
        scale, dtype = args.scale or "default", workload.dtype or args.dtype
        options = ENGINES[engine].defaults
        if engine == OURS and args.integers and not workload.dtype:
            options = {"precision": "int16"}
        yield key, Cell(workload, engine, scale, dtype, args.threads, options)


def measure(key: str, cell: Cell) -> Row:
    row = cell.measure()
    outcome = row.get("error") or (
        f"{row['rate']:g} {row['unit']}/s for {row['seconds']:.1f} s, after "
        f"{row['startup_seconds']:.1f} s of start-up, in {row['peak_memory_gb']:.1f} GB"
    )
    print(f"{key}: {outcome}", cell.options or "", flush=True)
    return row


def run_cell(key: str, cell: Cell, args: argparse.Namespace) -> Row | None:
    """Tune or measure a cell, unless that is done already."""
    results = read_results(args.results)
    # Tuning holds for a processor, so it can be done on one thread while the others are in use.
    about = cell.describe()
    conditions = {"model": about["model"], "dtype": about["dtype"], "cpu": about["hardware"]["cpu"]}
    tuned = matches(results["tuning"].get(key), conditions)
    if args.tune:
        choices = ENGINES[cell.engine].choices
        if choices and cell.workload.tuning and (args.force or not tuned):
            reduced = replace(cell, scale="tiny" if cell.scale == "tiny" else "tuning")
            found = tune(choices, lambda options: measure(key, replace(reduced, options=options)))
            store(args.results, "tuning", key, conditions | found | {"threads": cell.threads})
        return None
    if tuned:
        cell = replace(cell, options=cell.options | results["tuning"][key]["best"])
    if matches(results["cells"].get(key), cell.describe()) and not args.force:
        print(f"{key}: already measured")
        return None
    store(args.results, "cells", key, row := measure(key, cell))
    return row


def main() -> None:
    args = parse()
    try:
        rows = {key: run_cell(key, cell, args) for key, cell in chosen_cells(args)}
    except ThinktwiceError as error:
        raise SystemExit(str(error)) from None
    if failed := [key for key, row in rows.items() if row and "error" in row]:
        raise SystemExit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
