// Where there is no GPU, the suite's requests must at least compile for one.
#include "support/json.hpp"
#include "tests/common/testing.hpp"

namespace primjit::testing {

TEST_CASE("the suite's requests compile for both vendors" * doctest::test_suite("gpu compiles")) {
  const Sandbox sandbox;
  // The CPU is quickest at gathering them; it leaves out only the tile shapes, which the GPUs get
  // from their own tables.
  REQUIRE(sandbox.primjit({"selftest", "--device", "cpu"}).status == 0);
  const detail::Json listing =
      detail::parse_json(sandbox.primjit({"cache", "list", "--json"}).output);
  std::string manifest;
  for (const detail::Json& entry : listing["entries"]) manifest += entry["request"].dump() + '\n';
  CHECK(listing["entries"].size() > 100);

  for (const char* target : {"sm_90", "gfx942", "gfx1100"}) {
    if (!can_compile(target)) continue;
    const Finished prewarm =
        sandbox.primjit({"prewarm", sandbox.write("all.jsonl", manifest), "--target", target});
    CHECK_MESSAGE(prewarm.status == 0, prewarm.errors);
  }
}

}  // namespace primjit::testing
