"""Fail now on what would fail after long work. A trial's model need have no weights here."""

from collections.abc import Callable
from typing import Any

from thinktwice import grading, ranks
from thinktwice.errors import ThinktwiceError
from thinktwice.experiments import footprint
from thinktwice.experiments.footprint import GB
from thinktwice.experiments.trial import Trial
from thinktwice.lm import LocalLM, Prompt
from thinktwice.lm.hardware import best_device, free_memory
from thinktwice.methods import p_true, s2a
from thinktwice.methods.settings import S2A, PTrue, Retrying
from thinktwice.methods.solver import Solver, require_labels
from thinktwice.tasks import Problem
from thinktwice.training.policy import check_trainable
from thinktwice.training.settings import Training
from thinktwice.training.tracking import check_trackers

LONGEST = 50  # Encoding every prompt would take as long as a small run, and the longest decide.


def check_training(case: Any, trial: Trial, needs_labels: bool) -> None:
    """For a case that learns from `train_questions` with a `method`."""
    learned = trial.solver.problems("train", case.train_questions, trial.seed)
    if needs_labels:
        require_labels(trial.task, learned, "This method")
    if case.trains_model:
        check_memory(trial.solver.local, case.method.training)
    check_questions(trial.solver, trial.problems + learned, case.method)


def check_questions(solver: Solver, problems: list[Problem], method: object) -> None:
    """Check that the answers can be graded, and that the method's every prompt will fit."""
    grading.check_gradable(solver.task.kind)
    lm, layout, reserve = solver.lm, solver.format, 1
    if isinstance(method, Retrying):
        bridge = lm.chat.bridge(layout.follow_up(method.correction))
        reserve += (method.attempts - 1) * (layout.max_tokens + len(bridge))
    check_fit(solver, problems, layout.prompt, reserve)
    if isinstance(method, PTrue):
        check_judging(solver, problems, method, [])
    if isinstance(method, S2A):
        wording = s2a.wording_of(method)
        check_fit(solver, problems, lambda q: s2a.rewrite_prompt(lm, q, wording, method.few_shot))


def check_judging(
    solver: Solver, problems: list[Problem], method: PTrue, shots: list[Problem]
) -> None:
    """The answers are not drawn yet, so each is given all the room that it could take."""

    def blank(question: str) -> p_true.Proposal:
        return p_true.Proposal(question, "", ("",) * method.samples)

    examples = [blank(shot.question)._replace(true=True) for shot in shots]
    answers = (1 + len(shots)) * (1 + method.samples) * solver.format.max_tokens
    shown = examples or p_true.FIXED_EXAMPLES
    check_fit(solver, problems, lambda q: p_true.write_prompt(blank(q), shown), answers + 2)


def check_fit(
    solver: Solver, problems: list[Problem], write: Callable[[str], Prompt], reserve: int = 1
) -> None:
    lm = solver.lm
    for problem in sorted(problems, key=lambda p: -len(p.question.encode()))[:LONGEST]:
        length = len(lm.chat.encode(write(problem.question)))
        if length + reserve > lm.context:
            later = f", and answers may add {reserve:,}" if reserve > 1 else ""
            lower = "prompting.max_tokens or the shots" if later else "the shots"
            raise ThinktwiceError(
                f"The prompt for {problem.question[:40]!r} has {length:,} tokens{later}, but the "
                f"context of {lm.name} holds {lm.context:,}. Shorten it, or lower {lower}."
            )


def check_memory(lm: LocalLM, training: Training) -> None:
    """Check that the model can be trained in this way, here."""
    check_trainable(lm, training.lora_rank)
    check_trackers(training)
    if adapter := getattr(lm.model, "active_peft_config", None):  # It goes on being trained.
        training = training.replace(lora_rank=getattr(adapter, "r", 1))
    precision = "nf4" if lm.quantised else str(lm.dtype).removeprefix("torch.")
    check_size(lm.name, lm.model.num_parameters(), precision, training, lm.model.device.type)


def check_size(
    name: str, parameters: float, precision: str, training: Training | None, at: str = "meta"
) -> None:
    """`at` is where the weights are now. Once loaded, they are no part of what is free."""
    needed = footprint.memory(parameters, precision, training, ranks.launched(), ranks.fsdp())
    free = free_memory(best_device()) + (at != "meta") * footprint.memory(parameters, precision)
    if needed <= free:
        return
    if not training:
        work, remedy = "Running", "Set dtype=nf4, install vLLM and use more GPUs, or use a server"
    elif training.lora_rank:
        work, remedy = "Training an adapter for", "Set dtype=nf4, or choose a smaller model"
    else:
        more = "use more GPUs" if ranks.fsdp() else "launch on several GPUs with FSDP"
        work, remedy = (
            "Training all of",
            f"Set training.lora_rank=16 to train an adapter, or {more}",
        )
    raise ThinktwiceError(
        f"{work} {name} needs at least {needed / GB:.1f} GB, and {free / GB:.1f} GB is free. "
        f"{remedy}."
    )
