"""The types and shapes that calls get when they name none, in Python and on the command line."""

import json
import os
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import primjit

COMMAND = Path(primjit.__file__).parent / "primjit/primjit"


def same(actual, expected):
    assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize(
    "items", [np.full(1000, 200, "u1"), np.ones(1000, bool), np.full(4, 2**30, "i4")]
)
def test_sums_widen(call, items):
    same(call("reduce", in_=items), np.asarray(items.sum()))


def test_every_fold_widens(call):
    items, keys = np.full(4, 200, "u1"), np.array([7, 7, 7, 8])
    same(call("reduce", in_=items, op="prod"), np.asarray(items.prod()))
    same(call("scan", in_=items), items.cumsum())
    same(call("segmented_reduce", in_=items, segment_size=2), np.array([400, 400], "u8"))
    same(call("segmented_scan", in_=items, segment_size=2), np.array([200, 400, 200, 400], "u8"))
    same(call("reduce_by_key", keys=keys, in_=items), np.array([600, 200], "u8"))
    same(call("scan_by_key", keys=keys, in_=items), np.array([200, 400, 600, 200], "u8"))
    same(call("reduce", in_=items, op="max"), np.array(200, "u1"))


def test_a_type_or_an_output_decides(call):
    items = np.full(1000, 200, "u1")
    same(call("reduce", in_=items, type="u8"), np.array(64, "u1"))
    same(call("reduce", in_=items, outputs={"out": "u8"}), np.array(64, "u1"))
    same(call("reduce", in_=items, outputs={"out": "f32"}), np.array(200000, "f4"))
    same(call("reduce", in_=[1, 2, 3, 4], load="in*0.5", type="i64"), np.array(4))


def test_a_given_array_decides():
    items = np.full(4, 2**30, "i4")
    assert primjit.scan(items, out=np.zeros(4)).tolist() == [2**30, 2**31, 3 * 2**30, 2**32]
    assert primjit.scan(items, out=items).tolist() == [2**30, -(2**31), -(2**30), 0]


def test_a_loaded_value_is_not_truncated(call):
    same(call("reduce", in_=[1, 2, 3, 4], load="in*0.5"), np.array(5.0))
    flags = np.array([0, 0, 1, 1], bool)
    same(call("select", in_=flags, load="i", predicate="in"), np.array([2, 3]))
    halves = call("transform", in_=[1, 2, 3], load="in/2.0", outputs={"out": "f64"})
    same(halves, np.array([0.5, 1, 1.5]))
    same(call("transform", in_=np.ones(2, "f4"), load="in*0.5"), np.full(2, 0.5, "f4"))


@pytest.mark.parametrize(
    ("dtype", "keywords", "expected"),
    [
        ("u1", {"load": "in * 100"}, np.array([100, 300], "i4")),
        ("f4", {"load": "in > 2"}, np.array([False, True])),
        ("f4", {"load": "i + (1L << 40)"}, np.array([2**40, 2**40 + 1])),
        ("f4", {"load": "f64(in) / 3"}, np.array([1 / 3, 1])),
        ("f2", {"load": "in * k", "params": {"k": 0.5}}, np.array([0.5, 1.5], "f2")),
        ("f2", {"load": "in * (i << 20)"}, np.array([0, 3 << 20], "f4")),
        ("f2", {"load": "in * k", "params": {"k": np.float32(1e6)}}, np.array([1e6, 3e6], "f4")),
        ("f2", {"load": "in * k", "params": {"k": ("f64", 1e6)}}, [1e6, 3e6]),
        ("f2", {"load": "in > 2 ? 1e6 : 0.0"}, [0, 1e6]),
        ("f2", {"load": "f(in)", "preamble": "f64 f(f64 x) { return x * 1e6; }"}, [1e6, 3e6]),
        (
            "f4",
            {"load": "i > 0 ? t[i] * 0.5 : in", "params": {"t": np.ones(2, "f4")}},
            np.array([1, 0.5], "f4"),
        ),
        ("f4", {"load": "c128(0, 1) * in"}, np.array([1j, 3j])),
        ("c8", {"load": "abs(in) * 0.5"}, np.array([0.5, 1.5], "f4")),
        ("i4", {"load": "if (in == 1) return in; return in * 0.5;"}, np.array([1, 1.5])),
        ("i4", {"load": "if (in == 1) return {}; return in * 0.5f;"}, np.array([0, 1.5], "f4")),
        ("i4", {"load": "t[i]", "params": {"t": np.array([2, 4], "f2")}}, np.array([2, 4], "f2")),
        ("i4", {"load": "f(in)", "preamble": "auto f(auto x) { return x / 2.0; }"}, [0.5, 1.5]),
        (
            "i4",
            {"load": "g(in)", "headers": {"g.h": "f64 g(int x) { return x / 2.0; }"}},
            [0.5, 1.5],
        ),
        ("i4", {"load": "in * HALF", "defines": {"HALF": "0.5"}}, [0.5, 1.5]),
        ("i4", {"load": "make_float2(in, i)"}, np.array([[1, 0], [3, 1]], "f4")),
    ],
)
def test_the_compiler_tells_the_type_of_a_load(dtype, keywords, expected):
    same(primjit.transform(np.array([1, 3], dtype), **keywords), np.asarray(expected))


def test_a_load_of_structs():
    pairs = np.array([(1, 2.5), (3, 4.5)], [("a", "i4"), ("b", "f4")])
    same(primjit.transform(pairs, load="in.b * 2.0"), np.array([5, 9], "f4"))
    assert primjit.transform(pairs, load="{in.a + 1, in.b}")["a"].tolist() == [2, 4]
    assert primjit.transform(pairs, load="in.a = 0; return in;")["a"].tolist() == [0, 0]


def test_a_load_that_tells_no_type():
    high = primjit.transform(
        [2**62], load="(unsigned __int128)in * 12 >> 64", out=np.zeros(1, "u8")
    )
    assert high.tolist() == [3]
    with pytest.raises(ValueError, match="needs a 'type'"):
        primjit.transform([1], load="Own{1}", preamble="struct Own { int x; };")
    with pytest.raises(primjit.Error, match=r"transform does not compile .* error in 'load'"):
        primjit.transform([1], load="in +* 2")


def test_a_function_promises_its_form_of_segments(run_python, tmp_path):
    calls = {
        "x, 'sum', axis=-1": "rows",
        "x, 'max', axis=1": "rows",
        "x, 'min', axis=0": "columns",
        "x, 'and', segment_size=2, segment_stride=3": "columns",
        "x, 'or', offsets=[0, 6]": "offsets",
        "x, 'xor', offsets=[0], ends=[6]": "ends",
        "x, 'prod', axis=0, segment_form='any'": None,
        "x[:0], 'sum', axis=0": None,
    }
    script = "import numpy, primjit; x = numpy.ones((2, 3, 1), 'i8')"
    script += "".join(f"; primjit.reduce({call})" for call in calls)
    manifest = tmp_path / "calls.jsonl"
    run_python("-c", script, env={**os.environ, "PRIMJIT_RECORD": str(manifest)})
    requests = [json.loads(line) for line in manifest.read_text().splitlines()]
    assert [request.get("segment_form") for request in requests] == list(calls.values())
    with pytest.raises(ValueError, match="promises 'rows', but this run gives a 'segment_stride'"):
        primjit.reduce(np.ones((2, 3), "i8"), axis=0, segment_form="rows")
    with pytest.raises(ValueError, match="unknown segment_form 'row'"):
        primjit.reduce(np.ones((2, 3), "i8"), axis=1, segment_form="row")


def test_a_bundle_holds_the_type_of_a_load(run_python, tmp_path):
    script = (
        "import primjit; print(primjit.reduce([1, 2, 3, 4], load='in*0.5'),"
        "primjit.counters()['compiles'])"
    )
    manifest, bundle = tmp_path / "calls.jsonl", tmp_path / "calls.pjb"
    first = {**os.environ, "PRIMJIT_CACHE_DIR": str(tmp_path / "first")}
    assert run_python("-c", script, env={**first, "PRIMJIT_RECORD": str(manifest)}) == "5.0 2\n"
    assert run_python("-c", script, env=first) == "5.0 0\n"
    prewarm = [COMMAND, "prewarm", manifest, "--target", "cpu", "--bundle", bundle]
    subprocess.run(prewarm, env=first, check=True, capture_output=True)
    deployed = {
        **os.environ,
        "PRIMJIT_CACHE_DIR": str(tmp_path / "second"),
        "PRIMJIT_BUNDLES": str(bundle),
        "PRIMJIT_NO_COMPILE": "1",
    }
    assert run_python("-c", script, env=deployed) == "5.0 0\n"


@pytest.mark.parametrize("device", ["cpu", "sim32"])
def test_halves_carry_single_precision(call, device):
    ones, sums = np.ones(5000, "f2"), np.arange(1, 5001).astype("f2")
    for keywords in ({}, {"type": "f16"}, {"op": "a+b"}):
        same(call("scan", in_=ones, device=device, **keywords), sums)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize("device", ["cpu", "sim32"])
def test_a_plan_of_halves_carries_single_precision(dtype, device):
    ones, init = np.ones(5000, dtype), np.array(120, dtype)
    scan = primjit.plan("scan", type=dtype, exclusive=True, device=device)
    same(scan(ones), np.arange(5000).astype(dtype))
    same(scan(ones, init=init), np.arange(120, 5120).astype(dtype))
    product = primjit.plan("segmented_reduce", type=dtype, op="prod", device=device)
    factors = np.array([256, 256, 256, 1 / 256, 1 / 256], dtype)
    same(product(factors, offsets=[0, 0, 5]), np.array([1, 256], dtype))


@pytest.mark.parametrize("shape", [(3, 2), (2, 3)])
def test_a_shape_does_not_change_what_a_load_reads(call, shape):
    total = call("reduce", in_=np.ones(shape, "f4"), type="float2", load="float2{f32(i),1}")
    assert total.tolist() == [15, 6]


@pytest.mark.parametrize("make", [list, np.array])
def test_samples_and_edges_are_compared_exactly(call, make):
    def counts(samples, edges):
        return call("histogram", in_=samples, edges=make(edges)).tolist()

    assert counts(np.array([0.7], "f4"), [0, 0.7, 1]) == [1, 0]
    assert counts(np.array([0.5, 1.5], "f4"), [0, 1, 2]) == [1, 1]
    assert counts(np.array([1, 2, 2]), [0.5, 1.5, 2.5]) == [1, 2]
    large = np.array([2**60 - 1, 2**60, 2**63 - 1])
    assert counts(large, [0.0, 2.0**60, 2.0**63]) == [1, 2]
    assert counts(np.array([2.0**60]), [0, 2**60 + 1, 2**61]) == [1, 0]
    assert counts(np.array([0, 2**63], "u8"), [-1, 1, 2**62]) == [1, 0]


@pytest.mark.parametrize(
    ("samples", "edges", "counts"),
    [
        (np.array([0.7], "f4"), [0, 0.7, 1], [1, 0]),
        (np.array([0, 1, 2]), [0, 0.5, 2.5], [1, 2]),
        (np.array([0, 1, 2], "u1"), [-1.5, 0.5, 3], [1, 2]),
        (np.array([0.1, 65504], "f2"), [-1e9, 0.1, 1e9], [1, 1]),
    ],
)
def test_a_type_does_not_round_a_list_of_edges(by_command, samples, edges, counts):
    kind = f"{samples.dtype.kind}{8 * samples.itemsize}"
    assert primjit.plan("histogram", type=kind)(samples, edges=edges).tolist() == counts
    assert by_command("histogram", type=kind, in_=samples, edges=edges).tolist() == counts


@pytest.mark.parametrize(
    ("op", "expected"),
    [
        ("a+b", np.uint64(200_000)),
        ("a += b; return a;", np.uint64(200_000)),
        ("return (b + a);", np.uint64(200_000)),
        ("u8(a + b) < a ? 255 : a + b", np.uint8(255)),
        ("~(a ^ b)", np.uint8(255)),
        ("pick(a, b)", np.uint8(200)),
        ("a * a > b * b ? a : b", np.uint8(200)),
    ],
)
def test_only_an_operator_that_is_a_sum_widens(call, op, expected):
    preamble = "u8 pick(u8 a, u8 b) { return a | b; }"
    same(call("reduce", in_=np.full(1000, 200, "u1"), op=op, preamble=preamble), expected)


def test_a_list_is_searched_and_looked_up_exactly(call):
    floats, numbers = np.array([0, 0.1, 0.7, np.inf], "f4"), [-1e-300, 0.1, 0.5, 0.7, 1e300]
    for primitive, side in [("lower_bound", "left"), ("upper_bound", "right")]:
        same(call(primitive, sorted=floats, in_=numbers), np.searchsorted(floats, numbers, side))
    same(call("lower_bound", sorted=numbers, in_=floats), np.searchsorted(numbers, floats))
    down = primjit.lower_bound(floats[::-1], numbers, descending=True)
    assert down.tolist() == [4, 3, 2, 1, 1]


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_a_stated_type_does_not_round_a_list_of_needles(call, dtype):
    floats = np.array([-np.inf, -0.7, 0, 0.1, 0.7, np.finfo(dtype).max, np.inf], dtype)
    numbers = [-1e300, -0.7, -1e-300, 1e-300, 0.1, 0.7, 1e300, np.inf, np.nan]
    for primitive, side in [("lower_bound", "left"), ("upper_bound", "right")]:
        exact = np.searchsorted(floats.astype("f8"), numbers, side)
        same(call(primitive, sorted=floats, in_=numbers, type=dtype), exact)
        same(primjit.plan(primitive, type=dtype)(floats, numbers), exact)
    # Two lists are rounded alike.
    assert call("upper_bound", sorted=[0.1, 0.7], in_=[0.1, 0.7], type=dtype).tolist() == [1, 2]


def test_no_expression_gets_a_rounded_needle(call):
    floats = np.array([0.7, 0.5], "f4")
    assert call("upper_bound", sorted=floats, in_=[0.5], compare="a > b").tolist() == [2]
    with pytest.raises(ValueError, match=r"0\.7, which 'compare' would get rounded to f32"):
        call("upper_bound", sorted=floats, in_=[0.7], compare="a > b")
    with pytest.raises(ValueError, match="the f32 of 'sorted' cannot hold"):
        call("upper_bound", sorted=floats[:1], in_=[7], load="in / 10.0")


def test_a_sorted_sequence_has_one_dimension(call):
    rows, flat = np.array([[1, 5], [2, 3]]), np.array([1, 2])
    for name, keywords in [
        ("sorted", {"primitive": "lower_bound", "sorted": rows, "in_": flat}),
        ("in2", {"primitive": "merge", "in_": flat, "in2": rows}),
        ("edges", {"primitive": "histogram", "in_": flat, "edges": rows}),
    ]:
        with pytest.raises(ValueError, match=rf"'{name}' has the shape \(2, 2\)"):
            call(**keywords)
    with pytest.raises(ValueError, match="must have one dimension"):
        primjit.plan("upper_bound", type="i64")(rows, flat)


def test_needles_take_the_type_of_what_is_searched(call):
    same(call("lower_bound", sorted=np.arange(4), in_=np.array([2], "i4")), np.array([2]))
    with pytest.raises(ValueError, match="the i64 of 'sorted' cannot hold"):
        call("lower_bound", sorted=np.arange(4), in_=np.array([5]), load="in*0.5")


def test_the_example_of_for_each_needs_no_type():
    sums = np.zeros(2, "f4")
    primjit.for_each(
        inputs={"bin": np.array([1, 0, 1], "i4"), "weight": np.array([0.5, 2, 4], "f4")},
        params={"sums": ("f32*", sums)},
        store="atomicAdd(sums + bin, weight);",
    )
    assert sums.tolist() == [2, 4.5]


@pytest.mark.filterwarnings("ignore:Stored array in format 3.0")
@pytest.mark.parametrize("more", [[], ["my_col", "2 €", 'it\'s "a\\b"\n', "NAN", "質量"]])
def test_fields_may_have_any_name(call, more):
    names = ["f16", "class", "my col", "größe", *more]
    records = np.zeros(3, [(name, "f2") for name in names])
    for k, name in enumerate(names):
        records[name] = np.array([3, 1, 2]) * (k + 1)
    same(call("sort", in_=records, compare="a.f16 < b.f16"), records[[1, 2, 0]])
    column = "my_col_" if more else "my_col"
    assert call("reduce", in_=records, load=f"in.class_ + in.{column} + in.größe") == 54


def test_shapes(call):
    same(call("transform", in_=np.array(3.0)), np.array(3.0))
    same(call("scan", in_=np.array(3.0)), np.array(3.0))
    same(call("transform", in_=np.array([3.0])), np.array([3.0]))
    grid = np.arange(6.0).reshape(2, 3)
    same(call("transform", in_=grid), grid)
    same(call("scan", in_=grid), grid.cumsum())
    same(call("segmented_top_k", in_=grid, segment_size=3, k=2), grid[:, :2])


@pytest.mark.parametrize("target", ["sm_90", "gfx942"])
def test_gpu_compilers_take_what_inference_makes(target):
    record = np.dtype([(name, "f2") for name in ["f16", "class", "größe"]])
    fields = {"inputs": {"in": record}, "load": "in.größe + in.class_ + in.f16"}
    try:
        binary = primjit.compile("histogram", target=target, type="i64", edge_type="f64", **fields)
    except primjit.Error as error:
        if error.code != "compiler_missing" or os.environ.get("CI"):
            raise
        pytest.skip("needs the target's compiler")
    assert binary.kernels[0]["name"] == "pj_histogram"
