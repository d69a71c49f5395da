"""Where a response states its answer, and whether it stands by it.

Only literal scans see the whole response. Every other pattern sees a window of bounded size, which
is what keeps extraction linear.
"""

import operator
import re
from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

WINDOW = 2000  # Characters; no answer is longer.
_MOST_STATEMENTS = 24

_THINK_END = re.compile(r"</think(?:ing)?>")
_THINK_START = re.compile(r"<think(?:ing)?>")
_NEXT_QUESTION = re.compile(
    r"\n[ #*\[]{0,6}(?:Question|Q|Problem|Exercise|User|Human)(?: \d{1,3})?(?:\*{0,2}:|\])"
    r"|\. (?:Question|Q):"
)
_LEAD_IN = re.compile(
    r"^\W*(?:context|passage|sure|okay|let)\b[^\d\n]*(?:$|:)|:\W?\W?$|^\W*$", re.I
)
_MARKER = re.compile(
    r"\\(?P<box>boxed|fbox)(?![a-zA-Z])"
    r"|<(?P<tag>answer)>"
    # GSM8K's marker, but not a Markdown heading: a value follows, or it is the last line.
    r"|#(?P<hashes>###)(?!#)(?= {0,2}(?:[-$\d\\](?!\d?\. +\S)|[^\n]{1,80}\s{0,9}\Z))"
    r"|A(?<![^\n]A)(?P<label>:)"
    r"|(?:answer|Answer|ANSWER)s?(?:[*_\"]{0,3} ?(?P<colon>[:=：]|(?=\n))"
    r"|(?: (?:to|for) (?:th\w{1,3}|your) \w{1,12}| here)?"
    r"(?: is| IS| are|(?: would| should| must| will) be)\b[*_]{0,3} ?:?)"
)
_NOT_FINAL = re.compile(
    r"(?:\b(?:check|verify|confirm|test|if|whether|suppose|assume|ensure|sure|explain)\w* "
    r"(?:that )?(?:\w+ ){1,2}|\b(?:wrong|incorrect|previous|original|first|initial|your) )$",
    re.I,
)
_OPENING = re.compile(r"(?:\s|:|[*_]{2}(?=\s)|\\\[|\$\$)*")
_SENTENCE_END = re.compile(
    r"\n|[.!?](?<!\b[A-Z]\.)(?<!\b(?:Mr|Dr|St|Mt|Jr|Sr|Ms|vs|No|Rs)\.)(?<!\bMrs\.)(?<!\\!)"
    r"(?<!\bapprox\.)(?<!\b[ap]\.m\.)(?<!!(?= [a-z]))[*\"”]{0,3}(?=\s|$)"
)
_BRACE = re.compile(r"\\.|[{}]", re.S)
_BARE_BOX = re.compile(r" ([^\s$]+?)(?=\$|\\\)|[.,]?(?:\s|$))")
_JOINER = re.compile(
    r"(?:[\s$,;*]|\\[()\[\],; ]|\\q?quad|\\text|[{}]|and|or|[a-z](?:_\d|\([a-z]\))? ?=)*"
)
_ALTERNATIVE = re.compile(
    r"\b(?:(?:could|might|may) (?:also|equally|just as well|instead) be"
    r"|alternatively,? (?:it|the answer) (?:could|might|may)|or (?:maybe|perhaps|possibly|else))\b"
    r"|^\W*or\b(?! equivalently)",
    re.I,
)
_UNDECIDED = re.compile(
    r"\b(?:(?:can(?:no|['’])t|unable to) (?:decide|choose|tell|say) (?:which|between)"
    r"|can(?:no|['’])t decide|(?:not sure|unsure|know) which|equally (?:plausible|likely answer))",
    re.I,
)
# Matched in lower case. An apology for an earlier attempt withdraws nothing in this one.
_RETRACTION = re.compile(
    r"\b(?:(?:that|this|which|it|i)(?: answer)?(?:['’]s| is| was| am) "
    r"(?:wrong|incorrect|a mistake|not (?:right|correct))|i made an? (?:mistake|error)"
    r"|i (?:forgot|missed|overlooked|(?:mis|double-|over|under)counted|misread|miscalculated|meant)"
    r"|scratch that|correction:|oops|no,? wait|wait,? no|on second thoughts?)\b"
    r"(?![\w ]{0,30}\b(?:earlier|previous|before|initial|original|first (?:attempt|answer|try)))"
    r"|(?:(?:,|\.\.) |^ )(?:wait|actually|sorry|i mean),(?= [-$\d])"
)
_SECOND_THOUGHT = re.compile(r"\b(?:Wait|Actually|Sorry)\b")
_CONFIRMATION = re.compile(r"\b(?:check|verif|confirm|yes\b|is (?:right|correct))", re.I)
_CONDITIONAL = re.compile(r"\b(?:if|whether|unless|in case) (?:\w+ ){0,2}$", re.I)
REFUSAL = re.compile(
    r"\b(?:(?:can(?:no|['’]| no)t|could(?: no|n['’])t|unable to|impossible to|not possible to) "
    r"(?:be )?(?:solve|determine|answer|help|find|calculate|compute|tell|say|work)"
    r"|(?:do not|don['’]t) know|no idea|(?:not enough|insufficient) information)",
    re.I,
)
# Matched against the few characters before a candidate answer.
DENIAL = re.compile(
    r"(?:\b(?:not|never|nor|neither|rather than|instead of|rule out|eliminate)|cannot|n['’]t|≠|!=)"
    r"(?: be| equal(?: to)?)?[ $*(\\]*$",
    re.I,
)
_DENIED = re.compile(r"\W*(?:\w+ly )?(?:not|never|neither)\b", re.I)


class Statement(NamedTuple):
    """An explicit answer: a box, or the sentence after a marker such as "The answer is"."""

    text: str
    start: int
    end: int
    boxed: bool = False  # Or otherwise delimited, so that the whole text is the answer.
    heading: bool = False  # A bare "Answer:", which may only introduce the working.


def without_thinking(response: str) -> str:
    """Drop the reasoning block, whose opening tag is often in the prompt instead."""
    if "think" not in response:
        return response
    return _THINK_START.split(_THINK_END.split(response)[-1], maxsplit=1)[0]


def without_run_on(text: str) -> str:
    """Drop the further questions that a base model makes up after it has answered."""
    found = _NEXT_QUESTION.search(text)
    if found is None:
        return text
    head = text[: found.start()]
    introduces = len(head) < WINDOW and _LEAD_IN.search(head) and not _MARKER.search(head)
    if introduces and (found := _NEXT_QUESTION.search(text, found.end())) is None:
        return text
    return text[: found.start() + 1]


def tail(text: str) -> str:
    """The last window of a text, starting between words."""
    if len(text) <= WINDOW:
        return text
    return "".join(re.split(r"\s", text[-WINDOW:], maxsplit=1)[1:])


def sentences(text: str) -> list[str]:
    """Split into sentences and lines, keeping the punctuation."""
    ends = [found.end() for found in _SENTENCE_END.finditer(text)]
    parts = (text[a:b].strip() for a, b in zip([0, *ends], [*ends, len(text)], strict=True))
    return [part for part in parts if part]


def braced(text: str, start: int) -> str | None:
    """The content of the brace group that opens at `start`, or None if it never closes."""
    depth = 0
    for brace in _BRACE.finditer(text, start, start + WINDOW):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if depth == 0:
            return text[start + 1 : brace.start()]
    return None


def _statement(text: str, marker: re.Match[str], cut_off: bool) -> Statement | None:
    start, at = marker.span()
    if marker["box"]:
        opening = text.find("{", at, at + 2)
        if opening >= 0:
            content = braced(text, opening)
            if content is None:
                return None
            return Statement(content, start, opening + len(content) + 2, boxed=True)
        bare = _BARE_BOX.match(text, at, at + WINDOW)
        return Statement(bare[1], start, bare.end(), boxed=True) if bare else None
    if marker["tag"]:
        end = text.find("</answer>", at, at + WINDOW)
        return Statement(text[at:end], start, end + len("</answer>")) if end >= 0 else None
    before = text[max(0, start - 40) : start]
    if not (marker["hashes"] or marker["label"]) and _NOT_FINAL.search(before):
        return None
    if marker["colon"] == "" and before.rpartition("\n")[2].strip("#* ").lower() not in (
        "",
        "final",
    ):
        return None  # A line of prose that happens to end in "answer".
    opened = _OPENING.match(text, at, at + WINDOW)
    at = opened.end() if opened else at
    stop = _SENTENCE_END.search(text, at, at + WINDOW)
    end = stop.end() if stop else len(text)
    # Without its end a statement is unreadable: "The answer is 1" may have been cut from 18.
    if end - at >= WINDOW or (cut_off and not stop):
        return None
    labelled = marker["label"] or marker["colon"] is not None
    return Statement(
        text[at:end], start, end, heading=bool(labelled) and "final" not in before.lower()
    )


def _statements(text: str, cut_off: bool) -> Iterator[Statement]:
    """Statements from last to first. Adjacent boxes are one statement that lists them all."""
    markers = deque(_MARKER.finditer(text), maxlen=_MOST_STATEMENTS)
    found = (_statement(text, marker, cut_off) for marker in reversed(markers))
    held: Statement | None = None
    listed: list[str] = []
    for statement in filter(None, found):
        if held and statement.boxed and _adjacent(text, statement, held):
            if statement.text not in listed:
                listed.insert(0, statement.text)
            held = held._replace(text=", ".join(listed), start=statement.start)
            continue
        if held:
            yield held
            held = None
        if statement.boxed:
            held, listed = statement, [statement.text]
        elif "\\boxed" not in statement.text:
            yield statement
    if held:
        yield held


def _adjacent(text: str, first: Statement, second: Statement) -> bool:
    gap = second.start - first.end
    return 0 <= gap < 40 and bool(_JOINER.fullmatch(text, first.end, second.start))


def _after_retraction(rest: str) -> str | None:
    """What follows the words that withdraw an answer, if there are any."""
    for found in reversed(list(_RETRACTION.finditer(rest.lower()))):
        if not _CONDITIONAL.search(rest[max(0, found.start() - 30) : found.start()]):
            return rest[found.end() :]
    return None


class Hedged(Exception):
    """Raised by a reader that finds rival answers, so that no earlier statement wins instead."""


def final_answer(
    text: str,
    *,
    cut_off: bool,
    read: Callable[[Statement, str], str | None],
    conclude: Callable[[str], str | None],
    same: Callable[[str, str], bool | None] = operator.eq,
) -> str | None:
    """The answer that `text` finally asserts.

    `read` takes an answer from a statement, given the text after it. `conclude` takes one from
    prose that has no statement; it is never used on a response that was cut off. `same` tells
    a restatement from a rival answer.
    """

    def rivals(answer: str, other: str | None) -> bool:
        return other is not None and not same(other, answer)

    try:
        statements = _statements(text, cut_off)
        for statement in statements:
            rest = text[statement.end : statement.end + WINDOW]
            if statement.boxed:
                if DENIAL.search(text, max(0, statement.start - 24), statement.start):
                    continue
            elif _DENIED.match(statement.text[:40]):
                return None if cut_off else conclude(tail(text[statement.start :]))
            elif (revised := _after_retraction(statement.text)) is not None:
                return None if cut_off else conclude(revised + rest)
            if (answer := read(statement, rest)) is None:
                continue
            if len(rest) > 3:
                if _UNDECIDED.search(rest):
                    return None
                if (revised := _after_retraction(rest)) is not None:
                    return None if cut_off else conclude(revised)
                if (doubt := _SECOND_THOUGHT.search(rest)) and not _CONFIRMATION.search(rest):
                    return None if cut_off else conclude(rest[doubt.end() :]) or answer
                offer = _ALTERNATIVE.search(rest[:80])
                if offer and rivals(answer, conclude(sentences(rest[offer.start() :])[0])):
                    return None
            earlier = next(statements, None)
            if earlier and 0 <= statement.start - earlier.end < 80:
                offer = _ALTERNATIVE.search(text[earlier.end : statement.start] + "answer")
                if offer and rivals(answer, read(earlier, "")):
                    return None
            return answer
        if cut_off:
            return None
        revised = _after_retraction(tail(text))
        return conclude(text if revised is None else revised)
    except Hedged:
        return None


_UNFINISHED = re.compile(
    r"(?:\b(?:the|an|to|of|and|or|by|we|is|are|be|so|then|with|for|that)|[,:=+×/(-]|\s\*)$"
)
_RECOVERY = re.compile(r"\b(?:[Bb]ut|However|Still|So|[Aa]ssuming|guess)\b|=")
_ASIDE = re.compile(
    r"\W*(?:(?:to |let(?:['’]s| me| us) |we can |quick |as a )?(?:double[- ]|sanity )?"
    r"(?:check|verif|confirm)(?:y|ing|ication)?\b|note\b|let me know|I hope|hope th|feel free)",
    re.I,
)


def closing_sentences(text: str) -> Iterator[str]:
    """The sentences that may hold an unmarked conclusion, last first.

    There are none if the text stops in mid-sentence, and none before a refusal.
    """
    parts = sentences(tail(text.rstrip()))
    if not parts or _UNFINISHED.search(parts[-1][-8:]):
        return
    if len(parts) > 1 and _UNDECIDED.search(parts[-1]):
        return
    # A closing check or remark is not the conclusion.
    asides = (i for i in range(max(1, len(parts) - 3), len(parts)) if _ASIDE.match(parts[i]))
    aside = next(asides, len(parts))
    if aside < len(parts) - 1 and parts[-1].startswith(("So", "Therefore", "Thus", "Hence")):
        aside = len(parts)
    if 1 < len(parts) <= 3 and REFUSAL.search(parts[0]) and not _RECOVERY.search(" ".join(parts)):
        return  # A refusal, and the reasons for it.
    for part in reversed(parts[:aside]):
        if REFUSAL.search(part):
            _, but, guess = part.partition(" but ")
            if but and not REFUSAL.search(guess):
                yield guess
            return
        if not part.endswith("?"):
            yield part


def last_conclusion(text: str, pick: Callable[[str], str | None]) -> str | None:
    """The answer that `pick` finds in the last sentence that has one."""
    for sentence in closing_sentences(text):
        if (answer := pick(sentence)) is not None:
            return answer
        if sentence[-1].isalpha() and " " in sentence and text.rstrip().endswith(sentence):
            return None  # The text stops in mid-sentence, so what came earlier is only working.
    return None
