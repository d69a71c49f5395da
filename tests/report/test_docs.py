import re
from pathlib import Path

from report.synthetic import row, write_case

from thinktwice import report
from thinktwice.report.studies import STUDIES
from thinktwice.runs import RunFolder

DOCS = Path(__file__).parents[2] / "docs"


def run_example(page):
    scope = {}
    exec(re.search(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.S)[1], scope)
    return scope


def test_every_study_and_headline_claim_is_documented():
    claims = (DOCS / "claims.md").read_text("utf-8")
    for study in STUDIES.values():
        assert f"`{study.name}`" in (DOCS / f"{study.experiment}.md").read_text("utf-8")
        assert all(f"| `{claim.name}` |" in claims for claim in study.claims if claim.headline)


def test_the_example_run_works(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_example("run-folder.md")
    assert RunFolder("runs/demo").rows("squares")["square"].tolist() == [0, 1, 4]


def test_the_example_study_works(tmp_path, monkeypatch):
    monkeypatch.setitem(STUDIES, "hints", run_example("claims.md")["STUDY"])
    rows = [row(q, arm, arm == "hint") for q in range(10) for arm in ("hint", "none")]
    write_case(tmp_path, "hints", rows)
    assert report.ledger(tmp_path).set_index("claim").loc["hints.help", "verdict"] == "reproduced"
    assert list(report.figures(tmp_path, "beyond")) == ["beyond-hints-accuracy"]
