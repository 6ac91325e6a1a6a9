// Runs on NVIDIA GPUs through the driver API.
//
// Binaries are loaded as libraries, whose kernels belong to no context. A plan therefore runs in
// whichever context of its device is current, and survives a context's destruction.
#include <bit>

#include "runtime/backends/cuda/api.hpp"
#include "runtime/backends/registry.hpp"
#include "support/fail.hpp"
#include "support/shared_library.hpp"

namespace primjit::detail {
namespace {

using Address = unsigned long long;

std::string version_text(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

struct Driver {
  PRIMJIT_CUDA_FUNCTIONS(PRIMJIT_DECLARE_FUNCTION)
  std::string path;
  int version = 0;
  int devices = 0;

  Driver() {
    const std::array<std::string, 1> names{"libcuda.so.1"};
    const SharedLibrary library(names, "the NVIDIA driver", ErrorCode::driver_missing);
    path = library.path();
    library.bind(cuDriverGetVersion, "cuDriverGetVersion");
    if (cuDriverGetVersion(&version) == 0 && version < 12000) {
      fail(ErrorCode::driver_missing,
           "the NVIDIA driver {} supports CUDA {}; primjit needs CUDA 12 (driver 525) or later",
           path, version_text(version));
    }
    PRIMJIT_CUDA_FUNCTIONS(PRIMJIT_BIND_FUNCTION)
    const int status = cuInit(0);
    if (status == cuda::error_no_device) return;
    if (status != 0) {
      fail(ErrorCode::driver_missing, "the NVIDIA driver {} cannot start: cuInit gives {}", path,
           error_name(status));
    }
    check(cuDeviceGetCount(&devices), "cuDeviceGetCount");
  }

  std::string error_name(int status) const {
    const char* name = nullptr;
    return cuGetErrorName(status, &name) == 0 ? name : fmt::format("error {}", status);
  }

  void check(int status, const char* call) const {
    if (status == 0) return;
    fail(status == cuda::error_out_of_memory ? ErrorCode::out_of_memory : ErrorCode::device_failed,
         "{} failed: {}", call, error_name(status));
  }
};

const Driver& driver() { return started<Driver>(); }

#define CALL(function, ...) driver().check(driver().function(__VA_ARGS__), #function)

int handle_of(int index) {
  int device = 0;
  CALL(cuDeviceGet, &device, index);
  return device;
}

int attribute(int device, int which) {
  int value = 0;
  CALL(cuDeviceGetAttribute, &value, which, device);
  return value;
}

std::string model_of(int device) {
  std::array<char, 256> name{};
  CALL(cuDeviceGetName, name.data(), name.size() - 1, device);
  return name.data();
}

Target target_of(int device) {
  return Target(fmt::format("sm_{}{}", attribute(device, cuda::attribute_major),
                            attribute(device, cuda::attribute_minor)));
}

Address address_of(const void* memory) { return reinterpret_cast<Address>(memory); }
void* pointer_to(Address address) { return std::bit_cast<void*>(address); }

class CudaKernel final : public Kernel {
 public:
  CudaKernel(const Artifact& artifact, int device)
      : code_(artifact.compiled.code),
        threads_(static_cast<unsigned>(artifact.tile.threads)),
        max_blocks_(attribute(device, cuda::attribute_max_grid_x)) {
    void* library = nullptr;
    CALL(cuLibraryLoadData, &library, code_.data(), nullptr, nullptr, 0, nullptr, nullptr, 0);
    CALL(cuLibraryGetKernel, &kernel_, library, artifact.compiled.kernels[0].name.c_str());
    // This loads the code into the current context now, and not lazily at the first launch.
    void* function = nullptr;
    CALL(cuKernelGetFunction, &function, kernel_);
    int blocks = 0;
    CALL(cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, function, artifact.tile.threads, 0);
    resident_blocks_ = std::int64_t{blocks} * attribute(device, cuda::attribute_multiprocessors);
  }

  std::int64_t resident_blocks() const override { return resident_blocks_; }
  std::int64_t max_blocks() const override { return max_blocks_; }

  void launch(std::int64_t blocks, std::span<std::byte> parameters, Stream stream) const override {
    void* only = parameters.data();
    CALL(cuLaunchKernel, kernel_, static_cast<unsigned>(blocks), 1, 1, threads_, 1, 1, 0,
         stream.handle, &only, nullptr);
  }

 private:
  std::string code_;
  void* kernel_ = nullptr;
  unsigned threads_;
  std::int64_t max_blocks_;
  std::int64_t resident_blocks_ = 0;
};

class CudaExecutor final : public GpuExecutor {
 public:
  explicit CudaExecutor(int index)
      : GpuExecutor(fmt::format("cuda:{}", index), model_of(handle_of(index)),
                    target_of(handle_of(index))),
        index_(index),
        device_(handle_of(index)) {}

  void* allocate(std::size_t bytes) override {
    Address address = 0;
    CALL(cuMemAlloc_v2, &address, bytes);
    return pointer_to(address);
  }

  void release(void* memory) noexcept override { driver_.cuMemFree_v2(address_of(memory)); }

  void upload(void* to, const void* from, std::size_t bytes) override {
    CALL(cuCtxSynchronize);
    CALL(cuMemcpyHtoD_v2, address_of(to), from, bytes);
    // A copy from pageable memory may return before the data has reached the device.
    CALL(cuStreamSynchronize, nullptr);
  }

  void download(void* to, const void* from, std::size_t bytes) override {
    CALL(cuCtxSynchronize);
    CALL(cuMemcpyDtoH_v2, to, address_of(from), bytes);
  }

  void synchronize(Stream stream) override { CALL(cuStreamSynchronize, stream.handle); }

  void* allocate_on(Stream stream, std::size_t bytes) override {
    if (pool_ == nullptr) bad_argument("{} has no stream-ordered memory; pass 'scratch'", name());
    Address address = 0;
    const RelaxedCapture relaxed(driver_.cuThreadExchangeStreamCaptureMode);
    CALL(cuMemAllocFromPoolAsync, &address, bytes, pool_, stream.handle);
    return pointer_to(address);
  }

  void release_on(Stream stream, void* memory) noexcept override {
    const RelaxedCapture relaxed(driver_.cuThreadExchangeStreamCaptureMode);
    driver_.cuMemFreeAsync(address_of(memory), stream.handle);
  }

  void zero(Stream stream, void* memory, std::size_t bytes) override {
    CALL(cuMemsetD32Async, address_of(memory), 0, bytes / 4, stream.handle);
  }

 private:
  std::optional<int> enter() override {
    int current = -1;
    if (driver_.cuCtxGetDevice(&current) == 0 && current == device_) return std::nullopt;

    // The primary context is retained once and kept; a reset by the application deactivates it.
    unsigned flags = 0;
    int active = 0;
    CALL(cuDevicePrimaryCtxGetState, device_, &flags, &active);
    void* primary = primary_;
    if (primary == nullptr || active == 0) {
      CALL(cuDevicePrimaryCtxRetain, &primary, device_);
      primary_ = primary;
    }
    CALL(cuCtxPushCurrent_v2, primary);
    return 0;
  }

  void leave(int /*token*/) noexcept override {
    void* popped = nullptr;
    driver_.cuCtxPopCurrent_v2(&popped);
  }

  void make_pool() override {
    if (attribute(device_, cuda::attribute_has_pools) == 0) return;
    const PoolProperties properties{.location = index_};
    CALL(cuMemPoolCreate, &pool_, &properties);
    std::uint64_t kept = pool_kept_bytes;
    CALL(cuMemPoolSetAttribute, pool_, pool_release_threshold_attribute, &kept);
  }

  std::shared_ptr<const Kernel> load_anew(const Artifact& artifact) override {
    if (artifact.compiled.minimum_driver > driver_.version) {
      fail(ErrorCode::device_failed,
           "a binary from {} needs a driver for CUDA {}, and this one supports {}; update the "
           "driver, or set PRIMJIT_NVRTC to an older NVRTC",
           artifact.compiled.compiler, version_text(artifact.compiled.minimum_driver),
           version_text(driver_.version));
    }
    return std::make_shared<CudaKernel>(artifact, device_);
  }

  const Driver& driver_ = driver();
  int index_;
  int device_;
  std::atomic<void*> primary_ = nullptr;
  void* pool_ = nullptr;
};

int current_device() {
  int current = -1;
  if (driver().devices == 0 || driver().cuCtxGetDevice(&current) != 0) return 0;
  for (int index = 0; index < driver().devices; ++index) {
    if (handle_of(index) == current) return index;
  }
  return 0;
}

}  // namespace

constinit const GpuBackend cuda_backend{
    .name = "cuda",
    .describe_driver =
        [] { return fmt::format("CUDA {} ({})", version_text(driver().version), driver().path); },
    .device_count = [] { return driver().devices; },
    .current_device = current_device,
    .executor = executor_of<CudaExecutor>};

}  // namespace primjit::detail
