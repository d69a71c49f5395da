"""The claims ledger: measure each claim on each case, and compute its verdict."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from thinktwice.metrics import Interval
from thinktwice.report.case import Case
from thinktwice.report.papers import Setting, nearest
from thinktwice.report.study import Claim, Study

VERDICTS = REPRODUCED, CONTRADICTED, INCONCLUSIVE, NOT_RUN = (
    "reproduced",
    "contradicted",
    "inconclusive",
    "not run",
)
COLUMNS = (
    *("claim", "model", "task", "split", "n", "estimate", "ci_low", "ci_high"),
    *("paper", "paper_setting", "primary", "verdict"),
)


@dataclass(frozen=True)
class Finding:
    """A row of the ledger. `case` is None if the run declares none for this claim."""

    study: Study
    claim: Claim
    case: Case | None
    interval: Interval
    verdict: str

    @property
    def primary(self) -> bool:
        return self.case is not None and self.case.primary

    @property
    def scope(self) -> str:
        scope = self.claim.scope(self.case) if self.case else ""
        return f" ({scope})" if scope else ""

    @property
    def label(self) -> str:
        return self.case.label + self.scope if self.case else ""

    @property
    def source(self) -> Setting | None:
        papers = self.study.papers
        if not papers:
            return None
        return nearest(papers, self.case) if self.case else papers[0]

    @property
    def paper(self) -> float:
        return self.claim.paper(self.source) if self.claim.paper and self.source else math.nan

    @property
    def paper_setting(self) -> bool:
        return bool(self.case and self.source and self.source.is_that_of(self.case))

    def sentence(self) -> str:
        claim, where = self.claim, f", {self.label}" if self.case else ""
        if self.verdict == NOT_RUN:
            return f"{claim.name}{where}: {NOT_RUN}"
        line = f"{claim.name}{where}: {self.verdict}, {claim.unit.phrase(self.interval)}"
        return line if math.isnan(self.paper) else f"{line}; paper {claim.unit.number(self.paper)}"


def verdict(interval: Interval, null: float) -> str:
    if not interval.n:
        return NOT_RUN
    # The margin keeps an interval that ends on the null, give or take rounding, from counting.
    if interval.low > null + 1e-9:
        return REPRODUCED
    return CONTRADICTED if interval.high < null - 1e-9 else INCONCLUSIVE


def findings(study: Study, cases: Sequence[Case]) -> list[Finding]:
    """The study's rows of the ledger, primary ones first within each claim."""
    rows = []
    for claim in study.claims:
        found = [_measure(study, claim, case) for case in cases]
        if not claim.headline:
            found = [row for row in found if row.verdict != NOT_RUN]
        elif any(row.verdict != NOT_RUN for row in found):
            # A finished case without this claim's arms was never meant to test it.
            found = [
                row for row in found if row.interval.n or (row.case and row.case.results.empty)
            ]
        elif not found:
            found = [Finding(study, claim, None, Interval(), NOT_RUN)]
        if not any(row.primary for row in found):
            found = [_promoted(row) for row in found]
        rows += sorted(found, key=lambda row: not row.primary)
    return rows


def as_frame(rows: Iterable[Finding]) -> pd.DataFrame:
    frame = pd.DataFrame(
        [
            (
                row.claim.name,
                *((row.case.model, row.case.task, row.case.split) if row.case else ("", "", "")),
                *(row.interval.n, row.interval.value, row.interval.low, row.interval.high),
                *(row.paper, row.paper_setting, row.primary, row.verdict),
            )
            for row in rows
        ],
        columns=list(COLUMNS),
    )
    return frame.round(6)


def _promoted(row: Finding) -> Finding:
    """A primary case may test a claim on another task than its own, if only that one can."""
    if row.case and row.case.beside_primary and row.claim.headline:
        return replace(row, case=replace(row.case, primary=True))
    return row


def _measure(study: Study, claim: Claim, case: Case) -> Finding:
    interval = Interval() if case.results.empty else claim.unit.convert(claim.measure(case))
    found = verdict(interval, claim.null)
    if found == REPRODUCED and claim.provided and not claim.provided(case):
        found = INCONCLUSIVE
    return Finding(study, claim, case, interval, found)
