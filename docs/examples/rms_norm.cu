// out = in * weight / sqrt(mean(in^2) + epsilon) along each row of a dense row-major matrix.
//
// Launch with block = Threads and grid = the number of rows. `T` is float, f16 or bf16, and the
// arithmetic is in float. `weight` has one item for each column, and `out` may be `in`.
#include <primjit/block/reduce.cuh>

// A thread keeps its first `Kept` items in registers, so that a row of up to Threads * Kept items
// is read once. The rest of a longer row is read twice.
template <int Threads, class T, int Kept = 8>
__global__ void __launch_bounds__(Threads)
    rms_norm(const T* in, const T* weight, T* out, int columns, float epsilon) {
  __shared__ primjit::block::ReduceScratch<float, Threads> scratch;
  in += long{blockIdx.x} * columns;
  out += long{blockIdx.x} * columns;
  const int thread = threadIdx.x;

  float kept[Kept];
  float squares = 0.0f;
#pragma unroll
  for (int k = 0; k < Kept; ++k) {
    const int column = k * Threads + thread;
    kept[k] = column < columns ? float(in[column]) : 0.0f;
    squares += kept[k] * kept[k];
  }
  for (long column = Kept * Threads + thread; column < columns; column += Threads) {
    const float x = float(in[column]);
    squares += x * x;
  }

  const float total = primjit::block::reduce(scratch, squares, primjit::Sum{});
  const float factor = rsqrtf(total / float(columns) + epsilon);

#pragma unroll
  for (int k = 0; k < Kept; ++k) {
    const int column = k * Threads + thread;
    if (column < columns) out[column] = T(kept[k] * factor * float(weight[column]));
  }
  for (long column = Kept * Threads + thread; column < columns; column += Threads) {
    out[column] = T(float(in[column]) * factor * float(weight[column]));
  }
}
