// run_length_decode and batched_copy, against serial loops.
#include <algorithm>
#include <numeric>

#include "tools/selftest/arrays.hpp"

namespace primjit::conformance {
namespace expansions {
namespace {

using Lengths = std::vector<std::int64_t>;

constexpr std::int64_t most_items = std::int64_t{1} << 46;

/// Ways to spread lengths over runs, of which a tile has `tile`.
std::vector<Lengths> spreads(Random& random, std::size_t tile) {
  const auto below = [&](std::size_t count, std::uint64_t bound) {
    return generate<std::int64_t>(count, [&](std::size_t /*k*/) { return random() % bound; });
  };
  Lengths sparse(3 * tile + 1);
  sparse[1] = sparse.back() = 700;
  Lengths mixed = below(2 * tile + 9, 6);
  for (const std::int64_t length : {300, 5000, 40'000}) mixed[random() % mixed.size()] = length;
  return {{},
          {0},
          {1},
          {100'003},
          Lengths(tile, 1),
          Lengths(tile + 1, 0),
          below(tile - 1, 40),
          below(30, 2000),
          sparse,
          mixed};
}

template <class T>
void check_decode(Context& context, const Plan<RunLengthDecode>& plan, const Lengths& lengths,
                  std::size_t room) {
  const Device& device = context.device;
  const auto any = [&](std::size_t /*k*/) {
    const std::uint64_t bits = context.random();
    T item;
    std::memcpy(&item, &bits, sizeof item);
    return item;
  };
  const std::vector<T> items = generate<T>(lengths.size(), any);
  std::vector<T> expected = generate<T>(room, any);
  const Guarded out = guarded_copy(device, expected, context.random() % 4 == 0);
  std::int64_t total = 0;
  for (std::size_t run = 0; run < lengths.size(); ++run) {
    const std::int64_t end =
        std::min(total + std::clamp<std::int64_t>(lengths[run], 0, most_items), most_items);
    std::fill(expected.begin() + std::min(total, std::ssize(expected)),
              expected.begin() + std::min(end, std::ssize(expected)), items[run]);
    total = end;
  }
  const Buffer in = device.upload(items);
  const Buffer stated = device.upload(lengths);
  const Buffer selected = device.allocate(i64, 1);
  const GuardedScratch scratch(device, plan, lengths.size());
  const auto call = [&] {
    plan.run({.in = in,
              .out = out.view(),
              .lengths = stated,
              .selected = selected,
              .scratch = scratch.scratch()});
  };
  if (std::ranges::none_of(lengths, [](std::int64_t length) { return length < 0; })) {
    call();
  } else if (!expect_refusal_on_host(device, call, "cannot be negative")) {
    return;
  }
  const std::string label = fmt::format("{} runs of {} items into {}", lengths.size(), total, room);
  expect_start(out, expected, label);
  expect_items<std::int64_t>(selected, {total}, label);
  scratch.read();
}

template <class T>
void decodes(Context& context, const RunLengthDecode& request) {
  const auto plan = context.device.plan(request);
  const std::size_t tile = tile_items(plan);
  for (const Lengths& lengths : spreads(context.random, tile)) {
    const auto total = static_cast<std::size_t>(std::reduce(lengths.begin(), lengths.end()));
    check_decode<T>(context, plan, lengths, total + context.random() % 2 * 70);
    check_decode<T>(context, plan, lengths, total / 3);
  }
  // With tiny tiles on a simulator, more of them than a grid has blocks.
  check_decode<T>(context, plan, Lengths(26'000, 1), 26'000);
  check_decode<T>(context, plan, {5, -1, INT64_MIN, 2, INT64_MAX, INT64_MAX, 3}, 1000);
  check_decode<T>(context, plan, Lengths(2 * tile + 1, INT64_MAX), 1000);
  check_decode<T>(
      context, plan,
      generate<std::int64_t>(tile + 1, [&](std::size_t /*k*/) { return context.random(); }), 0);
}

void decode_expressions(Context& context) {
  const Device& device = context.device;
  const auto plan = device.plan(RunLengthDecode{.type = i32,
                                                .block_size = 100,
                                                .inputs = no_inputs,
                                                .params = {{"runs", Type::pointer_to(i32)}},
                                                .load = "i",
                                                .store = "runs[i] += v + 1;"});
  const auto lengths =
      generate<std::uint64_t>(5000, [&](std::size_t /*k*/) { return context.random() % 5; });
  const Buffer stated = device.upload(lengths);
  for (const std::size_t count : {0U, 3000U}) {
    std::vector<std::int32_t> expected;
    for (std::size_t run = 0; run < count; ++run)
      expected.insert(expected.end(), lengths[run], static_cast<std::int32_t>(run + 1));
    const Guarded runs = guarded_copy(device, std::vector<std::int32_t>(expected.size()));
    const Buffer on_device = device.upload(std::vector{count});
    const Buffer selected = device.allocate(i64, 1);
    plan.run({.lengths = stated,
              .selected = selected,
              .count = on_device,
              .with = {{"runs", runs.view()}}});
    expect_start(runs, expected, "one store for each output");
    expect_items<std::int64_t>(selected, {std::ssize(expected)}, "the total within the count");
  }
}

/// Copies from anywhere in one array to places in another, in any order and with small gaps.
struct Batch {
  Lengths sources;
  Lengths destinations;
  Lengths sizes;
  std::int64_t room = 0;
  std::int64_t supply = 64;

  Batch(Random& random, const Lengths& lengths) : destinations(lengths.size()), sizes(lengths) {
    auto order = generate<std::size_t>(sizes.size(), std::identity());
    std::ranges::shuffle(order, random);
    for (const std::size_t k : order) {
      destinations[k] = room + static_cast<std::int64_t>(random() % 3);
      room = destinations[k] + sizes[k];
      supply = std::max(supply, sizes[k] + 64);
    }
    for (const std::int64_t size : sizes) {
      sources.push_back(
          static_cast<std::int64_t>(random() % static_cast<std::uint64_t>(supply - size + 1)));
    }
  }
};

void check_copies(Context& context, const Plan<BatchedCopy>& plan, Type type, const Batch& batch,
                  bool by_address, std::string_view fault = "") {
  const Device& device = context.device;
  std::string supply(static_cast<std::size_t>(batch.supply) * type.size(), '\0');
  std::ranges::generate(supply, [&] { return static_cast<char>(context.random()); });
  Guarded in(device, type, static_cast<std::size_t>(batch.supply), 0);
  in.write(supply);
  const Guarded out(device, type, static_cast<std::size_t>(batch.room), 0);

  const auto bytes = [&](std::int64_t items) {
    return static_cast<std::size_t>(items) * type.size();
  };
  std::string expected = out.read();
  std::vector<const void*> from;
  std::vector<void*> to;
  for (std::size_t k = 0; k < batch.sizes.size(); ++k) {
    const std::int64_t source = batch.sources[k];
    const std::int64_t destination = batch.destinations[k];
    if (source < 0 || destination < 0) continue;
    const std::int64_t size =
        std::min({batch.sizes[k], batch.supply - source, batch.room - destination});
    if (size > 0) supply.copy(&expected[bytes(destination)], bytes(size), bytes(source));
    if (!by_address) continue;
    from.push_back(size > 0 ? static_cast<char*>(in.view().data()) + bytes(source) : nullptr);
    to.push_back(size > 0 ? static_cast<char*>(out.view().data()) + bytes(destination) : nullptr);
  }

  const Buffer sources = by_address ? device.upload(from) : device.upload(batch.sources);
  const Buffer destinations = by_address ? device.upload(to) : device.upload(batch.destinations);
  const Buffer sizes = device.upload(batch.sizes);
  const GuardedScratch scratch(device, plan, batch.sizes.size());
  const auto call = [&] {
    plan.run({.sources = sources,
              .destinations = destinations,
              .sizes = sizes,
              .in = by_address ? Argument() : in.view(),
              .out = by_address ? Argument() : out.view(),
              .scratch = scratch.scratch()});
  };
  if (fault.empty()) {
    call();
  } else if (!expect_refusal_on_host(device, call, fault)) {
    return;
  }
  const std::string actual = out.read();
  expect_same({actual.data(), actual.size(), u8}, {expected.data(), expected.size(), u8},
              fmt::format("{} copies into {} items", batch.sizes.size(), batch.room));
  scratch.read();
}

void copies(Context& context, const BatchedCopy& request) {
  const auto plan = context.device.plan(request);
  const Type type = request.type == Type{} ? u8 : request.type;
  for (const Lengths& sizes : spreads(context.random, tile_items(plan))) {
    check_copies(context, plan, type, {context.random, sizes}, context.random() % 3 == 0);
  }
  // Every distance between the two alignments, for copies that are long enough for batches.
  Batch shifted(context.random, Lengths(16, 20'000 / static_cast<std::int64_t>(type.size())));
  for (std::size_t k = 0; k < 16; ++k)
    shifted.sources[k] = shifted.destinations[k] % 16 + static_cast<std::int64_t>(k);
  check_copies(context, plan, type, shifted, true);

  Batch wild(context.random, Lengths(8, 3000));
  wild.sizes[0] = -5;
  check_copies(context, plan, type, wild, false, "sizes[0] is -5");
  --wild.room;
  check_copies(context, plan, type, wild, false, "items of 'out'");
  ++wild.room;
  wild.sources[1] = -1;
  wild.sources[2] = INT64_MAX;
  wild.destinations[3] = INT64_MIN;
  wild.sources[5] = wild.supply - 7;
  wild.sources[6] = 0;
  wild.sizes[6] = INT64_MAX;
  wild.destinations[6] = wild.room;
  wild.room += 2000;
  wild.destinations[4] = wild.room + 1;
  check_copies(context, plan, type, wild, false, "sources[1] is -1");
  // Empty arrays may be null, which must not turn indices into addresses.
  const Buffer one = context.device.upload(Lengths{1});
  const View none(static_cast<void*>(nullptr), 0, type);
  const Guarded out(context.device, type, 4, 0);
  const std::string before = out.read();
  expect_refusal_on_host(
      context.device,
      [&] {
        plan.run(
            {.sources = one, .destinations = one, .sizes = one, .in = none, .out = out.view()});
      },
      "the 0 items of 'in'");
  expect(out.read() == before, "no copy from an empty array");
}

}  // namespace
}  // namespace expansions

void add_expansions(Cases& cases) {
  using namespace expansions;
  cases.push_back({"run_length_decode: u16",
                   [](Context& context) { decodes<std::uint16_t>(context, {.type = u16}); }});
  cases.push_back({"run_length_decode: structs in tiny tiles", [](Context& context) {
                     decodes<Affine>(
                         context,
                         {.type = type_of<Affine>(), .block_size = 3, .items_per_thread = 2});
                   }});
  cases.push_back({"run_length_decode: expressions and a count on the device", decode_expressions});
  cases.push_back({"batched_copy: bytes", [](Context& context) { copies(context, {}); }});
  cases.push_back({"batched_copy: 12-byte items", [](Context& context) {
                     copies(context, {.type = Type("float3"), .block_size = 33});
                   }});
}

}  // namespace primjit::conformance
