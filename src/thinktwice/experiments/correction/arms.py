"""How each arm of the comparison is trained. All of them draw the same number of rollouts."""

from collections.abc import Iterator, Sequence
from typing import Any

from thinktwice.experiments.cases.score import SCoReCase
from thinktwice.methods import score, score_sft
from thinktwice.methods.score import Stage
from thinktwice.methods.solver import Solver
from thinktwice.runs import Row
from thinktwice.runs.workspace import Workspace
from thinktwice.tasks import Problem


def train_arm(
    arm: str,
    case: SCoReCase,
    solver: Solver,
    problems: Sequence[Problem],
    seed: int,
    work: Workspace,
) -> Iterator[tuple[str | None, list[Row]]]:
    """Yields each stage's history, and the name to test its model under, if it is to be tested.

    `work` is SCoRe's own place. An arm with the same Stage I finds it there.
    """
    method, imitation, own = case.method, case.imitation, work / arm
    if rate := {str(name): rate for name, rate in case.learning_rates.items()}.get(arm):
        method = method.replace(training={"learning_rate": rate})
        imitation = imitation.replace(training={"learning_rate": rate})

    if arm == "score":
        # As in the paper, the parts of a Stage I for more than two attempts are a, b and so on.
        parts = [chr(ord("a") + stage.attempts - 2) for stage in score.stages_of(method)[:-1]]
        named = [*(f"stage-1{part * (method.attempts > 2)}" for part in parts), arm]
        yield from zip(named, score.train(solver, problems, method, seed, work), strict=True)
    elif arm.startswith(("star", "pair-sft")):
        if arm == "star-stage-2":
            first = score.train(solver, problems, method.replace(stage2_steps=0), seed, work)
            yield from ((None, history) for history in first)
            method = method.replace(stage1_steps=0)
        paired = arm.startswith("pair-sft")
        rule = score_sft.paired_traces if paired else score_sft.star_traces
        imitation = imitation.replace(rounds=1) if paired else imitation
        # The paper's main comparison uses STaR+, so that is what stands in for Stage II.
        plus = arm.endswith("+") or arm == "star-stage-2"
        yield arm, score_sft.train(solver, problems, rule, plus, method, imitation, seed, own)
    else:
        changes, stage = _variants(case)[arm]
        method = method.replace(**changes)
        stages, shared = ([stage], None) if stage else (score.stages_of(method), work)
        histories = score.train(solver, problems, method, seed, own, stages, shared)
        yield from zip([*[None] * (len(stages) - 1), arm], histories, strict=True)


def _variants(case: SCoReCase) -> dict[str, tuple[dict[str, Any], Stage | None]]:
    """What each arm changes, and its one stage if it does not start from SCoRe's Stage I."""
    attempts, steps = case.method.attempts, case.method.steps
    return {
        # Only the last attempt gets a loss, and nothing holds the earlier ones in place.
        "multi-turn": ({"beta2": 0, "target_kl": None, "offline": 0}, Stage(1, attempts, steps)),
        "single-turn": ({"offline": 0}, Stage(2, 1, steps)),
        "no-stage-1": ({}, Stage(2, attempts, steps)),
        "discounted": ({"alpha": 1, "discount": 0.8}, Stage(2, attempts, steps)),
        "no-shaping": ({"alpha": 0}, None),
        "similarity": ({"alpha": 0, "similarity_penalty": case.similarity_penalty}, None),
        "offline": ({"offline": 1}, None),
        **{f"alpha-{alpha:g}": ({"alpha": alpha}, None) for alpha in case.alphas},
    }
