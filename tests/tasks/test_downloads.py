import gzip
import json
from hashlib import sha256

import pytest

from thinktwice.errors import ThinktwiceError
from thinktwice.tasks import load_task
from thinktwice.tasks.benchmarks import sources
from thinktwice.tasks.benchmarks.benchmark import Benchmark
from thinktwice.tasks.benchmarks.catalogue import BENCHMARKS
from thinktwice.tasks.benchmarks.schemas import gsm8k
from thinktwice.tasks.benchmarks.sources import PublicFile


def rows(numbers):
    return [{"question": f"Twice {n}?", "answer": f"Double it.\n#### {2 * n}"} for n in numbers]


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


TRAIN, TEST = jsonl(rows([*range(25), 3])), jsonl(rows(range(20, 30)))


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.delenv("THINKTWICE_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(sources, "_cache_folder", lambda: tmp_path / "cache")
    return tmp_path / "cache"


@pytest.fixture
def hosted(serve, monkeypatch):
    """Register a benchmark "doubles", and return the files that its host serves."""
    files = {"/train.jsonl": TRAIN, "/test.jsonl.gz": gzip.compress(TEST)}
    url = serve(files.get)
    train = PublicFile("doubles/train.jsonl.gz", sha256(TRAIN).hexdigest(), f"{url}/train.jsonl")
    test = PublicFile("doubles/test.jsonl.gz", sha256(TEST).hexdigest(), f"{url}/test.jsonl.gz")
    benchmark = Benchmark("number", gsm8k, {"train": [train], "test": [test]})
    monkeypatch.setitem(BENCHMARKS, "doubles", benchmark)
    return files


def local_copy(folder, monkeypatch, test=TEST):
    (folder / "doubles").mkdir(parents=True)
    (folder / "doubles/train.jsonl.gz").write_bytes(gzip.compress(TRAIN))
    (folder / "doubles/test.jsonl.gz").write_bytes(gzip.compress(test))
    monkeypatch.setenv("THINKTWICE_DATA", str(folder))


def test_download_is_checked_cached_and_free_of_overlaps(hosted):
    task = load_task("doubles")
    answers = {split: [int(p.answer) // 2 for p in task.problems(split)] for split in task.splits}
    assert sorted(answers["test"]) == list(range(20, 30))
    assert sorted(answers["train"] + answers["dev"]) == list(range(20))
    assert len(answers["dev"]) == 2
    assert task.checksums["doubles/test.jsonl.gz"] == sha256(TEST).hexdigest()
    assert not task.embedded
    hosted.clear()
    assert load_task("doubles").problems() == task.problems()


@pytest.mark.parametrize("body", [gzip.compress(TRAIN), b"<html>Please sign in</html>"])
def test_a_changed_download_is_refused_and_not_kept(hosted, cache, body):
    hosted["/test.jsonl.gz"] = body
    with pytest.raises(ThinktwiceError, match="pinned checksum"):
        load_task("doubles")
    assert not (cache / "doubles/test.jsonl.gz").exists()


def test_a_missing_benchmark_says_how_to_get_it(hosted):
    hosted.clear()
    with pytest.raises(ThinktwiceError, match=r"Cannot download.*THINKTWICE_DATA.*doubles/test"):
        load_task("doubles")


def test_rows_nested_in_a_json_object(serve):
    body = json.dumps({"note": "x", "other": rows([1]), "wanted": rows(range(20, 30))}, indent=2)
    url = serve(lambda path: body.encode())
    file = PublicFile("nested.jsonl.gz", sha256(TEST).hexdigest(), f"{url}/all.json", nested=True)
    assert file.fetch()[0] == rows(range(20, 30))


def test_the_data_folder_needs_no_download(hosted, tmp_path, monkeypatch, cache):
    hosted.clear()
    local_copy(tmp_path / "data", monkeypatch)
    assert len(load_task("doubles").problems()) == 10
    assert not cache.exists()


def test_an_edited_local_file_is_reported(hosted, tmp_path, monkeypatch, caplog):
    edited = jsonl(rows([50]))
    local_copy(tmp_path / "data", monkeypatch, edited)
    assert load_task("doubles").checksums["doubles/test.jsonl.gz"] == sha256(edited).hexdigest()
    assert "differs from the pinned file" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"), [(b"{", "Cannot read"), (b'{"q": 1}', "not in the expected schema")]
)
def test_a_broken_local_file(hosted, tmp_path, monkeypatch, content, message):
    local_copy(tmp_path / "data", monkeypatch, content)
    with pytest.raises(ThinktwiceError, match=message):
        load_task("doubles")


def test_a_mistyped_data_folder(hosted, tmp_path, monkeypatch):
    monkeypatch.setenv("THINKTWICE_DATA", str(tmp_path / "nowhere"))
    with pytest.raises(ThinktwiceError, match="not a folder"):
        load_task("doubles")


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("hub:mawps", {}, "No Hub copy"),
        ("hub:gsm9k", {}, "Did you mean 'gsm8k'"),
        ("meg-tong/sycophancy-eval", {}, "'hub:sycophancy-answers' or"),
        ("zebra", {"answer_column": "gold"}, "takes no column names"),
    ],
)
def test_mistaken_names(source, options, message):
    with pytest.raises(ThinktwiceError, match=message):
        load_task(source, **options)
