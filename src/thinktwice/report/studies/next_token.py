"""What each sampler does to a real next-token distribution."""

from collections.abc import Iterator

import pandas as pd

from thinktwice import metrics
from thinktwice.metrics import Interval
from thinktwice.report import summaries
from thinktwice.report.case import Case, where
from thinktwice.report.charts import Bars, Chart, Curves
from thinktwice.report.studies.sweep import CELL, HOT, PAPERS
from thinktwice.report.study import Claim, Study, Table, Unit


def tail_gap(case: Case) -> Interval:
    hot = case.results[case.results["temperature"] >= HOT]
    return metrics.difference(where(hot, arm="top-p"), where(hot, arm="min-p"), "tail")


def tables(case: Case) -> Iterator[Table]:
    frame = pd.DataFrame(
        key
        | {"median_tokens": float(rows["kept"].median())}
        | summaries.columns("tail_pct", summaries.percent("tail")(rows))
        for key, rows in summaries.groups(case.results, CELL)
    )
    caption = (
        "How many tokens each sampler keeps at the start of an answer, and how much probability it "
        "gives to the tail: the tokens to which the model itself gives less than 0.001."
    )
    yield Table("tail", caption, frame)


def charts(case: Case) -> Iterator[Chart]:
    rows = case.results
    tail = summaries.curve_points(rows, "temperature", ["arm", "value"], summaries.percent("tail"))
    panel = Curves(tail, "Temperature", "Probability of the tail, %")
    yield Chart("tail", "How much does each sampler give to unlikely tokens?", [panel])

    # The temperature nearest to where the claims start.
    example = rows.dropna(subset="top")
    heat = example["temperature"].iloc[(example["temperature"] - HOT).abs().argmin()]
    bars = [
        {"label": label, "series": summaries.name_of(key), "n": 1}
        | dict.fromkeys(("estimate", "low", "high"), 100 * p)
        for key, cell in summaries.groups(where(example, temperature=heat), ["arm", "value"])
        for top in cell["top"]
        for label, p in [
            *((repr(token), p) for token, p in top[:4]),
            ("all the others", 1 - sum(p for _, p in top[:4])),
        ]
    ]
    panel_of_bars = Bars(pd.DataFrame(bars), f"Probability at temperature {heat:g}, %")
    yield Chart("distribution", "The first token of one answer", [panel_of_bars])


STUDY = Study(
    name="next-token",
    experiment="sampling",
    title="The next token",
    fields=("temperature", "kept", "tail", "top"),
    papers=PAPERS,
    order=2,
    tables=tables,
    charts=charts,
    claims=(
        Claim(
            "sampling.min_p_cuts_more_tail",
            "Min-p cuts more of the tail when hot",
            f"The tail's probability under top-p minus min-p, at temperatures of {HOT} or more.",
            Unit.PROBABILITY,
            tail_gap,
            headline=False,
        ),
    ),
)
