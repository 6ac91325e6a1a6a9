"""Work that is the same for each item, and copies."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import primjit

from .contest import Contest, Inputs
from .libraries import Array, opencl, pl, torch

C_TYPES = {"f32": "float", "f64": "double"}
MAP = """
kernel void k(global T* out, global const T* xs, global const T* ys) {
  const size_t i = get_global_id(0);
  const T x = xs[i], y = ys[i];
  out[i] = EXPRESSION;
}"""
DIFFERENCES = """
kernel void k(global int* out, global const int* x) {
  const size_t i = get_global_id(0);
  out[i] = i == 0 ? x[0] : x[i] - x[i - 1];
}"""
GATHER = """
kernel void k(global float* out, global const float* table, global const long* index) {
  const size_t i = get_global_id(0);
  out[i] = table[index[i]];
}"""


def map_on_pocl(expression: str, type: str, out: Array, x: Array, y: Array, items: int) -> Any:
    source = f"#define T {C_TYPES[type]}\n#define EXPRESSION {expression}\n{MAP}"
    return opencl(source, out, x, y, threads=(items,))


def math_of(inputs: Inputs, type: str) -> Iterator[Contest]:
    x, y, out = inputs.uniform(type, 0.1, 4), inputs.uniform(type, -2, 2), inputs.output(type)
    tolerance = 32 * np.finfo("f4" if type == "f32" else "f8").eps.item()

    def unary(name: str) -> Contest:
        load, in_numpy = f"{name}(in)", getattr(np, name)
        return Contest(
            f"transform of {type}, {name}",
            lambda: primjit.transform(x.np, load=load, out=out.np),
            {
                f"NumPy: {name}": lambda: in_numpy(x.np, out=out.np),
                f"PyTorch: {name}": lambda: getattr(torch, name)(x.torch, out=out.torch),
                f"Polars: {name}": lambda: getattr(x.pl, name)(),
                f"PoCL: {name}": map_on_pocl(f"{name}(x)", type, out, x, y, inputs.items),
            },
            tolerance,
        )

    yield from map(unary, ("exp", "log", "tanh", "sin"))
    yield Contest(
        f"transform of {type}, pow",
        lambda: primjit.transform(inputs={"x": x.np, "y": y.np}, load="pow(x, y)", out=out.np),
        {
            "NumPy: power": lambda: np.power(x.np, y.np, out=out.np),
            "PyTorch: pow": lambda: torch.pow(x.torch, y.torch, out=out.torch),
            "Polars: pow": lambda: x.pl.pow(y.pl),
            "PoCL: pow": map_on_pocl("pow(x, y)", type, out, x, y, inputs.items),
        },
        tolerance,
    )


def differences(inputs: Inputs) -> Contest:
    x, out = inputs.integers("i32", 0, 1000), inputs.output("i32")

    def with_numpy() -> Any:
        out.np[0] = x.np[0]
        np.subtract(x.np[1:], x.np[:-1], out=out.np[1:])
        return out.np

    def with_torch() -> Any:
        out.np[0] = x.np[0]
        torch.sub(x.torch[1:], x.torch[:-1], out=out.torch[1:])
        return out.np

    return Contest(
        "adjacent_difference of i32",
        lambda: primjit.adjacent_difference(x.np, out=out.np),
        {
            "NumPy: subtract": with_numpy,
            "PyTorch: sub": with_torch,
            "PoCL: a thread for each item": opencl(DIFFERENCES, out, x, threads=(inputs.items,)),
        },
    )


def gather(inputs: Inputs) -> Contest:
    table, out = Array(lambda: np.arange(4096, dtype=np.float32)), inputs.output("f32")
    index = inputs.integers("i64", 0, 4096)

    def ours() -> Any:
        params = {"table": table.np, "to": ("f32*", out.np)}
        primjit.for_each(index.np, params=params, store="to[i] = table[in];")
        return out.np

    return Contest(
        "for_each, a gather of f32",
        ours,
        {
            "NumPy: take": lambda: table.np.take(index.np, out=out.np, mode="wrap"),
            "PyTorch: index_select": lambda: torch.index_select(
                table.torch, 0, index.torch, out=out.torch
            ),
            "Polars: gather": lambda: table.pl.gather(index.pl),
            "PoCL: a thread for each item": opencl(
                GATHER, out, table, index, threads=(inputs.items,)
            ),
        },
    )


def copies(inputs: Inputs, x: Array, length: int) -> Contest:
    count = inputs.items // length
    rows = Array(lambda: x.np.reshape(count, length))
    out = Array(lambda: np.zeros_like(rows.np))
    order = Array(lambda: inputs.random.permutation(count))
    sources, destinations = (
        Array(lambda: order.np * length),
        Array(lambda: np.arange(count) * length),
    )
    sizes = Array(lambda: np.full(count, length))
    return Contest(
        f"batched_copy of f32, {length} each",
        lambda: primjit.batched_copy(sources.np, destinations.np, sizes.np, in_=x.np, out=out.np),
        {
            "NumPy: take": lambda: rows.np.take(order.np, 0, out=out.np, mode="wrap"),
            "PyTorch: index_select": lambda: torch.index_select(
                rows.torch, 0, order.torch, out=out.torch
            ),
        },
    )


def decoding(inputs: Inputs) -> Contest:
    runs = inputs.items // 8
    x, lengths = inputs.integers("i32", 0, 1000, runs), inputs.integers("i64", 1, 16, runs)
    repeated = pl and pl.col("x").repeat_by("n").explode(empty_as_null=False)
    return Contest(
        "run_length_decode of i32, about 8 each",
        lambda: primjit.run_length_decode(x.np, lengths.np),
        {
            "NumPy: repeat": lambda: x.np.repeat(lengths.np),
            "PyTorch: repeat_interleave": lambda: x.torch.repeat_interleave(lengths.torch),
            "Polars: repeat_by": lambda: pl.DataFrame({"x": x.pl, "n": lengths.pl}).select(
                repeated
            ),
        },
    )


def contests(inputs: Inputs) -> Iterator[Contest]:
    x, y, out = inputs.keys("f32"), inputs.keys("f32"), inputs.output("f32")
    yield Contest(
        "transform of f32, x + y",
        lambda: primjit.transform(inputs={"x": x.np, "y": y.np}, load="x + y", out=out.np),
        {
            "NumPy: add": lambda: np.add(x.np, y.np, out=out.np),
            "PyTorch: add": lambda: torch.add(x.torch, y.torch, out=out.torch),
            "Polars: +": lambda: x.pl + y.pl,
            "PoCL: +": map_on_pocl("x + y", "f32", out, x, y, inputs.items),
        },
    )
    for type in C_TYPES:
        yield from math_of(inputs, type)
    yield differences(inputs)
    yield gather(inputs)
    yield copies(inputs, x, 64)
    yield decoding(inputs)
