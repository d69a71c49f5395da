"""The engines do the same work. These need SmolLM2's tokenizer and the public benchmarks."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.speed.engines import ENGINES
from benchmarks.speed.results import ROOT
from benchmarks.speed.workloads import OURS, SMOL, WORKLOADS

pytestmark = [pytest.mark.full, pytest.mark.usefixtures("data_dir")]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    import torch
    from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

    from thinktwice.lm.sources import find_model

    folder = tmp_path_factory.mktemp("random-model")
    tokenizer = AutoTokenizer.from_pretrained(find_model(SMOL.format("135M")))
    config = LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=64,
        intermediate_size=64,
        num_hidden_layers=2,
        num_attention_heads=2,
        num_key_value_heads=1,
        initializer_range=0.3,  # Large enough for every token of the prompt to matter.
        tie_word_embeddings=True,
    )
    torch.manual_seed(0)
    LlamaForCausalLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def run(name, engine, model, options=(), **changes):
    from benchmarks.speed.cell import Cell

    workload = replace(WORKLOADS[name], model=model, **changes)
    return Cell(
        workload, engine, "tiny", "float32", 1, ENGINES[engine].defaults | dict(options)
    ).run()


@pytest.fixture(scope="module")
def greedy(model):
    return run("trivia", OURS, model, temperature=0)["outputs"]


@pytest.mark.parametrize(
    ("peer", "options"),
    [("generate", {}), ("generate_batch", {}), ("llama.cpp", {"precision": "f32"})],
)
def test_greedy_tokens_agree(model, greedy, peer, options):
    if not ENGINES[peer].available:
        pytest.skip(f"{peer} is not installed")
    assert greedy[0] != greedy[-1]
    assert run("trivia", peer, model, options, temperature=0)["outputs"] == greedy


@pytest.mark.parametrize(
    ("name", "peer", "options"),
    [("p-true", "forward", {"rows": 4}), ("scpo", "DPOTrainer", {"precompute_reference": True})],
)
def test_scores_agree(model, name, peer, options):
    ours, theirs = run(name, OURS, model), run(name, peer, model, options)
    assert ours["work"] == theirs["work"]
    np.testing.assert_allclose(ours["outputs"], theirs["outputs"], rtol=1e-3)


def test_the_command_records_equal_work_and_resumes(model, tmp_path):
    results = tmp_path / "speed.json"
    command = [sys.executable, "-m", "benchmarks.speed", "--tiny", "--only", "rl"]
    command += ["--threads", "1", "--dtype", "float32", "--model", model, "--results", results]
    subprocess.run(command, cwd=ROOT, check=True)
    text = results.read_text(encoding="utf-8")
    ours, theirs = (json.loads(text)["cells"][f"rl:{e}"] for e in WORKLOADS["rl"].engines)
    assert ours["work"] == theirs["work"]
    assert ours["rate"] == pytest.approx(4 / ours["seconds"], rel=0.05)
    assert "/" not in text

    subprocess.run(command, cwd=ROOT, check=True)
    assert results.read_text(encoding="utf-8") == text


def test_a_failure_is_recorded_without_paths(model):
    from benchmarks.speed.cell import Cell, summarise_failure

    workload = replace(WORKLOADS["gsm8k"], model=model)
    row = Cell(workload, "generate", "tiny", "float32", 1, {"rows": 0}).measure()
    assert row["error"].startswith("ValueError") and "rate" not in row
    assert summarise_failure("OSError: no '/home/me/lib.so'", 1) == "OSError: no 'lib.so'"
