"""Each function against NumPy."""

import doctest
import inspect
import typing
from pathlib import Path

import numpy as np
import pytest
import ragged
from numpy.testing import assert_allclose, assert_array_equal

import primjit
from primjit import _core
from primjit._calls import Abstract, Call, Slot
from primjit._generic import function_for


def same(actual, expected):
    assert_array_equal(actual, expected, strict=True)


@pytest.fixture
def x(random):
    return random.integers(-50, 50, (6, 7, 500), np.int32)


def keywords_of(primitive):
    """Those of the plain form and the segmented form, which share a signature."""
    registry, plain = _core.registry(), primitive.removeprefix("segmented_")
    names = {*registry.get(plain, ()), *registry.get(f"segmented_{plain}", ())}
    return {"in_" if name == "in" else name for name in names}


@pytest.mark.parametrize("primitive", _core.registry())
def test_a_signature_names_only_what_its_primitive_has(primitive):
    function = inspect.unwrap(getattr(primjit, primitive))
    names = set(inspect.signature(function).parameters)
    for options in typing.get_args(typing.get_type_hints(function).get("options")):
        names |= set(typing.get_type_hints(options))
    names -= {"stream", "size", "fill_value", "backward"}
    assert names - keywords_of(primitive) <= {"options", "device", "scratch", "axis", "keepdims"}


@pytest.mark.parametrize("primitive", _core.registry())
def test_every_field_and_argument_is_a_keyword(primitive):
    function = inspect.unwrap(getattr(primjit, primitive))
    parameters = inspect.signature(function).parameters.values()
    required = {p.name: None for p in parameters if p.default is p.empty and p.name != "options"}

    def is_unknown(name):
        # No field or argument takes such a value, so nothing is compiled.
        with pytest.raises(primjit.InvalidError) as raised:
            function(**{**required, name: object()})
        return "has no field or argument" in str(raised.value)

    names = keywords_of(primitive) | {"misspelt"}
    assert [name for name in names if is_unknown(name)] == ["misspelt"]


def test_a_function_can_be_made_from_the_description_alone():
    merge = function_for("merge")
    assert str(inspect.signature(merge)).startswith("(in_=None, in2=None, ")
    assert merge([5, 1], [4, 2], descending=True).tolist() == [5, 4, 2, 1]
    runs = function_for("reduce_by_key")([7, 7, 8], in_=[1, 2, 3], op="max")
    assert (runs.keys_out.tolist(), runs.out.tolist()) == ([7, 8], [2, 3])
    assert function_for("reduce")([[1, 2], [3, 4]], axis=0).tolist() == [4, 6]
    with pytest.raises(TypeError, match="too many positional"):
        function_for("scan")([1], [2])


@pytest.mark.parametrize(("name", "examples"), [("python.md", 10), ("inference.md", 3)])
def test_the_manual_gives_what_it_shows(name, examples):
    page = Path(__file__).parents[3] / "docs" / name
    failed, attempted = doctest.testfile(str(page), module_relative=False)
    assert (failed, attempted > examples) == (0, True)


@pytest.mark.parametrize("axis", [None, 0, 1, -1])
def test_folds(x, axis):
    same(primjit.reduce(x, axis=axis), x.sum(axis))
    same(primjit.scan(x, axis=axis), x.cumsum(axis))
    least, index = primjit.argmin(x, axis=axis)
    same(least, x.min(axis))
    same(index, x.argmin(axis))
    same(primjit.argmax(x, axis=axis).index, x.argmax(axis))


@pytest.mark.parametrize("axis", [None, 0, 1, -1])
def test_sorts(x, axis):
    order = np.argsort(x, axis, kind="stable")
    same(primjit.sort(x, axis=axis), np.sort(x, axis))
    same(primjit.argsort(x, axis=axis), order)
    same(primjit.top_k(x, 3, axis=axis).index, order.take(range(3), axis))


def test_empty_axes():
    same(primjit.reduce(np.zeros((3, 0), np.int32), axis=1), np.zeros(3, np.int64))
    same(primjit.reduce(np.zeros((0, 3), np.int32), axis=1), np.zeros(0, np.int64))
    same(primjit.sort(np.zeros((3, 0), np.int32), axis=1), np.zeros((3, 0), np.int32))
    same(primjit.argmin(np.zeros((2, 0), np.int32), axis=1).index, np.array([-1, -1]))


def test_offsets(x):
    offsets = np.array([0, 5, 5, 900, x.size])
    parts = np.split(x.ravel(), offsets[1:-1])
    assert primjit.segmented_reduce(x, offsets=offsets).tolist() == [p.sum() for p in parts]
    same(primjit.sort(x, offsets=offsets), np.concatenate([np.sort(p) for p in parts]))
    with pytest.raises(ValueError, match="needs 'axis', 'offsets' or 'segment_size'"):
        primjit.segmented_reduce(x)


def test_selections(x):
    same(primjit.select(x, predicate="v > 0"), x[x > 0])
    out, selected = primjit.partition(x, predicate="v > 0")
    same(out, np.concatenate([x[x > 0], x[x <= 0]]))
    assert selected == (x > 0).sum()

    count = np.empty((), np.int64)
    uncut = primjit.select(x, predicate="v > 0", selected=count)
    assert uncut.size == x.size
    assert primjit.reduce(uncut, count=count) == x[x > 0].sum()


def test_runs(x):
    x = x.ravel()
    keys = np.sort(x)
    heads, starts, lengths = np.unique(keys, return_index=True, return_counts=True)
    same(primjit.unique(keys), heads)
    same(primjit.run_length_encode(keys).lengths, lengths)
    same(primjit.run_length_decode(heads, lengths), keys)
    same(primjit.unique_by_key(keys, x).out, x[starts])
    folded = primjit.reduce_by_key(keys, x)
    same(folded.keys_out, heads)
    same(folded.out, np.add.reduceat(x, starts, dtype=np.int64))
    scans = [part.cumsum() for part in np.split(x, starts[1:])]
    same(primjit.scan_by_key(keys, x), np.concatenate(scans))


def test_searches(x):
    left, right = np.sort(x[0], None), np.sort(x[1:], None)
    same(primjit.merge(left, right), np.sort(x, None))
    same(primjit.lower_bound(left, x), np.searchsorted(left, x))
    same(primjit.upper_bound(left, [0, 7]), np.searchsorted(left, [0, 7], "right"))
    assert primjit.find(x, predicate="v == 49").index == np.flatnonzero(x == 49)[0]
    assert primjit.find(x[:0], predicate="v == 49").index == -1


@pytest.mark.parametrize("needle", [2.5, 2**32 + 1, np.float32(2.5), range(2**32, 2**32 + 2)])
def test_a_needle_is_never_narrowed(needle):
    ordered = np.arange(4, dtype=np.int32)
    assert primjit.lower_bound(ordered, 2.0) == 2
    with pytest.raises(ValueError, match="cannot make an array of 'in'"):
        primjit.lower_bound(ordered, needle)


def test_an_output_has_the_results_shape(x):
    for shape in [(6, 7, 501), (7, 6, 500)]:
        with pytest.raises(ValueError, match=r"the results have \(6, 7, 500\)"):
            primjit.scan(x, axis=1, out=np.zeros(shape, np.int32))
    same(primjit.scan(x, axis=1, out=np.zeros_like(x)), x.cumsum(1, np.int32))


def test_halves_are_summed_in_single_precision():
    ones, sums = np.ones(5000, np.float16), np.arange(1, 5001, dtype=np.float32)
    for keywords in ({}, {"op": " Sum"}, {"op": ""}, {"init": 0}, {"axis": 0}):
        same(primjit.scan(ones, **keywords), sums.astype(np.float16))
    same(primjit.scan(ones, init=np.zeros((), np.float16)), sums.astype(np.float16))
    same(primjit.scan(ones, outputs={"out": "f32"}), sums)
    assert primjit.reduce(np.ones(10**6, np.float16), outputs={"out": "f32"}) == 1e6
    assert primjit.scan(ones, "a + b", type="f16")[-1] < 5000


@pytest.mark.parametrize("dtype", ["f2", "f4", "i1", "u4"])
def test_edges_keep_their_type(dtype):
    # In f32, this edge would be 1.
    edges = np.array([0, 1 + 1e-12, 300])
    samples = np.array([0, 1, 2, 100], dtype)
    assert primjit.histogram(samples, edges=edges).tolist() == [2, 2]
    if samples.dtype.kind != "f":
        assert primjit.histogram(samples, edges=np.array([-5, 1, 2**40])).tolist() == [1, 3]


def test_inputs_of_two_types(x):
    same(primjit.transform(inputs={"x": x, "y": x * 0.5}, load="x + y"), x * 1.5)


def test_itemwise(x):
    same(primjit.transform(x, type="f64", load="in * 0.5"), x * 0.5)
    same(primjit.adjacent_difference(x.ravel()), np.diff(x.ravel(), prepend=np.int32(0)))
    counts = np.zeros(100, np.int32)
    primjit.for_each(x, params={"to": ("i32*", counts)}, store="atomicAdd(to + v + 50, 1);")
    assert_array_equal(counts, np.bincount(x.ravel() + 50))
    assert_array_equal(primjit.histogram(x, 100, lower=-50, upper=50), counts)
    row = x[0, 0]
    same(primjit.batched_copy([5, 0], [0, 2], [2, 3], in_=row), row[[5, 6, 0, 1, 2]])


def test_one_copy_fills_its_output_on_either_side_of_a_page():
    data = np.arange(1, 600, dtype=np.int32)
    for size in [255, 256, 257, 511, 512, 513]:
        same(primjit.batched_copy([1], [0], [size], in_=data), data[1 : size + 1])


def test_a_kernel():
    source = "__global__ void k(float* y, double s) { y[blockIdx.x * 4 + threadIdx.x] *= s; }"
    y = np.arange(8, dtype=np.float32)
    primjit.kernel(source, "k", params={"y": y, "s": 3.0}, grid=2, block=4)
    same(y, 3 * np.arange(8, dtype=np.float32))


def test_the_simulator_takes_host_arrays(x):
    same(primjit.scan(x, axis=1, device="sim64"), x.cumsum(1))


def test_the_ragged_example(random):
    offsets = np.concatenate([[0], random.poisson(3, 2000).cumsum()])
    particles = ragged.random_directions(random, offsets[-1])
    jets = ragged.random_directions(random, 2000)
    squared, places = ragged.nearest_to_jet(particles, offsets, jets)
    assert (places == -1).any()
    for jet, own, least, place in zip(
        jets, np.split(particles, offsets[1:-1]), squared, places, strict=True
    ):
        turn = np.angle(np.exp(1j * (own["phi"] - jet["phi"]).astype(float)))
        distances = (own["eta"] - jet["eta"]) ** 2 + turn**2
        assert place == (distances.argmin() if own.size else -1)
        assert_allclose(least, distances.min(initial=np.inf), atol=1e-5)


@pytest.mark.parametrize(
    ("keywords", "code", "text"),
    [
        ({"opp": "max"}, "invalid_request", "'op'"),
        ({"op": "a +* b"}, "compile_failed", "error in 'op'"),
        ({"axis": 3}, "invalid_argument", "'axis' is 3, but 'in' has 3 dimensions"),
        ({"init": 2**70}, "invalid_argument", "'init'"),
        ({"type": "i32", "out": np.zeros(1)}, "invalid_argument", "'out'"),
        ({"device": "tpu"}, "unknown_device", "tpu"),
        ({"type": object}, "invalid_request", "no type for the dtype object"),
    ],
)
def test_an_error_names_its_cause(x, keywords, code, text):
    with pytest.raises(primjit.Error, match=text) as caught:
        primjit.reduce(x, **keywords)
    assert caught.value.code == code
    assert isinstance(caught.value, ValueError) == (code != "compile_failed")


@pytest.mark.parametrize(
    ("options", "zeroed"),
    [
        ({"store": "out[i] = v"}, False),
        ({"store": "if (i == 0) { goto end; } v += i % 2; end:; out[i] = v;"}, False),
        ({"store": "if (v > 0) out[i] = v;"}, True),
        ({"store": "if (v > 0) {} else out[i] = v;"}, True),
        ({"store": "if (v > 0) { v = 0; out[i] = v; }"}, True),
        ({"store": "if (v > 0) return; out[i] = v;"}, True),
        ({"store": "if (v > 0) goto end; out[i] = v; end:;"}, True),
        ({"store": "out[i / 2] = v;"}, True),
        ({"store": "i /= 2; out[i] = v;"}, True),
        ({"store": "auto& k = i; k /= 2; out[i] = v;"}, True),
        ({"store": "out[i] += v;"}, True),
        ({"store": "out[i] = out[i] + v;"}, True),
        ({"store": "out[i] = v;", "load": "in + out[i]"}, True),
        ({"store": "LEAVE; out[i] = v;", "defines": {"LEAVE": "return"}}, True),
        ({"store": "LEAVE; out[i] = v;", "preamble": "#define LEAVE return"}, True),
        ({"store": "a[i] = v;", "outputs": {"a": "f32", "b": "f32"}}, True),
    ],
)
def test_a_new_output_is_zeroed_unless_the_store_surely_fills_it(options, zeroed):
    call = Call("transform", {"in_": Slot(0), "type": "f32", **options}, ("in",))
    results = call.evaluate([Abstract(primjit.Type("f32"), (4,))]).results
    assert results[-1].array.zeroed is zeroed


@pytest.mark.parametrize("shape", [(70, 4101), (9, 300, 231), (3, 500, 130)])
def test_wide_columns_are_folded_in_bands(shape, random):
    x = random.integers(-50, 50, shape, np.int32)
    same(primjit.reduce(x, axis=-2), x.sum(-2))
    same(primjit.scan(x, axis=-2), x.cumsum(-2))
