// C = A B for dense row-major float matrices of any size: A is m x k, B is k x n and C is m x n.
//
// Launch with block = 256 and grid = (ceil(m / 64), ceil(n / 64)). A block computes 64 x 64 of C,
// and a thread 4 x 4 of that. While it works on one slice of A and B in shared memory, the next is
// on its way into a second buffer.
#include <primjit/barrier.cuh>

using Barrier = primjit::barrier<primjit::thread_scope_block>;

constexpr int tile = 64;
constexpr int depth = 16;
constexpr int threads = 256;

struct Slice {
  // The padding puts the rows that a warp reads together into different banks.
  alignas(16) float a[tile][depth + 4];
  alignas(16) float b[depth][tile];
};

// Starts to copy the four items from (row, column) on. Those outside the matrix become zero.
__device__ void fetch_four(float* to, const float* matrix, int rows, int columns, long row,
                           long column, Barrier& landed) {
  const long inside = row < rows ? columns - column : 0;
  const long at = row * columns + column;
  if (inside >= 4 && reinterpret_cast<unsigned long>(matrix + at) % 16 == 0) {
    primjit::memcpy_async(to, matrix + at, primjit::aligned_size_t<16>(16), landed);
    return;
  }
  for (int i = 0; i < 4; ++i) {
    if (i < inside) {
      primjit::memcpy_async(to + i, matrix + at + i, primjit::aligned_size_t<4>(4), landed);
    } else {
      to[i] = 0.0f;
    }
  }
}

__global__ void __launch_bounds__(threads)
    matmul(const float* a, const float* b, float* c, int m, int n, int k) {
  __shared__ Slice slices[2];
  __shared__ Barrier turn;
  const int thread = threadIdx.x;
  if (thread == 0) init(&turn, threads);
  __syncthreads();

  const long top = long{blockIdx.x} * tile;
  const long left = long{blockIdx.y} * tile;
  const int y = thread / (tile / 4);
  const int x = thread % (tile / 4) * 4;
  const auto fetch = [&](long start, Slice& slice) {
    const int row = thread / (depth / 4);
    const int column = thread % (depth / 4) * 4;
    fetch_four(&slice.a[row][column], a, m, k, top + row, start + column, turn);
    fetch_four(&slice.b[y][x], b, k, n, start + y, left + x, turn);
  };

  float sums[4][4] = {};
  if (k > 0) fetch(0, slices[0]);
  for (long start = 0, now = 0; start < k; start += depth, now ^= 1) {
    // One phase says two things: this slice has landed, and no thread still reads the other.
    turn.arrive_and_wait();
    if (start + depth < k) fetch(start + depth, slices[now ^ 1]);

    const Slice& slice = slices[now];
#pragma unroll 4
    for (int d = 0; d < depth; ++d) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
#pragma unroll
        for (int j = 0; j < 4; ++j) sums[i][j] += slice.a[4 * y + i][d] * slice.b[d][x + j];
      }
    }
  }

#pragma unroll
  for (int i = 0; i < 4; ++i) {
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      const long row = top + 4 * y + i;
      const long column = left + x + j;
      if (row < m && column < n) c[row * n + column] = sums[i][j];
    }
  }
}
