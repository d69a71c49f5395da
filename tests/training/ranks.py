"""Run every trainer, alone or under torch.distributed.run, and save what each process ends with."""

import os
import sys
from pathlib import Path
from unittest import mock

import pytest
import torch
from safetensors.torch import save_file
from training import rig

import thinktwice as tt
from thinktwice import ranks
from thinktwice.errors import ThinktwiceError
from thinktwice.methods import p_ik, scpo
from thinktwice.runs.workspace import Workspace
from thinktwice.training.sharding import whole

CASES = {
    "full": {"max_grad_norm": 0.01, "activation_checkpointing": True},
    "lora": {"lora_rank": 2, "activation_checkpointing": True},
    "uneven": {"batch_size": 3, "micro_tokens": 1},
    "idle": {"batch_size": 1},  # The second process never has anything to learn from.
}


class Interrupted(Exception):
    pass


def train(job, folder, interrupt=False, dtype=torch.float32, **options):
    """The first step's gradient, the losses, the last weights, and whether they were sharded."""
    lm, steps = rig.small_lm(dtype=dtype), []

    def record(optimizer):
        if interrupt and steps:
            raise Interrupted
        gradients = [w.grad for group in optimizer.param_groups for w in group["params"]]
        steps.append((torch.cat([whole(g).flatten() for g in gradients]), type(gradients[0])))

    with rig.before_each_step(record):
        history = job(lm, folder, **{"weight_decay": 0.1, "max_grad_norm": 0} | options)
    return {
        "gradient": steps[0][0],
        "sharded": torch.tensor(steps[0][1] is not torch.Tensor),
        "weights": rig.flat(rig.weights(lm)),
        "loss": torch.tensor([row["loss"] for row in history]),
    }


def run_all(folder, cases=CASES):
    results = {}
    for name, job in rig.JOBS.items():
        for case in cases:
            found = train(job, folder / f"{name}-{case}", **CASES[case])
            results |= {f"{name}-{case}/{key}": value for key, value in found.items()}
    return results


def resumed(folder):
    """SCoRe samples between its steps, so this also shows that it gets the restored weights."""
    with pytest.raises(Interrupted):
        train(rig.run_score, folder, interrupt=True, checkpoint_seconds=0, **CASES["uneven"])
    return train(rig.run_score, folder, **CASES["uneven"])["weights"]


def asked():
    """Calls outside training. The last has less work than there are processes."""
    lm = rig.small_lm()
    with mock.patch.object(lm, "_generate", wraps=lm._generate) as generate:
        talks = lm.converse(rig.QUESTIONS, [rig.CORRECTION], 2, max_tokens=4)
    tokens = [t for group in talks for turns in group for turn in turns for t in turn.token_ids]
    return {
        "drawn-here": torch.tensor(len(generate.call_args.args[0])),
        "tokens": torch.tensor(tokens),
        "choices": torch.tensor(lm.choice_probs(rig.QUESTIONS, ["1", "22"])),
        "states": torch.cat(lm.hidden_states(rig.QUESTIONS, every_token=True)),
        "one": torch.tensor(lm.sample(["12"], max_tokens=4)[0][0].token_ids),
    }


def best_epoch(folder):
    """ScPO stops between steps to test the model, and ends by going back to a checkpoint."""
    lm = rig.small_lm()
    settings = rig.scpo_settings(3, (0.05,), batch_size=64).replace(keep_epoch="best-on-dev")
    solver = rig.solver_for(lm, rig.LENIENT)
    (history,) = scpo.iterate(solver, rig.PROBLEMS, settings, 0, Workspace(folder))
    assert all("dev_accuracy" in row for row in history)
    return rig.flat(rig.weights(lm))


def train_and_save(folder):
    """The command, up to a saved model with its head."""
    settings = {"model": "trained", "samples": 4, "training": {"steps": 2, "learning_rate": 1e-3}}
    with mock.patch("thinktwice.experiments.user_train.Result"):
        tt.train("pik", "pocket", "signs", out=folder, limit=16, held_out=4, settings=settings)
    return torch.tensor(p_ik.Knower.load(folder).p_ik(rig.QUESTIONS))


def check_failures():
    with pytest.raises(ThinktwiceError, match="only here"), ranks.apart():
        if ranks.rank():
            raise ThinktwiceError("only here")
    assert ranks.all_present()
    with pytest.raises(ThinktwiceError, match="different things"):
        rig.small_lm().sample([rig.QUESTIONS[ranks.rank()]])


if __name__ == "__main__":
    out = Path(sys.argv[1])
    check_failures()
    save_file(asked(), out / f"asked-{ranks.rank()}")
    for kind in ("ddp", "fsdp"):
        os.environ["ACCELERATE_USE_FSDP"] = str(kind == "fsdp")
        save_file(run_all(out / kind), out / f"{kind}-{ranks.rank()}")
        extras = {"resumed": resumed(out / kind / "resumed")}
        extras["half"] = train(rig.run_pik, None, dtype=torch.bfloat16)["loss"]
        extras["best"] = best_epoch(out / kind / "best")
        extras["saved"] = train_and_save(out / kind / "saved")
        save_file(extras, out / f"{kind}-extras-{ranks.rank()}")
