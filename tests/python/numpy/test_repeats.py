"""A call that repeats an earlier one takes its request and arguments, and must not show that."""

import time

import numpy as np
import pytest

import primjit

# A call is recorded the second time that it is seen.
TIMES = range(4)


def test_new_arrays_give_new_results(random):
    kept = []
    for _ in TIMES:
        x = random.integers(0, 9, (6, 4))
        flat = x.ravel()
        kept.append((primjit.reduce(x, axis=1, keepdims=True), x.sum(1, keepdims=True)))
        kept.append((primjit.scan(x, init=5, out=np.empty_like(x)), 5 + x.cumsum().reshape(6, 4)))
        kept.append((primjit.select(flat, predicate="v > 4"), flat[flat > 4]))
        kept.append((primjit.argmin(flat).index, flat.argmin()))
        kept.append((primjit.histogram(x, 9, lower=0, upper=9), np.bincount(flat, minlength=9)))
        kept.append((primjit.run_length_decode(flat, flat), flat.repeat(flat)))
    for ours, expected in kept:
        np.testing.assert_array_equal(ours, expected, strict=True)


@pytest.mark.parametrize("form", [int, float, np.int64, np.array])
def test_a_number_is_read_at_each_call(form):
    x = np.arange(4)
    for value in (2, 2, 2, 3, 3, 3, 2):
        scaled = primjit.transform(x, params={"by": form(value)}, load="in * by")
        assert scaled.tolist() == (x * value).tolist()
        if form is not float:
            assert len(primjit.top_k(x, form(value)).out) == value


def test_numbers_that_compare_equal_are_told_apart():
    x = np.ones(2, np.int64)
    for value in (0.0, 0.0, 0.0, -0.0, 0, False):
        copied = primjit.transform(x, params={"p": value}, load="p")
        assert repr(copied[0].item()) == repr(value)


def test_a_time_in_words_is_read_at_each_call():
    past = np.zeros(1, "datetime64[s]")
    for _ in TIMES:
        earlier = primjit.reduce(past, op="max", init="now")
    while np.datetime64("now") == earlier:
        time.sleep(0.01)
    assert primjit.reduce(past, op="max", init="now") > earlier


def test_an_array_that_needs_other_handling_gets_it():
    x = np.arange(8, dtype=np.float32)
    misaligned = np.zeros(33, np.uint8)[1:].view(np.float32)
    misaligned[:] = x
    out = np.empty_like(x)
    for _ in TIMES:
        primjit.scan(x, out=out)
    for like in (misaligned, x.repeat(2)[::2], x.astype(">f4"), x.astype(np.int32), list(x)):
        for _ in TIMES:
            out[:] = 0
            assert primjit.scan(like, out=out).tolist() == x.cumsum().tolist()
    out.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        primjit.scan(x, out=out)


def test_the_checks_of_a_run_still_apply():
    x, both = np.arange(4), np.arange(5)
    for _ in TIMES:
        primjit.scan(x, out=np.empty_like(x))
        primjit.reduce(x, offsets=np.array([0, 1, 4]))
    with pytest.raises(ValueError, match="overlap"):
        primjit.scan(both[:4], out=both[1:])
    with pytest.raises(ValueError, match="offsets"):
        primjit.reduce(x, offsets=np.array([0, 5, 4]))


def test_a_changed_header_is_read_again(tmp_path):
    x = np.ones(1, np.int32)
    for value in (1, 1, 1, 22):
        (tmp_path / "value.h").write_text(f"constexpr int value = {value};")
        fields = {"preamble": f'#include "{tmp_path}/value.h"', "load": "in * value"}
        assert primjit.transform(x, **fields).tolist() == [value]
