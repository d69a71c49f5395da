import pytest

from benchmarks.speed.results import RESULTS, read_results
from benchmarks.speed.table import END, PAGE, START, render, rewrite


def row(rate, unit="tokens", **changes):
    return {
        "model": "m",
        "dtype": "float32",
        "hardware": {"cpu": "A processor", "cpu_instructions": "AVX2", "threads": 2},
        "size": {"questions": 32, "samples": 8, "max_tokens": 256, "shots": 0, "steps": 1},
        "questions_run": 32,
        "options": {},
        "work": {unit: 1000},
        "unit": unit,
        "rate": rate,
        "seconds": 1000 / rate,
        "startup_seconds": 3.0,
        "peak_memory_gb": 2.0,
    } | changes


def table(cells):
    """The rendered table as {engine: {column: text}}."""
    header, _, *lines = (
        [text.strip() for text in line[1:-1].split("|")]
        for line in render(cells).splitlines()
        if line.startswith("|")
    )
    return {line[1]: dict(zip(header, line, strict=True)) for line in lines}


def test_the_target_is_judged_against_the_fastest_peer():
    rates = {"thinktwice": 600, "vllm": 200, "llama.cpp": 400, "generate_batch": 50, "generate": 80}
    shown = table({f"gsm8k:{engine}": row(rate) for engine, rate in rates.items()})
    assert {engine: (line["Ours is"], line["Target"]) for engine, line in shown.items()} == {
        "**thinktwice**": ("", ""),
        "vllm": ("3.00×", ""),
        "llama.cpp": ("1.50×", "2×: missed"),
        "generate_batch": ("12.0×", ""),
        "generate": ("7.50×", "6×: met"),
    }


def test_a_failed_peer_and_a_partial_run_are_stated():
    shown = table(
        {
            "gsm8k:thinktwice": row(600),
            "gsm8k:vllm": row(1, error="Killed by SIGILL"),
            "gsm8k:llama.cpp": row(100, questions_run=8),
        }
    )
    assert shown["vllm"]["Speed"] == "failed: Killed by SIGILL"
    assert shown["llama.cpp"]["Target"] == "2×: met (without vllm, generate_batch)"
    assert shown["llama.cpp"]["Ran"] == "1,000 tokens (8 of 32 questions)"


@pytest.mark.parametrize(("memory", "verdict"), [(8.0, "met (25%)"), (2.5, "missed (80%)")])
def test_training_has_a_memory_target(memory, verdict):
    peer = row(1, "pairs", peak_memory_gb=memory)
    shown = table({"scpo:thinktwice": row(4, "pairs"), "scpo:DPOTrainer": peer})
    assert shown["DPOTrainer"]["Target"] == f"5×: missed; 50% of the memory: {verdict}"


@pytest.mark.parametrize(
    "change",
    [
        {"dtype": "bfloat16"},
        {"hardware": row(1)["hardware"] | {"threads": 1}},
        {"size": row(1)["size"] | {"max_tokens": 6}},
    ],
)
def test_rows_from_unlike_runs_give_no_ratio(change):
    peer = table({"gsm8k:thinktwice": row(600), "gsm8k:generate": row(50, **change)})["generate"]
    assert (peer["Ours is"], peer["Target"]) == ("", "")


def test_growth_and_start_up():
    text = render(
        {
            "prompts-1x:thinktwice": row(100),
            "prompts-10x:thinktwice": row(100, questions_run=320, seconds=95, peak_memory_gb=2.2),
            "one-prompt:thinktwice": row(20),
            "one-prompt:generate": row(20, startup_seconds=4.5),
        }
    )
    assert "10 times the prompts take 9.5 times as long, in 1.10 times the memory" in text
    assert "takes 3.0 s, against 4.5 s" in text


def test_only_the_marked_part_of_the_page_changes():
    cells = {"gsm8k:thinktwice": row(600)}
    page = rewrite(f"Before\n{START}\nstale\n{END}\nAfter\n", cells)
    assert page == f"Before\n{START}\n{render(cells)}\n{END}\nAfter\n"
    with pytest.raises(ValueError, match="needs"):
        rewrite(f"{END} and then {START}", cells)


@pytest.mark.skipif(not (PAGE.exists() and RESULTS.exists()), reason="nothing is published yet")
def test_the_page_shows_the_results():
    page = PAGE.read_text(encoding="utf-8")
    fresh = rewrite(page, read_results(RESULTS)["cells"])
    assert page == fresh, "Run `python -m benchmarks.speed.table`."
