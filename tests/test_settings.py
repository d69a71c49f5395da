import pytest

from thinktwice.errors import ThinktwiceError
from thinktwice.methods.settings import Prompting, SCoRe, ScPO
from thinktwice.settings import explained, overlay
from thinktwice.training.settings import Training


@pytest.mark.parametrize(
    ("kind", "values", "message"),
    [
        (ScPO, {"sample": 4}, "Unknown setting 'sample'. Did you mean 'samples'?"),
        (ScPO, {"self": 4}, "Unknown setting 'self'."),
        (ScPO, {"training": {"epoch": 4}}, "training: Unknown setting 'epoch'. Did you mean"),
        (
            ScPO,
            {"training": {"epochs": 0}},
            "training.epochs: Input should be greater than 0, not 0.",
        ),
        (ScPO, {"training": 3}, "training: Input should be"),
        (ScPO, {"thresholds": [0.5, 2]}, "thresholds.1: Input should be less than or equal to 1"),
        (ScPO, {"thresholds": []}, "thresholds: "),
        (Training, {"learning_rate": float("inf")}, "learning_rate: Input should be a finite"),
        (Training, {"schedule": "two\nlines" * 99}, "schedule: Input should be 'constant'"),
        (Prompting, {"template": "Solve it."}, "template: The template must contain {question}."),
        (SCoRe, {"rollouts": 1}, "rollouts: "),
        (SCoRe, {"training": {"steps": 5}}, "SCoRe's length is set by stage1_steps"),
        (SCoRe, {"stage1_steps": 0, "stage2_steps": 0}, "At least one stage needs some steps."),
    ],
)
def test_a_mistake_is_explained_in_one_line(kind, values, message):
    for make in (kind, kind().replace):
        with pytest.raises(ThinktwiceError) as caught:
            make(**values)
        (line,) = str(caught.value).splitlines()
        assert line.startswith(message)
        assert len(line) < 250


def test_a_group_given_in_part_keeps_its_methods_defaults():
    training = ScPO(training={"epochs": 7}).training
    assert (training.epochs, training.schedule, training.learning_rate) == (7, "cosine", 5e-6)


def test_replace_keeps_earlier_changes_and_the_original():
    first = ScPO(beta=0.1, training={"epochs": 7})
    second = first.replace(training={"lora_rank": 4})
    assert second == ScPO(beta=0.1, training={"epochs": 7, "lora_rank": 4})
    assert first.training.lora_rank == 0
    assert first.replace(training=Training()).training == Training()


def test_settings_survive_json_and_accept_numbers_as_text():
    settings = ScPO(thresholds=[0.25], training={"learning_rate": "1e-4"})
    assert settings.training.learning_rate == 1e-4
    assert ScPO(**settings.model_dump(mode="json")) == settings


def test_overlay_merges_groups_and_replaces_the_rest():
    base = {"a": {"b": 1, "c": [1]}, "d": 1}
    assert overlay(base, {"a": {"c": [2]}, "d": {}}) == {"a": {"b": 1, "c": [2]}, "d": {}}
    assert base == {"a": {"b": 1, "c": [1]}, "d": 1}


def test_an_error_can_be_given_a_longer_path():
    with pytest.raises(ThinktwiceError, match=r"^scpo\.beta: "), explained("scpo"):
        ScPO.model_validate({"beta": -1})
