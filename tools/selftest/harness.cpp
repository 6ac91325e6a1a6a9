#include "tools/selftest/harness.hpp"

#include <algorithm>

#include "runtime/types/targets.hpp"

namespace primjit::conformance {
namespace {

constexpr std::size_t margin = 1024;
constexpr std::uint8_t garbage = 0xa5;

std::string_view bytes_of(View view) {
  return {static_cast<const char*>(view.data()), view.bytes()};
}

std::string hex(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes.substr(0, 24))
    text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return text;
}

}  // namespace

void expect(bool condition, std::string_view what) {
  if (!condition) throw Mismatch(fmt::format("expected: {}", what));
}

void expect_same(View actual, View expected, std::string_view what) {
  expect(actual.count() == expected.count(), fmt::format("{}: {} items", what, expected.count()));
  const std::string_view ours = bytes_of(actual);
  const std::string_view theirs = bytes_of(expected);
  if (ours == theirs) return;
  const auto index =
      static_cast<std::size_t>(std::ranges::mismatch(ours, theirs).in1 - ours.begin()) /
      actual.type().size();
  throw Mismatch(fmt::format("{}: item {} of {} has the bytes {} and not {}", what, index,
                             actual.count(), hex(bytes_of(actual.slice(index, 1))),
                             hex(bytes_of(expected.slice(index, 1)))));
}

void expect_refusal(const std::function<void()>& call, std::string_view text) {
  try {
    call();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::invalid_argument) throw;
    if (std::string_view(error.what()).find(text) != std::string_view::npos) return;
  }
  throw Mismatch(fmt::format("expected an error about {}", text));
}

bool expect_refusal_on_host(const Device& device, const std::function<void()>& call,
                            std::string_view text) {
  if (detail::uses_host_memory(device.target())) {
    expect_refusal(call, text);
    return false;
  }
  call();
  return true;
}

Guarded::Guarded(const Device& device, Type type, std::size_t count, std::size_t offset)
    : type_(type),
      count_(count),
      start_(margin + offset * type.size()),
      bytes_(device.upload(
          std::vector<std::uint8_t>(start_ + count * type.size() + margin, garbage))) {}

View Guarded::view() const { return {bytes_.view().slice(start_, 0).data(), count_, type_}; }

void Guarded::write(std::string_view bytes) {
  bytes_.write({bytes.data(), bytes.size(), u8}, start_);
}

std::string Guarded::read() const {
  std::string all(bytes_.view().count(), '\0');
  bytes_.read({all.data(), all.size(), u8});
  const auto untouched = [](std::string_view part) {
    return part.find_first_not_of(static_cast<char>(garbage)) == std::string_view::npos;
  };
  const std::string_view whole = all;
  expect(untouched(whole.substr(0, start_)) && untouched(whole.substr(all.size() - margin)),
         "no write outside the array");
  return all.substr(start_, count_ * type_.size());
}

}  // namespace primjit::conformance
