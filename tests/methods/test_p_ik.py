import copy
import math

import pytest
import torch
from training import rig
from training.rig import QUESTIONS, SHARES, assert_close, flat, small_lm, solver_for, weights

from thinktwice.errors import ThinktwiceError
from thinktwice.lm import load
from thinktwice.methods import p_ik, uncertainty
from thinktwice.methods.p_ik import Knower, fit_head, pik_loss
from thinktwice.methods.prompting import Format
from thinktwice.methods.settings import PIK
from thinktwice.training.policy import save_model


def naive_logits(lm, head, prompts):
    states = lm.model.model(**rig.padded(prompts)).last_hidden_state
    return torch.cat([head(states[row, len(ids) - 1]) for row, ids in enumerate(prompts)])


def test_the_loss_and_its_gradient_on_a_case_worked_by_hand():
    logits = torch.tensor([math.log(3), 0.0, -200.0], requires_grad=True)
    loss = pik_loss(logits, torch.tensor([1 / 3, 1.0, 1.0]))
    loss.sum().backward()
    one_right_and_two_wrong = -(math.log(3 / 4) + 2 * math.log(1 / 4)) / 3
    assert loss.tolist() == pytest.approx([one_right_and_two_wrong, math.log(2), 200])
    assert logits.grad.tolist() == pytest.approx([3 / 4 - 1 / 3, -1 / 2, -1])


def test_the_trainer_has_the_naive_gradient():
    frozen, _ = rig.train_knower(small_lm(), model="frozen")
    model, head = frozen.lm.model, copy.deepcopy(frozen.head)
    logits = naive_logits(frozen.lm, head, frozen.lm.encode(QUESTIONS))
    loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, torch.tensor(SHARES))
    model.value_head = head

    with rig.recorded_gradients(lm := small_lm()) as steps:
        (row,) = rig.run_pik(lm, steps=1, batch_size=64, max_grad_norm=0)
    assert row["loss"] == pytest.approx(loss.item(), rel=1e-5)
    assert_close(steps[0], rig.gradients_of(loss, model))


def test_a_frozen_model_is_read_at_the_last_token_of_the_prompt():
    lm = small_lm()
    # The worked example puts an end token, which often doubles as padding, in every prompt.
    format = Format(False, "{question}", (("12", "2"),), (), 4)
    knower = Knower(lm, torch.nn.Linear(32, 1), format)
    prompts = lm.encode([format.prompt(question) for question in QUESTIONS])
    expected = naive_logits(lm, knower.head, prompts).sigmoid().tolist()
    assert knower.p_ik(QUESTIONS) == pytest.approx(expected, abs=1e-5)
    along = knower.by_token(prompts[0])
    assert (len(along), along[-1]) == (len(prompts[0]), pytest.approx(expected[0], abs=1e-5))
    assert knower.p_ik(QUESTIONS[:1], ["2121"]) != pytest.approx(expected[:1], abs=1e-4)
    assert knower.p_ik([]) == []


def test_a_head_finds_a_planted_signal_in_features_of_any_scale():
    states = torch.randn(300, 4, generator=torch.Generator().manual_seed(0))
    truth = torch.sigmoid(states[:, 0] - 0.5)
    states = states * torch.tensor([50, 1, 0.1, 0]) + 20
    head, _ = fit_head(states[:200], truth[:200])
    assert (head(states[200:])[:, 0].sigmoid() - truth[200:]).abs().max() < 0.03


@pytest.mark.parametrize("share", [0, 1])
def test_labels_that_are_all_alike_give_that_reading_and_leave_the_model_alone(share, monkeypatch):
    monkeypatch.setattr(p_ik, "PENALTIES", (1.0,))
    lm = small_lm()
    knower, _ = p_ik.train(lm, solver_for(lm).format, QUESTIONS, [share] * len(QUESTIONS), PIK())
    assert knower.p_ik(["1", "22212"]) == pytest.approx([share] * 2, abs=0.01)
    assert torch.equal(flat(weights(lm)), flat(weights(small_lm())))


@pytest.mark.parametrize("options", [{"model": "frozen"}, {}, {"lora_rank": 2}], ids=str)
def test_a_saved_head_gives_the_same_readings(options, tmp_path):
    save_model(small_lm(), tmp_path / "base")
    knower, _ = rig.train_knower(load(tmp_path / "base", "float32", "cpu"), **options)
    knower.format = Format(True, "1{question}", (("12", "2"),), ("\n",), 4)
    knower.save(out := tmp_path / "out")

    again = Knower.load(out, load(out, "float32", "cpu"))
    assert again.format == knower.format
    assert again.p_ik(QUESTIONS) == pytest.approx(knower.p_ik(QUESTIONS), abs=1e-5)
    assert p_ik.has_head(again.lm)
    assert {path.suffix for path in out.iterdir()} <= {".json", ".safetensors", ".jinja"}
    with pytest.raises(ThinktwiceError, match=r"no P\(IK\) head"):
        Knower.load(tmp_path / "base")


@pytest.mark.parametrize(
    ("count", "shares"), [(3, [0.5] * 3), (8, [0.5] * 7), (8, [30] * 8), (8, [math.nan] * 8)]
)
def test_bad_training_data_is_explained(count, shares):
    lm = small_lm()
    with pytest.raises(ThinktwiceError, match=r"P\(IK\) needs"):
        p_ik.train(lm, solver_for(lm).format, QUESTIONS[:count], shares, PIK())


@pytest.mark.parametrize("arguments", [("12",), (["12", "21"], ["1"])])
def test_bad_questions_are_explained(arguments):
    lm = small_lm()
    with pytest.raises(ThinktwiceError, match="list of questions"):
        Knower(lm, torch.nn.Linear(32, 1), solver_for(lm).format).p_ik(*arguments)


def test_a_head_that_reads_confidence_learns_it_and_is_saved_whole(tmp_path):
    lm, settings = small_lm(), PIK(reads="state-and-confidence")
    format = solver_for(lm).format
    sure = uncertainty.first_token_probability(lm, [format.prompt(q) for q in QUESTIONS])
    states = p_ik.Reader(lm)([format.prompt(question) for question in QUESTIONS])
    assert p_ik.with_confidence(lm, states)[:, -1].tolist() == pytest.approx(sure, abs=1e-5)

    knower, _ = p_ik.train(lm, format, QUESTIONS, SHARES, settings)
    knower.save(tmp_path)
    assert knower.head.in_features == states.shape[1] + 2
    again = Knower.load(tmp_path, load(tmp_path, "float32", "cpu"))
    assert again.p_ik(QUESTIONS) == pytest.approx(knower.p_ik(QUESTIONS), abs=1e-5)
