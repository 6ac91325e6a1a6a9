# mypy: allow-untyped-defs, allow-untyped-decorators, allow-untyped-calls, allow-incomplete-defs
"""Plain Triton kernels along one axis of a matrix. Their tile shapes are fixed, and not tuned.

A program takes SEGMENTS rows or columns, and walks along them ITEMS at a time.
"""

import triton
import triton.language as tl

TILE = 4096


@triton.jit
def load_tile(x, segment, position, segments, length, segment_stride, item_stride, padding):
    inside = (segment < segments)[:, None] & (position < length)[None, :]
    offsets = segment[:, None] * segment_stride + position[None, :] * item_stride
    return tl.load(x + offsets, inside, padding).to(tl.float32), offsets, inside


@triton.jit
def along_axis(
    x,
    y,
    segments,
    length,
    segment_stride,
    item_stride,
    y_segment_stride,
    OPERATION: tl.constexpr,
    K: tl.constexpr,
    SEGMENTS: tl.constexpr,
    ITEMS: tl.constexpr,
):
    segment = tl.program_id(0) * SEGMENTS + tl.arange(0, SEGMENTS)
    total = tl.zeros((SEGMENTS,), tl.float32)
    greatest = tl.full((SEGMENTS,), -1e38, tl.float32)
    for start in range(0, length, ITEMS):
        position = start + tl.arange(0, ITEMS)
        if OPERATION == "sum" or OPERATION == "scan":
            padding = 0.0
        elif OPERATION == "sort":
            padding = float("inf")
        else:
            padding = -1e38
        tile, offsets, inside = load_tile(
            x, segment, position, segments, length, segment_stride, item_stride, padding
        )
        if OPERATION == "sum":
            total += tl.sum(tile, 1)
        elif OPERATION == "scan":
            tl.store(y + offsets, total[:, None] + tl.cumsum(tile, 1), inside)
            total += tl.sum(tile, 1)
        elif OPERATION == "log-sum-exp":
            raised = tl.maximum(greatest, tl.max(tile, 1))
            total = total * tl.exp(greatest - raised) + tl.sum(tl.exp(tile - raised[:, None]), 1)
            greatest = raised
        elif OPERATION == "sort":
            tl.store(y + offsets, tl.sort(tile, 1), inside)
        else:
            places = segment[:, None] * y_segment_stride + tl.arange(0, K)[None, :] * item_stride
            tl.store(y + places, tl.topk(tile, K, 1), (segment < segments)[:, None])
    if OPERATION == "sum":
        tl.store(y + segment, total, segment < segments)
    elif OPERATION == "log-sum-exp":
        tl.store(y + segment, greatest + tl.log(total), segment < segments)


def run(operation, x, axis, k):
    """A sort or a top-k needs a whole segment in one tile."""
    length, segments = x.shape[axis], x.shape[1 - axis]
    # Along columns, a tile must be wide for its loads to coalesce.
    most_items = TILE if axis == 1 or operation in ("sort", "top-k") else TILE // 32
    items = min(triton.next_power_of_2(length), most_items)
    if operation == "top-k":
        y = x.new_empty((segments, k) if axis == 1 else (k, segments))
    else:
        y = x.new_empty(x.shape if operation in ("sort", "scan") else (segments,))
    strides = x.stride(1 - axis), x.stride(axis), k if axis == 1 else 1
    grid = (triton.cdiv(segments, TILE // items),)
    along_axis[grid](x, y, segments, length, *strides, operation, k, TILE // items, items)
    return y
