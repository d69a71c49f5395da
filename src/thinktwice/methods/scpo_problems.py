"""New problems for ScPO, made from the seed questions alone. They have no answers."""

import random
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from rapidfuzz import process
from rapidfuzz.distance import Indel

from thinktwice.errors import ThinktwiceError
from thinktwice.grading.statements import without_thinking
from thinktwice.lm import LM, LocalLM, Prompt, Raw
from thinktwice.methods.settings.scpo import Generation
from thinktwice.tasks import Problem, zebra
from thinktwice.tasks.splits import digest, question_key
from thinktwice.training.settings import Training

_LABEL = re.compile(r"\A[\s*#]*(?:new )?(?:problem|question)(?: \d+)?\**:\**", re.IGNORECASE)
_SOLUTION = re.compile(r"^[\s*#]*(?:solution|answer)\**:.*", re.IGNORECASE | re.M | re.S)


def writing_prompt(lm: LM, examples: Sequence[str], settings: Generation) -> Prompt:
    """A base model takes no instruction, so it is left to continue the list."""
    if not lm.chat.has_template:
        return Raw("".join(f"Problem: {question}\n\n" for question in examples) + "Problem:")
    return settings.template.replace("{examples}", "\n\n".join(examples))


def write_questions(lm: LM, seeds: Sequence[str], settings: Generation, seed: int) -> list[str]:
    """Show a few random questions, and ask for another. An unfinished one is dropped."""
    rng, shots = random.Random(seed), min(settings.shots, len(seeds))
    prompts = [
        writing_prompt(lm, rng.sample(seeds, shots), settings) for _ in range(settings.problems)
    ]
    written = lm.sample(
        prompts,
        temperature=settings.temperature,
        max_tokens=settings.max_tokens,
        stop=() if lm.chat.has_template else "\nProblem:",
        seed=seed,
    )
    texts = (without_thinking(sample.text) for (sample,) in written if not sample.cut_off)
    return [_SOLUTION.sub("", _LABEL.sub("", text)).strip() for text in texts]


def teach_writing(
    lm: LocalLM,
    seeds: Sequence[str],
    settings: Generation,
    training: Training,
    seed: int,
    checkpoint: Path | None = None,
) -> None:
    """For a writer that cannot learn from examples in its prompt, such as the pocket model."""
    from thinktwice.training.likelihood import Target, fine_tune  # TRL takes seconds to import.

    rng, shots = random.Random(seed), min(settings.shots, len(seeds))
    prompts = lm.encode([writing_prompt(lm, rng.sample(seeds, shots), settings) for _ in seeds])
    lessons = [
        [Target(prompt, lm.chat.encode_answer(question))]
        for prompt, question in zip(prompts, seeds, strict=True)
    ]
    fine_tune(lm, lessons, training, seed, checkpoint)


def perturb_questions(seeds: Sequence[str], count: int, seed: int) -> list[str]:
    """Zebra puzzles with the logic of the given ones, and their values exchanged."""
    rng, made = random.Random(seed), []
    for question in rng.choices(seeds, k=count):
        try:
            made.append(zebra.perturb(Problem(question), rng).question)
        except ThinktwiceError:
            continue  # A few of ZebraLogic's puzzles spell no value as their lists do.
    if not made:
        raise ThinktwiceError("Only zebra puzzles can be perturbed. Set generation.by=prompting.")
    return made


def keep_new(
    questions: Iterable[str], seeds: Iterable[str], held_out: Iterable[str], near_copy: float
) -> list[Problem]:
    """Drop blanks, repeats, copies of seed questions and near-copies of held-out ones."""
    seen, guarded = {"", *map(question_key, seeds)}, [_words(question) for question in held_out]
    kept = []
    for question in questions:
        if (key := question_key(question)) not in seen and not process.extractOne(
            _words(question), guarded, scorer=Indel.normalized_similarity, score_cutoff=near_copy
        ):
            kept.append(Problem(question, id=f"new-{digest(key)}", tags={"generated": True}))
        seen.add(key)
    return kept


def _words(question: str) -> list[str]:
    return re.findall(r"\w+|[^\w\s.,?]", question.casefold())
