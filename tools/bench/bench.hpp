// The benchmark: every figure is measured beside its peer, in the same run.
#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "primjit/runtime.hpp"

namespace primjit::bench {

/// Further figures, each under its heading.
using Columns = std::vector<std::pair<std::string, double>>;

struct Row {
  std::string measure;
  std::string unit;
  double ours;
  /// Empty if the figure stands alone.
  std::string peer{};
  double theirs = 0;
  Columns further{};
  /// How many items it is for; 0 if that does not matter.
  std::int64_t items = 0;
  /// The part of the benchmark that it is from.
  std::string part{};

  /// Above 1 where primjit is ahead.
  double advantage() const { return unit.ends_with("/s") ? ours / theirs : theirs / ours; }
};

struct Report {
  std::string filter;
  std::vector<Row> rows;
  /// What could not be measured here, and why.
  std::vector<std::string> skipped;
  /// What went wrong. The other figures stand.
  std::vector<std::string> failed;
  /// The hardware and versions behind the figures.
  std::vector<std::string> context;

  void note(const std::string& line) {
    if (std::ranges::count(context, line) == 0) context.push_back(line);
  }
  bool wants(std::string_view name) const { return name.find(filter) != std::string_view::npos; }
};

void measure_compiles(Report& report);
void measure_machine_code(Report& report);
void measure_library(Report& report);
void measure_cache(Report& report);
void measure_prewarm(Report& report);
void measure_checking(Report& report);
void measure_cpu(Report& report);
void measure_std(Report& report);
void measure_python(Report& report);
void measure_ranks(Report& report);
void measure_gpu(Report& report);
void measure_host_cost(Report& report);
void measure_scratch(Report& report);
void measure_operations(Report& report);
void measure_counts(Report& report);

/// What `primjit-bench --compile-cub NAME` does: compiles CUB's kernels in this process.
void compile_cub_here(const std::string& name);

double seconds_of(const std::function<void()>& work);
/// Takes the samples in turns, so that a busy spell hits all alike, and returns each one's median.
std::vector<double> medians(int times, const std::vector<std::function<double()>>& samples);
/// A child's environment with the unsets that `detail::ignore_deployment` stands for.
std::vector<std::string> without_deployment(std::vector<std::string> environment);
/// Runs one of our programs, which must succeed, and returns its output.
std::string run_program(std::vector<std::string> arguments,
                        std::vector<std::string> environment = {});

}  // namespace primjit::bench
