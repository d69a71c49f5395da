"""TRL's stock trainers, changed only to take token ids in place of text."""

import math
import tempfile
from dataclasses import replace
from importlib.metadata import version
from typing import Any

from datasets import Dataset
from transformers import AutoTokenizer
from trl import DPOConfig, DPOTrainer, RLOOConfig, RLOOTrainer

from benchmarks.speed.engines.transformers import Generate
from benchmarks.speed.job import (
    KL_BETA,
    LEARNING_RATE,
    PREFERENCE_BETA,
    Ids,
    Job,
    Stopwatch,
    reward,
)


class TRL(Generate):
    def __init__(self, job: Job) -> None:
        # As in thinktwice, the weights are float32 and half precision comes from autocast.
        super().__init__(replace(job, dtype="float32"))
        self.tokenizer = AutoTokenizer.from_pretrained(job.folder)
        self.scratch = tempfile.TemporaryDirectory()

    def arguments(self, job: Job, rows: int) -> dict[str, Any]:
        """Settings for steps of `rows` examples, in passes of up to the tuned size."""
        micro_batch = math.gcd(rows, job.options["micro_batch"])
        return {
            "output_dir": self.scratch.name,
            "per_device_train_batch_size": micro_batch,
            "gradient_accumulation_steps": rows // micro_batch,
            "max_steps": job.steps,
            "learning_rate": LEARNING_RATE,
            "lr_scheduler_type": "constant",
            "optim": "adamw_torch_fused",
            "use_cpu": True,
            "bf16": job.dtype == "bfloat16",
            "activation_checkpointing": False,
            # Its default pads to a multiple of 128 for the sake of GPU kernels.
            "pad_to_multiple_of": job.options.get("pad_to"),
            "save_strategy": "no",
            "logging_strategy": "no",
            "disable_tqdm": True,
        }

    def versions(self) -> dict[str, str]:
        return super().versions() | {"trl": version("trl")}

    def close(self) -> None:
        self.scratch.cleanup()


class DPO(TRL):
    def prefer(self, job: Job, clock: Stopwatch) -> list[list[float] | None]:
        class Trainer(DPOTrainer):
            def _prepare_dataset(self, dataset: Dataset, *_: Any, **__: Any) -> Dataset:
                return dataset

            def _precompute_ref_logps(self, *args: Any, **kwargs: Any) -> Dataset:
                with clock:  # The reference pass counts, though the constructor runs it.
                    return super()._precompute_ref_logps(*args, **kwargs)

        rows = [
            {"prompt_ids": prompt, "chosen_ids": chosen, "rejected_ids": rejected}
            for prompt, (chosen, rejected) in zip(job.prompts, job.pairs, strict=True)
        ]
        precompute = job.options["precompute_reference"]
        config = DPOConfig(
            **self.arguments(job, job.batch_size),
            beta=PREFERENCE_BETA,
            loss_type=["sigmoid", "sft"],  # The nearest that it has to ScPO's loss.
            precompute_ref_log_probs=precompute,
            max_length=None,
        )
        trainer = Trainer(
            self.model,
            args=config,
            train_dataset=Dataset.from_list(rows),
            processing_class=self.tokenizer,
        )
        with clock:
            trainer.train()
        return [
            [row["ref_chosen_logps"], row["ref_rejected_logps"]] if precompute else None
            for row in trainer.train_dataset
        ]


class RLOO(TRL):
    def reinforce(self, job: Job, clock: Stopwatch) -> list[Ids]:
        answers: list[Ids] = []

        class Trainer(RLOOTrainer):
            def _tokenize_prompts(self, prompts: list[str]) -> tuple[list[Ids], None]:
                return [job.prompts[int(number)] for number in prompts], None

        def score(completion_ids: list[Ids], **_: Any) -> list[float]:
            answers.extend(completion_ids)
            return [reward(answer) for answer in completion_ids]

        rows = job.batch_size * job.samples
        config = RLOOConfig(
            **self.arguments(job, rows),
            beta=KL_BETA,
            num_generations=job.samples,
            max_completion_length=job.max_tokens,
            temperature=job.temperature,
            top_k=0,
            top_p=1.0,
            use_transformers_continuous_batching=job.options["continuous_batching"],
            transformers_continuous_batching_config={
                "page_size": 16,
                "max_batch_tokens": 256,
                "num_blocks": 2 * rows * (job.longest // 16 + 2),
            },
        )
        trainer = Trainer(
            self.model,
            reward_funcs=score,
            args=config,
            train_dataset=Dataset.from_dict({"prompt": list(map(str, range(len(job.prompts))))}),
            processing_class=self.tokenizer,
        )
        with clock:
            trainer.train()
        return answers
