import re
from pathlib import Path

import pytest

from thinktwice.tasks import task_names
from thinktwice.tasks.benchmarks.catalogue import BENCHMARKS

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs/data.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("code", re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL), ids=len)
def test_examples_run(code, monkeypatch):
    monkeypatch.chdir(ROOT)
    exec(code, {})


def test_every_task_is_described_and_credited():
    credits = (ROOT / "data/README.md").read_text(encoding="utf-8")
    assert [name for name in task_names() if f"`{name}`" not in MANUAL] == []
    assert [name for name in BENCHMARKS if f"`{name}`" not in credits] == []
