"""Can the model learn to correct its first attempt?"""

from thinktwice.experiments.correction.training import attempt_rows, check, self_correct
from thinktwice.experiments.trial import Procedure

__all__ = ["STUDIES", "attempt_rows", "self_correct"]

STUDIES = {"score": Procedure(self_correct, check)}
