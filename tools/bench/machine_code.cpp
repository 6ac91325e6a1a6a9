// What the disassembly of each main kernel shows, beside CUB's. It is a guide, and no throughput.
#include <map>

#include "support/fail.hpp"
#include "support/text.hpp"
#include "tools/bench/bench.hpp"
#include "tools/bench/rivals/rivals.hpp"
#include "tools/bench/sass.hpp"
#include "tools/cli/disassemble.hpp"

namespace primjit::bench {
namespace {

using namespace detail;

struct Reading {
  double instructions_per_item;
  bool in_loop = false;
  Columns figures{};
};

/// A kernel that strides over tiles has a main loop: the shortest that loads a tile. One that takes
/// a single tile is counted whole, with its paths for ragged tiles.
Reading read_kernel(const CompiledCode& code, const MainKernel& main) {
  const auto kernel = std::ranges::find_if(code.kernels, [&](const KernelInfo& each) {
    return each.name.find(main.name) != std::string::npos;
  });
  if (kernel == code.kernels.end()) fail(ErrorCode::io, "there is no kernel {}", main.name);
  const std::string listing = cli::disassemble(code.code, Target("sm_90"));
  const std::vector<Instruction> all = instructions_of(listing, kernel->name);

  Reading reading{1.0 * static_cast<double>(all.size()) / main.items};
  int widest = 0;
  int barriers = 0;
  for (std::size_t end = 0; end < all.size(); ++end) {
    widest = std::max(widest, all[end].loaded());
    barriers += all[end].opcode.starts_with("BAR.") ? 1 : 0;
    if (!all[end].loops_to) continue;
    // Where one loop has both wide and narrow loads, a run takes one kind.
    std::map<int, int> bytes_by_width;
    std::size_t length = end + 1 - *all[end].loops_to;
    for (const Instruction& each : std::span(all).subspan(*all[end].loops_to, length))
      bytes_by_width[each.loaded()] += each.loaded();
    const auto [width, bytes] = *bytes_by_width.rbegin();
    if (bytes < 4 * main.items || !main.strides) continue;
    if (width > 4) length -= static_cast<std::size_t>(bytes_by_width[4] / 4);
    reading.instructions_per_item =
        std::min(reading.instructions_per_item, 4.0 * static_cast<double>(length) / bytes);
    reading.in_loop = true;
  }
  reading.figures = {{"Load bits", 8 * widest},
                     {"Barriers", barriers},
                     {"Registers", kernel->registers},
                     {"Shared bytes", kernel->shared_bytes},
                     {"Occupancy %", resident_threads(*kernel, main.threads) / 20.48}};
  return reading;
}

}  // namespace

void measure_machine_code(Report& report) {
  Engine engine({.use_store = false, .max_workers = 1}, ignore_deployment);
  for (const Rival& rival : all_rivals()) {
    if (rival.main.name.empty() || !report.wants(rival.name)) continue;
    const std::optional<Recipe> cub = cub_recipe(engine, rival.cub);
    if (!cub) {
      report.skipped.emplace_back("code, which needs CUDA 13's headers and tools/dev's CUB");
      return;
    }
    const CompileJob job = engine.job_for(rival.request.json(), Target("sm_90"));
    const KernelShape shape = kernel_shapes(*job.spec, job.tuning)[0];
    const Reading ours = read_kernel(engine.compile(job.recipe), {"pj_" + shape.name, shape.threads,
                                                                  shape.items, rival.main.strides});
    const Reading theirs = read_kernel(engine.compile(*cub), rival.main);
    Columns further;
    for (std::size_t k = 0; k < ours.figures.size(); ++k) {
      further.push_back(ours.figures[k]);
      further.emplace_back("CUB's " + lower_case(theirs.figures[k].first),
                           theirs.figures[k].second);
    }
    if (ours.in_loop != theirs.in_loop)
      fail(ErrorCode::io, "only one side's {} has a main loop", rival.name);
    report.rows.push_back({rival.name + (ours.in_loop ? ", main loop" : ", whole kernel"),
                           "instructions an item", ours.instructions_per_item, "CUB",
                           theirs.instructions_per_item, further});
  }
}

}  // namespace primjit::bench
