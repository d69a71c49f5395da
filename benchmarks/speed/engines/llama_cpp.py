"""llama.cpp's server on loopback, with parallel slots and prompt caching."""

import hashlib
import json
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from benchmarks.speed.engines import PEERS
from benchmarks.speed.job import Ids, Job, Stopwatch

SERVER = PEERS / "llama.cpp" / "bin" / "llama-server"


def gguf_file(folder: str, precision: str) -> Path:
    """The model in llama.cpp's format, converted the first time that it is asked for."""
    name = hashlib.sha256(folder.encode()).hexdigest()[:12]
    path = PEERS / "gguf" / f"{name}-{precision}.gguf"
    if not path.exists():
        converter = Path(__file__).parents[1] / "to_gguf.py"
        python = PEERS / "gguf" / "bin" / "python"
        subprocess.run([python, converter, folder, precision, path], check=True)
    return path


class LlamaServer:
    def __init__(self, job: Job) -> None:
        options = job.options
        self.slots = max(options["slots"], job.samples)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        settings = {
            "--model": gguf_file(job.folder, options["precision"]),
            "--host": "127.0.0.1",
            "--port": self.port,
            "--threads": job.threads,
            "--parallel": self.slots,
            "--ctx-size": self.slots * (job.longest + 8),
            "--flash-attn": "on" if options["flash_attention"] else "off",
            "--cache-ram": 0,  # Slots keep their prompts, and no time goes on copying them out.
        }
        unified = "--kv-unified" if options["unified_cache"] else "--no-kv-unified"
        arguments = [str(part) for setting in settings.items() for part in setting]
        self.server = subprocess.Popen([SERVER, *arguments, unified, "--no-ui", "--offline"])
        while not self._ready():
            if self.server.poll() is not None:
                raise RuntimeError(f"llama-server exited with status {self.server.returncode}.")
            time.sleep(0.05)

    def sample(self, job: Job, clock: Stopwatch) -> list[Ids]:
        settings = {
            "n_cmpl": job.samples,  # Encode the prompt once, and copy it to the other slots.
            "n_predict": job.max_tokens,
            "temperature": job.temperature,
            "samplers": ["temperature"],  # No top-k, top-p or min-p.
            "stop": job.stop,
            "cache_prompt": True,
            "return_tokens": True,
            "response_fields": ["tokens"],
        }

        def complete(prompt: Ids) -> list[Ids]:
            reply = self._call("POST", "/completion", settings | {"prompt": prompt})
            return [each["tokens"] for each in (reply if isinstance(reply, list) else [reply])]

        with clock, ThreadPoolExecutor(self.slots) as pool:
            return [answer for group in pool.map(complete, job.prompts) for answer in group]

    def versions(self) -> dict[str, str]:
        (record,) = (PEERS / "llama.cpp" / "conda-meta").glob("llama.cpp-*.json")
        return {"llama.cpp": json.loads(record.read_bytes())["version"]}

    def close(self) -> None:
        self.server.kill()
        self.server.wait()

    def _ready(self) -> bool:
        try:
            return bool(self._call("GET", "/health"))
        except (OSError, RuntimeError):
            return False

    def _call(self, method: str, path: str, body: Any = None) -> Any:
        with closing(HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request(method, path, body and json.dumps(body))
            response = connection.getresponse()
            reply = json.loads(response.read())
        if response.status != 200:
            raise RuntimeError(f"llama-server answered {response.status}: {reply}")
        return reply
