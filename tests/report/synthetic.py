"""Records with known effects, in the form that the experiments write."""

from collections import Counter

import numpy as np

from thinktwice.runs import Run

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"


def row(question, arm, right=None, **fields):
    made = {"model": MODEL, "task": "places", "split": "test", "seed": 0, "arm": arm}
    made |= {"question": f"q{question}", "base": f"q{question}"}
    if right is not None:
        failure = ("wrong", "wrong", "wrong", "no_answer", "cut_off")[question % 5]
        made |= {"answer": "1", "outcome": "right" if right else failure, "tokens": 20}
        if question < 3:
            made |= {"prompt": f"Where is town {question}?", "response": "It is in Peru."}
    return made | fields


def vote(rng, n):
    for q in range(n):
        skill = rng.beta(2, 2)
        answers = [0 if rng.random() < skill else rng.integers(1, 9) for _ in range(16)]
        yield row(q, "greedy", rng.random() < skill + 0.1)
        yield from (row(q, "sample", a == 0, sample=i) for i, a in enumerate(answers))
        for k in (1, 2, 4, 8, 16):
            winner, votes = Counter(answers[:k]).most_common(1)[0]
            yield row(q, "vote", winner == 0, k=k, share=votes / k)


def sweep(rng, n):
    samplers = [("temperature", None, 0.3), ("top-k", 40, 0.2), ("top-p", 0.9, 0.25)]
    for q in range(n):
        yield row(q, "greedy", rng.random() < 0.65, temperature=0.0, sample=0)
        for arm, value, decay in [*samplers, ("min-p", 0.1, 0.1)]:
            for heat, i in np.ndindex(3, 4):
                temperature = (0.7, 1.5, 2.0)[heat]
                right = rng.random() < 0.7 - decay * temperature
                cluster = 0 if right else rng.integers(1, 9)
                cell = {"temperature": temperature, "value": value, "cluster": cluster}
                yield row(q, arm, right, sample=i, **cell)


def p_true(rng, n):
    for q, i in np.ndindex(n, 4):
        right = rng.random() < 0.4
        for arm, signal in [("fixed", 0.5), ("comparison", 1.5), ("few-shot", 1.2)]:
            confidence = 1 / (1 + np.exp(0.8 - rng.normal(signal * right)))
            yield row(q, arm, right, sample=i, confidence=confidence, label_mass=0.9)
        for arm in ("log-prob", "entropy", "semantic-entropy"):
            yield row(q, arm, right, sample=i, confidence=rng.normal(right) - 5)


def p_ik(rng, n):
    for q in range(n):
        known = rng.beta(0.7, 0.9)
        right = rng.binomial(8, known)
        guess = np.clip(0.15 + 0.6 * known + rng.normal(0, 0.15), 0, 0.85)
        label = {"accuracy": right / 8, "outcomes": {"right": right, "wrong": 8 - right}}
        yield row(q, "p-ik", confidence=guess, **label)
        yield row(q, "untrained", confidence=rng.normal(known) - 4, **label)
        yield row(q, "with-source", confidence=guess + rng.uniform(0, 0.14))
        yield row(q, "with-irrelevant-source", confidence=guess * rng.uniform(0.8, 1.1))


def s2a(rng, n):
    chances = {"suggests-wrong": (0.1, 0.6, 0.5), "suggests-right": (0.9, 0.6, 0.6)}
    for q in range(n):
        hardness = rng.random()
        for form, levels in (chances | {"doubts-right": (0.3, 0.6, 0.55)}).items():
            for arm, chance in zip(("baseline", "oracle", "s2a"), levels, strict=True):
                made = row(q, arm, hardness < chance, form=form) | {"question": f"q{q}/{form}"}
                if arm == "s2a":
                    made |= {"parsed": q % 10 > 0, "leaked": q % 4 == 0, "lost_question": False}
                yield made


def scpo(rng, n):
    hardness = rng.random(n)
    for seed, iteration, q in np.ndindex(3, 3, n):
        arms = ["scpo", "lmsi"] if iteration else ["seed"] * (seed == 0)
        for arm in arms:
            level = 0.35 + iteration * (0.1 if arm == "scpo" else 0.04)
            right = hardness[q] + rng.normal(0, 0.1) < level
            fields = {"model": "pocket", "seed": seed, "iteration": iteration}
            yield row(q, arm, right, decoding="greedy", **fields)
            share = rng.binomial(8, level + 0.1) / 8
            yield row(q, arm, hardness[q] < level + 0.1, decoding="vote", share=share, **fields)


def scpo_training(rng):
    for seed, iteration, step in np.ndindex(3, 2, 40):
        loss = 0.7 * np.exp(-step / 30) + rng.normal(0, 0.03)
        fields = {"seed": seed, "arm": "scpo", "iteration": iteration + 1, "step": step}
        yield fields | {"loss": loss, "margin": 1 - loss, "pairs": 300}


def score(rng, n):
    hardness = rng.random(n)
    levels = {"base": (0.45, 0.35), "stage-1": (0.45, 0.5), "score": (0.5, 0.7)}
    for arm, seed, q in ((arm, s, q) for arm in levels for s, q in np.ndindex(3, n)):
        if arm != "base" or seed == 0:
            first, second = (hardness[q] + rng.normal(0, 0.1) < level for level in levels[arm])
            fields = {"model": "pocket", "seed": seed}
            yield row(q, arm, first, attempt=1, **fields)
            edit = {"changed": first != second, "edit_ratio": rng.beta(2, 6) * (first != second)}
            yield row(q, arm, second, attempt=2, **edit, **fields)


def score_training(rng):
    levels = {"accuracy_1": 0.1, "accuracy_2": 0.4, "changed": 0.2, "kl_1": 0.05, "kl_2": 0.4}
    for seed, stage, step in np.ndindex(3, 2, 30):
        progress = (30 * stage + step) / 60
        curves = {
            name: 0.3 + rise * progress + rng.normal(0, 0.02) for name, rise in levels.items()
        }
        trouble = {"loss": rng.normal(), "cut_off": 0.0, "no_signal": rng.uniform(0.3, 0.5)}
        yield {"seed": seed, "arm": "score", "stage": stage + 1, "step": step, **curves, **trouble}


CASES = {
    "vote": ("sampling", vote, None, {}),
    "sweep": ("sampling", sweep, None, {}),
    "p-true": ("self-knowledge", p_true, None, {"headline": "comparison"}),
    "p-ik": ("self-knowledge", p_ik, None, {}),
    "s2a": ("s2a", s2a, None, {"headline_forms": ["suggests-wrong", "doubts-right"]}),
    "scpo": ("scpo", scpo, scpo_training, {"model": "pocket"}),
    "score": ("score", score, score_training, {"model": "pocket"}),
}


def write_case(folder, study, results, training=None, *, name=None, profile="quick", **settings):
    """Add one case to the run in `folder`. With no results it is declared but not run."""
    experiment = CASES[study][0] if study in CASES else "beyond"
    name = name or study
    case = {"study": study, "model": MODEL, "task": "places", "primary": True, **settings}
    declared = {"profile": profile, "seed": 0, "split": "test"}
    with Run.open(folder, declared | {"experiments": {experiment: {name: case}}}, {}) as run:
        for stage, rows in {"results": results, "training": training}.items():
            if rows is not None:
                run.stage(f"{experiment}/{name}/{stage}", lambda rows=rows: rows)
    return folder


def write_run(folder, n=200, profile="quick", studies=tuple(CASES)):
    for study in studies:
        _, results, training, settings = CASES[study]
        rng = np.random.default_rng(0)
        rows = list(results(rng, n))
        write_case(folder, study, rows, training and training(rng), profile=profile, **settings)
    return folder


def write_user_run(folder, command, method, results, training=None):
    settings = {"command": command, "method": method, "model": MODEL, "data": "homework.csv"}
    with Run.open(folder, settings, {}) as run:
        for stage, rows in {"results": results, "training": training}.items():
            if rows is not None:
                run.stage(f"{command}/{stage}", lambda rows=rows: rows)
    return folder
