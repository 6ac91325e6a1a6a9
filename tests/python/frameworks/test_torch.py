import pytest
import torch
from top_p import sample_top_p
from torch.testing import assert_close

import primjit

# Its compiler has some of its own.
pytestmark = pytest.mark.filterwarnings("ignore::Warning:torch")


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(1)


def test_autograd_sees_a_call_that_repeats_earlier_ones():
    x, out = torch.ones(3), torch.empty(3)
    for version in range(1, 5):
        assert primjit.scan(x).grad_fn is None
        assert primjit.scan(x, out=out)._version == version
    assert primjit.scan(torch._neg_view(x)).tolist() == [-1, -2, -3]
    primjit.scan(x.requires_grad_()).sum().backward()
    assert x.grad.tolist() == [3, 2, 1]


@pytest.mark.parametrize("dtype", [torch.int32, torch.bfloat16])
def test_tensors_come_back(dtype):
    x = torch.randint(100, (5, 300)).to(dtype)
    assert_close(primjit.sort(x.T, axis=0), x.T.sort(0).values, rtol=0, atol=0)
    assert_close(primjit.select(x, predicate="v > 50"), x[x > 50], rtol=0, atol=0)


def test_sums_widen_as_pytorchs_do():
    x = torch.full((1000,), 200, dtype=torch.uint8)
    assert_close(primjit.reduce(x), x.sum())
    assert_close(primjit.scan(x > 0), (x > 0).cumsum(0))


def test_lazy_bits_are_honoured():
    z = torch.tensor([1 + 2j, 3 - 4j])
    assert_close(primjit.transform(z.conj()), z.conj().resolve_conj())
    assert_close(primjit.transform(z.conj().imag[:1]), torch.tensor([-2.0]))


def test_autograd_is_not_deceived():
    x = torch.ones(3, requires_grad=True)
    y = x.exp()
    with torch.no_grad():
        primjit.transform(x, out=y)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


def test_results_are_tensors_like_any_other():
    x = torch.ones(3)
    assert primjit.scan(x).resize_(100)[:3].tolist() == [1, 2, 3]
    assert primjit.transform(torch.ones(2, 0, 3)).stride() == torch.empty(2, 0, 3).stride()
    assert primjit.scan(x, offsets=[0, 2]).tolist() == [1, 2, 0]
    with torch.inference_mode():
        assert primjit.scan(x).is_inference()
    assert_close(torch.func.grad(lambda w: (w * primjit.scan(x)).sum())(x), x.cumsum(0))


def test_the_items_decide_the_kind_of_the_results():
    x = torch.ones(3)
    sums = primjit.reduce(inputs={"x": x}, offsets=torch.tensor([0, 3]).numpy(), device=x.device)
    assert_close(sums, torch.tensor([3.0]))


def freed():
    whole = torch.ones(400)
    part = whole[100:]
    whole.untyped_storage().resize_(0)
    return part


@pytest.mark.parametrize(
    "make", [lambda: torch.ones(3, device="meta"), lambda: torch.eye(3).to_sparse(), freed]
)
def test_a_tensor_without_plain_memory_is_refused(make):
    with pytest.raises(ValueError, match="'in'"):
        primjit.transform(make())


@pytest.mark.parametrize("p", [0.01, 0.9, 1.0])
def test_top_p(p):
    logits = (4 * torch.randn(64, 32_000)).half()
    uniform = torch.rand(64)
    ordered, order = logits.double().sort(descending=True, stable=True)
    mass = ordered.softmax(1).cumsum(1)
    last = (mass < p).sum(1, keepdim=True).clamp(max=31_999)
    bar = uniform[:, None] * mass.gather(1, last)
    rank = (order == sample_top_p(logits, p, uniform)[:, None]).int().argmax(1, keepdim=True)
    # The token's share of the line from 0 to 1 holds the bar, but for the rounding of f32 sums.
    assert (rank <= last).all()
    assert (bar <= mass.gather(1, rank) + 1e-4).all()
    assert (bar >= (mass - ordered.softmax(1)).gather(1, rank) - 1e-4).all()
