import sys
from pathlib import Path

# The benchmarks are run from a clone and never installed.
sys.path.insert(0, str(Path(__file__).parents[2]))
