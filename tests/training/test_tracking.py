import pytest
from training import rig

from thinktwice.experiments.footprint import trainings
from thinktwice.experiments.profile import load_profile
from thinktwice.runs import Run


def test_curves_reach_tensorboard_and_outlast_the_checkpoints(tmp_path):
    reading = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    with Run.open(tmp_path, {}, {}) as run:

        def train():
            return rig.run_sft(
                rig.small_lm(), run.work_dir("case") / "sft", report_to=["tensorboard"]
            )

        history = run.stage("case/training", train, work="case")
    (events,) = (tmp_path / "curves/case/sft").rglob("events.*")
    points = reading.EventAccumulator(str(events)).Reload().Scalars("train/loss")
    assert [point.step for point in points] == [row["step"] for row in history] == [1, 2]
    assert [point.value for point in points] == pytest.approx([row["loss"] for row in history])
    assert not (tmp_path / "work").exists()


@pytest.mark.parametrize("wanted", [(), ("wandb",)])
def test_one_setting_reaches_every_trainer_of_a_profile(wanted):
    profile = load_profile("smoke", overrides=["report_to=[wandb]"] * len(wanted))
    found = [training for _, case in profile.cases() for _, training in trainings(case)]
    assert len(found) >= 3 and {training.report_to for training in found} == {wanted}
