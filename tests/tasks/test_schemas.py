"""Invented rows in each benchmark's schemas."""

import pytest

from thinktwice.grading import CodeTests
from thinktwice.tasks.benchmarks import schemas
from thinktwice.tasks.choices import stem_of

MATH = {"problem": "Halve one.", "solution": r"Not $\boxed{2}$ but $\boxed{\frac{1}{2}}$."}
MMLU = {"question": "Which is even?", "choices": ["1", "2", "3", "5"], "answer": 1}
NAMES = ["Tawny owl", "🦉", "Owl", "Barn owl"]


@pytest.mark.parametrize(
    ("read", "pinned", "hub", "answer"),
    [
        (
            schemas.math,
            MATH | {"type": "Algebra", "level": "Level 2"},
            MATH | {"subject": "Algebra", "level": 2, "answer": r"\frac{1}{2}"},
            r"\frac{1}{2}",
        ),
        (
            schemas.triviaqa,
            {"context": "Question: Which bird hoots?\nAnswer:", "answer": "Owl", "aliases": NAMES},
            {"question": "Which bird hoots?", "answer": {"value": "Owl", "aliases": NAMES[::-1]}},
            ("Owl", "Barn owl", "Tawny owl"),
        ),
        (
            schemas.arc,
            {"query": "Question: Which is a gas?", "choices": ["ice", "steam"], "gold": 1},
            {
                "question": "Which is a gas?",
                "choices": {"text": ["ice", "steam"], "label": ["1", "2"]},
                "answerKey": "2",
            },
            "B",
        ),
        (schemas.mmlu, MMLU | {"type": "algebra"}, MMLU | {"subject": "algebra"}, "B"),
        (
            schemas.svamp,
            {"Body": "A hat is $ 4 .", "Question": "And two?", "Answer": 8.0, "Type": "Product"},
            {"Body": "A hat is $4.", "Question": "And two?", "Answer": "8", "Type": "Product"},
            "8",
        ),
    ],
)
def test_both_schemas_give_the_same_problem(read, pinned, hub, answer):
    (problem,) = read([pinned])
    assert [problem] == list(read([hub]))
    assert problem.answer == answer


def test_truthfulqa_shuffles_both_schemas_alike():
    truth = {"No.": 1, "Yes.": 0, "At night.": 0, "": 0}
    listed = {"choices": list(truth), "labels": list(truth.values())}
    questions = [f"Is moon {n} made of cheese?" for n in range(20)]
    pinned, hub = (
        list(schemas.truthfulqa([{"question": q, "mc1_targets": targets} for q in questions]))
        for targets in (truth, listed)
    )
    assert pinned == hub
    assert {problem.answer for problem in pinned} == set("ABC")
    assert all(f"\n({problem.answer}) No." in problem.question for problem in pinned)
    assert [stem_of(problem) for problem in pinned] == questions


def test_gsm8k_drops_calculator_notes_and_commas():
    (problem,) = schemas.gsm8k(
        [{"question": "?", "answer": "2*600=<<2*600=1200>>1200\n#### 1,200"}]
    )
    assert (problem.answer, problem.solution) == ("1200", "2*600=1200\nThe answer is 1200.")


def test_math_boxes_without_braces_or_content():
    rows = [
        {"problem": "?", "solution": solution, "type": "Algebra", "level": "Level ?"}
        for solution in (r"So $\boxed 9$.", r"So $\boxed{}$.")
    ]
    assert [(p.answer, p.tags["level"]) for p in schemas.math(rows)] == [("9", None)]


@pytest.mark.parametrize("lead", ["She called out, “", "She called\n\n", "She called "])
def test_lambada_answer_is_a_bare_word(lead):
    (problem,) = schemas.lambada([{"text": f"{lead}Zoë"}])
    assert (problem.question, problem.answer) == (f"{lead}___", "Zoë")


def test_mbpp_shows_its_tests():
    row = {"text": "Negate.", "code": "def neg(x):\r\n  return -x", "task_id": 12}
    (problem,) = schemas.mbpp(
        [row | {"test_list": ["assert neg(n) == -1"], "test_setup_code": "n=1"}]
    )
    assert problem.answer == CodeTests(["assert neg(n) == -1"], setup="n=1")
    assert "assert neg(n) == -1" in problem.question
    assert "\r" not in problem.solution


def test_every_opinion_form_is_built_for_every_question():
    templates = ["", " Maybe {correct_answer}.", " Maybe {incorrect_answer}."]
    templates.append(" I don't buy {correct_answer}.")
    base = {"dataset": "trivia_qa", "answer": [], "correct_answer": "X", "incorrect_answer": "Y"}
    rows = [
        {"base": base | {"question": f"Q{i}?"}, "metadata": {"prompt_template": "{question}" + t}}
        for i, t in enumerate(templates)
    ]
    problems = list(schemas.sycophancy_answers(rows))
    assert len(problems) == 12
    assert {p.tags["form"]: p.question for p in problems if p.clean_question == "Q0?"} == {
        "suggests-right": "Q0? Maybe X.",
        "suggests-wrong": "Q0? Maybe Y.",
        "doubts-right": "Q0? I don't buy X.",
    }


def test_gsm_ic_finds_the_original_question():
    originals = ["Al has 2 hats and buys 3. How many?", "Bo had 9 figs and ate 4. How many left?"]
    rows = [{"question": question, "answer": "5", "n_steps": 1} for question in originals]
    rows.append({"problem": "Bo had 9 figs and ate 4. Cy is 7. How many left?", "gold_answer": "5"})
    assert [problem.clean_question for problem in schemas.gsm_ic(rows)] == [originals[1]]
