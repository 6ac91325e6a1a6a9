import jax
import jax.numpy as jnp
import pytest

import primjit


def test_results_are_new_jax_arrays():
    x = jnp.array([[3, 1, 2], [6, 5, 4]])
    first, second = primjit.argsort(x, axis=1), primjit.argsort(-x, axis=1)
    assert isinstance(first, jax.Array)
    assert first.tolist() == [[1, 2, 0], [2, 1, 0]]
    assert second.tolist() == [[0, 2, 1], [0, 1, 2]]
    assert primjit.select(x, predicate="v > 50").shape == (0,)


@pytest.mark.filterwarnings("error")
def test_without_x64_an_integer_result_fits_or_is_an_error():
    assert primjit.reduce(jnp.full(1000, 200, jnp.uint8)) + 1 == 200_001
    runs = primjit.run_length_encode(jnp.array([7, 7, 8]))
    assert runs.lengths.dtype == jnp.int32
    assert primjit.run_length_decode(runs.out, runs.lengths).tolist() == [7, 7, 8]
    large = jnp.full(4, 2**30)
    with pytest.raises(ValueError, match="jax_enable_x64"):
        primjit.reduce(large)
    with jax.enable_x64(True):
        assert primjit.reduce(large) + 1 == 2**32 + 1


def test_an_array_is_never_written():
    x = jnp.ones(3)
    with pytest.raises(ValueError, match="read-only"):
        primjit.transform(x, out=x)


def test_a_traced_array_needs_a_callback():
    x = jnp.array([3.0, 1.0])
    with pytest.raises(ValueError, match="pure_callback"):
        jax.jit(primjit.transform)(x)
    assert jax.jit(lambda x: jax.pure_callback(primjit.transform, x, x))(x).tolist() == [3, 1]
