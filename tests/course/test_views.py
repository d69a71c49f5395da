import re
from html import unescape
from pathlib import Path

import pandas as pd
import pytest

import thinktwice as tt
from thinktwice.course import plots, views
from thinktwice.course.lesson import Lesson
from thinktwice.course.sliders import sampler_sliders
from thinktwice.lm import Sample, Sampler
from thinktwice.methods.solver import Attempt

MARKUP = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def trial():
    lesson = Lesson("smoke")
    return lesson.trial(lesson.case("score"), questions=2)


def answered(trial, text):
    task = tt.Task("made-up", "text", {})
    ids = trial.solver.lm.chat.encode_text(text)
    return Attempt(task, tt.Problem(text, "Oslo"), Sample(text, ids, "stop", (), ids))


def test_a_models_text_is_escaped(trial):
    lm, attempt = trial.solver.lm, answered(trial, MARKUP)
    ids = attempt.sample.token_ids
    for view in (
        views.note(MARKUP),
        views.passages({MARKUP: MARKUP}),
        views.prompt(lm, MARKUP),
        views.transcript(attempt),
        views.diff(f"{MARKUP} a{MARKUP}", f"{MARKUP} b{MARKUP}", MARKUP),
        views.table(pd.DataFrame({MARKUP: [MARKUP, f"${MARKUP}"]}), MARKUP),
        views.token_values(lm, ids, [0.5] * len(ids), "tokens"),
        views.loss_mask(lm, [attempt], [1.0]),
    ):
        assert "<script" not in view.html
        assert "&lt;" in view.html


def test_a_diff_marks_only_what_changed():
    html = views.diff("Is it Oslo? Surely Bergen.", "Is it Oslo? Say.", "edit").html
    assert "".join(re.findall("<del.*?>(.*?)</del>", html)).split() == ["Surely", "Bergen."]
    assert re.findall("<ins.*?>(.*?)</ins>", html) == ["Say."]


def test_the_mask_covers_the_sampled_tokens_and_no_others(trial):
    lm = trial.solver.lm
    ((turns,),) = trial.solver.converse(trial.problems[:1], ["Try again."])
    html = views.loss_mask(lm, turns, [0.5, -2]).html
    marked = [unescape(text) for text in re.findall("(?s)<ins.*?>(.*?)</ins>", html)]
    assert marked == [lm.chat.tokenizer.decode(list(turn.sample.token_ids)) for turn in turns]
    assert html.count("Try again.") == html.count(trial.problems[0].question) == 1


def test_the_histogram_counts_equal_answers_together(trial):
    (axes,) = plots.votes([answered(trial, text) for text in ("Rome", "Oslo", "oslo.")]).axes
    assert [bar.get_width() for bar in axes.patches] == [2, 1]
    assert ["(right)" in label.get_text() for label in axes.get_yticklabels()] == [True, False]


def test_the_bars_and_sliders_follow_the_sampler(trial):
    lm = trial.solver.lm
    logits = lm.next_token_logits(trial.problems[0].question) / 10
    for axes, kept in zip(
        plots.next_token(lm, logits, {"all": Sampler(), "two": Sampler(top_k=2)}).axes,
        (11, 2),
        strict=True,
    ):
        widths = [bar.get_width() for bar in axes.patches]
        assert sum(widths) == pytest.approx(1)
        assert sum(width > 1e-6 for width in widths) == kept
    temperature, *_, image = sampler_sliders(lm, logits).children
    before = bytes(image.value)
    temperature.value = 0.0
    assert bytes(image.value) != before


def test_a_lesson_takes_its_folder_and_cases_from_its_parameters(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert Lesson("smoke").out == Path("runs/smoke")
    assert Lesson("smoke", 2).out == Path("runs/smoke-seed-2")
    Path("mine.yaml").write_text("scpo: {scpo: {model: large/model, task: gsm8k}}")
    lesson = Lesson("mine.yaml", out="kept")
    assert lesson.out == Path("kept")
    assert (lesson.case("scpo").model, lesson.pocket_case("scpo").model) == (
        "large/model",
        "pocket",
    )
    with pytest.raises(tt.ThinktwiceError, match="no vote case"):
        lesson.case("vote")
