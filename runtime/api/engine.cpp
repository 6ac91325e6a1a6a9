#include "runtime/api/engine.hpp"

#include <thread>

#include "runtime/api/config.hpp"
#include "runtime/core/call.hpp"
#include "runtime/primitives/registry.hpp"
#include "support/fail.hpp"

namespace primjit::detail {
namespace {

constexpr std::size_t memory_capacity = 1024;

Digest spelled_for(std::string_view request, std::string_view where) {
  return Digest::of(request, Digest::of(where).word());
}

}  // namespace

Engine::Engine(const Config& config)
    : config_(resolve(config)),
      loaded_(memory_capacity),
      programs_(memory_capacity),
      artifacts_(memory_capacity),
      workers_(config_.max_workers, {config_.compile_timeout, config_.compile_memory}) {
  if (config_.use_store && !config_.cache_dir.empty()) store_.emplace(config_.cache_dir);
}

Counters Engine::counters() const {
  return {.memory_hits = memory_hits_,
          .store_hits = store_hits_,
          .compiles = compiles_,
          .store_faults = store_faults_};
}

std::shared_ptr<const LoadedProgram> Engine::load(std::string_view request, Executor& executor) {
  const Digest spelling = spelled_for(request, executor.name());
  if (auto loaded = loaded_.find(spelling)) {
    count_memory_hit();
    return loaded;
  }
  return loaded_.find_or_make(spelling, [&] {
    const auto found = program(request, executor.target());
    const Executor::Entered entered(executor);
    return std::make_shared<const LoadedProgram>(
        LoadedProgram{found, &executor, executor.load(*found->artifact)});
  });
}

std::shared_ptr<const Program> Engine::program(std::string_view request, const Target& target) {
  const Digest spelling = spelled_for(request, target.name());
  if (auto found = programs_.find(spelling)) {
    count_memory_hit();
    return found;
  }
  return programs_.find_or_make(spelling, [&] { return make_program(request, target); });
}

Engine::Order::Order(std::string_view request, Target where, std::span<const Header> templates)
    : spec(parse_request(request, primitives)),
      target(std::move(where)),
      layout(spec),
      tile(spec.primitive->tune(spec, target)),
      recipe(make_recipe(spec, target, tile, templates)),
      key(recipe.key()) {}

Recipe Engine::recipe(std::string_view request, const Target& target) const {
  return Order(request, target, templates_).recipe;
}

void Engine::check_arguments(std::string_view request, const Target& target,
                             std::span<const NamedArgument> arguments) const {
  const Order order(request, target, templates_);
  Artifact uncompiled;
  uncompiled.tile = order.tile;
  const Program program{order.spec, target, order.layout, std::make_shared<Artifact>(uncompiled)};
  const Call call(program, arguments, {}, {});
}

bool Engine::prewarm(std::string_view request, const Target& target) {
  std::string unsaved;
  const Origin origin = obtain(Order(request, target, templates_), unsaved).origin;
  if (!unsaved.empty()) fail(ErrorCode::io, "compiled, but not stored: {}", unsaved);
  return origin == Origin::compiled;
}

std::shared_ptr<const Program> Engine::make_program(std::string_view request,
                                                    const Target& target) {
  Order order(request, target, templates_);
  bool made = false;
  auto artifact = artifacts_.find_or_make(order.key, [&] {
    made = true;
    std::string unsaved;
    return std::make_shared<const Artifact>(obtain(order, unsaved));
  });
  if (!made) count_memory_hit();
  return std::make_shared<const Program>(
      Program{std::move(order.spec), target, std::move(order.layout), std::move(artifact)});
}

Artifact Engine::obtain(const Order& order, std::string& unsaved) {
  if (auto stored = find_stored(order)) return *std::move(stored);

  // Another process may be compiling this key, or may have finished since we looked.
  KeyLocks::Held lock;
  with_store([&](Store& store) { lock = store.lock(order.key, config_.compile_timeout); });
  if (auto stored = find_stored(order)) return *std::move(stored);

  // A compiler's first fingerprint reads 100 MB or more, which can go on during the compile.
  std::jthread reader;
  if (lock && !fingerprints_.find(Digest::of(name_of(compiler_for(order.target))))) {
    reader = std::jthread([&] { with_store([&](Store&) { fingerprint(order.target); }); });
  }
  Artifact artifact = compile_order(order);
  unsaved = with_store([&](Store& store) { keep(store, order, artifact); });
  return artifact;
}

std::optional<Artifact> Engine::find_stored(const Order& order) {
  std::optional<Artifact> artifact;
  with_store([&](Store& store) {
    // With no compiler installed, any compiler's binary is better than none.
    const std::optional<Entry> entry = store.find(order.key, [&](const Digest& compiler) {
      return !toolchain(compiler_for(order.target)).found() ||
             compiler == fingerprint(order.target);
    });
    if (!entry) return;
    artifact = decode(entry->content());
    artifact->key = order.key;
    artifact->origin = Origin::store;
    ++store_hits_;
  });
  return artifact;
}

CompiledCode Engine::compile(const Recipe& recipe) {
  return workers_.compile(toolchain(compiler_for(Target(recipe.target))), recipe);
}

Artifact Engine::compile_order(const Order& order) {
  const auto start = std::chrono::steady_clock::now();
  Artifact artifact{.key = order.key,
                    .origin = Origin::compiled,
                    .compiled = {},
                    .tile = order.tile,
                    .template_hash = order.recipe.template_hash().hex()};
  try {
    artifact.compiled = compile(order.recipe);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::compile_failed) throw;
    throw Error(error.code(), explain_compile_error(order.spec, order.target, error.what()));
  }

  // A preamble can hide our kernel, or add one of its own.
  const std::string kernel = fmt::format("pj_{}", order.spec.primitive->name);
  std::erase_if(artifact.compiled.kernels,
                [&](const KernelInfo& info) { return info.name != kernel; });
  if (artifact.compiled.kernels.empty()) {
    fail(ErrorCode::compile_failed, "the compiled binary has no kernel {}", kernel);
  }
  ++compiles_;
  const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
  config_.log(LogLevel::info, fmt::format("compiled {} for {} in {:.0f} ms: {}", order.key.hex(),
                                          order.target.name(), took.count(), order.spec.canonical));
  return artifact;
}

void Engine::keep(Store& store, const Order& order, const Artifact& artifact) {
  Entry entry{.key = order.key,
              .compiler = fingerprint(order.target),
              .request_id = order.spec.id,
              .target = order.target.name(),
              .request = order.spec.canonical};
  entry.seal(encode(artifact));
  store.put(entry);
}

const Toolchain& Engine::toolchain(CompilerKind kind) {
  // The tier is larger than the number of compilers, so the reference stays valid.
  return *toolchains_.find_or_make(Digest::of(name_of(kind)), [&] {
    return std::make_shared<const Toolchain>(locate(kind, config_));
  });
}

Digest Engine::fingerprint(const Target& target) {
  const CompilerKind kind = compiler_for(target);
  return *fingerprints_.find_or_make(Digest::of(name_of(kind)), [&] {
    return std::make_shared<const Digest>(store().fingerprint(toolchain(kind).files));
  });
}

std::string Engine::with_store(const std::function<void(Store&)>& work) {
  if (!config_.use_store) return "the store is turned off";
  try {
    work(store());
    return "";
  } catch (const Error& error) {
    config_.log(store_faults_++ == 0 ? LogLevel::warning : LogLevel::info,
                fmt::format("going on without the cache: {}", error.what()));
    return error.what();
  }
}

Store& Engine::store() {
  if (!store_) fail(ErrorCode::io, "there is no cache folder; set HOME or PRIMJIT_CACHE_DIR");
  return *store_;
}

}  // namespace primjit::detail
