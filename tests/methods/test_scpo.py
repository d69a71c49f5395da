import math
import random
from collections import Counter
from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from training import rig
from training.rig import PROBLEMS, assert_close, attempt, flat, small_lm, solver_for, weights

from thinktwice.errors import ThinktwiceError
from thinktwice.methods.scpo import ScPOTrainer, iterate, scpo_loss
from thinktwice.methods.scpo_pairs import build_pairs, pair_by_label, pair_by_votes
from thinktwice.methods.settings import ScPO

COLUMNS = "prompt_ids chosen_ids rejected_ids ref_chosen_logps ref_rejected_logps weight"
PAIRS = [
    dict(zip(COLUMNS.split(), row, strict=True))
    for row in [
        ((1, 2, 3), (1, 0), (1, 2, 2, 0), -2.0, -7.0, 0.75),
        ((1, 2, 3), (2, 1, 1, 0), (1, 0), -6.0, -2.5, 0.125),
        ((2, 3), (0,), (2, 2, 0), -1.0, -3.0, 1.0),
    ]
]


def attempts(answers):
    """One attempt for each character. A question mark gives no answer."""
    return [attempt(answer) for answer in answers]


def summary(pair):
    return pair and (pair.chosen.sample.text, pair.rejected.sample.text, pair.weight)


def test_the_loss_and_its_gradient_on_a_case_worked_by_hand():
    margin = torch.tensor([2 * math.log(3), 0.0], requires_grad=True)  # Sigmoids of 3/4 and 1/2.
    chosen = torch.tensor([-6.0, -1.0], requires_grad=True)
    length, weight = torch.tensor([3.0, 1.0]), torch.tensor([0.5, 1.0])
    loss = scpo_loss(margin, chosen, length, weight, beta=0.5, alpha=2.0)
    loss.sum().backward()
    assert loss.tolist() == pytest.approx([(math.log(4 / 3) + 4) / 2, math.log(2) + 2])
    assert margin.grad.tolist() == pytest.approx([-1 / 16, -1 / 4])
    assert chosen.grad.tolist() == pytest.approx([-1 / 3, -2])


def test_the_trainer_has_the_naive_gradient_with_and_without_weights():
    found = {}
    for weighted in (True, False):
        model, loss = small_lm().model, 0
        for prompt, better, worse, ref_better, ref_worse, weight in map(dict.values, PAIRS):
            up, down = rig.naive_logprobs(model, [prompt] * 2, [better, worse])
            preference = torch.sigmoid(0.3 * ((up - ref_better) - (down - ref_worse))).log()
            loss -= (weight if weighted else 1) * (preference + 0.7 * up / len(better)) / 3

        lm, training = small_lm(), rig.training(max_grad_norm=0)
        settings = ScPO(beta=0.3, alpha=0.7, weighted=weighted, training=training)
        with rig.recorded_gradients(lm) as steps:
            (row,) = ScPOTrainer(lm, PAIRS, settings).fit()
        assert row["loss"] == pytest.approx(loss.item(), rel=1e-5)
        assert_close(steps[0], rig.gradients_of(loss, model))
        found[weighted] = flat(steps[0])
    assert torch.cosine_similarity(found[True], found[False], dim=0) < 0.99


@pytest.mark.parametrize("lora_rank", [0, 2], ids=["full", "lora"])
def test_each_iteration_starts_level_with_its_reference(lora_rank):
    history = rig.run_scpo(small_lm(), batch_size=64, lora_rank=lora_rank)
    assert [(row["iteration"], row["step"]) for row in history] == [(1, 1), (1, 2), (2, 1), (2, 2)]
    assert all(abs(row["margin"]) < 1e-5 for row in history[::2])
    assert all(row["margin"] > 1e-3 for row in history[1::2])


def test_training_on_votes_never_sees_a_label():
    def trained(problems, pairs_from):
        lm = small_lm()
        settings = rig.scpo_settings(thresholds=(0.05,)).replace(pairs_from=pairs_from)
        list(iterate(solver_for(lm), problems, settings))
        return flat(weights(lm))

    scrambled = [replace(p, answer="2" if p.answer == "1" else "1") for p in PROBLEMS]
    unlabelled = [replace(problem, answer=None) for problem in PROBLEMS]
    expected = trained(PROBLEMS, "votes")
    assert torch.equal(trained(scrambled, "votes"), expected)
    assert torch.equal(trained(unlabelled, "votes"), expected)
    assert not torch.equal(trained(scrambled, "both"), trained(PROBLEMS, "both"))


@pytest.mark.parametrize(
    ("voters", "extras", "threshold", "expected"),
    [
        ("11111223", "", 0.5, ("1", "3", 4 / 8)),
        ("11112223", "", 0.5, ("1", "3", 3 / 8)),  # Exactly at the threshold.
        ("11112223", "", 0.6, None),
        ("1111111223", "", 0.7, ("1", "3", 6 / 10)),
        ("11112222", "", 0.5, None),  # A tie has no weight.
        ("11111111", "", 0.5, None),
        ("1111", "122222", 0.5, ("1", "2", 1.0)),  # Extras do not vote.
        ("1111", "1?", 0.5, None),
        ("?????112", "", 0.25, ("1", "2", 1 / 8)),  # No answer is never chosen, but counts in k.
        ("1111111?", "", 0.5, None),
        ("????", "12", 0.1, None),
        (["0.5", "1/2", "3"], "", 0.6, ("1/2", "3", 1 / 3)),
    ],
)
def test_pair_rules(voters, extras, threshold, expected):
    pair = pair_by_votes(attempts(voters), attempts(extras), threshold, random.Random(0))
    assert summary(pair) == expected


@given(st.text("123?", min_size=2, max_size=10), st.integers(0, 9))
def test_a_pair_sets_the_largest_cluster_against_the_smallest(answers, seed):
    votes = Counter(answers.replace("?", ""))
    most, fewest = max(votes.values(), default=0), min(votes.values(), default=0)
    pair = pair_by_votes(attempts(answers), [], 0.3, random.Random(seed))
    assert (pair is not None) == (most > fewest and 10 * most >= 3 * len(answers))
    if pair:
        chosen, rejected, weight = summary(pair)
        assert (votes[chosen], votes[rejected]) == (most, fewest)
        assert weight == (most - fewest) / len(answers)


def test_any_member_of_a_cluster_can_be_picked():
    group = attempts(["1", "So 1", "It is 1", "2", "3"])
    pairs = {summary(pair_by_votes(group, [], 0.5, random.Random(seed))) for seed in range(60)}
    assert len(pairs) == 3 * 2


@pytest.mark.parametrize(
    ("answers", "expected"), [("2221?", ("1", "2", 1.0)), ("11?", None), ("23", None)]
)
def test_a_labelled_pair_is_right_against_wrong(answers, expected):
    assert summary(pair_by_label(attempts(answers), random.Random(0))) == expected


@pytest.mark.parametrize(
    ("pairs_from", "expected", "heated"),
    [
        ("votes", [("1", "9", 1.0), ("2", "1", 0.5), ("2", "1", 0.5), ("2", "9", 1.0)], [0, 4]),
        ("both", [("1", "9", 1.0), ("1", "2", 1.0), ("2", "1", 0.5), ("1", "9", 1.0)], [0, 3]),
        ("labels", [("1", "9", 1.0), ("1", "2", 1.0), ("1", "9", 1.0)], [0, 3]),
    ],
)
def test_hot_samples_are_drawn_only_where_a_rival_is_lacking(pairs_from, expected, heated):
    groups, asked = ["1111", "2221", "2221", "1???", "2222"], {}
    problems = [rig.Problem(str(i), None if i == 2 else "1") for i in range(5)]

    def sample(some, n, sampler, seed):
        asked[sampler.temperature, sampler.top_p, n] = [int(p.question) for p in some]
        texts = [groups[int(p.question)] if sampler.temperature < 1 else "9" * n for p in some]
        return [
            [replace(a, problem=p) for a in attempts(t)] for p, t in zip(some, texts, strict=True)
        ]

    solver = solver_for(small_lm())
    solver.sample = sample
    pairs = build_pairs(solver, problems, ScPO(samples=4, pairs_from=pairs_from), 0.5, seed=0)
    assert list(map(summary, pairs)) == expected
    assert asked[1.2, 0.9, 8] == heated
    assert set(asked) == {(0.7, 0.9, 4), (1.2, 0.9, 8)}


def test_too_few_pairs_stop_the_run_before_any_training():
    lm = small_lm()
    before = flat(weights(lm))
    with pytest.raises(ThinktwiceError, match=r"made 0 pairs from 28 problems.* 100% of the votes"):
        rig.run_scpo(lm, thresholds=(1.0,))
    assert torch.equal(flat(weights(lm)), before)
    with pytest.raises(ThinktwiceError, match="needs answers"):
        next(iterate(solver_for(lm), [rig.Problem("12")], ScPO(pairs_from="labels")))
