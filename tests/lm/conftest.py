import pytest
import torch

HAS_GPU = torch.cuda.is_available() or torch.backends.mps.is_available()
GPU = pytest.param(
    "cuda" if torch.cuda.is_available() else "mps",
    marks=[pytest.mark.gpu, pytest.mark.skipif(not HAS_GPU, reason="no GPU")],
    id="gpu",
)


@pytest.fixture(params=["cpu", GPU])
def device(request):
    return request.param
