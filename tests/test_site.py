"""The docs site builds strictly, and shows what the repository does."""

import re
import runpy
import subprocess
import sys

import nbformat
import pandas as pd
import yaml
from commands import ROOT
from markdown import markdown
from nbformat import v4

from thinktwice.course import notebooks, views


def test_the_site_has_the_lessons_the_ledger_and_the_api(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr

    for lesson in notebooks.lessons(ROOT / "notebooks"):
        page, source = (tmp_path / f"lessons/{lesson.stem}.html").read_text(), lesson.read_text()
        assert page.count("<img ") == source.count('"image/png"') > 0
        assert len(re.findall('<math[^>]*"block"', page)) == source.count("$$") / 2
        formulas = "".join(re.findall("<math.*?</math>", page, re.S))
        assert not re.findall(r"\\[a-z]+", formulas), "A command that the converter lacks"
    ledger = (tmp_path / "ledger.html").read_text()
    claims = pd.read_csv(ROOT / "reproduce/results/cpu/claims.csv")["claim"]
    assert sorted(re.findall(r"<td><code>(\w+\.\w+)</code>", ledger)) == sorted(claims)
    assert 'id="thinktwice.lm.LM.sample"' in (tmp_path / "api.html").read_text()
    for page in tmp_path.rglob("*.html"):
        assert not re.search(r'(src|<link[^>]* href)="(https?:)?//', page.read_text()), page


def test_a_models_text_stays_text_on_a_lessons_page(tmp_path):
    text = "<script>alert(1)</script>\n\n# *not* a [heading](x.md)</div>"
    outputs = [
        v4.new_output("stream", text=text),
        v4.new_output("display_data", {"text/html": views.passages({"Answer": text}).html}),
    ]
    path = tmp_path / "01.ipynb"
    nbformat.write(v4.new_notebook(cells=[v4.new_code_cell("1", outputs=outputs)]), path)
    page, _ = runpy.run_path(str(ROOT / "docs/site/lesson_page.py"))["render"](path, str)
    shown = markdown(page)
    assert shown.count("&lt;script&gt;") == shown.count("# *not* a [heading](x.md)") == 2


def test_the_citation_file_has_each_chapters_paper():
    references = yaml.safe_load((ROOT / "CITATION.cff").read_text())["references"]
    cited = {reference["url"].rpartition("/")[2] for reference in references}
    openings = [
        (ROOT / f"docs/{chapter}.md").read_text().partition("\n## ")[0]
        for chapter in ("sampling", "self-knowledge", "s2a", "scpo", "score")
    ]
    assert cited == set(re.findall(r"arXiv ([\d.]+\d)", "".join(openings)))
