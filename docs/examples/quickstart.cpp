// A built-in operator, a fused dot product, and a scan of a struct with an operator of our own.
#include <cstdint>
#include <iostream>
#include <primjit/primjit.hpp>

namespace pj = primjit;

struct Affine {
  std::uint32_t m;
  std::uint32_t c;
};

template <>
pj::Type pj::type_of<Affine>() {
  return pj::Type::structure("Affine", {{"m", pj::u32}, {"c", pj::u32}});
}

int main() try {
  const pj::Runtime runtime;
  const pj::Device device = runtime.device();  // The current GPU, else the CPU.

  const pj::Buffer x = device.upload(std::vector<float>{3, 1, 4, 1, 5});
  const pj::Buffer peak = device.allocate<float>(1);
  device.plan(pj::Reduce{.type = pj::f32, .op = "max", .block_size = 256})
      .run({.in = x, .out = peak});
  std::cout << "peak " << peak.read<float>()[0] << '\n';

  // One pass and no temporary. `scale` can change from run to run without a compile.
  const auto dot = device.plan(pj::Reduce{.type = pj::f64,
                                          .inputs = {{"x", pj::f32}, {"y", pj::f32}},
                                          .params = {{"scale", pj::f64}},
                                          .load = "scale * x * y"});
  const pj::Buffer product = device.allocate<double>(1);
  dot.run({.out = product, .with = {{"x", x}, {"y", x}, {"scale", 0.5}}});
  std::cout << "dot " << product.read<double>()[0] << '\n';

  // The operator does not commute; its operands keep their order.
  const pj::Buffer maps = device.upload(std::vector<Affine>{{10, 1}, {10, 2}, {10, 3}});
  device.plan(pj::Scan{.type = pj::type_of<Affine>(), .op = "Affine{a.m * b.m, a.c * b.m + b.c}"})
      .run({.in = maps, .out = maps});
  std::cout << "digits";
  for (const Affine& map : maps.read<Affine>()) std::cout << ' ' << map.c;
  std::cout << '\n';
} catch (const pj::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
