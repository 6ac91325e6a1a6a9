// Runs on AMD GPUs through the HIP module API.
#include "runtime/backends/hip/api.hpp"
#include "runtime/backends/registry.hpp"
#include "support/fail.hpp"
#include "support/posix.hpp"
#include "support/shared_library.hpp"

namespace primjit::detail {
namespace {

SharedLibrary open_runtime() {
  // An application that has loaded one version must not get a second beside it.
  const std::array<std::string, 2> names{"libamdhip64.so.7", "libamdhip64.so.6"};
  std::vector<std::string> candidates;
  for (const std::string& name : names) {
    candidates.insert(SharedLibrary::is_loaded(name) ? candidates.begin() : candidates.end(), name);
  }
  const std::string root = environment("ROCM_PATH");
  for (const std::string& name : names) {
    candidates.push_back(fmt::format("{}/lib/{}", root.empty() ? "/opt/rocm" : root, name));
  }
  return {candidates, "the HIP runtime", ErrorCode::driver_missing};
}

struct Driver {
  PRIMJIT_HIP_FUNCTIONS(PRIMJIT_DECLARE_FUNCTION)
  std::string path;
  int devices = 0;

  Driver() {
    const SharedLibrary library = open_runtime();
    path = library.path();
    PRIMJIT_HIP_FUNCTIONS(PRIMJIT_BIND_FUNCTION)
    const int status = hipGetDeviceCount(&devices);
    if (status != 0 && status != hip::error_no_device) {
      fail(ErrorCode::driver_missing, "the HIP runtime {} cannot start: hipGetDeviceCount gives {}",
           path, hipGetErrorName(status));
    }
  }

  void check(int status, const char* call) const {
    if (status == 0) return;
    fail(status == hip::error_out_of_memory ? ErrorCode::out_of_memory : ErrorCode::device_failed,
         "{} failed: {}", call, hipGetErrorName(status));
  }
};

const Driver& driver() { return started<Driver>(); }

#define CALL(function, ...) driver().check(driver().function(__VA_ARGS__), #function)

int attribute(int device, int which) {
  int value = 0;
  CALL(hipDeviceGetAttribute, &value, which, device);
  return value;
}

hip::DeviceProperties properties_of(int device) {
  hip::DeviceProperties properties{};
  CALL(hipGetDevicePropertiesR0600, &properties, device);
  return properties;
}

int current_device() {
  int current = 0;
  if (driver().devices > 0) CALL(hipGetDevice, &current);
  return current;
}

class HipKernel final : public Kernel {
 public:
  HipKernel(const Artifact& artifact, int device)
      : code_(artifact.compiled.code), threads_(static_cast<unsigned>(artifact.tile.threads)) {
    void* module = nullptr;
    CALL(hipModuleLoadData, &module, code_.data());
    CALL(hipModuleGetFunction, &function_, module, artifact.compiled.kernels[0].name.c_str());
    int blocks = 0;
    CALL(hipModuleOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, function_,
         artifact.tile.threads, 0);
    resident_blocks_ = std::int64_t{blocks} * attribute(device, hip::attribute_multiprocessors);
  }

  std::int64_t resident_blocks() const override { return resident_blocks_; }
  // A launch has fewer than 2^32 threads in all, and fewer than 2^31 blocks.
  std::int64_t max_blocks() const override { return std::min(0xffffffffU / threads_, 0x7fffffffU); }

  void launch(std::int64_t blocks, std::span<std::byte> parameters, Stream stream) const override {
    void* only = parameters.data();
    CALL(hipModuleLaunchKernel, function_, static_cast<unsigned>(blocks), 1, 1, threads_, 1, 1, 0,
         stream.handle, &only, nullptr);
  }

 private:
  // The runtime may read the image again after it has loaded it.
  std::string code_;
  void* function_ = nullptr;
  unsigned threads_;
  std::int64_t resident_blocks_ = 0;
};

class HipExecutor final : public GpuExecutor {
 public:
  explicit HipExecutor(int index)
      : GpuExecutor(fmt::format("hip:{}", index), properties_of(index).name.data(),
                    Target(properties_of(index).architecture.data())),
        device_(index) {}

  void* allocate(std::size_t bytes) override {
    void* memory = nullptr;
    CALL(hipMalloc, &memory, bytes);
    return memory;
  }

  void release(void* memory) noexcept override { driver_.hipFree(memory); }

  void upload(void* to, const void* from, std::size_t bytes) override {
    CALL(hipDeviceSynchronize);
    CALL(hipMemcpyHtoD, to, const_cast<void*>(from), bytes);
    CALL(hipStreamSynchronize, nullptr);
  }

  void download(void* to, const void* from, std::size_t bytes) override {
    CALL(hipDeviceSynchronize);
    CALL(hipMemcpyDtoH, to, const_cast<void*>(from), bytes);
  }

  void synchronize(Stream stream) override { CALL(hipStreamSynchronize, stream.handle); }

  void* allocate_on(Stream stream, std::size_t bytes) override {
    if (pool_ == nullptr) bad_argument("{} has no stream-ordered memory; pass 'scratch'", name());
    void* memory = nullptr;
    const RelaxedCapture relaxed(driver_.hipThreadExchangeStreamCaptureMode);
    CALL(hipMallocFromPoolAsync, &memory, bytes, pool_, stream.handle);
    return memory;
  }

  void release_on(Stream stream, void* memory) noexcept override {
    const RelaxedCapture relaxed(driver_.hipThreadExchangeStreamCaptureMode);
    driver_.hipFreeAsync(memory, stream.handle);
  }

  void zero(Stream stream, void* memory, std::size_t bytes) override {
    CALL(hipMemsetAsync, memory, 0, bytes, stream.handle);
  }

 private:
  std::optional<int> enter() override {
    const int current = current_device();
    if (current == device_) return std::nullopt;
    CALL(hipSetDevice, device_);
    return current;
  }

  void leave(int previous) noexcept override { driver_.hipSetDevice(previous); }

  void make_pool() override {
    if (attribute(device_, hip::attribute_has_pools) == 0) return;
    const PoolProperties properties{.location = device_};
    CALL(hipMemPoolCreate, &pool_, &properties);
    std::uint64_t kept = pool_kept_bytes;
    CALL(hipMemPoolSetAttribute, pool_, pool_release_threshold_attribute, &kept);
  }

  std::shared_ptr<const Kernel> load_anew(const Artifact& artifact) override {
    return std::make_shared<HipKernel>(artifact, device_);
  }

  const Driver& driver_ = driver();
  int device_;
  void* pool_ = nullptr;
};

std::string describe_driver() {
  int version = 0;
  CALL(hipRuntimeGetVersion, &version);
  return fmt::format("HIP {}.{} ({})", version / 10000000, version / 100000 % 100, driver().path);
}

}  // namespace

constinit const GpuBackend hip_backend{.name = "hip",
                                       .describe_driver = describe_driver,
                                       .device_count = [] { return driver().devices; },
                                       .current_device = current_device,
                                       .executor = executor_of<HipExecutor>};

}  // namespace primjit::detail
