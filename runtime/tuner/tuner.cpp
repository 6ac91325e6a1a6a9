#include "runtime/tuner/tuner.hpp"

#include <cmath>
#include <set>

#include "runtime/description/primitive.hpp"
#include "runtime/tuner/trial.hpp"
#include "support/fail.hpp"
#include "support/parallel.hpp"

namespace primjit::detail {
namespace {

using Duration = std::chrono::steady_clock::duration;

constexpr int screening_rounds = 3;
constexpr std::size_t duel_rounds = 9;
/// Less is not worth a binary that other hosts lack.
constexpr double least_speedup = 1.02;

struct Entrant {
  Choice choice;
  CompileJob job;
  std::shared_ptr<const Artifact> artifact{};
  std::string dropped{};
  double seconds = 0;
};

int spilled_bytes(const Artifact& artifact) {
  int bytes = 0;
  for (const KernelInfo& kernel : artifact.compiled.kernels) bytes += kernel.spill_bytes;
  return bytes;
}

class Tuner {
 public:
  Tuner(Engine& engine, Executor& executor, const CompileJob& usual,
        std::span<const NamedArgument> arguments, const TuneOptions& options,
        const TunerClock& clock)
      : engine_(engine),
        executor_(executor),
        clock_(clock),
        spec_(usual.spec.primitive()),
        deadline_(clock.now() + options.budget),
        entrants_{{{}, usual, std::make_shared<Artifact>(engine.compile_job(usual))}},
        usual_(load(entrants_[0])),
        trial_(usual_, arguments, options.stream) {
    seen_.insert(usual.key.hex());
    const auto start = clock_.now();
    entrants_[0].seconds = screen(usual_);
    sample_time_ = (clock_.now() - start) / screening_rounds;
    // Until one has been timed, a wave is taken to be like all that has happened so far.
    wave_time_ = options.budget - (deadline_ - clock_.now());
  }

  TuneReport search() {
    // The last winner is tried whatever the budget, or a short one would lose it.
    const Choice last = engine_.tiers().choice_for(spec_, executor_.target(), executor_.model());
    if (last != Choice{}) enter(last, entrants_);
    const bool has_holder = entrants_.size() > 1;
    if (has_holder) compile(entrants_[1]);
    if (has_holder && entrants_[1].dropped.empty()) measure(entrants_[1]);
    try_all(shapes_around(spec_, entrants_[0].job.tuning), 1);

    const auto must_pin = [&](std::size_t k) {
      return bits_matter() && entrants_[k].choice.block_size != 0;
    };
    std::size_t winner = fastest(0);
    double speedup = duel(winner);
    if (speedup == 1 && winner != 1 && has_holder && entrants_[1].dropped.empty())
      speedup = duel(winner = 1);
    if (speedup == 1) winner = 0;
    // Only a shape can be pinned. Its variants are for when the pinned request is tuned.
    if (!must_pin(winner)) {
      const std::size_t first_variant = entrants_.size();
      try_all(variants_for(entrants_[winner]), 0);
      if (const std::size_t varied = fastest(first_variant);
          varied != 0 && entrants_[varied].seconds < entrants_[winner].seconds) {
        if (const double better = duel(varied); better > speedup)
          std::tie(winner, speedup) = std::pair(varied, better);
      }
    }

    using enum TuneReport::Outcome;
    report_.winner = winner;
    report_.speedup = speedup;
    if (must_pin(winner)) {
      report_.outcome = to_pin;
    } else if (winner != 0) {
      report_.outcome = keep(entrants_[winner]) ? stored : unstored;
    } else if (last != Choice{}) {
      keep(entrants_[0]);
    }
    for (const Entrant& entrant : entrants_) {
      report_.candidates.push_back({entrant.job.tuning.threads, entrant.job.tuning.items,
                                    entrant.choice.variant, entrant.seconds, entrant.dropped});
    }
    trial_.finish();
    return std::move(report_);
  }

 private:
  bool bits_matter() const {
    return shape_moves_bits(spec_) && spec_.determinism != Determinism::none;
  }

  /// Whether a variant of the default shape has other numbers of resident blocks, as it may if it
  /// takes other registers. A fold's brackets follow those numbers.
  bool regroups(const Entrant& entrant, const LoadedProgram& loaded) const {
    constexpr auto resident = &LoadedKernel::resident_blocks;
    return bits_matter() && entrant.choice.block_size == 0 &&
           !std::ranges::equal(loaded.kernels, usual_.kernels, {}, resident, resident);
  }

  /// In waves of one compile per worker, so that no compile disturbs a measurement. It leaves time
  /// for a duel, and for as many waves with a duel of their own as are `to_come`.
  void try_all(std::span<const Choice> choices, int to_come) {
    const auto workers = static_cast<std::size_t>(engine_.config().max_workers);
    const Duration duel_time = 2 * static_cast<int>(duel_rounds) * sample_time_;
    const auto has_time_for = [&](Duration work) {
      return clock_.now() + work + duel_time + to_come * (wave_time_ + duel_time) <= deadline_;
    };
    while (!choices.empty() && has_time_for(wave_time_)) {
      const auto start = clock_.now();
      std::vector<Entrant> wave;
      for (; !choices.empty() && wave.size() < workers; choices = choices.subspan(1))
        enter(choices[0], wave);
      in_parallel(wave.size(), engine_.config().max_workers,
                  [&](std::size_t k) { compile(wave[k]); });
      for (Entrant& entrant : wave) {
        if (!has_time_for(screening_rounds * sample_time_)) {
          ++report_.untried;
          continue;
        }
        if (entrant.dropped.empty()) measure(entrant);
        entrants_.push_back(std::move(entrant));
      }
      wave_time_ = clock_.now() - start;
    }
    report_.untried += choices.size();
  }

  /// Leaves out a choice that cannot fit, or that comes to a binary which has been tried.
  void enter(const Choice& choice, std::vector<Entrant>& wave) {
    try {
      CompileJob job = engine_.job_for(with_choice(spec_, choice), executor_.target());
      if (seen_.insert(job.key.hex()).second) wave.push_back({choice, std::move(job)});
    } catch (const Error& error) {
      if (error.code() != ErrorCode::invalid_request) throw;
    }
  }

  void compile(Entrant& entrant) const {
    try {
      entrant.artifact = std::make_shared<Artifact>(engine_.compile_job(entrant.job));
      // For a large type there may be no shape that does not.
      if (const int bytes = spilled_bytes(*entrant.artifact);
          bytes > spilled_bytes(*entrants_[0].artifact))
        entrant.dropped = fmt::format("it spills {} bytes", bytes);
    } catch (const std::exception& error) {
      const std::string_view message = error.what();
      entrant.dropped = message.substr(0, message.find('\n'));
    }
  }

  void measure(Entrant& entrant) {
    try {
      const LoadedProgram loaded = load(entrant);
      if (regroups(entrant, loaded)) {
        entrant.dropped = "it would group the floats otherwise";
      } else if (const std::string place = trial_.difference(loaded); !place.empty()) {
        entrant.dropped = "its results differ, first in " + place;
      } else {
        entrant.seconds = screen(loaded);
      }
    } catch (const Error& error) {
      // If it has taken the device down with it, this says so.
      trial_.difference(usual_);
      entrant.dropped = error.what();
    }
  }

  LoadedProgram load(const Entrant& entrant) const {
    return engine_.load(
        std::make_shared<Program>(CompileJob(entrant.job).program(entrant.artifact)), executor_);
  }

  double sample(const LoadedProgram& loaded) {
    return clock_.time_run(loaded.program->artifact->tuning, trial_.seconds(loaded));
  }

  /// Noise only ever adds time.
  double screen(const LoadedProgram& loaded) {
    double least = sample(loaded);
    for (int round = 1; round < screening_rounds; ++round) least = std::min(least, sample(loaded));
    return least;
  }

  /// Of the entrants from `first` on, or 0 if all of them were dropped.
  std::size_t fastest(std::size_t first) const {
    std::optional<std::size_t> best;
    for (std::size_t k = first; k < entrants_.size(); ++k) {
      if (entrants_[k].dropped.empty() &&
          (!best || entrants_[k].seconds < entrants_[*best].seconds))
        best = k;
    }
    return best.value_or(0);
  }

  /// The fastest of many is partly the luckiest, so it meets the default again, in turns. Returns
  /// its speedup, or 1 unless its second worst time is below the default's second best. Two equals
  /// would do that about one time in 600.
  double duel(std::size_t challenger) {
    if (challenger == 0) return 1;
    const LoadedProgram loaded = load(entrants_[challenger]);
    std::array<double, duel_rounds> usual{};
    std::array<double, duel_rounds> theirs{};
    for (std::size_t round = 0; round < duel_rounds; ++round) {
      usual[round] = sample(usual_);
      theirs[round] = sample(loaded);
    }
    std::ranges::sort(usual);
    std::ranges::sort(theirs);
    const double speedup = usual[duel_rounds / 2] / theirs[duel_rounds / 2];
    return theirs[duel_rounds - 2] < usual[1] && speedup >= least_speedup ? speedup : 1;
  }

  std::vector<Choice> variants_for(const Entrant& entrant) const {
    Choice shape = entrant.choice;
    shape.variant.clear();
    const Spec spec = with_choice(spec_, shape);
    std::vector<Choice> choices;
    for (const std::string_view name :
         variants_of(spec, executor_.target(), tuning_for(spec, executor_.target())))
      choices.push_back({shape.block_size, shape.items_per_thread, std::string(name)});
    return choices;
  }

  /// Returns whether the store has it.
  bool keep(const Entrant& entrant) {
    Tiers& tiers = engine_.tiers();
    const Entry binary = tiers.package(entrant.job, *entrant.artifact).entry;
    tiers.keep_in_store(binary);
    tiers.publish(binary);

    const auto now = std::chrono::system_clock::now().time_since_epoch();
    Winner winner{executor_.model(), entrant.choice, now / std::chrono::microseconds(1)};
    // The last one may come from a machine whose clock is ahead.
    for (const Winner& last : tiers.winners(spec_.id, executor_.target())) {
      if (last.model == winner.model)
        winner.tuned_at = std::max(winner.tuned_at, last.tuned_at + 1);
    }
    const Entry entry = winner.entry(spec_, executor_.target());
    const bool stored = tiers.keep_winner(entry);
    tiers.publish_winner(entry);
    engine_.forget_plans();
    return stored;
  }

  Engine& engine_;
  Executor& executor_;
  const TunerClock& clock_;
  const Spec spec_;
  const std::chrono::steady_clock::time_point deadline_;
  /// The default is the first.
  std::vector<Entrant> entrants_;
  const LoadedProgram usual_;
  Trial trial_;
  /// The keys of the binaries so far.
  std::set<std::string> seen_;
  Duration sample_time_{};
  Duration wave_time_{};
  TuneReport report_;
};

}  // namespace

std::vector<Choice> shapes_around(const Spec& spec, const Tuning& usual) {
  std::set<int> threads{usual.threads};
  if (spec.block_size == 0) threads.insert({64, 128, 192, 256, 384, 512, 768, 1024});

  // Whole chunks keep the loads wide, and an odd number of them keeps shared memory free of
  // conflicts.
  const int step = usual.chunk_items * (usual.items / usual.chunk_items % 2 == 1 ? 2 : 1);
  std::set<int> items{usual.items};
  for (const double factor : {0.5, 0.75, 1.25, 1.5, 2.0}) {
    const double steps = (factor - 1) * usual.items / step;
    const int count = usual.items + step * static_cast<int>(steps < 0 ? std::floor(steps + 0.25)
                                                                      : std::ceil(steps - 0.25));
    if (spec.items_per_thread == 0 && count >= 1 && count <= max_items_per_thread)
      items.insert(count);
  }

  std::vector<Choice> shapes;
  for (const int block_size : threads) {
    for (const int count : items) shapes.push_back({block_size, count});
  }
  const auto distance = [&](const Choice& shape) {
    return std::hypot(std::log2(1.0 * shape.block_size / usual.threads),
                      std::log2(1.0 * shape.items_per_thread / usual.items));
  };
  std::ranges::stable_sort(shapes, {}, distance);
  shapes.erase(shapes.begin());
  return shapes;
}

TuneReport tune(Engine& engine, Executor& executor, std::string_view request,
                std::span<const NamedArgument> arguments, const TuneOptions& options,
                const TunerClock& clock) {
  const CompileJob usual = engine.job_for(request, executor.target());
  if (usual.spec.if_kernel() != nullptr)
    bad_request("a kernel has nothing to tune: its launch has the shape");
  if (!is_tunable(usual.spec, executor.target()))
    bad_argument("there is nothing to tune on cpu, which ignores block_size and items_per_thread");
  if (options.budget.count() <= 0 || options.budget > std::chrono::hours(24))
    bad_argument("the budget must be more than 0, and at most a day");
  engine.check_arguments(request, executor.target(), arguments);
  if (engine.config().no_compile)
    fail(ErrorCode::not_cached, "tuning compiles, and PRIMJIT_NO_COMPILE forbids that");
  return Tuner(engine, executor, usual, arguments, options, clock).search();
}

}  // namespace primjit::detail
