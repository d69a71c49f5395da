"""Answers that are Python programs."""

import ast
import re
import textwrap
import warnings

from thinktwice.errors import ThinktwiceError
from thinktwice.grading import sandbox
from thinktwice.grading.types import CodeTests

_LONGEST = 100_000  # Characters in one program.
_MOST_BLOCKS = 20
_FENCE = re.compile(
    r"^[ \t]*+(?:`{3,}+|~{3,}+)[ \t]*+(\S*+)[^\n]*+\n?|\[/?PYTHON\]|`{3}(python|py|)[ \t]*+$", re.M
)
_PYTHON = ("", "python", "python3", "py")
_DEFINITION = re.compile(r"^(?:async def|def|class) (\w+)|^(\w++) ?= ?lambda\b", re.M)
_CODE_LINE = re.compile(
    r"^(?:def |async def |class \w+ ?[:(]|import \w|from \S++ import |@\w|\w++ ?= )", re.M
)


def _tree(source: str) -> ast.Module | None:
    if len(source) > _LONGEST:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _defined(source: str) -> set[str]:
    return {"".join(names) for names in _DEFINITION.findall(source)}


def _unfenced(text: str) -> str:
    """The code in a response without fences: from its first line of code to any closing prose."""
    if _tree(text) or re.match(r"(?:[ \t]*+\n)*+(?:  |\t)", text):
        start = 0
    elif first := _CODE_LINE.search(text):
        start = first.start()
    else:
        return ""
    code = text[start:]
    ends = [found.start() for found in re.finditer(r"\n(?=[A-Z]\w*+ [a-z]++ )", code)]
    return code[: ends[0]] if ends and not _tree(code) else code


def _blocks(text: str, cut_off: bool) -> list[str]:
    fences = list(_FENCE.finditer(text))
    blocks = []
    for opening, closing in zip(fences[::2], [*fences[1::2], None], strict=False):
        if (closing or not cut_off) and (opening[1] or "").lower() in _PYTHON:
            block = text[opening.end() : closing.start() if closing else None]
            # A fence inside a list is indented as a whole.
            blocks.append(textwrap.dedent(block) if opening[0][0] in " \t" else block)
    if not cut_off and not any(block.strip() for block in blocks):
        blocks = [_unfenced(text[: fences[0].start()] if fences else text)]
    return [
        re.sub(r"\A(?:[ \t]*+\n)++", "", block).rstrip()
        for block in blocks[-_MOST_BLOCKS:]
        if block.strip()
    ]


def extract(text: str, cut_off: bool) -> str | None:
    """The last block that defines something, after the earlier blocks that it may rely on."""
    blocks = _blocks(text.replace("\r\n", "\n"), cut_off)
    defining = [i for i, block in enumerate(blocks) if _defined(block)]
    if defining:
        *earlier, last = blocks[: defining[-1] + 1]
        needed = [block for block in earlier if _CODE_LINE.match(block) and _tree(block)]
        return "\n\n".join([*map(_without_examples, needed), last])
    return next(
        (block for block in reversed(blocks) if re.search(r"\b(?:return|yield)\b|=", block)), None
    )


def _without_examples(source: str) -> str:
    """Drop the program's own closing prints and asserts, which are not part of the solution."""
    if (tree := _tree(source)) is None:
        return source
    lines = source.split("\n")
    definitions = [node for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    for node in tree.body[tree.body.index(definitions[-1]) :] if definitions else []:
        printing = isinstance(node, ast.Expr) and lines[node.lineno - 1].startswith("print(")
        if node.col_offset == 0 and (printing or isinstance(node, ast.Assert)):
            end = node.end_lineno or node.lineno
            lines[node.lineno - 1 : end] = [""] * (end - node.lineno + 1)
    return "\n".join(lines)


def check_gold(gold: CodeTests) -> None:
    if not all(_tree(source) for source in (*gold.tests, gold.setup)):
        raise ThinktwiceError("The gold's tests or setup are not valid Python.")
    if not gold.entry_point and any(
        "check" in _defined(test) and "\ncheck(" not in test for test in gold.tests
    ):
        raise ThinktwiceError(
            "The gold's tests define check(), so they need an entry_point to call it on."
        )


def failure(answer: str, gold: CodeTests) -> str | None:
    """Why the program fails its tests, or None if it passes them all."""
    helpers = gold.prompt if _tree(gold.prompt) else ""
    program = answer
    if gold.prompt and gold.entry_point not in _defined(answer):
        body = answer if answer[0] in " \t" or _defined(answer) else textwrap.indent(answer, "    ")
        program = f"{gold.prompt.rstrip()}\n{body}"
    elif helpers and "__future__" not in answer:
        program = f"{helpers}\n{answer}"
    return sandbox.run(_without_examples(program), gold, helpers)


def key(answer: str) -> str:
    """Equal for programs that differ only in layout and comments."""
    tree = _tree(answer)
    try:
        return ast.dump(tree) if tree else answer
    except RecursionError:
        return answer
