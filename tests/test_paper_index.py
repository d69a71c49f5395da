"""Each chapter's page says how to regenerate every result figure and table of its paper."""

import functools
import re

import pytest
from commands import ROOT

from thinktwice.experiments.profile import load_profile
from thinktwice.report.contents import Contents
from thinktwice.runs import RunFolder


def items(tables, figures, paper=""):
    numbered = [("Table", tables), ("Figure", figures)]
    return {f"{paper}{kind} {n}" for kind, count in numbered for n in range(1, count + 1)}


PAPERS = {
    "sampling": items(4, 1, "Min-p ") | items(8, 5, "Self-consistency "),
    "self-knowledge": items(4, 41),
    "s2a": items(0, 20),
    "scpo": items(10, 3),
    "score": items(8, 11),
}


def index(chapter):
    """Rows of `| Figures 4-6, 21 | what they show | how to regenerate them |`."""
    section = (ROOT / f"docs/{chapter}.md").read_text().split("figures and tables\n")[1]
    rows = re.findall(r"^\| (.*?(?:Table|Figure))s? ([\d, -]+) \|.*\| (.*) \|$", section, re.M)
    for kind, numbers, source in rows:
        for first, last in re.findall(r"(\d+)(?:-(\d+))?", numbers):
            yield from ((f"{kind} {n}", source) for n in range(int(first), int(last or first) + 1))


@functools.cache
def outputs():
    """The tables and figures that each study really makes, from the recorded run."""
    return {
        (section.study.name, made.name.removeprefix(f"{section.slug}-"))
        for section in Contents(RunFolder(ROOT / "reproduce/results/cpu")).sections
        for made in [*section.tables, *section.charts]
    }


@pytest.mark.parametrize("chapter", PAPERS)
def test_the_index_is_complete(chapter):
    assert sorted(item for item, _ in index(chapter)) == sorted(PAPERS[chapter])


@pytest.mark.parametrize("chapter", PAPERS)
def test_each_entry_names_a_real_output_or_says_why_there_is_none(chapter):
    profile = functools.cache(load_profile)
    for item, source in index(chapter):
        named = re.findall(r"`(\w+):([\w-]+)/([\w-]+)`", source)  # `profile:case/output`
        assert named or re.match(r"None: .{10}", source), item
        for name, case, output in named:
            assert (profile(name).experiments[chapter][case].study, output) in outputs(), item
