// Runtime, and the choice of a device by its name.
#include "primjit/runtime.hpp"

#include "runtime/backends/registry.hpp"
#include "runtime/engine/engine.hpp"
#include "support/fail.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"

namespace primjit {
namespace detail {
namespace {

/// For looking around: a driver that is not there is no error, and one that is broken a warning.
int gpus_of(const GpuBackend& backend, Engine& engine) {
  try {
    if (backend.may_have_gpus()) return backend.device_count(engine.config());
  } catch (const UnusableDriver& error) {
    engine.warn_once(error.what());
  } catch (const Error& error) {
    if (error.code() != ErrorCode::driver_missing) throw;
  }
  return 0;
}

Executor& gpu_named(const GpuBackend& backend, std::optional<std::int64_t> index,
                    const Config& config) {
  const int count = backend.device_count(config);
  if (!index) index = backend.current_device();
  if (*index < 0 || *index >= count) {
    fail(ErrorCode::unknown_device, "there is no device {}:{}; the driver reports {} GPU{}",
         backend.name, *index, count, count == 1 ? "" : "s");
  }
  return backend.executor(static_cast<int>(*index));
}

Executor& executor_named(std::string_view spelling, Engine& engine) {
  const std::string name = lower_case(trim(spelling));
  if (name == "sim32" || name == "sim64") return sim_executor(name == "sim32" ? 32 : 64);
  for (const GpuBackend* backend : gpu_backends) {
    if (name == backend->name || (name == "auto" && gpus_of(*backend, engine) > 0)) {
      return gpu_named(*backend, std::nullopt, engine.config());
    }
    if (const std::string prefix = fmt::format("{}:", backend->name); name.starts_with(prefix)) {
      if (const auto index = parse_integer(name.substr(prefix.size())))
        return gpu_named(*backend, index, engine.config());
    }
  }
  if (name == "cpu" || name == "auto") return cpu_executor();
  fail(ErrorCode::unknown_device,
       "unknown device {}; devices are auto, cpu, cuda:N, hip:N, sim32 and sim64", quote(spelling));
}

}  // namespace
}  // namespace detail

Runtime::Runtime() : Runtime(Config{}) {}
Runtime::Runtime(const Config& config) : Runtime(config, {}) {}
Runtime::Runtime(const Config& config, const detail::ConfigOverride& then)
    : engine_(std::make_shared<detail::Engine>(config, then)) {}

Device Runtime::device(std::string_view name) const {
  return {engine_, &detail::executor_named(name, *engine_)};
}

std::vector<Device> Runtime::devices() const {
  std::vector<Device> all;
  for (const detail::GpuBackend* backend : detail::gpu_backends) {
    for (int index = 0; index < detail::gpus_of(*backend, *engine_); ++index) {
      try {
        all.push_back({engine_, &backend->executor(index)});
      } catch (const Error& error) {
        engine_->config().log(LogLevel::warning, fmt::format("{}:{} is left out: {}", backend->name,
                                                             index, error.what()));
      }
    }
  }
  for (const char* name : {"cpu", "sim32", "sim64"}) {
    try {
      all.push_back(device(name));
    } catch (const Error& error) {
      if (error.code() != ErrorCode::unknown_device) throw;  // Else the build has left it out.
    }
  }
  return all;
}

Binary Runtime::compile(const Request& request, const Target& target) const {
  return Binary(engine_->program(request.json(), target));
}

PrewarmReport Runtime::prewarm(const std::vector<Request>& requests,
                               const std::vector<Target>& targets) const {
  std::vector<std::optional<Error>> errors(requests.size() * targets.size());
  std::atomic<std::size_t> compiled = 0;
  detail::in_parallel(errors.size(), engine_->config().max_workers, [&](std::size_t job) {
    try {
      if (engine_->prewarm(requests[job / targets.size()].json(), targets[job % targets.size()]))
        ++compiled;
    } catch (const Error& error) {
      errors[job] = error;
    } catch (const std::exception& error) {
      errors[job] = Error(ErrorCode::io, error.what());
    }
  });
  PrewarmReport report{.compiled = compiled};
  for (std::size_t job = 0; job < errors.size(); ++job) {
    if (const auto& error = errors[job])
      report.failures.push_back({job / targets.size(), targets[job % targets.size()], *error});
  }
  report.cached = errors.size() - report.compiled - report.failures.size();
  return report;
}

Counters Runtime::counters() const { return engine_->counters(); }

std::string_view version() { return PRIMJIT_VERSION; }

}  // namespace primjit
