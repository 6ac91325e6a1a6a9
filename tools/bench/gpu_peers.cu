// Times each primitive beside CUB and a device copy, and prints one JSON object per comparison.
// It uses primjit as an application would: the shared library, its own stream and its own memory.
#include <cuda_runtime.h>

#include <algorithm>
#include <cstdio>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_transform.cuh>
#include <functional>
#include <string>
#include <vector>

#include "primjit/primjit.hpp"

namespace pj = primjit;

namespace {

constexpr int count = 1 << 28;
constexpr int rounds = 21;
constexpr std::size_t scratch_bytes = std::size_t{64} << 20;

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

/// Scrambled values of -1, 0 and 1, whose sums are exact in any order.
template <class T>
__global__ void fill(T* items) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned long long bits = (i + 1ULL) * 0x9e3779b97f4a7c15ULL;
  bits = (bits ^ bits >> 29) * 0xbf58476d1ce4e5b9ULL;
  items[i] = static_cast<T>(static_cast<int>((bits >> 32) % 3) - 1);
}

template <class T>
__global__ void count_differences(const T* a, const T* b, unsigned size, unsigned* differences) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < size && a[i] != b[i]) atomicAdd(differences, 1U);
}

struct TwicePlusOne {
  template <class T>
  __device__ T operator()(T item) const {
    return 2 * item + 1;
  }
};

template <class T>
class Bench {
 public:
  explicit Bench(const pj::Device& device) : device_(device) {
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    check(cudaEventCreate(&start_));
    check(cudaEventCreate(&stop_));
    fill<<<count / 256, 256, 0, stream_>>>(data(in_));
    check(cudaGetLastError());
  }

  void run() {
    const pj::Type type = pj::type_of<T>();
    T* const in = data(in_);
    T* const out = data(theirs_);
    void* const scratch = scratch_.view().data();
    std::size_t bytes = scratch_bytes;
    const auto sum = [&] {
      check(cub::DeviceReduce::Sum(scratch, bytes, in, out, count, stream_));
    };
    const auto scan = [&] {
      check(cub::DeviceScan::InclusiveSum(scratch, bytes, in, out, count, stream_));
    };
    const auto transform = [&] {
      check(cub::DeviceTransform::Transform(in, out, count, TwicePlusOne{}, stream_));
    };

    compare("reduce", pj::Reduce{.type = type}, 1, sum);
    compare("reduce, ordered operator", pj::Reduce{.type = type, .op = "a + b"}, 1, sum);
    compare("scan, determinism none", pj::Scan{.type = type, .determinism = pj::Determinism::none},
            count, scan);
    compare("scan, run_to_run", pj::Scan{.type = type}, count, scan);
    compare("transform", pj::Transform{.type = type, .load = "2 * in + 1"}, count, transform);
  }

 private:
  static T* data(const pj::Buffer& buffer) { return static_cast<T*>(buffer.view().data()); }

  double rate_of(const std::function<void()>& work) const {
    // With the stream busy already, the time to enqueue is not part of the measurement.
    work();
    check(cudaEventRecord(start_, stream_));
    work();
    check(cudaEventRecord(stop_, stream_));
    check(cudaEventSynchronize(stop_));
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start_, stop_));
    return count / (milliseconds * 1e6);
  }

  template <class R>
  void compare(const char* name, const R& request, unsigned results,
               const std::function<void()>& cub) {
    const auto plan = device_.plan(request);
    const std::function<void()> contenders[] = {
        [&] {
          check(cudaMemcpyAsync(data(ours_), data(in_), count * sizeof(T), cudaMemcpyDeviceToDevice,
                                stream_));
        },
        cub, [&] { plan.run({.in = in_, .out = ours_, .scratch = scratch_}, stream_); }};
    std::vector<double> rates[3];
    for (int round = 0; round < rounds; ++round) {
      for (int k = 0; k < 3; ++k) rates[k].push_back(rate_of(contenders[k]));
    }
    for (std::vector<double>& samples : rates) std::sort(samples.begin(), samples.end());

    const std::string measure =
        "GPU, " + std::string(request.type.name()) + " " + name + ", 2^28 items";
    const pj::Buffer differences = device_.upload(std::vector<unsigned>{0});
    count_differences<<<count / 256, 256, 0, stream_>>>(
        data(ours_), data(theirs_), results, static_cast<unsigned*>(differences.view().data()));
    check(cudaGetLastError());
    if (differences.read<unsigned>()[0] != 0)
      throw std::runtime_error(measure + " differs from CUB's");

    for (const int peer : {1, 0}) {
      std::printf("{\"measure\": \"%s\", \"ours\": %f, \"peer\": \"%s\", \"theirs\": %f}\n",
                  measure.c_str(), rates[2][rounds / 2], peer == 1 ? "CUB" : "device copy",
                  rates[peer][rounds / 2]);
    }
  }

  pj::Device device_;
  pj::Buffer in_ = device_.allocate<T>(count);
  pj::Buffer ours_ = device_.allocate<T>(count);
  pj::Buffer theirs_ = device_.allocate<T>(count);
  pj::Buffer scratch_ = device_.allocate(pj::u8, scratch_bytes);
  cudaStream_t stream_{};
  cudaEvent_t start_{};
  cudaEvent_t stop_{};
};

}  // namespace

int main() {
  try {
    check(cudaSetDevice(0));
    const pj::Device device = pj::Runtime().device("cuda:0");
    Bench<float>(device).run();
    Bench<int>(device).run();
    Bench<double>(device).run();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
