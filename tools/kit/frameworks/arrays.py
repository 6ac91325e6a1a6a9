"""Checks that hold on any device: every function's results, against NumPy's."""

import numpy as np

import primjit

from .libraries import Array, Jax, Library, StreamLibrary

# Many tiles, of which the last is not full.
COUNT = 60_000


def random_items(seed: int, count: int = COUNT) -> Array:
    return np.random.default_rng(seed).integers(-1000, 1000, count, np.int32)


def expect(library: Library, actual: Array, expected: Array) -> None:
    found = library.host(actual)
    assert found.shape == np.shape(expected), f"the shape is {found.shape}"
    # NumPy's own assertions print many lines, of which the kit's summary would show the last.
    wrong = np.flatnonzero(found != expected)
    assert wrong.size == 0, f"{wrong.size} of {found.size} results differ, from item {wrong[0]} on"


def folds_and_maps(library: Library) -> None:
    items = random_items(1)
    x = library.array(items)
    expect(library, primjit.reduce(x), items.sum())
    expect(library, primjit.scan(x, "a > b ? a : b"), np.maximum.accumulate(items))
    scaled = primjit.transform(x, load="in * scale", params={"scale": 3})
    expect(library, scaled, items * 3)
    expect(library, primjit.adjacent_difference(x), np.diff(items, prepend=0))
    expect(library, primjit.argmin(x).index, items.argmin())
    counts = primjit.histogram(x, 20, lower=-1000, upper=1000)
    expect(library, counts, np.bincount((items + 1000) // 100))


def sorts_and_searches(library: Library) -> None:
    items = random_items(2)
    order = items.argsort(kind="stable")
    x = library.array(items)
    ordered = primjit.sort(x)
    expect(library, ordered, items[order])
    expect(library, primjit.argsort(x), order)
    expect(library, primjit.top_k(x, 100).index, order[:100])
    expect(library, primjit.merge(ordered, ordered), items[order].repeat(2))
    expect(library, primjit.lower_bound(ordered, x), items[order].searchsorted(items))
    expect(library, primjit.find(x, predicate="v > 990").index, np.argmax(items > 990))


def results_of_unknown_length(library: Library) -> None:
    items = random_items(3)
    keys = np.sort(items)
    distinct, starts, lengths = np.unique(keys, return_index=True, return_counts=True)
    x, sorted_x = library.array(items), library.array(keys)
    expect(library, primjit.select(x, predicate="v > 500"), items[items > 500])
    expect(library, primjit.select(x, predicate="v > 5000"), items[:0])
    expect(library, primjit.unique(sorted_x), distinct)
    expect(library, primjit.reduce_by_key(sorted_x, x).out, np.add.reduceat(items, starts))
    runs = primjit.run_length_encode(sorted_x)
    expect(library, runs.lengths, lengths)
    expect(library, primjit.run_length_decode(runs.out, runs.lengths), keys)


def segments(library: Library) -> None:
    items = random_items(4).reshape(200, -1)
    x = library.array(items)
    expect(library, primjit.reduce(x, axis=0), items.sum(0))
    expect(library, primjit.scan(x, axis=1), items.cumsum(1))
    expect(library, primjit.sort(x, axis=1), np.sort(items, 1))
    # A list is put on the device by the library.
    sums = primjit.reduce(x, offsets=[0, 5, COUNT])
    expect(library, sums, np.add.reduceat(items.ravel(), [0, 5]))


def item_types(library: Library) -> None:
    for dtype in (np.bool_, np.uint8, np.int16, np.int64, np.float16, np.float64, np.complex64):
        x = library.array((random_items(5) % 100).astype(dtype))
        # JAX may have narrowed the type.
        items = library.host(x)
        kept = primjit.select(x, predicate="i % 3 == 1")
        assert library.host(kept).dtype == items.dtype, f"{items.dtype} became {kept.dtype}"
        expect(library, kept, items[1::3])


def unaligned_and_strided_views(library: Library) -> None:
    items = random_items(6)
    x = library.array(items)
    for part in (slice(1, None), slice(3, -2), slice(None, None, 2)):
        expect(library, primjit.scan(x[part]), items[part].cumsum())


def outputs_are_written_in_place(library: StreamLibrary) -> None:
    items = random_items(7)
    x = library.array(items)
    primjit.scan(x[1:-1], out=x[1:-1])
    expect(library, x, np.concatenate([items[:1], items[1:-1].cumsum(), items[-1:]]))


def a_kernel_with_60_kib_of_shared_memory(library: StreamLibrary) -> None:
    items = random_items(8, 15 * 1024)
    x = library.array(items)
    source = """
        __global__ void reverse(int* x, long n) {
          extern __shared__ int stage[];
          for (int i = threadIdx.x; i < n; i += blockDim.x) stage[i] = x[i];
          __syncthreads();
          for (int i = threadIdx.x; i < n; i += blockDim.x) x[i] = stage[n - 1 - i];
        }"""
    params = {"x": x, "n": items.size}
    primjit.kernel(source, "reverse", params=params, block=256, shared_bytes=items.nbytes)
    expect(library, x, items[::-1])


def pending_work_is_awaited(library: Jax) -> None:
    """JAX returns from a computation before it has run it, on a stream of its own."""
    jax, items = library.jax, random_items(9)
    steps = 2001
    negate_often = jax.jit(lambda x: jax.lax.fori_loop(0, steps, lambda _, v: -v, x))
    for _ in range(3):
        # With a wider type, the call would wait for JAX once more, to narrow the sums.
        sums = primjit.scan(negate_often(library.array(items)), type="i32")
        expect(library, sums + 1, 1 - items.cumsum())


def results_share_no_memory(library: Jax) -> None:
    """primjit writes into arrays that JAX takes to be constant zeros."""
    inputs = [random_items(seed) for seed in range(4)]
    results = [primjit.scan(library.array(items)) for items in inputs]
    for result, items in zip(results, inputs, strict=True):
        expect(library, result, items.cumsum())
    zeros = library.jax.numpy.zeros(COUNT, np.int32, device=library.device)
    expect(library, zeros, np.zeros(COUNT))
