"""vLLM's CPU build. This runs in vLLM's own environment."""

import os
import sys
from importlib.metadata import version

from benchmarks.speed.engines import PEERS
from benchmarks.speed.job import Ids, Job, Stopwatch

# vLLM asks for this allocator and this OpenMP in the processes that it starts.
PRELOAD = [PEERS / "tcmalloc/lib/libtcmalloc_minimal.so.4", PEERS / "vllm/lib/libiomp5.so"]


class VLLM:
    def __init__(self, job: Job) -> None:
        cores = sorted(os.sched_getaffinity(0))[: job.threads]
        os.environ.update(
            VLLM_HOST_IP="127.0.0.1",
            GLOO_SOCKET_IFNAME="lo",
            VLLM_NO_USAGE_STATS="1",
            VLLM_CPU_KVCACHE_SPACE="6",
            VLLM_CPU_OMP_THREADS_BIND=",".join(map(str, cores)),
            VLLM_CPU_NUM_OF_RESERVED_CPU="0",
            LD_PRELOAD=":".join(str(path) for path in PRELOAD if path.exists()),
            # Its compiler looks for programs that were installed beside this Python.
            PATH=os.pathsep.join([f"{sys.prefix}/bin", os.environ["PATH"]]),
        )
        from vllm import LLM  # It reads those variables on import.

        self.llm = LLM(
            job.folder,
            dtype=job.dtype,
            max_model_len=max(512, job.longest + 1),  # One length lets it reuse what it compiled.
            max_num_seqs=256,
            block_size=job.options["block_size"],
            enforce_eager=not job.options["compile"],
            enable_prefix_caching=True,
            generation_config="vllm",  # Not the checkpoint's sampling defaults.
            seed=0,
        )

    def sample(self, job: Job, clock: Stopwatch) -> list[Ids]:
        from vllm import SamplingParams

        forks = job.samples if job.temperature else 1  # It refuses several greedy samples.
        settings = SamplingParams(
            n=forks,
            temperature=job.temperature,
            max_tokens=job.max_tokens,
            stop_token_ids=job.end_ids,
            detokenize=False,
        )
        prompts = [
            {"prompt_token_ids": p} for p in job.prompts for _ in range(job.samples // forks)
        ]
        with clock:
            results = self.llm.generate(prompts, settings, use_tqdm=False)
        return [list(output.token_ids) for result in results for output in result.outputs]

    def versions(self) -> dict[str, str]:
        return {name: version(name) for name in ("vllm-cpu", "torch")}

    def close(self) -> None:
        self.llm.llm_engine.engine_core.shutdown()
