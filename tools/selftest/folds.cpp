#include "tools/selftest/folds.hpp"

#include <set>

namespace primjit::conformance {
namespace {

struct Order {
  bool per_item;
  bool exclusive;
  bool reverse;
};

/// How one run places its data.
struct Placement {
  std::size_t in_offset;
  std::size_t out_offset;
  bool in_place;
  bool own_scratch;
  bool with_init;
};

constexpr std::array<Placement, 4> placements{{{0, 0, false, false, false},
                                               {1, 3, false, true, true},
                                               {0, 0, true, true, true},
                                               {1, 1, true, false, false}}};

std::string make_items(Context& context, const Monoid& monoid, std::size_t count) {
  std::string bytes(count * monoid.type.size(), '\0');
  for (std::size_t k = 0; k < count; ++k)
    monoid.make(context.random, &bytes[k * monoid.type.size()]);
  return bytes;
}

/// `running` starts as `init`, or empty.
std::string serial_fold(const Monoid& monoid, Order order, std::string items, std::string running) {
  const std::size_t size = monoid.type.size();
  const std::size_t count = items.size() / size;
  std::string before;
  for (std::size_t step = 0; step < count; ++step) {
    char* const item = &items[(order.reverse ? count - 1 - step : step) * size];
    before = running;
    if (running.empty()) {
      running.assign(item, size);
    } else {
      monoid.combine(running.data(), item);
    }
    (order.exclusive ? before : running).copy(item, size);
  }
  return order.per_item ? items : running;
}

void check_run(Context& context, const AnyPlan& plan, const Monoid& monoid, Order order,
               const std::string& items, Placement placement) {
  const Type type = monoid.type;
  const std::size_t count = items.size() / type.size();
  const std::size_t results = order.per_item ? count : 1;
  const bool in_place = placement.in_place && count > 0;
  const bool with_init = placement.with_init || order.exclusive || count == 0;
  const std::string init = make_items(context, monoid, with_init ? 1 : 0);

  Guarded in(context.device, type, count, placement.in_offset);
  in.write(items);
  const Guarded out(context.device, type, in_place ? 0 : results, placement.out_offset);
  const Guarded scratch(context.device, u8, plan.scratch_bytes({.count = count}), 1);
  const std::array<NamedArgument, 3> arguments{
      {{"in", in.view()},
       {"out", in_place ? in.view().slice(0, results) : out.view()},
       {"init", with_init ? Argument::value(init.data(), type) : Argument{}}}};
  plan.run_named(arguments, placement.own_scratch
                                ? Scratch{scratch.view().data(), scratch.view().count()}
                                : Scratch{});

  const std::string actual = in_place ? in.read() : out.read();
  const std::string expected = serial_fold(monoid, order, items, init);
  expect_same({actual.data(), results, type}, {expected.data(), results, type},
              fmt::format("{} of {} items at offset {}{}{}", order.per_item ? "scan" : "reduce",
                          count, placement.in_offset, in_place ? ", in place" : "",
                          with_init ? ", with init" : ""));
  expect(in_place || in.read() == items, "the input is left as it was");
  scratch.read();
}

void check_fold(Context& context, const AnyPlan& plan, const Monoid& monoid, Order order,
                std::size_t extra_size) {
  for (const std::size_t count : sizes_for(plan.binary(), extra_size)) {
    const std::string items = make_items(context, monoid, count);
    for (const Placement placement : placements)
      check_run(context, plan, monoid, order, items, placement);
  }
}

}  // namespace

std::vector<std::size_t> sizes_for(const Binary& binary, std::size_t extra) {
  const auto block = static_cast<std::size_t>(binary.block_size());
  const std::size_t tile = block * static_cast<std::size_t>(binary.items_per_thread());
  std::set<std::size_t> sizes{0, 1, 2, 2 * tile, 5 * tile + tile / 2 + 1, extra};
  for (const std::size_t edge : {std::size_t{32}, std::size_t{64}, block, tile}) {
    sizes.insert({edge - 1, edge, edge + 1});
  }
  return {sizes.begin(), sizes.end()};
}

void check_reduce(Context& context, const Monoid& monoid, Reduce request, std::size_t extra_size) {
  request.type = monoid.type;
  request.op = monoid.op;
  check_fold(context, context.device.plan(request), monoid, {false, false, false}, extra_size);
}

void check_scan(Context& context, const Monoid& monoid, Scan request, std::size_t extra_size) {
  request.type = monoid.type;
  request.op = monoid.op;
  check_fold(context, context.device.plan(request), monoid,
             {true, request.exclusive, request.reverse}, extra_size);
}

}  // namespace primjit::conformance
