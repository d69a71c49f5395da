"""Check a student's function against the library, and name the mistake if it is a usual one."""

import copy
from collections.abc import Callable
from typing import Any

from thinktwice.course.exercises.catalogue import EXERCISES
from thinktwice.course.exercises.exercise import Verdict
from thinktwice.errors import unknown


def check(function: Callable[..., Any]) -> Verdict:
    """The function's name says which exercise it answers. Its errors never stop the notebook."""
    name = getattr(function, "__name__", repr(function))
    if name not in EXERCISES:
        raise unknown("exercise", name, EXERCISES)
    exercise = EXERCISES[name]
    try:
        answers = [function(*copy.deepcopy(arguments)) for arguments in exercise.inputs]
    except Exception as error:
        return Verdict.of_error(type(error).__name__, str(error))
    return exercise.judge(answers)
