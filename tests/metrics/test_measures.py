import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import brier_score_loss, roc_auc_score

from thinktwice import metrics
from thinktwice.errors import ThinktwiceError

predictions = st.lists(
    st.tuples(st.sampled_from([0, 0.1, 0.5, 0.9, 1]), st.booleans()), min_size=2, max_size=40
).filter(lambda pairs: len({right for _, right in pairs}) == 2)


@given(predictions)
def test_against_scikit_learn(pairs):
    confidence, right = zip(*pairs, strict=True)
    area = roc_auc_score(right, confidence)
    assert metrics.auroc(confidence, right) == pytest.approx(area)
    assert metrics.somers_d(confidence, right) == pytest.approx(2 * area - 1)
    assert metrics.brier(confidence, right) == pytest.approx(brier_score_loss(right, confidence))


def test_calibration_errors_of_a_worked_case():
    # Bins: confidence 0.1 with accuracy 0.5, and confidence 0.9 with accuracy 1.
    confidence, right = [0.0, 1.0, 0.2, 0.8], [0, 1, 1, 1]
    assert metrics.ece(confidence, right, bins=2) == pytest.approx((0.4 + 0.1) / 2)
    assert metrics.rms_error(confidence, right, bins=2) == pytest.approx(math.sqrt(0.17 / 2))


def test_bins_are_equal_and_include_both_ends():
    assert np.bincount(metrics.equal_count_bins(np.linspace(0, 1, 50))).tolist() == [5] * 10


def test_ties_do_not_invent_miscalibration():
    assert metrics.ece([0.5] * 20, [0] * 10 + [1] * 10) == 0


def test_coverage_answers_ties_together():
    thresholds, coverage, accuracy = metrics.accuracy_by_coverage([0.5, 0.9, 0.5, 0], [1, 1, 0, 0])
    assert thresholds.tolist() == [0.9, 0.5, 0]
    assert coverage.tolist() == [0.25, 0.75, 1]
    assert accuracy == pytest.approx([1, 2 / 3, 0.5])


@given(st.lists(st.booleans(), min_size=4, max_size=7), st.integers(1, 4))
def test_pass_at_k_counts_every_subset(right, k):
    counted = np.mean([any(subset) for subset in itertools.combinations(right, k)])
    assert metrics.pass_at_k([len(right)], [sum(right)], k) == pytest.approx([counted])


def test_edit_ratio_and_flips():
    assert metrics.edit_ratio("kitten", "sitting") == 3 / 13
    assert metrics.edit_ratio("", "") == 0
    assert metrics.flips([0, 0, 1, 1], [1, 1, 0, 1]) == (0.5, 0.25)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.auroc([0.1], [1, 0]), "1 confidences and 2 labels"),
        (lambda: metrics.auroc([math.nan], [1]), "missing"),
        (lambda: metrics.ece([-3.0], [1]), "outside 0 to 1"),
        (lambda: metrics.ece([0.5], [1], bins=0), "at least 1"),
        (lambda: metrics.pass_at_k([4], [1], 8), "number of samples"),
        (lambda: metrics.flips([1], [1, 0]), "each question"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(ThinktwiceError, match=message):
        call()
