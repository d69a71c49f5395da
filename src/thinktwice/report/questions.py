"""Views of single questions: the per-question sheet, and example transcripts."""

import difflib
import re
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from thinktwice.report import summaries
from thinktwice.report.case import CONDITIONS, Case

_SHEET_FIELDS = (
    *("answer", "outcome", "confidence", "accuracy", "share", "abstained", "label_mass"),
    *("tokens", "rewrite", "response"),
)
_MOST_TURNS = 8
_CONVERSATIONS = ("base", "score")  # Of many arms that make several attempts, these are shown.

Piece = tuple[Literal["same", "del", "ins"], str]


@dataclass(frozen=True)
class Turn:
    """One answer. Its prompt is empty where it repeats that of the turn before."""

    name: str
    prompt: str
    rewrite: str
    response: str
    outcome: str
    edit: tuple[Piece, ...] = ()  # How it differs from the attempt before, if there was one.


def sheet(case: Case) -> pd.DataFrame:
    """A row per question, with each arm's answer side by side."""
    rows = case.results
    columns = [rows.groupby("question", sort=False)[_present(rows, ("prompt", "gold"))].first()]
    by = [
        "arm",
        *(f for f in (*CONDITIONS, "sample", "seed") if f in rows and rows[f].nunique() > 1),
    ]
    variants = list(summaries.groups(rows, by))
    for key, group in variants:
        answers = group.drop_duplicates("question").set_index("question")
        answers = answers[_present(answers, _SHEET_FIELDS)].convert_dtypes()
        prefix = f"{summaries.name_of(key)}: " if len(variants) > 1 else ""
        columns.append(answers.add_prefix(prefix))
    table = pd.concat(columns, axis=1).rename_axis("id").reset_index()
    return table.rename(columns={"prompt": "question"})


def transcripts(case: Case, count: int = 2) -> list[list[Turn]]:
    """The first questions whose stored answers differ in outcome, then the first of the rest."""
    if case.results.empty:
        return []
    rows = case.results[case.results["response"].notna()]
    if "attempt" in rows and (main := rows["arm"].isin(_CONVERSATIONS)).any():
        rows = rows[main & (rows["seed"] == rows["seed"].min())]
    mixed = rows.groupby("question", sort=False)["outcome"].nunique() > 1
    chosen = mixed.sort_values(ascending=False, kind="stable").index[:count]
    return [_turns(rows[rows["question"] == question]) for question in chosen]


def edit(before: str, after: str) -> tuple[Piece, ...]:
    """Word by word: what stayed, what went and what came."""
    old, new = (re.findall(r"\s+|\S+", text) for text in (before, after))
    pieces: list[Piece] = []
    for kind, a, b, c, d in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        went, came = "".join(old[a:b]), "".join(new[c:d])
        pieces += [("same", went)] if kind == "equal" else [("del", went), ("ins", came)]
    return tuple(piece for piece in pieces if piece[1])


def _turns(rows: pd.DataFrame) -> list[Turn]:
    by = summaries.conditions(rows)
    # One answer per condition, but both kinds where its samples disagree.
    shown = rows.drop_duplicates([*by, "outcome"] if rows["seed"].nunique() == 1 else by)
    # Every arm gets a turn before any gets another.
    kept = shown.groupby("arm").cumcount().nsmallest(_MOST_TURNS).index
    named = [*by, *_present(shown, ("confidence",))]
    turns: list[Turn] = []
    previous, attempt = "", None
    for _, row in shown[shown.index.isin(kept)].round({"confidence": 2}).iterrows():
        prompt = _text(row["prompt"]) or previous
        follows = attempt is not None and _attempt(row) == attempt + 1
        turns.append(
            Turn(
                name=summaries.name_of({field: row[field] for field in named}),
                prompt="" if prompt == previous else prompt,
                rewrite=_text(row.get("rewrite")),
                response=_text(row["response"]),
                outcome=_text(row["outcome"]).replace("_", " "),
                edit=edit(turns[-1].response, _text(row["response"])) if follows else (),
            )
        )
        previous, attempt = prompt, _attempt(row)
    return turns


def _attempt(row: "pd.Series[Any]") -> int | None:
    return int(row["attempt"]) if "attempt" in row and pd.notna(row["attempt"]) else None


def _present(rows: pd.DataFrame, fields: tuple[str, ...]) -> list[str]:
    return [field for field in fields if field in rows and rows[field].notna().any()]


def _text(value: Any) -> str:
    if isinstance(value, list):  # Chat messages.
        return "\n".join(
            f"{m['role']}: {m['content']}" if isinstance(m, dict) else str(m) for m in value
        )
    return "" if pd.isna(value) else str(value)
