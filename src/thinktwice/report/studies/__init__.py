"""Every study that the report knows, in the order of the course."""

import pkgutil
from importlib import import_module

from thinktwice.report.study import Study

CHAPTERS = {
    "sampling": "Sampling",
    "self-knowledge": "P(True) and P(IK)",
    "s2a": "System 2 Attention",
    "scpo": "ScPO",
    "score": "SCoRe",
    "beyond": "Beyond the papers",
}


def _studies() -> list[Study]:
    """The `STUDY` of each module here that belongs to a chapter."""
    modules = [import_module(f"{__name__}.{m.name}") for m in pkgutil.iter_modules(__path__)]
    found = [m.STUDY for m in modules if hasattr(m, "STUDY") and m.STUDY.experiment]
    return sorted(found, key=lambda study: ([*CHAPTERS].index(study.experiment), study.order))


STUDIES = {study.name: study for study in _studies()}
