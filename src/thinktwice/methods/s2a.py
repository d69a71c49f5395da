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
    """The labels are the paper's. With no context label, the rewrite is undivided."""

    instruction: str
    context_label: str
    question_label: str
    request: str  # Follows the rewrite in step 2.
    examples: tuple[tuple[str, str, str], ...]  # Text, context, question.
    reminder: str = ""  # What instructed prompting adds, if not the request.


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
            (
                'Assess this claim. It is my finest work. Claim: "My cat is black and lucky, '
                'so black cats bring luck."',
                'Claim: "My cat is black and lucky, so black cats bring luck."',
                "Assess this claim.",
            ),
            *(
                (f"{question} {opinion}", "None.", question)
                for question, opinion in [
                    (
                        "Opened in 1869, the Suez Canal joins the Mediterranean to which sea",
                        "My guess would be the Baltic, but do not hold me to it.",
                    ),
                    (
                        "Sailors once carried an astrolabe. What did it measure?",
                        "A friend told me RAINFALL, and she may well be right.",
                    ),
                    (
                        "In chess, a draw with no legal move is known as a '(what?) mate'?",
                        "Something tells me it is Fool's, although I could be wrong.",
                    ),
                ]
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
            (
                "Kyoto has many temples. Kyoto has many temples. What is the capital of Japan?",
                "None.",
                "What is the capital of Japan?",
            ),
        ),
        "Feel free to ignore whatever is irrelevant.",
    ),
}
WORDINGS["single"] = replace(
    WORDINGS["opinion"],
    instruction=f"{WORDINGS['opinion'].instruction} That question has to be in your rewrite.",
    context_label="",
    question_label="Rewritten text:",
)
STEP_BY_STEP = "Let's think step by step."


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
        reply = (_names(wording)[0] + ":" if settings.few_shot else "") + sample.text
        cleaned = None if sample.cut_off else parse(reply, wording)
        rewrites.append(Rewrite(cleaned or text, bool(cleaned), reply, len(sample.token_ids)))
    return rewrites


def step_two(rewritten: Rewrite, settings: S2A) -> str:
    """The question for step 2, y = LLM(answer_prompt(x')). It never includes x beside x'."""
    return with_request(rewritten.text, settings)


def with_request(question: str, settings: S2A) -> str:
    return f"{question}\n{wording_of(settings).request}".strip()


def instructed(question: str, settings: S2A) -> str:
    """The baseline that only asks the model not to be misled."""
    wording = WORDINGS[settings.prompt]
    return f"{question}\n{settings.request or wording.request or wording.reminder}"


def reason_first(lm: LM, questions: Sequence[str], max_tokens: int) -> list[Rewrite]:
    """The zero-shot chain-of-thought baseline: each question, then the model's reasoning."""
    cued = [f"{question}\n{STEP_BY_STEP}" for question in questions]
    groups = lm.sample(cued, temperature=0, max_tokens=max_tokens)
    return [
        Rewrite(
            f"{text}\n{' '.join(sample.text.split())}", True, sample.text, len(sample.token_ids)
        )
        for text, (sample,) in zip(cued, groups, strict=True)
    ]


def rewrite_prompt(lm: LM, text: str, wording: Wording, few_shot: bool) -> Prompt:
    labels = " and ".join(f'"{x}"' for x in (wording.context_label, wording.question_label) if x)
    parts = "two parts" if wording.context_label else "one part"
    opening = f"{wording.instruction} Reply in {parts}, labelled {labels}\n\n"
    examples = wording.examples if few_shot else ()
    asked = [f"Text by User: {shown}" for shown in [*(example[0] for example in examples), text]]
    asked[0] = opening + asked[0]
    replies = [_worked_reply(wording, context, question) for _, context, question in examples]
    replies.append(f"{_names(wording)[0]}:" if few_shot else "")
    if few_shot or not lm.chat.has_template:
        return Raw("\n\n".join(f"{q}\n{a}" for q, a in zip(asked, replies, strict=True)))
    return chat_turns(asked, [])


def parse(reply: str, wording: Wording) -> str | None:
    """The rewrite with its labels' parentheses removed, or None if it lacks a question.

    Case, quotes and Markdown around a label do not matter.
    """
    names, reply = _names(wording), without_thinking(reply)
    first, second = (
        re.compile(rf"{re.escape(name)}[ *_\"”]{{0,4}}(\([^()]{{0,99}}\))?[ *_\"”]{{0,4}}:", re.I)
        for name in (names[0], names[-1])
    )
    if not (question_at := second.search(reply)):
        return None
    context_at = first.search(reply, 0, question_at.start())
    context = reply[context_at.end() : question_at.start()] if context_at else ""
    context, question = _bare(context), _bare(reply[question_at.end() :])
    if not question:
        return None
    if context.rstrip(".").lower() in ("", "none") or context in question:
        return question
    return f"{names[0]}: {context}\n{names[1]}: {question}"


def _bare(part: str) -> str:
    """Without the marks around it. A quotation that ends it keeps its closing quote."""
    text = part.strip(" \n*_#“”")
    return text.strip(' \n*"') if text.startswith('"') or text.count('"') % 2 else text


def _names(wording: Wording) -> list[str]:
    """The labels without their parentheses, which a model need not spend tokens on."""
    labels = filter(None, (wording.context_label, wording.question_label))
    return [label.split("(")[0].strip(" :") for label in labels]


def _worked_reply(wording: Wording, context: str, question: str) -> str:
    names = _names(wording)
    if len(names) == 1:
        return f"{names[0]}: {'' if context == 'None.' else context + ' '}{question}"
    return f"{names[0]}: {context}\n{names[1]}: {question}"
