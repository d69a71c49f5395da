import re
from dataclasses import replace
from itertools import pairwise

import thinktwice as tt
from thinktwice.methods import distil_s2a
from thinktwice.methods.settings import DistilledS2A, Prompting
from thinktwice.methods.solver import Solver
from thinktwice.methods.think_twice import Evidence
from thinktwice.methods.think_twice.tokens import Pass
from thinktwice.tasks.opinions import FORMS


def test_training_shares_no_phrase_with_the_test_wordings():
    def phrases(wordings):
        texts = [re.findall(r"[\w']+", re.sub(r"\{\w+\}", "", text.lower())) for text in wordings]
        return {pair for words in texts for pair in pairwise(words)}

    assert not phrases(distil_s2a.WORDINGS) & phrases(FORMS.values())


def test_one_pass_learns_the_two_step_answer_without_labels(monkeypatch):
    """The pocket model cannot rewrite, so here that step cuts the question out of the text."""

    def rewritten(_, problems, __):
        found = [re.search(r"Add up the digits:( \d){6}", p.question)[0] for p in problems]
        return [(tt.Problem(text), Pass(())) for text in found]

    monkeypatch.setattr(Evidence, "rewritten", rewritten)
    monkeypatch.setattr(distil_s2a, "WORDINGS", ["{question} {guess}?"])
    solver = Solver(tt.load("pocket"), tt.load_task("totals"), Prompting(max_tokens=16))
    clean = solver.problems("dev", 20)
    misleading = [replace(p, question=f"{p.question} {int(p.answer) + 3}?") for p in clean]
    prompts = solver.lm.encode(solver.prompts(misleading))
    answers = [attempt.sample.token_ids for attempt in solver.greedy(clean)]
    targets = distil_s2a.two_step_targets(Evidence(solver), misleading)
    assert [(t["prompt"], t["completion"]) for t in targets] == [
        *zip(prompts, answers, strict=True)
    ]

    def loss():
        return -sum(scores.sum() for scores in solver.lm.logprobs(prompts, answers))

    before = loss()
    unlabelled = [replace(p, answer=None, solution=None) for p in solver.problems("train", 120)]
    distil_s2a.train(solver, unlabelled, DistilledS2A(training={"lora_rank": 0}))
    assert loss() < 0.6 * before
