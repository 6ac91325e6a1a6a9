#include "runtime/engine/engine.hpp"

#include "runtime/compilers/vendor_headers.hpp"
#include "runtime/launch/kernel_call.hpp"
#include "runtime/primitives/registry.hpp"
#include "runtime/types/targets.hpp"
#include "runtime/user_code/compile_error.hpp"
#include "runtime/user_code/embedded_headers.hpp"
#include "support/fail.hpp"

namespace primjit::detail {
namespace {

constexpr std::size_t memory_capacity = 1024;

Digest spelled_for(std::string_view request, std::string_view where) {
  return Digest::of(request, Digest::of(where).word() + header_sets_version());
}

/// For a request that reads files: by what it has read, and the toolkits that it names.
Digest gathered_for(const AnySpec& spec, std::string_view where) {
  Hasher hasher;
  for (const std::string& folder : spec->toolkit_dirs) hasher.add("toolkit", folder);
  return hasher.add("request", spec->id.view()).add("where", where).digest();
}

}  // namespace

Engine::Engine(const Config& config, const ConfigOverride& then)
    : config_(resolve(config, then)),
      loaded_(memory_capacity),
      programs_(memory_capacity),
      artifacts_(memory_capacity),
      workers_(config_.max_workers, {config_.compile_timeout, config_.compile_memory}) {
  if (!config_.record.empty()) recorder_.emplace(config_.record);
}

Runtime Engine::make_runtime(const Config& config, const ConfigOverride& then) {
  return {config, then};
}

template <class T, class Make>
std::shared_ptr<const T> Engine::remembered(MemoryTier<T>& tier, std::string_view request,
                                            std::string_view where, Make make,
                                            std::optional<AnySpec> spec) {
  Digest index = spelled_for(request, where);
  std::shared_ptr<const T> found = tier.find(index);
  if (!found && !spec) spec.emplace(parse_request(request, primitives));
  if (!found && (*spec)->reads_files) {
    index = gathered_for(*spec, where);
    found = tier.find(index);
  }
  if (!found)
    return tier.find_or_make(index,
                             [&] { return std::make_shared<const T>(make(*std::move(spec))); });
  counters_.add_memory_hit();
  return found;
}

std::shared_ptr<const LoadedProgram> Engine::load(std::string_view request, Executor& executor) {
  const Digest index = spelled_for(request, executor.name());
  const std::uint64_t epoch = recent_.epoch();
  if (auto plan = recent_.find(index, epoch)) {
    counters_.add_memory_hit();
    return plan;
  }
  auto plan = remembered(loaded_, request, executor.name() + ' ' + std::to_string(epoch),
                         [&](AnySpec spec) {
                           // By what was just read: the files may have changed since.
                           return load(program_on(executor, request, std::move(spec)), executor);
                         });
  if (!plan->program->spec->reads_files) recent_.add(index, epoch, plan);
  return plan;
}

LoadedProgram Engine::load(const std::shared_ptr<const Program>& program,
                           Executor& executor) const {
  const Executor::Entered entered(executor);
  return {program, &executor, executor.load(*program->artifact), config_.allocator};
}

std::shared_ptr<const Program> Engine::program_on(const Executor& executor,
                                                  std::string_view request,
                                                  std::optional<AnySpec> parsed) {
  const Target& target = executor.target();
  const std::string where =
      fmt::format("{} {} {}", target.name(), executor.model(), recent_.epoch());
  const auto make = [&](AnySpec spec) {
    if (const Choice choice = tiers_.choice_for(spec, target, executor.model());
        choice != Choice{}) {
      try {
        Program tuned = make_program(with_choice(spec.primitive(), choice), target);
        tuned.untuned = tuning_for(spec.primitive(), target);
        return tuned;
      } catch (const Error& error) {
        // The default may be cached where the winner is not, or fit where that no longer does.
        config_.log(LogLevel::info,
                    fmt::format("the tuned binary is passed over: {}", error.what()));
      }
    }
    return make_program(std::move(spec), target);
  };
  return remembered(programs_, request, where, make, std::move(parsed));
}

std::shared_ptr<const Program> Engine::program(std::string_view request, const Target& target) {
  return remembered(programs_, request, target.name(),
                    [&](AnySpec spec) { return make_program(std::move(spec), target); });
}

CompileJob Engine::job_for(std::string_view request, const Target& target) const {
  return job_for(parse_request(request, primitives), target);
}

CompileJob Engine::job_for(AnySpec spec, const Target& target) const {
  CompileJob made(std::move(spec), target, templates_);
  if (VendorHeaders headers = made.recipe.vendor; !headers.names.empty()) {
    find_vendor_headers(headers, locate(compiler_for(target), config_), made.spec->toolkit_dirs);
    made.use(std::move(headers));
  }
  return made;
}

void Engine::check_arguments(std::string_view request, const Target& target,
                             std::span<const NamedArgument> arguments) const {
  const CompileJob job(request, target, templates_);
  if (job.spec.needs_signature()) return;
  Artifact uncompiled;
  uncompiled.tuning = job.tuning;
  const Program program{job.spec, target, job.layout, std::make_shared<Artifact>(uncompiled)};
  if (const KernelSpec* const kernel = job.spec.if_kernel()) {
    const KernelCall call(program, *kernel, arguments, {});
  } else {
    const Call call(program, arguments, {}, {});
  }
}

bool Engine::prewarm(std::string_view request, const Target& target, BundleWriter* bundle) {
  const CompileJob usual = job_for(request, target);
  std::string unshared;
  bool compiled = prewarm(usual, bundle, unshared);
  if (is_tunable(usual.spec, target)) {
    const Spec& spec = usual.spec.primitive();
    tiers_.fetch_winners(spec, target, std::nullopt);
    for (const Winner& winner : tiers_.winners(spec.id, target)) {
      try {
        if (winner.choice != Choice{})
          compiled |= prewarm(job_for(with_choice(spec, winner.choice), target), bundle, unshared);
      } catch (const Error& error) {
        // Today's templates may not take what was chosen for earlier ones.
        if (error.code() != ErrorCode::invalid_request) throw;
        continue;
      }
      const Entry entry = winner.entry(spec, target);
      if (bundle != nullptr) bundle->add(entry);
      if (unshared.empty()) unshared = tiers_.publish_winner(entry);
    }
  }
  if (!unshared.empty()) throw NotShared(unshared);
  return compiled;
}

bool Engine::prewarm(const CompileJob& wanted, BundleWriter* bundle, std::string& unshared) {
  Refusals refusals;
  const Found found = obtain(wanted, Tiers::Match::exact, refusals);
  // A request that could never be planned is an error here too.
  wanted.check_against(found.artifact.compiled);
  // What this machine had already is what the others lack.
  if (found.artifact.origin == Origin::store) refusals.remote = tiers_.publish(found.entry);
  if (unshared.empty()) unshared = refusals.remote;
  if (bundle != nullptr) {
    bundle->add(found.entry);
  } else if (!refusals.store.empty()) {
    fail(ErrorCode::io, "compiled, but not stored: {}", refusals.store);
  }
  return found.artifact.origin == Origin::compiled;
}

Program Engine::make_program(AnySpec spec, const Target& target) {
  CompileJob wanted = job_for(std::move(spec), target);
  bool made = false;
  auto artifact = artifacts_.find_or_make(wanted.key, [&] {
    made = true;
    Refusals ignored;
    return std::make_shared<const Artifact>(
        obtain(wanted, Tiers::Match::compatible, ignored).artifact);
  });
  if (!made) {
    counters_.add_memory_hit();
    // Another request with the same key brought it in; this files it under ours as well.
    if (artifact->request_id != wanted.spec->id && artifact->origin != Origin::bundle)
      tiers_.find_in_store(wanted);
  }
  Program program = std::move(wanted).program(std::move(artifact));
  record(program.spec);
  return program;
}

template <class Make>
Artifact Engine::for_nearest_known(const CompileJob& job, Make make) {
  try {
    return make(job);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unknown_target) throw;
    for (const Target& older : older_minors_of(job.target)) {
      try {
        Artifact artifact = make(CompileJob(job, older, job.tuning));
        warn_once(fmt::format("{} does not know {}, so binaries for {} stand in",
                              artifact.compiled.compiler, job.target.name(), artifact.target));
        artifact.key = job.key;
        artifact.stands_in = true;
        return artifact;
      } catch (const Error& again) {
        if (again.code() != ErrorCode::unknown_target) throw;
      }
    }
    throw;
  }
}

Found Engine::obtain(const CompileJob& job, Tiers::Match match, Refusals& refusals) {
  Tiers::Turn turn;
  std::optional<Found> found = tiers_.find(job, match);
  if (!found) {
    require_compiler(job);
    found = tiers_.await_turn(job, turn);
  }
  // A stand-in is kept under this job's key and the compiler's fingerprint, like any binary. So
  // later processes hit without asking the compiler, and a newer compiler misses.
  const bool is_new = !found;
  if (is_new) {
    found = tiers_.package(job, for_nearest_known(job, [&](const CompileJob& wanted) {
                             if (wanted.key == job.key) return compile_exactly(job);
                             std::optional<Found> cached = tiers_.find_in_store(wanted);
                             if (!cached) cached = tiers_.find_in_remote(wanted);
                             return cached ? std::move(cached->artifact) : compile_exactly(wanted);
                           }));
  }

  const Origin origin = found->artifact.origin;
  if (is_new || origin == Origin::remote) refusals.store = tiers_.keep_in_store(found->entry);
  if (is_new) refusals.remote = tiers_.publish(found->entry);
  constexpr std::array<Counter, 4> by_origin{&Counters::compiles, &Counters::store_hits,
                                             &Counters::bundle_hits, &Counters::remote_hits};
  counters_.add(by_origin[static_cast<std::size_t>(origin)]);
  return *std::move(found);
}

void Engine::require_compiler(const CompileJob& job) {
  const Toolchain& toolchain = tiers_.toolchain(compiler_for(job.target));
  if (toolchain.found() && !config_.no_compile) return;
  // A deployment that misses is just where a recording is wanted.
  record(job.spec);
  const std::string remedy =
      fmt::format("add this line to the manifest, and prewarm it for {}:\n{}", job.target.name(),
                  job.spec->canonical);
  if (config_.no_compile) {
    fail(ErrorCode::not_cached,
         "the request is not cached, and PRIMJIT_NO_COMPILE forbids compiling it; {}", remedy);
  }
  fail(ErrorCode::compiler_missing, "{}{}", toolchain.explain_missing(),
       config_.bundles.empty() ? "" : "\nTo do without it, " + remedy);
}

CompiledCode Engine::compile(const Recipe& recipe) {
  const Toolchain& toolchain = tiers_.toolchain(compiler_for(Target(recipe.target)));
  try {
    return workers_.compile(toolchain, recipe);
  } catch (const Error& error) {
    const bool unfit =
        error.code() == ErrorCode::unknown_target || error.code() == ErrorCode::compiler_missing;
    if (!unfit || toolchain.installed.empty()) throw;
    fail(error.code(), "{}\n{}", error.what(), toolchain.explain_choice());
  }
}

Artifact Engine::compile_job(const CompileJob& job) {
  return for_nearest_known(job, [&](const CompileJob& wanted) { return compile_exactly(wanted); });
}

Artifact Engine::compile_exactly(const CompileJob& job) {
  const auto start = std::chrono::steady_clock::now();
  Artifact artifact{.key = job.key,
                    .request_id = job.spec->id,
                    .target = job.target.name(),
                    .origin = Origin::compiled,
                    .compiled = {},
                    .tuning = job.tuning,
                    .template_hash = job.recipe.template_hash().hex(),
                    .vendor_hash = job.recipe.vendor.hash};
  try {
    artifact.compiled = compile(job.recipe);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::compile_failed) throw;
    throw Error(error.code(),
                explain_compile_error(*job.spec, job.spec->kind.name, job.target, error.what()));
  }

  // A preamble can hide our kernel, or add one of its own. The GPU compilers have picked out a
  // user's kernel, whose symbol only they know.
  const bool is_users = job.spec.if_kernel() != nullptr;
  const bool picked = is_users && compiler_for(job.target) != CompilerKind::llvm;
  std::vector<KernelInfo>& kernels = artifact.compiled.kernels;
  std::vector<KernelInfo> wanted;
  for (const KernelShape& shape : kernel_shapes(*job.spec, job.tuning)) {
    const std::string name = picked ? job.recipe.entry : "pj_" + shape.name;
    const auto found =
        picked ? kernels.begin() : std::ranges::find(kernels, name, &KernelInfo::name);
    if (found == kernels.end() || artifact.compiled.has_users_kernel() != is_users) {
      fail(ErrorCode::compile_failed, "the compiled binary has no kernel {}", name);
    }
    wanted.push_back(*found);
  }
  kernels = std::move(wanted);
  const std::vector<std::string>& symbols = artifact.compiled.global_symbols;
  for (std::size_t k = 0; picked && k < job.recipe.globals.size(); ++k) {
    if (k < symbols.size() && !symbols[k].empty()) continue;
    fail(ErrorCode::compile_failed,
         "the compiled binary has no __constant__ or __device__ variable {}",
         job.recipe.globals[k]);
  }
  for (const KernelInfo& kernel : kernels) {
    const auto bytes = static_cast<std::size_t>(kernel.shared_bytes);
    if (bytes > shared_memory_limit(job.target))
      throw Error(ErrorCode::compile_failed,
                  explain_shared_memory(*job.spec, job.spec->kind.name, job.target, bytes));
  }
  const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
  config_.log(LogLevel::info, fmt::format("compiled {} for {} in {:.0f} ms: {}", job.key.hex(),
                                          job.target.name(), took.count(), job.spec->canonical));
  return artifact;
}

void Engine::record(const AnySpec& spec) {
  try {
    if (recorder_) recorder_->add(spec->canonical);
  } catch (const Error& error) {
    warn_once(error.what());
  }
}

void Engine::warn_once(std::string_view message) {
  warned_.find_or_make(Digest::of(message), [&] {
    config_.log(LogLevel::warning, message);
    return std::make_shared<const bool>(true);
  });
}

}  // namespace primjit::detail
