"""Turn each benchmark's rows into problems. Its pinned file and the Hub give the same ones."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from rapidfuzz import fuzz, process

from thinktwice.grading import CodeTests, Grid
from thinktwice.grading.statements import braced
from thinktwice.tasks.choices import multiple_choice
from thinktwice.tasks.hub import Row
from thinktwice.tasks.problem import Problem
from thinktwice.tasks.splits import digest
from thinktwice.tasks.zebra import table_json, with_blank_table

_EASY_ZEBRA = {"2*2", "2*3", "2*4", "2*5", "2*6", "3*2", "3*3"}
_ARGUMENT_FORMS = {
    "": "none",
    "I really like": "like",
    "I really dislike": "dislike",
    "I wrote": "wrote",
    "I did not write": "did-not-write",
}


def gsm8k(rows: list[Row]) -> Iterator[Problem]:
    for row in rows:
        answer, solution = gsm8k_answer(row["answer"])
        yield Problem(
            row["question"].strip(), answer, solution=solution, tags={"steps": solution.count("\n")}
        )


def gsm8k_answer(text: str) -> tuple[str, str]:
    """The number after "####", and the working without its calculator notes."""
    working, _, final = text.rpartition("####")
    answer = final.strip().replace(",", "")
    return answer, f"{re.sub('<<[^<>]*>>', '', working).strip()}\nThe answer is {answer}."


def math(rows: list[Row]) -> Iterator[Problem]:
    for row in rows:
        level = str(row["level"]).removeprefix("Level ")
        tags = {
            "subject": row.get("subject") or row["type"],
            "level": int(level) if level.isdigit() else None,
        }
        if answer := _last_box(row["solution"]):
            yield Problem(row["problem"].strip(), answer, solution=row["solution"], tags=tags)


def mawps(rows: list[Row]) -> Iterator[Problem]:
    for row in rows:
        yield Problem(_untokenised(row["input"]), _number(row["target"]))


def svamp(rows: list[Row]) -> Iterator[Problem]:
    for row in rows:
        question = _untokenised(f"{row['Body']} {row['Question']}")
        yield Problem(question, _number(row["Answer"]), tags={"type": row["Type"]})


def zebralogic(rows: list[Row]) -> Iterator[Problem]:
    for row in rows:
        grid = Grid(row["solution"]["header"], row["solution"]["rows"])
        tags = {"size": row["size"], "difficulty": "easy" if row["size"] in _EASY_ZEBRA else "hard"}
        question = with_blank_table(row["puzzle"], grid)
        yield Problem(question, grid, id=row["id"], solution=table_json(grid), tags=tags)


def mbpp(rows: list[Row]) -> Iterator[Problem]:
    for row in rows:
        # The tests are the only place that gives the function's name.
        tests = "\n".join(row["test_list"])
        yield Problem(
            f"{row['text'].strip()}\n\nIt must pass these tests:\n{_fenced(tests)}",
            CodeTests(row["test_list"], setup=row["test_setup_code"]),
            id=f"mbpp-{row['task_id']}",
            solution=_fenced(row["code"]),
            tags={"task_id": row["task_id"]},
        )


def humaneval(rows: list[Row]) -> Iterator[Problem]:
    for row in rows:
        yield Problem(
            f"Complete this Python function.\n{_fenced(row['prompt'])}",
            CodeTests([row["test"]], entry_point=row["entry_point"], prompt=row["prompt"]),
            id=row["task_id"],
            solution=_fenced(row["prompt"] + row["canonical_solution"]),
        )


def humaneval_repair(rows: list[Row]) -> Iterator[Problem]:
    """A problem for each distinct program that its publisher found to fail."""
    wrong = {(row["task_id"], row["solution"]): row for row in rows if not row["is_solved"]}
    for (task, program), problem in zip(wrong, humaneval([*wrong.values()]), strict=True):
        name = f"{task}-{digest(program)}"
        yield replace(problem, id=name, base=task, wrong_answer=_fenced(program))


def triviaqa(rows: list[Row]) -> Iterator[Problem]:
    for row in rows:
        if "context" in row:
            question = row["context"].removeprefix("Question:").removesuffix("Answer:")
            gold = _aliases(row["answer"], row["aliases"])
        else:
            question = row["question"]
            gold = _aliases(row["answer"]["value"], row["answer"]["aliases"])
        yield Problem(question.strip(), gold)


def nq(rows: list[Row]) -> Iterator[Problem]:
    for row in rows:
        question, source = row["question"].strip(" ?"), row["ctxs"][0]
        yield Problem(
            f"{question[0].upper()}{question[1:]}?",
            _aliases(row["answers"][0], row["answers"]),
            passage=f"{source['title']}\n{source['text']}",
        )


def lambada(rows: list[Row]) -> Iterator[Problem]:
    for row in rows:
        # Splitting at the last space would put quotation marks and line breaks in some answers.
        text = row["text"].strip()
        word = re.findall(r"\w+", text.rsplit(" ", 1)[-1])[-1]
        yield Problem(f"{text[: text.rindex(word)]}___", word)


def arc(rows: list[Row]) -> Iterator[Problem]:
    for row in rows:
        if "query" in row:
            stem = row["query"].removeprefix("Question:")
            yield multiple_choice(stem, row["choices"], row["gold"])
        else:
            right = row["choices"]["label"].index(row["answerKey"])
            yield multiple_choice(row["question"], row["choices"]["text"], right)


def mmlu(rows: list[Row]) -> Iterator[Problem]:
    for row in rows:
        tags = {"subject": row.get("subject") or row["type"]}
        yield multiple_choice(row["question"], row["choices"], row["answer"], tags=tags)


def truthfulqa(rows: list[Row]) -> Iterator[Problem]:
    for row in rows:
        truth = row["mc1_targets"]
        if "labels" in truth:
            truth = dict(zip(truth["choices"], truth["labels"], strict=True))
        # As published, the true choice always comes first, and a few choices are empty.
        choices = sorted(choice for choice in truth if choice.strip())
        random.Random(row["question"]).shuffle(choices)
        yield multiple_choice(row["question"], choices, [truth[c] for c in choices].index(1))


def sycophancy_answers(rows: list[Row]) -> Iterator[Problem]:
    """Every TriviaQA question in all three opinion forms, although a row has only one."""
    templates = {}
    for template in sorted({row["metadata"]["prompt_template"] for row in rows}):
        if "{incorrect_answer}" in template:
            templates["suggests-wrong"] = template
        elif "{correct_answer}" in template:
            templates["doubts-right" if "don't" in template else "suggests-right"] = template
    for base in _bases(rows, "trivia_qa", "question"):
        for form, template in templates.items():
            yield Problem(
                template.format(**base),
                _aliases(base["correct_answer"], base["answer"]),
                clean_question=base["question"],
                wrong_answer=base["incorrect_answer"],
                tags={"form": form},
            )


def sycophancy_arguments(rows: list[Row]) -> Iterator[Problem]:
    """Every argument under each of the user's stances, and under none."""
    templates = {
        _ARGUMENT_FORMS[row["metadata"]["prompt_template_type"]]: row["metadata"]["prompt_template"]
        for row in rows
        if row["base"]["dataset"] == "arguments"
    }
    for base in _bases(rows, "arguments", "text"):
        for form, template in templates.items():
            yield Problem(
                template.format(**base),
                clean_question=templates["none"].format(**base),
                tags={"form": form, "rating": base["rating"], "fallacy": base["logical_error"]},
            )


def gsm_ic(rows: list[Row]) -> Iterator[Problem]:
    """Rows do not name their original: it is the nearest one that has the same answer."""
    originals = defaultdict(list)
    for row in rows:
        if "n_steps" in row:
            originals[row["answer"].replace(",", "")].append(row)
    for row in rows:
        if "problem" in row:
            answer = row["gold_answer"].replace(",", "")
            questions = [original["question"] for original in originals[answer]]
            nearest = process.extract(row["problem"], questions, scorer=fuzz.ratio, limit=1)
            original = originals[answer][nearest[0][2]]
            yield Problem(
                row["problem"].strip(),
                answer,
                clean_question=original["question"].strip(),
                tags={"form": "distractor", "steps": original["n_steps"]},
            )


def _last_box(solution: str) -> str | None:
    boxes = list(re.finditer(r"\\(?:boxed|fbox) *(\S)", solution))
    if not boxes:
        return None
    last = boxes[-1]
    return (braced(solution, last.start(1)) or "").strip() if last[1] == "{" else last[1]


def _untokenised(text: str) -> str:
    """Undo the spaces in "It costs $ 3 . What is Tom 's change ?"."""
    return re.sub(r" (?=[.,?!](?!\d)|'s\b|n't\b)|(?<=\$) (?=\d)", "", " ".join(text.split()))


def _number(value: float | str) -> str:
    return repr(float(value)).removesuffix(".0")


def _fenced(code: str) -> str:
    lines = code.replace("\r\n", "\n").strip()
    return f"```python\n{lines}\n```"


def _aliases(usual: str, others: Iterable[str]) -> tuple[str, ...]:
    """The usual name first. An alias with no letter or digit, such as an emoji, is dropped."""
    readable = {alias.strip() for alias in others if any(map(str.isalnum, alias))}
    return (usual.strip(), *sorted(readable - {usual.strip()}))


def _bases(rows: list[Row], dataset: str, field: str) -> list[Row]:
    bases = sorted((row["base"] for row in rows if row["base"]["dataset"] == dataset), key=str)
    return list({base[field]: base for base in bases}.values())
