"""Can the model improve from its own agreement, with no labels?"""

from thinktwice.experiments.agreement.training import check, self_improve
from thinktwice.experiments.trial import Procedure

STUDIES = {"scpo": Procedure(self_improve, check)}
