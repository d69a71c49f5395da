import io
import shutil

import nbformat
import pandas as pd
import pytest
from nbformat import v4

from thinktwice.course import notebooks
from thinktwice.course.__main__ import main
from thinktwice.course.marking import mark

KERNEL = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}


def write(path, *sources):
    cells = [v4.new_code_cell(source) for source in sources]
    cells[0].metadata.tags = ["parameters"]
    path.parent.mkdir(exist_ok=True)
    nbformat.write(v4.new_notebook(cells=cells, metadata=KERNEL), path)


def test_the_student_copy_has_every_lesson_and_nothing_else(course, tmp_path, monkeypatch):
    monkeypatch.setattr(notebooks, "repository", lambda: None)
    main(["export", str(tmp_path), "--folder", str(course)])
    assert sorted(p.name for p in tmp_path.iterdir()) == [p.name for p in notebooks.lessons(course)]
    for path in tmp_path.iterdir():
        cells = notebooks.code_cells(notebooks.read(path))
        original = notebooks.code_cells(notebooks.read(course / path.name))
        assert [cell.source for cell in cells] == [cell.source for cell in original]
        assert not any(cell.outputs for cell in cells)
    with pytest.raises(SystemExit, match="exists already"):
        main(["export", str(tmp_path), "--folder", str(course)])


def test_check_marks_each_hand_in(course, tmp_path, capsys):
    write(tmp_path / "ada/01.ipynb", (course / "solutions/01_sampling.py").read_text())
    (tmp_path / "bo.ipynb").write_bytes((course / "05_score.ipynb").read_bytes())
    write(
        tmp_path / "cy.ipynb",
        "def flip_rates(a, b) oops",
        "def advantages(r):\n    print('thinking')\n    return np.array(r) - np.mean(r)",
        "def vote_share(answers):\n    raise SystemExit",
    )
    (tmp_path / "di.ipynb").write_text("not a notebook")
    main(["check", str(tmp_path)])
    marks = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert marks.groupby("notebook")["status"].agg(list).to_dict() == {
        "ada/01.ipynb": ["passed"] * 3,
        "bo.ipynb": ["not attempted"] * 3,
        "cy.ipynb": ["failed"] * 3,
        "di.ipynb": ["failed"],
    }
    hints = marks.query("notebook == 'cy.ipynb'").set_index("exercise")["hint"]
    assert "SyntaxError" in hints["flip_rates"]
    assert "includes the rollout itself" in hints["advantages"]
    assert "ended the process" in hints["vote_share"]


def test_an_endless_loop_is_stopped(tmp_path):
    write(tmp_path / "loop.ipynb", "def advantages(r):\n    while True: pass")
    assert "did not finish" in mark(tmp_path, seconds=0.5)["hint"].item()


def test_refresh_leaves_outputs_and_nothing_of_the_machine(tmp_path):
    path = tmp_path / "lessons/01_small.ipynb"
    sources = [
        "profile, seed, out = 'quick', 0, None",
        "import sys\nprint(profile, seed, out)\nprint('\\r50%|##', file=sys.stderr)",
        "import ipywidgets\nipywidgets.IntSlider()",
    ]
    write(path, *sources)
    options = ["--profile", "smoke", "--seed", "3", "--out", str(tmp_path / "mine")]
    main(["refresh", "--folder", str(path.parent), *options])
    cells = notebooks.read(path).cells
    assert [cell.source for cell in cells] == sources
    assert [output.text for cell in cells for output in cell.outputs] == ["smoke 3 runs/mine\n"]
    for residue in (str(tmp_path), "papermill", "widget-state", "iopub"):
        assert residue not in path.read_text()


def test_the_tour_runs_offline(course, tmp_path, monkeypatch):
    """The slow suite executes every lesson."""
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    tour = shutil.copy(course / "00_tour.ipynb", tmp_path)
    main(["refresh", "--folder", str(tmp_path), "--profile", "smoke", "--out", f"{tmp_path}/run"])
    assert "with the smoke profile" in str(notebooks.read(tour).cells[-1].outputs)


def test_a_failed_refresh_names_the_lesson_and_changes_nothing(tmp_path):
    write(path := tmp_path / "01_broken.ipynb", "profile = seed = out = None", "1 / 0")
    before = path.read_bytes()
    with pytest.raises(SystemExit, match=r"01_broken\.ipynb failed .*ZeroDivisionError"):
        main(["refresh", "--folder", str(tmp_path), "--out", str(tmp_path / "run")])
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check", "."], "no notebooks"),
        (["check", ".", "--seconds", "0"], "above 0"),
        (["export", "copy"], "no numbered notebooks"),
        (["refresh", "--out", "run", "--profile", "quik"], "Did you mean 'quick'"),
    ],
)
def test_bad_input_gets_one_line(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match=message):
        main(arguments)


@pytest.mark.parametrize(
    ("options", "expected"),
    [([], "git+file:///srv/course"), (["--source", r"C:\new\it's.whl"], r"C:\new\it's.whl")],
)
def test_the_student_copy_installs_from_one_source(
    options, expected, course, tmp_path, monkeypatch
):
    monkeypatch.setattr(notebooks, "repository", lambda: "file:///srv/course")
    main(["export", str(tmp_path), "--folder", str(course), *options])
    for path in notebooks.lessons(tmp_path):
        (cell,) = [c for c in notebooks.read(path).cells if "setup" in notebooks.tags(c)]
        exec(cell.source, names := {})
        assert names["source"] == expected
