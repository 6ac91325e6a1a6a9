"""The wheel's main job on `cpu`, with enough items for several threads."""

import os

import numpy as np

import primjit

assert os.confstr("CS_GNU_LIBC_VERSION") == "glibc 2.28"

items = np.random.default_rng(1).integers(-1000, 1000, 1 << 21)
assert primjit.reduce(items) == items.sum()
np.testing.assert_array_equal(primjit.sort(items), np.sort(items))
scanned = primjit.scan(items, op=lambda a, b: np.maximum(a, b))
np.testing.assert_array_equal(scanned, np.maximum.accumulate(items))

reals = items / 100
np.testing.assert_allclose(
    primjit.transform(reals, load=lambda x: np.tanh(x) + np.arctan(x) * np.exp(x)),
    np.tanh(reals) + np.arctan(reals) * np.exp(reals),
    rtol=1e-12,
)
