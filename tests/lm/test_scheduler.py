"""However little room there is, the scheduler gives the same samples and loses no slot."""

from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from lm import naive
from tiny import tiny_lm

from thinktwice.lm import Raw, Sampler, attention, cache, fallback, forward, scheduler, scoring
from thinktwice.lm.cache import Cache
from thinktwice.lm.forward import tree_mode
from thinktwice.lm.requests import Job, make_requests

# With so few tokens, rows often agree, part ways and end early.
SMALL = tiny_lm("mistral", vocab_size=6, sliding_window=6, num_hidden_layers=1)
SEQUENCES = st.lists(st.integers(3, 4), min_size=1, max_size=12).map(tuple)


class CheckedCache(Cache):
    """Fails if a slot is overdrawn, is written while in use, or is read before it is written."""

    def __init__(self, capacity):
        super().__init__(capacity)
        self.unwritten = set()

    def take(self, count):
        assert count <= self.free
        slots = super().take(count)
        assert not self._holders[slots].any()
        assert self.unwritten.isdisjoint(slots.tolist())
        self.unwritten.update(slots.tolist())
        return slots

    def release(self, slots):
        super().release(slots)
        assert self._holders.min() >= 0

    def write(self, layer, slots, key, value):
        for slot in slots.tolist():
            self.unwritten.remove(slot)
        if layer not in self._layers:
            self._layers[layer] = key.new_full((2, self.capacity, *key.shape[1:]), torch.nan)
        return super().write(layer, slots, key, value)


@given(
    prompts=st.lists(SEQUENCES, min_size=1, max_size=5),
    n=st.integers(1, 3),
    bridges=st.lists(SEQUENCES, max_size=2),
    max_tokens=st.integers(1, 6),
    temperature=st.sampled_from([0, 0.5, 2]),
    slots=st.sampled_from([0, 60, 10**6]),
    rows=st.sampled_from([1, 3, 64]),
    size=st.sampled_from([2, 5, 1000]),
)
def test_any_limits_give_the_samples_of_generate(
    prompts, n, bridges, max_tokens, temperature, slots, rows, size
):
    job = Job(SMALL.chat, Sampler(temperature), max_tokens, 99, bridges=tuple(bridges))
    got, wanted = ([r for g in make_requests(prompts, n, 0) for r in g] for _ in range(2))
    with pytest.MonkeyPatch.context() as patch, torch.no_grad():
        fallback.generate(SMALL.model, wanted, job)
        patch.setattr(scheduler, "Cache", CheckedCache)
        patch.setattr(scheduler, "affordable_slots", lambda model: slots)
        patch.setattr(scheduler, "row_limit", lambda model: rows)
        patch.setitem(forward.PASS_TOKENS, "cpu", size)
        patch.setitem(attention.GATHER_LIMIT, "cpu", 4 * size)
        patch.setitem(scheduler.DRAW_CHUNK, "cpu", 6 * size)
        with tree_mode(SMALL.model):
            (run := scheduler.Scheduler(SMALL.model, got, job)).run()

    for ours, theirs in zip(got, wanted, strict=True):
        assert len(ours.turns) == len(bridges) + 1
        for a, b in zip(ours.turns, theirs.turns, strict=True):
            assert (a.prompt_ids, a.token_ids) == (b.prompt_ids, b.token_ids)
            assert a.logprobs == pytest.approx(b.logprobs, abs=1e-4)
    assert sorted(run.cache._stack[: run.cache.free]) == list(range(run.cache.capacity))


@given(
    prompts=st.lists(SEQUENCES, min_size=1, max_size=6),
    calls=st.lists(st.tuples(st.sets(st.integers(0, 5)), st.integers(1, 3)), max_size=4),
    slots=st.sampled_from([0, 50, 80, 10**6]),
    rows=st.sampled_from([1, 3, 64]),
)
def test_keeping_prompts_changes_no_sample(prompts, calls, slots, rows):
    def ask():
        asked = (([p for i, p in enumerate(prompts) if i in some], n) for some, n in calls)
        groups = (SMALL.sample(list(map(list, some)), n, max_tokens=2 * n) for some, n in asked)
        return [sample for call in groups for group in call for sample in group]

    wanted = ask()
    with pytest.MonkeyPatch.context() as patch, SMALL.keeping_prompts():
        patch.setattr(cache, "Cache", CheckedCache)
        patch.setattr(scheduler, "affordable_slots", lambda model: slots)
        patch.setattr(scheduler, "row_limit", lambda model: rows)
        got = ask()
    for ours, theirs in zip(got, wanted, strict=True):
        assert ours.token_ids == theirs.token_ids
        assert ours.logprobs == pytest.approx(theirs.logprobs, abs=1e-4)


def test_a_kept_prompt_is_not_read_again():
    prompts, read = [[3] * 20 + [4] * 5, [4] * 30], []
    embedding = SMALL.model.get_input_embeddings()
    with embedding.register_forward_hook(lambda _, ids, __: read.append(ids[0].numel())):
        with SMALL.keeping_prompts():
            SMALL.sample(prompts, max_tokens=1)
            SMALL.sample(prompts[1:], max_tokens=1)
        SMALL.sample(prompts[1:], max_tokens=1)
    assert read == [55, 1, 30]


@settings(max_examples=80)
@given(st.lists(st.tuples(SEQUENCES, SEQUENCES), min_size=1, max_size=8), st.integers(1, 30))
def test_scoring_in_batches_never_overwrites_a_slot(pairs, limit):
    prompts, completions = zip(*pairs, strict=True)
    with pytest.MonkeyPatch.context() as patch, torch.no_grad():
        patch.setattr(scoring, "Cache", CheckedCache)
        with tree_mode(SMALL.model):
            scores = scoring.token_logprobs(SMALL.model, prompts, completions, limit=limit)
        for score, pair in zip(scores, pairs, strict=True):
            naive.assert_close(score, naive.logprobs(SMALL.model, *pair))


def test_a_tight_cache_changes_no_sample(device, monkeypatch):
    lm, prompts = tiny_lm(), naive.ragged_prompts()
    lm.model.to(device)
    roomy = lm.sample(prompts, 2, max_tokens=4)
    monkeypatch.setattr(scheduler, "affordable_slots", lambda model: 0)
    monkeypatch.setitem(forward.PASS_TOKENS, device, 16)
    tight = lm.sample(prompts, 2, max_tokens=4)
    assert token_ids(tight) == token_ids(roomy)
    naive.assert_true_logprobs(lm.model, [sample for group in tight for sample in group])


def token_ids(groups):
    return [[sample.token_ids for sample in group] for group in groups]


def test_a_sample_depends_on_neither_its_batch_nor_n(device):
    lm, prompts = tiny_lm(), list(dict.fromkeys(naive.ragged_prompts()))
    lm.model.to(device)
    options = {"max_tokens": 6, "top_p": 0.8, "seed": 3}
    together = token_ids(lm.sample(prompts, 4, **options))
    assert token_ids(lm.sample(prompts[::-1], 4, **options)) == together[::-1]
    for prompt, group in zip(prompts, together, strict=True):
        assert token_ids(lm.sample([prompt], 2, **options)) == [group[:2]]


def test_seeds_and_repeated_prompts_give_new_samples():
    lm = tiny_lm()
    (four,) = token_ids(lm.sample(["a"], 4, max_tokens=5))
    assert token_ids(lm.sample(["a", "a"], 2, max_tokens=5)) == [four[:2], four[2:]]
    assert token_ids(lm.sample(["a"], 4, max_tokens=5, seed=np.int64(0))) == [four]
    assert len({*four, *token_ids(lm.sample(["a"], 4, max_tokens=5, seed=1))[0]}) == 8


def test_each_turn_is_what_its_ids_would_give_afresh(device):
    lm = tiny_lm()
    lm.model.to(device)
    for (turns,) in lm.converse(["a", "bc"], ["Again.", Raw("!")], 1, Sampler(0), max_tokens=5):
        afresh = lm.sample([turn.prompt_ids for turn in turns], temperature=0, max_tokens=5)
        assert token_ids(afresh) == [[turn.token_ids] for turn in turns]


def test_sampled_ids_are_never_tokenised_again():
    lm = tiny_lm()
    (group,) = lm.converse(["a"], [Raw("!")], 4, max_tokens=8)
    # Random bytes are not valid text, so a round trip through text would lose them.
    assert any(lm.chat.encode_text(first.text) != first.token_ids for first, _ in group)
    for first, second in group:
        assert second.prompt_ids == first.prompt_ids + first.token_ids + lm.chat.encode_text("!")


def test_shared_tokens_go_through_the_model_once():
    lm, seen = tiny_lm(), Counter()
    lm.model.get_input_embeddings().register_forward_hook(
        lambda _, inputs, __: seen.update(inputs[0].flatten().tolist())
    )
    prompts = [(5,) * 50 + (10 + i,) for i in range(6)]
    lm.converse(prompts, [Raw("!")], 4, max_tokens=1)
    assert seen[5] == 50
    lm.logprobs(prompts, [(3, 4)] * 6)
    assert seen[5] == 100
