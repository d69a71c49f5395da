"""Text, tokens and tables as HTML. Everything that is shown is escaped.

GitHub drops style attributes, so a tag or a number repeats whatever a colour says.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from thinktwice.errors import ThinktwiceError
from thinktwice.report import formats
from thinktwice.report.questions import edit

if TYPE_CHECKING:
    from thinktwice.lm import LM, Prompt
    from thinktwice.methods.solver import Attempt

COST = "This notebook has taken"
_SOURCES = {"now": "Computed now", "recorded": "Recorded", "paper": "The paper's"}
_BLUE, _ORANGE = "1,115,178", "222,143,5"


@dataclass(frozen=True, repr=False)
class View:
    """Shows as `html` in a notebook, and as `text` anywhere else."""

    html: str
    text: str

    def _repr_html_(self) -> str:
        return self.html

    def __repr__(self) -> str:
        return self.text


def note(text: str, source: Literal["now", "recorded", "paper"] = "now") -> View:
    """A sentence, marked with where its numbers come from."""
    label = _SOURCES[source]
    return View(f"<p><b>{label}.</b> {escape(text)}</p>", f"{label}. {text}")


def source(*functions: Callable[..., Any]) -> Any:
    """The library's own code, as it is now."""
    from IPython.display import Markdown

    code = "\n\n".join(inspect.getsource(function) for function in functions)
    return Markdown(f"From `{functions[0].__module__}`:\n\n```python\n{code}```")


def table(frame: pd.DataFrame, caption: str, source: Literal["now", "recorded"] = "now") -> View:
    columns, heading = formats.readable(frame), note(caption, source)
    header = [column.header for column in columns]
    rows = list(zip(*(column.cells for column in columns), strict=True))
    # An estimate and its interval stay on one line.
    unbroken = ([c.replace(" ", "\xa0") if k.numeric else c for c in k.cells] for k in columns)
    body = "".join(_row(cells, "td") for cells in zip(*unbroken, strict=True))
    return View(
        f"{heading.html}<table>{_row(header, 'th')}{body}</table>",
        "\n".join([heading.text, *(" | ".join(cells) for cells in [header, *rows])]),
    )


def passages(parts: Mapping[str, str]) -> View:
    """Pieces of text, each under its heading."""
    return View(
        "".join(_block(name, escape(text)) for name, text in parts.items()),
        "\n".join(f"{name}:\n{text}" for name, text in parts.items()),
    )


def prompt(lm: "LM", asked: "Prompt") -> View:
    """Exactly what the model reads, control tokens included."""
    (ids,) = lm.encode([asked])
    return passages({f"What {lm.name} reads": lm.chat.tokenizer.decode(list(ids))})


def transcript(*attempts: "Attempt") -> View:
    """Answers to one question, each with its grade."""
    problem = attempts[0].problem
    answers = {
        f"Answer {number} ({attempt.grade.outcome.replace('_', ' ')})": attempt.sample.text.strip()
        for number, attempt in enumerate(attempts, 1)
    }
    return passages({"Question": problem.question, "Gold": str(problem.gold_text), **answers})


def diff(before: str, after: str, title: str) -> View:
    """Word by word: what went is struck out, and what came is underlined."""
    html, text = "", ""
    for kind, words in edit(before, after):
        if kind == "same":
            html, text = html + escape(words), text + words
        else:
            colour, sign = (_ORANGE, "-") if kind == "del" else (_BLUE, "+")
            html, text = html + _tint(kind, escape(words), colour), f"{text}[{sign}{words}{sign}]"
    title += " (no change)" if before == after else ""
    return View(_block(title, html), f"{title}:\n{text}")


def token_values(lm: "LM", ids: Sequence[int], values: Sequence[float], title: str) -> View:
    """Each token with a probability under it: orange near 0, blue near 1."""
    if len(ids) != len(values):
        raise ThinktwiceError(f"Got {len(ids)} tokens but {len(values)} values.")
    pairs = [(lm.chat.tokenizer.decode([i]), value) for i, value in zip(ids, values, strict=True)]
    html = "".join(
        _tint("span", _visible(token), _BLUE if value > 0.5 else _ORANGE, 1.2 * abs(value - 0.5))
        + f"<sub>{value:.2f}</sub> "
        for token, value in pairs
    )
    heading = note(title)
    text = " ".join(f"{token!r}={value:.2f}" for token, value in pairs)
    return View(heading.html + _block("", html), f"{heading.text}\n{text}")


def loss_mask(lm: "LM", turns: Sequence["Attempt"], advantages: Sequence[float]) -> View:
    """A conversation, with the tokens that get a loss underlined beside their weight."""
    html, text, seen = "", "", 0
    for turn, advantage in zip(turns, advantages, strict=True):
        sample = turn.sample
        given, drawn = (
            lm.chat.tokenizer.decode(list(ids))
            for ids in (sample.prompt_ids[seen:], sample.token_ids)
        )
        seen = len(sample.prompt_ids) + len(sample.token_ids)
        marked = _tint("ins", escape(drawn), _BLUE if advantage >= 0 else _ORANGE)
        html += f"{escape(given)}{marked}<b> × {advantage:+z.2f} </b>"
        text += f"{given}[{drawn}] × {advantage:+z.2f} "
    heading = note("Underlined tokens get a loss, weighted by the advantage after them.")
    return View(heading.html + _block("", html), f"{heading.text}\n{text}")


def _row(cells: Sequence[str], tag: str) -> str:
    # A dollar sign in a model's answer would otherwise start a formula.
    safe = (f"<code>{escape(cell)}</code>" if "$" in cell else escape(cell) for cell in cells)
    return "<tr>" + "".join(f"<{tag}>{cell}</{tag}>" for cell in safe) + "</tr>"


def _block(title: str, html: str) -> str:
    heading = f"<b>{escape(title)}</b>" if title else ""
    return f'{heading}<pre style="white-space:pre-wrap;margin:0.2em 0 0.8em 1em">{html}</pre>'


def _tint(tag: str, html: str, colour: str, strength: float = 0.25) -> str:
    return f'<{tag} style="background:rgba({colour},{strength:.2f})">{html}</{tag}>'


def _visible(token: str) -> str:
    return escape(token.replace("\n", "↵"))
