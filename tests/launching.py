"""Start two processes on the CPU, which talk only on loopback."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

ENVIRONMENT = os.environ | {
    "PYTHONPATH": str(Path(__file__).parent),
    "CUDA_VISIBLE_DEVICES": "",
    "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    "OMP_NUM_THREADS": "1",
    "HF_HUB_OFFLINE": "1",
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running(command, **options):
    with subprocess.Popen(list(map(str, command)), **{"env": ENVIRONMENT} | options) as process:
        try:
            yield process
        finally:
            process.terminate()  # Unlike a kill, this lets it stop its workers.


def torchrun(*arguments, python=sys.executable, **options):
    launch = [python, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    launch += ["--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    return running([*launch, *arguments], **options)
