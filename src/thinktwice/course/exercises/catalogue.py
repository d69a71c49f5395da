"""Every exercise, by the name of the function that the student writes."""

from thinktwice.course.exercises import (
    agreement,
    attention,
    beyond,
    correction,
    sampling,
    self_knowledge,
)

_LESSONS = (sampling, self_knowledge, attention, agreement, correction, beyond)
EXERCISES = {name: exercise for lesson in _LESSONS for name, exercise in lesson.EXERCISES.items()}
