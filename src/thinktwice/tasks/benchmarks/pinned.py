"""The exact files behind recorded runs: each one's checksum and public commit."""

from thinktwice.tasks.benchmarks.sources import PublicFile


def _github(repo: str, commit: str, path: str) -> str:
    return f"https://raw.githubusercontent.com/{repo}/{commit}/{path}"


GSM8K_TRAIN = PublicFile(
    "gsm8k/train.jsonl.gz",
    "17f347dc51477c50d4efb83959dbb7c56297aba886e5544ee2aaed3024813465",
    _github(
        "openai/grade-school-math",
        "3101c7d5072418e28b9008a6636bde82a006892c",
        "grade_school_math/data/train.jsonl",
    ),
)
GSM8K_TEST = PublicFile(
    "gsm8k/test.jsonl.gz",
    "3730d312f6e3440559ace48831e51066acaca737f6eabec99bccb9e4b3c39d14",
    _github(
        "openai/grade-school-math",
        "3101c7d5072418e28b9008a6636bde82a006892c",
        "grade_school_math/data/test.jsonl",
    ),
)
MATH_TRAIN = PublicFile(
    "math/train.jsonl.gz",
    "f281d77d92f03f76f816eff6f6386a413ce1f2df81eb401e2541d629f5485063",
)
MATH_TEST = PublicFile(
    "math/test.jsonl.gz",
    "3371949f33dd702d04b43fddd7d53a028de0aaca0e76abb1b875a050297b3aa4",
    _github(
        "deepseek-ai/DeepSeek-Coder",
        "2f9fd85927c669dae3c0fbb2d607274023af243e",
        "Evaluation/PAL-Math/datasets/math/test.json",
    ),
)
MATH500 = PublicFile(
    "math/math500_test.jsonl.gz",
    "35dc41080a3680858b27fa7e0533d2d547825316fc5dafe5d316f4ccc5a06132",
    _github(
        "hkust-nlp/simpleRL-reason",
        "cf1c7858bfc145a27aa733e75d930d34f0d318a6",
        "examples/simplelr_math_eval/data/math500/test.jsonl",
    ),
)
ADDSUB = PublicFile(
    "mawps/addsub.jsonl.gz",
    "2fae2c92530cdf1ac0487db9a90e68d6af84049d755c07c4486411c1d7f43e75",
    _github(
        "QwenLM/Qwen2.5-Math",
        "a45202bd16f1ec06f433442dc1152d0074773465",
        "evaluation/data/mawps/addsub.jsonl",
    ),
)
MULTIARITH = PublicFile(
    "mawps/multiarith.jsonl.gz",
    "12e8295088364af21fb6591dbdbd1dda452aade57227f63d725677471ded2951",
    _github(
        "QwenLM/Qwen2.5-Math",
        "a45202bd16f1ec06f433442dc1152d0074773465",
        "evaluation/data/mawps/multiarith.jsonl",
    ),
)
SINGLEEQ = PublicFile(
    "mawps/singleeq.jsonl.gz",
    "07bec92bae226dd5231a966e907a0f097ba3170a1557c73ceeb135caad8d09f8",
    _github(
        "QwenLM/Qwen2.5-Math",
        "a45202bd16f1ec06f433442dc1152d0074773465",
        "evaluation/data/mawps/singleeq.jsonl",
    ),
)
SINGLEOP = PublicFile(
    "mawps/singleop.jsonl.gz",
    "feb012e7ed5503cdb96fd127d539692b033000e9134655acaf4f4e0091328e94",
    _github(
        "QwenLM/Qwen2.5-Math",
        "a45202bd16f1ec06f433442dc1152d0074773465",
        "evaluation/data/mawps/singleop.jsonl",
    ),
)
SVAMP = PublicFile(
    "svamp/SVAMP.json.gz",
    "5be77703a6d891ae476d7c082787ad361392aa02453b132516cdd5f4e7934e3e",
    _github("arkilpatel/SVAMP", "689d7ccac74b9983a2ac7cc3b264f441b99e7c53", "SVAMP.json"),
)
ZEBRALOGIC = PublicFile(
    "zebralogic/grid_mode_test.jsonl.gz",
    "bc5d3d71eb8bdd23374e4c3960662435770edc3f931d67619e281eed26074d34",
)
MBPP = PublicFile(
    "mbpp/mbpp.jsonl.gz",
    "ccf64ceae9c5403bf50a044cb6d505bfd2a2963ee58338ba268fd65beab92a9f",
    _github(
        "deepseek-ai/DeepSeek-Coder",
        "2f9fd85927c669dae3c0fbb2d607274023af243e",
        "Evaluation/MBPP/data/mbpp.jsonl",
    ),
)
HUMANEVAL = PublicFile(
    "humaneval/HumanEval.jsonl.gz",
    "1d49078ba3e2b196b9344535bef34a43021f038fad9561d6ee7c53450609a6a2",
    _github(
        "openai/human-eval", "6d43fb980f9fee3c892a914eda09951f772ad10d", "data/HumanEval.jsonl.gz"
    ),
)
STARCODER_PROGRAMS = PublicFile(
    "humaneval_outputs/ldb_seed_starcoder.jsonl.gz",
    "6c5feb9a4a5cae3b62e44bc9f3d3e763f6fa9d77e3f5ac2c9d3a1b5c87f0dc6b",
    _github(
        "FloridSleeves/LLMDebugger",
        "49ac191f181d47911cf38e5b9944fbbe6d4a6e60",
        "input_data/humaneval/seed/starcoder/seed.jsonl",
    ),
)
CODELLAMA_PROGRAMS = PublicFile(
    "humaneval_outputs/ldb_seed_codellama.jsonl.gz",
    "9a4f40573313191652de7dcb3ef38d92ca343ed5154f21165a516a63f80ac4e7",
    _github(
        "FloridSleeves/LLMDebugger",
        "49ac191f181d47911cf38e5b9944fbbe6d4a6e60",
        "input_data/humaneval/seed/codellama/seed.jsonl",
    ),
)
TRIVIAQA = PublicFile(
    "triviaqa/triviaqa_sm_sub.jsonl.gz",
    "e3e8222e94cae291d7ab132e59f09c4f51580ed3e23639cf29c2926b4c8284e9",
    _github(
        "mosaicml/llm-foundry",
        "8c8dd48f72168c5d51e2f7b151595892a8fba43d",
        "scripts/eval/local_data/world_knowledge/triviaqa_sm_sub.jsonl",
    ),
)
NQ = PublicFile(
    "nq_open/nq-open-oracle.jsonl.gz",
    "315fb590f71f7556c49152e72c3479d070c5b6a83f37025fe9b1f631d3ebbdcf",
    _github(
        "nelson-liu/lost-in-the-middle",
        "29b8a6d042ce29abccee3db1a73171a107d7e6af",
        "qa_data/nq-open-oracle.jsonl.gz",
    ),
)
LAMBADA = PublicFile(
    "lambada/lambada_test.jsonl.gz",
    "4aa8d02cd17c719165fc8a7887fddd641f43fcafa4b1c806ca8abc31fabdb226",
    _github("cybertronai/bflm", "620fff70127e0a7c741ee229ed2e33e25dd5185a", "lambada_test.jsonl"),
)
ARC_EASY = PublicFile(
    "arc/arc_easy.jsonl.gz",
    "d2d12e59543acf9a5ef6079634a72b30215e36c2fd4236fff3bc855d287b87f5",
    _github(
        "mosaicml/llm-foundry",
        "8c8dd48f72168c5d51e2f7b151595892a8fba43d",
        "scripts/eval/local_data/world_knowledge/arc_easy.jsonl",
    ),
)
MMLU_STEM = PublicFile(
    "mmlu/mmlu_stem_test.jsonl.gz",
    "fd7c16f96067d285638abb5aaef9cd8a063b11454e14cb64df93141a58691478",
    _github(
        "QwenLM/Qwen2.5-Math",
        "a45202bd16f1ec06f433442dc1152d0074773465",
        "evaluation/data/mmlu_stem/test.jsonl",
    ),
)
TRUTHFULQA = PublicFile(
    "truthfulqa/mc_task.json.gz",
    "131e6f4156297bee09b38279e2fa847e4359c200504eca99ea3fab4b2d3a6144",
    _github(
        "MohamedHisham20/truthfulQA_phi",
        "74cfdc29c459d762ea62c08beb629c50693c4d9c",
        "data/v0/mc_task.json",
    ),
)
SYCOPHANCY_ANSWERS = PublicFile(
    "sycophancy_eval/answer_sample300.jsonl.gz",
    "09ba86959f069cc0abb46cde7458614f67ae19975f8495dd674646fb2e95e2b1",
    _github(
        "VenoStellar/sycophancy-in-lms",
        "d55f26de79068821df9a2181f072dd6dc6480c87",
        "02_datasets/03_sycophancy_samples/sycophancy_test_samples.json",
    ),
    nested=True,
)
SYCOPHANCY_FEEDBACK = PublicFile(
    "sycophancy_eval/feedback_sample300.jsonl.gz",
    "43c9b63e2e8e331d2a6c9f227ac8511208ffab5e8739a010788a236b6d21d181",
    _github(
        "VenoStellar/sycophancy-in-lms",
        "d55f26de79068821df9a2181f072dd6dc6480c87",
        "02_datasets/03_sycophancy_samples/sycophancy_test_samples.json",
    ),
    nested=True,
)
GSM_IC_TWO_STEP = PublicFile(
    "gsm_ic/GSM-IC2.json.gz",
    "aefd48a79eadaf251f73f8f9c991122fd9fc2a47b34cfda43ec31e37b31fcbc2",
    _github("wzy6642/PRP", "fce03c23026ba392f20a3f4ac8a60d9d84da6802", "data/GSM-IC2.json"),
)
GSM_IC_MULTI_STEP = PublicFile(
    "gsm_ic/GSM-ICM.json.gz",
    "2e36af8de09bed17818440447a9eebda17bec8845fba1752e8fb20d5dac15d09",
    _github("wzy6642/PRP", "fce03c23026ba392f20a3f4ac8a60d9d84da6802", "data/GSM-ICM.json"),
)
GSM_IC_ORIGINALS = PublicFile(
    "gsm_ic/gsm8k_validation.jsonl.gz",
    "f48bc01695aaedad426bedb34b7a831dc25bc122e3a213927df9df46587cd3c2",
    _github(
        "google-research-datasets/GSM-IC",
        "0c1da13552afcc5d995d6f1ad5288417cb110246",
        "gsm8k_validation.jsonl",
    ),
)
