"""Our own method: spend tokens only where the model is unsure."""

from collections.abc import Iterator

from thinktwice import metrics
from thinktwice.metrics import Interval
from thinktwice.report import summaries
from thinktwice.report.case import Case
from thinktwice.report.studies import general
from thinktwice.report.study import Claim, Study, Table, Unit

VOTES = 16
TOLERATED_LOSS = 0.03


def saving(case: Case) -> Interval:
    voting, ours = case.rows(arm="vote", k=VOTES), case.rows(arm="think-twice")
    return metrics.ratio(voting, ours, "total_tokens")


def keeps_accuracy(case: Case) -> bool:
    voting, ours = case.rows(arm="vote", k=VOTES), case.rows(arm="think-twice")
    return metrics.difference(ours, voting, "right").low > -TOLERATED_LOSS


def tables(case: Case) -> Iterator[Table]:
    frame = summaries.accuracy_table(
        case.results,
        ["arm", "k"],
        lambda _, rows: {"total_tokens": summaries.average(rows, "total_tokens")},
    )
    yield Table("cost", "Total tokens count every step's prompt, once, and its answers.", frame)


STUDY = Study(
    name="think-twice",
    experiment="beyond",
    title="Thinking twice only when it pays",
    fields=("total_tokens",),
    tables=tables,
    charts=general.charts,
    claims=(
        Claim(
            "beyond.token_saving",
            "Think-twice costs less than voting",
            f"Tokens of {VOTES}-way voting over those of think-twice, against 1, provided that "
            f"the accuracy's interval excludes a loss of {100 * TOLERATED_LOSS:g} points.",
            Unit.RATIO,
            saving,
            null=1.0,
            provided=keeps_accuracy,
        ),
    ),
)
