#include "runtime/types/values.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "runtime/types/promotion.hpp"
#include "runtime/types/types.hpp"

namespace primjit::detail {
namespace {

constexpr long double infinity = std::numeric_limits<long double>::infinity();

int exponent_bias(Type type) { return type == f16 ? 15 : 127; }

long double widen_16(Type type, unsigned bits) {
  const int digits = digits_of(type) - 1;
  const int bias = exponent_bias(type);
  const auto exponent = static_cast<int>((bits & 0x7fffU) >> digits);
  const unsigned fraction = bits & ((1U << digits) - 1);
  long double magnitude =
      std::ldexp(static_cast<long double>(fraction + (exponent > 0 ? 1U << digits : 0)),
                 std::max(exponent, 1) - bias - digits);
  if (exponent == 2 * bias + 1) magnitude = fraction == 0 ? infinity : std::nanl("");
  return (bits & 0x8000U) != 0 ? -magnitude : magnitude;
}

std::uint16_t narrow_16(Type type, long double value) {
  const int digits = digits_of(type) - 1;
  const int bias = exponent_bias(type);
  const long infinite = long{2 * bias + 1} << digits;
  long bits = std::isnan(value) ? infinite | 1L << (digits - 1) : infinite;
  if (std::isfinite(value)) {
    const int exponent = std::max(std::ilogb(value), 1 - bias);
    // The leading one, and a carry from rounding, add themselves to the exponent.
    const long significand = std::lrint(std::ldexp(std::fabs(value), digits - exponent));
    bits = std::min(infinite, (long{exponent + bias - 1} << digits) + significand);
  }
  return static_cast<std::uint16_t>(bits | (std::signbit(value) ? 0x8000 : 0));
}

template <class T>
T load(const void* bytes, std::size_t size = sizeof(T)) {
  T value{};
  std::memcpy(&value, bytes, size);
  return value;
}

long double read_real(Type type, const void* bytes) {
  if (type == f32) return load<float>(bytes);
  if (type == f64) return load<double>(bytes);
  const auto bits = load<std::uint64_t>(bytes, type.size());
  if (type == boolean) return bits != 0 ? 1 : 0;
  if (is_float(type)) return widen_16(type, static_cast<unsigned>(bits));
  if (!is_signed(type)) return static_cast<long double>(bits);
  const std::size_t unused = 64 - 8 * type.size();
  return static_cast<long double>(static_cast<std::int64_t>(bits << unused) >> unused);
}

/// The value's bits, from the low end, if it fits.
std::optional<std::uint64_t> real_bits(long double value, Type type) {
  if (is_integer(type)) {
    if (value != std::trunc(value) || value < lowest_of(type) || value > highest_of(type))
      return {};
    return value < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value))
                     : static_cast<std::uint64_t>(value);
  }
  const auto single = static_cast<float>(value);
  const auto twice = static_cast<double>(value);
  const std::uint64_t bits = type == f32   ? load<std::uint32_t>(&single)
                             : type == f64 ? load<std::uint64_t>(&twice)
                                           : narrow_16(type, value);
  if (std::isfinite(value) && !std::isfinite(read_real(type, &bits))) return std::nullopt;
  return bits;
}

}  // namespace

Number read_number(Type type, const void* bytes) {
  const Type part = real_part(type);
  return {read_real(part, bytes),
          is_complex(type) ? read_real(part, static_cast<const char*>(bytes) + part.size()) : 0};
}

bool write_number(Number number, Type type, void* bytes) {
  const Type part = real_part(type);
  const auto real = real_bits(number.real, part);
  const auto imag = real_bits(number.imag, part);
  if (!real || !imag || (!is_complex(type) && number.imag != 0)) return false;
  std::memcpy(bytes, &*real, part.size());
  if (is_complex(type)) std::memcpy(static_cast<char*>(bytes) + part.size(), &*imag, part.size());
  return true;
}

void normalize_bools(Type type, void* bytes) {
  auto* const item = static_cast<unsigned char*>(bytes);
  if (type == boolean) *item = *item != 0 ? 1 : 0;
  for (const Field& field : type.fields()) {
    if (!holds_bool(field.type)) continue;
    for (std::size_t k = 0; k < std::max<std::size_t>(field.count, 1); ++k)
      normalize_bools(field.type, item + field.offset.value_or(0) + k * field.type.size());
  }
}

long double highest_of(Type type) {
  if (!is_integer(type)) return infinity;
  return static_cast<long double>(~std::uint64_t{0} >> (64 - digits_of(type)));
}

long double lowest_of(Type type) {
  if (!is_integer(type)) return -infinity;
  return is_signed(type) ? -highest_of(type) - 1 : 0;
}

}  // namespace primjit::detail
