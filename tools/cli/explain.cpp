// primjit explain
#include <algorithm>

#include "runtime/engine/engine.hpp"
#include "runtime/types/targets.hpp"
#include "support/fail.hpp"
#include "support/json.hpp"
#include "support/text.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/kernel_threads.hpp"

namespace primjit::cli {
namespace {

using namespace detail;

/// Of two texts of several lines, only the first line that differs.
std::pair<Json, Json> narrowed(const Json& ours, const Json& theirs) {
  if (!ours.is_string() || !theirs.is_string()) return {ours, theirs};
  const std::string first = ours, second = theirs;
  if ((first + second).find('\n') == std::string::npos) return {ours, theirs};
  const auto line = std::count(first.begin(), std::ranges::mismatch(first, second).in1, '\n') + 1;
  return {fmt::format("line {}: {}", line, trim(line_of(first, line).second)),
          fmt::format("line {}: {}", line, trim(line_of(second, line).second))};
}

/// Keeps the entry that differs least from a job.
class Nearest {
 public:
  explicit Nearest(const CompileJob& job) : job_(job) {}

  /// Null if there are no entries at all.
  Json search(Tiers& tiers) && {
    const auto skipping_faults = [](const std::function<void()>& scan) {
      try {
        scan();
      } catch (const Error& error) {
        // The lookup has warned of it already.
        if (error.code() != ErrorCode::io) throw;
      }
    };
    for (Bundle& bundle : tiers.bundles()) {
      skipping_faults([&] {
        bundle.for_each([&](const Entry& entry) { consider(entry, bundle.file(), std::nullopt); });
      });
    }
    skipping_faults([&] {
      if (tiers.store().disk_bytes() == 0) return;
      const std::optional<Digest> compiler = tiers.fingerprint(job_.target);
      tiers.store().for_each([&](const Entry& entry) { consider(entry, "the store", compiler); });
    });
    return std::move(best_);
  }

 private:
  void consider(const Entry& entry, const std::string& place, std::optional<Digest> compiler) {
    if (!entry.intact() || Winner::is_in(entry)) return;
    const Json cached = parse_json(entry.request);
    Json differences = Json::array();
    const auto note = [&](const std::string& what, const Json& ours, const Json& theirs) {
      if (ours == theirs) return;
      const auto [wanted, found] = narrowed(ours, theirs);
      differences.push_back({{"what", what}, {"wanted", wanted}, {"cached", found}});
    };
    const auto note_members = [&](const std::string& lead, const Json& ours, const Json& theirs) {
      Json either = ours;
      either.update(theirs);
      for (const auto& [name, value] : either.items()) {
        if (lead + name != "headers")
          note(lead + name, ours.value(name, Json()), theirs.value(name, Json()));
      }
    };
    note_members("", wanted_, cached);
    note_members("header ", wanted_.value("headers", Json::object()),
                 cached.value("headers", Json::object()));
    const bool runs_here =
        !compiler && std::ranges::count(stand_ins_, entry.target, &Target::name) != 0;
    if (!runs_here) note("target", job_.target.name(), entry.target);
    if (cost_of(differences) >= cost_) return;

    const Artifact artifact = decode(entry.content());
    if (compiler && entry.compiler != *compiler &&
        compiler_for(Target(entry.target)) == compiler_for(job_.target)) {
      note("compiler", "the installed one, " + compiler->hex(),
           artifact.compiled.compiler + ", " + entry.compiler.hex());
    }
    if (entry.request_id == job_.spec->id) {
      if (!is_current(job_, entry, artifact)) {
        note("template", "today's", "one that has changed since; prewarm rebuilds it");
      } else if (artifact.vendor_hash != job_.recipe.vendor.hash) {
        note("toolkit",
             job_.recipe.vendor.hash.empty() ? "none, since its headers were not found"
                                             : "this host's headers",
             "other headers");
      } else if (differences.empty()) {
        note("tuning", "today's",
             fmt::format("a tile of {} x {}", artifact.tuning.threads, artifact.tuning.items));
      }
    }
    if (cost_of(differences) >= cost_) return;
    cost_ = cost_of(differences);
    best_ = {{"key", entry.key.hex()},
             {"place", place},
             {"target", entry.target},
             {"request", cached},
             {"differences", differences}};
  }

  /// The same request is nearer than any other, and another primitive is far.
  static std::size_t cost_of(const Json& differences) {
    std::size_t cost = 0;
    for (const Json& difference : differences) {
      const std::string what = difference["what"];
      cost += what == "primitive"                                            ? 20U
              : what == "template" || what == "compiler" || what == "tuning" ? 1U
              : what == "target"                                             ? 3U
                                                                             : 4U;
    }
    return cost;
  }

  const CompileJob& job_;
  const Json wanted_ = parse_json(job_.spec->canonical);
  const std::vector<Target> stand_ins_ = stand_ins_for(job_.target);
  Json best_;
  std::size_t cost_ = SIZE_MAX;
};

std::string shown(const Json& value) {
  return value.is_null()
             ? "the default"
             : abridged(value.is_string() ? value.get<std::string>() : to_text(value), 300);
}

std::string explanation(const Json& report) {
  std::string text = fmt::format("request  {}\ntarget   {}\nkey      {}\n",
                                 abridged(to_text(report["request"]), 2000),
                                 shown(report["target"]), shown(report["key"]));
  if (report["tier"] != "miss") {
    return text + fmt::format("tier     {}, with a binary for {} by {}", shown(report["tier"]),
                              shown(report["binary_target"]), shown(report["compiler"]));
  }
  text += fmt::format("tier     none, it is a miss: {}\n", shown(report["consequence"]));
  const Json& nearest = report["nearest"];
  if (nearest.is_null()) return text + "nearest  none; the cache is empty";
  text += fmt::format("nearest  {} in {}, which differs in", shown(nearest["key"]),
                      shown(nearest["place"]));
  for (const Json& difference : nearest["differences"]) {
    text += fmt::format("\n  {}: wanted {}, cached {}",
                        difference["what"] == "op" ? "operator" : shown(difference["what"]),
                        shown(difference["wanted"]), shown(difference["cached"]));
  }
  return text;
}

}  // namespace

int explain(const Options& options) {
  const Request request = options.request.request_alone();
  const Runtime runtime;
  Engine& engine = Engine::of(runtime);
  const CompileJob job = engine.job_for(request.json(), targets_of(options, runtime).at(0));
  Json report{{"request", parse_json(job.spec->canonical)},
              {"target", job.target.name()},
              {"key", job.key.hex()}};

  std::string threads;
  if (const std::optional<Found> found = engine.tiers().find(job, Tiers::Match::compatible)) {
    report.update({{"tier", name_of(found->artifact.origin)},
                   {"key", found->entry.key.hex()},
                   {"binary_target", found->entry.target},
                   {"compiler", found->artifact.compiled.compiler}});
    threads = report_threads(report, found->artifact.compiled, job.target);
  } else {
    const bool has_compiler = engine.tiers().toolchain(compiler_for(job.target)).found();
    report.update({{"tier", "miss"},
                   {"nearest", Nearest(job).search(engine.tiers())},
                   {"consequence",
                    engine.config().no_compile ? "it would fail, since PRIMJIT_NO_COMPILE is set"
                    : has_compiler             ? "it would be compiled"
                                   : "it would fail, since its compiler is not installed"}});
  }
  print_report(options, report,
               explanation(report) + (threads.empty() ? "" : "\nthreads  " + threads));
  return 0;
}

}  // namespace primjit::cli
