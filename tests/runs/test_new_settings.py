import pytest

from thinktwice.errors import ThinktwiceError
from thinktwice.methods.settings import PIK
from thinktwice.runs import Run


def test_a_setting_that_is_newer_than_a_run_must_be_at_its_default(tmp_path):
    older = PIK().model_dump(exclude={"reads": True, "training": {"lora_rank"}})
    with Run.open(tmp_path, {"method": older}, {}) as run:
        run.stage("done", lambda: [{"n": 1}])
    with Run.open(tmp_path, {"method": PIK()}, {}) as run:
        assert run.finished("done")
    for change in ({"reads": "state-and-confidence"}, {"training": {"lora_rank": 2}}):
        with pytest.raises(ThinktwiceError, match="was not set"):
            Run.open(tmp_path, {"method": PIK(**change)}, {}).__enter__()
