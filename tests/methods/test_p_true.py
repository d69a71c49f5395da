import pytest
import torch
from tiny import tiny_lm
from training import rig

from thinktwice.lm import Raw
from thinktwice.methods.p_true import (
    FIXED_EXAMPLES,
    Proposal,
    labelled_examples,
    p_true,
    write_prompt,
)
from thinktwice.methods.settings import PTrue

EXAMPLE = Proposal("1+1?", "3", ("2", "3"), False)


def test_the_single_answer_prompt_is_the_papers_and_hides_the_verdict():
    prompt = write_prompt(Proposal("2+2?", "4", true=True), [EXAMPLE])
    options = "Is the proposed answer:\n (A) True\n (B) False\nThe proposed answer is:"
    assert isinstance(prompt, Raw)
    assert prompt == (
        f"Question: 1+1?\nProposed Answer: 3\n{options} (B)\n\n"
        f"Question: 2+2?\nProposed Answer: 4\n{options}"
    )


def test_the_comparison_prompt_lists_ideas_and_says_possible():
    prompt = write_prompt(Proposal("2+2?", "4", ("4", "5")), [EXAMPLE])
    assert "proposed" not in prompt.lower()
    assert "ideas: 2\n3\nPossible Answer: 3\n" in prompt
    assert "2+2?\nHere are some brainstormed ideas: 4\n5\nPossible Answer: 4\n" in prompt
    assert prompt.endswith("The possible answer is:")


def test_half_of_the_six_fixed_examples_are_true():
    assert sorted(example.true for example in FIXED_EXAMPLES) == [False] * 3 + [True] * 3


def test_p_true_is_renormalised_where_the_labels_first_differ():
    lm, proposals = tiny_lm(), [Proposal("2+2?", "4"), Proposal("Capital of Peru?", "Quito")]
    for proposal, found in zip(proposals, p_true(lm, proposals, [EXAMPLE]), strict=True):
        ids = torch.tensor([lm.tokenizer.encode(write_prompt(proposal, [EXAMPLE]) + " (")])
        a, b = lm.model(ids).logits[0, -1].softmax(-1)[lm.tokenizer.encode("AB")].tolist()
        assert found == pytest.approx((a / (a + b), a + b), rel=1e-3)
    assert p_true(lm, []) == []


def test_few_shot_examples_are_graded_answers_to_training_questions():
    solver = rig.solver_for(rig.small_lm(), rig.LENIENT)
    gold = {problem.question: problem.answer for problem in rig.LENIENT.problems("train")}
    examples = labelled_examples(solver, PTrue(samples=3, shots=15), seed=0)
    assert len(examples) == 15
    assert {example.true for example in examples} == {True, False}
    for question, answer, ideas, true in examples:
        assert true == (answer[:1] == gold[question])
        assert len(ideas) == 3
        assert answer in ideas
