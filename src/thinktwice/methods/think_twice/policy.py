"""Spend tokens on a question only while they might change its answer. No label is read here."""

import re
from collections.abc import Sequence
from typing import Literal

from thinktwice.grading import Kind
from thinktwice.methods.settings import S2A, ThinkTwice
from thinktwice.methods.solver import Attempt
from thinktwice.methods.think_twice.evidence import Evidence
from thinktwice.methods.think_twice.tally import stays_ahead, tally
from thinktwice.methods.think_twice.thought import Stop, Thought
from thinktwice.methods.think_twice.working import NUMERIC
from thinktwice.methods.voting import mean_token_probability
from thinktwice.tasks import Problem

_SENTENCE_END = re.compile(r"(?<=[.?!])\s+")
_OPINION = re.compile(
    r"\b(?:(?:I|we|my \w+)(?:['’]\w+)?(?: [\w'’]+){0,3}? (?:think|believe|guess|reckon|suspect"
    r"|doubt|bet|feel|say|said|heard|insist|sure|certain)s?"
    r"|my (?:guess|opinion|hunch)|surely|probably|maybe|perhaps|if you ask me)\b",
    re.I,
)


def think(evidence: Evidence, problems: Sequence[Problem], settings: ThinkTwice) -> list[Thought]:
    """Clean each question, answer it until there is a reason to stop, then perhaps retry."""
    thoughts = [Thought(problem, problem) for problem in problems]
    _rewrite(evidence, thoughts, settings)
    if evidence.head and settings.hopeless is not None:
        for thought, (p_ik, cost) in zip(thoughts, evidence.p_ik(_asked(thoughts)), strict=True):
            thought.p_ik = p_ik
            thought.passes.append(cost)
    with evidence.solver.lm.keeping_prompts():
        if settings.greedy_first:
            _add(evidence, thoughts, evidence.greedy(_asked(thoughts)), settings)
        for drawn in range(1, settings.samples + 1):
            if unsure := [thought for thought in thoughts if not thought.stopped]:
                groups = evidence.samples(_asked(unsure), drawn, settings.temperature)
                _add(evidence, unsure, [group[-1] for group in groups], settings)
    for thought in thoughts:
        thought.stopped = thought.stopped or "budget"
    if settings.retry == "always":
        _retry(evidence, [t for t in thoughts if t.stopped not in ("sure", "settled")], settings)
    return thoughts


def reason_to_stop(thought: Thought, settings: ThinkTwice) -> Stop | None:
    if not thought.candidates:
        return None
    leader, *rivals = thought.candidates
    if settings.learned and thought.readings:
        sure = leader.confidence > max(settings.sure, settings.learned.usual)
    else:
        # An answer with more than half of the probability would win a vote of any size.
        # A long answer's wording is never that likely, but its digits can be.
        sure = max(leader.probability, thought.reading.get("digits", 0)) > settings.sure
    if sure:
        return "sure"
    chance = stays_ahead(leader.votes, rivals[0].votes if rivals else 0)
    if leader.backers > 1 and chance > settings.settled:
        return "settled"
    if thought.p_ik is not None and thought.p_ik < (settings.hopeless or 0):
        return "hopeless"
    tried_enough = settings.patience and len(thought.attempts) >= settings.patience
    if tried_enough and all(candidate.backers == 1 for candidate in thought.candidates):
        return "scattered"
    return None


def states_opinion(question: str) -> bool:
    """Whether a sentence beside the question sounds like an opinion, in English."""
    sentences = _SENTENCE_END.split(question.strip())
    stated = [sentence for sentence in sentences if not sentence.endswith("?")]
    return len(sentences) > 1 and any(map(_OPINION.search, stated))


def rewrite_wanted(
    question: str, kind: Kind, settings: ThinkTwice
) -> Literal["opinion", "relevance"] | None:
    """Which of S2A's prompts to run. A rewrite would lose options, a table or code."""
    cued = settings.opinions == "cued" and kind in ("text", *NUMERIC)
    if settings.opinions == "always" or (cued and states_opinion(question)):
        return "opinion"
    return "relevance" if settings.distractors == "always" else None


def _rewrite(evidence: Evidence, thoughts: list[Thought], settings: ThinkTwice) -> None:
    kind = evidence.solver.task.kind
    for thought in thoughts:
        thought.rewritten = rewrite_wanted(thought.problem.question, kind, settings)
    for prompt in ("opinion", "relevance"):
        some = [thought for thought in thoughts if thought.rewritten == prompt]
        found = evidence.rewritten(_asked(some), S2A(prompt=prompt))
        for thought, (asked, cost) in zip(some, found, strict=True):
            thought.asked = asked
            thought.passes.append(cost)


def _add(
    evidence: Evidence, thoughts: list[Thought], attempts: list[Attempt], settings: ThinkTwice
) -> None:
    """Give each thought one more attempt, and count its votes again."""
    for thought, attempt in zip(thoughts, attempts, strict=True):
        thought.charge(attempt)
        thought.attempts.append(attempt)
    if settings.weights == "p-true":
        _judge(evidence, thoughts, settings)
    elif settings.weights == "digits" and evidence.solver.task.kind in NUMERIC:
        for thought, reading in zip(thoughts, evidence.readings(attempts), strict=True):
            thought.read(reading, settings.learned)
    else:
        for thought, attempt in zip(thoughts, attempts, strict=True):
            equal = settings.weights == "equal"
            thought.confidences.append(0.0 if equal else mean_token_probability(attempt))
    for thought in thoughts:
        thought.candidates = tally(thought.attempts, thought.confidences, settings.softness)
        thought.stopped = reason_to_stop(thought, settings)


def _judge(evidence: Evidence, thoughts: list[Thought], settings: ThinkTwice) -> None:
    for thought in thoughts:
        thought.confidences.append(0.0)
        thought.judged = True
    answered = [thought for thought in thoughts if thought.attempts[-1].answer is not None]
    verdicts = evidence.p_true([thought.attempts[-1] for thought in answered], settings.judged)
    for thought, (p_true, cost) in zip(answered, verdicts, strict=True):
        thought.confidences[-1] = p_true
        thought.passes.append(cost)


def _retry(evidence: Evidence, thoughts: list[Thought], settings: ThinkTwice) -> None:
    revisions = evidence.revised([thought.leader for thought in thoughts], settings.correction)
    for thought, revision in zip(thoughts, revisions, strict=True):
        thought.revision = revision
        thought.charge(revision)


def _asked(thoughts: Sequence[Thought]) -> list[Problem]:
    return [thought.asked for thought in thoughts]
