// primjit doctor
#include "primjit/primjit.hpp"
#include "runtime/backends/registry.hpp"
#include "runtime/engine/engine.hpp"
#include "support/fail.hpp"
#include "support/json.hpp"
#include "tools/cli/commands.hpp"

namespace primjit::cli {
namespace {

using namespace detail;

/// Not having a part is no fault; having one that does not work is.
constexpr const char* working = "ok";
constexpr const char* missing = "missing";
constexpr const char* broken = "FAILED";

/// Adds `status` and `detail`, from what `probe` returns or throws.
template <class Probe>
Json examine(Json finding, std::optional<ErrorCode> absence, Probe probe) {
  try {
    finding["detail"] = probe();
    finding["status"] = working;
  } catch (const Error& error) {
    const bool absent =
        error.code() == absence && dynamic_cast<const UnusableDriver*>(&error) == nullptr;
    finding["detail"] = error.what();
    finding["status"] = absent ? missing : broken;
  }
  return finding;
}

Json examine_compiler(const Runtime& runtime, const Target& target) {
  Engine& engine = Engine::of(runtime);
  const Toolchain& toolchain = engine.tiers().toolchain(compiler_for(target));
  const Json finding{{"name", name_of(toolchain.kind)},
                     {"files", toolchain.files},
                     {"tried", toolchain.tried},
                     {"installed", toolchain.installed}};
  return examine(
      finding, toolchain.found() ? std::nullopt : std::optional(ErrorCode::compiler_missing), [&] {
        const auto start = std::chrono::steady_clock::now();
        const CompiledCode compiled =
            engine.compile(engine.job_for(Request(Reduce{.type = i32}).json(), target).recipe);
        const std::chrono::duration<double, std::milli> took =
            std::chrono::steady_clock::now() - start;
        return fmt::format("{} ({}); a trial compile for {} took {:.0f} ms", compiled.compiler,
                           toolchain.files[0].string(), target.name(), took.count());
      });
}

Json examine_device(const Runtime& runtime, const std::string& name) {
  Json identity = Json::object();
  Json finding = examine({{"name", name}}, ErrorCode::compiler_missing, [&] {
    const Device device = runtime.device(name);
    identity = {{"model", device.model()}, {"target", device.target().name()}};
    const Buffer in = device.upload(std::vector<std::int32_t>(100000, 3));
    const Buffer out = device.allocate(i32, 1);
    const auto plan = device.plan(Reduce{.type = i32});
    plan.run({.in = in, .out = out});
    const Binary binary = plan.binary();
    const std::string stand_in =
        binary.target().name() == device.target().name()
            ? ""
            : fmt::format(". {} does not know {}, so binaries for {} stand in", binary.compiler(),
                          device.target().name(), binary.target().name());
    if (const std::int32_t sum = out.read<std::int32_t>()[0]; sum != 300000) {
      fail(ErrorCode::device_failed, "a trial sum gave {} and not 300000{}", sum, stand_in);
    }
    return fmt::format("{}, {}; a trial sum is right{}", device.model(), device.target().name(),
                       stand_in);
  });
  finding.update(identity);
  return finding;
}

Json examine_cache() {
  const Runtime runtime;
  Tiers& tiers = Engine::of(runtime).tiers();
  Json findings = Json::array();
  for (Bundle& bundle : tiers.bundles()) {
    findings.push_back(examine({{"name", "bundle"}}, std::nullopt, [&] {
      std::size_t entries = 0;
      bundle.for_each([&](const Entry&) { ++entries; });
      return fmt::format("{}, {} entries", bundle.file().string(), entries);
    }));
  }
  findings.push_back(examine({{"name", "store"}}, std::nullopt, [&] {
    tiers.store().check_writable();
    const auto& [folder, moved_because] = tiers.placement();
    return fmt::format(
        "{}, SQLite {}{}", folder.string(), sqlite_version(),
        moved_because.empty() ? "" : "; on node-local storage, since " + moved_because);
  }));
  if (!Engine::of(runtime).config().remote.empty()) {
    findings.push_back(
        examine({{"name", "remote"}}, std::nullopt, [&] { return tiers.remote().examine(); }));
  }
  return findings;
}

void print(const Json& finding) {
  std::string detail = finding["detail"];
  const bool device_lacks_compiler = finding.contains("model") && finding["status"] == missing;
  if (device_lacks_compiler) detail.resize(std::min(detail.find(':'), detail.size()));
  for (std::size_t at = detail.find('\n'); at != std::string::npos;
       at = detail.find('\n', at + 1)) {
    detail.insert(at + 1, 19, ' ');
  }
  fmt::print("  {:<7} {:<8} {}\n", finding["name"].get<std::string>(),
             finding["status"].get<std::string>(), detail);
}

}  // namespace

int doctor(const Options& options) {
  const Json cache = examine_cache();
  // The trials are none of the application's requests. What would be warned of is in the report.
  const Runtime runtime = Engine::make_runtime(
      {.use_store = false, .log = [](LogLevel, std::string_view) {}}, ignore_deployment);
  Json report{{"version", version()}, {"worker", worker_program()}};
  for (const char* target : {"sm_80", "gfx90a", "cpu"}) {
    report["compilers"].push_back(examine_compiler(runtime, Target(target)));
  }
  std::vector<std::string> devices;
  for (const GpuBackend* backend : gpu_backends) {
    report["drivers"].push_back(examine({{"name", backend->name}}, ErrorCode::driver_missing, [&] {
      const int count = backend->device_count(Engine::of(runtime).config());
      for (int index = 0; index < count; ++index)
        devices.push_back(fmt::format("{}:{}", backend->name, index));
      return fmt::format("{}, GPUs: {}", backend->describe_driver(), count);
    }));
  }
  // A build may leave these out.
  for (const Device& device : runtime.devices()) {
    if (uses_host_memory(device.target())) devices.push_back(device.name());
  }
  report["devices"] = Json::array();
  for (const std::string& name : devices)
    report["devices"].push_back(examine_device(runtime, name));
  report["cache"] = cache;

  bool healthy = true;
  if (!options.json) fmt::print("primjit {}, worker {}\n", version(), worker_program().string());
  for (const char* section : {"compilers", "drivers", "devices", "cache"}) {
    if (!options.json) fmt::print("\n{}\n", section);
    for (const Json& finding : report[section]) {
      healthy = healthy && finding["status"] != broken;
      if (!options.json) print(finding);
    }
  }
  if (options.json) fmt::print("{}\n", to_text(report));
  return healthy ? 0 : 1;
}

}  // namespace primjit::cli
