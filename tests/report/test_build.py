import re
from html.parser import HTMLParser

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from report import synthetic
from report.synthetic import row, write_case

from thinktwice import report
from thinktwice.errors import ThinktwiceError
from thinktwice.report.contents import Contents
from thinktwice.runs import RunFolder

MARKUP = r"_<script>x</script> $\nope{$ 東京"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def files(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def texts(figure):
    return " ".join(text.get_text() for text in figure.findobj(Text))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Every study on three questions, where most statistics are degenerate."""
    folder = synthetic.write_run(tmp_path_factory.mktemp("run"), n=3, profile="smoke")
    return report.build_report(folder)


def test_every_figure_and_table_is_written_in_every_format(built):
    folder = built.parent
    figures, tables = ({p.stem for p in (folder / d).iterdir()} for d in ("figures", "tables"))
    assert {"overview", "sampling-vote-voting", "score-score-training"} <= figures
    assert tables == set(report.tables(folder))
    for name in figures:
        assert (folder / f"figures/{name}.png").read_bytes().startswith(b"\x89PNG")
        assert (folder / f"figures/{name}.pdf").read_bytes().startswith(b"%PDF")
    for name in tables:
        for kind in ("csv", "md", "tex"):
            assert (folder / f"tables/{name}.{kind}").stat().st_size
    assert sum(link.startswith("data:image/png") for link in Page(built).links) == len(figures)
    stored = pd.read_csv(folder / "claims.csv")
    assert stored["estimate"].tolist() == pytest.approx(
        report.ledger(folder)["estimate"].tolist(), nan_ok=True
    )


def test_the_page_stands_alone_and_opens_on_the_ledger(built):
    page = Page(built)
    assert all(link.startswith(("data:", "#")) for link in page.links)
    assert page.text.index("claims nothing") < page.text.index("score.beats_base")
    assert page.text.index("score.beats_base") < page.text.index("Majority voting")
    assert "Where is town 0?" in page.text
    assert str(built.parent) not in page.text


def test_pocket_and_smoke_results_say_so_wherever_they_go(built):
    for figure in report.figures(built.parent, "scpo").values():
        assert "pocket model" in texts(figure)
        assert "claims nothing" in texts(figure)
    assert "pocket model" in (built.parent / "tables/scpo-scpo-accuracy.tex").read_text()
    assert set(report.tables(built.parent, "scpo")["scpo-scpo-accuracy"]["model"]) == {"pocket"}


def test_every_accuracy_comes_with_its_failures_and_the_papers_number(built):
    tables = report.tables(built.parent)
    with_accuracy = [frame for frame in tables.values() if "right_pct" in frame]
    assert len(with_accuracy) == 8
    for frame in with_accuracy:
        rates = frame[["right_pct", "wrong_pct", "no_answer_pct", "cut_off_pct"]].dropna()
        assert rates.sum(axis=1).tolist() == pytest.approx([100] * len(rates))
    votes = tables["sampling-vote-accuracy"].dropna(subset="paper_pct")
    assert votes[["arm", "paper_pct"]].to_numpy().tolist() == [["greedy", 56.5], ["vote", 74.4]]
    assert tables["sampling-sweep-accuracy"].set_index("arm").loc["greedy", "distinct_answers"] == 1
    scores = tables["self-knowledge-p-true-confidence"].set_index("arm")["ece"]
    assert list(scores.dropna().index) == ["fixed", "comparison", "few-shot"]


def test_text_stays_text_and_a_rebuild_changes_nothing(tmp_path):
    rows = [row(q, MARKUP, q % 2, task=MARKUP, response=MARKUP, prompt=MARKUP) for q in range(4)]
    folder = write_case(tmp_path / "run", "not-yet-known", rows, name="v1.5", task=MARKUP)
    run, style = files(folder), dict(mpl.rcParams.copy())
    page = Page(report.build_report(folder, tmp_path / "one"))
    assert "script" not in page.tags
    assert page.text.count(MARKUP) >= 4
    assert files(report.build_report(folder, tmp_path / "two").parent) == files(tmp_path / "one")
    assert files(folder) == run
    assert mpl.rcParams["axes.grid"] == style["axes.grid"]


def test_several_processes_draw_the_same_files_as_one(tmp_path, monkeypatch):
    folder = write_case(tmp_path / "run", "any", [row(q, "greedy", q % 2) for q in range(4)])
    alone = files(report.build_report(folder, tmp_path / "one").parent)
    monkeypatch.setattr("thinktwice.report.api._FIGURES_A_PROCESS", 1)
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    assert len(list(tmp_path.glob("one/figures/*.png"))) >= 2
    assert files(report.build_report(folder, tmp_path / "two").parent) == alone


@pytest.mark.parametrize("study", synthetic.CASES)
def test_unknown_arms_appear_and_known_ones_may_be_missing(tmp_path, study):
    rows = list(synthetic.CASES[study][1](np.random.default_rng(0), 8))
    last = rows[-1]["arm"] if study != "p-ik" else "p-ik"
    write_case(tmp_path, study, [r | {"arm": "novel"} for r in rows if r["arm"] == last])
    contents = Contents(RunFolder(tmp_path))
    assert {finding.verdict for finding in contents.findings} == {"not run"}
    (section,) = contents.sections
    assert set(section.tables[0].frame["arm"]) == {"novel"}
    drawn = section.charts[0].panels[0].data.filter(["series", "label"]).to_string()
    assert re.search(r"\bnovel\b", drawn)


def test_stages_that_restart_their_steps_are_drawn_in_sequence(tmp_path):
    training = [{"arm": "score", "seed": 0, "step": s, "loss": 1.0} for s in (1, 2, 3, 1, 2)]
    write_case(tmp_path, "score", [row(0, "score", True, attempt=1)], training)
    (panel,) = Contents(RunFolder(tmp_path)).sections[0].charts[-1].panels
    assert panel.data["x"].tolist() == [1, 2, 3, 4, 5]


def test_someone_elses_page_is_not_overwritten(tmp_path, built):
    (tmp_path / "index.html").write_text("my site")
    with pytest.raises(ThinktwiceError, match="not a thinktwice report"):
        report.build_report(built.parent, tmp_path)
    assert list(files(tmp_path).values()) == [b"my site"]
