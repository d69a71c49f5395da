"""Why answers vary, and what a vote makes of that."""

from thinktwice.experiments.sampling.votes import sweep, vote
from thinktwice.experiments.trial import Procedure

STUDIES = {"vote": Procedure(vote), "sweep": Procedure(sweep)}
