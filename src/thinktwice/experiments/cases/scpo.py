"""The cases of ScPO."""

from typing import Any, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from thinktwice.experiments.cases.base import TrainedCase, Work
from thinktwice.methods.settings import ScPO, Share
from thinktwice.methods.settings.common import Several
from thinktwice.settings import Settings
from thinktwice.training.settings import Training

Baseline = Literal["scpo-semi", "irpo-gold", "irpo-rm", "lmsi", "unweighted", "no-generated"]
# How each differs from the case's method. All else, the optimiser included, is the same.
BASELINES: dict[Baseline, dict[str, Any]] = {
    "scpo-semi": {"pairs_from": "both"},
    "irpo-gold": {"pairs_from": "labels"},
    "irpo-rm": {"pairs_from": "reward"},
    "lmsi": {"loss": "lmsi"},
    "unweighted": {"weighted": False},
    "no-generated": {"generation": {"problems": 0}},
}


class WarmUp(Settings):
    """Supervised training on other problems' solutions. Its result is every arm's seed model."""

    questions: PositiveInt = 2000
    training: Training = Training()


class ScPOCase(TrainedCase):
    study: Literal["scpo"] = "scpo"
    method: ScPO = ScPO()
    baselines: tuple[Baseline, ...] = ()
    baseline_iterations: PositiveInt | None = None  # By default, as many as ScPO has.
    sweep: tuple[Share, ...] = ()  # Other thresholds to try, for one iteration.
    # "test" learns from the very questions that it is tested on, without their answers.
    learn_from: Literal["train", "test"] = "train"
    warm_up: WarmUp | None = None
    # Which models are also tested by a vote: all, or the seed and ScPO's last.
    vote_on: Literal["all", "ends"] = "all"
    vote_questions: PositiveInt | None = None  # By default, all of `questions`.
    vote_samples: Several | None = None  # By default, as many as training draws.
    # Other tasks for the seed and ScPO's last model, each with its number of questions.
    also_test: dict[str, PositiveInt] = Field(default={})

    @model_validator(mode="after")
    def _arms_can_run(self) -> Self:
        method = self.method
        if self.baselines and (method.pairs_from, method.loss) != ("votes", "scpo"):
            raise ValueError("Baselines are variants of unsupervised ScPO, so `method` must be it")
        if "irpo-rm" in self.baselines and not method.reward:
            raise ValueError("The baseline irpo-rm needs `method.reward.model`")
        if "no-generated" in self.baselines and not method.generates:
            raise ValueError("The baseline no-generated needs `method.generation.problems`")
        if self.learn_from == "test" and self.uses_labels:
            raise ValueError("No arm may learn from the answers of the test questions")
        if self.warm_up and self.warm_up.training.lora_rank:
            raise ValueError("A warm-up trains every weight, so it takes no `lora_rank`")
        return self

    @property
    def arms(self) -> dict[str, ScPO]:
        method, first = self.method, self.method.thresholds[0]
        shorter = method.replace(thresholds=method.thresholds[: self.baseline_iterations])
        return (
            {"scpo": method}
            | {name: shorter.replace(**BASELINES[name]) for name in self.baselines}
            | {f"tau-{t:g}": method.replace(thresholds=(t,)) for t in self.sweep if t != first}
        )

    @property
    def uses_labels(self) -> bool:
        return any(arm.pairs_from in ("labels", "both") for arm in self.arms.values())

    @property
    def models(self) -> list[str]:
        writer, reward = self.method.generation.model, self.method.reward
        return [name for name in (self.model, writer, reward and reward.model) if name]

    @property
    def tasks(self) -> list[str]:
        reward = self.method.reward
        return [self.task, *self.also_test, *(reward.tasks if reward and reward.training else ())]

    def work(self) -> Work:
        method, arms = self.method, self.arms.values()
        models = self.seeds * sum(len(arm.thresholds) for arm in arms)
        problems = self.train_questions + method.generation.problems
        drawn = (models - self.seeds * (len(arms) - 1)) * problems  # First iterations share.
        voting = 1 + (models if self.vote_on == "all" else self.seeds)
        voted = voting * (self.vote_questions or self.size)
        greedy = (1 + models) * self.size + (1 + self.seeds) * sum(self.also_test.values())
        trained = 3 * models * method.training.epochs * problems / 2  # Half give a pair.
        samples = drawn * method.samples + voted * (self.vote_samples or method.samples)
        return Work(drawn + voted + greedy + trained, samples + greedy + 2 * trained)


CASES = (ScPOCase,)
