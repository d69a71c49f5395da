"""A four-token model whose random answers can be graded, and a short job for each trainer."""

import gc
import itertools
from contextlib import contextmanager
from unittest import mock

import torch
from tiny import tiny_lm
from tokenizers import Tokenizer, decoders, models
from torch.optim.optimizer import register_optimizer_step_pre_hook
from transformers import PreTrainedTokenizerFast

from thinktwice.grading import Grade
from thinktwice.lm import LocalLM, Sample
from thinktwice.methods import p_ik, score, scpo
from thinktwice.methods.settings import PIK, Prompting, SCoRe, ScPO
from thinktwice.methods.solver import Attempt, Solver
from thinktwice.runs.workspace import Workspace
from thinktwice.tasks import Problem, Task
from thinktwice.training.likelihood import Target, fine_tune
from thinktwice.training.policy import trainable
from thinktwice.training.settings import Training

gc.freeze()  # Every training run collects garbage, and would walk through all of transformers.

VOCABULARY = {"<end>": 0, "1": 1, "2": 2, "=": 3}
TEMPLATE = (
    "{% for m in messages %}{{ m.content }}{{ '=' if m.role == 'user' else '<end>' }}{% endfor %}"
)
QUESTIONS = ["".join(word) for size in (2, 3, 4) for word in itertools.product("12", repeat=size)]
PROBLEMS = [Problem(question, question[-1], id=question) for question in QUESTIONS]
SHARES = [question.count("1") / len(question) for question in QUESTIONS]
CORRECTION = "21"
# Ragged, with a shared prefix, a repeat, and an answer that another one continues.
CONVERSATIONS = [
    [Target((1, 2, 3), (1, 0)), Target((1, 2, 3, 1, 0, 2, 3), (2, 2, 0), 0.5)],
    [Target((1, 2, 3), (1, 0))],
    [Target((1, 2, 3), (1,), -2.0)],
    [Target((2,), (1, 1, 2, 0))],
    [Target((2, 2, 1, 1, 3), (0,))],
]
TASK = Task.from_problems(PROBLEMS, kind="number", instruction="")


def grade_first_token(response, problem):
    """Gives a verdict on answers that were cut off too, as most of these are."""
    return Grade("right" if response[:1] == problem.answer else "wrong", response[:1])


LENIENT = Task.from_problems(PROBLEMS, kind="number", instruction="", grader=grade_first_token)


def small_lm(model_type="llama", dtype=torch.float32, device="cpu", **config):
    backend = Tokenizer(models.BPE(VOCABULARY, []))
    backend.decoder = decoders.Fuse()
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=backend, eos_token="<end>", chat_template=TEMPLATE
    )
    lm = tiny_lm(model_type, tokenizer=tokenizer, **{"initializer_range": 0.1, **config})
    return LocalLM(lm.model.to(device, dtype), tokenizer)


def solver_for(lm, task=TASK, max_tokens=5):
    return Solver(lm, task, Prompting(max_tokens=max_tokens))


def attempt(text, gold="1", finish_reason="stop"):
    return Attempt(TASK, Problem("?", gold), Sample(text, (1,), finish_reason, (-1.0,), (3,)))


def training(**changes):
    return Training(learning_rate=1e-3, batch_size=4).replace(**changes)


def scpo_settings(steps=2, thresholds=(0.1, 0.1), **changes):
    options = training(steps=steps, **changes)
    return ScPO(samples=16, thresholds=thresholds, min_pairs=5, training=options)


def score_settings(steps=2, **changes):
    stages = {"stage1_steps": steps, "stage2_steps": steps}
    return SCoRe(rollouts=4, correction=CORRECTION, training=training(**changes), **stages)


def run_sft(lm, folder=None, steps=2, **changes):
    return fine_tune(lm, CONVERSATIONS, training(steps=steps, **changes), 0, folder)


@mock.patch.object(p_ik, "PENALTIES", (10.0,))  # Choosing among them takes most of the time.
def train_knower(lm, folder=None, steps=2, model="trained", **changes):
    settings = PIK(model=model, training=training(steps=steps, **changes))
    return p_ik.train(lm, solver_for(lm).format, QUESTIONS, SHARES, settings, 0, folder)


def run_pik(lm, folder=None, **changes):
    return train_knower(lm, folder, **changes)[1]


def run_scpo(lm, folder=None, **changes):
    rounds = scpo.iterate(solver_for(lm), PROBLEMS, scpo_settings(**changes), 0, Workspace(folder))
    return list(itertools.chain(*rounds))


def run_score(lm, folder=None, **changes):
    solver = solver_for(lm, LENIENT, max_tokens=3)
    stages = score.train(solver, PROBLEMS, score_settings(**changes), 0, Workspace(folder))
    return list(itertools.chain(*stages))


JOBS = {"sft": run_sft, "pik": run_pik, "scpo": run_scpo, "score": run_score}


def weights(lm):
    return {name: weight.detach().clone() for name, weight in lm.model.named_parameters()}


def flat(tensors):
    return torch.cat([tensor.flatten().float().cpu() for tensor in tensors.values()])


@contextmanager
def before_each_step(action):
    """Call `action(optimizer)` before each update that a trainer makes."""

    def hook(optimizer, *_):
        if isinstance(optimizer, torch.optim.AdamW):
            action(optimizer)

    with register_optimizer_step_pre_hook(hook):
        yield


@contextmanager
def recorded_gradients(lm):
    """Yields a list that gains the gradients of each step, by name."""
    steps = []

    def record(_):
        found = trainable(lm.model).items()
        steps.append({name: w.grad.clone() for name, w in found if w.grad is not None})

    with before_each_step(record):
        yield steps


def gradients_of(loss, model):
    model.zero_grad()
    loss.backward()
    return {name: w.grad.clone() for name, w in trainable(model).items() if w.grad is not None}


def padded(sequences):
    width = max(map(len, sequences))
    ids = torch.tensor([[*row, *[0] * (width - len(row))] for row in sequences])
    mask = torch.arange(width) < torch.tensor([len(row) for row in sequences])[:, None]
    return {"input_ids": ids, "attention_mask": mask.long()}


def naive_logprobs(model, prompts, completions, temperature=1.0):
    """log p(completion | prompt) from one padded batch and the model's own attention."""
    pairs = list(zip(prompts, completions, strict=True))
    logits = model(**padded([(*prompt, *completion) for prompt, completion in pairs])).logits
    table = (logits / temperature).log_softmax(-1)
    return torch.stack(
        [
            sum(table[row, len(prompt) - 1 + i, token] for i, token in enumerate(completion))
            for row, (prompt, completion) in enumerate(pairs)
        ]
    )


def assert_close(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=1e-3, atol=2e-5)
