"""Real engines for the contract: what benchmarks/speed/install_peers.sh installs, on loopback."""

import os
import site
import subprocess
import time
from contextlib import contextmanager, suppress
from http.client import HTTPConnection

import pytest
from commands import ROOT
from launching import ENVIRONMENT, free_port, running
from tiny import tiny_lm
from transformers import AutoTokenizer

from thinktwice.lm.sources import POCKET_FOLDER

PEERS = ROOT / "benchmarks/.peers"
VLLM = ENVIRONMENT | {
    "VLLM_HOST_IP": "127.0.0.1",
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_CPU_KVCACHE_SPACE": "1",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    "PATH": os.pathsep.join([str(PEERS / "vllm/bin"), os.environ["PATH"]]),
}


def save_model(folder, seed=0):
    """Random weights, in the smallest shape that every engine takes."""
    tokenizer = AutoTokenizer.from_pretrained(POCKET_FOLDER)
    shape = {"hidden_size": 128, "intermediate_size": 128, "head_dim": 32, "bos_token_id": 0}
    lm = tiny_lm(seed=seed, tokenizer=tokenizer, initializer_range=0.12, **shape)
    lm.model.generation_config.update(do_sample=True, top_k=2)  # No engine may pick these up.
    lm.model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def require(peer):
    if not (PEERS / peer).exists():
        pytest.skip(f"{peer} is not installed: see benchmarks/speed/install_peers.sh")


def with_vllm():
    """Variables under which this Python imports the CPU build of vLLM, after its own packages."""
    require("vllm")
    paths = [ROOT / "tests", *site.getsitepackages(), *PEERS.glob("vllm/lib/*/site-packages")]
    return VLLM | {"PYTHONPATH": os.pathsep.join(map(str, paths))}


def llama_cpp_server(folder):
    require("llama.cpp")
    converter, weights = ROOT / "benchmarks/speed/to_gguf.py", folder.with_suffix(".gguf")
    subprocess.run([PEERS / "gguf/bin/python", converter, folder, "f32", weights], check=True)
    options = "--threads 1 --parallel 4 --ctx-size 2048 --flash-attn off --cache-ram 0 --no-ui"
    options += " --offline --cache-type-k f32 --cache-type-v f32 --chat-template chatml"
    return _serving([PEERS / "llama.cpp/bin/llama-server", "--model", weights, *options.split()])


def vllm_server(folder):
    require("vllm")
    options = "--dtype float32 --enforce-eager --max-model-len 512 --generation-config vllm"
    # `vllm serve` looks for a package called vllm, and the CPU build has another name.
    command = [PEERS / "vllm/bin/python", "-m", "vllm.entrypoints.openai.api_server"]
    command += ["--model", folder, *options.split()]
    return _serving(command, env=VLLM | {"PYTHONPATH": ""})


@contextmanager
def _serving(command, **options):
    """Yields the server's address once it answers."""
    port = free_port()
    with running([*command, "--host", "127.0.0.1", "--port", port], **options) as server:
        deadline = time.monotonic() + 900
        while not _is_ready(port):
            assert server.poll() is None and time.monotonic() < deadline, "it did not start"
            time.sleep(0.5)
        yield f"http://127.0.0.1:{port}/v1"


def _is_ready(port):
    with suppress(OSError):
        connection = HTTPConnection("127.0.0.1", port, timeout=30)
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False
