"""Turn a workload into token ids, once, so that every engine gets the same ones."""

from functools import cache
from typing import Any

from transformers import AutoTokenizer, GenerationConfig

from benchmarks.speed.workloads import Size, Workload
from thinktwice.lm import Tokens
from thinktwice.lm.chat import Chat
from thinktwice.lm.forward import shared_length
from thinktwice.methods.p_true import Proposal, write_prompt
from thinktwice.methods.prompting import INSTRUCTIONS, Format
from thinktwice.tasks import Problem, load_task


def build_inputs(workload: Workload, size: Size, folder: str) -> dict[str, Any]:
    """The fields of a `Job` that say what to compute. Fewer questions give a prefix of more."""
    chat, task = _chat(folder), load_task(workload.task)
    spare, *problems = task.problems("test")[: size.questions + size.samples + 1]
    shots = task.problems("train", size.shots)[: size.shots] if size.shots else []
    asked = problems[: size.questions]
    if len(asked) < size.questions:
        raise ValueError(f"{workload.task} has fewer than {size.questions} questions to spare.")
    inputs = {
        "samples": size.samples,
        "max_tokens": size.max_tokens,
        "steps": size.steps,
        "temperature": workload.temperature,
        "end_ids": sorted(chat.end_ids),
    }
    if workload.kind == "judge":
        return inputs | _judgements(chat, problems, shots, size)

    # With examples, a prompt is a page of questions and an answer is one line.
    examples = tuple((shot.question, str(shot.gold_text)) for shot in shots)
    template = "{question}" if examples else f"{{question}}\n{INSTRUCTIONS[task.kind]}"
    form = Format(bool(examples), template, examples, (), size.max_tokens)
    warm_up, *prompts = (chat.encode(form.prompt(p.question)) for p in [spare, *asked])
    inputs |= {"warm_up": warm_up, "prompts": prompts}
    if examples:
        inputs |= {"stop": ["\n"], "end_ids": sorted(chat.end_ids | _newline_ids(folder))}
    if workload.kind == "prefer":
        # Only the lengths matter, so a question's rejected answer is the next one's solution.
        answers = [chat.encode_answer(str(p.solution))[: size.max_tokens] for p in problems]
        inputs["pairs"] = [answers[i : i + 2] for i in range(size.questions)]
    return inputs


def _judgements(
    chat: Chat, problems: list[Problem], shots: list[Problem], size: Size
) -> dict[str, Any]:
    """P(True) prompts. Other questions' answers stand in for the model's wrong samples."""

    def proposals(pool: list[Problem], index: int) -> list[Proposal]:
        ideas = tuple(str(pool[(index + i) % len(pool)].gold_text) for i in range(size.samples))
        return [Proposal(pool[index].question, idea, ideas, idea == ideas[0]) for idea in ideas]

    examples = [proposals(shots, i)[i % 2] for i in range(len(shots))]
    true, false = (chat.encode_continuation(label) for label in (" (A)", " (B)"))
    fork = shared_length(true, false)

    def encode(proposal: Proposal, shown: list[Proposal]) -> Tokens:
        return chat.encode(write_prompt(proposal, shown)) + true[:fork]

    judged = [proposal for i in range(size.questions) for proposal in proposals(problems, i)]
    return {
        "warm_up": encode(examples[0], []),
        "prompts": [encode(proposal, examples) for proposal in judged],
        "labels": [true[fork], false[fork]],
    }


@cache
def _chat(folder: str) -> Chat:
    ends = GenerationConfig.from_pretrained(folder).eos_token_id or []
    return Chat(AutoTokenizer.from_pretrained(folder), [ends] if isinstance(ends, int) else ends)


@cache
def _newline_ids(folder: str) -> frozenset[int]:
    """Ending on these ids equals stopping at a newline, and spares a peer from decoding text."""
    chat = _chat(folder)
    return frozenset(i for i in range(len(chat.tokenizer)) if "\n" in chat.decode([i]))
