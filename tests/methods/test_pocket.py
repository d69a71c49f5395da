"""The pocket model's corpus must not teach what the methods are to teach."""

import math

import pytest

from thinktwice.lm import load
from thinktwice.methods.pocket import Corpus, build_tokenizer, conversation
from thinktwice.methods.settings import CORRECTION
from thinktwice.tasks import Problem, pocket
from thinktwice.tasks.generated import split_of


@pytest.fixture(scope="module")
def corpus():
    return [conversation(index, seed=0) for index in range(6000)]


def digits_of(question):
    return [int(digit) for digit in question.split(":")[1].split("=")[0].split()]


def test_revising_is_independent_of_being_right(corpus):
    task, revised = pocket.signs(), {True: [], False: []}
    for turns in corpus:
        (question, *follow_ups), attempts = zip(*turns, strict=True)
        if CORRECTION in follow_ups:
            problem = Problem(question, question.split()[-1], tags={"digits": digits_of(question)})
            first, second = (task.grade(problem, attempt) for attempt in attempts[:2])
            revised[first.correct].append(second.answer != first.answer)
    for flags in revised.values():
        assert len(flags) > 500
        assert sum(flags) / len(flags) == pytest.approx(0.5, abs=3 * 0.5 / math.sqrt(len(flags)))


def test_the_corpus_holds_training_digits_only(corpus):
    seen = {"".join(map(str, digits_of(question))) for (question, _), *_ in corpus}
    assert set(map(split_of, seen)) == {"train"}
    for task in (pocket.signs(), pocket.totals()):
        held_out = task.problems("dev", 500) + task.problems("test", 500)
        assert {split_of(pocket.digits_key(problem)) for problem in held_out} == {"dev", "test"}


def test_the_default_correction_is_a_token_a_sentence():
    for tokenizer in (load("pocket").tokenizer, build_tokenizer()):
        assert len(tokenizer.encode(CORRECTION)) == 2


def test_the_corpus_is_tokenised_as_a_conversation_would_be(corpus):
    chat = load("pocket").chat
    for targets, turns in zip(Corpus(chat, 20, seed=0), corpus[:20], strict=True):
        messages = []
        for target, (asked, answered) in zip(targets, turns, strict=True):
            messages.append({"role": "user", "content": asked})
            assert target == (chat.encode(messages), chat.encode_answer(answered), 1.0)
            messages.append({"role": "assistant", "content": answered})
