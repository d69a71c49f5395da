"""Find the answer that a response finally asserts, and compare it by value."""

from thinktwice.grading.api import check_gradable, cluster, extract, grade
from thinktwice.grading.types import KINDS, CodeTests, Gold, Grade, Grid, Kind, Outcome

__all__ = [
    "KINDS",
    "CodeTests",
    "Gold",
    "Grade",
    "Grid",
    "Kind",
    "Outcome",
    "check_gradable",
    "cluster",
    "extract",
    "grade",
]
