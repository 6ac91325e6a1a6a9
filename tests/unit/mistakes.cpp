// Requests and runs that would give a wrong result silently, and are errors instead.
#include <tuple>

#include "runtime/description/primitive.hpp"
#include "runtime/primitives/registry.hpp"
#include "tests/common/testing.hpp"

namespace primjit::testing {
namespace {

template <class R>
detail::AnySpec checked_spec(const R& request) {
  return detail::parse_request(Request(request).json(), detail::primitives);
}

/// Checks a request that has `text` in this field.
void check_field(std::string_view field, const std::string& text) {
  const std::vector<Variable> params{{"lo", i32}, {"hi", i32}, {"table", "i32*"}, {"on", boolean}};
  if (field == "load") checked_spec(Transform{.type = i32, .params = params, .load = text});
  if (field == "store") checked_spec(Transform{.type = i32, .params = params, .store = text});
  if (field == "op") checked_spec(Reduce{.type = i32, .op = text});
  if (field == "compare") checked_spec(Sort{.type = i32, .compare = text});
  if (field == "equal") checked_spec(Unique{.type = i32, .equal = text});
  if (field == "predicate") checked_spec(Select{.type = i32, .params = params, .predicate = text});
  if (field == "predicate2")
    checked_spec(Partition{.type = i32, .predicate = "v", .predicate2 = text});
}

}  // namespace

TEST_CASE("an expression that C++ reads otherwise than its writer says what to write" *
          doctest::test_suite("requests")) {
  using Row = std::tuple<const char*, const char*, const char*>;
  for (const Row& row : std::initializer_list<Row>{
           {"predicate", "1 < v < 3", "write `1 < v && v < 3`"},
           {"predicate", "lo<v<=hi && i > 0", "write `lo<v && v<=hi`"},
           {"predicate", "3 > abs(v) >= 1", "write `3 > abs(v) && abs(v) >= 1`"},
           {"predicate", "LOW < v > HIGH", "write `LOW < v && v > HIGH`"},
           {"predicate", "!(0 <= v.x + 1 < 3)", "write `0 <= v.x + 1 && v.x + 1 < 3`"},
           {"predicate", "int t = v;\nreturn lo < t < 3;", "'predicate', line 2"},
           {"predicate", "v == i == 2", "write `v == i && i == 2`"},
           {"predicate", "v = 2", "write `v == 2`"},
           {"predicate", "v = v % 2", "write `v == v % 2`"},
           {"predicate", "v % 2 = 0", "write `v % 2 == 0`"},
           {"predicate", "table[i] = v", "write `table[i] == v`"},
           {"predicate", "i > 0 && (v = 2)", "write `v == 2`"},
           {"predicate", "if (v = 2) return true; return false;", "write `v == 2`"},
           {"predicate", "v & 1 == 0", "write `(x & 1) == 0`"},
           {"predicate", "v == 1 or 2", "write `v == 1 or v == 2`"},
           {"predicate", "v == 1 or -1", "write `v == 1 or v == -1`"},
           {"predicate", "v == (1 or 2)", "write `v == 1 || v == 2`"},
           {"predicate", "v != (1 || -2)", "write `v != 1 && v != -2`"},
           {"predicate", "not v > 2", "write `not (v > 2)`"},
           {"predicate", "i > 0 and not v == lo", "write `not (v == lo)`"},
           {"predicate", "!v == 2", "write `!(v == 2)`"},
           {"predicate", "v & lo == 0", "write `(x & lo) == 0`"},
           {"predicate", "~on", "write `!`"},
           {"predicate", "~(v > 2) & ~on", "write `!`"},
           {"predicate", "v // lo == 2", "write `/ lo == 2`"},
           {"predicate", "v != lo != hi", "write `v != lo && lo != hi`"},
           {"predicate2", "return in = 2;", "write `in == 2`"},
           {"load", "0 < in < 3 ? 1 : 0", "write `0 < in && in < 3`"},
           {"load", "static_cast<int>(0 < in < 3)", "write `0 < in && in < 3`"},
           {"load", "in = 2", "write `in == 2`"},
           {"load", "(in + 1) // 2", "write `/ 2`"},
           {"op", "(a = b) ? a : 0", "write `a == b`"},
           {"op", "0 < a < b ? a : b", "write `0 < a && a < b`"},
           {"compare", "a < b < 5", "write `a < b && b < 5`"},
           {"equal", "a.key = b.key", "write `a.key == b.key`"},
           {"store", "if (1 < v < 3) out[i] = v;", "write `1 < v && v < 3`"},
           {"store", "if (table[i] = 1) out[i] = v;", "write `table[i] == 1`"},
           {"store", "out[i] = v = 2;", "write `v == 2`"},
           {"store", "out[i] == v;", "write `out[i] = v`"},
           {"store", "in *= 2;", "changes only a copy"}}) {
    CAPTURE(std::string(std::get<1>(row)));
    CHECK_ERROR(invalid_request, std::get<2>(row), check_field(std::get<0>(row), std::get<1>(row)));
  }
}

TEST_CASE("C++ that only looks like such a mistake passes" * doctest::test_suite("requests")) {
  using Row = std::pair<const char*, const char*>;
  for (const Row& row : std::initializer_list<Row>{
           {"predicate", "1 < v && v < 3"},
           {"predicate", "v > 1 & v < 3"},
           {"predicate", "(1 < v) < 3"},
           {"predicate", "v < 0 == in < 0"},
           {"predicate", "lo < static_cast<int>(v)"},
           {"predicate", "static_cast<Box<int>>(v).get<0>() > limit<int, 1 + 2>"},
           {"predicate", "v << 1 < v >> 1"},
           {"predicate", "(v <=> 2) < 0"},
           {"predicate", "lo < v ? v < hi : v > hi"},
           {"predicate", "within(lo < v, v < hi)"},
           {"predicate", "[=](int by = 2) { int t; t = v * by; return t > 3; }()"},
           {"predicate", "[v = v + 1]<class T>(T x) -> Pair<T, T> { return {v < x, x}; }(1).first"},
           {"predicate", "if (int rest = v % 3) return rest > 1; return false;"},
           {"predicate", "int t; return (t = v * v) > 1 && t < 9;"},
           {"predicate", "for (int k = 0; k < 3; ++k) if (k > v) v = 2; return v > 1;"},
           {"predicate", "constexpr int n = 2; Row<n> row{}; return row[0] < v;"},
           {"predicate", "v == '<' || v == \"1 < v < 3\"[0] /* v = 2 */ // or 1 < v < 3"},
           {"predicate", "#if A < B < C\nreturn v;\n#endif\nreturn 0;"},
           {"predicate", "(v > 0) != (i > 0) != (lo > 0)"},
           {"predicate", "v > 1 & lo == 0"},
           {"predicate", "on & v == 0"},
           {"predicate", "!v == !lo || !v + !hi == 2 || not v == 0"},
           {"predicate", "v > 0 & ~on"},
           {"predicate", "~v != 0 || ~(v << 1)"},
           {"predicate", "if (v = table[v]) return v > 2; return false;"},
           {"load", "in * 2 // удвоить"},
           {"load", "in / 255 // [0, 1]"},
           {"load", "in & 255 // 0..255"},
           {"load", "in & 255 // 0-255"},
           {"load", "in * lo // lo > 0"},
           {"load", "if (in > 0) // in > 0\n return 1; return 0;"},
           {"load", "int d = 0, j = in; while ((i = table[j]) >= 0) j = i, ++d; return d;"},
           {"load", "f<sizeof in>(in) > 3"},
           {"op", "b > a ? (a = b) : a"},
           {"store", "in.p[0] += 1;"},
           {"store", "out[i] = v = in * 2; table[i] = v + 1;"},
           {"load", "in = in * 2"},
           {"load", "Hit{.where = in, .what = 2}"},
           {"load", "in // the item, 2 bytes"},
           {"op", "a += b"},
           {"op", "a = max(a, b)"},
           {"op", "a.x = b.x, a"},
           {"op", "if (b < a) a = b; return a;"},
           {"store", "out[i] = v"},
           {"store", "v = 2 * v; out[i] = table[i] = v;"},
           {"store", "v == 2 && (out[i] = 1);"},
           {"store", "int* p; if (v < 2) p = table; else p = out; *p = v < 3;"}}) {
    CAPTURE(std::string(row.second));
    CHECK_NOTHROW(check_field(row.first, row.second));
  }
}

TEST_CASE("a pointer param must not overlap an output" * doctest::test_suite("arguments")) {
  const Device cpu = Runtime().device("cpu");
  const auto reverse = cpu.plan(
      Transform{.type = i32, .params = {{"table", "const i32*"}}, .load = "table[n - 1 - i]"});
  std::vector<std::int32_t> data{1, 2, 3, 4, 0, 0, 0, 0};
  const std::vector<std::int32_t> before = data;
  const auto run = [&](std::size_t out, Argument table) {
    reverse.run({.in = {&data[out], 4}, .out = {&data[out], 4}, .with = {{"table", table}}});
  };
  CHECK_ERROR(invalid_argument, "'table' and 'out' overlap", run(0, {data.data(), 4}));
  CHECK_ERROR(invalid_argument, "'table' and 'out' overlap", run(3, {data.data(), 4}));
  CHECK_ERROR(invalid_argument, "'table' and 'out' overlap", run(0, &data[3]));
  CHECK(data == before);
  run(4, {data.data(), 4});
  CHECK(data == std::vector<std::int32_t>{1, 2, 3, 4, 4, 3, 2, 1});

  // The manual allows this one.
  cpu.plan(ForEach{.type = i32, .params = {{"same", "i32*"}}, .store = "same[i] = -in;"})
      .run({.in = data, .with = {{"same", data}}});
  CHECK(data.back() == -1);
}

TEST_CASE("a kernel's pointer takes only its own kind of number" * doctest::test_suite("kernels")) {
  const Runtime runtime;
  const Type tagged = Type::structure("Tagged", {{"weight", f32}, {"tag", i32}});
  const std::vector<Variable> right{
      {"a", "u32*"}, {"b", "f16*"}, {"c", "u8*"},  {"d", "bool*"},
      {"e", "c64*"}, {"f", "f64*"}, {"g", "i64*"}, {"h", Type::pointer_to(tagged)},
      {"j", "f32*"}};
  for (const char* target : {"sim32", "sm_90", "gfx942"}) {
    if (!can_compile(target)) continue;
    CAPTURE(target);
    const auto but = [&](std::size_t position, Type type) {
      std::vector<Variable> params = right;
      params[position].type = type;
      runtime.compile(Kernel{.source = "struct Tagged { float weight; int tag; };\n"
                                       "__global__ void k(const int* a, f16* b, uint8_t* c, "
                                       "volatile bool* d, float2* e, double* f, int** g, "
                                       "Tagged* h, char* j) { c64 unused; }",
                             .name = "k",
                             .params = params},
                      Target(target));
    };
    CHECK_NOTHROW(but(0, "i32*"));
    CHECK_ERROR(invalid_request, "holding integers, but the param 'a' is f32*", but(0, "f32*"));
    using Row = std::pair<std::size_t, const char*>;
    for (const Row& wrong : {Row{1, "bf16*"},
                             {1, "u16*"},
                             {2, "f32*"},
                             {2, "bool*"},
                             {3, "u8*"},
                             {4, "int2*"},
                             {4, "f64*"},
                             {5, "i64*"},
                             {5, "c64*"},
                             {6, "f64*"}}) {
      CAPTURE(std::string(wrong.second));
      CHECK_ERROR(invalid_request, "but the param", but(wrong.first, wrong.second));
    }
  }
}

TEST_CASE("a kernel's struct is compared number by number" * doctest::test_suite("kernels")) {
  const auto record = [](const char* name, std::initializer_list<Type> types) {
    std::vector<Field> fields;
    for (const Type type : types) fields.push_back({"m" + std::to_string(fields.size()), type});
    return Type::structure(name, fields);
  };
  const auto pointer = [&](const char* name, std::initializer_list<Type> types) {
    return Type::pointer_to(record(name, types));
  };
  const std::vector<Variable> right{{"a", record("A", {f32, u32})},
                                    {"b", pointer("B", {i64, i32, i32})},
                                    {"c", pointer("C", {record("Inner", {f64, i32}), i32, f32})},
                                    {"d", pointer("D", {u8, c64, f16, boolean})},
                                    {"e", pointer("E", {u32, f32})},
                                    {"f", "uchar4*"}};
  const Runtime runtime;
  for (const char* target : {"sim32", "sm_90", "gfx942"}) {
    if (!can_compile(target)) continue;
    CAPTURE(target);
    const auto but = [&](std::size_t position, Type type) {
      std::vector<Variable> params = right;
      params[position].type = type;
      runtime.compile(Kernel{.source = R"(
        struct Tagged { float weight; int tag; };
        struct Wide { long x; int y[2]; };
        struct Nested { struct { double x; int y; } inner; int z; float w; };
        struct Padded { char tag, pad[3]; c64 z; f16 h; bool b; };
        struct Flags { unsigned low : 3, high : 5; float x; };
        __global__ void k(Tagged a, const Wide* b, Nested* c, Padded* d, Flags* e, unsigned* f) {})",
                             .name = "k",
                             .params = params},
                      Target(target));
    };
    CHECK_NOTHROW(but(0, right[0].type));
    CHECK_ERROR(invalid_request, "are like f32, i32, but the param 'a'", but(0, "float2"));
    CHECK_ERROR(invalid_request, "the param 'b'", but(1, pointer("B", {i32, i32, i64})));
    CHECK_ERROR(invalid_request, "the param 'c'",
                but(2, pointer("C", {record("Inner", {f64, i32}), f32, i32})));
    CHECK_ERROR(invalid_request, "the param 'd'", but(3, pointer("D", {u8, c64, bf16, boolean})));
    CHECK_ERROR(invalid_request, "the param 'f'", but(5, pointer("F", {i16, f16})));
  }
}

TEST_CASE("a struct whose first number cannot be told takes any" * doctest::test_suite("kernels")) {
  const Type pair = Type::pointer_to(Type::structure("Pair", {{"a", i32}, {"b", i32}}));
  for (const char* target : {"sim32", "sm_90", "gfx942"}) {
    if (!can_compile(target)) continue;
    CAPTURE(target);
    CHECK_NOTHROW(Runtime().compile(
        Kernel{.source = "struct Any { int v; template <class T> __device__ Any(T t) : v(t) {} };\n"
                         "struct Made { Any a; int b; };\n"
                         "struct Either { union { float f; int a; }; int b; };\n"
                         "__global__ void k(Made* p, Either* q) {}",
               .name = "k",
               .params = {{"p", pair}, {"q", pair}}},
        Target(target)));
  }
}

TEST_CASE("a refusal names what the user wrote" * doctest::test_suite("requests")) {
  CHECK_ERROR(invalid_request, "'compare' cannot use pj_position",
              checked_spec(SegmentedSort{.type = i32, .compare = "a + pj_position < b"}));
  const Error error = error_of(
      [] { checked_spec(AdjacentDifference{.type = f32, .determinism = Determinism::portable}); });
  CHECK(std::string_view(error.what()).ends_with("not for adjacent_difference of f32"));
}

TEST_CASE("a kernel's params are bound by name" * doctest::test_suite("requests")) {
  using Places = std::vector<std::size_t>;
  const auto places = [](const char* source, const char* first, const char* name = "k") {
    return checked_spec(
               Kernel{.source = source, .name = name, .params = {{first, "f32*"}, {"x", "f32*"}}})
        .if_kernel()
        ->param_places;
  };
  const Places swapped{1, 0};
  CHECK(places("__global__ void k(float* x, float* y) {}", "y") == swapped);
  CHECK(places("__global__ void k(float* x, float*) {}", "other") == swapped);
  CHECK(places("__global__ void k(float* p, float* q) {}", "y") == Places{0, 1});
  CHECK(places("__global__ void k(float* y, float* x);\n"
               "template <class T> __global__ void __launch_bounds__(32)\n"
               "k(const Box<T, 2>* __restrict__ x, float (*y)[N] = nullptr) {}",
               "y", "k<float>") == swapped);
  CHECK(places("#define MAKE(T) __global__ void k_##T(T* x, \\\n T* y) {}\nMAKE(float)", "y",
               "k_float") == swapped);
  for (const char* source :
       {"__global__ void k(float* x, float* y) noexcept {}",
        "__global__ auto k(float* x, float* y) -> void {}",
        "template <class T> __global__ void k(T* x, T* y) requires (sizeof(T) == 4) {}",
        "template <> __global__ void k<float>(float* x, float* y) {}",
        "__global__ void k(float* x, float* y\n#ifdef DEBUG\n, int* log\n#endif\n) {}",
        "__global__ void k(\n#if A\nfloat* x,\n#else\nconst float* x,\n#endif\nfloat* y) {}",
        "#if 0\n__global__ void k(float* y, float* x) {}\n#endif\nvoid k(float* x, float* y) {}",
        "KERNEL(k)(float* x, float* y) {}", "KERNEL(k, float* x, float* y) {}",
        "#define BOTH float* x, float* y\n__global__ void k(BOTH) {}",
        "#define NAME k\n__global__ void NAME(float* x, float* y) {}"}) {
    CAPTURE(std::string(source));
    CHECK(places(source, "y") == swapped);
  }
  CHECK_ERROR(invalid_request, "defined both with",
              places("void k(\n#if A\nfloat* x, float* y,\n#else\nfloat* y, float* x,\n#endif\n"
                     "\n#if B\nint z\n#endif\n) {}",
                     "y"));
  const char* const twins =
      "namespace a { __global__ void k(float* y, float* x) {} }\n"
      "namespace b { __global__ void k(float* x, float* y) {} }";
  CHECK(places(twins, "y", "a::k") == Places{0, 1});
  CHECK(places(twins, "y", "b::k") == swapped);
  CHECK_ERROR(invalid_request, "defined both with (y, x) and with (x, y)",
              places("#if A\n__global__ void k(float* y, float* x) {}\n#else\n"
                     "__global__ void k(float* x, float* y) {}\n#endif",
                     "y"));
}

}  // namespace primjit::testing
