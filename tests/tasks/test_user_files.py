import csv
import datetime
import io
import json
import re
import zipfile
from hashlib import sha256
from pathlib import Path

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from thinktwice.errors import ThinktwiceError
from thinktwice.tasks import load_task, read_problems
from thinktwice.tasks.userdata import table

ROOT = Path(__file__).parents[2]
PAIRS = [("Which agent, by number?", "007"), ("Namibia's code?", "NA")]
RECORDS = [{"question": question, "answer": answer} for question, answer in PAIRS]
CLEAN = 'question,answer\n"Which agent, by number?",007\nNamibia\'s code?,NA\n'
SEMICOLONS = "question;answer\nWhich agent, by number?;007\nNamibia's code?;NA\n"
JSONL = "".join(json.dumps(record) + "\n" for record in RECORDS)


@pytest.fixture
def saved(tmp_path):
    def save(content, suffix="csv"):
        path = tmp_path / f"quiz.{suffix}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def pairs(path, **columns):
    return [(problem.question, problem.answer) for problem in read_problems(path, **columns)]


def xlsx(*sheets, formats=()):
    book = openpyxl.Workbook()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"Page{number}")
        for row in rows:
            sheet.append(row)
    for cell, number_format in dict(formats).items():
        sheet[cell].number_format = number_format
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def parquet(records):
    buffer = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), buffer)
    return buffer.getvalue()


SAME = {
    "clean.csv": CLEAN,
    "bom-and-crlf.csv": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons.CSV": "sep=;\n" + SEMICOLONS,
    "tabs.tsv": SEMICOLONS.replace(";", "\t"),
    "header-spelling.csv": CLEAN.replace("question,answer", " Questions , ANSWER:"),
    "title-and-gaps.csv": "Questions,\nWeek 3\n\n" + CLEAN.replace("007\n", "007\n,\n\n"),
    "index-and-spare-columns.csv": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "repeated-header.csv": CLEAN.replace("007\n", "007\nquestion,answer\n"),
    "totals.csv": CLEAN + "Total,7\n",
    "pasted.csv": "```csv\n" + CLEAN.replace("by n", "by\xa0n").replace("NA", "NA\u200b") + "```",
    "lines.jsonl": "\ufeff\n" + JSONL + "\n",
    "lines.json": JSONL.replace('"question"', '"Question "', 1),
    "list.json": json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"title": "Quiz", "tags": ["a"], "data": RECORDS}),
    "columns.json": json.dumps({key: [r[key] for r in RECORDS] for key in RECORDS[0]}),
    "pandas.json": json.dumps({k: dict(enumerate(r[k] for r in RECORDS)) for k in RECORDS[0]}),
    "second-sheet.xlsx": xlsx([["Notes"]], [["Quiz"], [], ["Question", "Answer"], *PAIRS]),
    "plain.parquet": parquet(RECORDS),
}


@pytest.mark.parametrize("name", SAME)
def test_files_as_people_save_them(saved, name):
    assert pairs(saved(SAME[name], name.split(".")[1])) == PAIRS


@given(st.lists(st.text('ab ,;|\t"\né', min_size=1), min_size=1), st.sampled_from(",;\t|"))
def test_whatever_the_csv_module_writes_is_read_back(tmp_path_factory, texts, delimiter):
    rows = [(f"Q{text}?", f"A{text}.") for text in texts]
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([("question", "answer"), *rows])
    assert pairs(path) == rows


@given(st.text('ab1,;"\n{}[]:'), st.sampled_from(["csv", "json", "xlsx", "parquet"]))
def test_any_content_gives_problems_or_one_line(tmp_path_factory, text, suffix):
    path = tmp_path_factory.getbasetemp() / f"fuzz.{suffix}"
    path.write_text("question,answer\n" + text if suffix == "csv" else text)
    try:
        assert all(problem.question for problem in read_problems(path))
    except ThinktwiceError as error:
        assert "\n" not in str(error)
        assert path.name in str(error)


@pytest.mark.parametrize(
    "content", ["question\nIf 2, then what?\n", ',question\n0,"If 2, then what?"\n']
)
def test_unlabelled(saved, content):
    assert pairs(saved(content)) == [("If 2, then what?", None)]


def test_partly_labelled(saved):
    assert pairs(saved("question,answer\nA?,0\nB?,\nC?\n")) == [
        ("A?", "0"),
        ("B?", None),
        ("C?", None),
    ]


def test_other_column_names(saved, caplog):
    path = saved("Problem text,solution\nTwice 2?,4\n")
    (problem,) = read_problems(path, question_column="problem text", answer_column="Solution")
    assert (problem.question, problem.answer, problem.solution) == ("Twice 2?", "4", None)
    with pytest.raises(ThinktwiceError, match="Did you mean 'solution'"):
        read_problems(path, "problem text", "solutoin")
    assert pairs(saved("question,gold\nTwice 2?,4\n")) == [("Twice 2?", None)]
    assert "'gold'" in caplog.text


def test_optional_columns(saved):
    text = "id,question,answer,choices,passage\nq1,Which is a gas?,Steam,ice | steam,It boils.\n"
    task = load_task(saved(text))
    (problem,) = task.problems("all")
    assert problem.question == "Which is a gas?\n(A) ice\n(B) steam"
    assert (task.kind, problem.id, problem.answer, problem.passage) == (
        "choice",
        "q1",
        "B",
        "It boils.",
    )


def test_json_values(saved):
    answers = ["1.50", "12345678901234567890", '["UK", "Britain"]', "NaN", r'"Add.\n#### 1,200"']
    text = "\n".join(f'{{"question": "Q{i}", "answer": {a}}}' for i, a in enumerate(answers))
    read = [answer for _, answer in pairs(saved(text, "jsonl"))]
    assert read == ["1.50", "12345678901234567890", ("UK", "Britain"), None, "1200"]


def test_spreadsheet_numbers_read_as_they_are_shown(saved):
    rows = [["question", "answer", "due"], ["A", 7, datetime.date(2024, 1, 2)], ["B", 0.15]]
    rows += [["C", 0.1 + 0.2], ["D", 4.0]]
    path = saved(xlsx(rows, formats={"B2": "000", "B3": "0%"}), "xlsx")
    assert [answer for _, answer in pairs(path)] == ["007", "15%", "0.3", "4"]


@pytest.mark.parametrize(
    ("typed", "values"),
    [
        (["2,5", "1.250", "1 300", "1,250"], ["2.5", "1250", "1300", "1.25"]),
        (["2.5", "1,250", "−7", "３", "1e3"], ["2.5", "1250", "-7", "3", "1000"]),
    ],
)
def test_numbers_are_understood(saved, typed, values):
    rows = "".join(f"Q{i};{answer}\n" for i, answer in enumerate(typed))
    task = load_task(saved("question;answer\n" + rows))
    problems = sorted(task.problems("all"), key=lambda problem: problem.question)
    assert task.kind == "number"
    assert all(task.grade(p, value).correct for p, value in zip(problems, values, strict=True))


HEADER = ["question", "answer"]
REFUSED = [
    ("csv", "", "is empty"),
    ("csv", "question,answer\n", "no questions"),
    ("csv", "qestion,answer\nA,1\n", "Did you mean 'qestion'"),
    ("csv", "question,Answer,answer\nA,1,2\n", "2 columns named 'answer'"),
    ("csv", "question,answer\nA,1\nB, or C,2\n", "row 3: it has 3 cells"),
    ("csv", 'question,answer\nA,1\n"B,2\nC,3\n', "row 3: its quotation marks"),
    ("csv", "question,answer\nA,1\n,2\n", "row 3: it has an answer but no question"),
    ("csv", "question;answer\nA;4\nB;1,250\n", "row 3: the answer '1,250' could be"),
    ("csv", "question;answer\nA;2,5\nB;3.5\n", "row 2: the answer '2,5' has a decimal comma"),
    ("csv", "id,question\n1,A\n1,B\n", "row 3: an earlier row also has the id"),
    ("csv", "question,answer,choices\nA,1,x|y\n", "row 2: the answer '1' must be the letter"),
    ("csv", "question\nCafé?\n".encode("cp1252"), "line 2: the text is not UTF-8"),
    ("jsonl", JSONL + '{"question": \n', "not valid JSON"),
    ("jsonl", JSONL + "\n[1]\n", "line 4: expected an object"),
    ("json", '[{"question": "A", "question": "B"}]', "record 1: the field 'question' is given"),
    ("json", '[{"question": "A", "answer": {"x": 1}}]', "record 1: 'answer' must be text"),
    ("json", json.dumps({"train": RECORDS, "test": RECORDS}), "several lists"),
    ("json", "[" * 100_000, "nested too deeply"),
    ("xlsx", xlsx([HEADER, ["A", datetime.date(2024, 1, 2)]]), "row 2: a cell holds the date"),
    ("xlsx", xlsx([HEADER, ["A", "=1+1"]]), "row 2: a formula has no saved result"),
    ("xlsx", xlsx([HEADER, ["A", "#DIV/0!"]]), "row 2: a cell holds the error"),
    ("xlsx", xlsx([HEADER, *PAIRS], [HEADER, *PAIRS]), "'Page0' and"),
    ("xlsx", CLEAN, "not a readable xlsx"),
    ("parquet", CLEAN, "not a readable Parquet"),
    ("xls", CLEAN, "Save it as one of"),
]


@pytest.mark.parametrize(("suffix", "content", "message"), REFUSED, ids=[r[2] for r in REFUSED])
def test_what_is_ambiguous_is_refused(saved, suffix, content, message):
    with pytest.raises(ThinktwiceError, match=re.escape(message)):
        load_task(str(saved(content, suffix)))


def test_a_missing_file_is_not_taken_for_a_hub_dataset(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ThinktwiceError, match="does not exist"):
        load_task("data/homework.csv")


def test_size_limits(saved, monkeypatch):
    path = saved("")
    with path.open("wb") as file:
        file.truncate(table.MAX_BYTES + 1)
    with pytest.raises(ThinktwiceError, match="limit of 100 MB"):
        read_problems(path)

    monkeypatch.setattr(table, "MAX_ROWS", 1)
    for content, suffix in [(CLEAN, "csv"), (JSONL, "jsonl"), (parquet(RECORDS), "parquet")]:
        with pytest.raises(ThinktwiceError, match="limit of 1 rows"):
            read_problems(saved(content, suffix))

    monkeypatch.setattr(table, "MAX_BYTES", 100_000)
    path = saved(xlsx([HEADER, PAIRS[0]]), "xlsx")
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", " " * 200_000)
    with pytest.raises(ThinktwiceError, match="over the limit"):
        read_problems(path)


@pytest.mark.parametrize(
    ("name", "kind", "count"),
    [
        ("homework.csv", "number", 40),
        ("unlabelled.jsonl", "number", 24),
        ("trivia.jsonl", "text", 12),
    ],
)
def test_example_files(name, kind, count):
    path = ROOT / "data/examples" / name
    task = load_task(path)
    assert (task.name, task.kind, len(task.problems("all"))) == (path.stem, kind, count)
    assert task.checksums == {name: sha256(path.read_bytes()).hexdigest()}
    assert not task.embedded
