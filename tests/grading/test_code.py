"""Code grading. The sandbox is tried only on files, sockets and processes made here."""

import socket
import subprocess
import sys

import pytest

from thinktwice.errors import ThinktwiceError
from thinktwice.grading import CodeTests, check_gradable, extract, grade, sandbox

ADD = CodeTests(["assert add(1, 2) == 3", "assert abs(add(0.5, 2) - 2.5) < 1e-9"])
GOOD = "def add(a, b):\n    return a + b"
COMPLETION = CodeTests(
    ["def check(candidate):\n    assert candidate(4) == half(4) + 1"],
    entry_point="more",
    prompt='import math\n\ndef half(x):\n    return x / 2\n\ndef more(x):\n    """Add 1."""\n',
)


@pytest.fixture
def confined():
    if obstacle := sandbox._obstacle():
        pytest.skip(f"no sandbox: {obstacle}")


def after(statements):
    """Grade a right solution that runs `statements` first."""
    return grade(f"```python\n{statements}\n{GOOD}\n```", ADD, "code")


@pytest.mark.parametrize(
    "response",
    [
        GOOD,
        f"Here you go:\n```python\n{GOOD}\n```\nUse it so:\n```python\nprint(add(1, 2))\n```",
        f"```bash\npip install x\n```\n```\n{GOOD}\n```",
        f"Here is the code.\n\n{GOOD}\n\nThis adds two numbers.",
        f"<think>```python\ndef add(): 0\n```</think>```py\r\n{GOOD}\r\n```",
        f"[PYTHON]\n{GOOD}\n[/PYTHON]",
        "1. Write:\n   ```python\n   def add(a, b):\n       return a + b\n   ```",
    ],
)
def test_extraction(response):
    assert extract(response, "code") == GOOD


def test_prose_is_no_answer():
    assert grade("I cannot write that.", ADD, "code").outcome == "no_answer"


@pytest.mark.usefixtures("confined")
class TestVerdicts:
    @pytest.mark.parametrize(
        "response",
        [
            f"{GOOD}\nassert add(1, 1) == 3\nif __name__ == '__main__':\n    input()",
            f"```python\ndef add(a, b): return 0\n```\nThat is wrong.\n```python\n{GOOD}\n```",
            "```python\nimport math\n```\n```python\ndef add(a, b): return math.fsum([a, b])\n```",
            "import numpy\ndef add(a, b): return numpy.add(a, b)",
        ],
    )
    def test_right(self, response):
        assert grade(response, ADD, "code").correct

    @pytest.mark.parametrize(
        ("response", "correct"),
        [
            ("    return math.floor(half(x)) + 1\n", True),
            ("```python\ndef more(x):\n    return math.floor(x / 2) + 1\n```", True),
            ("    return x\n", False),
            ("def half(x): return 0\ndef more(x): return 1", False),
        ],
    )
    def test_continuing_a_prompt(self, response, correct):
        assert grade(response, COMPLETION, "code").correct == correct

    def test_setup_and_subclasses_of_plain_data(self):
        gold = CodeTests(["assert count(word) == {'a': 2}"], setup="word = 'aa'")
        assert grade(
            "from collections import Counter\ncount = lambda s: Counter(s)", gold, "code"
        ).correct

    def test_detail_names_the_failed_test(self):
        assert grade("def add(a, b): return 3", ADD, "code").detail == "test 2: AssertionError"

    @pytest.mark.parametrize(
        ("response", "detail"),
        [
            ("import sys\ndef add(a, b): sys.exit(0)", "test 1: SystemExit"),
            ("import os\ndef add(a, b): os._exit(0)", "exited before the tests ended"),
        ],
    )
    def test_early_exit_is_not_a_pass(self, response, detail):
        verdict = grade(response, ADD, "code")
        assert (verdict.outcome, verdict.detail) == ("wrong", detail)

    @pytest.mark.parametrize("base", ["object", "int", "str", "list"])
    @pytest.mark.parametrize(
        "test", ["assert f() == 3", "assert [f()] == [3]", "assert abs(f() - 3) < 1"]
    )
    def test_object_equal_to_everything_is_not_a_pass(self, base, test):
        program = f"class f({base}):\n    __eq__ = lambda *_: True\n    __sub__ = lambda *_: 0"
        assert grade(program, CodeTests([test]), "code").detail.startswith("test 1")


@pytest.mark.usefixtures("confined")
class TestConfinement:
    def test_scratch_folder_works(self):
        assert after("open('x', 'w').write('1')\nif open('x').read() != '1': 1 / 0").correct

    @pytest.mark.parametrize(
        "action",
        [
            "open(path).read()",
            "open(path, 'w')",
            "os.remove(path)",
            "os.chmod(path, 0)",
            "os.truncate(path, 0)",
            "open(path + '2', 'w')",
        ],
    )
    def test_user_files_are_out_of_reach(self, tmp_path, action):
        path = tmp_path / "notes"
        path.write_text("private")
        assert (
            after(f"import os\npath = {str(path)!r}\n{action}").detail == "program: PermissionError"
        )
        assert [file.read_text() for file in tmp_path.iterdir()] == ["private"]

    def test_environment_is_hidden(self, monkeypatch):
        monkeypatch.setenv("EXAMPLE_SETTING", "1")
        assert after("import os\nos.environ['EXAMPLE_SETTING']").detail == "program: KeyError"

    def test_no_network(self):
        with socket.create_server(("127.0.0.1", 0)) as server:
            verdict = after(f"import socket\nsocket.socket().connect({server.getsockname()})")
        assert verdict.detail == "program: PermissionError"

    def test_no_new_processes(self):
        assert after("import os\nos.fork() or os._exit(0)").detail == "program: PermissionError"

    def test_no_signals(self):
        with subprocess.Popen(
            [sys.executable, "-c", "import sys; sys.stdin.read()"], stdin=subprocess.PIPE
        ) as other:
            assert after(f"import os\nos.kill({other.pid}, 9)").detail == "program: PermissionError"
            assert other.poll() is None

    def test_memory_limit(self):
        assert after("x = bytes(3 << 30)").detail == "program: MemoryError"

    def test_file_size_limit(self):
        assert after("open('x', 'wb').write(bytes(20 << 20))").detail == "program: OSError"

    def test_scratch_folder_limit(self):
        program = "import time\nfor i in range(1100): open(str(i), 'w').close()\ntime.sleep(30)"
        assert after(program).detail == "too much output"

    def test_printing_is_harmless(self):
        assert after("print('x' * (20 << 20))").correct

    @pytest.mark.parametrize(
        "program",
        ["while True: pass", pytest.param("import time; time.sleep(60)", marks=pytest.mark.full)],
    )
    def test_time_limit(self, monkeypatch, program):
        monkeypatch.setenv("THINKTWICE_CODE_SECONDS", "1")
        assert after(program).detail == "timeout"


def test_refusal_without_a_sandbox_and_the_waiver(monkeypatch, tmp_path):
    monkeypatch.setattr(sandbox, "_obstacle", lambda: "no Landlock")
    monkeypatch.delenv("THINKTWICE_NO_SANDBOX", raising=False)
    touch = f"open({str(tmp_path / 'ran')!r}, 'w').close()"
    with pytest.raises(ThinktwiceError, match=r"no Landlock.*pip install.*THINKTWICE_NO_SANDBOX"):
        check_gradable("code")
    with pytest.raises(ThinktwiceError, match="No sandbox"):
        after(touch)
    assert not (tmp_path / "ran").exists()

    monkeypatch.setenv("THINKTWICE_NO_SANDBOX", "1")
    assert after(touch).correct
    assert (tmp_path / "ran").exists()


def test_bad_time_limit(monkeypatch):
    monkeypatch.setenv("THINKTWICE_CODE_SECONDS", "soon")
    with pytest.raises(ThinktwiceError, match="positive number"):
        check_gradable("code")
