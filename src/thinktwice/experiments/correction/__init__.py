"""Can the model learn to correct its first attempt?"""

from thinktwice.experiments.correction.attempts import attempt_rows
from thinktwice.experiments.correction.training import check, self_correct
from thinktwice.experiments.trial import Procedure

__all__ = ["STUDIES", "attempt_rows", "self_correct"]

STUDIES = {"score": Procedure(self_correct, check)}
