"""The CPU's shortcuts give what torch gives."""

import numpy as np
import pytest
import torch
from lm import naive
from tiny import tiny_lm

from thinktwice.lm import matmul
from thinktwice.lm.attention import NO_WINDOW
from thinktwice.lm.kernels import decode_attention


@pytest.mark.parametrize("window", [1, 5, NO_WINDOW])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 1e-2)])
def test_decode_attention_equals_torch(window, dtype, tolerance):
    torch.manual_seed(0)
    query = torch.randn(6, 4, 8).to(dtype)
    query[0] *= 100  # An unshifted softmax would overflow.
    keys, values = torch.randn(2, 50, 2, 8).to(dtype)
    lengths = np.array([30, 1, 5, 6, 17, 2])
    table = np.random.default_rng(0).integers(1, 50, (6, 30))
    table[np.arange(30) >= lengths[:, None]] = 0
    keys[0] = values[0] = torch.nan  # Slots past a row's end hold anything.
    got = decode_attention(query, keys, values, table, lengths, window)
    assert got.dtype == dtype
    for row, length in enumerate(lengths):
        seen = table[row, max(0, length - window) : length]
        k, v = (pool[seen].float().repeat_interleave(2, dim=1) for pool in (keys, values))
        weights = torch.einsum("hd,thd->ht", query[row].float(), k).softmax(-1)
        naive.assert_close(got[row], torch.einsum("ht,thd->hd", weights, v), tolerance)


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="no oneDNN")
def test_packed_weights_give_the_same_results_and_never_go_stale(monkeypatch):
    calls, packed_linear = [], matmul._onednn_linear
    monkeypatch.setattr(matmul, "WORTH_PACKING", 0)
    # Not every processor can pack bfloat16, and float32 takes the same path.
    monkeypatch.setattr(matmul, "PACKED_DTYPE", torch.float32)
    monkeypatch.setattr(matmul, "fast_dtype", lambda device: torch.float32)
    monkeypatch.setattr(matmul, "_onednn_linear", lambda *a: calls.append(1) or packed_linear(*a))
    lm = tiny_lm(intermediate_size=2048, mlp_bias=True)
    for _ in range(2):
        for layer in lm.model.model.layers:
            layer.mlp.up_proj.weight.data.mul_(-0.5)
            layer.mlp.up_proj.bias.data.add_(0.5)
        calls.clear()
        samples = [sample for (sample,) in lm.sample(naive.ragged_prompts(), max_tokens=3)]
        assert calls
        calls.clear()
        naive.assert_true_logprobs(lm.model, samples)
        assert not calls


@pytest.mark.parametrize("threads", [1, 2, 3])
@pytest.mark.parametrize("shape", [(1, 1, 8), (1, 8), (1, 5, 8), (3, 2, 8), (1, 70, 8), (300, 8)])
def test_each_float_product_equals_the_plain_one(shape, threads, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    layer, x = torch.nn.Linear(8, 10).requires_grad_(False), torch.randn(shape)
    torch.testing.assert_close(matmul._float_linear(layer.weight, layer.bias, x), layer(x))
    torch.testing.assert_close(matmul._float_linear(layer.weight, None, x), x @ layer.weight.T)
