"""Test one model of a ScPO run: greedily, by a vote, and on other tasks."""

from collections.abc import Sequence

from thinktwice.experiments.cases.scpo import ScPOCase
from thinktwice.experiments.sampling.votes import vote_row
from thinktwice.experiments.trial import Trial
from thinktwice.lm import Sampler
from thinktwice.methods.scpo_data import Aids, in_pieces
from thinktwice.methods.solver import Attempt, is_labelled
from thinktwice.methods.voting import answer_classes
from thinktwice.runs import Row
from thinktwice.tasks import Problem


def evaluate(
    case: ScPOCase, trial: Trial, aids: Aids, arm: str, iteration: int, seed: int
) -> list[Row]:
    method, name = case.method, f"{arm}-M{iteration}-seed-{seed}"

    def greedy(on: Trial) -> list[Row]:
        return on.rows(
            f"greedy-{name}", lambda some: [_greedy_row(on, a, arm) for a in on.solver.greedy(some)]
        )

    def votes(some: Sequence[Problem]) -> list[Row]:
        sampler = Sampler(method.temperature, top_p=method.top_p)
        groups = trial.solver.sample(some, case.vote_samples or method.samples, sampler, seed)
        rows = [vote_row(trial, group, arm) | {"decoding": "vote"} for group in groups]
        if arm == "seed":
            _add_rankings(rows, groups, aids)
        return rows

    rows = greedy(trial)
    at_an_end = arm == "seed" or (arm, iteration) == ("scpo", len(method.thresholds))
    if at_an_end or case.vote_on == "all":
        voted = trial.problems[: case.vote_questions]
        rows += in_pieces(trial.work, f"vote-{name}", voted, method.piece, votes)
    for task, questions in case.also_test.items() if at_an_end else ():
        rows += greedy(trial.on(task, questions=questions))
    return [row | {"seed": seed, "iteration": iteration} for row in rows]


def _greedy_row(trial: Trial, attempt: Attempt, arm: str) -> Row:
    row, problem = trial.answer_row(attempt, arm, decoding="greedy"), attempt.problem
    is_puzzle = trial.task.kind == "grid" or "difficulty" in problem.tags
    if is_puzzle and is_labelled(trial.task, problem):
        row |= {"cells": attempt.grade.partial, "difficulty": problem.tags.get("difficulty")}
    return row


def _add_rankings(rows: list[Row], groups: list[list[Attempt]], aids: Aids) -> None:
    """Each sample's cluster, grade and reward: the report asks which ranks the samples better."""
    rewards = aids.reward_model.score(groups) if aids.settings.reward else []
    for index, (row, group) in enumerate(zip(rows, groups, strict=True)):
        if is_labelled(aids.task, group[0].problem):
            row |= {"clusters": answer_classes(group), "rights": [int(a.correct) for a in group]}
            row |= {"rewards": [float(f"{r:.5g}") for r in rewards[index]]} if rewards else {}
