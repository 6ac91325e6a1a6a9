#include "runtime/launch/kernel_call.hpp"

#include "runtime/launch/signature.hpp"
#include "runtime/types/targets.hpp"
#include "runtime/types/types.hpp"
#include "runtime/types/values.hpp"
#include "support/fail.hpp"

namespace primjit::detail {
namespace {

using Extents = std::array<std::int64_t, 3>;

/// The simulators and the CPU keep the rules of the GPU that they stand for.
bool follows_amd(const Target& target) {
  return target.family() == Target::Family::hip || target.warp_size() == 64;
}

std::array<unsigned, 3> within(std::string_view name, Dimensions shape, const Extents& limits,
                               const Executor& device) {
  const Extents extents{shape.x, shape.y, shape.z};
  std::array<unsigned, 3> checked{};
  for (std::size_t k = 0; k < 3; ++k) {
    if (extents[k] < 1 || extents[k] > limits[k]) {
      bad_argument("'{}' is {} in {}; on {} it must be from 1 to the limit of {}", name, extents[k],
                   "xyz"[k], device.name(), limits[k]);
    }
    checked[k] = static_cast<unsigned>(extents[k]);
  }
  return checked;
}

}  // namespace

int check_block(const LoadedProgram& loaded, Dimensions block, std::size_t shared_bytes) {
  const Executor& device = *loaded.executor;
  const KernelLimits limits = loaded.kernels[0]->limits();
  const int depth = follows_amd(device.target()) ? max_block_size : 64;
  within("block", block, {max_block_size, max_block_size, depth}, device);
  const auto threads = static_cast<int>(block.x * block.y * block.z);
  if (threads > limits.threads) {
    bad_argument("'block' has {} threads; the limit on {} is {}{}", threads, device.name(),
                 limits.threads,
                 limits.threads < max_block_size
                     ? ", set by this kernel's __launch_bounds__ or its registers"
                     : "");
  }
  if (shared_bytes > limits.shared_bytes - limits.static_shared_bytes) {
    bad_argument(
        "too much shared memory: 'shared_bytes' is {} and the kernel has {} static bytes; the "
        "limit for both on {} is {}",
        shared_bytes, limits.static_shared_bytes, device.name(), limits.shared_bytes);
  }
  return threads;
}

KernelCall::KernelCall(const Program& program, const KernelSpec& spec,
                       std::span<const NamedArgument> own, std::span<const NamedArgument> with)
    : NamedArguments(own, with),
      ParameterBuffer(program.layout),
      spec_(spec),
      layout_(program.layout) {
  // With too few params, an argument's name is unknown, but that is not the cause.
  check_parameter_count(spec, program.artifact->compiled);
  check_names(spec);
  if (const Argument* const bytes = find("shared_bytes"))
    convert("shared_bytes", *bytes, u64, &shared_bytes_);
  if (const Argument* const flag = find("cooperative"))
    convert("cooperative", *flag, boolean, &cooperative_);
  for (std::size_t k = 0; k < spec_.params.size(); ++k) {
    const Variable& param = spec_.params[k];
    if (is_pointer(param.type)) {
      bind_pointer(program.layout.params[k], param, *this);
    } else if (const Argument& value = require(param.name, param.type, "param");
               value.kind() == Argument::Kind::value) {
      const Type passed = passed_type(spec_, program.artifact->compiled, k);
      std::byte* const place = &bytes_[program.layout.params[k]];
      // As a `bool`, any byte but 0 is true.
      convert(param.name, value, param.type.size() == 1 ? param.type : passed, place);
      if (passed == boolean) normalize_bools(passed, place);
    } else {
      bad_argument("'{}' ({}) is passed to the kernel by value, so it takes a host value",
                   param.name, param.type.name());
    }
  }
}

Dimensions KernelCall::shape(std::string_view name) const {
  const Argument* const argument = find(name);
  if (argument == nullptr) return {};
  if (argument->kind() != Argument::Kind::value) {
    bad_argument("'{}' takes a number or Dimensions", name);
  }
  Dimensions shape;
  if (const View value = argument->view(); value.count() == 3) {
    std::memcpy(static_cast<void*>(&shape), value.data(), sizeof shape);
  } else {
    convert(name, *argument, i64, &shape.x);
  }
  return shape;
}

void KernelCall::launch(const LoadedProgram& loaded, Stream stream) {
  const Executor& device = *loaded.executor;
  const int threads = check_block(loaded, block_, shared_bytes_);
  const std::array block{static_cast<unsigned>(block_.x), static_cast<unsigned>(block_.y),
                         static_cast<unsigned>(block_.z)};
  Extents most = loaded.kernels[0]->limits().grid;
  // AMD's dispatch packet counts each dimension in threads, in 32 bits.
  for (std::size_t k = 0; k < 3 && follows_amd(device.target()); ++k)
    most[k] = std::min<std::int64_t>(most[k], 0xffffffffU / block[k]);
  const Geometry geometry{within("grid", grid_, most, device), block, shared_bytes_, cooperative_};

  if (cooperative_) {
    const std::int64_t blocks = grid_.x * grid_.y * grid_.z;
    const std::int64_t resident = loaded.kernels[0]->cooperative_blocks(threads, shared_bytes_);
    if (blocks > resident) {
      bad_argument(
          "a cooperative grid must be resident all at once, and {} blocks are too many: the limit "
          "on {} is {} blocks of {} threads and {} bytes of shared memory",
          blocks, device.name(), resident, threads,
          loaded.kernels[0]->limits().static_shared_bytes + shared_bytes_);
    }
  }

  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): only those in use are set.
  std::array<void*, max_kernel_params> values;
  for (std::size_t k = 0; k < spec_.params.size(); ++k)
    values[spec_.param_places[k]] = &bytes_[layout_.params[k]];
  loaded.kernels[0]->launch(geometry, std::span(values).first(spec_.params.size()), stream);
}

}  // namespace primjit::detail
