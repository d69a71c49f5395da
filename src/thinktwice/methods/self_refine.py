"""Self-Refine (arXiv 2303.17651): criticise an answer, then revise it. Nothing is trained."""

from collections.abc import Sequence

from thinktwice.methods.retrying import retry
from thinktwice.methods.settings.score import SelfRefine
from thinktwice.methods.solver import Attempt, Solver


def refine(solver: Solver, firsts: Sequence[Attempt], settings: SelfRefine) -> list[list[Attempt]]:
    """Each first attempt with its revision. The critique between them is not an attempt."""
    conversations = retry(solver, firsts, [settings.critique, settings.revise])
    return [[first, revised] for first, _critique, revised in conversations]
