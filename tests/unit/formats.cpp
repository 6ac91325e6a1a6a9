// The files of tests/data were written by NumPy; its README has the calls.
#include <ranges>

#include "tests/common/testing.hpp"
#include "tools/cli/manifest.hpp"
#include "tools/cli/npy.hpp"

namespace primjit::testing {

using namespace cli;

TEST_SUITE_BEGIN("formats");

TEST_CASE("an array is the same however NumPy saved it") {
  for (const char* name :
       {"plain.npy", "big_endian.npy", "fortran.npy", "version2.npy", "version3.npy"}) {
    const HostArray array = read_npy(test_data(std::string("npy/") + name), f32);
    CHECK(format_items(array) == "1.0, 2.0, 3.0, 4.0, 5.0, 6.5");
    CHECK(array.shape == std::vector<std::int64_t>{2, 3});
    CHECK(format_items(read_npy(test_data(std::string("npy/") + name), "float3")) ==
          "{x: 1.0, y: 2.0, z: 3.0}, {x: 4.0, y: 5.0, z: 6.5}");
  }
  CHECK(format_items(read_npy(test_data("npy/scalar.npy"), {})) == "[1.0, -2.0]");
  CHECK(read_npy(test_data("npy/empty.npy"), {}).count() == 0);
}

TEST_CASE("records are matched by name, packed or not") {
  const Type type = Type::structure("Hit", {{"where", f64, 2}, {"tag", u8}});
  for (const char* name : {"packed.npy", "aligned.npy"}) {
    const HostArray array = read_npy(test_data(std::string("npy/") + name), type);
    CHECK(format_items(array, true) ==
          R"({"where": [0.5, 1.5], "tag": 7}, {"where": [2.5, 3.5], "tag": 9})");
    CHECK(decode_npy(encode_npy(array), type).bytes == array.bytes);
    CHECK(read_npy(test_data(std::string("npy/") + name), {}).type.size() == 24);
    CHECK_HAS(format_items(read_npy(test_data(std::string("npy/") + name),
                                    Type::structure("Hit", {{"tag", u8}, {"where", "double2"}}))),
              "where: {x: 2.5, y: 3.5}");
  }
  CHECK_ERROR(invalid_argument, "no field 'id'",
              read_npy(test_data("npy/packed.npy"),
                       Type::structure("Hit", {{"id", u8}, {"where", f64, 2}})));
}

TEST_CASE("an array of many blocks is converted as it is read") {
  constexpr std::uint32_t rows = 701, columns = 1000;
  HostArray stored{u32, "", {rows, columns}};
  for (std::uint32_t k = 0; k < rows * columns; ++k) {
    const std::uint32_t item = __builtin_bswap32(k % rows * columns + k / rows);
    stored.bytes.append(reinterpret_cast<const char*>(&item), sizeof item);
  }
  std::string file = encode_npy(stored);
  file.replace(file.find("<u4"), 3, ">u4").replace(file.find("False"), 5, "True ");
  HostArray array = decode_npy(file, {});
  const std::span items(static_cast<const std::uint32_t*>(array.view().data()), array.count());
  CHECK(std::ranges::equal(items, std::views::iota(0U, rows * columns)));
}

TEST_CASE("a bad .npy names its cause") {
  const std::string good = detail::read_file(test_data("npy/plain.npy"));
  for (std::size_t length = 0; length < good.size(); ++length) {
    CHECK_ERROR(invalid_argument, "truncated", decode_npy(good.substr(0, length), f32));
  }
  const auto with = [&](std::string_view from, std::string_view to) {
    return std::string(good).replace(good.find(from), to.size(), to);
  };
  CHECK_ERROR(invalid_argument, "holds f32, but the request says f64", decode_npy(good, f64));
  CHECK_ERROR(invalid_argument, "last axis must have 4", decode_npy(good, "float4"));
  CHECK_ERROR(invalid_argument, "more than one array", decode_npy(good + good, f32));
  CHECK_ERROR(invalid_argument, "not an .npy", decode_npy("1,2,3\n4,5,6\n7,8,9\n", f32));
  CHECK_ERROR(invalid_argument, ".npz", decode_npy("PK\3\4", f32));
  CHECK_ERROR(invalid_argument, "version 9", decode_npy(with("\1", "\11"), f32));
  CHECK_ERROR(invalid_argument, "'<U1' is unsupported", decode_npy(with("<f4", "<U1"), f32));
  CHECK_ERROR(invalid_argument, "impossibly large",
              decode_npy(with("(2, 3)", "(9999999999, 9999999999)}"), f32));
  CHECK_ERROR(io, "No such file", read_npy("/no/such.npy", f32));
}

TEST_CASE("values as people type them") {
  const auto echo = [](std::string_view text, Type type) {
    return format_items(parse_items("in", text, type));
  };
  for (const char* text :
       {"1,2,-3", " 1, 2, -3, ", "[1,2,-3]", "+1,2.0,-3e0", R"(["1",2,-3])", "0x1,2,-3"}) {
    CHECK(echo(text, i32) == "1, 2, -3");
  }
  CHECK(echo("", f32).empty());
  CHECK(echo("18446744073709551615", u64) == "18446744073709551615");
  CHECK(echo("0.1,NaN,-inf,-0", f32) == "0.1, nan, -inf, -0.0");
  CHECK(echo("1+2j,3j,4", c64) == "[1.0, 2.0], [0.0, 3.0], [4.0, 0.0]");
  CHECK(echo(R"({"x":1,"y":2},[3,4])", "int2") == "{x: 1, y: 2}, {x: 3, y: 4}");
  CHECK(format_items(parse_item("p", "1,2", "int2")) == "{x: 1, y: 2}");
  CHECK_ERROR(invalid_argument, "in[1] is '', which is not a number", echo("1,,2", i32));
  CHECK_ERROR(invalid_argument, "'1 2', which is not a number", echo("1 2", i32));
  CHECK_ERROR(invalid_argument, "in[0] is 1.5, which i32 cannot hold", echo("1.5", i32));
  CHECK_ERROR(invalid_argument, "u64 cannot hold", echo("18446744073709551616", u64));
  CHECK_ERROR(invalid_argument, "in[0] lacks 'y'", echo(R"({"x":1})", "int2"));
  CHECK_ERROR(invalid_argument, "takes one value", parse_item("init", "1,2", i32));
}

TEST_CASE("manifests in each of their forms") {
  const auto expand = [](std::string_view text) {
    std::string all;
    for (const ManifestItem& item : parse_manifest(text, "m")) {
      for (std::size_t k = 0; k < item.requests; ++k)
        all += item.error.empty() ? item.request(k) : "<" + item.place + ">";
    }
    return all;
  };
  const std::string both = R"({"op":"}//#"}{"op":"b"})";
  CHECK(expand("{\"op\":\"}//#\"}\n{\"op\":\"b\"}\n") == both);
  CHECK(expand("[\n{\n\"op\": \"}//#\"\n},\n{\"op\":\"b\"},\n]") == both);
  CHECK(expand("\xef\xbb\xbf# a {\r\n\r\n{\"op\":\"}//#\" // \"\r\n} /* } */\r\n{\"op\":\"b\"} # "
               "last") == both);
  CHECK(expand(R"({"matrix":{"op":["}//#","b"]}})") == both);
  CHECK(expand(R"({"matrix":{"a":[1,2],"b":[3,4]}})") ==
        R"({"a":1,"b":3}{"a":2,"b":3}{"a":1,"b":4}{"a":2,"b":4})");

  CHECK(expand("{\"op\":\"a\"\n{\"op\":\"b\"}\nreduce\n") == R"(<m:1>{"op":"b"}<m:3>)");
  CHECK(expand("[{\"op\":\"b\"},\n") == R"({"op":"b"}<m:2>)");
  CHECK_HAS(parse_manifest(R"({"a":1,"matrix":{"a":[1]}})", "m")[0].error,
            "both as a field and in 'matrix'");
  CHECK(expand("# a\r{\"op\":\"b\"}\r") == R"({"op":"b"})");
  CHECK(expand("/* open\n{\"op\":\"b\"}") == R"(<m:1>{"op":"b"})");
  std::string huge = R"({"matrix":{"z":[0])";
  for (char name = 'a'; name < 'z'; ++name)
    huge += std::string(",\"") + name + "\":[0,1,2,3,4,5,6,7,8,9]";
  CHECK_HAS(parse_manifest(huge + "}}", "m")[0].error, "limit of 100000");
}

// These have the greatest sizes allowed. In quadratic time, each would outlast the suite's limit.
TEST_CASE("a long axis and many unclosed comments take linear time") {
  std::string matrix = R"({"op":"max","matrix":{"k":[0)";
  for (std::size_t k = 1; k < max_matrix_requests; ++k) matrix += "," + std::to_string(k);
  const ManifestItem item = parse_manifest(matrix + "]}}", "m").at(0);
  REQUIRE(item.requests == max_matrix_requests);
  CHECK(item.text == R"({"op":"max"})");
  std::size_t right = 0;
  for (std::size_t k = 0; k < item.requests; ++k)
    right += item.request(k) == R"({"k":)" + std::to_string(k) + R"(,"op":"max"})" ? 1U : 0U;
  CHECK(right == item.requests);

  std::string comments = "/* closed */{";
  for (int k = 0; k < 2'000'000; ++k) comments += "/* ";
  const std::vector<ManifestItem> items = parse_manifest(comments + "\n{\"op\":\"b\"}", "m");
  REQUIRE(items.size() == 2);
  CHECK(!items[0].error.empty());
  CHECK(items[1].request(0) == R"({"op":"b"})");
  CHECK(parse_manifest("/*/", "m").size() == 1);
  CHECK(parse_manifest("/**/", "m").empty());
}

TEST_SUITE_END();

}  // namespace primjit::testing
