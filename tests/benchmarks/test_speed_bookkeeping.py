import pytest

from benchmarks.speed.job import Job
from benchmarks.speed.results import matches, read_results, store
from benchmarks.speed.tuning import tune
from benchmarks.speed.worker import count_work

JOB = Job("sample", "generate", {}, "", "float32", 1, [[5, 6, 7]], [5], 2, 4, 1.0, end_ids=[2, 9])


def test_padding_is_not_counted():
    answers = [JOB.useful(answer) for answer in ([4, 9, 2, 2], [4, 4, 4, 4, 4])]
    assert count_work(JOB, answers) == {"prompts": 1, "prompt_tokens": 3, "samples": 2, "tokens": 6}


@pytest.mark.parametrize("answers", [[[4, 2]], [[4, 2], []]])
def test_a_lost_sample_is_an_error(answers):
    with pytest.raises(RuntimeError, match="Expected 2 results but got 1"):
        count_work(JOB, answers)


def test_only_a_finished_row_of_the_same_work_is_resumed(tmp_path):
    path, wanted = tmp_path / "speed.json", {"dtype": "float32"}
    store(path, "cells", "done", wanted | {"rate": 1})
    store(path, "cells", "failed", wanted | {"error": "Killed by SIGILL"})
    store(path, "cells", "other", {"dtype": "bfloat16", "rate": 1})
    cells = read_results(path)["cells"]
    assert [key for key in [*cells, "new"] if matches(cells.get(key), wanted)] == ["done"]


def test_tuning_keeps_each_gain_and_survives_a_failure():
    def measure(options):
        if options["rows"] == 64:
            return {"error": "Killed by SIGKILL"}
        return {"rate": options["rows"] / options["page"]}

    found = tune({"rows": [8, 32, 64], "page": [16, 4, 256]}, measure)
    assert found["best"] == {"rows": 32, "page": 4}
    assert len(found["trials"]) == 5
