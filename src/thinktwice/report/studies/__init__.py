"""Every study that the report knows, in the order of the course."""

from thinktwice.report.studies import p_ik, p_true, s2a, score, scpo, sweep, think_twice, vote

STUDIES = {
    module.STUDY.name: module.STUDY
    for module in (vote, sweep, p_true, p_ik, s2a, scpo, score, think_twice)
}

CHAPTERS = {
    "sampling": "Sampling",
    "self-knowledge": "P(True) and P(IK)",
    "s2a": "System 2 Attention",
    "scpo": "ScPO",
    "score": "SCoRe",
    "beyond": "Beyond the papers",
}
