import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tiny import tiny_lm

from thinktwice.errors import ThinktwiceError
from thinktwice.lm import hardware
from thinktwice.training.likelihood import Target, fine_tune
from thinktwice.training.settings import Training

CPU = torch.device("cpu")
needs_avx2 = pytest.mark.skipif(
    torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"), reason="needs AVX2"
)


def product(x, weight):
    from thinktwice.lm import int16

    return int16.Linear.apply(x, weight)


def wide_lm(int16):
    lm = tiny_lm(hidden_size=256, intermediate_size=256, initializer_range=0.05)
    lm.int16 = int16
    return lm


@needs_avx2
@given(st.integers(3, 40), st.integers(1, 900), st.integers(5, 800), st.integers(-20, 20))
def test_products_and_gradients_are_finer_than_bfloat16_at_any_shape(rows, width, outputs, power):
    generator = torch.Generator().manual_seed(rows)
    x, weight, upstream = (
        torch.randn(*shape, generator=generator)
        for shape in [(1, rows, width), (outputs, width), (1, rows, outputs)]
    )
    x = (x * 2.0**power).requires_grad_()
    weight.requires_grad_()
    ours, exact = product(x, weight), x @ weight.T
    found, wanted = ([y, *torch.autograd.grad(y, (x, weight), upstream)] for y in (ours, exact))
    for a, b in zip(found, wanted, strict=True):
        assert (a - b).norm() <= 1e-3 * b.norm()


@needs_avx2
@pytest.mark.parametrize("width", [1, 2, 3, 50_000])
def test_parallel_vectors_do_not_overflow(width):
    x = torch.ones(2, width) * torch.tensor([[1.0], [-1.0]])
    torch.testing.assert_close(product(x, x), x @ x.T, rtol=1e-2, atol=0)


@needs_avx2
@pytest.mark.parametrize("transposed", [False, True])
def test_a_row_is_spoiled_only_by_its_own_bad_numbers(transposed):
    x, weight = torch.randn(4, 10), torch.randn(5, 10)
    x[0], x[1, 3], x[2, 4] = 0, torch.nan, torch.inf
    out = product(x.T.contiguous().T if transposed else x, weight)
    assert (out[0] == 0).all() and not out[1:3].isfinite().any()
    assert torch.equal(out[3], product(x[3:], weight)[0])


@needs_avx2
def test_a_model_scores_and_trains_as_it_does_in_float32():
    prompts = [tuple(range(start, start + 40)) for start in range(3, 20)]
    exact, rounded = wide_lm(False), wide_lm(True)
    scores = [torch.tensor([*map(sum, lm.logprobs(prompts, prompts))]) for lm in (exact, rounded)]
    assert 0 < (scores[0] - scores[1]).abs().max() < 0.02
    targets = [[Target(prompt, prompt[:5])] for prompt in prompts]
    losses = [
        [row["loss"] for row in fine_tune(lm, targets, Training(learning_rate=1e-3, epochs=2))]
        for lm in (exact, rounded)
    ]
    assert losses[1] != losses[0] and losses[1] == pytest.approx(losses[0], rel=1e-3)


@pytest.mark.parametrize(
    ("vectors", "chosen"), [("AVX2", "int16"), ("AVX512", "float32"), ("DEFAULT", "float32")]
)
def test_auto_takes_int16_only_where_it_is_quicker(vectors, chosen, monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: vectors)
    monkeypatch.setattr(hardware, "fast_dtype", lambda device: torch.float32)
    assert hardware.resolve_precision("auto", CPU) == chosen
    assert hardware.resolve_precision("float32", CPU) == "float32"
    if vectors == "DEFAULT":
        with pytest.raises(ThinktwiceError, match="AVX2"):
            hardware.resolve_precision("int16", CPU)
