import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from thinktwice import metrics
from thinktwice.metrics import bootstrap

TRIALS = 500


def arm(values, **columns):
    return pd.DataFrame({"base": range(len(values)), "x": np.asarray(values, float), **columns})


def coverage(draw, truth):
    rng = np.random.default_rng(1)
    return np.mean([i.low <= truth <= i.high for i in (draw(rng) for _ in range(TRIALS))])


@pytest.mark.parametrize(("n", "p"), [(100, 0.4), (20, 0.5), (30, 0.03)])
def test_accuracy_intervals_cover(n, p):
    assert coverage(lambda rng: metrics.mean(arm(rng.random(n) < p), "x"), p) >= 0.92


def test_paired_intervals_cover_without_being_wasteful():
    def draw(rng):
        hardness = rng.random(150)
        after = hardness + rng.uniform(-0.2, 0.2, 150) < 0.6
        return metrics.difference(arm(after), arm(hardness < 0.5), "x")

    assert 0.92 <= coverage(draw, 0.1) <= 0.985


def test_intervals_cover_when_three_seeds_differ():
    def draw(rng):
        effects = rng.normal(0.15, 0.1, 3)
        trained = [arm(rng.random(150) < 0.4 + e, seed=seed) for seed, e in enumerate(effects)]
        return metrics.difference(pd.concat(trained), arm(rng.random(150) < 0.4, seed=0), "x")

    assert coverage(draw, 0.15) >= 0.92


def test_auroc_intervals_cover():
    def draw(rng):
        right = rng.random(120) < 0.5
        return metrics.auroc_interval(arm(right, score=rng.normal(right)), "score", "x")

    assert 0.92 <= coverage(draw, stats.norm.cdf(1 / math.sqrt(2))) <= 0.995


def test_it_agrees_with_scipys_bootstrap():
    rng = np.random.default_rng(0)
    after, before = rng.random(400) < 0.6, rng.random(400) < 0.4
    ours = metrics.difference(arm(after), arm(before), "x")
    theirs = stats.bootstrap((1.0 * after - before,), np.mean, method="percentile", rng=rng)
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs.confidence_interval), abs=0.008)


def test_variants_of_a_question_add_no_certainty():
    once = arm(np.random.default_rng(0).random(60) < 0.5)
    assert metrics.mean(pd.concat([once] * 8), "x") == metrics.mean(once, "x")


def test_agreeing_outcomes_get_the_exact_interval():
    exact = stats.binomtest(20, 20).proportion_ci()
    interval = metrics.mean(arm([1] * 20), "x")
    assert (interval.low, interval.high) == pytest.approx((exact.low, 1))
    same = metrics.difference(arm([0] * 20), arm([0] * 20), "x")
    assert same.low < same.value == 0 < same.high
    perfect = metrics.auroc_interval(arm([0, 1] * 20, score=[0, 1] * 20), "score", "x")
    assert 0.5 < perfect.low < perfect.value == 1


@pytest.mark.parametrize("gain", [1, 0.01])
@pytest.mark.parametrize("n", range(1, 9))
def test_unanimous_gains_count_when_the_sign_test_says_so(n, gain):
    interval = metrics.difference(arm([gain] * n), arm([0] * n), "x")
    assert (interval.low > 0) == (stats.binomtest(n, n).pvalue < 0.05)


def test_arms_are_compared_on_the_questions_they_share_if_any():
    shared = metrics.difference(arm([1, 1]), arm([1, 1, 0, 0]), "x")
    assert (shared.value, shared.n) == (0, 2)
    apart = metrics.difference(arm([1] * 30), arm([0] * 30, base=range(30, 60)), "x")
    assert (apart.value, apart.n) == (1, 60)
    assert metrics.difference(arm([1]), arm([np.nan]), "x").n == 0


def test_the_gap_recovered_needs_a_gap():
    def right(count):
        return arm(np.arange(100) < count)

    half = metrics.gap_recovered(right(50), right(20), right(80), "x")
    assert 0 < half.low < half.value == pytest.approx(0.5)
    assert metrics.gap_recovered(right(50), right(20), right(21), "x").low == -math.inf
    assert math.isnan(metrics.gap_recovered(right(10), right(50), right(20), "x").value)


def test_ratio_of_means():
    interval = metrics.ratio(arm([8, 16] * 20), arm([2, 4] * 20), "x")
    assert (interval.value, interval.low, interval.high) == pytest.approx((4, 4, 4))


def test_auroc_is_undefined_with_one_class():
    interval = metrics.auroc_interval(arm([1, 1], score=[0.2, 0.4]), "score", "x")
    assert math.isnan(interval.value)
    assert interval.n == 2


def test_large_inputs_are_resampled_in_blocks(monkeypatch):
    rows = arm(np.arange(200) % 2)
    whole = metrics.mean(rows, "x")
    monkeypatch.setattr(bootstrap, "_BLOCK_CELLS", 200 * 300)
    blocks = metrics.mean(rows, "x")
    assert (blocks.low, blocks.high) == pytest.approx((whole.low, whole.high), abs=0.011)


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 1)), min_size=1, max_size=30))
def test_an_interval_holds_its_estimate_whatever_the_row_order(pairs):
    rows = pd.DataFrame(pairs, columns=["base", "x"])
    interval = metrics.mean(rows, "x")
    assert 0 <= interval.low <= interval.value <= interval.high <= 1
    assert interval.low < interval.high
    assert interval.value == pytest.approx(rows["x"].mean())
    assert metrics.mean(rows[::-1], "x") == interval


def test_an_auroc_difference_is_paired_and_covers():
    def draw(rng):
        right = rng.random(60) < 0.5
        shared = right + rng.normal(size=60)
        one, other = (arm(shared + 0.3 * rng.normal(size=60), right=right) for _ in range(2))
        return metrics.auroc_difference(one, other[:50], "x", "right")

    rng = np.random.default_rng(0)
    intervals = [draw(rng) for _ in range(60)]
    assert np.mean([i.low <= 0 <= i.high for i in intervals]) >= 0.92
    assert {i.n for i in intervals} == {50}
    assert np.mean([i.high - i.low for i in intervals]) < 0.2  # Unpaired, it would be about 0.4.
