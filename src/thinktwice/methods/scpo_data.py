"""One iteration's training data, for ScPO and for any baselines that share its samples."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from thinktwice.errors import ThinktwiceError
from thinktwice.lm import LM, load
from thinktwice.methods import lmsi, scpo_pairs, scpo_problems
from thinktwice.methods.settings import Prompting, ScPO
from thinktwice.methods.solver import Attempt, Solver, require_labels
from thinktwice.runs import Row
from thinktwice.runs.workspace import Workspace, derive_seed
from thinktwice.tasks import Problem, Task, load_task

if TYPE_CHECKING:
    from thinktwice.methods.reward_model import RewardModel

Item = TypeVar("Item")
_COUNTS = ("generated", "sampled_tokens", "spared_tokens", "reread_tokens")


class Harvest(NamedTuple):
    examples: list[Row]
    tally: Row  # Counts for the records. Training reads none of them.


@dataclass
class Aids:
    """What some settings need besides the model. Each is made on first use, and then shared."""

    task: Task
    prompting: Prompting
    settings: ScPO
    learned: Sequence[Problem]  # A reward model is trained on none of these.
    load: Callable[[str], LM] = load
    work: Workspace = field(default_factory=Workspace)

    @cached_property
    def held_out(self) -> list[str]:
        splits = [split for split in ("dev", "test") if split in self.task.splits]
        return [problem.question for split in splits for problem in self.task.problems(split)]

    @cached_property
    def dev(self) -> list[Problem]:
        return require_labels(self.task, self.task.problems("dev"), "Choosing the best epoch")

    @cached_property
    def reward_model(self) -> "RewardModel":
        from thinktwice.methods import reward_model

        if not (reward := self.settings.reward):
            raise ThinktwiceError("There is no reward model. Name one with `reward.model`.")
        if not reward.training:
            return reward_model.load(reward.model)
        lm, pairs = self.load(reward.model), []
        labels = self.settings.replace(pairs_from="labels", loss="scpo")
        for name in reward.tasks:
            solver = Solver(lm, load_task(name), self.prompting)
            problems = other_problems(solver, self.learned, reward.questions)
            pairs += scpo_pairs.build_pairs(solver, problems, labels, 1.0, derive_seed(name))
        return reward_model.train(solver.local, pairs, reward.training)

    def new_problems(
        self, solver: Solver, problems: Sequence[Problem], number: int, seed: int, work: Workspace
    ) -> list[Problem]:
        settings, seeds = self.settings.generation, [problem.question for problem in problems]
        draw_seed, perturbing = derive_seed(seed, number, "write"), settings.by == "perturbing"

        def write() -> list[Row]:
            if perturbing:
                questions = scpo_problems.perturb_questions(seeds, settings.problems, draw_seed)
            else:
                questions = scpo_problems.write_questions(writer(), seeds, settings, draw_seed)
            near_copy = 1.0 if perturbing else settings.near_copy
            kept = scpo_problems.keep_new(questions, seeds, self.held_out, near_copy)
            return [{"question": p.question, "id": p.id, "tags": p.tags} for p in kept]

        def writer() -> LM:
            if not settings.model:
                return solver.lm
            lm = self.load(settings.model)
            if settings.training:
                pupil, saved = Solver(lm, self.task).local, self.work.path(f"writer-{seed}")
                scpo_problems.teach_writing(pupil, seeds, settings, settings.training, seed, saved)
            return lm

        # Unless the model in training writes them, they are the same for every method.
        place = self.work if perturbing or settings.model else work
        return [Problem(**row) for row in place.rows(f"written-{seed}-{number}", write)]


def other_problems(solver: Solver, learned: Sequence[Problem], count: int) -> list[Problem]:
    """Labelled training problems that are not among those given."""
    taken = {problem.question for problem in learned}
    drawn = solver.problems("train", count + len(taken))
    if not (spare := [problem for problem in drawn if problem.question not in taken][:count]):
        raise ThinktwiceError(
            f"ScPO takes every training problem of {solver.task.name!r}, and a reward model or a "
            "warm-up needs others. Give ScPO fewer."
        )
    return require_labels(solver.task, spare, "A reward model or a warm-up")


def in_pieces(
    work: Workspace,
    name: str,
    items: Sequence[Item],
    size: int,
    compute: Callable[[Sequence[Item]], list[Row]],
) -> list[Row]:
    """`Workspace.map`, with a save after each `size` items at the most."""
    starts = range(0, len(items), size)
    return [row for i in starts for row in work.map(f"{name}-{i}", items[i : i + size], compute)]


def harvest(
    solver: Solver,
    problems: Sequence[Problem],
    methods: Sequence[ScPO],
    number: int,
    seed: int,
    work: Workspace,
    aids: Aids,
) -> list[Harvest]:
    """Iteration `number`'s data for each method, from one set of samples.

    The methods must agree on how to sample.
    """
    if all(method.pairs_from == "labels" for method in methods):
        problems = require_labels(solver.task, problems, "ScPO with pairs from labels")
    if any(method.generates for method in methods):
        problems = [*problems, *aids.new_problems(solver, problems, number, seed, work)]
    round_seed = derive_seed(seed, number)
    # A problem that is hopeless for one method may be of use to another.
    sampling = methods[0].replace(stop_early=False) if len(methods) > 1 else methods[0]

    @solver.lm.keeping_prompts()  # For a second round, and for the hot samples.
    def rows_for(some: Sequence[Problem]) -> list[Row]:
        threshold = sampling.thresholds[number - 1]
        groups = scpo_pairs.draw(solver, some, sampling, threshold, round_seed)
        hot: dict[int, list[Attempt]] = {}
        rows = []
        for index, method in enumerate(methods):
            # New problems come last, so the groups that a method keeps also keep their places.
            used = [g for g in groups if method.generates or not g[0].problem.tags.get("generated")]
            made = _examples(solver, used, method, number, round_seed, hot, aids)
            for group, example in zip(used, made, strict=True):
                rows.append({"method": index, **example, **_cost(group, method, number)})
        return rows

    rows = in_pieces(work, f"drawn-{number}", problems, sampling.piece, rows_for)
    return [
        _gathered([row for row in rows if row["method"] == index], method, number)
        for index, method in enumerate(methods)
    ]


def _examples(
    solver: Solver,
    groups: list[list[Attempt]],
    method: ScPO,
    number: int,
    seed: int,
    hot: dict[int, list[Attempt]],
    aids: Aids,
) -> list[Row]:
    threshold = method.thresholds[number - 1]
    if method.loss == "lmsi":
        rngs = (random.Random(f"{seed}/{group[0].problem.question}") for group in groups)
        found = (
            lmsi.majority(group, method.samples, threshold, rng)
            for group, rng in zip(groups, rngs, strict=True)
        )
        return [{"example": lmsi.as_example(a), **_graded(chosen=a)} if a else {} for a in found]
    if method.pairs_from == "reward":
        pairs = list(map(scpo_pairs.pair_by_reward, groups, aids.reward_model.score(groups)))
    else:
        pairs = scpo_pairs.choose_pairs(solver, groups, method, threshold, seed, hot)
    return [
        {"example": scpo_pairs.as_example(p), **_graded(chosen=p.chosen, rejected=p.rejected)}
        if p
        else {}
        for p in pairs
    ]


def _graded(**sides: Attempt) -> Row:
    """For the tally alone, once the choice has been made."""
    return {
        f"{side}_right": attempt.correct
        for side, attempt in sides.items()
        if scpo_pairs.has_label(attempt.task, attempt.problem)
    }


def _cost(group: list[Attempt], method: ScPO, number: int) -> Row:
    """The tokens of k voters, and what stopping early saves and adds, whether or not it is on.

    A sample that is spared is counted at the mean length of its problem's others.
    """
    task, problem, k = group[0].task, group[0].problem, method.samples
    prompt, answer = len(group[0].sample.prompt_ids), fmean(len(a.sample.token_ids) for a in group)
    row = {"generated": bool(problem.tags.get("generated")), "sampled_tokens": prompt + k * answer}
    first = scpo_pairs.first_round(k, threshold := method.thresholds[number - 1])
    if first == k or method.pairs_from in ("labels", "reward"):
        return row
    voting = scpo_pairs.goes_by_votes(task, problem, method)
    if voting and scpo_pairs.is_hopeless(group[:first], k, threshold):
        return row | {"spared_tokens": (k - first) * answer}
    return row | {"reread_tokens": prompt}


def _gathered(rows: list[Row], method: ScPO, number: int) -> Harvest:
    paired = [row for row in rows if "example" in row]
    tally: Row = {"iteration": number, "threshold": method.thresholds[number - 1]}
    tally |= {"problems": len(rows), "pairs": len(paired)}
    tally |= {name: round(sum(row.get(name, 0) for row in rows)) for name in _COUNTS}
    tally["generated_pairs"] = sum(row["generated"] for row in paired)
    for name in ("chosen_right", "rejected_right"):
        if graded := [row[name] for row in paired if name in row]:
            tally[name] = fmean(graded)
    return Harvest([row["example"] for row in paired], tally)
