"""What can be said about any records: for a user's evaluation, or a study with no module."""

from collections.abc import Iterator

from thinktwice.report import confidence, summaries
from thinktwice.report.case import Case
from thinktwice.report.charts import Bars, Chart, Histogram
from thinktwice.report.study import Study, Table


def tables(case: Case) -> Iterator[Table]:
    rows = case.results
    frame = summaries.accuracy_table(
        rows,
        summaries.conditions(rows),
        lambda _, group: confidence.measures(group) if "confidence" in rows else {},
    )
    yield Table("arms", "Each arm.", frame)


def charts(case: Case) -> Iterator[Chart]:
    rows = case.results
    yield Chart("accuracy", "Accuracy of each arm", [summaries.accuracy_bars(case)])
    if "confidence" in rows and not (stated := rows[rows["confidence"].notna()]).empty:
        yield from confidence.charts(stated, stated["arm"].iloc[0], "confidence")
    if rows["right"].isna().all() and rows["answer"].notna().any():
        marked = rows.assign(answered=rows["outcome"].isna())
        answered = summaries.bars(marked, ["arm"], measure=summaries.percent("answered"))
        panel = Bars(answered, "Finished with an answer, right or not, %")
        yield Chart("answered", "How often is there an answer?", [panel])
    if "share" in rows:
        shares = rows[["share", "arm"]].dropna().set_axis(["value", "series"], axis=1)
        spread = Histogram(shares, "Share of the votes for the winning answer")
        yield Chart("agreement", "How far do the samples agree?", [spread])


STUDY = Study("general", "", "Results", tables, charts)
