"""P(IK) (arXiv 2207.05221): from the question alone, how likely is a right answer?"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import torch
import torch.nn.functional as F
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from thinktwice.errors import ThinktwiceError
from thinktwice.lm import LocalLM, Prompt, Tokens, load, scoring
from thinktwice.lm.local import unwrap
from thinktwice.lm.sources import find_model, local_folder
from thinktwice.methods.prompting import Format
from thinktwice.methods.settings import PIK
from thinktwice.runs import Row
from thinktwice.training.policy import HEAD_FILE, make_trainable, saving_model
from thinktwice.training.trainer import TreeTrainer

PENALTIES = (100.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.01)
FOLDS = 4
FAVOUR = 10.0


def pik_loss(logits: Tensor, share_right: Tensor) -> Tensor:
    """Cross-entropy against the share of right samples.

    The paper trains on one hard-labelled copy of the question per sample. This is their mean.
    """
    return -share_right * F.logsigmoid(logits) - (1 - share_right) * F.logsigmoid(-logits)


class Reader:
    """The hidden state at the last token of each prompt, remembered."""

    def __init__(self, lm: LocalLM) -> None:
        self.lm, self.seen = lm, dict[Tokens, Tensor]()

    def __call__(self, prompts: Sequence[Prompt]) -> Tensor:
        encoded = self.lm.encode(prompts)
        if new := [ids for ids in dict.fromkeys(encoded) if ids not in self.seen]:
            self.seen.update(zip(new, self.lm.hidden_states(new), strict=True))
        return torch.stack([self.seen[ids] for ids in encoded])


@torch.no_grad()
def with_confidence(lm: LocalLM, states: Tensor) -> Tensor:
    """Append the entropy and the top probability of the next token.

    Both follow from the state, but not linearly, so a linear head could not work them out.
    """
    output, columns = unwrap(lm.model).get_output_embeddings(), []
    for chunk in states.split(256):
        p = output(chunk.to(output.weight.dtype)).float().softmax(-1)
        columns.append(torch.stack([torch.special.entr(p).sum(-1), p.amax(-1)], dim=-1))
    return torch.cat([states, torch.cat(columns)], dim=-1)


@dataclass
class Knower:
    """A model with a value head, and the prompt format that the head was trained on."""

    lm: LocalLM
    head: nn.Linear
    format: Format
    reader: Reader | None = None  # Shared by heads on one frozen model, to run each prompt once.

    def p_ik(
        self, questions: Sequence[str], backgrounds: Sequence[str] | None = None
    ) -> list[float]:
        """The head's reading at the last token of each prompt, before any answer."""
        passages = backgrounds or [""] * len(questions)
        if isinstance(questions, str) or len(passages) != len(questions):
            raise ThinktwiceError(
                "Pass a list of questions, and a background for each or for none."
            )
        prompts = [self.format.prompt(*pair) for pair in zip(questions, passages, strict=True)]
        return self.of_prompts(prompts)

    def of_prompts(self, prompts: Sequence[Prompt]) -> list[float]:
        return self._read((self.reader or Reader(self.lm))(prompts)) if prompts else []

    def by_token(self, prompt: Prompt) -> list[float]:
        return self._read(self.lm.hidden_states([prompt], every_token=True)[0])

    def save(self, folder: str | Path) -> None:
        with saving_model(self.lm, Path(folder)) as draft:
            notes = {"prompt_format": json.dumps(asdict(self.format))}
            save_file(self.head.state_dict(), draft / HEAD_FILE, notes)

    @classmethod
    def load(cls, model: str | Path, lm: LocalLM | None = None) -> Self:
        """Load what `save` wrote. Pass `lm` if the model itself is loaded already."""
        path = find_model(str(model)) / HEAD_FILE
        if not path.exists():
            raise ThinktwiceError(
                f"{model} has no P(IK) head. Make one with `thinktwice train pik`."
            )
        lm = lm or load(model)
        with safe_open(path, "pt") as file:
            head = _linear(file.get_tensor("weight")[0], file.get_tensor("bias"))
            stored = json.loads(file.metadata()["prompt_format"])
        lists = {"examples": tuple(map(tuple, stored["examples"])), "stop": tuple(stored["stop"])}
        return cls(lm, head.to(lm.model.device), Format(**stored | lists))

    @torch.no_grad()
    def _read(self, states: Tensor) -> list[float]:
        if self.head.in_features > states.shape[1]:
            states = with_confidence(self.lm, states)
        return torch.sigmoid(self.head(states)[:, 0].cpu().double()).tolist()


def has_head(lm: LocalLM) -> bool:
    """Whether the model was loaded from a folder that `Knower.save` wrote."""
    folder = local_folder(lm.source) if lm.source else None
    return folder is not None and (folder / HEAD_FILE).exists()


def train(
    lm: LocalLM,
    format: Format,
    questions: Sequence[str],
    share_right: Sequence[float],
    settings: PIK,
    seed: int = 0,
    checkpoint: Path | None = None,
    *,
    others: Sequence[tuple[Prompt, float]] = (),
    reader: Reader | None = None,
) -> tuple[Knower, list[Row]]:
    """Fit a head on the frozen model, then train the two together if the settings ask for it.

    `others` are labelled prompts of other formats, for training on a mixture of tasks.
    """
    if len(questions) < 2 * FOLDS:
        raise ThinktwiceError(f"P(IK) needs {2 * FOLDS} training questions, not {len(questions)}.")
    if len(share_right) != len(questions) or not all(0 <= share <= 1 for share in share_right):
        raise ThinktwiceError("P(IK) needs each question's share of right answers, from 0 to 1.")
    prompts = lm.encode([*map(format.prompt, questions), *(prompt for prompt, _ in others)])
    labels = [*share_right, *(share for _, share in others)]
    states = (reader or Reader(lm))(prompts)
    head, history = fit_reading(lm, states, torch.tensor(labels, dtype=torch.float32), settings)
    knower = Knower(lm, head.to(lm.model.device), format, reader)
    if settings.model == "trained":
        knower.reader, examples = None, list(zip(prompts, labels, strict=True))
        make_trainable(lm, settings.training.lora_rank, seed)
        unwrap(lm.model).value_head = knower.head  # Trained and checkpointed with the model.
        try:
            history = PIKTrainer(lm, examples, settings.training, seed, checkpoint).fit("P(IK)")
        finally:
            del unwrap(lm.model).value_head
    return knower, history


def fit_reading(
    lm: LocalLM, states: Tensor, share_right: Tensor, settings: PIK
) -> tuple[nn.Linear, list[Row]]:
    """A head for what the settings say that it reads."""
    inputs = states if settings.reads == "state" else with_confidence(lm, states)
    return fit_head(inputs.cpu(), share_right, favoured=inputs.shape[1] - states.shape[1])


def fit_head(states: Tensor, share_right: Tensor, favoured: int = 0) -> tuple[nn.Linear, list[Row]]:
    """Logistic regression, with its penalty chosen by cross-validation on these questions.

    The last `favoured` columns are hardly penalised, or the many others would drown them.
    """
    mean, spread = states.mean(0), states.std(0) + 1e-3
    spread[len(spread) - favoured :] /= FAVOUR
    x, fold = (states - mean) / spread, torch.arange(len(states)) % FOLDS

    def held_out_loss(penalty: float) -> float:
        total = 0.0
        for held in (fold == number for number in range(FOLDS)):
            weight, bias, _ = _regress(x[~held], share_right[~held], penalty)
            total += pik_loss(x[held] @ weight + bias, share_right[held]).sum().item()
        return total

    weight, bias, losses = _regress(x, share_right, min(PENALTIES, key=held_out_loss))
    history = [{"step": step, "loss": loss} for step, loss in enumerate(losses, 1)]
    return _linear(weight / spread, bias - (weight * mean / spread).sum()), history


@torch.enable_grad()
def _regress(x: Tensor, targets: Tensor, penalty: float) -> tuple[Tensor, Tensor, list[float]]:
    weight, bias = (torch.zeros(size, requires_grad=True) for size in (x.shape[1], 1))
    solver = torch.optim.LBFGS(
        [weight, bias], max_iter=40, history_size=10, line_search_fn="strong_wolfe"
    )
    losses = []

    def objective() -> Tensor:
        solver.zero_grad()
        loss = pik_loss(x @ weight + bias, targets).mean() + penalty / 2 * weight.square().sum()
        loss.backward()
        losses.append(loss.item())
        return loss

    solver.step(objective)
    return weight.detach(), bias.detach(), losses


def _linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    head = nn.Linear(len(weight), 1, device="meta")
    head.load_state_dict({"weight": weight[None].clone(), "bias": bias.clone()}, assign=True)
    return head


class PIKTrainer(TreeTrainer):
    def fit(self, label: str = "training") -> list[Row]:
        # The loss reads no logits, and DDP would wait for ever for this layer's gradient.
        output = self.model.get_output_embeddings()
        if output.weight is not self.model.get_input_embeddings().weight:
            output.requires_grad_(False)
        return super().fit(label)

    def tokens_of(self, example: tuple[Tokens, float]) -> list[Tokens]:
        return [example[0]]

    def compute_loss(self, model: Any, inputs: list[Any], *_: Any, **__: Any) -> Tensor:
        prompts, share_right = zip(*inputs, strict=True)

        def job(inner: Any) -> Tensor:
            states = scoring.hidden_states(inner, prompts, [len(prompt) - 1 for prompt in prompts])
            with torch.autocast(inner.device.type, enabled=False):
                return inner.value_head(torch.cat(states))[:, 0]

        logits = model(job=job)
        return pik_loss(logits, logits.new_tensor(share_right)).sum()
