import math
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from training.rig import attempt

from thinktwice.errors import ThinktwiceError
from thinktwice.methods.voting import mean_token_probability, vote


@pytest.mark.parametrize(
    ("texts", "weights", "winner", "share"),
    [
        (["3", "0.5", "3", "1/2", "It is 0.50"], None, "0.5", 3 / 5),
        ("2112", None, "2", 1 / 2),
        ("???1", None, "1", 1 / 4),
        ("??", None, "?", 0),
        ("112", [0.1, 0.2, 0.7], "2", 0.7),
        ("?1", [0.5, 0.0], "1", 0),
        ("12", [0.0, 0.0], "1", 0),
    ],
)
def test_votes(texts, weights, winner, share):
    result = vote([attempt(text) for text in texts], weights)
    assert (result.winner.sample.text, result.share) == (winner, pytest.approx(share))


@given(st.text("1234", min_size=1, max_size=12))
def test_a_vote_is_the_first_of_the_commonest_answers(answers):
    ((commonest, count),) = Counter(answers).most_common(1)
    result = vote([attempt(answer, gold=None) for answer in answers])
    assert (result.winner.sample.text, result.share) == (commonest, count / len(answers))


def test_unfinished_working_gets_no_vote():
    unfinished = attempt("First take 7", finish_reason="length")
    assert vote([unfinished, unfinished, attempt("3")]).winner.sample.text == "3"


@pytest.mark.parametrize(
    ("texts", "weights"), [("", None), ("12", [1]), ("12", [1, -1]), ("12", [1, math.nan])]
)
def test_a_bad_vote_is_explained(texts, weights):
    with pytest.raises(ThinktwiceError, match="A vote needs"):
        vote([attempt(text) for text in texts], weights)


def test_the_length_normalised_weight_is_a_geometric_mean():
    plain = attempt("1")
    sample = replace(plain.sample, logprobs=(math.log(0.8), math.log(0.2)))
    assert mean_token_probability(replace(plain, sample=sample)) == pytest.approx(0.4)
