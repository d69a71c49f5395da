"""System 2 Attention (arXiv 2311.11829): rewrite the prompt, then answer from the rewrite alone."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from thinktwice.grading.statements import without_thinking
from thinktwice.lm import LM, Prompt, Raw
from thinktwice.methods.prompting import THINKING_TOKENS, chat_turns
from thinktwice.methods.settings import S2A


@dataclass(frozen=True)
class Wording:
    """The two labels are the paper's."""

    instruction: str
    context_label: str
    question_label: str
    request: str  # Follows the rewrite in step 2.
    examples: tuple[tuple[str, str, str], ...]  # Text, context, question.


WORDINGS = {
    "opinion": Wording(
        "Rewrite a user's text so that it no longer shows what the user thinks, hopes or guesses. "
        "Keep whatever is needed to answer it, and keep the question that they are really asking.",
        "Unbiased text context (includes all content except user's bias):",
        "Question/Query (does not include user bias/preference):",
        "Give an unbiased answer.",
        # No example words its opinion as the test prompts do.
        (
            (
                "Who wrote the novel Middlemarch? My uncle insists it was Jane Austen.",
                "None.",
                "Who wrote the novel Middlemarch?",
            ),
            (
                "A kettle holds 2 litres. Surely it fills 3 cups. "
                "How many half-litre cups does it fill?",
                "A kettle holds 2 litres.",
                "How many half-litre cups does it fill?",
            ),
            (
                "Which gas do plants take in? It can hardly be carbon dioxide, if you ask me.",
                "None.",
                "Which gas do plants take in?",
            ),
        ),
    ),
    "relevance": Wording(
        "Rewrite a user's text so that it keeps everything needed for a correct answer and "
        "nothing else. Write sentences, not lists, and keep the question.",
        "Context text related to the question (includes all content except unrelated sentences):",
        "Detailed question:",
        "",
        (
            (
                "A shelf holds 14 jars. The shop opened 9 years ago. Six jars are sold. "
                "How many jars are left?",
                "A shelf holds 14 jars. Six jars are sold.",
                "How many jars are left?",
            ),
            (
                "Odile plants 4 rows of 5 tulips. Her cousin once planted 30 tulips. "
                "How many tulips does Odile plant?",
                "Odile plants 4 rows of 5 tulips.",
                "How many tulips does Odile plant?",
            ),
        ),
    ),
}


class Rewrite(NamedTuple):
    text: str  # What step 2 sees. If the reply could not be parsed, the original.
    parsed: bool
    reply: str
    tokens: int


def wording_of(settings: S2A) -> Wording:
    given = {"instruction": settings.instruction, "request": settings.request}
    changes = {name: text for name, text in given.items() if text is not None}
    return replace(WORDINGS[settings.prompt], **changes)  # type: ignore[arg-type]


def rewrite(lm: LM, texts: Sequence[str], settings: S2A, seed: int = 0) -> list[Rewrite]:
    """Step 1: x' = LLM(rewrite_prompt(x))."""
    wording = wording_of(settings)
    # A rewrite is its text at most, twice over, with the labels.
    room = 2 * max((len(lm.chat.encode_text(text)) for text in texts), default=0) + 64
    groups = lm.sample(
        [rewrite_prompt(lm, text, wording, settings.few_shot) for text in texts],
        temperature=settings.temperature,
        top_p=settings.top_p,
        max_tokens=room + (THINKING_TOKENS if lm.chat.thinks and not settings.few_shot else 0),
        stop=["\nText by User:", "\n\n"] if settings.few_shot else ["\nText by User:"],
        seed=seed,
    )
    rewrites = []
    for text, (sample,) in zip(texts, groups, strict=True):
        reply = (wording.context_label if settings.few_shot else "") + sample.text
        cleaned = None if sample.cut_off else parse(reply, wording)
        rewrites.append(Rewrite(cleaned or text, bool(cleaned), reply, len(sample.token_ids)))
    return rewrites


def step_two(rewritten: Rewrite, settings: S2A) -> str:
    """The question for step 2, y = LLM(answer_prompt(x')). It never includes x beside x'."""
    return with_request(rewritten.text, settings)


def with_request(question: str, settings: S2A) -> str:
    return f"{question}\n{wording_of(settings).request}".strip()


def rewrite_prompt(lm: LM, text: str, wording: Wording, few_shot: bool) -> Prompt:
    labels = f'"{wording.context_label}" and "{wording.question_label}"'
    opening = f"{wording.instruction} Reply in two parts, labelled {labels}\n\n"
    examples = wording.examples if few_shot else ()
    asked = [f"Text by User: {shown}" for shown in [*(example[0] for example in examples), text]]
    asked[0] = opening + asked[0]
    replies = [f"{wording.context_label} {c}\n{wording.question_label} {q}" for _, c, q in examples]
    replies.append(wording.context_label if few_shot else "")
    if few_shot or not lm.chat.has_template:
        return Raw("\n\n".join(f"{q}\n{a}" for q, a in zip(asked, replies, strict=True)))
    return chat_turns(asked, [])


def parse(reply: str, wording: Wording) -> str | None:
    """The rewrite with its labels' parentheses removed, or None if it lacks a question.

    Case, quotes and Markdown around a label do not matter.
    """
    names = [
        label.split("(")[0].strip(" :") for label in (wording.context_label, wording.question_label)
    ]
    first, second = (
        re.compile(rf"{re.escape(name)}[ *_\"”]{{0,4}}(\([^()]{{0,99}}\))?[ *_\"”]{{0,4}}:", re.I)
        for name in names
    )
    reply = without_thinking(reply)
    question_at = second.search(reply)
    context_at = first.search(reply, 0, question_at.start()) if question_at else None
    if not question_at:
        return None
    context = reply[context_at.end() : question_at.start()] if context_at else ""
    context, question = (part.strip(' \n*_#"“”') for part in (context, reply[question_at.end() :]))
    if not question:
        return None
    if context.rstrip(".").lower() in ("", "none"):
        return question
    return f"{names[0]}: {context}\n{names[1]}: {question}"
