// The HIP side of the driver tests.
#include <hip/hip_runtime_api.h>

#include <algorithm>

#include "runtime/backends/hip/api.hpp"
#include "runtime/compilers/elf.hpp"
#include "runtime/engine/engine.hpp"
#include "support/text.hpp"
#include "tests/drivers/vendor.hpp"

#define HIP(call) REQUIRE((call) == hipSuccess)

namespace primjit::testing {

const char* const vendor = "hip";
const std::array<const char*, 2> double_targets{"gfx942:sramecc+:xnack-", "gfx1100"};

UsingDevice::UsingDevice(int device) { HIP(hipSetDevice(device)); }
UsingDevice::~UsingDevice() { CHECK(hipSetDevice(0) == hipSuccess); }

std::uintptr_t thread_state() {
  int device = -1;
  HIP(hipGetDevice(&device));
  return static_cast<std::uintptr_t>(device);
}

Stream make_stream() {
  hipStream_t stream = nullptr;
  HIP(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  return stream;
}

std::function<void()> capture(Stream stream, const std::function<void()>& enqueue,
                              doubles::CaptureMode mode) {
  auto* const native = static_cast<hipStream_t>(stream.handle);
  hipGraph_t graph = nullptr;
  hipGraphExec_t executable = nullptr;
  HIP(hipStreamBeginCapture(native, static_cast<hipStreamCaptureMode>(mode)));
  enqueue();
  if (hipStreamEndCapture(native, &graph) != hipSuccess) return nullptr;
  HIP(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  return [=] { HIP(hipGraphLaunch(executable, native)); };
}

bool captures_cooperative_launches() {
  int version = 0;
  HIP(hipRuntimeGetVersion(&version));
  return version >= 60400000;
}

bool has_last_error() { return hipGetLastError() != hipSuccess; }

TEST_CASE("the runtime is found beside hiprtc, and only one is loaded" *
          doctest::test_suite("double")) {
  namespace fs = std::filesystem;
  const Sandbox sandbox;
  const auto install = [&](const std::string& name) {
    fs::create_directories(fs::path(sandbox.path(name)).parent_path());
    fs::copy_file(detail::install_prefix() / "lib/test/hip/libamdhip64.so.6", sandbox.path(name));
    return sandbox.path(name);
  };
  const std::string beside_hiprtc = install("rocm/libamdhip64.so.7");
  const std::string on_path = install("path/libamdhip64.so.6");
  const std::string unversioned = install("torch/lib/libamdhip64.so");

  // The loader tells which libraries it starts. There is no device hip:9, so nothing is compiled.
  const auto runtimes_started = [&](const char* device, const Strings& more) {
    Strings settings{"LD_DEBUG=libs", "LD_LIBRARY_PATH", "PRIMJIT_HIPRTC=" + sandbox.path("rocm")};
    for (const std::string& setting : more) {
      const std::string name = setting.substr(0, setting.find('='));
      std::erase_if(settings, [&](const std::string& usual) { return usual.starts_with(name); });
      settings.push_back(setting);
    }
    const std::string log =
        sandbox.primjit({"run", "reduce", "--type", "f32", "--device", device, "in=1"}, settings)
            .errors;
    Strings files;
    for (const std::string_view line : detail::split(log, '\n')) {
      if (has(line, "calling init") && has(line, "libamdhip64"))
        files.emplace_back(line.substr(line.find('/')));
    }
    return files;
  };
  CHECK(runtimes_started("hip:9", {}) == Strings{beside_hiprtc});
  CHECK(runtimes_started("hip:9", {"PRIMJIT_HIPRTC=" + sandbox.path("torch/lib")}) ==
        Strings{unversioned});
  CHECK(runtimes_started("hip:9", {"LD_LIBRARY_PATH=" + sandbox.path("path")}) == Strings{on_path});
  CHECK(runtimes_started("hip:9", {"LD_LIBRARY_PATH=" + sandbox.path("rocm"),
                                   "LD_PRELOAD=" + unversioned}) == Strings{unversioned});
  if (!fs::exists("/dev/kfd") && !fs::exists("/dev/dxg"))
    CHECK(runtimes_started("auto", {}).empty());
}

TEST_CASE("the real runtime exports every function of our table" * doctest::test_suite("double")) {
  detail::Engine engine({});
  const std::filesystem::path hiprtc =
      engine.tiers().toolchain(detail::CompilerKind::hiprtc).files.at(0);
  const std::string library =
      detail::read_file(hiprtc.parent_path() / ("libamdhip64.so" + hiprtc.extension().string()));
  const std::vector<detail::ElfSection> sections = detail::elf_sections(library);
  const std::string_view names =
      std::ranges::find(sections, ".dynstr", &detail::ElfSection::name)->bytes;
#define CHECK_EXPORTED(Result, name, parameters) \
  CHECK_MESSAGE(has(names, {#name, sizeof #name}), #name);
  PRIMJIT_HIP_FUNCTIONS(CHECK_EXPORTED)
#define CHECK_COMMON_EXPORTED(ours, cuda, name, parameters) CHECK_EXPORTED(int, name, parameters)
  PRIMJIT_GPU_FUNCTIONS(CHECK_COMMON_EXPORTED)
}

}  // namespace primjit::testing
