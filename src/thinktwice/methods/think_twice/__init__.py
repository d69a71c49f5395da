"""Think twice only when it pays: spend tokens where the model is unsure, or abstain."""

from thinktwice.methods.think_twice.calibration import Calibration, calibrate
from thinktwice.methods.think_twice.evidence import Evidence
from thinktwice.methods.think_twice.policy import think
from thinktwice.methods.think_twice.thought import Thought

__all__ = ["Calibration", "Evidence", "Thought", "calibrate", "think"]
