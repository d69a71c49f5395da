"""P(True) (arXiv 2207.05221): the model judges a proposed answer."""

from collections.abc import Iterator

from thinktwice.report import confidence, summaries
from thinktwice.report.case import Case
from thinktwice.report.charts import Chart
from thinktwice.report.papers import Setting
from thinktwice.report.study import Claim, Study, Table, Unit


def headline_arm(case: Case) -> str:
    return str(case.settings.get("headline") or "fixed")


def tables(case: Case) -> Iterator[Table]:
    frame = summaries.accuracy_table(
        case.results, ["arm"], lambda _, rows: confidence.measures(rows)
    )
    caption = "Each way of judging an answer. The rates are those of the answers judged."
    yield Table("confidence", caption, frame.drop(columns="tokens"))


def charts(case: Case) -> Iterator[Chart]:
    return confidence.charts(case.results, headline_arm(case), "P(True)")


STUDY = Study(
    name="p-true",
    experiment="self-knowledge",
    title="P(True)",
    fields=("confidence",),
    # The paper gives P(True)'s AUROC only in plots.
    papers=(Setting("kadavath", "Anthropic LM 52B", "TriviaQA", ("triviaqa",)),),
    tables=tables,
    charts=charts,
    claims=(
        Claim(
            "ptrue.discriminates",
            "P(True) tells right from wrong",
            "AUROC of P(True) for whether an answer is right, against 0.5.",
            Unit.AUROC,
            lambda case: confidence.auroc(case.rows(arm=headline_arm(case))),
            null=0.5,
        ),
    ),
)
