"""What a profile can ask for. A case is one study of one model on one task."""

from thinktwice.experiments.cases import beyond, s2a, sampling, score, scpo, self_knowledge
from thinktwice.experiments.cases.base import Case

_CHAPTERS = {
    "sampling": sampling,
    "self-knowledge": self_knowledge,
    "s2a": s2a,
    "scpo": scpo,
    "score": score,
    "beyond": beyond,
}
# Each experiment's studies.
EXPERIMENTS: dict[str, dict[str, type[Case]]] = {
    name: {case.model_fields["study"].default: case for case in chapter.CASES}
    for name, chapter in _CHAPTERS.items()
}
