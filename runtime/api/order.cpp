#include "runtime/api/order.hpp"

#include "runtime/primitives/registry.hpp"

namespace primjit::detail {

Order::Order(std::string_view request, Target where, std::span<const Header> sources)
    : templates(sources),
      spec(parse_request(request, primitives)),
      target(std::move(where)),
      tile(spec.primitive->tune(spec, target)) {}

Order::Order(const Order& other, Target where, std::optional<Tile> shape)
    : templates(other.templates),
      spec(other.spec),
      target(std::move(where)),
      tile(shape ? *shape : spec.primitive->tune(spec, target)) {}

}  // namespace primjit::detail
