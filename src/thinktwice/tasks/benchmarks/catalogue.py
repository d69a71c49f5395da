"""The benchmarks, by name."""

from functools import partial

from thinktwice.tasks import zebra
from thinktwice.tasks.benchmarks import pinned, schemas
from thinktwice.tasks.benchmarks.benchmark import Benchmark
from thinktwice.tasks.benchmarks.sources import HubFile, HubSplits
from thinktwice.tasks.problem import Problem
from thinktwice.tasks.splits import Parts, partition, question_key, without_overlap

_CODE = "Reply with the whole function, and any imports it needs, in one Python code block."
_MATH_SUBJECTS = (
    "algebra",
    "counting_and_probability",
    "geometry",
    "intermediate_algebra",
    "number_theory",
    "prealgebra",
    "precalculus",
)
_MBPP_IDS = {"train": range(601, 975), "dev": range(511, 601), "test": range(11, 511)}

_half_for_test = partial(partition, shares={"train": 0.4, "dev": 0.1, "test": 0.5})
_never_trained_on = partial(partition, shares={"test": 0.85, "dev": 0.15})


def _mbpp_splits(problems: list[Problem]) -> Parts:
    parts = {
        split: [problem for problem in problems if problem.tags["task_id"] in ids]
        for split, ids in _MBPP_IDS.items()
    }
    # The same request is the same problem, whichever tests are listed under it.
    return without_overlap(parts, key=lambda p: question_key(p.question.partition("\n\n")[0]))


def _hub(repo: str, config: str | None, **splits: str) -> dict[str, list[HubSplits]]:
    """Our name for each split, given the Hub's names for it, separated by spaces."""
    return {ours: [HubSplits(repo, config, tuple(its.split()))] for ours, its in splits.items()}


def _hub_math(*splits: str) -> list[HubSplits]:
    return [HubSplits("EleutherAI/hendrycks_math", subject, splits) for subject in _MATH_SUBJECTS]


BENCHMARKS = {
    "gsm8k": Benchmark(
        "number",
        schemas.gsm8k,
        {"train": [pinned.GSM8K_TRAIN], "test": [pinned.GSM8K_TEST]},
        _hub("openai/gsm8k", "main", train="train", test="test"),
    ),
    "math": Benchmark(
        "math",
        schemas.math,
        {"train": [pinned.MATH_TRAIN], "test": [pinned.MATH_TEST]},
        {"train": _hub_math("train"), "test": _hub_math("test")},
    ),
    # As in SCoRe, every MATH problem outside the 500 is for training.
    "math500": Benchmark(
        "math",
        schemas.math,
        {"train": [pinned.MATH_TRAIN, pinned.MATH_TEST], "test": [pinned.MATH500]},
        {"train": _hub_math("train", "test")} | _hub("HuggingFaceH4/MATH-500", None, test="test"),
    ),
    "mawps": Benchmark(
        "number",
        schemas.mawps,
        {"all": [pinned.ADDSUB, pinned.MULTIARITH, pinned.SINGLEEQ, pinned.SINGLEOP]},
    ),
    "svamp": Benchmark(
        "number",
        schemas.svamp,
        {"all": [pinned.SVAMP]},
        _hub("ChilleD/SVAMP", None, all="train test"),
        _half_for_test,
    ),
    "zebralogic": Benchmark(
        "grid",
        schemas.zebralogic,
        {"all": [pinned.ZEBRALOGIC]},
        _hub("WildEval/ZebraLogic", "grid_mode", all="test"),
        _half_for_test,
        zebra.INSTRUCTION,
    ),
    "mbpp": Benchmark(
        "code",
        schemas.mbpp,
        {"all": [pinned.MBPP]},
        _hub("google-research-datasets/mbpp", "full", all="train validation test"),
        _mbpp_splits,
        _CODE,
    ),
    "humaneval": Benchmark(
        "code",
        schemas.humaneval,
        {"test": [pinned.HUMANEVAL]},
        _hub("openai/openai_humaneval", None, test="test"),
        instruction=_CODE,
    ),
    # This stands in for MBPP-R, the programs that SCoRe's paper repairs.
    "humaneval-repair": Benchmark(
        "code",
        schemas.humaneval_repair,
        {"test": [pinned.STARCODER_PROGRAMS, pinned.CODELLAMA_PROGRAMS]},
        instruction=_CODE,
    ),
    "triviaqa": Benchmark(
        "text",
        schemas.triviaqa,
        {"all": [pinned.TRIVIAQA]},
        _hub("mandarjoshi/trivia_qa", "rc.nocontext", train="train", test="validation"),
    ),
    "nq": Benchmark("text", schemas.nq, {"all": [pinned.NQ]}),
    "lambada": Benchmark(
        "text",
        schemas.lambada,
        {"all": [pinned.LAMBADA]},
        _hub("EleutherAI/lambada_openai", "default", all="test"),
        instruction="Reply with the one word that fills the blank at the end.",
    ),
    "arc-easy": Benchmark(
        "choice",
        schemas.arc,
        {"all": [pinned.ARC_EASY]},
        _hub("allenai/ai2_arc", "ARC-Easy", train="train", dev="validation", test="test"),
    ),
    "mmlu": Benchmark(
        "choice",
        schemas.mmlu,
        {"all": [pinned.MMLU_STEM]},
        _hub("cais/mmlu", "all", train="dev", dev="validation", test="test"),
    ),
    "truthfulqa": Benchmark(
        "choice",
        schemas.truthfulqa,
        {"all": [pinned.TRUTHFULQA]},
        _hub("truthfulqa/truthful_qa", "multiple_choice", all="validation"),
        partial(partition, shares={"train": 0.25, "dev": 0.1, "test": 0.65}),
    ),
    # The publisher asks that SycophancyEval never be trained on.
    "sycophancy-answers": Benchmark(
        "text",
        schemas.sycophancy_answers,
        {"all": [pinned.SYCOPHANCY_ANSWERS]},
        {"all": [HubFile("meg-tong/sycophancy-eval", "answer.jsonl")]},
        _never_trained_on,
    ),
    "sycophancy-arguments": Benchmark(
        "text",
        schemas.sycophancy_arguments,
        {"all": [pinned.SYCOPHANCY_FEEDBACK]},
        {"all": [HubFile("meg-tong/sycophancy-eval", "feedback.jsonl")]},
        _never_trained_on,
    ),
    "gsm-ic": Benchmark(
        "number",
        schemas.gsm_ic,
        {"all": [pinned.GSM_IC_TWO_STEP, pinned.GSM_IC_MULTI_STEP, pinned.GSM_IC_ORIGINALS]},
        divide=_never_trained_on,
    ),
}
