"""`thinktwice ask`: one question, answered with a probability or not at all."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from thinktwice.errors import ThinktwiceError
from thinktwice.experiments.profile import Shared
from thinktwice.experiments.user_run import Options, Result, as_values, loader, model_name
from thinktwice.grading import Kind
from thinktwice.lm import sources
from thinktwice.methods.settings import Prompting, ThinkTwice
from thinktwice.runs import Row, RunFolder
from thinktwice.runs.records import read_rows, records_path
from thinktwice.tasks import Problem, Task

if TYPE_CHECKING:
    from thinktwice.lm import LM
    from thinktwice.methods.think_twice import Calibration, Thought

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
_NUMBER = re.compile(r"\d[\d,.]*")
_WANTS_AMOUNT = re.compile(r"\bhow (?:many|much|long|far|old)\b", re.I)
_WANTS_NAME = re.compile(r"\b(?:who|whose|where|which)\b[^.]*\?", re.I)
_STOPS = {
    "sure": "the leading answer is likely enough by itself",
    "settled": "the leader is likely to stay ahead",
    "scattered": "no two agree, so more are unlikely to help",
    "hopeless": "P(IK) says that more would not help",
    "budget": "that is the most allowed",
}


@dataclass(frozen=True)
class Answer:
    """Printing it shows the steps, the votes and the tokens spent."""

    answer: str | None  # None if think-twice abstains.
    guess: str | None  # Its best answer, even then.
    probability: float
    calibrated: bool
    response: str
    votes: dict[str, float]  # Weighted, most first.
    steps: tuple[str, ...]
    tokens: int  # Generated.
    total_tokens: int

    def __str__(self) -> str:
        basis = "calibrated" if self.calibrated else "not calibrated"
        found = f"{_line(self.guess or '')} (probability {self.probability:.2f}, {basis})"
        unsure = f"I don't know. Best guess: {found}" if self.guess else "I don't know."
        votes = [f"  {count:5.2f}  {_line(answer)}" for answer, count in self.votes.items()]
        return "\n".join(
            [
                *(f"{number}. {_line(step, 240)}" for number, step in enumerate(self.steps, 1)),
                *(["Votes, weighted by confidence:", *votes] if votes else []),
                f"Tokens: {self.total_tokens:,}, of which {self.tokens:,} were generated.",
                f"Answer: {unsure if self.answer is None else found}",
            ]
        )


def ask(
    question: str,
    model: "str | Path | LM" = MODEL,
    *,
    calibration: str | Path | Result | None = None,
    settings: Options = None,
    prompting: Options = None,
    kind: Kind | None = None,
    seed: int = 0,
    dtype: str = "auto",
) -> Answer:
    """Answer a question with think-twice, or abstain.

    `calibration` is what `evaluate(..., "think-twice")` wrote. It fixes the settings, the prompt
    and the kind of answer, since its probability and its guarantee hold for those alone.
    """
    if not isinstance(question, str) or not question.strip():
        raise ThinktwiceError("Ask one question, as text that is not empty.")
    Shared(seed=seed, dtype=dtype)
    name, method, asked = model_name(model), as_values(settings), as_values(prompting)
    stored: Row = {}
    if calibration is not None:
        if method or asked or kind:
            raise ThinktwiceError("A calibration fixes the settings, the prompt and the kind.")
        method, stored = _read_calibration(calibration, model)
    chosen = ThinkTwice(**method)
    if chosen.calibration_questions and not stored:
        raise ThinktwiceError(
            "One question cannot calibrate. Give those settings to `thinktwice eval --method "
            "think-twice`, and its folder as the calibration."
        )
    # The pocket model knows no English, so an instruction would only confuse it.
    bare: Row = {"template": "{question}"} if name == sources.POCKET else {}
    layout = Prompting(**bare | asked)
    task = Task("question", stored.pop("kind", None) or kind or kind_of(question), {})
    if layout.shots and not layout.shots_from:
        raise ThinktwiceError("Worked examples need a task: set prompting.shots_from.")

    from thinktwice.experiments.beyond.shared import check_steps, own_head
    from thinktwice.methods.prompting import Format
    from thinktwice.methods.solver import Solver
    from thinktwice.methods.think_twice import Calibration, Evidence, think

    solver = Solver(loader(model, dtype)(), task, layout)
    head = own_head(solver)
    if written := stored.pop("format", None):
        lists = {"examples": tuple(map(tuple, written["examples"])), "stop": tuple(written["stop"])}
        solver.format = Format(**written | lists)
    learned = Calibration(**stored) if stored else Calibration(chosen.threshold)
    problems, chosen = [Problem(question)], learned.apply(chosen)
    check_steps(solver, problems, chosen.replace(calibration_questions=0, error_rate=None))
    (thought,) = think(Evidence(solver, seed, head), problems, chosen)
    return describe(thought, learned, chosen)


def kind_of(question: str) -> Kind:
    """A sum has several numbers, or one and asks for an amount. A date alone makes none."""
    enough = 1 if _WANTS_AMOUNT.search(question) else 2
    named = enough == 2 and _WANTS_NAME.search(question)
    return "number" if len(_NUMBER.findall(question)) >= enough and not named else "text"


def describe(thought: "Thought", calibration: "Calibration", settings: ThinkTwice) -> Answer:
    winner, (probability, abstained) = thought.winner, calibration.decide(thought)
    steps = [f"Looked for an answer of the kind {winner.task.kind!r}."]
    if thought.rewritten:
        steps.append(f"Rewrote the question: {thought.asked.question}")
    if thought.p_ik is not None:
        steps.append(f"Read P(IK) before answering: {thought.p_ik:.2f}.")
    count = len(thought.attempts)
    steps.append(f"Stopped at {count} answer{'s' * (count > 1)}: {_STOPS[str(thought.stopped)]}.")
    if cut := sum(attempt.sample.cut_off for attempt in thought.attempts):
        steps.append(f"{cut} ran out of tokens. prompting.max_tokens gives them more.")
    if thought.revision:
        steps.append(f"Made a second attempt: {thought.revision.answer or 'no answer'}")
    if calibration.threshold is None:
        steps.append(f"No threshold was certified for an error rate of {settings.error_rate:g}.")
    else:
        promise = ""
        if settings.error_rate:
            promise = (
                f", where with {1 - settings.risk:.0%} confidence at most "
                f"{100 * settings.error_rate:g}% of the answers to such questions are wrong"
            )
        steps.append(f"Answers from a probability of {calibration.threshold:.2f} up{promise}.")
    return Answer(
        answer=None if abstained else winner.answer,
        guess=winner.answer,
        probability=probability,
        calibrated=bool(calibration.weights),
        response=winner.sample.text,
        votes={str(found.attempt.answer): found.votes for found in thought.candidates},
        steps=tuple(steps),
        tokens=thought.tokens,
        total_tokens=thought.total_tokens,
    )


def _read_calibration(source: str | Path | Result, model: Any) -> tuple[Row, Row]:
    """The settings of an evaluation, and what it learned."""
    run = RunFolder(source.folder if isinstance(source, Result) else Path(source).expanduser())
    if run.settings.get("method") != "think-twice" or not run.finished("eval/training"):
        raise ThinktwiceError(
            f"{run.path} holds no calibration. `thinktwice eval --method think-twice` makes one."
        )
    used, name = run.settings["model"], model_name(model)
    # A model that is loaded already has no files to compare.
    known, named = run.manifest["sources"]["models"].values(), isinstance(model, str | Path)
    if name != used or (named and sources.fingerprint(str(model)) not in known):
        raise ThinktwiceError(
            f"{run.path} calibrates {used} as it was then, not this {name}. Give that model."
        )
    (learned,) = read_rows(records_path(run.path, "eval/training"))
    return run.settings["settings"], learned


def _line(text: str, width: int = 100) -> str:
    """A model's text, with nothing in it that a terminal would obey."""
    line = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    return line if len(line) <= width else line[: width - 1] + "…"
