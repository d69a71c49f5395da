"""The second half of the think-twice study: its probability, and its abstentions."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from thinktwice import metrics
from thinktwice.metrics import Interval
from thinktwice.report import confidence, summaries
from thinktwice.report.case import Case, where
from thinktwice.report.charts import Bars, Chart
from thinktwice.report.study import Claim, Table, Unit

TARGET_ECE = 0.05
DRAWS = 2000
ROUGH = "rough"  # The probability before calibration, which is several signals already.


def decided(case: Case) -> pd.DataFrame:
    rows = case.rows(arm="think-twice", abstained=[True, False])
    return rows.dropna(subset="right")


def by_signal(case: Case) -> pd.DataFrame:
    """The same answers as an arm for each thing that scores them, the probability first."""
    if (rows := decided(case)).empty:
        return rows
    signals = pd.DataFrame(list(rows["signals"]), rows.index)
    arms = [rows.assign(arm=name, confidence=signals[name]) for name in signals.columns]
    return pd.concat([rows, *arms])


def best_signal(case: Case) -> pd.DataFrame:
    rows = by_signal(case)
    singles = summaries.groups(rows[~rows["arm"].isin(["think-twice", ROUGH])], ["arm"])
    return max(
        (group for _, group in singles),
        key=lambda group: metrics.auroc(group["confidence"], group["right"]),
        default=rows,
    )


def lead_over_signals(case: Case) -> Interval:
    if (rows := decided(case)).empty:
        return Interval()
    return metrics.auroc_difference(rows, best_signal(case), "confidence", "right")


def signal_scope(case: Case) -> str:
    return "" if case.results.empty or decided(case).empty else best_signal(case)["arm"].iloc[0]


def chance_ece(stated: pd.Series) -> np.ndarray:
    """The ECE that these probabilities would show, again and again, if they were exactly right."""
    p, bins = stated.to_numpy(float), metrics.equal_count_bins(stated)
    spread = np.sqrt(np.bincount(bins, p * (1 - p))) / len(p)
    return np.abs(np.random.default_rng(0).normal(0, spread, (DRAWS, len(spread)))).sum(axis=1)


def ece_interval(rows: pd.DataFrame) -> Interval:
    """Noise only ever adds to an ECE, so a bootstrap would put the whole interval too high.

    The lower end takes away as much as noise could have added. The upper is the usual one.
    """
    stated, right = rows["confidence"].astype(float), rows["right"]
    ece, error = metrics.ece(stated, right), np.sqrt(((right - stated) ** 2).sum()) / len(rows)
    low = max(0.0, ece - float(np.quantile(chance_ece(stated), 0.975)))
    return Interval(ece, low, min(1.0, ece + 1.96 * error), rows["base"].nunique())


def ece_margin(case: Case) -> Interval:
    if (rows := decided(case)).empty:
        return Interval()
    ece = ece_interval(rows)
    return Interval(TARGET_ECE - ece.value, TARGET_ECE - ece.high, TARGET_ECE - ece.low, ece.n)


def requested(case: Case) -> float | None:
    return case.method.get("error_rate")


def error_margin(case: Case) -> Interval:
    if not (allowed := requested(case)) or (rows := decided(case)).empty:
        return Interval()
    right = metrics.mean(where(rows, abstained=False), "right")
    if not right.n:  # Abstaining on everything breaks no promise, and shows nothing.
        return Interval(n=rows["base"].nunique())
    needed = 1 - allowed
    return Interval(right.value - needed, right.low - needed, right.high - needed, right.n)


def coverage(case: Case) -> Interval:
    """A perfect selector answers all that it gets right, and as many more as the rate allows."""
    if not (allowed := requested(case)) or (rows := decided(case)).empty:
        return Interval()
    could = rows["right"] / (1 - allowed)
    perfect = rows.assign(answered=could if could.mean() < 1 else 1.0)
    did = rows.assign(answered=rows["abstained"].eq(False).astype(float))
    return metrics.ratio(did, perfect, "answered")


def tables(case: Case, voting: pd.DataFrame) -> Iterator[Table]:
    if (rows := decided(case)).empty:
        return
    lines = []
    votes = voting.assign(arm="vote share of the full vote", confidence=voting.get("share"))
    for key, group in summaries.groups(pd.concat([by_signal(case), votes]), ["arm"]):
        line = {"signal": key["arm"], **summaries.columns("auroc", confidence.auroc(group))}
        if key["arm"] in ("think-twice", ROUGH):
            line |= summaries.columns("ece", ece_interval(group))
            line["ece_by_chance"] = chance_ece(group["confidence"]).mean()
            line["brier"] = metrics.brier(group["confidence"], group["right"])
        lines.append(line)
    caption = (
        "The returned probability, and the signals that it is made from. Perfect probabilities "
        "would show the ECE by chance on this many questions. The full vote scores its own answers."
    )
    yield Table("probability", caption, pd.DataFrame(lines))

    learned = case.training.iloc[0].to_dict() if len(case.training) else {}
    answered, allowed = where(rows, abstained=False), requested(case)
    line = {
        "calibration_questions": learned.get("questions"),
        "threshold": learned.get("threshold"),
    }
    line |= {"allowed_error_pct": allowed and 100 * allowed, "answered": len(answered)}
    line |= {"answered_pct": 100 * len(answered) / len(rows)}
    wrong = answered.assign(error=1 - answered["right"])
    line |= summaries.columns("error_pct", summaries.percent("error")(wrong))
    if allowed:
        line["perfect_selector_pct"] = 100 * min(1, rows["right"].mean() / (1 - allowed))
    caption = "Abstention. With no threshold, none was certified and nothing is answered."
    yield Table("abstention", caption, pd.DataFrame([line]))

    steps = [{"step": name, **found} for name, found in learned.get("steps", {}).items()]
    caption = "The optional steps on the calibration questions: answers fixed and spoiled."
    yield Table("steps", caption, pd.DataFrame(steps))


def chart(case: Case) -> Chart:
    title, rows = "Can its probability be trusted?", by_signal(case)
    if rows.empty:
        return Chart("trust", title, [])
    stated = where(rows, arm=["think-twice", ROUGH])
    bars = summaries.bars(rows, ["arm"], measure=confidence.auroc)
    ranking = Bars(bars, "AUROC (0.5 is chance)", 3, 0.5)
    return Chart(
        "trust", title, [confidence.reliability(stated), confidence.coverage(stated), ranking]
    )


CLAIMS = (
    Claim(
        "beyond.calibrated",
        f"The probability's ECE is under {TARGET_ECE:g}",
        f"{TARGET_ECE:g} minus the ECE of the returned probability.",
        Unit.PROBABILITY,
        ece_margin,
        headline=False,
    ),
    Claim(
        "beyond.beats_single_signals",
        "The probability ranks better than any one signal",
        "Its AUROC minus that of the best single signal on these questions.",
        Unit.AUROC_GAIN,
        lead_over_signals,
        scope=signal_scope,
        headline=False,
    ),
    Claim(
        "beyond.error_rate_holds",
        "Abstaining keeps errors under the requested rate",
        "The requested error rate minus the error among the questions answered.",
        Unit.POINTS,
        error_margin,
        headline=False,
    ),
    Claim(
        "beyond.coverage",
        "It answers half as often as a perfect selector",
        "Questions answered, over the most that could be at the requested error rate, against 0.5.",
        Unit.FRACTION,
        coverage,
        null=0.5,
        provided=lambda case: error_margin(case).value >= 0,
        headline=False,
    ),
)
