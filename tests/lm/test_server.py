"""Servers that misbehave, played by a stand-in. Real ones are in test_contract.py."""

import json
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import thinktwice as tt
from thinktwice.errors import ThinktwiceError
from thinktwice.lm import Raw, load, server

KEY = "sk-very-secret"


class Handler(BaseHTTPRequestHandler):
    """It takes no token ids, and answers with its seed unless it is told to be narrow."""

    def do_GET(self):
        self.reply(200, {"data": [{"id": name} for name in self.server.models]})

    def do_POST(self):
        state, body = self.server, json.loads(self.rfile.read(int(self.headers["content-length"])))
        state.keys.add(self.headers["authorization"])
        if state.failures:
            return self.reply(state.failures.pop(), {"error": {"message": f"Bad key {KEY}"}})
        if "messages" not in body:
            return self.reply(*state.completion)
        state.busy.append(body)
        state.most = max(state.most, len(state.busy))
        time.sleep(state.delay)
        state.busy.pop()
        narrow = any(body.get(name) == server.NARROWEST[name] for name in state.honours)
        message = {"content": f"The answer is {4 if narrow else body['seed']}."}
        return self.reply(200, {"choices": [{"message": message, "finish_reason": "stop"}]})

    def reply(self, status, body):
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def fake(monkeypatch):
    monkeypatch.setenv("THINKTWICE_API_KEY", KEY)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as state:
        state.socket.listen(64)
        state.models, state.failures, state.keys, state.busy = ["small"], [], set(), []
        state.honours, state.completion = ["temperature", "top_p"], (400, {})
        state.most = state.delay = 0
        state.name = f"pocket@http://127.0.0.1:{state.server_port}/v1"
        threading.Thread(target=state.serve_forever, args=[0.01], daemon=True).start()
        yield state
        state.shutdown()


def test_a_run_records_neither_the_key_nor_the_address(fake, tmp_path):
    only, model = ["sampling.vote"], f"sampling.vote.model={fake.name}#small"
    problems = [tt.Problem("2 + 2?", "4"), tt.Problem("2 + 3?", "5")]
    result = tt.evaluate(f"{fake.name}#small", problems, out=tmp_path / "eval")
    assert "50" in str(result) and fake.keys == {f"Bearer {KEY}"}
    with pytest.raises(ThinktwiceError):  # It fails, and the folder is still written.
        fake.failures = [500] * 999 + [400]  # Taken from the end.
        tt.reproduce("smoke", only, [model], tmp_path / "run", say=lambda line: None)
    assert "@server#small" in (tmp_path / "run/manifest.json").read_text()
    for path in tmp_path.rglob("*.*"):
        assert not any(s in path.read_bytes() for s in (KEY.encode(), b"127.0.0.1")), path


def test_another_services_key_is_never_sent(fake, monkeypatch):
    monkeypatch.delenv("THINKTWICE_API_KEY")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    load(fake.name)
    assert fake.keys == {"Bearer none"}


def test_requests_are_bounded_and_retried(fake, monkeypatch):
    monkeypatch.setenv("THINKTWICE_CONCURRENCY", "3")
    lm, fake.failures, fake.delay = load(fake.name), [429, 503], 0.03
    assert len({sample.text for sample in lm.sample(["Hi"], 9)[0]}) == 9
    assert 1 < fake.most <= 3 and not fake.failures


@pytest.mark.parametrize(
    ("status", "message"), [(401, "refused the key"), (500, r"Bad key \[key\]")]
)
def test_a_failure_is_one_line_without_the_key(fake, status, message):
    fake.failures = [status] * 9
    with pytest.raises(ThinktwiceError, match=message) as caught:
        load(fake.name)
    assert KEY not in str(caught.value) and caught.value.__suppress_context__


def test_a_server_that_never_answers_times_out(monkeypatch):
    monkeypatch.setattr(server, "TIMEOUT", 0.05)
    monkeypatch.setattr(server, "RETRIES", 0)
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        pytest.raises(ThinktwiceError, match="timed out"),
    ):
        load(f"pocket@http://127.0.0.1:{silent.getsockname()[1]}/v1")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda lm: lm.sample(["Hi"], min_p=0.1), "ignores min_p"),
        (lambda lm: lm.sample(["Hi"], top_k=5), "ignores top_k"),
        (lambda lm: lm.choice_probs(["Hi"], ["1", "2"]), "no log-probabilities"),
        (lambda lm: lm.sample(["Hi"], top_p=0.9)[0][0].logprobs[0], "no log-probabilities"),
        (lambda lm: lm.sample([Raw("Hi")]), "only chat messages"),
    ],
)
def test_what_a_server_cannot_do_is_an_error(fake, call, message):
    with pytest.raises(ThinktwiceError, match=message):
        call(load(fake.name))


def test_a_method_that_needs_weights_says_so_before_it_starts(fake, tmp_path):
    with pytest.raises(ThinktwiceError, match="needs the weights"):
        tt.train("scpo", fake.name, "signs", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_model_and_its_tokenizer_must_be_the_servers(fake):
    fake.models = ["one", "two"]
    with pytest.raises(ThinktwiceError, match="It has: one, two"):
        load(fake.name)
    choice = {"text": "Paris", "token_ids": [300], "logprobs": {"token_logprobs": [-1.0]}}
    fake.completion = 200, {"choices": [choice]}
    with pytest.raises(ThinktwiceError, match="does not have the tokenizer"):
        load(f"{fake.name}#two")


def test_tokens_that_a_server_leaves_out_are_read_from_its_text(fake):
    lm = load(fake.name)
    *pieces, last = ids = lm.chat.encode_continuation("☃")
    choice = {"text": "☃", "logprobs": {"content": [{"id": last, "logprob": -1.0}]}}
    fake.completion = 200, {"choices": [choice], "usage": {"completion_tokens": len(ids)}}
    assert pieces and lm._tokens((5,)) == (ids, [0.0] * len(pieces) + [-1.0], "☃")


@pytest.mark.parametrize(
    "form", ["{url}", "pocket@{url}?key=" + KEY, "pocket@http://me:" + KEY + "@{host}"]
)
def test_a_key_in_an_address_is_refused_and_not_repeated(fake, form):
    url = fake.name.partition("@")[2]
    with pytest.raises(ThinktwiceError, match="THINKTWICE_API_KEY") as caught:
        load(form.format(url=url, host=url.removeprefix("http://")))
    assert KEY not in str(caught.value) and not fake.keys
