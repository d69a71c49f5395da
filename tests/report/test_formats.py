import csv
import io
import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from thinktwice.report import formats

awkward = st.text(alphabet=' \t\r\n\0=+-@|\\{}$&%#_^~<>[]*`";,a1é', max_size=12)


def cells(text):
    return list(csv.reader(io.StringIO(text, newline="")))


@given(awkward, st.booleans())
def test_no_csv_cell_starts_a_formula_or_a_new_row(text, quote):
    rows = cells(formats.to_csv(pd.DataFrame({f"{text}x": [text], "n": [1]}), quote_text=quote))
    assert [len(row) for row in rows] == [2, 2]
    for cell, _ in rows:
        assert not cell.lstrip().startswith(tuple("=+-@")) or re.fullmatch("-1+", cell)


@pytest.mark.parametrize("text", ["007", "NA", "-5", "-2.5", 'a "b", c\nd', "Zürich"])
def test_ordinary_text_is_written_as_it_is(text):
    assert cells(formats.to_csv(pd.DataFrame({"x": [text]})))[1] == [text]


def test_a_cell_fits_a_spreadsheet():
    assert len(cells(formats.to_csv(pd.DataFrame({"x": ["a" * 40_000]})))[1][0]) < 32_767


@given(awkward)
def test_markdown_keeps_its_shape(text):
    lines = formats.to_markdown(pd.DataFrame({"arm": [text], "n": [1]}), "caption").splitlines()
    assert len(lines) == 5
    assert re.sub(r"\\.|[^|<>*`\[$]", "", lines[-1]) == "|||"


@given(awkward)
def test_latex_keeps_its_shape(text):
    lines = formats.to_latex(pd.DataFrame({"arm": [text], "n": [1]}), "caption").splitlines()
    line = lines[lines.index(r"\midrule") + 1]
    bare = re.sub(r"\\text[a-z]+\{\}|\\[&%$#_{}]|\{[\[\]*]\}", "", line)
    assert re.sub(r"[^&%$#_{}^~\\\[]", "", bare) == "&\\\\"


def test_intervals_join_their_estimates():
    frame = pd.DataFrame({"x_pct": [41.26, None], "x_pct_low": [-0.01, None], "x_pct_high": 50.0})
    assert formats.readable(frame) == [formats.Column("x %", ["41.3 [0.0, 50.0]", ""], True)]
