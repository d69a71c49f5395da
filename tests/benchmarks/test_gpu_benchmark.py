"""The GPU benchmark's logic, at toy size."""

import json

import pytest
import torch

from benchmarks.gpu import memory, shapes
from benchmarks.gpu.__main__ import main
from thinktwice.lm.sizes import count_parameters


@pytest.mark.parametrize("shape", [name for name in shapes.SHAPES if name != "toy"])
def test_a_shape_is_as_large_as_its_name_says(shape):
    lm = shapes.random_lm(shape, torch.bfloat16, "meta")
    assert lm.model.num_parameters() == pytest.approx(count_parameters(f"a/{shape}"), rel=0.03)


@pytest.mark.parametrize("profile", ["colab", "paper"])
def test_each_profile_has_a_shape_to_measure(profile):
    assert memory.hardest(profile)


@pytest.mark.full
def test_every_measurement_runs(tmp_path):
    assert main(["--toy", "--results", str(tmp_path / "gpu.json")]) == 0
    rows = json.loads((tmp_path / "gpu.json").read_text())["rows"]
    timed = [row for row in rows if "peer" in row]
    assert [row["peer"] for row in timed] == ["Generate", "DPO", "RLOO"]
    assert all(min(row["tokens_a_second"]) > 0 for row in timed)
    assert {row["name"].partition(":")[0] for row in rows if "peak_gb" in row} == {"colab", "paper"}
