"""The manual's examples run, and its list of models is the code's."""

import re
from pathlib import Path

from tiny import tiny_lm

import thinktwice
from thinktwice.lm.forward import TREE_MODELS

MANUAL = (Path(__file__).parents[2] / "docs" / "models.md").read_text(encoding="utf-8")


def test_the_examples_run(monkeypatch):
    monkeypatch.setattr(thinktwice, "load", lambda name: tiny_lm())
    names = {}
    exec("".join(re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)), names)
    assert [len(group) for group in names["samples"]] == [8]
    assert len(names["second"].prompt_ids) > len(names["first"].prompt_ids)
    assert names["probs"].shape == (1, 2)


def test_the_fast_paths_models_are_listed():
    (row,) = [line for line in MANUAL.splitlines() if line.startswith("| Fast |")]
    assert set(re.findall(r"`(\w+)`", row)) == TREE_MODELS
