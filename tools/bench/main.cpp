// primjit bench
#include <CLI/CLI.hpp>
#include <cmath>

#include "runtime/primitives/registry.hpp"
#include "support/fail.hpp"
#include "support/json.hpp"
#include "support/posix.hpp"
#include "support/text.hpp"
#include "tools/bench/bench.hpp"

namespace primjit::bench {
namespace {

std::string figure(double value) {
  const bool whole = value >= 100 || value == std::round(value);
  return fmt::format("{:.{}f}", value, whole ? 0 : value >= 10 ? 1 : 2);
}

/// In Markdown.
void print_table(std::span<const Row> rows) {
  Columns columns;
  const auto column_of = [](const Columns& among, const auto& heading) {
    return std::ranges::find(among, heading, &Columns::value_type::first);
  };
  for (const Row& row : rows) {
    for (const auto& column : row.further) {
      if (column_of(columns, column.first) == columns.end()) columns.push_back(column);
    }
  }
  std::string headings = "| Measure | primjit | Peer | Peer's figure | Advantage |";
  std::string rule = "|---|--:|---|--:|--:|";
  for (const auto& column : columns) {
    headings += fmt::format(" {} |", column.first);
    rule += "--:|";
  }
  fmt::print("\n## {}\n\n{}\n{}\n", rows[0].part, headings, rule);
  for (const Row& row : rows) {
    fmt::print("| {}{} | {} {} |", row.measure,
               row.items == 0 ? "" : fmt::format(", 2^{:.0f}", std::log2(row.items)),
               figure(row.ours), row.unit);
    if (row.peer.empty()) {
      fmt::print("  |  |  |");
    } else {
      fmt::print(" {} | {} {} | {} |", row.peer, figure(row.theirs), row.unit,
                 row.ours == 0 ? "" : fmt::format("{:.2f}x", row.advantage()));
    }
    for (const auto& column : columns) {
      const auto cell = column_of(row.further, column.first);
      fmt::print(" {} |", cell != row.further.end() ? figure(cell->second) : "");
    }
    fmt::print("\n");
  }
}

void print_tables(const Report& report) {
  for (const std::string& line : report.context) fmt::print("{}\n", line);
  for (auto first = report.rows.begin(); first != report.rows.end();) {
    const auto end = std::find_if(first, report.rows.end(),
                                  [&](const Row& row) { return row.part != first->part; });
    print_table({first, end});
    first = end;
  }
  for (const std::string& reason : report.skipped) fmt::print("\nNot measured: {}\n", reason);
}

std::string json_of(const Report& report) {
  detail::Json rows = detail::Json::array();
  for (const Row& row : report.rows) {
    rows.push_back(
        {{"part", row.part}, {"measure", row.measure}, {"unit", row.unit}, {"ours", row.ours}});
    if (row.items != 0) rows.back()["items"] = row.items;
    for (const auto& [heading, value] : row.further) rows.back()["further"][heading] = value;
    if (row.peer.empty()) continue;
    rows.back().update(
        {{"peer", row.peer}, {"theirs", row.theirs}, {"advantage", row.advantage()}});
  }
  return detail::to_text(
             {{"context", report.context}, {"rows", rows}, {"skipped", report.skipped}}) +
         '\n';
}

int run(int argc, char** argv) {
  const std::vector<std::pair<std::string, void (*)(Report&)>> parts{
      {"compile", measure_compiles},
      {"code", measure_machine_code},
      {"library", measure_library},
      {"cache", measure_cache},
      {"check", measure_checking},
      {"cpu", measure_cpu},
      {"std", measure_std},
      {"python", measure_python},
      {"ranks", measure_ranks},
      {"gpu", measure_gpu},
      {"host", measure_host_cost},
      {"scratch", measure_scratch},
      {"operations", measure_operations},
      {"counts", measure_counts},
      {"prewarm", measure_prewarm}};
  CLI::App app("Measures primjit beside its peers. An advantage above 1 means that it is ahead.",
               "primjit bench");
  app.footer("Example:\n  primjit bench compile cpu --filter sort");
  std::vector<std::string> chosen;
  Report report;
  bool json = false;
  std::string saved;
  std::string cub;
  app.add_option("PART", chosen, "By default all but counts and prewarm, which take minutes")
      ->check(CLI::IsMember(parts));
  app.add_option("--filter", report.filter,
                 "Only the primitives whose name has this text, and their kin. The parts library, "
                 "cache, check and prewarm are not by primitive")
      ->check([](const std::string& text) -> std::string {
        const auto matches = [&](const detail::RequestKind& kind) {
          return kind.name.find(text) != std::string_view::npos;
        };
        return std::ranges::any_of(detail::request_kinds(detail::primitives), matches)
                   ? ""
                   : detail::quote(text) + " is in no primitive's name";
      });
  app.add_flag("--json", json, "Print one JSON object");
  app.add_option("--save", saved, "Also write that object to a file, for tools/bench/plot.py")
      ->type_name("FILE");
  app.add_option("--compile-cub", cub)->group("");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (!cub.empty()) {
    compile_cub_here(cub);
    return 0;
  }

  for (const auto& [name, measure] : parts) {
    const bool slow = name == "counts" || name == "prewarm";
    if (chosen.empty() ? slow : std::ranges::count(chosen, name) == 0) continue;
    fmt::print(stderr, "measuring: {}\n", name);
    try {
      measure(report);
    } catch (const Error& error) {
      const std::string_view reason = error.what();
      if (error.code() == ErrorCode::compiler_missing) {
        report.skipped.push_back(fmt::format("{}: {}", name, reason.substr(0, reason.find(':'))));
      } else {
        report.failed.push_back(fmt::format("FAILED {}: {}", name, reason));
      }
    }
    for (Row& row : report.rows) {
      if (row.part.empty()) row.part = name;
    }
  }
  if (report.rows.empty() && report.skipped.empty() && report.failed.empty()) {
    fmt::print(stderr, "primjit bench: these parts have no measure for {}\n",
               detail::quote(report.filter));
    return 2;
  }
  if (json) {
    fmt::print("{}", json_of(report));
  } else {
    print_tables(report);
  }
  if (!saved.empty()) detail::write_file(saved, json_of(report));
  for (const std::string& failure : report.failed) fmt::print(stderr, "{}\n", failure);
  return report.failed.empty() ? 0 : 1;
}

}  // namespace
}  // namespace primjit::bench

int main(int argc, char** argv) {
  try {
    return primjit::bench::run(argc, argv);
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "primjit bench: %s\n", error.what()));
    return 1;
  }
}
