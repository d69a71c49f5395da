"""The command line. Each command imports what it needs, so that `--help` answers at once."""

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, CycloptsError, Parameter

from thinktwice import __version__, ranks
from thinktwice.errors import ThinktwiceError

app = App(
    name="thinktwice",
    help="Can a language model tell when it is wrong, and do something about it?",
    version=__version__,
    help_format="plaintext",
    default_parameter=Parameter(negative=()),
)
Overrides = Annotated[tuple[str, ...], Parameter(name="--set", show_default=False)]
Kind = Literal["number", "math", "text", "choice", "grid", "code"]


@app.command(sort_key=0)
def reproduce(
    *,
    profile: str = "quick",
    only: Annotated[tuple[str, ...], Parameter(show_default=False)] = (),
    overrides: Overrides = (),
    out: Path | None = None,
    dry_run: bool = False,
    notebooks: bool = False,
) -> None:
    """Run the experiments and write the report. The same command again continues them.

    Args:
        profile: smoke, quick, cpu, colab, paper or a YAML file.
        only: Run only sampling, self-knowledge, s2a, scpo, score or beyond. Repeatable.
        overrides: Change a setting, as in seed=1 or sampling.vote.questions=50. Repeatable.
        out: The run folder. By default, runs/PROFILE.
        dry_run: List the stages, the downloads and the rough time and memory, and stop.
        notebooks: Then execute the lessons of the checkout into the run folder.
    """
    if dry_run:
        from thinktwice.experiments.profile import load_profile

        plan = load_profile(profile, only, overrides)

        from thinktwice.experiments.forecast import forecast

        _say("\n".join(forecast(plan)))
    else:
        from thinktwice.experiments.reproduction import reproduce

        run_lessons = _lesson_runner(profile, only, overrides) if notebooks else None
        folder = reproduce(profile, only, overrides, out, _say)
        if run_lessons:
            _say("Running the lessons")
            _say(f"Lessons: {run_lessons(folder)[0].parent}")


@app.command(sort_key=1)
def report(run_dir: Path, /, *, out: Path | None = None) -> None:
    """Rebuild the claims, tables, figures and page from a run's records.

    Args:
        run_dir: A run folder.
        out: Where to write. By default, the run folder.
    """
    from thinktwice.report.api import build_and_summarise

    index, headlines = build_and_summarise(run_dir, out)
    _say("\n".join([*headlines, f"Report: {index}"]))


@app.command(name="eval", sort_key=2)
def evaluate(
    *,
    model: str,
    data: str,
    out: Path,
    method: str = "greedy",
    limit: int | None = None,
    split: str | None = None,
    overrides: Overrides = (),
    kind: Kind | None = None,
    question_column: str | None = None,
    answer_column: str | None = None,
    seed: int = 0,
    dtype: str = "auto",
) -> None:
    """Answer questions with one method, and write a table, a summary and plots.

    Args:
        model: A Hub id, a folder, pocket, or MODEL@URL on a server.
        data: A task name, a Hub dataset, or a CSV, TSV, JSON, JSONL, xlsx or Parquet file.
        out: The folder to write.
        method: greedy, vote, p-true, p-ik, s2a, self-correct or think-twice.
        limit: Use at most this many questions.
        split: By default a task's test split, or the whole of a file.
        overrides: Change a setting, as in samples=16 or prompting.max_tokens=128. Repeatable.
        kind: The kind of answer. By default it is inferred from the answers.
        question_column: The column that holds the questions, if it is not "question".
        answer_column: The column that holds the answers, if it is not "answer".
        seed: Fixes the order of the questions and every sample.
        dtype: auto, float32, bfloat16, float16, int16 or nf4.
    """
    from thinktwice.experiments.user_eval import evaluate

    task = _task(data, kind, question_column, answer_column)
    options = {"limit": limit, "split": split, "seed": seed, "dtype": dtype, **_settings(overrides)}
    _say(evaluate(model, task, method, out=out, **options))


@app.command(sort_key=3)
def train(
    method: str,
    /,
    *,
    out: Path,
    model: str | None = None,
    data: str | None = None,
    limit: int | None = None,
    held_out: int = 500,
    overrides: Overrides = (),
    kind: Kind | None = None,
    question_column: str | None = None,
    answer_column: str | None = None,
    seed: int = 0,
    dtype: str = "auto",
) -> None:
    """Train a model, and test it before and after on held-out questions.

    Args:
        method: pik, scpo or score; or pocket, which rebuilds the pocket model from nothing.
        out: The folder for the trained model and its report.
        model: A Hub id, a folder, or pocket.
        data: A task name, a Hub dataset, or a CSV, TSV, JSON, JSONL, xlsx or Parquet file.
        limit: Train on at most this many questions.
        held_out: Test on at most this many questions.
        overrides: Change a setting, as in training.lora_rank=16. Repeatable.
        kind: The kind of answer. By default it is inferred from the answers.
        question_column: The column that holds the questions, if it is not "question".
        answer_column: The column that holds the answers, if it is not "answer".
        seed: Fixes the order of the questions, every sample and the training.
        dtype: auto, float32, bfloat16, float16, int16 or nf4.
    """
    from thinktwice.experiments.user_train import train

    task = None if data is None else _task(data, kind, question_column, answer_column)
    options: dict[str, Any] = {"limit": limit, "held_out": held_out, "seed": seed, "dtype": dtype}
    _say(train(method, model, task, out=out, **options | _settings(overrides)))


@app.command(sort_key=4)
def ask(
    question: str,
    /,
    *,
    model: str | None = None,
    calibration: Path | None = None,
    overrides: Overrides = (),
    kind: Kind | None = None,
    seed: int = 0,
    dtype: str = "auto",
) -> None:
    """Answer one question with think-twice, or abstain. Shows the steps, votes and tokens.

    Args:
        question: The question, in quotes.
        model: A Hub id, a folder, or pocket. By default, SmolLM2-360M-Instruct.
        calibration: A folder from `eval --method think-twice`, whose settings are then used.
        overrides: Change a setting, as in samples=16 or prompting.max_tokens=128. Repeatable.
        kind: The kind of answer. By default number if the question is a sum, and otherwise text.
        seed: Fixes every sample.
        dtype: auto, float32, bfloat16, float16, int16 or nf4.
    """
    from thinktwice.experiments.user_ask import MODEL, ask

    options: dict[str, Any] = {"kind": kind, "seed": seed, "dtype": dtype, **_settings(overrides)}
    _say(ask(question, model or MODEL, calibration=calibration, **options))


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, exit_on_error=False, print_error=False, result_action="return_none")
    except (ThinktwiceError, CycloptsError) as error:
        sys.exit(f"thinktwice: {' '.join(str(error).split())}")
    except KeyboardInterrupt:
        print("\nStopped. The same command continues from here.", file=sys.stderr)
        sys.exit(130)


def _lesson_runner(profile: str, only: tuple[str, ...], overrides: tuple[str, ...]) -> Any:
    """Checks that the lessons can run, before the experiments take their time."""
    from thinktwice.experiments.profile import load_profile

    if only or any(not override.startswith("seed=") for override in overrides):
        raise ThinktwiceError("The lessons take a profile and a seed. Put other changes in a file.")
    if ranks.launched() > 1:
        raise ThinktwiceError("The lessons run in one process. Start them without a launcher.")
    if not find_spec("papermill"):
        raise ThinktwiceError("Running the lessons needs the `notebooks` extra.")

    from thinktwice.course.notebooks import execute, lessons

    checkout = Path(__file__).parents[2] / "notebooks"
    source = lessons(checkout if checkout.is_dir() else "notebooks")[0].parent
    seed = load_profile(profile, overrides=overrides).shared.seed
    return lambda folder: execute(source, folder, profile, seed)


def _task(data: str, kind: Kind | None, question: str | None, answer: str | None) -> Any:
    from thinktwice.tasks import load_task

    return load_task(data, kind=kind, question_column=question, answer_column=answer)


def _settings(overrides: tuple[str, ...]) -> dict[str, Any]:
    """Split `--set` options into the method's settings and the prompt's."""
    from thinktwice.experiments.profile import nest, parse_override
    from thinktwice.settings import overlay

    values: dict[str, Any] = {}
    for key, value in map(parse_override, overrides):
        values = overlay(values, nest(key.split("."), value))
    prompting = values.pop("prompting", {})
    if not isinstance(prompting, dict):
        raise ThinktwiceError("prompting is a group of settings. Try prompting.max_tokens=128.")
    return {"prompting": prompting, "settings": values}


def _say(message: object) -> None:
    if ranks.rank() == 0:
        print(message, flush=True)
