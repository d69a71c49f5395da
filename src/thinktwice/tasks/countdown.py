"""Countdown: reach a target with given numbers. Checking an answer is easier than finding one."""

import ast
import operator
import random
import re
from collections.abc import Callable
from fractions import Fraction

from thinktwice.grading import Grade
from thinktwice.tasks.generated import generated_task
from thinktwice.tasks.problem import Problem
from thinktwice.tasks.task import Task, verdict_grade

_OPERATIONS: dict[type, Callable[[Fraction, Fraction], Fraction]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
_SPELLINGS = {
    r"\\times|\\cdot|[×·]|(?<=[\d) ])x(?=[\d( ])": "*",
    r"\\div|÷": "/",
    r"[−–]": "-",
    r"\\left|\\right|\\[()]|\*\*": "",
}
_ARITHMETIC = re.compile(r"[\d(](?:[\d()+\-*/ ]|\.(?=\d))*")
_HAS_OPERATOR = re.compile(r"[\d)] ?[-+*/] ?[\d(]")
_LONGEST = 200  # Characters: far more than any solution needs, and safe to parse.


def countdown() -> Task:
    """Any expression that uses each number once and reaches the target is right."""
    return generated_task(
        "countdown",
        "text",
        _make,
        {"train": 7000, "dev": 1000, "test": 2000},
        key=lambda problem: f"{sorted(problem.tags['numbers'])}:{problem.tags['target']}",
        instruction="End with one expression on its own line, such as: Answer: (1 + 2) * 3",
        grader=verify,
    )


def verify(response: str, problem: Problem) -> Grade:
    """Check the last expression in the response. It needs no gold answer."""
    for spelling, symbol in _SPELLINGS.items():
        response = re.sub(spelling, symbol, response)
    runs = (" ".join(run.split()) for run in _ARITHMETIC.findall(response))
    expressions = [run for run in runs if _HAS_OPERATOR.search(run)]
    if not expressions:
        return verdict_grade(False, None)
    expression = expressions[-1]
    used = sorted(re.findall(r"[\d.]+", expression))
    right = (
        used == sorted(map(str, problem.tags["numbers"]))
        and _value(expression) == problem.tags["target"]
    )
    return verdict_grade(right, expression)


def _value(expression: str) -> Fraction | None:
    def evaluate(node: ast.expr) -> Fraction:
        match node:
            case ast.Constant(value=int(number)):
                return Fraction(number)
            case ast.BinOp(left, op, right) if type(op) in _OPERATIONS:
                return _OPERATIONS[type(op)](evaluate(left), evaluate(right))
        raise SyntaxError(expression)

    if len(expression) > _LONGEST:
        return None
    try:
        return evaluate(ast.parse(expression, mode="eval").body)
    except (SyntaxError, ZeroDivisionError):
        return None


def _make(rng: random.Random) -> Problem:
    while True:
        numbers = [rng.randint(1, 20) for _ in range(rng.randint(3, 4))]
        tree = str(numbers[0])
        for number in numbers[1:]:
            tree = f"({tree} {rng.choice('++--*/')} {number})"
        target = _value(tree)
        if target is not None and target.denominator == 1 and 1 <= target <= 100:
            break
    expression = ast.unparse(ast.parse(tree))  # Drops the brackets that are not needed.
    rng.shuffle(numbers)
    return Problem(
        question=f"Make {target} from the numbers {', '.join(map(str, numbers))}. "
        "Use each number exactly once, with +, -, *, / and brackets.",
        answer=expression,
        solution=f"Answer: {expression}",
        tags={"numbers": numbers, "target": int(target), "size": len(numbers)},
    )
