import pytest
from tiny import tiny_lm, tiny_tokenizer
from training.rig import TASK

from thinktwice.errors import ThinktwiceError
from thinktwice.lm import Raw
from thinktwice.methods.prompting import INSTRUCTIONS, Format, shots
from thinktwice.methods.settings import Prompting
from thinktwice.methods.solver import Solver
from thinktwice.tasks import Problem, Task

EXAMPLES = (("1+1?", "2"),)


def test_a_page_ends_where_the_answer_starts():
    format = Format(True, "{question}", EXAMPLES, ("\n",), 8)
    prompt, follow_up = format.prompt("2+2?", "Sums."), format.follow_up("Sure?")
    assert prompt == "Question: 1+1?\nAnswer: 2\n\nBackground: Sums.\nQuestion: 2+2?\nAnswer:"
    assert follow_up == "\n\nQuestion: Sure?\nAnswer:"
    assert type(prompt) is type(follow_up) is Raw


def test_a_chat_alternates_and_leaves_braces_alone():
    format = Format(False, r"{question} Use \boxed{}.", EXAMPLES, (), 8)
    assert [(m["role"], m["content"]) for m in format.prompt("Size of {x}?")] == [
        ("user", r"1+1? Use \boxed{}."),
        ("assistant", "2"),
        ("user", r"Size of {x}? Use \boxed{}."),
    ]


def test_the_format_suits_the_model_and_the_task():
    task = Task.from_problems([Problem(f"{n}+1?", str(n + 1)) for n in range(20)], kind="number")
    base = tiny_lm(tokenizer=tiny_tokenizer(None))
    chat, page = (Format.of(lm, task, Prompting()) for lm in (tiny_lm(), base))
    assert (chat.page, chat.stop, page.page, page.stop) == (False, (), True, ("\nQuestion:",))
    assert chat.template == "{question}\n" + INSTRUCTIONS["number"]
    shown = Format.of(base, task, Prompting(shots=2))
    assert (shown.template, shown.stop, len(shown.examples)) == ("{question}", ("\n",), 2)


@pytest.mark.parametrize("seed", range(3))
def test_a_worked_example_is_never_asked(seed):
    solver = Solver(tiny_lm(), TASK, Prompting(shots=5))
    asked = {problem.question for problem in solver.problems("train", 8, seed)}
    assert len(asked) == 8
    assert asked.isdisjoint(question for question, _ in solver.format.examples)


def test_too_many_shots_are_explained():
    with pytest.raises(ThinktwiceError, match="99 shots need"):
        shots(TASK, Prompting(shots=99))
