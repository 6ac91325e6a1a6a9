// libFuzzer targets for the parsers that we wrote; PRIMJIT_FUZZ picks one. Input may be refused
// with an Error, and anything else that goes wrong is a finding.
#include <cstdlib>
#include <map>

#include "cache/redis/address.hpp"
#include "runtime/engine/compile_job.hpp"
#include "support/posix.hpp"
#include "support/text.hpp"
#include "tools/cli/manifest.hpp"
#include "tools/cli/npy.hpp"

namespace primjit {
namespace {

void require(bool condition) {
  if (!condition) std::abort();
}

void request(std::string_view text) {
  const detail::CompileJob job(text, Target("sm_90"), detail::embedded_templates());
  [&]() noexcept {
    require(detail::CompileJob(job.spec->canonical, job.target, job.templates).key == job.key);
  }();
}

void manifest(std::string_view text) {
  for (const cli::ManifestItem& item : cli::parse_manifest(text, "fuzz")) {
    if (item.error.empty()) require(item.request(item.requests - 1).starts_with('{'));
  }
}

void npy(std::string_view bytes) {
  const cli::HostArray array = cli::decode_npy(bytes, {});
  [&]() noexcept {
    require(cli::decode_npy(cli::encode_npy(array), array.type).bytes == array.bytes);
  }();
}

void values(std::string_view text) {
  const std::array<Type, 5> types{i8, f16, c128, "float3", Type::structure("S", {{"e", u64, 2}})};
  const Type type = types[text.size() % types.size()];
  const auto echo = [&](std::string_view items) {
    return '[' + cli::format_items(cli::parse_items("in", items, type), true) + ']';
  };
  const std::string printed = echo(text);
  [&]() noexcept { require(echo(printed) == printed); }();
}

void url(std::string_view text) {
  require(detail::parse_bytes(text).value_or(0) <= INT64_MAX);
  if (text.find("://") == std::string_view::npos) {
    require(Target(Target(text).name()) == Target(text));
  } else {
    require(detail::RedisAddress::parse(text).seeds.at(0).is_valid());
  }
}

}  // namespace
}  // namespace primjit

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace primjit;
  static const std::map<std::string, void (*)(std::string_view)> targets{
      {"request", request}, {"manifest", manifest}, {"npy", npy}, {"values", values}, {"url", url}};
  static const auto target = targets.at(detail::environment("PRIMJIT_FUZZ"));
  try {
    target({reinterpret_cast<const char*>(data), size});
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
