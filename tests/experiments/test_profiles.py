import re

import pytest

from thinktwice.errors import ThinktwiceError
from thinktwice.experiments.cases import EXPERIMENTS
from thinktwice.experiments.profile import load_profile, profile_names
from thinktwice.report.studies import STUDIES


@pytest.mark.parametrize("name", profile_names())
def test_a_profile_has_every_headline_study_and_one_primary_case_for_each_kind_of_model(name):
    cases = [case for _, case in load_profile(name).cases()]
    primary = [(case.study, case.model == "pocket") for case in cases if case.primary]
    assert len(primary) == len(set(primary))
    headlines = {s.name for s in STUDIES.values() if any(claim.headline for claim in s.claims)}
    assert {study for study, _ in primary} >= headlines
    if name == "cpu":
        assert {c.study for c in cases} == {s for group in EXPERIMENTS.values() for s in group}


def test_the_cpu_profile_asks_word_problems_in_one_way():
    """The chapters share their samples only if they share the prompt."""
    cases = [case for _, case in load_profile("cpu").cases() if case.task == "mawps"]
    assert len(cases) > 3
    assert len({case.prompting for case in cases}) == 1


def test_overrides_reach_nested_settings_and_leave_their_neighbours():
    before = load_profile("smoke")
    after = load_profile(
        "smoke",
        overrides=[
            "seed=3",
            "score.score.method.training.learning_rate=2e-5",
            "scpo.scpo.method.thresholds=[0.5]",
            "sampling.vote.prompting.template={question} Go: yes",
        ],
    )
    assert after.shared.seed == 3
    assert after.experiments["score"]["score"] == before.experiments["score"]["score"].replace(
        method={"training": {"learning_rate": 2e-5}}
    )
    assert after.experiments["scpo"]["scpo"].method.thresholds == (0.5,)
    assert after.experiments["sampling"]["vote"].prompting.template == "{question} Go: yes"
    # The two cases share a YAML anchor, but not the change.
    assert after.experiments["sampling"]["sweep"] == before.experiments["sampling"]["sweep"]


def test_a_star_stands_for_every_case():
    profile = load_profile("smoke", overrides=["*.*.questions=7", "sampling.*.questions=9"])
    sizes = {stem: case.questions for stem, case in profile.cases()}
    assert sizes == {stem: 9 if stem.startswith("sampling/") else 7 for stem in sizes}


def test_only_takes_experiments_and_cases():
    profile = load_profile("smoke", only=["score", "sampling.sweep"])
    assert [stem for stem, _ in profile.cases()] == ["sampling/sweep", "score/score"]


def test_a_file_extends_a_profile_however_it_was_saved(tmp_path):
    text = "extends: smoke\r\nseed: 2\r\ns2a:\r\nsampling:\r\n  vote: {questions: 5}\r\n"
    (tmp_path / "mine.yaml").write_bytes(text.encode("utf-8-sig"))
    profile = load_profile(tmp_path / "mine.yaml")
    assert (profile.name, profile.shared.seed) == ("mine", 2)
    assert profile.experiments["sampling"]["vote"].questions == 5
    assert profile.experiments["sampling"]["vote"].model == "pocket"
    assert "s2a" not in profile.experiments


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"source": "quik"}, "Did you mean 'quick'?"),
        ({"source": "nowhere.yaml"}, "no profile file"),
        ({"only": ["scop"]}, "Did you mean 'scpo'?"),
        ({"overrides": ["sed=1"]}, "Did you mean 'seed'?"),
        ({"overrides": ["seed"]}, "KEY=VALUE"),
        ({"overrides": ["seed=-1"]}, "seed"),
        ({"overrides": ["dtype=float33"]}, "Did you mean 'float32'?"),
        ({"overrides": ["sampling.questions=1"]}, "EXPERIMENT.CASE.SETTING"),
        ({"overrides": ["sampling.vot.questions=1"]}, "Did you mean 'vote'?"),
        ({"overrides": ["sampling.vote.question=1"]}, "Did you mean 'questions'?"),
        ({"overrides": ["sampling.vote.questions=0"]}, "sampling.vote.questions"),
        ({"overrides": ["sampling.vote.method.temperature=nan"]}, "finite"),
        ({"overrides": ["sampling.sweep.top_p=[0.9, 0.8]"]}, "tuned equally"),
        ({"overrides": ["sampling.sweep.top_p=[0.9"]}, "Cannot read"),
        ({"overrides": ["scpo.scpo.method.thresholds=[1.5]"]}, "thresholds"),
    ],
)
def test_a_mistake_gets_one_line(options, message):
    with pytest.raises(ThinktwiceError, match=re.escape(message)) as caught:
        load_profile(**options)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    "text", ["", "- a", "a: [", "extends: loop.yaml", "scpo: 3", "score: {x: 1}"]
)
def test_a_broken_file_gets_one_line(tmp_path, text):
    (tmp_path / "loop.yaml").write_text(text)
    with pytest.raises(ThinktwiceError) as caught:
        load_profile(tmp_path / "loop.yaml")
    assert "\n" not in str(caught.value)
