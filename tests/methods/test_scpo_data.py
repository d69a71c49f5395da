"""ScPO's data: new problems, early stopping, shared samples, baselines and reward models."""

import itertools
import random
from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from training import rig
from training.rig import PROBLEMS, attempt, flat, small_lm, solver_for, weights
from transformers import AutoModelForSequenceClassification

from thinktwice.errors import ThinktwiceError
from thinktwice.lm import Sample
from thinktwice.methods import armorm, lmsi, reward_model, scpo_pairs, scpo_problems
from thinktwice.methods.scpo import iterate
from thinktwice.methods.scpo_data import Aids, harvest
from thinktwice.methods.settings import ScPO
from thinktwice.methods.settings.scpo import Generation
from thinktwice.runs.workspace import Workspace
from thinktwice.tasks import Problem, load_task, zebra

WRITING = {"problems": 40, "template": "{examples}", "shots": 1, "max_tokens": 8, "near_copy": 1}


def attempts(answers):
    return [attempt(answer) for answer in answers]


def harvested(solver, *methods):
    aids = Aids(solver.task, solver.prompting, methods[0], PROBLEMS)
    return harvest(solver, PROBLEMS, methods, 1, 0, Workspace(), aids)


def tokens(found):
    return [
        [row.get(f"{s}_ids") for s in ("prompt", "chosen", "rejected")] for row in found.examples
    ]


def test_only_new_problems_are_kept():
    test = "Ann has 3 red pens and buys 4 more at the shop. How many pens has she now?"
    written = [
        "What is  2 + 2?",  # A seed question.
        test.replace("3", "5").replace("Ann", "Bo"),
        "A hen lays 2 eggs a day. How many in a week?",
        "a hen lays 2 eggs a day. how many in a week?",
        " ",
    ]
    (kept,) = scpo_problems.keep_new(written, ["What is 2 + 2?"], [test], 0.8)
    assert (kept.question, kept.answer) == (written[2], None)
    assert len(scpo_problems.keep_new([test, written[1]], [], [test], 1.0)) == 1


def test_a_written_problem_loses_its_label_and_its_solution():
    replies = ["**New problem:** What is 3 + 4?\n\nSolution: 7", "<think>Hm.</think> And 5?", "Cut"]
    lm, asked = small_lm(), []

    def sample(prompts, **_):
        asked.extend(prompts)
        return [[Sample(t, (1,), "length" if t == "Cut" else "stop", (), ())] for t in replies]

    lm.sample = sample
    seeds = [f"Seed {letter}?" for letter in "abcdef"]
    found = scpo_problems.write_questions(lm, seeds, Generation(problems=3), 0)
    assert found == ["What is 3 + 4?", "And 5?"]
    assert [sum(seed in prompt for seed in seeds) for prompt in asked] == [4, 4, 4]


def test_generated_problems_are_trained_on_and_no_label_is():
    def trained(problems, **changes):
        lm = small_lm()
        settings = rig.scpo_settings(thresholds=(0.05,)).replace(generation=WRITING, **changes)
        (history,) = iterate(solver_for(lm), problems, settings)
        assert history[0]["generated_pairs"] > 0
        return flat(weights(lm))

    scrambled = [replace(p, answer="2" if p.answer == "1" else "1") for p in PROBLEMS]
    for loss in ("scpo", "lmsi"):
        assert torch.equal(trained(scrambled, loss=loss), trained(PROBLEMS, loss=loss))


def test_a_compact_puzzle_and_its_perturbation_have_one_solution_each():
    def solutions(question):
        houses, clues = int(question[0]), question.split()[1:]
        orders = list(itertools.permutations(range(1, houses + 1)))
        for parts in itertools.product(orders, repeat=4 if houses == 2 else 2):
            at = dict(zip("ABCDEFGH", flat := sum(parts, ()), strict=False))
            gaps = [(sign, at[a] - at.get(b, int(b, 36))) for a, sign, b in clues]
            allowed = {"=": [0], "!": [-2, -1, 1, 2], "<": [-1], ">": [1], "~": [-1, 1]}
            if all(gap in allowed[sign] for sign, gap in gaps):
                yield "".join(map(str, flat))

    task = load_task("zebra-compact")
    for puzzle in task.problems("dev", 60):
        other = zebra.perturb(puzzle, random.Random(0))
        assert other.question != puzzle.question
        assert [list(solutions(p.question)) for p in (puzzle, other)] == [
            [puzzle.answer],
            [other.answer],
        ]
    assert list(solutions("2: A=1 C!A E<C G=B")) == ["12211221"]
    grade = task.grade(Problem("?", "123123"), "123321")
    assert (grade.outcome, grade.partial) == ("wrong", 4 / 6)
    with pytest.raises(ThinktwiceError, match="Only zebra puzzles"):
        scpo_problems.perturb_questions(["What is 2 + 2?"], 3, 0)


@given(st.text("1234?", min_size=8, max_size=8), st.sampled_from([0.3, 0.5, 0.6, 0.7, 1.0]))
def test_a_hopeless_problem_would_have_given_no_pair(answers, threshold):
    group = attempts(answers)
    for drawn in range(1, 9):
        if scpo_pairs.is_hopeless(group[:drawn], 8, threshold):
            assert lmsi.majority(group, 8, threshold, random.Random(0)) is None
    reached = max(map(answers.count, "1234")) / 8 >= threshold
    assert scpo_pairs.is_hopeless(group, 8, threshold) != reached


@pytest.mark.parametrize("change", [{}, {"pairs_from": "both"}, {"loss": "lmsi"}], ids=str)
def test_stopping_early_changes_no_pair(change):
    solver, drawn = solver_for(small_lm(initializer_range=0.5)), []
    plain = solver.sample

    def counted(problems, n, *rest, **options):
        drawn.append(n * len(problems))
        return plain(problems, n, *rest, **options)

    solver.sample = counted
    settings = ScPO(samples=16, thresholds=(0.4,), **change)
    (whole,), all_drawn = harvested(solver, settings), sum(drawn)
    (early,) = harvested(solver, settings.replace(stop_early=True))
    assert tokens(early) == tokens(whole) != []
    # A labelled problem has no threshold to miss.
    spares = "pairs_from" not in change
    assert (sum(drawn) < 2 * all_drawn) == (whole.tally["spared_tokens"] > 0) == spares


def test_methods_that_share_samples_get_what_each_would_alone():
    solver, base = solver_for(small_lm()), ScPO(samples=6, thresholds=(0.15,), generation=WRITING)
    changes = [{}, {"pairs_from": "labels"}, {"pairs_from": "both"}, {"loss": "lmsi"}]
    methods = [base.replace(**change) for change in changes]
    together = harvested(solver, *methods)
    assert [tokens(h) for h in together] == [tokens(*harvested(solver, m)) for m in methods]
    votes, gold, semi, _ = (found.tally for found in together)
    assert (gold["generated"], gold["chosen_right"], gold["rejected_right"]) == (0, 1, 0)
    assert semi["pairs"] == gold["pairs"] + votes["generated_pairs"] > gold["pairs"]


def test_lmsi_raises_the_likelihood_of_majority_answers_alone():
    assert lmsi.majority(attempts("1111"), 4, 0.5, random.Random(0))  # It needs no rival.
    assert lmsi.majority(attempts("122?"), 4, 0.5, random.Random(0)).answer == "2"
    settings = rig.scpo_settings(1, (0.05,), batch_size=64).replace(loss="lmsi")
    ((examples, _),) = harvested(solver := solver_for(small_lm()), settings)
    prompts, answers = ([row[f"{name}_ids"] for row in examples] for name in ("prompt", "chosen"))
    logprobs = rig.naive_logprobs(solver.lm.model, prompts, answers)
    expected = -(logprobs / torch.tensor([len(ids) for ids in answers])).mean().item()
    ((row,),) = iterate(solver, PROBLEMS, settings)
    assert row["loss"] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("kept", [True, False], ids=["folder", "memory"])
def test_the_best_epoch_is_restored(tmp_path, kept):
    def run(work, accuracies):
        solver, seen = solver_for(small_lm()), []

        def greedy(problems):
            seen.append(flat(weights(solver.lm)))
            return attempts(accuracies.pop(0))

        solver.greedy = greedy
        settings = rig.scpo_settings(3, (0.05,), batch_size=64).replace(keep_epoch="best-on-dev")
        (history,) = iterate(solver, PROBLEMS, settings, 0, work)
        assert [row["dev_accuracy"] for row in history] == [0, 1, 0.5]
        return flat(weights(solver.lm)), seen

    work = Workspace(tmp_path if kept else None)
    final, seen = run(work, ["22", "11", "12"])
    assert torch.equal(final, seen[1]) and not torch.equal(final, seen[2])
    if kept:
        assert torch.equal(run(work, [])[0], final)


@pytest.mark.parametrize(
    ("answers", "scores", "expected"),
    [("123?", [0, 2, -1, 9], ("2", "3")), ("12", [1, 1], None), ("??", [0, 1], None)],
)
def test_a_reward_pair_is_best_against_worst(answers, scores, expected):
    pair = scpo_pairs.pair_by_reward(attempts(answers), scores)
    assert (pair and (pair.chosen.answer, pair.rejected.answer)) == expected


@pytest.mark.parametrize("lora_rank", [0, 2], ids=["full", "lora"])
def test_a_trained_reward_model_learns_its_pairs(lora_rank):
    lm, (one, two) = small_lm(), attempts("12")
    before, training = flat(weights(lm)), rig.training(steps=8, lora_rank=lora_rank)
    for better, worse in [(one, two), (two, one)]:
        pairs = [scpo_pairs.Pair(better, worse, 1.0)] * 4
        trained = reward_model.train(lm, pairs, training.replace(learning_rate=1e-2))
        ((high, low),) = trained.score([[better, worse]])
        assert high > low
    assert torch.equal(flat(weights(lm)), before)


def saved(model, lm, folder):
    model.save_pretrained(folder)
    lm.tokenizer.save_pretrained(folder)
    return str(folder)


def conversation(lm, answer):
    turns = [{"role": "user", "content": "12"}, {"role": "assistant", "content": answer}]
    return torch.tensor([lm.tokenizer.apply_chat_template(turns)["input_ids"]])


def test_a_named_classifier_scores_as_transformers_does(tmp_path):
    lm, answers = small_lm(), ["1", "2", "221"]
    with pytest.raises(ThinktwiceError, match="not a sequence classifier"):
        reward_model.load(saved(lm.model, lm, tmp_path / "lm"))
    lm.model.config.num_labels = 1
    model = AutoModelForSequenceClassification.from_config(lm.model.config).eval()
    group = [replace(a, problem=Problem("12")) for a in attempts(answers)]
    (scores,) = reward_model.load(saved(model, lm, tmp_path / "reward")).score([group])
    expected = [model(conversation(lm, answer)).logits.item() for answer in answers]
    assert scores == pytest.approx(expected, abs=0.02)


def test_armorm_mixes_the_answers_rewards_by_the_question(tmp_path):
    lm = small_lm()
    lm.tokenizer.chat_template = "{% for m in messages %}{{ m.content }}<end>{% endfor %}"
    config = lm.model.config
    config.update({"num_objectives": 3, "gating_hidden_dim": 5, "gating_n_hidden": 1})
    model = armorm.ArmoRM(config).eval()
    model.reward_transform_matrix.data.normal_()
    for layer in model.gating.layers:
        layer.weight.data.normal_(std=2)
    saved(model, lm, tmp_path)
    assert config.architectures == ["ArmoRM"]
    config.architectures = [armorm.ARCHITECTURE]
    config.auto_map = {"AutoModelForSequenceClassification": "custom.NeverRun"}
    config.save_pretrained(tmp_path)

    (states,) = model.model(conversation(lm, "221")).last_hidden_state
    first, last = model.gating.layers
    mix = (last(first(states[2]).relu()) / 10).softmax(0)  # The question is "12<end>".
    expected = mix @ (model.regression_layer(states[-1]) @ model.reward_transform_matrix)
    group = [replace(attempt("221"), problem=Problem("12"))]
    assert reward_model.load(str(tmp_path)).score([group]) == [
        [pytest.approx(expected.item(), rel=0.03)]
    ]
