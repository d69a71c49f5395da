"""Why answers vary, and what a vote makes of that."""

from thinktwice.experiments.sampling.detours import cascade
from thinktwice.experiments.sampling.samplers import next_token, sweep
from thinktwice.experiments.sampling.votes import greedy_rows, vote, vote_row
from thinktwice.experiments.trial import Procedure

__all__ = ["STUDIES", "cascade", "greedy_rows", "sweep", "vote", "vote_row"]

STUDIES = {
    "vote": Procedure(vote),
    "sweep": Procedure(sweep),
    "next-token": Procedure(next_token),
    "cascade": Procedure(cascade),
}
