"""Measure the graders against published labels, and time them. Writes results/graders.json.

THINKTWICE_DATA=FOLDER python benchmarks/graders.py [PART ...]
"""

import argparse
import gzip
import json
import os
import platform
import re
import string
import time
from collections import Counter
from importlib.metadata import version
from pathlib import Path

from thinktwice.grading import KINDS, CodeTests, check_gradable, extract, grade

ROOT = Path(__file__).resolve().parents[1]
RESULTS = ROOT / "benchmarks" / "results" / "graders.json"
GSM8K_SYSTEMS = ("6b_finetuning", "6b_verification", "175b_finetuning", "175b_verification")
EVOUNA_SYSTEMS = ("fid", "gpt35", "chatgpt", "gpt4", "newbing")
# Repeated to a megabyte, each of these aims at a pattern that could backtrack or rescan.
HOSTILE = [
    *["1", "1,", "1 ", "1.", " ", "\n", "a", "$", "\\", "{", "(", "*", "one ", "not ", "A or "],
    *["\\boxed{", "\\boxed{1} ", "The answer is ", "Answer: x\n", "<answer>", "<think>", "\\frac{"],
    *['{"a":', "[{", "|a|\n", "```\n", "def f():\n", "\nQuestion: ", "might be ", "\\(", "x = "],
]


def read(name):
    with gzip.open(Path(os.environ["THINKTWICE_DATA"]) / name, "rt", encoding="utf-8") as file:
        return json.load(file) if name.endswith(".json.gz") else [json.loads(line) for line in file]


def agreement(pairs):
    """Summarise pairs of (our verdict, the label)."""
    counts = Counter(pairs)
    agreed = counts[True, True] + counts[False, False]
    return {
        "n": counts.total(),
        "agreed": agreed,
        "percent": round(100 * agreed / counts.total(), 2),
        "only_we_accept": counts[True, False],
        "only_label_accepts": counts[False, True],
    }


def cases():
    lines = (ROOT / "tests" / "grading" / "cases.jsonl").read_text(encoding="utf-8").splitlines()
    rows = [json.loads(line) for line in lines]
    return {
        "method": "Model-labelled tests/grading/cases.jsonl, on which the rules were built.",
        **agreement(
            (grade(r["response"], r["gold"], r["kind"]).correct, r["correct"]) for r in rows
        ),
    }


def gsm8k_solutions():
    for row in read("gsm8k/example_model_solutions.jsonl.gz"):
        gold = row["ground_truth"].rpartition("A: ")[2]
        for system in GSM8K_SYSTEMS:
            yield row[system]["solution"], gold, row[system]["is_correct"]


def gsm8k():
    return {
        "method": "OpenAI's example model solutions, against their is_correct labels.",
        **agreement((grade(text, gold).correct, label) for text, gold, label in gsm8k_solutions()),
    }


def evouna_answers(parity):
    for row in read("triviaqa/evouna_TQ.json.gz")[parity::2]:
        for system in EVOUNA_SYSTEMS:
            text, label = row[f"answer_{system}"], row[f"judge_{system}"]
            if not row["improper"] and isinstance(label, bool):
                yield str(text), row["golden_answer"].split("/"), label


def contains_alias(text, aliases):
    """The usual baseline: a normalised alias is a substring of the normalised response."""

    def normalised(words):
        words = words.lower().translate(str.maketrans("", "", string.punctuation))
        return " ".join(re.sub(r"\b(?:a|an|the)\b", " ", words).split())

    return any(normalised(alias) in normalised(text) for alias in aliases if normalised(alias))


def evouna():
    parts = {"tuning": list(evouna_answers(0)), "held_out": list(evouna_answers(1))}
    ours = {
        name: [(grade(text, gold, "text").correct, label) for text, gold, label in rows]
        for name, rows in parts.items()
    }
    baseline = {
        name: [(contains_alias(text, gold), label) for text, gold, label in rows]
        for name, rows in parts.items()
    }
    result = {
        "method": "EVOUNA's TriviaQA answers against its human judgements, without improper or "
        "unjudged rows. Rules were tuned on even-numbered questions; odd ones are held out."
    }
    for name, verdicts in [("thinktwice", ours), ("alias_containment", baseline)]:
        verdicts["all"] = verdicts["tuning"] + verdicts["held_out"]
        result[name] = {part: agreement(pairs) for part, pairs in verdicts.items()}
    return result


def math():
    pairs, disagreements = [], []
    for row in read("math_outputs/qwen_math_cot_100.jsonl.gz"):
        for sample, (text, label) in enumerate(zip(row["response"], row["score"], strict=True)):
            ours = grade(text, row["answer"], "math")
            pairs.append((ours.correct, label))
            if ours.correct != label:
                disagreements.append(
                    {"idx": row["idx"], "sample": sample, "outcome": ours.outcome, "label": label}
                )
    return {
        "method": "Qwen2.5-Math samples, against the labels of Qwen's automatic grader.",
        **agreement(pairs),
        "disagreements": disagreements,
    }


def humaneval():
    pairs, disagreements = [], []
    for model in ("starcoder", "codellama"):
        for row in read(f"humaneval_outputs/ldb_seed_{model}.jsonl.gz"):
            gold = CodeTests([row["test"]], entry_point=row["entry_point"], prompt=row["prompt"])
            ours = grade(row["solution"], gold, "code")
            pairs.append((ours.correct, row["is_solved"]))
            if ours.correct != row["is_solved"]:
                disagreements.append(
                    {
                        "model": model,
                        "task": row["task_id"],
                        "outcome": ours.outcome,
                        "detail": ours.detail,
                        "label": row["is_solved"],
                        "right_with_import_math": grade(
                            "import math\n" + row["solution"], gold, "code"
                        ).correct,
                    }
                )
    return {
        "method": "LDB's seed programs run in the sandbox, against their is_solved labels.",
        **agreement(pairs),
        "disagreements": disagreements,
    }


def cpu_seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def throughput():
    def grade_all(rows):
        for text, gold in rows:
            grade(text, gold)

    numbers = range(1000, 21000)  # All different, so that no cache helps.
    sets = {
        "stated": [
            (f"She has {n - 7} and buys 7 more.\nThe answer is {n}.", str(n)) for n in numbers
        ],
        "bare": [(str(n), str(n)) for n in numbers],
        "unmarked": [(f"She buys 7 more, so she has {n} eggs.", str(n)) for n in numbers],
        "gsm8k_solutions": [(text, gold) for text, gold, _ in gsm8k_solutions()],
    }
    return {
        "method": "Responses graded per CPU second in one thread, best of three passes.",
        **{
            name: round(len(rows) / min(cpu_seconds(grade_all, rows) for _ in range(3)))
            for name, rows in sets.items()
        },
    }


def scaling():
    result = {
        "method": f"CPU seconds to extract from the slowest of {len(HOSTILE)} repeated fragments, "
        "at 0.25 and 1 MB. Linear time allows a ratio of 4; quadratic time would give 16."
    }
    for kind in KINDS:
        result[kind] = {
            name: round(
                max(cpu_seconds(extract, unit * (size // len(unit)), kind) for unit in HOSTILE), 3
            )
            for name, size in [("quarter_megabyte", 250_000), ("megabyte", 1_000_000)]
        }
    return result


def tower():
    check_gradable("math")
    start = time.perf_counter()
    verdict = grade(r"\boxed{9^{9^{9^{9^{9}}}}}", r"\sqrt{2}", "math")
    return {
        "method": "Wall seconds to grade a five-storey tower of nines, with the worker running.",
        "seconds": round(time.perf_counter() - start, 1),
        "outcome": verdict.outcome,
        "detail": verdict.detail,
    }


def main():
    parts = {
        part.__name__: part
        for part in (cases, gsm8k, evouna, math, humaneval, throughput, scaling, tower)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"measure only these: {', '.join(parts)}")
    names = parser.parse_args().parts or list(parts)
    if set(names) - set(parts):
        parser.error(f"choose parts from: {', '.join(parts)}")
    if "THINKTWICE_DATA" not in os.environ:
        parser.error("set THINKTWICE_DATA to the folder of benchmarks")
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    results["machine"] = {
        "system": f"{platform.system()} {platform.machine()}",
        "cores": os.cpu_count(),
        "python": platform.python_version(),
        "math_verify": version("math-verify"),
    }
    for name in names:
        results[name] = parts[name]()
        print(name, json.dumps(results[name]))
    RESULTS.write_text(json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    main()
