"""Random kernels give the same results as loops over threads and on fibers.

They have no races, but part their threads in every way: by branches and loops that are uniform,
that follow the thread's index or that depend on the data, and around barriers and shuffles too.
PRIMJIT_RANDOM_KERNELS=FIRST:END chooses other seeds.
"""

import os
import random

import numpy as np
import pytest

import primjit

PLANES = 3
INPUT = 4096
BLOCKS = [(64, 1, 1), (1, 1, 1), (37, 1, 1), (16, 5, 1), (3, 4, 5), (200, 2, 1)]
# Sums with these wrap around within a block, as numbers with a sign and without.
EDGES = [0, 5, 2**31 - 20, 2**32 - 20, 2**16 - 20]
START = f"""
__global__ void k(unsigned* out, const unsigned* in, unsigned edge, unsigned width) {{
  __shared__ unsigned stage[1024];
  const unsigned threads = blockDim.x * blockDim.y * blockDim.z, all = threads * gridDim.x;
  const unsigned t = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  const unsigned i = blockIdx.x * threads + t;
  const auto at = [&](long index) {{ return index >= 0 && index < {INPUT} ? in[index] : 7; }};
  unsigned a = in[i], b = i + 1, u = width + blockIdx.x, own[4] = {{1, 2, 3, 4}};
  float f = a % 100 * 0.37f;
"""
END = "out[i] += a ^ b * 3 ^ u * 5 ^ own[a % 4] ^ __float_as_uint(f); }"


class Writer:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.pick = self.random.choice
        # Half of the kernels wait only where all threads are.
        self.is_tidy = seed % 2 == 0
        self.may_return = seed % 3 == 0
        self.counters: list[tuple[str, bool]] = []

    def uniform(self) -> str:
        counters = [name for name, is_uniform in self.counters if is_uniform]
        plain = ["width", "blockIdx.x", "blockDim.x", "in[blockIdx.x] % 40", "3u", "17u", "33u"]
        return f"({self.pick([*plain, *counters, *counters])})"

    def index(self, depth: int = 2) -> str:
        if depth == 0:
            counters = [name for name, _ in self.counters]
            return self.pick(["threadIdx.x", "t", "i", "(i + edge)", "threadIdx.y", *counters])
        x, bound = self.index(depth - 1), self.uniform()
        divisor = self.pick(["width", "(width + blockIdx.x)", "20u", "32u"])
        forms = [
            *[x] * 4,
            f"({x} + {bound})",
            f"({bound} - {x})",
            f"({x} + {self.index(0)})",
            f"({x} * {self.pick([2, 3, 4, 2**20])})",
            f"({x} & {self.pick([15, 31, 124, 0xFFFF, 0xFFFFFFE0, 0x2F])}u)",
            f"({x} >> {self.pick([1, 4, 5])})",
            f"unsigned(int({x}) >> 5)",
            f"unsigned(short({x}))",
            f"({x} {self.pick('/%')} {divisor})",
            f"unsigned(int({x}) {self.pick('/%')} int({divisor}))",
            f"{self.pick(['min', 'max'])}({x}, {bound})",
            f"unsigned({self.pick(['min', 'max'])}(int({x} - 3), int({bound})))",
        ]
        return self.pick(forms)

    def value(self) -> str:
        wide = self.pick(["long", "int"])
        loads = [f"at({wide}({self.index()}))", f"in[{self.index()} % {INPUT}]"]
        return self.pick(["a", "b", "u", self.index(), self.uniform(), *loads])

    def condition(self, is_uniform: bool) -> str:
        test = self.pick(["<", "<", "<=", ">", ">=", "==", "!="])
        if is_uniform:
            return f"{self.uniform()} {test} {self.uniform()}"
        kind = self.pick(["unsigned", "int", "long"])
        guard = f"{kind}({self.index()}) {test} {kind}({self.pick([self.uniform(), 'edge'])})"
        if self.random.random() < 0.25:
            return f"({guard} {self.pick(['&&', '||'])} {self.condition(False)})"
        return self.pick([guard, guard, f"{self.value()} % 3 == 0"])

    def wait(self, together: bool) -> str:
        forms = ["__syncthreads();", "a += __syncthreads_count(b % 2);"]
        if together or self.random.random() < 0.2:
            forms += [
                f"a += __shfl_down_sync(~0u, b, {self.pick([1, 5, 16])});",
                f"b ^= __shfl_sync(~0u, a, {self.value()});",
                "b += __ballot_sync(~0u, a % 2) + __match_any_sync(~0u, a % 4);",
                "a += __shfl_xor_sync(0xffu << (t & 24), b, 3);",
            ]
        if together and self.is_tidy:
            swap = f"b += stage[{self.index()} % threads];"
            forms += [f"stage[t] = a; __syncthreads(); {swap} __syncthreads();"] * 3
        return self.pick(forms)

    def loop(self, depth: int, together: bool) -> str:
        name = f"k{len(self.counters)}"
        start, end, step, is_uniform = self.pick(
            [
                ("0", f"{self.uniform()} % 5", "1", True),
                ("1", "width", name, True),
                (self.pick(["t", "i"]), "threads + width", "threads", False),
                ("t % 32", "width * 2", "32", False),
                ("0", "in[i] % 4", "1", False),
            ]
        )
        leaves = self.random.random() < 0.3
        self.counters.append((name, is_uniform))
        body = self.statements(depth - 1, together and is_uniform and not leaves)
        body += f"a += at({name} + {self.pick(['0', 'i'])}); u += {self.uniform()};"
        if leaves:
            jump = self.pick(["break", "continue"])
            body += f"if ({self.condition(self.pick([False, True]))}) {jump}; b += u;"
        self.counters.pop()
        return f"for (unsigned {name} = {start}; {name} < {end}; {name} += {step}) {{\n{body}}}"

    def statement(self, depth: int, together: bool) -> str:
        roll = self.random.random()
        if depth > 0 and roll < 0.2:
            return self.loop(depth, together)
        if depth > 0 and roll < 0.45:
            is_uniform = self.random.random() < 0.3
            first, second = (self.statements(depth - 1, together and is_uniform) for _ in "12")
            otherwise = self.pick(["", f" else {{\n{second}}}"])
            return f"if ({self.condition(is_uniform)}) {{\n{first}}}{otherwise}"
        if roll < 0.6 and (together or not self.is_tidy):
            return self.wait(together)
        if roll < 0.65 and self.may_return:
            return (
                f"if ({self.condition(False)}) {self.pick(['return;', '{ out[i] = a; return; }'])}"
            )
        return self.pick(
            [
                f"a = a * 3 + {self.value()};",
                f"b ^= {self.value()};",
                f"u = {self.uniform()};",
                f"f = f * 0.7f + width * 0.1f * 1.3f - ({self.value()}) % 9 * 0.3f;",
                f"own[{self.value()} % 4] += b;",
                f"atomicAdd(out + {PLANES} * all + a % 2, b);",
                *[f"out[{self.pick(range(PLANES))} * all + i] += {self.value()};"] * 3,
            ]
        )

    def statements(self, depth: int, together: bool) -> str:
        count = self.random.randint(1, 2) if depth < 3 else 5
        return "".join(self.statement(depth, together) + "\n" for _ in range(count))


def outcomes(source: str, seed: int) -> list[object]:
    plan = primjit.plan("kernel", source=source, name="k", device="cpu")
    generator = np.random.default_rng(seed)
    items = generator.integers(2**32, size=INPUT, dtype=np.uint32)
    found: list[object] = []
    for block in BLOCKS:
        for edge in EDGES:
            out = np.zeros(PLANES * 3 * int(np.prod(block)) + 2, np.uint32)
            width = int(generator.choice([1, 7, 19, 50]))
            try:
                plan(out, items, edge, width, grid=3, block=block)
                found.append(out.tolist())
            except primjit.Error as error:
                # Of several blocks that fail, any may be the first.
                found.append(str(error).split("):")[0])
    return found


SEEDS = range(*map(int, os.environ.get("PRIMJIT_RANDOM_KERNELS", "0:24").split(":")))


@pytest.mark.parametrize("seed", SEEDS)
def test_loops_give_what_fibers_give(seed: int) -> None:
    source = START + Writer(seed).statements(3, True) + END
    as_loops = outcomes(source, seed)
    on_fibers = outcomes("#define PRIMJIT_FIBERS\n" + source, seed)
    differing = [k for k, outcome in enumerate(as_loops) if outcome != on_fibers[k]]
    assert not differing, source
