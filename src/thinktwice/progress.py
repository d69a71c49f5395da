"""Progress bars that appear only when the work is long enough to need one."""

import sys
from typing import Any

from tqdm import tqdm

from thinktwice import ranks


def progress(total: int, label: str, unit: str, initial: int = 0) -> "tqdm[Any]":
    """A bar with the time remaining. In a log file it updates twice a minute."""
    live = sys.stderr.isatty() or "ipykernel" in sys.modules
    return tqdm(
        total=total,
        initial=initial,
        desc=label,
        unit=unit,
        leave=False,
        delay=2 if live else 30,
        mininterval=0.5 if live else 30,
        smoothing=0.05,
        disable=ranks.rank() > 0,
    )
