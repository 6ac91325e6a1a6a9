"""Math functions on views and small floats. tests/conformance/math.cpp has their accuracy."""

import ctypes
import platform

import numpy as np
import pytest

import primjit as pj


def gelu(v):
    return 0.5 * v * (1 + np.tanh(0.8 * (v + 0.044715 * v**3)))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_strides_do_not_change_an_items_bits(dtype, random):
    x = random.uniform(-1, 4, (61, 83)).astype(dtype)
    expected = pj.transform(x, load=gelu)
    np.testing.assert_allclose(expected, gelu(x), rtol=16 * np.finfo(dtype).eps)
    for view in (np.s_[::-1, ::-1], np.s_[:, 3::2], np.s_[:, 5]):
        assert pj.transform(x[view], load=gelu).tobytes() == expected[view].tobytes()
    out = np.zeros((83, 61), dtype).T
    pj.transform(x, load=gelu, out=out)
    assert out.tobytes() == expected.tobytes()


def test_every_f16_gets_its_f32_result_rounded():
    x = np.arange(2**16, dtype="u2").view("f2")
    with np.errstate(all="ignore"):
        expected = pj.transform(x.astype("f4"), load="exp(in)").astype("f2")
    np.testing.assert_array_equal(pj.transform(x, load="exp(in)", out=np.empty_like(x)), expected)


@pytest.mark.parametrize("count", [0, 1, 511, 512, 513, 4096, 4097, 2**21 + 1])
def test_a_transform_in_place_sees_its_inputs_as_they_were(count, random):
    x, y = random.uniform(1, 2, (2, count)).astype("f4")
    inputs = {"x": x, "y": y}
    expected = pj.transform(inputs=inputs, load="log(x) + y")
    np.testing.assert_allclose(expected, np.log(x) + y, rtol=1e-6)
    pj.transform(inputs=inputs, load="log(x) + y", out=y)
    assert y.tobytes() == expected.tobytes()


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_familiar_values_are_rounded_correctly(dtype):
    assert pj.transform(np.ones(1, dtype), load="4 * atan(in)") == np.array(np.pi, dtype)
    exponents = np.arange(-22, 23)
    powers = np.array([f"1e{k}" for k in exponents], dtype)
    np.testing.assert_array_equal(pj.transform(exponents.astype(dtype), load="exp10(in)"), powers)


@pytest.mark.parametrize("reverse", [False, True])
def test_a_fold_with_math_takes_every_item_once_and_in_order(reverse, random):
    def op(a, b):
        # The second member is the last item's, and so shows the order of the operands.
        return np.logaddexp(a[0], b[0]), b[1]

    for count in (1, 31, 32, 33, 39, 67, 4096, 4097, 3 * 4096 + 45):
        x = random.normal(size=count)
        forwards = np.s_[:: -1 if reverse else 1]
        expected = np.logaddexp.accumulate(x[forwards])[forwards]
        totals, last = pj.scan((x, x), op=op, reverse=reverse)
        np.testing.assert_allclose(totals, expected, atol=1e-11)
        np.testing.assert_array_equal(last, x)

        before = pj.scan(x, op=np.logaddexp, reverse=reverse, exclusive=True, init=-np.inf)
        np.testing.assert_allclose(
            before[forwards], [-np.inf, *expected[forwards][:-1]], atol=1e-11
        )
        np.testing.assert_allclose(pj.reduce(x, op=np.logaddexp), expected.max(), atol=1e-11)


def test_calls_under_conditions_in_a_serial_loop():
    def step(s):
        return np.log(s) if s > 9 else np.exp(s) if s < 2 else s + 1.25

    load = """f64 s = in;
      for (int k = 0; k < in; ++k) s = s > 9 ? log(s) : s < 2 ? exp(s) : s + 1.25;
      return s;"""
    x = np.arange(0.25, 30, 0.5)
    expected = x.copy()
    for k in range(30):
        expected = np.where(k < x, [step(s) for s in expected], expected)
    np.testing.assert_allclose(pj.transform(x, load=load), expected, rtol=1e-12)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="It knows x86's fenv_t")
@pytest.mark.parametrize(("device", "count"), [("cpu", 9), ("cpu", 2**17), ("sim32", 9)])
def test_the_callers_float_mode_changes_no_result_and_is_kept(device, count):
    x = np.linspace(-100, -80, count, dtype="f4")
    expected = pj.transform(x, load="exp(in) / 3", device=device)
    libm = ctypes.CDLL("libm.so.6")
    usual, changed, after = ((ctypes.c_uint32 * 8)() for _ in range(3))
    libm.fegetenv(usual)
    libm.fegetenv(changed)
    flush_and_truncate = 0xE040
    changed[7] |= flush_and_truncate  # MXCSR
    libm.fesetenv(changed)
    try:
        result = pj.transform(x, load="exp(in) / 3", device=device)
        libm.fegetenv(after)
    finally:
        libm.fesetenv(usual)
    assert expected.all()
    assert result.tobytes() == expected.tobytes()
    assert after[7] & flush_and_truncate == flush_and_truncate
