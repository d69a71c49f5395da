import itertools
import math
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from training import rig
from training.rig import LENIENT, PROBLEMS, assert_close, flat, small_lm, solver_for, weights

from thinktwice.errors import ThinktwiceError
from thinktwice.lm import Sampler
from thinktwice.methods import score
from thinktwice.methods.retrying import written
from thinktwice.methods.score import SCoReTrainer, Stage, stage1_returns, stage2_returns
from thinktwice.methods.settings import SCoRe
from thinktwice.runs.workspace import Workspace
from thinktwice.training.likelihood import LikelihoodTrainer, Target
from thinktwice.training.policy import Snapshot

PAPER = SCoRe()
OUTCOMES = np.array([[0.0, 1], [1, 1], [0, 0], [1, 0]])
BRIDGE = (2, 1, 3)  # The correction, and the opening of the next answer.


def trainer_for(solver, stage, settings=None, reference=None):
    settings = settings or rig.score_settings()
    return SCoReTrainer(solver, PROBLEMS, settings, stage, reference or Snapshot(solver.lm))


def test_returns_on_a_case_worked_by_hand():
    kl = np.array([[2.0, 3.0]] * 4)
    first, second = stage1_returns(OUTCOMES, kl, PAPER), stage2_returns(OUTCOMES, kl, PAPER)
    np.testing.assert_allclose(first, [[-0.2, 0.97], [-0.2, 0.97], [-0.2, -0.03], [-0.2, -0.03]])
    np.testing.assert_allclose(second, np.array([[0, 11], [1, 1], [0, 0], [1, -10]]) - [0.02, 0.03])


def test_returns_with_three_attempts():
    right, kl = np.array([1.0, 0, 1]), np.array([1.0, 2, 3])
    np.testing.assert_allclose(stage1_returns(right, kl, PAPER), [-0.1, -0.2, 0.97])
    np.testing.assert_allclose(stage2_returns(right, kl, PAPER), [0.99, -10.02, 10.97])


def test_the_baseline_is_the_mean_of_the_other_rollouts_of_that_problem():
    returns = np.array([[[1.0, 6], [0, 0], [2, 3]], [[5, 5], [5, 5], [5, 5]]])
    assert score.leave_one_out(returns).tolist() == [
        [[0, 4.5], [-1.5, -4.5], [1.5, 0]],
        [[0, 0]] * 3,
    ]


@given(st.lists(st.integers(0, 3), min_size=2, max_size=8), st.floats(0, 100))
def test_failing_the_first_attempt_is_never_advantaged(rollouts, alpha):
    right, settings = OUTCOMES[rollouts], SCoRe(alpha=alpha)
    first, second = (
        score.leave_one_out(returns(right, np.zeros_like(right), settings))[:, 0]
        for returns in (stage1_returns, stage2_returns)
    )
    assert not first.any()
    assert (second[right[:, 0] == 0] <= 0).all()
    assert (second[right[:, 0] == 1] >= 0).all()


@pytest.mark.parametrize(("stage", "temperature"), [(1, 1.0), (2, 1.0), (2, 1.5)])
def test_the_expected_gradient_is_that_of_the_objective(stage, temperature):
    """Answers are one token of four, so there are 16 rollouts and 256 groups of two."""
    problem, question = PROBLEMS[0], (1, 1, 3)
    lm, base = small_lm(), small_lm(seed=1)
    policy, reference = small_lm().model, base.model
    # The end token doubles as the start of the bridge.
    histories = [(*question, *([token, 0] if token else [0]), *BRIDGE) for token in range(4)]

    def table(model):
        rows = [(prompt, (token,)) for prompt in (question, *histories) for token in range(4)]
        logprobs = rig.naive_logprobs(model, *zip(*rows, strict=True), temperature).view(5, 4)
        return logprobs[0, :, None], logprobs[1:]  # [first, 1] and [first, second]

    (one, two), (base_one, base_two) = table(policy), table(reference)
    kl_one, kl_two = one - base_one.detach(), two - base_two.detach()
    r2 = torch.tensor([0.0, 1, 0, 0])
    r1 = r2[:, None]
    if stage == 1:
        gains = -0.3 * kl_one, r2 - 0.2 * kl_two
    else:
        gains = r1 - 0.2 * kl_one, r2 + 10 * (r2 - r1) - 0.2 * kl_two
    # Credit is per turn: the first attempt is not paid for the second one that it leads to.
    chances = one.exp().detach() * two.exp()
    objective = (one.exp() * gains[0]).sum() + (chances * gains[1]).sum()

    solver, own = solver_for(lm, LENIENT, max_tokens=1), weights(lm)
    lm.model.load_state_dict(reference.state_dict())
    snapshot = Snapshot(lm)
    lm.model.load_state_dict(own)
    (drawn,) = solver.converse([problem], [rig.CORRECTION], 200, Sampler(temperature=50))
    rollouts = {(a.sample.token_ids[0], b.sample.token_ids[0]): [a, b] for a, b in drawn}
    assert len(rollouts) == 16

    settings = rig.score_settings().replace(
        rollouts=2, beta1=0.2, beta2=0.3, temperature=temperature
    )
    trainer = trainer_for(solver, Stage(stage, 2, 1), settings, snapshot)
    groups = list(itertools.product(rollouts, repeat=2))
    solver.converse = lambda *_: [[rollouts[key] for key in group] for group in groups]
    expected_weight = defaultdict(float)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(score, "NO_SIGNAL", -1)  # Keep every target, to tell whose it is.
        targets = trainer.expand([problem] * len(groups))
    for index, (prompt, completion, weight) in enumerate(targets):
        chance = math.prod(chances[key].item() for key in groups[index // 4])
        expected_weight[prompt, completion] += chance * weight

    mean_targets = [Target(*key, weight) for key, weight in expected_weight.items()]
    trainer.expand = lambda batch: mean_targets * len(batch)
    trainer.args.max_grad_norm = 0
    with rig.recorded_gradients(lm) as steps:
        trainer.fit()
    assert_close(steps[0], rig.gradients_of(-objective, policy))


def test_only_sampled_tokens_get_a_loss_and_no_verdict_reaches_a_prompt():
    solver = solver_for(small_lm(), LENIENT, max_tokens=3)
    trainer, drawn, converse = trainer_for(solver, Stage(2, 2, 1)), [], solver.converse
    solver.converse = lambda *args: drawn.extend(converse(*args)) or drawn
    targets = trainer.expand(PROBLEMS[:4])

    sampled = set()
    for first, second in ((a.sample, b.sample) for group in drawn for a, b in group):
        closing = (0,) if first.cut_off else ()
        assert second.prompt_ids == first.prompt_ids + first.token_ids + closing + BRIDGE
        sampled |= {(turn.prompt_ids, turn.token_ids) for turn in (first, second)}
    assert len(targets) > 8
    assert {target[:2] for target in targets} <= sampled
    # That trainer is held to a naive loss over the completions alone.
    assert SCoReTrainer.compute_loss is LikelihoodTrainer.compute_loss


@pytest.mark.parametrize(
    ("lora_rank", "temperature", "dtype"),
    [(0, 1.0, torch.float32), (2, 0.7, torch.float32), (0, 1.0, torch.bfloat16)],
)
def test_the_kl_starts_at_zero_and_stays_anchored_to_the_base(lora_rank, temperature, dtype):
    settings = rig.score_settings(1, lora_rank=lora_rank).replace(temperature=temperature)
    solver = solver_for(small_lm(dtype=dtype), LENIENT)
    (first,), (second,) = score.train(solver, PROBLEMS, settings)
    assert abs(first["kl_1"]) + abs(first["kl_2"]) < 2e-6
    assert abs(second["kl_1"]) + abs(second["kl_2"]) > 1e-4


def test_groups_with_no_signal_get_no_backward_pass():
    lm, passes = small_lm(), []
    lm.model.model.norm.register_forward_hook(lambda *_: passes.append(torch.is_grad_enabled()))
    before = flat(weights(lm))
    hopeless = [replace(problem, answer="7") for problem in PROBLEMS]
    stages = list(score.train(solver_for(lm, LENIENT), hopeless, rig.score_settings()))
    assert {(row["no_signal"], row["loss"]) for rows in stages for row in rows} == {(1, 0)}
    assert set(passes) == {False}
    assert torch.equal(flat(weights(lm)), before)


def test_a_kl_that_is_not_finite_is_not_taken_for_no_signal():
    lm = small_lm()
    lm.logprobs = lambda prompts, answers, _: [np.full(len(ids), np.nan) for ids in answers]
    with pytest.raises(ThinktwiceError, match="The loss is nan"):
        rig.run_score(lm)


def test_three_attempts_get_a_first_stage_for_each_later_one():
    settings = rig.score_settings(1).replace(attempts=3)
    stages = score.train(solver_for(small_lm(), LENIENT), PROBLEMS, settings)
    rows = [[(row["stage"], row["step"], "accuracy_3" in row) for row in rows] for rows in stages]
    assert rows == [[(1, 1, False)], [(1, 1, True)], [(2, 1, True)]]


def test_the_gap_to_the_sampler_is_logged_where_the_policy_is_rescored():
    gaps = {}
    for dtype in (torch.float32, torch.bfloat16):
        lm = small_lm(dtype=dtype)
        score_once = lm.logprobs
        lm.logprobs = lambda *args: [values - 0.5 for values in score_once(*args)]  # noqa: B023
        trainer = trainer_for(solver_for(lm, LENIENT), Stage(2, 2, 1))
        trainer.expand(PROBLEMS[:2])
        gaps[dtype] = trainer.metrics.get("sampler_gap")
    assert gaps == {torch.float32: None, torch.bfloat16: [pytest.approx(0.5, abs=0.02)]}


def test_beta2_follows_the_kl_of_the_held_attempts():
    settings = SCoRe(target_kl=2)
    history = [{"kl_1": 100, "kl_2": 0}, {"kl_1": 1, "kl_2": 50}, {"kl_1": 2, "kl_2": 50}]
    assert score.adapted_beta2(settings, history, 2) == pytest.approx(0.1 * 1.1 * 0.95)
    assert score.adapted_beta2(PAPER, history, 2) == 0.1
    trainer = trainer_for(solver_for(small_lm()), Stage(1, 2, 1), settings)
    trainer.history += history
    returns = trainer._returns([], np.zeros(2), np.ones(2))
    assert returns.tolist() == pytest.approx([-0.1 * 1.1 * 0.95, -0.01])


def test_an_adaptive_run_with_offline_attempts_resumes_exactly(tmp_path):
    settings = rig.score_settings(2, checkpoint_seconds=0).replace(target_kl=1e-3, offline=0.5)

    def run(folder, stop_at=None):
        lm, steps = small_lm(), itertools.count(1)

        def interrupt(_):
            if next(steps) == stop_at:
                raise InterruptedError

        with rig.before_each_step(interrupt):
            solver = solver_for(lm, LENIENT, max_tokens=3)
            history = list(score.train(solver, PROBLEMS, settings, 0, Workspace(folder)))
        return history, flat(weights(lm)).tolist()

    unbroken = run(None)
    assert [row["beta2"] for row in unbroken[0][0]] == pytest.approx([0.1, 0.09], abs=1e-4)
    for stop_at in (2, 3):  # In the middle of each stage.
        with pytest.raises(InterruptedError):
            run(tmp_path, stop_at)
    assert run(tmp_path) == unbroken


def test_offline_first_attempts_are_context_and_get_no_loss():
    solver = solver_for(small_lm(), LENIENT, max_tokens=3)
    settings = rig.score_settings().replace(offline=1)
    given = {p.id: [written(solver, p, "2222")] * settings.rollouts for p in PROBLEMS}

    def targets(stage):
        trainer = SCoReTrainer(
            solver, PROBLEMS, settings, Stage(stage, 2, 1), Snapshot(solver.lm), offline=given
        )
        return [target.prompt[-8:] for target in trainer.expand(PROBLEMS[:8])]

    after_the_given = (2, 2, 2, 2, 0, *BRIDGE)
    assert set(targets(2)) == {after_the_given}
    assert after_the_given not in targets(1)


def test_the_similarity_penalty_and_the_discount():
    solver = solver_for(small_lm())
    copied = [written(solver, PROBLEMS[0], "112")] * 2
    edited = [copied[0], written(solver, PROBLEMS[0], "122")]
    right, kl = np.array([[[1.0, 1], [0, 1]]]), np.zeros((1, 2, 2))

    def returns(**changes):
        trainer = trainer_for(solver, Stage(2, 2, 1), SCoRe(**changes))
        return trainer._returns([copied, edited], right, kl)[0]

    np.testing.assert_allclose(returns(alpha=0, similarity_penalty=2), [[1, -1], [0, -0.5]])
    np.testing.assert_allclose(returns(alpha=1, discount=0.8), [[1.8, 1], [1.6, 2]])
    with pytest.raises(ThinktwiceError, match="pay for failing the first attempt"):
        SCoRe(discount=0.8)


def test_the_second_stage_alone_raises_the_reward():
    settings = rig.score_settings(15, learning_rate=5e-3).replace(stage1_steps=0, rollouts=8)
    problems = [replace(problem, answer="2") for problem in PROBLEMS]
    (rows,) = score.train(solver_for(small_lm(), LENIENT, max_tokens=1), problems, settings)
    assert rows[0]["accuracy_2"] < 0.5
    assert rows[-1]["accuracy_2"] > 0.8


def test_training_needs_labels():
    with pytest.raises(ThinktwiceError, match="SCoRe needs answers"):
        next(score.train(solver_for(small_lm()), [rig.Problem("12")], PAPER))


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [("0.5", "It is 1/2", False), ("1", "2", True), ("1", "?", True), ("?", "??", False)],
)
def test_an_answer_changes_only_if_its_value_does(before, after, expected):
    assert score.changed(rig.attempt(before), rig.attempt(after)) is expected
