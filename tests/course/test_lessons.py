"""Every lesson, executed from a fresh kernel into one smoke run."""

import re
import sys

import pytest

from thinktwice import report
from thinktwice.course import notebooks

pytestmark = pytest.mark.full

CHAPTERS = {
    "01": "sampling",
    "02": "self-knowledge",
    "03": "s2a",
    "04": "scpo",
    "05": "score",
    "06": "beyond",
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return tmp_path_factory.mktemp("course") / "smoke"


@pytest.fixture(scope="module")
def executed(course, run):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HUB_OFFLINE", "1")
        return {path.name[:2]: path for path in notebooks.execute(course, run, "smoke")}


def outputs(path, kind="text/plain"):
    cells = notebooks.code_cells(notebooks.read(path))
    return [o.data[kind] for cell in cells for o in cell.outputs if kind in o.get("data", {})]


def numbers(path, pattern):
    return [float(number) for number in re.search(pattern, "\n".join(outputs(path))).groups()]


def test_every_lesson_plots_and_can_be_published(executed, course, run):
    assert list(executed) == ["00", *CHAPTERS, "07"]
    for path in executed.values():
        text = path.read_text()
        assert outputs(path, "image/png")
        assert len(text.encode()) < 2**20
        for residue in (str(run.parent), str(course), sys.prefix, "widget-view", "papermill", "%|"):
            assert residue not in text
        assert re.search(r"Cost.*\d s and .* GB.*smoke", notebooks.read(path).cells[0].source)


def test_each_chapter_shows_its_records(executed, run):
    shown = {
        claim: float(estimate)
        for number in CHAPTERS
        for text in outputs(executed[number])
        for claim, estimate in re.findall(r"\((\w+\.\w+)\) \|.*?\| (?:AUROC )?([-+]?[\d.]+)", text)
    }
    measured = report.ledger(run).dropna(subset="estimate").set_index("claim")["estimate"]
    chapters = {"sampling", "pik", "s2a", "scpo", "score", "beyond"}
    assert {claim.split(".")[0] for claim in shown} >= chapters
    assert shown == pytest.approx(measured.to_dict(), abs=0.051)


@pytest.mark.parametrize("number", CHAPTERS)
def test_a_chapter_shows_the_librarys_code_and_goes_on_past_its_exercises(executed, number):
    path = executed[number]
    assert any("From `thinktwice.methods" in text for text in outputs(path, "text/markdown"))
    assert sum(text.startswith("Not attempted") for text in outputs(path)) == 3
    assert any("claims nothing" in text for text in outputs(path))


@pytest.mark.parametrize("number", ["00", "01", "02", "04", "05", "06"])
def test_a_lesson_opens_on_a_real_failure(executed, number):
    assert "(wrong)" in next(text for text in outputs(executed[number]) if "Gold:" in text)


def test_p_true_by_hand_is_the_librarys(executed):
    by_hand, by_library = numbers(executed["02"], r"= (\S+) by hand. The library gives (\S+),")
    assert by_hand == pytest.approx(by_library, abs=0.002)


def test_the_last_lesson_leaves_a_model_and_a_report(executed, run):
    work = run.with_name("smoke-own-data")
    assert (work / "pocket-scpo/model.safetensors").is_file()
    shown = outputs(executed["07"])
    for folder in ("example-vote", "pocket-scpo"):
        assert f"Recorded. {report.headlines(work / folder)[0]}" in shown
    # A prompt that the model does not understand would run just as smoothly, and score nothing.
    assert numbers(executed["07"], r"greedy, accuracy: ([\d.]+)%")[0] > 20
