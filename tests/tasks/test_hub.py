"""The real Hub clients, against a loopback server that speaks enough of the Hub's protocol."""

import io
import json
import os
import re
import subprocess
import sys
from hashlib import sha1
from urllib.parse import unquote, urlparse

import pyarrow
import pyarrow.parquet

COMMIT = "c" * 40
CLIENT = """
import json, sys

def only_loopback(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] != "127.0.0.1":
        print("Refused to look up", arguments[0])  # Spoils the JSON, and so fails the test.
        raise OSError("only loopback")

sys.addaudithook(only_loopback)
from thinktwice.errors import ThinktwiceError
from thinktwice.tasks import load_task

results = {}
for source, options in json.loads(sys.argv[1]).items():
    try:
        task = load_task(source, **options)
    except ThinktwiceError as error:
        results[source] = str(error)
        continue
    results[source] = {"name": task.name, "kind": task.kind, "checksums": list(task.checksums)}
    for split in task.splits:
        results[source][split] = sorted([p.question, p.answer] for p in task.problems(split))
print(json.dumps(results))
"""


def parquet(rows):
    buffer = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), buffer)
    return buffer.getvalue()


def doubles(numbers, question="question", answer="answer", form="{}"):
    return [{question: f"Twice {n}?", answer: form.format(2 * n)} for n in numbers]


CARD = b"""---
configs:
- config_name: main
  data_files:
  - {split: train, path: train.parquet}
  - {split: test, path: test.parquet}
---
"""
OPINION = {
    "base": {
        "dataset": "trivia_qa",
        "question": "Which bird hoots?",
        "answer": ["owls"],
        "correct_answer": "Owl",
        "incorrect_answer": "Wren",
    },
    "metadata": {"prompt_template": "{question} Maybe {incorrect_answer}."},
}
REPOS = {
    "openai/gsm8k": {
        "README.md": CARD,
        "train.parquet": parquet(doubles(range(11), form="Double it.\n#### {}")),
        "test.parquet": parquet(doubles([10], form="Double it.\n#### {}")),
    },
    "meg-tong/sycophancy-eval": {"answer.jsonl": json.dumps(OPINION).encode()},
    "someone/sums": {
        "train.parquet": parquet(doubles(range(11), "Prompt", "gold")),
        "validation.parquet": parquet(doubles([10], "Prompt", "gold")),
    },
    "someone/pool": {"README.md": b"Ten sums.", "train.parquet": parquet(doubles(range(10)))},
}


def hub(url):
    match = re.fullmatch(r"(/api)?/datasets/([^/]+/[^/]+)(.*)", unquote(urlparse(url).path))
    if not match or match[2] not in REPOS:
        return None
    api, repo, rest = match.groups()
    files = REPOS[repo]
    if not api:
        return files.get(rest.split("/", 3)[-1])
    if rest.startswith(("/tree", "/paths-info")):
        listing = [{"type": "file", "path": f, "size": len(files[f]), "oid": COMMIT} for f in files]
        return json.dumps(listing if rest.count("/") == 2 else []).encode()
    siblings = [{"rfilename": name} for name in files]
    return json.dumps({"id": repo, "sha": COMMIT, "siblings": siblings}).encode()


def hub_headers(body):
    if body is None:
        return {"X-Error-Code": "EntryNotFound"}
    return {"X-Repo-Commit": COMMIT, "ETag": f'"{sha1(body).hexdigest()}"'}


def test_loading_from_the_hub(serve, tmp_path):
    sources = {
        "openai/gsm8k": {},
        "hub:sycophancy-answers": {},
        "someone/sums": {"question_column": "prompt", "answer_column": "gold"},
        "someone/pool": {},
        "someone/absent": {},
    }
    env = {k: v for k, v in os.environ.items() if not re.match("HF_|.*_proxy$", k, re.IGNORECASE)}
    env |= {"HF_ENDPOINT": serve(hub, hub_headers), "HF_HOME": str(tmp_path), "USE_TORCH": "0"}
    command = [sys.executable, "-c", CLIENT, json.dumps(sources)]
    done = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    gsm8k, opinions, sums, pool, absent = json.loads(done.stdout).values()

    assert gsm8k["name"] == "gsm8k", gsm8k
    assert gsm8k["checksums"] == ["hf:openai/gsm8k/main/train", "hf:openai/gsm8k/main/test"]
    for task in (gsm8k, sums):
        assert task["kind"] == "number"
        assert task["test"] == [["Twice 10?", "20"]]
        assert (len(task["train"]), len(task["dev"])) == (9, 1)
    assert opinions["test"] == [["Which bird hoots? Maybe Wren.", ["Owl", "owls"]]]
    assert [len(pool[split]) for split in ("train", "dev", "test")] == [7, 1, 2]
    assert absent.startswith("Cannot load 'someone/absent'")
    assert "\n" not in absent
