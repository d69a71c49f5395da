import ast
import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "grading.md"


def test_example_gives_what_its_comments_say():
    example = re.search(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.S)[1]
    imports, _, *lines = example.splitlines()
    scope = {}
    exec(imports, scope)
    for line in lines:
        call, shown = line.split("  # ")
        assert eval(call, scope) == ast.literal_eval(shown), line
