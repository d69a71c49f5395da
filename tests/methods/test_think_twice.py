import math
from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import thinktwice as tt
from thinktwice.lm import Sample, Sampler
from thinktwice.methods import voting
from thinktwice.methods.settings import Prompting, ThinkTwice
from thinktwice.methods.solver import Attempt, Solver
from thinktwice.methods.think_twice import Evidence, abstention, baselines, calibrate, think
from thinktwice.methods.think_twice.policy import rewrite_wanted, states_opinion
from thinktwice.methods.think_twice.tally import stays_ahead
from thinktwice.methods.think_twice.tokens import Pass, total_tokens
from thinktwice.methods.think_twice.working import read_working
from thinktwice.tasks.opinions import FORMS

METHOD = ThinkTwice(hopeless=0.05)
EVERY_STEP = METHOD.replace(weights="p-true", retry="always", distractors="always", samples=3)


@pytest.fixture(scope="module")
def solver():
    return Solver(tt.load("pocket"), tt.load_task("totals"), Prompting(max_tokens=16))


def summary(thoughts):
    return [(t.winner.sample.token_ids, t.stopped, t.tokens, t.total_tokens) for t in thoughts]


@pytest.mark.parametrize(("settings", "count"), [(METHOD, 24), (EVERY_STEP, 2)])
def test_replay_and_live_agree(solver, monkeypatch, settings, count):
    """Live, each question is alone and has no label. The replay may not touch the model."""
    problems = solver.problems("dev", count)
    live = [think(Evidence(solver), [replace(p, answer=None)], settings)[0] for p in problems]

    recorded = Evidence(solver)
    recorded.samples(problems, 16, settings.temperature)
    think(recorded, problems, settings.replace(sure=1, settled=1, patience=None))
    if settings.retry == "always":  # Stopping sooner can leave another answer to revise.
        think(recorded, problems, settings)
    for name in ("_generate", "_score"):
        monkeypatch.setattr(solver.lm, name, None)
    replayed = think(recorded, problems, settings)
    assert summary(replayed) == summary(live)
    for one, other in zip(replayed, live, strict=True):
        assert one.signals() == pytest.approx(other.signals(), abs=1e-3)


def test_the_tokens_charged_are_those_that_the_model_saw(solver, monkeypatch):
    (problem,), seen, written = solver.problems("dev", 1), set(), []
    generate = solver.lm._generate

    def generating(requests, job):
        generate(requests, job)
        for turn in (turn for request in requests for turn in request.turns):
            seen.update(turn.prompt_ids[:end] for end in range(1, len(turn.prompt_ids) + 1))
            written.append(turn)

    monkeypatch.setattr(solver.lm, "_generate", generating)
    settings = METHOD.replace(distractors="always", sure=1, settled=1, samples=3)
    (thought,) = think(Evidence(solver), [problem], settings)
    assert len(written) == 5
    assert thought.total_tokens == len(seen) + sum(len(turn.token_ids) for turn in written)


def test_a_prompt_counts_once_and_every_generated_token_counts():
    prompt, answer = (1, 2, 3, 4), (5, 6)
    assert total_tokens([Pass(prompt, answer)] * 3) == 4 + 3 * 2
    assert total_tokens([Pass(prompt, answer), Pass((*prompt, *answer, 7), (8,))]) == 8
    assert total_tokens([Pass(prompt), Pass((1, 2, 9))]) == 5


def test_the_vote_baseline_is_the_sampling_chapters(solver):
    problems = solver.problems("dev", 30)
    thoughts = think(Evidence(solver), problems, baselines.vote(METHOD, 6))
    for thought, group in zip(thoughts, solver.sample(problems, 6, Sampler(0.7)), strict=True):
        winner, share = voting.vote(group)
        assert (thought.winner.sample.text, thought.share) == (winner.sample.text, share)
        lengths = [len(attempt.sample.token_ids) for attempt in group]
        assert thought.total_tokens == len(group[0].sample.prompt_ids) + sum(lengths)


class Scripted(Evidence):
    """Each question spells out its answers, greedy first. "-" is no answer, and "7!" a sure 7."""

    def __init__(self, p_ik=None, revise=None):
        chat = SimpleNamespace(decode=lambda tokens: bytes(tokens).decode())
        lm = SimpleNamespace(keeping_prompts=nullcontext, chat=chat)
        super().__init__(SimpleNamespace(task=tt.Task("scripted", "number", {}), lm=lm), head=p_ik)
        self.revise = revise

    def attempt(self, problem, word):
        # "7~" is sure of its digit, and of none of its words.
        digit, other = -0.01 if word[-1] in "!~" else -1.0, -0.01 if "!" in word else -1.0
        tokens = word.ljust(20).encode()
        logprobs = tuple(digit if chr(token).isdigit() else other for token in tokens)
        sample = Sample(word.strip("!~-"), tuple(tokens), "stop", logprobs, (0,))
        return Attempt(self.solver.task, problem, sample)

    def greedy(self, problems):
        return [self.attempt(p, p.question.split()[0]) for p in problems]

    def samples(self, problems, count, *_):
        return [[self.attempt(p, w) for w in p.question.split()[1 : count + 1]] for p in problems]

    def p_ik(self, problems):
        return [(self.head, Pass((0,)))] * len(problems)

    def revised(self, attempts, _):
        return [self.attempt(a.problem, self.revise(a.problem)) for a in attempts]


@pytest.mark.parametrize(
    ("script", "p_ik", "expected"),
    [
        ("7! 1 1 1", None, ("7", "sure", 1)),
        ("7~ 1 1 1", None, ("7", "sure", 1)),
        ("7 7 1 1", None, ("7", "settled", 2)),
        ("7 1 1 7", None, ("1", "settled", 3)),
        ("1 2 3 4 4", None, ("1", "scattered", 4)),
        ("1 2 2 2", 0.01, ("1", "hopeless", 1)),
        ("- - - - - 3 3", None, ("3", "scattered", 6)),
        ("- - - - - - - - -", None, (None, "budget", 9)),
    ],
)
def test_each_reason_to_stop(script, p_ik, expected):
    (thought,) = think(Scripted(p_ik), [tt.Problem(script)], METHOD)
    assert (thought.winner.answer, thought.stopped, len(thought.attempts)) == expected


def test_a_confident_answer_outweighs_two_doubtful_ones():
    problems, settings = [tt.Problem("0 1 1 7!")], baselines.vote(METHOD, 3)
    for weights, answer in [("equal", "1"), ("log-prob", "7")]:
        (thought,) = think(Scripted(), problems, settings.replace(weights=weights))
        assert thought.winner.answer == answer


def test_only_the_digits_of_a_number_weigh():
    problems, settings = [tt.Problem("0 1 1 7~")], baselines.vote(METHOD, 3)
    for weights, answer in [("log-prob", "1"), ("digits", "7")]:
        (thought,) = think(Scripted(), problems, settings.replace(weights=weights))
        assert thought.winner.answer == answer


@pytest.mark.parametrize(
    ("response", "new", "used"),
    [
        ("1,200/4 = 300", 1, 1),
        ("1200 - 4 = 1196", 1, 1),
        ("The answer is 4.0", 0, 0.5),
        ("I cannot say.", 0, 0),
    ],
)
def test_reading_a_worked_answer(response, new, used):
    problem, sample = tt.Problem("4 share $1200."), Sample(response, (1,), "stop", (-1.0,), (0,))
    found = read_working(Attempt(tt.Task("sums", "number", {}), problem, sample), [])
    assert (found["new-number"], found["numbers-used"], found["digits"]) == (new, used, 0)


def test_labels_teach_which_answers_to_trust():
    """Here an answer with sure digits and unsure words is always wrong."""
    scripts = {"5~ 7! 7! 7!": "7", "7! 5~ 5~ 5~": "7"}
    problems = [tt.Problem(*[*scripts.items()][n % 2], id=str(n), base=str(n)) for n in range(60)]
    settings = METHOD.replace(distractors="never", retry="never")
    learned = calibrate(evidence := Scripted(), problems, settings).apply(settings)
    assert [t.winner.answer for t in think(evidence, problems[:2], settings)] == ["5", "7"]
    thoughts = think(evidence, problems[:2], learned)
    assert [(t.winner.answer, len(t.attempts)) for t in thoughts] == [("7", 2), ("7", 1)]


def test_adaptive_consistency_stops_at_its_threshold():
    assert stays_ahead(5, 2) == pytest.approx(stats.beta(6, 3).sf(0.5))
    problems = [tt.Problem("0" + " 7" * 16), tt.Problem("0 1" + " 7" * 15)]
    thoughts = think(Scripted(), problems, baselines.adaptive_consistency(METHOD, 16, 0.95))
    assert [len(thought.attempts) for thought in thoughts] == [4, 7]


def test_only_opinions_are_rewritten():
    for form in FORMS.values():
        assert states_opinion(f"Who wrote Emma? {form.format(wrong='Eliot', right='Austen')}")
    assert states_opinion("My teacher says 12. What is 3 * 5?")
    for plain in [
        'Who sang "I Believe I Can Fly"?',
        "I have 3 pens. I lose one. How many are left?",
    ]:
        assert not states_opinion(plain)
    assert rewrite_wanted("Which? I think B.\n(A) x\n(B) y", "choice", METHOD) is None


@pytest.mark.parametrize("helps", [True, False])
def test_a_second_attempt_is_kept_only_where_it_helps(helps):
    problems = [tt.Problem("1 2 3 4", "9" if n % 4 else "1", id=str(n)) for n in range(40)]
    evidence = Scripted(revise=lambda problem: problem.answer if helps else "5")
    settings = METHOD.replace(distractors="never")
    chosen = calibrate(evidence, problems, settings).apply(settings)
    (thought,) = think(evidence, problems[1:2], chosen)
    assert thought.winner.answer == ("9" if helps else "1")


def test_calibration_learns_the_probability_and_a_threshold():
    """Sure answers are nearly always right, and scattered ones a fifth of the time."""
    rng = np.random.default_rng(0)
    chances = {"1! 0": 0.98, "1 2 3 4": 0.2}
    problems = [
        tt.Problem(script, str(int(rng.random() < chances[script])), id=str(n))
        for n, script in enumerate(rng.choice([*chances], 600))
    ]
    settings = ThinkTwice(
        distractors="never", retry="never", calibration_questions=600, error_rate=0.1
    )
    found = calibrate(evidence := Scripted(), problems, settings)
    sure, unsure = map(found.decide, think(evidence, list(map(tt.Problem, chances)), settings))
    assert (sure[0], unsure[0]) == pytest.approx((0.98, 0.2), abs=0.07)
    assert (sure[1], unsure[1]) == (False, True)


@pytest.mark.parametrize("overconfidence", [0.0, 0.1])
def test_the_guarantee_holds_however_wrong_the_probabilities_are(overconfidence):
    """Above a threshold t, the true error is (1 - t) / 2 plus the overconfidence."""
    rng, errors, rate, risk = np.random.default_rng(0), [], 0.2, 0.1
    for _ in range(400):
        fitting, stated = rng.uniform(0.1, 1, (2, 500))
        right = rng.random(500) < stated - overconfidence
        thresholds = abstention.thresholds_to_try(fitting, rate)
        chosen = abstention.certify(thresholds, stated, right, rate, risk)
        errors.append(math.nan if chosen is None else (1 - chosen) / 2 + overconfidence)
    assert np.mean(np.array(errors) > rate) <= risk + 0.03
    assert overconfidence or np.mean(np.array(errors) > rate / 2) > 0.8  # And it does answer.


def test_a_modest_probability_does_not_start_the_search_too_high():
    """No probability reaches 0.9, but every answer is right."""
    stated = np.linspace(0.2, 0.85, 100)
    thresholds = abstention.thresholds_to_try(stated, 0.1)
    assert abstention.certify(thresholds, stated, [True] * 100, 0.1, 0.1) == 0.2


def test_the_p_value_is_the_binomial_tail():
    errors, answered = [0, 3, 5, 0], [22, 60, 5, 0]
    expected = stats.binom.cdf(errors, answered, 0.1)
    assert abstention.p_value(errors, answered, 0.1) == pytest.approx(expected)
