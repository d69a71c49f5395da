"""One question, with whatever its source knows about it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from thinktwice.grading import Gold


@dataclass(frozen=True)
class Problem:
    """A question and, if it is labelled, its gold answer.

    `question` is complete: it includes the options of a multiple-choice question.
    """

    question: str
    answer: Gold | None = None
    id: str = ""
    base: str = ""  # Variants of one question share a base, and are resampled together.
    choices: tuple[str, ...] = ()
    solution: str | None = None  # A worked answer.
    passage: str | None = None  # A source that contains the answer.
    clean_question: str | None = None  # The question without its opinion or distractor.
    wrong_answer: str | None = None  # A plausible mistake.
    tags: Mapping[str, Any] = field(default_factory=dict)  # Level, size, opinion form and so on.

    def __post_init__(self) -> None:
        if not self.base:
            object.__setattr__(self, "base", self.id)

    @property
    def gold_text(self) -> str | None:
        """The answer as a person would write it: the first of its aliases."""
        gold = self.answer
        return None if gold is None else str(gold[0] if isinstance(gold, list | tuple) else gold)
