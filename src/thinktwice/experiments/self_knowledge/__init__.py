"""Does the model know what it knows: after answering, and before?"""

from thinktwice.experiments.self_knowledge import choosing, judging, predicting
from thinktwice.experiments.self_knowledge.judging import judge
from thinktwice.experiments.self_knowledge.labelling import sample_labels
from thinktwice.experiments.trial import Procedure

__all__ = ["STUDIES", "judge", "sample_labels"]

STUDIES = {
    "calibration": Procedure(choosing.calibrate, choosing.check),
    "p-true": Procedure(judge, judging.check),
    "p-ik": Procedure(predicting.predict, predicting.check),
}
