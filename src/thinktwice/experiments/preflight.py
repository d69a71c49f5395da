"""Fail now on what would fail after long work. A trial's model need have no weights here."""

from collections.abc import Callable

from thinktwice import grading
from thinktwice.errors import ThinktwiceError
from thinktwice.experiments.attention import misleading_problems
from thinktwice.experiments.cases import Case, PIKCase, PTrueCase, S2ACase, SCoReCase, ScPOCase
from thinktwice.experiments.trial import Trial
from thinktwice.lm import LocalLM, Prompt
from thinktwice.lm.hardware import best_device, free_memory
from thinktwice.methods import p_true, s2a
from thinktwice.methods.settings import S2A, PTrue, Retrying
from thinktwice.methods.solver import Solver, require_labels
from thinktwice.tasks import Problem
from thinktwice.training.settings import Training

LONGEST = 50  # Encoding every prompt would take as long as a small run, and the longest decide.


def check_case(case: Case, trial: Trial) -> None:
    solver, problems = trial.solver, trial.problems
    if isinstance(case, S2ACase):
        problems = misleading_problems(case, trial)
    if isinstance(case, PIKCase | ScPOCase | SCoReCase):
        learned = solver.problems("train", case.train_questions, trial.seed)
        if not isinstance(case, ScPOCase) or case.method.pairs_from == "labels":
            require_labels(trial.task, learned, "This method")
        if isinstance(case, PIKCase):
            require_labels(trial.task, problems, "Testing P(IK)")
        if case.trains_model:
            _check_memory(solver.local, case.method.training)
        problems = problems + learned
    if isinstance(case, PTrueCase) and "few-shot" in case.conditions:
        shots = solver.problems("train", case.method.shots, trial.seed)
        require_labels(trial.task, shots, "Few-shot P(True)")
        _check_judging(solver, problems, case.method, shots)
    check_questions(solver, problems, getattr(case, "method", None))


def check_questions(solver: Solver, problems: list[Problem], method: object) -> None:
    """Check that the answers can be graded, and that the method's every prompt will fit."""
    grading.check_gradable(solver.task.kind)
    lm, layout, reserve = solver.lm, solver.format, 1
    if isinstance(method, Retrying):
        bridge = lm.chat.bridge(layout.follow_up(method.correction))
        reserve += (method.attempts - 1) * (layout.max_tokens + len(bridge))
    _check_fit(solver, problems, layout.prompt, reserve)
    if isinstance(method, PTrue):
        _check_judging(solver, problems, method, [])
    if isinstance(method, S2A):
        wording = s2a.wording_of(method)
        _check_fit(solver, problems, lambda q: s2a.rewrite_prompt(lm, q, wording, method.few_shot))


def _check_judging(
    solver: Solver, problems: list[Problem], method: PTrue, shots: list[Problem]
) -> None:
    """The answers are not drawn yet, so each is given all the room that it could take."""

    def blank(question: str) -> p_true.Proposal:
        return p_true.Proposal(question, "", ("",) * method.samples)

    examples = [blank(shot.question)._replace(true=True) for shot in shots]
    answers = (1 + len(shots)) * (1 + method.samples) * solver.format.max_tokens
    shown = examples or p_true.FIXED_EXAMPLES
    _check_fit(solver, problems, lambda q: p_true.write_prompt(blank(q), shown), answers + 2)


def _check_fit(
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


def _check_memory(lm: LocalLM, training: Training) -> None:
    """Each trained weight takes 16 bytes: itself, its gradient and Adam's two moments."""
    needed, free = 16 * lm.model.num_parameters(), free_memory(best_device())
    if not training.lora_rank and needed > free:
        raise ThinktwiceError(
            f"Training all of {lm.name} needs at least {needed / 2**30:.1f} GB, and "
            f"{free / 2**30:.1f} GB is free. Set training.lora_rank=16 to train an adapter."
        )
