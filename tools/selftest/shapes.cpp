// Every size, tile shape and type, against a serial fold.
#include <algorithm>
#include <set>

#include "runtime/backends/registry.hpp"
#include "runtime/primitives/registry.hpp"
#include "runtime/types/types.hpp"
#include "runtime/types/values.hpp"
#include "tools/selftest/folds.hpp"

namespace primjit::conformance {
namespace {

using std::uint32_t;
using std::uint64_t;
using std::uint8_t;

constexpr std::size_t long_input = 1000003;

template <class T, class Combine>
Monoid integers(const char* op, Combine combine, uint64_t set_bits = 0) {
  return monoid_of<T>(
      type_of<T>(), op, [=](Random& random) { return static_cast<T>(random() | set_bits); },
      combine);
}

template <class T>
Monoid wrapping_sum() {
  return integers<T>("sum",
                     [](T a, T b) { return static_cast<uint64_t>(a) + static_cast<uint64_t>(b); });
}

// Odd factors, so that no operand is ever multiplied away.
Monoid affine() {
  return monoid_of<Affine>(
      type_of<Affine>(), affine_op,
      [](Random& random) {
        return Affine{static_cast<uint32_t>(random() | 1U), static_cast<uint32_t>(random())};
      },
      [](Affine a, Affine b) { return Affine{a.m * b.m, a.c * b.m + b.c}; });
}

/// Unitriangular 3x3 matrices, `Count` of them side by side: they neither commute nor forget.
template <class T, std::size_t Count>
Monoid triangles() {
  using Item = std::array<T, 3 * Count>;
  return monoid_of<Item>(
      Type::structure("Triangles", {{"e", type_of<T>(), 3 * Count}}),
      fmt::format("for (int k = 0; k < {}; k += 3) {{\n"
                  "  a.e[k + 2] += b.e[k + 2] + a.e[k] * b.e[k + 1];\n"
                  "  a.e[k] += b.e[k];\n  a.e[k + 1] += b.e[k + 1];\n}}\nreturn a;",
                  3 * Count),
      [](Random& random) {
        Item item{};
        for (T& part : item) part = static_cast<T>(random());
        return item;
      },
      [](Item a, const Item& b) {
        for (std::size_t k = 0; k < a.size(); k += 3) {
          a[k + 2] = static_cast<T>(a[k + 2] + b[k + 2] + a[k] * b[k + 1]);
          a[k] = static_cast<T>(a[k] + b[k]);
          a[k + 1] = static_cast<T>(a[k + 1] + b[k + 1]);
        }
        return a;
      });
}

/// Sums, minima or maxima of floats, complex numbers and vectors. The sums are of small, mostly
/// zero integers, so that even `bf16` never rounds.
Monoid numbers(Type type, const std::string& op) {
  const Type part = detail::component_of(type);
  const auto each_part = [=](auto visit) {
    for (std::size_t at = 0; at < type.size(); at += part.size()) visit(at);
  };
  const auto put = [=](detail::Number number, void* item, std::size_t at) {
    expect(detail::write_number(number, part, static_cast<char*>(item) + at), "a number that fits");
  };
  const auto make = [=](Random& random, void* item) {
    const auto draw = [&] {
      const uint64_t range = op != "sum" ? 255 : part.size() > 2 || random() % 128 == 0 ? 3 : 1;
      return static_cast<long double>(static_cast<std::int64_t>(random() % range - range / 2));
    };
    each_part(
        [&](std::size_t at) { put({draw(), detail::is_complex(part) ? draw() : 0}, item, at); });
  };
  const auto combine = [=](void* a, const void* b) {
    each_part([&](std::size_t at) {
      const detail::Number x = detail::read_number(part, static_cast<const char*>(a) + at);
      const detail::Number y = detail::read_number(part, static_cast<const char*>(b) + at);
      put({op == "sum"   ? x.real + y.real
           : op == "min" ? std::min(x.real, y.real)
                         : std::max(x.real, y.real),
           x.imag + y.imag},
          a, at);
    });
  };
  return {type, op, make, combine};
}

void check_transform(Context& context, int block_size, int items, std::size_t extra_size = 0) {
  const auto plan = context.device.plan(Transform{
      .type = u32, .block_size = block_size, .items_per_thread = items, .load = "in * 3 + i"});
  for (const std::size_t count : sizes_for(plan.binary(), extra_size)) {
    const auto data = generate<uint32_t>(count, [&](std::size_t) { return context.random(); });
    const auto expected =
        generate<uint32_t>(count, [&](std::size_t i) { return data[i] * uint64_t{3} + i; });
    for (const std::size_t placement : {0U, 1U, 2U, 3U}) {
      Guarded in(context.device, u32, count, placement % 2);
      in.write({reinterpret_cast<const char*>(data.data()), count * sizeof(uint32_t)});
      const Guarded apart(context.device, u32, count, 0);
      const Guarded& out = placement < 2 ? apart : in;
      plan.run({.in = in.view(), .out = out.view()});
      expect_same({out.read().data(), count, u32}, expected,
                  fmt::format("transform of {} items", count));
    }
  }
}

void add_both(Cases& cases, const std::string& name, const Monoid& monoid, int block_size = 0,
              int items = 0, std::size_t extra_size = 0) {
  cases.push_back({name, [=](Context& context) {
                     check_reduce(context, monoid,
                                  {.block_size = block_size, .items_per_thread = items},
                                  extra_size);
                     check_scan(context, monoid,
                                {.block_size = block_size, .items_per_thread = items}, extra_size);
                   }});
}

void add_sizes(Cases& cases) {
  add_both(cases, "sizes: u32 sum", wrapping_sum<uint32_t>(), 0, 0, long_input);
  add_both(cases, "sizes: affine", affine(), 0, 0, long_input);
  cases.push_back(
      {"sizes: transform", [](Context& context) { check_transform(context, 0, 0, long_input); }});
  for (const auto& [name, request] :
       {std::pair{"exclusive", Scan{.exclusive = true}},
        {"reverse", Scan{.reverse = true}},
        {"reverse exclusive", Scan{.exclusive = true, .reverse = true}},
        {"reverse, one item a thread", Scan{.items_per_thread = 1, .reverse = true}}}) {
    cases.push_back({fmt::format("scan: {}", name), [scan = request](Context& context) {
                       check_scan(context, wrapping_sum<uint32_t>(), scan, 100003);
                       check_scan(context, affine(), scan, 100003);
                     }});
  }
  cases.push_back({"reduce: custom commutative", [](Context& context) {
                     const auto combine = [](uint32_t a, uint32_t b) { return a + b + 2 * a * b; };
                     check_reduce(context, integers<uint32_t>("a + b + 2 * a * b", combine),
                                  {.commutative = true}, long_input);
                   }});
}

void add_tile_shape(Cases& cases, const std::string& name, int block_size, int items) {
  // More tiles than the simulator has resident blocks, or blocks in a grid.
  const std::size_t many = block_size * std::max(items, 1) < 64 ? 70001 : 0;
  add_both(cases, name + ": u32 sum", wrapping_sum<uint32_t>(), block_size, items, many);
  add_both(cases, name + ": affine", affine(), block_size, items, many);
  cases.push_back({name + ": transform",
                   [=](Context& context) { check_transform(context, block_size, items, many); }});
}

/// The tiles that the tables give to any GPU for 4-byte items, here on this device.
void add_tuned_shapes(Cases& cases) {
  for (const std::string_view form :
       {R"("reduce")", R"("reduce","op":"a+b")", R"("scan")", R"("transform")"}) {
    const detail::Spec spec =
        detail::parse_request(fmt::format(R"({{"primitive":{},"type":"u32"}})", form),
                              detail::primitives)
            .primitive();
    std::set<std::pair<int, int>> shapes;
    for (const auto table : spec.primitive->tables) {
      for (const detail::TuningRow& row : table) {
        const Target target(row.family == Target::Family::cuda
                                ? fmt::format("sm_{}", row.generation)
                                : fmt::format("gfx{}00", row.generation));
        const detail::Tuning tuning = spec.primitive->tune(spec, target);
        shapes.emplace(tuning.threads, tuning.items);
      }
    }
    Monoid monoid = wrapping_sum<uint32_t>();
    monoid.op = spec.code("op");
    for (const std::pair<int, int>& shape : shapes) {
      const std::string_view name = spec.primitive->name;
      cases.push_back(
          {fmt::format("tuned: {} {} {}x{}", name, spec.code("op"), shape.first, shape.second),
           [=](Context& context) {
             const auto [threads, items] = shape;
             if (name == "transform") {
               check_transform(context, threads, items);
             } else if (name == "scan") {
               check_scan(context, monoid, {.block_size = threads, .items_per_thread = items});
             } else {
               check_reduce(context, monoid, {.block_size = threads, .items_per_thread = items});
             }
           }});
    }
  }
}

void add_types(Cases& cases) {
  const auto least = [](auto a, auto b) { return std::min(a, b); };
  const auto most = [](auto a, auto b) { return std::max(a, b); };
  const auto product = [](auto a, auto b) {
    return static_cast<uint64_t>(a) * static_cast<uint64_t>(b);
  };
  const auto rarely = [](Random& random) { return random() % 4096 == 0; };
  const auto sparse = [](Random& random) {
    return random() % 512 == 0 ? uint64_t{1} << random() % 64 : 0;
  };
  for (const Monoid& monoid :
       {monoid_of<bool>(boolean, "or", rarely, std::logical_or{}),
        monoid_of<bool>(boolean, "xor", rarely, std::not_equal_to{}),
        wrapping_sum<std::int8_t>(),
        integers<std::int16_t>("prod", product, 1),
        wrapping_sum<std::int32_t>(),
        integers<std::int32_t>("min", least),
        wrapping_sum<std::int64_t>(),
        integers<std::int64_t>("max", most),
        integers<uint8_t>("xor", std::bit_xor{}),
        integers<std::uint16_t>("prod", product, 1),
        integers<uint32_t>("max", most),
        monoid_of<uint64_t>(u64, "or", sparse, std::bit_or{}),
        monoid_of<uint64_t>(
            u64, "and", [=](Random& random) { return ~sparse(random); }, std::bit_and{}),
        numbers(f16, "sum"),
        numbers(f16, "min"),
        numbers(bf16, "sum"),
        numbers(bf16, "max"),
        numbers(f32, "sum"),
        numbers(f32, "max"),
        numbers(f64, "sum"),
        numbers(f64, "min"),
        numbers(c64, "sum"),
        numbers(c128, "sum"),
        numbers("double3", "sum"),
        numbers("float4", "max"),
        numbers("short2", "min")}) {
    add_both(cases, fmt::format("type: {} {}", monoid.type.name(), monoid.op), monoid);
  }
}

void add_structs(Cases& cases) {
  for (const Monoid& monoid :
       {triangles<uint8_t, 1>(), triangles<uint64_t, 1>(), triangles<uint32_t, 32>()}) {
    const std::string name = fmt::format("struct: {} bytes", monoid.type.size());
    // Enough for more tiles than look-back has lanes.
    add_both(cases, name, monoid, 0, 0, monoid.type.size() < 100 ? 20011 : 8500);
    add_both(cases, name + ", block 1000", monoid, 1000);
    cases.push_back({name + ", reverse exclusive", [=](Context& context) {
                       check_scan(context, monoid,
                                  {.block_size = 48, .exclusive = true, .reverse = true});
                     }});
  }
}

/// Small tiles, so that many are in flight. The simulator also tells which paths were taken.
void add_look_back(Cases& cases) {
  const auto reaching = [](Context& context, const std::vector<const char*>& paths,
                           const auto& body) {
    const auto before = generate<uint64_t>(
        paths.size(), [&](std::size_t k) { return detail::times_reached(paths[k]); });
    body();
    for (std::size_t k = 0;
         k < paths.size() && context.device.target().family() == Target::Family::sim; ++k) {
      expect(detail::times_reached(paths[k]) > before[k], fmt::format("reaches '{}'", paths[k]));
    }
  };
  cases.push_back(
      {"look-back: as found", [=](Context& context) {
         reaching(context, {"look-back: wait", "look-back: partial", "look-back: multi-window"},
                  [&] {
                    check_scan(
                        context, affine(),
                        {.block_size = 64, .items_per_thread = 2, .determinism = Determinism::none},
                        100003);
                  });
       }});
  // A block of 5 has an anchor at every 25th tile.
  cases.push_back(
      {"look-back: by tree", [=](Context& context) {
         reaching(context, {"tile states: wait", "look-back: anchor after anchor"}, [&] {
           check_scan(context, affine(), {.block_size = 64, .items_per_thread = 2}, 100003);
           check_scan(context, affine(), {.block_size = 5, .items_per_thread = 2}, 2003);
         });
       }});
  cases.push_back({"look-back: anchors of whole warps", [](Context& context) {
                     const int lanes = std::max(context.device.target().warp_size(), 32);
                     const auto tile = static_cast<std::size_t>(lanes);
                     check_scan(context, affine(), {.block_size = lanes, .items_per_thread = 1},
                                (2 * tile * tile + tile + 3) * tile);
                   }});
}

}  // namespace

void add_shapes(Cases& cases, const Target& target) {
  add_sizes(cases);
  for (const int block_size : {1, 31, 48, 256, 1000, 1024}) {
    add_tile_shape(cases, fmt::format("block {}", block_size), block_size, 0);
  }
  for (const int items : {1, 7})
    add_tile_shape(cases, fmt::format("block 96 x {}", items), 96, items);
  if (target.family() != Target::Family::cpu) add_tuned_shapes(cases);
  add_types(cases);
  add_structs(cases);
  add_look_back(cases);
}

}  // namespace primjit::conformance
