import pytest
from tiny import tiny_lm

from thinktwice.lm import Sampler
from thinktwice.lm.memory import Memory
from thinktwice.training.policy import make_trainable

PROMPTS = ["One", "Two", "One"]


def remembering(folder):
    """The model, and the number of requests that each call really ran."""
    lm, ran = tiny_lm(), []
    lm.memory, generate, score = Memory(folder), lm._generate, lm._score
    lm._generate = lambda requests, job: ran.append(len(requests)) or generate(requests, job)
    lm._score = lambda prompts, *rest: ran.append(len(prompts)) or score(prompts, *rest)
    return lm, ran


def texts(groups):
    return [[[(s.text, s.prompt_ids) for s in turns] for turns in group] for group in groups]


def test_a_later_process_draws_only_the_samples_that_are_new(tmp_path):
    remembering(tmp_path)[0].converse(PROMPTS[:2], ["Again"], 2, max_tokens=5)
    lm, ran = remembering(tmp_path)
    found = lm.converse(PROMPTS[:2], ["Again"], 3, max_tokens=5)
    assert ran == [2]
    assert texts(found) == texts(tiny_lm().converse(PROMPTS[:2], ["Again"], 3, max_tokens=5))


@pytest.mark.parametrize(
    "change",
    [{"seed": 1}, {"max_tokens": 4}, {"stop": "a"}, {"sampler": Sampler(top_k=2)}, {"skip": 1}],
    ids=str,
)
def test_no_setting_reuses_another_settings_samples(tmp_path, change):
    lm, ran = remembering(tmp_path)
    for settings in ({"max_tokens": 5}, {"max_tokens": 5} | change):
        found = lm.converse(PROMPTS[:2], (), **settings)
        assert texts(found) == texts(tiny_lm().converse(PROMPTS[:2], (), **settings))
    assert ran == [2, 2]


def test_repeated_prompts_get_new_samples_unless_greedy(tmp_path):
    lm, ran = remembering(tmp_path)
    first, _, again = lm.sample(PROMPTS, max_tokens=8)
    assert first != again
    first, _, again = lm.sample(PROMPTS, max_tokens=8, temperature=0)
    assert first == again and ran == [3, 2]


def test_skipping_gives_the_samples_that_follow():
    whole, rest = (tiny_lm().converse(PROMPTS, (), 5 - k, max_tokens=5, skip=k) for k in (0, 2))
    assert texts(rest) == [group[2:] for group in texts(whole)]


def test_scores_are_kept_until_the_model_may_change(tmp_path):
    lm, ran = remembering(tmp_path)
    first, second = (lm.choice_probs(PROMPTS, ["a", "b"]) for _ in range(2))
    assert (first == second).all() and ran == [4]
    make_trainable(lm, 0, 0)
    lm.choice_probs(PROMPTS, ["a", "b"])
    assert ran == [4, 6]
