// Kernels that are right unless `bug` is set. A comment `finds KIND` marks the line that `check`
// must then report. Each is launched as 2 blocks of 128 threads, with 512 bytes of dynamic shared
// memory and arrays of 256 items.
#include <primjit/barrier.cuh>

#define KERNEL(name) __global__ void name(const int* in, int* out, bool bug)
#define T static_cast<int>(threadIdx.x)
#define I (blockIdx.x * blockDim.x + threadIdx.x)

constexpr auto all = ~0ULL;

KERNEL(read_after_write) {
  __shared__ int tile[128];
  tile[T] = in[I];
  if (!bug) __syncthreads();
  out[I] = tile[127 - T];  // finds race
}

KERNEL(write_after_read) {
  __shared__ int tile[128];
  int sum = 0;
  for (int round = 0; round < 2; ++round) {
    tile[T] = in[I] + round;  // finds race
    __syncthreads();
    sum += tile[(T + 64) % 128];
    if (!bug) __syncthreads();
  }
  out[I] = sum;
}

KERNEL(write_after_many_reads) {
  __shared__ int value;
  if (T == 0) value = 1;
  __syncthreads();
  out[I] = value;
  if (!bug) __syncthreads();
  if (T == 77) value = 2;  // finds race
}

KERNEL(write_after_write) {
  __shared__ int last;
  if (bug || T == 0) last = T;  // finds race
  __syncthreads();
  out[I] = last;
}

KERNEL(warp_synchronous_sum) {
  __shared__ volatile int tile[128];
  tile[T] = in[I];
  __syncthreads();
  for (int step = 8; step > 0; step /= 2) {
    if (T < step) tile[T] = tile[T] + tile[T + step];  // finds race
    if (!bug) __syncwarp();
  }
  if (T == 0) out[blockIdx.x] = tile[0];
}

KERNEL(warp_barrier_between_warps) {
  __shared__ int tile[128];
  tile[T] = in[I];
  __syncwarp();
  out[I] = tile[T ^ (bug ? 64 : 1)];  // finds race
}

KERNEL(shuffle_as_barrier) {
  __shared__ int tile[128];
  tile[T] = in[I];
  const int first = __shfl_sync(all, T, 0, 32);
  if (!bug) __syncwarp();
  out[I] = tile[first];  // finds race
}

KERNEL(histogram_without_atomics) {
  __shared__ int bins[4];
  if (T < 4) bins[T] = 0;
  __syncthreads();
  if (bug) bins[T % 4] += 1;  // finds race
  if (!bug) atomicAdd(&bins[T % 4], 1);
  __syncthreads();
  out[I] = bins[T % 4];
}

KERNEL(read_during_atomics) {
  __shared__ int total;
  if (T == 0) total = 0;
  __syncthreads();
  atomicAdd(&total, 1);
  if (!bug) __syncthreads();
  if (T == 0) out[blockIdx.x] = total;  // finds race
}

KERNEL(overlapping_bytes) {
  extern __shared__ unsigned char bytes[];
  bytes[T] = 1;
  if (bug && T == 0) bytes[1] = 1;  // finds race
  __syncthreads();
  out[I] = reinterpret_cast<int*>(bytes)[T / 4];
}

KERNEL(flag_without_fence) {
  __shared__ int value;
  __shared__ int ready;
  if (T == 0) primjit::platform::atomic_store(&ready, 0);
  __syncthreads();
  if (T == 0) {
    value = in[I];
    if (!bug) __threadfence_block();
    atomicExch(&ready, 1);
  } else if (T == 64) {
    while (atomicAdd(&ready, 0) == 0) {
    }
    out[blockIdx.x] = value;  // finds race
  }
}

KERNEL(copy_without_wait) {
  __shared__ int tile[128];
  __shared__ primjit::barrier<primjit::thread_scope_block> arrived;
  if (T == 0) init(&arrived, 128);
  __syncthreads();
  primjit::memcpy_async(&tile[T], &in[I], sizeof(int), arrived);
  const auto token = arrived.arrive();
  if (!bug) arrived.wait(token);
  out[I] = tile[T];  // finds race
}

KERNEL(half_filled_tile) {
  __shared__ int tile[128];
  if (!bug || T < 100) tile[T] = in[I];
  __syncthreads();
  out[I] = tile[127 - T];  // finds unwritten
}

KERNEL(counter_never_zeroed) {
  __shared__ int total;
  if (!bug && T == 0) total = 0;
  __syncthreads();
  atomicAdd(&total, in[I]);  // finds unwritten
}

struct Padded {
  char tag;
  double value;
  int count;
};

KERNEL(member_never_written) {
  __shared__ Padded items[128];
  items[T].tag = 1;
  if (!bug) items[T].value = 2;
  items[T].count = 3;
  const Padded copy = items[T];  // finds unwritten
  out[I] = copy.count;
}

KERNEL(past_the_output) {
  out[I + bug] = 0;  // finds out-of-bounds
}

KERNEL(before_the_input) {
  const int i = I;
  out[i] = bug || i > 0 ? in[i - 1] : 0;  // finds out-of-bounds
}

KERNEL(far_past_the_input) {
  out[I] = in[bug ? 1L << 40 : 0];  // finds out-of-bounds
}

KERNEL(past_a_shared_array) {
  __shared__ int tile[128];
  int* const start = tile;
  start[T + bug] = 0;  // finds out-of-bounds
}

KERNEL(past_a_row) {
  __shared__ int tile[129][4];
  tile[T][3 + bug] = 0;  // finds out-of-bounds
}

KERNEL(past_dynamic_memory) {
  extern __shared__ int words[];
  words[T + bug] = 0;  // finds out-of-bounds
}

__device__ void clear(int* items, int count) {
  for (int k = 0; k < count; ++k) items[k] = 0;
}

KERNEL(past_a_local_array) {
  int own[4];
  clear(own, 4);
  int* const start = own;
  out[I] = start[3 + bug];  // finds out-of-bounds
}

KERNEL(null_pointer) {
  int* const to = bug ? nullptr : out;
  to[I] = 0;  // finds out-of-bounds
}

KERNEL(misaligned_vector) {
  const auto* const wide = reinterpret_cast<const int4*>(in + bug);
  const int4 four = wide[T / 4];  // finds misaligned
  out[I] = four.w;
}

KERNEL(write_to_const) {
  (bug ? const_cast<int*>(in) : out)[I] = 0;  // finds read-only
}

KERNEL(barrier_in_a_branch) {
  if (!bug || T < 64) __syncthreads();  // finds divergent-barrier
}

KERNEL(barrier_in_both_branches) {
  if (bug && T < 64) {
    __syncthreads();  // finds divergent-barrier
  } else {
    __syncthreads();
  }
}

KERNEL(barrier_in_a_ragged_loop) {
  for (int k = bug ? T : 0; k < 200; k += 128) __syncthreads();  // finds divergent-barrier
}

KERNEL(lane_skips_a_shuffle) {
  int value = in[I];
  if (!bug || T != 5) value = __shfl_xor_sync(all, value, 1);  // finds missing-lane
  out[I] = value;
}

KERNEL(lanes_wait_elsewhere) {
  int votes = 0;
  if (!bug || T % 2 == 0) votes = __any_sync(0xffffffff, in[I]);  // finds missing-lane
  __syncthreads();
  out[I] = votes;
}

KERNEL(source_outside_the_mask) {
  if (T >= 8) return;
  const int other = __shfl_down_sync(0xff, in[I], 4);  // finds missing-lane
  out[I] = bug || T < 4 ? other : 0;
}

KERNEL(flag_that_nobody_sets) {
  if (blockIdx.x == 0 && T == 0 && !bug) atomicExch(out, 1);
  if (blockIdx.x == 1 && T == 0) {
    while (*static_cast<volatile int*>(out) == 0) {  // finds deadlock
    }
  }
}

KERNEL(too_few_arrivals) {
  __shared__ primjit::barrier<primjit::thread_scope_block> arrived;
  if (T == 0) init(&arrived, 128 + bug);
  __syncthreads();
  arrived.arrive_and_wait();  // finds deadlock
}

KERNEL(endless_loop) {
  for (unsigned k = 0; k != 4U + bug; k += 2) {  // finds timeout
  }
}

KERNEL(warps_of_32) {
  int sum = in[I];
  for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(0xffffffff, sum, step);
  if (T % (bug ? warpSize : 32) == 0) atomicAdd(out, sum);  // finds warp-width
}

KERNEL(ballot_in_32_bits) {
  const auto votes = __ballot_sync(all, 1);
  const int count = bug ? __popc(static_cast<unsigned>(votes)) : __popcll(votes);
  if (T % warpSize == 0) atomicAdd(out, count);  // finds warp-width
}

KERNEL(last_writer_wins) {
  if (bug || I == 0) out[0] = I;  // finds schedule
}

KERNEL(lost_update) {
  if (bug) out[T % 4] += 1;  // finds schedule
  if (!bug) atomicAdd(&out[T % 4], 1);
}

KERNEL(neighbours_in_place) {
  out[I] = in[I];
  if (!bug) __syncthreads();
  const int next = out[I ^ 64];
  __syncthreads();
  out[I] = next;  // finds schedule
}

KERNEL(division_by_zero) {
  out[I] = in[I] / (T + !bug);  // finds trap
}

KERNEL(failed_assertion) {
  assert(!bug || T != 77);  // finds assertion
}

__device__ int descend(volatile int* above, int depth) {
  volatile int frame[64];
  *above = depth;  // finds crash
  return depth == 0 ? 0 : descend(frame, depth - 1) + *above;
}

KERNEL(stack_overflow) {
  int top = 0;
  out[I] = descend(&top, bug ? 1 << 20 : 4);
}
