"""Math functions on views and small floats. tests/conformance/math.cpp has their accuracy."""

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
