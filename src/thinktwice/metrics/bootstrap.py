"""95% intervals by resampling base questions.

Every function takes rows with a `base` column, so variants and samples of one question move
together, and optionally a `seed` column. Rows with no value are left out. Compared arms see the
same resamples. An arm with one seed, such as the untrained model, pairs with every seed of another.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtrit

from thinktwice.metrics.calibration import Floats, weighted_auroc

RESAMPLES = 2000
_TAIL = 0.025
_SEED = 0
_BLOCK_CELLS = 4_000_000


@dataclass(frozen=True)
class Interval:
    """An estimate from n base questions. The value is NaN where it is undefined."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    n: int = 0

    def scaled(self, factor: float) -> "Interval":
        return Interval(self.value * factor, self.low * factor, self.high * factor, self.n)


def mean(rows: pd.DataFrame, column: str) -> Interval:
    (values,), n = _paired_means([rows], column)
    if not n:
        return Interval()
    least, most = float(rows[column].min()), float(rows[column].max())
    extremes = (0.0, 1.0) if 0 <= least <= most <= 1 else (least, most)
    return _clipped(_allow_unseen(_percentiles(values, n), n, extremes), extremes)


def difference(treated: pd.DataFrame, control: pd.DataFrame, column: str) -> Interval:
    """The treated mean minus the control mean, on the questions that they share."""
    (after, before), n = _paired_means([treated, control], column)
    if not n:
        return Interval()
    interval = _percentiles(after - before, n)
    if _binary(treated[column]) and _binary(control[column]):
        return _clipped(_allow_unseen(interval, n, (-1, 1)), (-1, 1))
    # Scores have no natural extreme, so take the largest change seen, in either direction.
    changes = treated.groupby("base")[column].mean() - control.groupby("base")[column].mean()
    reach = changes.abs().max()
    return _allow_unseen(interval, n, (-reach, reach))


def ratio(numerator: pd.DataFrame, denominator: pd.DataFrame, column: str) -> Interval:
    (top, bottom), n = _paired_means([numerator, denominator], column)
    return _percentiles(_over_positive(top, bottom), n) if n else Interval()


def gap_recovered(
    treated: pd.DataFrame, control: pd.DataFrame, oracle: pd.DataFrame, column: str
) -> Interval:
    """(treated - control) / (oracle - control) for outcomes; unbounded if the gap is in doubt."""
    (after, before, best), n = _paired_means([treated, control, oracle], column)
    if not n:
        return Interval()
    interval = _percentiles(_over_positive(after - before, best - before), n)
    gap = float((best - before)[:, 0].mean())
    return _allow_unseen(interval, n, (-1 / gap, 1 / gap)) if gap > 0 else interval


def auroc_interval(rows: pd.DataFrame, score: str, label: str) -> Interval:
    """AUROC of one column for another, which counts as right above 0.5."""
    rows = rows[rows[score].notna() & rows[label].notna()]
    bases = _bases(rows)
    if bases.empty:
        return Interval()
    interval = _percentiles(_resampled_aurocs(rows, score, label, bases), len(bases))
    return _clipped(_allow_unseen(interval, _rarer(rows, label), (0, 1)), (0, 1))


def auroc_difference(
    treated: pd.DataFrame, control: pd.DataFrame, score: str, label: str
) -> Interval:
    """One arm's AUROC minus another's, on the questions that they share."""
    arms = [arm[arm[score].notna() & arm[label].notna()] for arm in (treated, control)]
    bases = _bases(arms[0][arms[0]["base"].isin(arms[1]["base"])])
    if bases.empty:
        return Interval()
    arms = [arm[arm["base"].isin(bases)] for arm in arms]
    after, before = (_resampled_aurocs(arm, score, label, bases) for arm in arms)
    interval = _percentiles(after - before, len(bases))
    # Two scores that rank alike rarely differ by more than a coin differs from a perfect one.
    return _allow_unseen(interval, _rarer(arms[0], label), (-0.5, 0.5))


def _resampled_aurocs(rows: pd.DataFrame, score: str, label: str, bases: pd.Index) -> Floats:
    by_seed = []
    for part in _by_seed(rows):
        scores, right = part[score].to_numpy(float), part[label].to_numpy(float) > 0.5
        group = bases.get_indexer(pd.Index(part["base"]))
        # Small slices stay in the processor's cache.
        step = max(1, 100_000 // len(part))
        areas = [
            weighted_auroc(scores, right, group, block[start : start + step])
            for block in _weights(len(bases))
            for start in range(0, len(block), step)
        ]
        by_seed.append(np.concatenate(areas))
    return np.array(by_seed)


def _rarer(rows: pd.DataFrame, label: str) -> int:
    """The questions with the less common label, which bound what an AUROC can show."""
    return int(rows.groupby(rows[label] > 0.5)["base"].nunique().min())


def _paired_means(arms: list[pd.DataFrame], column: str) -> tuple[list[Floats], int]:
    """Each arm's means as [seed, resample], the observed mean first; and the questions used."""
    # A report asks for thousands of these, and arrays are several times quicker than frames.
    values = [arm[column].to_numpy(float, na_value=np.nan) for arm in arms]
    kept = [~np.isnan(numbers) for numbers in values]
    if not all(mask.any() for mask in kept):
        return [np.empty(0)] * len(arms), 0
    # Sorted, so that the order of the rows cannot change an interval.
    codes, bases = pd.factorize(pd.concat(arm["base"] for arm in arms), sort=True)
    questions = np.split(codes, np.cumsum([len(arm) for arm in arms])[:-1])
    seen = [np.bincount(q[k], minlength=len(bases)) for q, k in zip(questions, kept, strict=True)]
    if not (used := np.all(seen, axis=0)).any():
        used = np.any(seen, axis=0)  # Nothing to pair, so each arm keeps its own questions.
    place, n, means = np.cumsum(used) - 1, int(used.sum()), []
    for arm, numbers, question, mask in zip(arms, values, questions, kept, strict=True):
        mask = mask & used[question]
        seed = pd.factorize(arm["seed"], sort=True)[0] if "seed" in arm else np.zeros(len(arm))
        means.append(_resampled_means(numbers[mask], place[question[mask]], seed[mask], n))
    seeds = min((len(arm) for arm in means if len(arm) > 1), default=1)
    return [arm[:seeds] for arm in means], n


def _resampled_means(values: Floats, question: NDArray[Any], seed: NDArray[Any], n: int) -> Floats:
    totals = [
        [np.bincount(question[rows], values[rows], n), np.bincount(question[rows], minlength=n)]
        for rows in (seed == one for one in np.unique(seed))
    ]
    # einsum, unlike a matrix product, starts no threads to compete with a training run.
    blocks = [np.einsum("skq,rq->skr", np.array(totals), w) for w in _weights(n)]
    resampled = np.concatenate(blocks, axis=-1)
    return _over_positive(resampled[:, 0], resampled[:, 1])


def _percentiles(values: Floats, n: int) -> Interval:
    observed, resampled = values[:, 0], values[:, 1:]
    if np.isnan(observed).any():
        return Interval(n=n)
    draws = resampled.mean(axis=0) + _seed_variation(observed, resampled)
    # A resample on which the statistic is undefined counts against both ends.
    undefined = np.isnan(draws)
    low = np.quantile(np.where(undefined, -np.inf, draws), _TAIL, method="lower")
    high = np.quantile(np.where(undefined, np.inf, draws), 1 - _TAIL, method="higher")
    value = float(observed.mean())
    return Interval(value, min(float(low), value), max(float(high), value), n)


def _seed_variation(observed: Floats, resampled: Floats) -> Floats | float:
    """Draws of the error that comes from having trained only a few seeds.

    Resampling three seeds covers the truth about four times in five, so this uses Student's t.
    The spread that the choice of questions explains is already in the resamples, and is taken out.
    """
    seeds = len(observed)
    if seeds == 1:
        return 0.0
    from_questions = np.nanmean((resampled - observed[:, None]).var(axis=0, ddof=1))
    from_seeds = max(observed.var(ddof=1) - from_questions, 0.0)
    # Evenly spaced quantiles, since random draws would misplace the heavy tails.
    t: Floats = stdtrit(seeds - 1, (np.arange(RESAMPLES) + 0.5) / RESAMPLES)
    return math.sqrt(from_seeds / seeds) * t


def _allow_unseen(interval: Interval, n: int, extremes: tuple[float, float]) -> Interval:
    """Widen for a kind of question that the sample missed, which no resample can contain.

    When all n outcomes agree this gives the exact Clopper-Pearson interval, not a single point.
    """
    if math.isnan(interval.value):
        return interval
    unseen = 1 - _TAIL ** (1 / n)
    low, high = (float(interval.value + unseen * (end - interval.value)) for end in extremes)
    return Interval(interval.value, min(interval.low, low), max(interval.high, high), interval.n)


def _clipped(interval: Interval, limits: tuple[float, float]) -> Interval:
    value, low, high = np.clip([interval.value, interval.low, interval.high], *limits).tolist()
    return Interval(value, low, high, interval.n)


def _weights(n: int) -> Iterator[Floats]:
    """How often each question is drawn, a row per resample, in blocks that bound the memory."""
    yield np.ones((1, n))
    size = max(1, _BLOCK_CELLS // n)
    for start in range(0, RESAMPLES, size):
        yield _weight_block(n, start, min(size, RESAMPLES - start))


@lru_cache(maxsize=6)
def _weight_block(n: int, start: int, size: int) -> Floats:
    drawn = np.random.default_rng([_SEED, start]).integers(n, size=(size, n))
    drawn += n * np.arange(size)[:, None]
    return np.bincount(drawn.ravel(), minlength=size * n).reshape(size, n).astype(float)


def _bases(rows: pd.DataFrame) -> pd.Index:
    """Sorted, so that the order of the rows cannot change an interval."""
    return pd.Index(rows["base"].unique()).sort_values()


def _by_seed(rows: pd.DataFrame) -> Iterable[pd.DataFrame]:
    if "seed" not in rows or rows["seed"].nunique() < 2:
        return [rows]
    return [part for _, part in rows.groupby("seed")]


def _binary(values: pd.Series) -> bool:
    numbers = values.to_numpy(float)
    return bool(((numbers == 0) | (numbers == 1) | np.isnan(numbers)).all())


def _over_positive(top: Floats, bottom: Floats) -> Floats:
    return top / np.where(bottom > 1e-12, bottom, np.nan)
