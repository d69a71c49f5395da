import pytest

from thinktwice.grading import extract, grade

CHOICES = ("red", "dark red", "a pale blue", "A and B")


@pytest.mark.parametrize(
    ("response", "letter"),
    [
        ("B", "B"),
        (" b)", "B"),
        ("**(C)**", "C"),
        ("B. dark red", "B"),
        ("D. A and B", "D"),
        ("The answer is (D) A and B", "D"),
        (r"\boxed{\text{C}}", "C"),
        ("The correct option is C.", "C"),
        ("The answer is A because B is too dark.", "A"),
        ("A careful look shows that B is correct.", "B"),
        ("A is wrong. B is wrong. So I choose C.", "C"),
        ("It is C, not A.", "C"),
        ("Answer: A. Wait, I misread. Answer: C", "C"),
        ("A. red\nB. dark red\nC. a pale blue\nAnswer: B", "B"),
        ("The answer is a pale blue.", "C"),
        ("I think it is dark red.", "B"),
        ("red", "A"),
        ("A. red\nB. dark red\nC. a pale blue", None),
        ("A: red\nB: dark red\nC: a pale blue", None),
        ("The answer is A or C.", None),
        ("Answer: A, B, C", None),
        ("The answer is not B.", None),
        ("It is red or a pale blue.", None),
        ("The answer is F.", None),
        ("I do not know.", None),
        ("A hard question.", None),
    ],
)
def test_extraction(response, letter):
    assert extract(response, "choice", choices=CHOICES) == letter


@pytest.mark.parametrize("gold", ["B", "(b)", "dark red"])
def test_gold_is_a_letter_or_an_option(gold):
    assert grade("Answer: B", gold, "choice", choices=CHOICES).correct
    assert grade("Answer: A", gold, "choice", choices=CHOICES).outcome == "wrong"


def test_options_that_differ_only_in_case():
    assert extract("Tt", "choice", choices=["TT", "Tt", "tt"]) == "B"
