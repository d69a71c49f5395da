"""Can the model ignore what misleads it?"""

from thinktwice.experiments.attention.rewriting import check, rewrite_and_answer
from thinktwice.experiments.trial import Procedure

STUDIES = {"s2a": Procedure(rewrite_and_answer, check)}
