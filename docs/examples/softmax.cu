// out = softmax(scale * in) along each row of a dense row-major matrix, with `Threads` per row.
//
// Launch with block = Threads and grid = the number of rows. `T` is float, f16 or bf16, and the
// arithmetic is in float. `out` may be `in`. With a positive scale, an item of -inf is masked and
// gives 0, even if the whole row is masked.
#include <primjit/block/reduce.cuh>

// Of some items: the greatest, and the sum of exp(item - greatest), which cannot overflow.
struct Mass {
  float peak;
  float sum;
};

// Equal operands give 1 even if they are infinite, where their difference would be NaN.
__device__ float relative(float x, float peak) { return x == peak ? 1.0f : expf(x - peak); }

__device__ Mass merge(Mass a, Mass b) {
  const Mass high = a.peak < b.peak ? b : a;
  const Mass low = a.peak < b.peak ? a : b;
  return {high.peak, high.sum + low.sum * relative(low.peak, high.peak)};
}

template <int Threads, class T>
__global__ void __launch_bounds__(Threads) softmax(const T* in, T* out, int columns, float scale) {
  __shared__ primjit::block::ReduceScratch<Mass, Threads> scratch;
  in += long{blockIdx.x} * columns;
  out += long{blockIdx.x} * columns;
  // Rounded on its own, as a product fused into the subtraction would differ from the peak.
  const auto item = [&](long column) { return __fmul_rn(scale, float(in[column])); };

  // The peak and the sum come from one pass and one reduce.
  Mass own{-INFINITY, 0.0f};
  for (long column = threadIdx.x; column < columns; column += Threads) {
    own = merge(own, {item(column), 1.0f});
  }
  const Mass row = primjit::block::reduce(scratch, own, [](Mass a, Mass b) { return merge(a, b); });

  const float factor = row.peak == -INFINITY ? 0.0f : 1.0f / row.sum;
  for (long column = threadIdx.x; column < columns; column += Threads) {
    out[column] = T(relative(item(column), row.peak) * factor);
  }
}
