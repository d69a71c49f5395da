import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from thinktwice.grading import KINDS, Grid, cluster, extract, grade

FRAGMENTS = [
    *"0123456789 \n\t.,:;-+*/^=$%{}[]()|'\"\\_?İ²½−٣√\x00\ud800",
    *["The answer is ", "Answer:", "#### ", "\nA: ", r"\boxed{", r"\boxed ", r"\frac", r"\text{"],
    *[
        " or ",
        " not ",
        " and ",
        "Wait, ",
        "no wait",
        "<think>",
        "</think>",
        "<answer>",
        "</answer>",
    ],
    *["\nQuestion: ", "twenty", " million", "e999", "/0", r"\overline{3}", "9" * 450, "A", "x"],
    *[
        '{"a":',
        '{"House 1": {"a": "b"}}',
        '"header":[],"rows":[[',
        "```python\n",
        "```",
        "def f():",
    ],
]
responses = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=4), max_size=25).map("".join)
GOLDS = {"number": 7, "text": ["x", "The The"], "choice": "A", "grid": Grid("Ha", ["1b"])}


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=150)
@given(response=responses, cut_off=st.booleans())
def test_any_text_gives_an_answer_or_none(kind, response, cut_off):
    answer = extract(response, kind, cut_off=cut_off, choices=["x", "(", ""])
    assert answer is None or answer.strip()
    assert cluster([answer, answer], kind) in ([None, None], [0, 0])
    if kind in GOLDS:
        assert 0 <= grade(response, GOLDS[kind], kind, cut_off=cut_off).partial <= 1


@pytest.mark.parametrize("kind", ["number", "math"])
@given(
    value=st.decimals(-(10**7), 10**7, places=2),
    form=st.sampled_from(["{}", "{:,}", "**{:,}**", r"\boxed{{{}}}"]),
    sentence=st.sampled_from(["{}", "The answer is {}.", "We had 3 more.\nSo it is {}."]),
)
def test_a_number_equals_itself_and_not_its_neighbour(kind, value, form, sentence):
    response = sentence.format(form.format(value))
    assert grade(response, float(value), kind).correct
    assert grade(response, float(value) + 0.01, kind).outcome == "wrong"


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("fragment", ["9", "{", r"\boxed{", '[{"a":', "((", "-"])
def test_long_runs_break_no_limit_on_digits_or_recursion(kind, fragment):
    assert grade(f"The answer is {fragment * 20_000}", 9).outcome == "no_answer"
    assert cluster([extract(fragment * 20_000, kind)], kind) in ([None], [0])
