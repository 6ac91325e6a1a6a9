"""Offsets, edges, lengths and indices that would give a wrong result are errors on the host."""

import numpy as np
import pytest

import primjit

ITEMS = np.array([1, 2, 3, 4])


@pytest.mark.parametrize("dtype", ["i8", "i4"])
@pytest.mark.parametrize(
    ("segments", "text"),
    [
        ({"offsets": [0, 3, 1, 4]}, r"must ascend, but offsets\[2\] is 1 and follows 3"),
        ({"offsets": [0, 2, 100]}, r"offsets\[2\] is 100, but must be from 0 to 4"),
        ({"offsets": [0, 2, -1]}, r"offsets\[2\] is -1, but must be from 0 to 4"),
        ({"offsets": [-1, 2, 4]}, r"offsets\[0\] is -1"),
        ({"offsets": [2, 5], "ends": [4, 2]}, r"offsets\[1\] is 5"),
        ({"offsets": [2, 0], "ends": [5, 2]}, r"ends\[0\] is 5"),
    ],
)
def test_malformed_segments_are_refused(call, dtype, segments, text):
    arrays = {name: np.array(entries, dtype) for name, entries in segments.items()}
    with pytest.raises(ValueError, match=text):
        call("segmented_reduce", in_=ITEMS, **arrays)


def test_only_folds_to_one_result_take_overlapping_segments(call):
    segments = {"in_": ITEMS, "offsets": [1, 3, 0], "ends": [4, 1, 2]}
    assert call("segmented_reduce", **segments).tolist() == [9, 0, 3]
    for primitive in ("segmented_scan", "segmented_sort"):
        with pytest.raises(ValueError, match="segments 2 and 0 overlap"):
            call(primitive, **segments)
    # An empty segment overlaps nothing.
    apart = call("segmented_scan", in_=ITEMS, offsets=[2, 3, 0], ends=[4, 3, 2])
    assert apart.tolist() == [1, 3, 3, 7]


def test_a_count_on_the_device_still_clamps_offsets():
    assert primjit.reduce(ITEMS, offsets=[0, 2, 4], count=np.array(3)).tolist() == [3, 3]
    with pytest.raises(ValueError, match="from 0 to 3"):
        primjit.reduce(ITEMS, offsets=[0, 2, 4], count=3)


def test_edges_must_ascend(call):
    with pytest.raises(ValueError, match=r"edges\[1\] is less than the one before"):
        call("histogram", in_=ITEMS, edges=[6, 4, 0])
    with pytest.raises(ValueError, match=r"edges\[1\] is NaN"):
        call("histogram", in_=ITEMS, edges=np.array([0, np.nan, 6]))
    assert call("histogram", in_=ITEMS, edges=[0, 2, 2, 6]).tolist() == [1, 0, 3]


def test_each_channel_has_ascending_edges_of_its_own():
    counts = primjit.histogram(ITEMS, 2, channels=2, edges=[0, 2, 9, 0, 1, 9])
    assert counts.tolist() == [[1, 1], [0, 2]]
    with pytest.raises(ValueError, match=r"edges\[4\] is less"):
        primjit.histogram(ITEMS, 2, channels=2, edges=[0, 2, 9, 1, 0, 9])


def test_a_decoded_result_is_cut_short_only_for_a_caller_who_can_tell():
    out, selected = np.zeros(3, np.int64), np.zeros(1, np.int64)
    plan = primjit.plan("run_length_decode", type="i64")
    for decode in (primjit.run_length_decode, plan, plan.run):
        with pytest.raises(ValueError, match="add up to 4, but 'out' has only 3 items"):
            decode([7, 8], [1, 3], out=out)
    primjit.run_length_decode([7, 8], [1, 3], out=out, selected=selected)
    assert (out.tolist(), selected.tolist()) == ([7, 8, 8], [4])
    assert primjit.run_length_decode([7, 8], [2, 1], out=out).tolist() == [7, 7, 8]


@pytest.mark.parametrize(
    ("primitive", "arrays", "text"),
    [
        ("run_length_decode", {"lengths": [1, -1, 2, 0]}, r"lengths\[1\] is -1"),
        ("batched_copy", {"sources": [3], "destinations": [0], "sizes": [2]}, "4 items of 'in'"),
        ("batched_copy", {"sources": [0], "destinations": [-1], "sizes": [2]}, r"ons\[0\] is -1"),
        ("batched_copy", {"sources": [0], "destinations": [0], "sizes": [-2]}, r"sizes\[0\] is -2"),
        ("merge", {"in2": [1, 5, 4]}, r"in2\[2\] goes before in2\[1\]"),
    ],
)
def test_bad_lengths_indices_and_orders_are_refused(call, primitive, arrays, text):
    with pytest.raises(ValueError, match=text):
        call(primitive, in_=ITEMS, **arrays)


def test_values_past_a_count_on_the_device_do_not_matter():
    lengths, out = np.array([1, 2, -1, 9]), np.zeros(3, np.int64)
    primjit.run_length_decode(ITEMS, lengths, out=out, count=np.array(2))
    assert out.tolist() == [1, 2, 2]
    with pytest.raises(ValueError, match="negative"):
        primjit.run_length_decode(ITEMS, lengths, out=out, count=np.array(3))
    assert primjit.merge(np.array([1, 5, 0]), [2], count=np.array(2))[:3].tolist() == [1, 2, 5]


def test_lengths_of_another_type_are_refused_before_they_are_added_up():
    # Read as 64-bit words, these would add up to more than the limit.
    lengths = np.full(4, 2**20, np.int32)
    with pytest.raises(ValueError, match="'lengths' has items of type i32"):
        primjit.run_length_decode(ITEMS, lengths, count=2)
