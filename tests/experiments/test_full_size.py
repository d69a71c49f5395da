"""Every case of `colab` and `paper` runs, with tiny models and a few of the real questions."""

import functools
import gc
import json
from dataclasses import replace

import pytest
import torch
import yaml
from tiny import tiny_lm, tiny_tokenizer
from transformers import AutoModelForSequenceClassification

import thinktwice as tt
from thinktwice import report
from thinktwice.experiments.profile import load_profile
from thinktwice.runs import RunFolder
from thinktwice.tasks.benchmarks.benchmark import Benchmark
from thinktwice.tasks.splits import shuffled

pytestmark = [pytest.mark.full, pytest.mark.usefixtures("data_dir")]

KEPT = 80  # Questions of each split.
# The most that a count may be, by how its setting's name ends. The first that fits applies.
MOST = {
    "calibration_questions": 20,
    "train_questions": 12,
    "head_questions": 8,
    "questions": 3,
    "problems": 4,
    "samples": 4,
    "rollouts": 2,
    "attempts": 3,
    "budget": 2,
    "tokens": 3,
    "batch_size": 8,
    **dict.fromkeys(["shots", "steps", "epochs", "seeds", "rounds", "min_pairs"], 1),
}
GRIDS = [json.dumps({"solution": {"House 1": {"Name": name}}}) for name in ("Eric", "Alice")]
ANSWERS = {
    "choice": ["The answer is (A).", "The answer is (B)."],
    "code": [f"```python\nx = {value}\n```" for value in (1, 2)],
    "grid": GRIDS,
}


def save_answerer(folder, kind):
    """A model that says one of two whole answers, each a single token, and then stops.

    So votes agree often enough, and rewards differ often enough, for every stage to have work.
    """
    tokenizer = tiny_tokenizer()
    answers = ANSWERS.get(kind, ["The answer is 1.", "The answer is 2."])
    tokenizer.add_tokens(answers)
    answers = tokenizer.convert_tokens_to_ids(answers)
    shape = {"num_hidden_layers": 1, "max_position_embeddings": 2**15, "initializer_range": 0.02}
    model = tiny_lm(tokenizer=tokenizer, **shape).model
    inputs, outputs = model.get_input_embeddings().weight, model.get_output_embeddings().weight
    with torch.no_grad():
        inputs[:, 0], outputs[:, 0] = 1, 0
        inputs[answers, 0] = -1
        outputs[answers, 0] = torch.tensor([2.2, 2.0])
        outputs[tokenizer.eos_token_id, 0] = -3
    if kind == "reward":
        model.config.num_labels = 1
        model = AutoModelForSequenceClassification.from_config(model.config)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


@functools.cache
def cut_short(name, load=Benchmark.load):
    """A few of a benchmark's questions. Most are given an answer that the tiny model can give."""
    from thinktwice.tasks.benchmarks.catalogue import BENCHMARKS

    task = load(BENCHMARKS[name], name)
    relabel = {} if task.kind in ANSWERS or "arguments" in name else {"answer": "1"}
    kept = {split: task.problems(split, KEPT) for split in task.splits}
    parts = {
        split: shuffled([replace(p, **relabel) if p.base[-1] < "a" else p for p in part])
        for split, part in kept.items()
    }
    return replace(task, splits=parts)


def shrink(value, name, swap):
    if isinstance(value, dict):
        shrunk = {key: shrink(item, key, swap) for key, item in value.items()}
        if name == "reward" and not value["training"]:
            shrunk["model"] = swap(value["model"], "reward")
        return shrunk
    if isinstance(value, str):
        return swap(value)
    if name == "error_rate" and value:
        return 0.5  # Twenty questions cannot certify a lower one.
    most = next((most for ending, most in MOST.items() if name.endswith(ending)), None)
    if name in ("questions", "max_tokens") and value is None:
        return most
    return min(value, most) if most and type(value) is int else value


def tiny_case(case, folder):
    kind = tt.load_task(case.task).kind

    def swap(text, role=kind):
        if text not in case.models:
            return text
        place = folder / f"{text.rpartition('/')[2]}-{role}"
        return str(place) if place.exists() else save_answerer(place, role)

    return shrink(case.model_dump(mode="json"), "", swap)


CHAPTERS = [(p, chapter) for p in ("colab", "paper") for chapter in load_profile(p).experiments]


@pytest.mark.parametrize(("profile", "chapter"), CHAPTERS)
def test_every_case_runs(profile, chapter, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr(Benchmark, "load", lambda _, name, from_hub=False: cut_short(name))
    monkeypatch.setattr(report, "build_report", lambda folder: folder)  # Drawing takes the longest.
    monkeypatch.setattr("thinktwice.methods.p_ik.PENALTIES", (10.0,))
    gc.freeze()  # Every training run collects garbage, and would walk through all of transformers.
    cases = load_profile(profile).experiments[chapter]
    tree = {chapter: {name: tiny_case(case, tmp_path) for name, case in cases.items()}}
    (tmp_path / "tiny.yaml").write_text(yaml.safe_dump(tree | {"dtype": "float32"}))

    run = RunFolder(tt.reproduce(tmp_path / "tiny.yaml", out=tmp_path / "run"))
    for name, case in cases.items():
        assert len(run.rows(f"{chapter}/{name}/results"))
        assert run.finished(f"{chapter}/{name}/training") or not case.trains_model
    assert len(report.ledger(run.path))
