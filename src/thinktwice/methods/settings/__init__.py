"""Each method's settings. Where a paper gives a value, that is the default."""

from thinktwice.methods.settings.beyond import DistilledS2A, LearnedConfidence, ThinkTwice
from thinktwice.methods.settings.common import POCKET_TRAINING, Prompting, Share
from thinktwice.methods.settings.inference import PIK, S2A, GreedyPTrue, PTrue, Voting
from thinktwice.methods.settings.score import CORRECTION, Retrying, SCoRe
from thinktwice.methods.settings.scpo import ScPO

__all__ = [
    "CORRECTION",
    "PIK",
    "POCKET_TRAINING",
    "S2A",
    "DistilledS2A",
    "GreedyPTrue",
    "LearnedConfidence",
    "PTrue",
    "Prompting",
    "Retrying",
    "SCoRe",
    "ScPO",
    "Share",
    "ThinkTwice",
    "Voting",
]
