#include "cache/redis/slots.hpp"

#include "support/text.hpp"

namespace primjit::detail {
namespace {

std::optional<std::size_t> number_below(std::size_t bound, std::string_view text) {
  const auto number = static_cast<std::size_t>(parse_integer(text).value_or(-1));
  return number < bound ? std::optional(number) : std::nullopt;
}

/// No host means the one that is speaking, as behind a load balancer.
std::optional<Endpoint> announced(std::string_view host, std::string_view port,
                                  const Endpoint& from) {
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  Endpoint endpoint{host.empty() ? from.host : std::string(host),
                    static_cast<int>(number_below(65536, port).value_or(0))};
  if (!endpoint.is_valid()) return std::nullopt;
  return endpoint;
}

}  // namespace

// CRC-16/XMODEM.
std::size_t slot_of(std::string_view name) {
  std::size_t crc = 0;
  for (const char byte : name) {
    crc ^= std::size_t{static_cast<unsigned char>(byte)} << 8;
    for (int bit = 0; bit < 8; ++bit) crc = ((crc << 1) ^ ((crc >> 15) * 0x1021)) & 0xffff;
  }
  return crc % slot_count;
}

std::optional<Redirection> Redirection::in(const RedisReply& reply, const Endpoint& from) {
  if (reply.code() != "MOVED" && reply.code() != "ASK") return std::nullopt;
  const std::vector<std::string_view> words = split(*reply.text, ' ');
  const std::size_t colon = words.back().rfind(':');
  if (words.size() != 3 || colon == std::string_view::npos) return std::nullopt;
  const auto slot = number_below(slot_count, words[1]);
  const auto to = announced(words[2].substr(0, colon), words[2].substr(colon + 1), from);
  if (!slot || !to) return std::nullopt;
  return Redirection{*slot, *to, reply.code() == "ASK"};
}

std::vector<SlotRange> SlotRange::in(const RedisReply& reply, const Endpoint& from) {
  std::vector<SlotRange> ranges;
  for (const RedisReply& row : reply.items) {
    if (row.items.size() < 3) continue;
    const auto first = number_below(slot_count, row.items[0].text.value_or(""));
    const auto last = number_below(slot_count, row.items[1].text.value_or(""));
    std::vector<Endpoint> nodes;
    for (const RedisReply& node : std::span(row.items).subspan(2)) {
      if (node.items.size() < 2) break;
      const auto endpoint =
          announced(node.items[0].text.value_or(""), node.items[1].text.value_or(""), from);
      if (!endpoint) break;
      nodes.push_back(*endpoint);
    }
    if (first && last && *first <= *last && !nodes.empty())
      ranges.push_back({*first, *last, std::move(nodes)});
  }
  return ranges;
}

}  // namespace primjit::detail
