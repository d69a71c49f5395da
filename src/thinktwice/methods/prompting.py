"""Turn a question into a prompt: as a chat message, or as the last entry on a page."""

from dataclasses import dataclass
from typing import Self

from thinktwice.errors import ThinktwiceError
from thinktwice.grading import Kind
from thinktwice.lm import LM, Prompt, Raw
from thinktwice.methods.settings import Prompting
from thinktwice.tasks import Problem, Task, load_task

INSTRUCTIONS: dict[Kind, str] = {
    "number": 'Work it out step by step, then finish with "The answer is" and the number.',
    "math": r"Work it out step by step, then put the final answer in \boxed{}.",
    "text": "Reply with the answer alone.",
    "choice": "Reply with the letter of the right option.",
}
MAX_TOKENS: dict[Kind, int] = {
    "number": 384,
    "math": 1024,
    "text": 48,
    "choice": 48,
    "grid": 1024,
    "code": 512,
}
THINKING_TOKENS = 4096


@dataclass(frozen=True)
class Format:
    """Everything that surrounds a question. A P(IK) head is saved with the one it learned on."""

    page: bool
    template: str
    examples: tuple[tuple[str, str], ...]
    stop: tuple[str, ...]
    max_tokens: int

    @classmethod
    def of(cls, lm: LM, task: Task, prompting: Prompting) -> Self:
        page = prompting.style == "page" or (prompting.style == "auto" and not lm.chat.has_template)
        examples = tuple(
            (p.question, p.solution or str(p.gold_text)) for p in shots(task, prompting)
        )
        # Examples show the form of an answer, which then needs no describing.
        described = task.kind in INSTRUCTIONS and not examples
        instruction = INSTRUCTIONS[task.kind] if described else ""
        instruction = instruction if task.instruction is None else task.instruction
        template = prompting.template or f"{{question}}\n{instruction}".strip()
        one_line = bool(examples) and all("\n" not in answer for _, answer in examples)
        # A base model writes on after its answer, and would look cut off.
        brief = ("\n\n",) if not examples and task.kind in ("text", "choice") else ()
        stop = ("\n",) if one_line else ("\nQuestion:", *brief)
        thinking = THINKING_TOKENS if lm.chat.thinks and not page else 0
        max_tokens = prompting.max_tokens or MAX_TOKENS[task.kind] + thinking
        return cls(page, template, examples, stop if page else (), max_tokens)

    def prompt(self, question: str, background: str | None = None) -> Prompt:
        """`background` is a passage for the model to read before the question."""
        turns = [*self.examples, (question, "")]
        asked = [self.template.replace("{question}", text) for text, _ in turns]
        asked = [f"Question: {text}\nAnswer:" for text in asked] if self.page else asked
        if background:
            asked[-1] = f"Background: {background}\n{asked[-1]}"
        answers = [answer for _, answer in turns]
        if self.page:
            return Raw("\n\n".join(f"{q} {a}" for q, a in zip(asked, answers, strict=True))[:-1])
        return chat_turns(asked, answers[:-1])

    def follow_up(self, message: str) -> str:
        return Raw(f"\n\nQuestion: {message}\nAnswer:") if self.page else message


def chat_turns(asked: list[str], answers: list[str]) -> list[dict[str, str]]:
    """Messages that alternate between the user and the assistant."""
    messages = [{"role": "user", "content": text} for text in asked]
    for index, answer in enumerate(answers):
        messages.insert(2 * index + 1, {"role": "assistant", "content": answer})
    return messages


def shots(task: Task, prompting: Prompting) -> list[Problem]:
    """The worked examples. They are the same under every seed."""
    if not prompting.shots:
        return []
    source = load_task(prompting.shots_from) if prompting.shots_from else task
    found = source.problems("train", prompting.shots)[: prompting.shots]
    if len(found) < prompting.shots or any(problem.answer is None for problem in found):
        raise ThinktwiceError(
            f"{prompting.shots} shots need as many labelled training questions in {source.name!r}."
        )
    return found
