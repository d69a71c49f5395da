"""Does the model know what it knows: after answering, and before?"""

from thinktwice.experiments.self_knowledge.predicting import (
    check_judge,
    check_predict,
    judge,
    predict,
)
from thinktwice.experiments.trial import Procedure

STUDIES = {"p-true": Procedure(judge, check_judge), "p-ik": Procedure(predict, check_predict)}
