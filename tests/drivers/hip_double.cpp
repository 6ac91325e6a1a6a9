// A stand-in for libamdhip64.so.6, defined against AMD's own header. Device 0 is a gfx942, and
// device 1 a gfx1100.
#include <hip/hip_runtime_api.h>

#include <array>
#include <cstring>
#include <utility>

#include "tests/drivers/model.hpp"

using namespace primjit::doubles;

struct ihipModule_t {
  const Module* module;
  int device;
};

struct ihipModuleSymbol_t {
  const Kernel* kernel;
  int device;
};

namespace {

constexpr std::array architectures{"gfx942:sramecc+:xnack-", "gfx1100"};

constexpr int shared_capacity = 65536;

thread_local int current = 0;

Model& model() { return *primjit_double_model(); }

const char* architecture_of(int device) {
  require(device >= 0 && device < device_count, "no such device");
  return architectures[static_cast<std::size_t>(device)];
}

template <class T>
T* keep(T value) {
  static auto* const kept = new std::list<T>;
  return &kept->emplace_back(value);
}

const Kernel& for_current_device(hipFunction_t function) {
  require(function->device == current, "the module was loaded on another device");
  return *function->kernel;
}

void launch(hipFunction_t function, const Shape& shape, hipStream_t stream, void** parameters) {
  for (std::size_t k = 0; k < 3; ++k)
    require(std::uint64_t{shape.grid[k]} * shape.block[k] < std::uint64_t{1} << 32,
            "2^32 threads or more");
  model().launch(for_current_device(function), current, shape, shared_capacity, stream, parameters);
}

}  // namespace

#define ENTRY(...) return model().enter<hipError_t>(__func__, [&] { __VA_ARGS__; })

extern "C" {

hipError_t hipRuntimeGetVersion(int* version) { ENTRY(*version = 60342134); }

const char* hipGetErrorName(hipError_t error) {
  return error == hipErrorOutOfMemory ? "hipErrorOutOfMemory" : "hipErrorInvalidValue";
}

hipError_t hipGetDeviceCount(int* count) { ENTRY(*count = device_count); }
hipError_t hipGetDevice(int* device) { ENTRY(*device = current); }
hipError_t hipSetDevice(int device) { ENTRY(architecture_of(device); current = device); }

#if HIP_VERSION_MAJOR >= 6
hipError_t hipGetDevicePropertiesR0600(hipDeviceProp_tR0600* properties, int device) {
  ENTRY(*properties = {}; std::strncpy(properties->name, "HIP double", 255);
        std::strncpy(properties->gcnArchName, architecture_of(device), 255));
}
#else
// Headers before ROCm 6 lack the struct. It has 1472 bytes, with the architecture from byte 1160.
hipError_t hipGetDevicePropertiesR0600(char* properties, int device) {
  ENTRY(std::strncpy(properties, "HIP double", 1472);
        std::strncpy(properties + 1160, architecture_of(device), 255));
}
#endif

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int device) {
  const std::map<int, int> values{{hipDeviceAttributeMultiprocessorCount, multiprocessors},
                                  {hipDeviceAttributeMaxGridDimX, 0x7fffffff},
                                  {hipDeviceAttributeMaxGridDimY, 65535},
                                  {hipDeviceAttributeMaxGridDimZ, 65535},
                                  {hipDeviceAttributeCooperativeLaunch, 1},
                                  {hipDeviceAttributeMaxSharedMemoryPerBlock, shared_capacity},
                                  {hipDeviceAttributeMemoryPoolsSupported, 1}};
  ENTRY(architecture_of(device); require(values.contains(attribute), "an unexpected attribute");
        *value = values.at(attribute));
}

hipError_t hipDeviceSynchronize() { ENTRY(model().forbid_capture()); }

hipError_t hipModuleLoadData(hipModule_t* handle, const void* image) {
  ENTRY(model().forbid_capture();
        const Module& module = model().modules.emplace_back(read_code_object(image));
        require(module.architecture == architecture_of(current),
                "the binary is for another architecture");
        *handle = keep(ihipModule_t{&module, current}));
}

hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t handle, const char* name) {
  ENTRY(*function =
            keep(ihipModuleSymbol_t{&Model::find_kernel(*handle->module, name), handle->device}));
}

hipError_t hipFuncGetAttribute(int* value, hipFunction_attribute attribute,
                               hipFunction_t function) {
  const std::map<int, std::size_t> values{
      {HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function->kernel->max_threads},
      {HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function->kernel->static_shared_bytes}};
  ENTRY(for_current_device(function);
        require(values.contains(attribute), "an unexpected attribute");
        *value = static_cast<int>(values.at(attribute)));
}

hipError_t hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, hipFunction_t function,
                                                              int threads, size_t shared) {
  ENTRY(require(threads > 0, "a block without threads");
        *blocks = blocks_that_fit(for_current_device(function), shared, shared_capacity));
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y,
                                 unsigned grid_z, unsigned block_x, unsigned block_y,
                                 unsigned block_z, unsigned shared, hipStream_t stream,
                                 void** parameters, void** extra) {
  const Shape shape{{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared, false};
  ENTRY(require(extra == nullptr, "an unexpected launch");
        launch(function, shape, stream, parameters));
}

hipError_t hipModuleLaunchCooperativeKernel(hipFunction_t function, unsigned grid_x,
                                            unsigned grid_y, unsigned grid_z, unsigned block_x,
                                            unsigned block_y, unsigned block_z, unsigned shared,
                                            hipStream_t stream, void** parameters) {
  const Shape shape{{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared, true};
  ENTRY(launch(function, shape, stream, parameters));
}

hipError_t hipStreamCreate(hipStream_t* stream) {
  ENTRY(*stream = reinterpret_cast<hipStream_t>(&model().streams.emplace_back(Stream{current})));
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
  ENTRY(model().forbid_capture(); model().check_stream(stream, current));
}

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode /*mode*/) {
  ENTRY(model().stream(stream).capturing = true);
}
hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t* /*graph*/) {
  ENTRY(model().stream(stream).capturing = false);
}

hipError_t hipMalloc(void** memory, size_t bytes) {
  ENTRY(model().forbid_capture(); *memory = model().allocate(bytes));
}
hipError_t hipFree(void* memory) { ENTRY(model().forbid_capture(); model().release(memory)); }

#if HIP_VERSION_MAJOR >= 7
hipError_t hipMemcpyHtoD(hipDeviceptr_t to, const void* from, size_t bytes) {
#else
hipError_t hipMemcpyHtoD(hipDeviceptr_t to, void* from, size_t bytes) {
#endif
  ENTRY(model().forbid_capture(); std::memcpy(model().range(to, bytes), from, bytes));
}

hipError_t hipMemcpyDtoH(void* to, hipDeviceptr_t from, size_t bytes) {
  ENTRY(model().forbid_capture(); std::memcpy(to, model().range(from, bytes), bytes));
}

hipError_t hipMemsetAsync(void* to, int value, size_t bytes, hipStream_t stream) {
  ENTRY(model().check_stream(stream, current); std::memset(model().range(to, bytes), value, bytes));
}

hipError_t hipMemPoolCreate(hipMemPool_t* pool, const hipMemPoolProps* properties) {
  ENTRY(model().forbid_capture(); require(properties->allocType == hipMemAllocationTypePinned &&
                                              properties->location.type == hipMemLocationTypeDevice,
                                          "not a pool of device memory");
        *pool = reinterpret_cast<hipMemPool_t>(keep(properties->location.id)));
}

hipError_t hipMemPoolSetAttribute(hipMemPool_t /*pool*/, hipMemPoolAttr attribute,
                                  void* /*value*/) {
  ENTRY(require(attribute == hipMemPoolAttrReleaseThreshold, "an unexpected attribute"));
}

hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode* mode) {
  ENTRY(*mode = static_cast<hipStreamCaptureMode>(std::exchange(capture_mode(), *mode)));
}

hipError_t hipMallocFromPoolAsync(void** memory, size_t bytes, hipMemPool_t pool,
                                  hipStream_t stream) {
  ENTRY(model().check_pool_call(stream, current);
        require(*reinterpret_cast<int*>(pool) == current, "the pool is of another device");
        *memory = model().allocate(bytes));
}

hipError_t hipFreeAsync(void* memory, hipStream_t stream) {
  ENTRY(model().check_pool_call(stream, current); model().release(memory));
}
}
