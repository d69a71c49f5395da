"""What can the methods do together that none does alone?"""

from thinktwice.experiments.beyond import comparing, distilling
from thinktwice.experiments.trial import Procedure

STUDIES = {
    "think-twice": Procedure(comparing.compare, comparing.check),
    "distilled-s2a": Procedure(distilling.distil, distilling.check),
}
