"""Can the model ignore what misleads it?"""

from thinktwice.experiments.attention import arguments, rewriting
from thinktwice.experiments.attention.rewriting import arm_rows, misleading_problems
from thinktwice.experiments.trial import Procedure

__all__ = ["STUDIES", "arm_rows", "misleading_problems"]

STUDIES = {
    "s2a": Procedure(rewriting.rewrite_and_answer, rewriting.check),
    "arguments": Procedure(arguments.comment_and_judge, arguments.check),
}
