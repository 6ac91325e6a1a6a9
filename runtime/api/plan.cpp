// Binary, and running a plan.
#include "primjit/plan.hpp"

#include "runtime/description/primitive.hpp"
#include "runtime/launch/kernel_call.hpp"
#include "support/fail.hpp"

namespace primjit {

void AnyPlan::submit(std::span<const NamedArgument> own, std::span<const NamedArgument> with,
                     Scratch scratch, Stream stream) const {
  detail::run_program(*loaded_, own, with, scratch, stream);
}

std::size_t AnyPlan::cooperative_blocks(Dimensions block, std::size_t shared_bytes) const {
  if (const detail::Spec* const spec = loaded_->program->spec.if_primitive()) {
    detail::bad_argument("only a kernel is launched cooperatively, not a {}", spec->kind.name);
  }
  const int threads = detail::check_block(*loaded_, block, shared_bytes);
  const detail::Executor::Entered entered(*loaded_->executor);
  return static_cast<std::size_t>(loaded_->kernels[0]->cooperative_blocks(threads, shared_bytes));
}

Binary AnyPlan::binary() const { return Binary(loaded_->program); }

std::string Binary::key() const { return program_->artifact->key.hex(); }
const Target& Binary::target() const { return program_->target; }
Origin Binary::origin() const { return program_->artifact->origin; }
const std::string& Binary::compiler() const { return program_->artifact->compiled.compiler; }
std::span<const KernelInfo> Binary::kernels() const { return program_->artifact->compiled.kernels; }
int Binary::block_size() const {
  return program_->spec.if_kernel() != nullptr ? 0 : program_->artifact->tuning.threads;
}
int Binary::items_per_thread() const {
  return program_->spec.if_kernel() != nullptr ? 0 : program_->artifact->tuning.items;
}

std::span<const std::byte> Binary::code() const {
  return std::as_bytes(std::span(program_->artifact->compiled.code));
}

std::size_t Binary::scratch_bytes(Extent extent) const {
  if (extent.count > static_cast<std::size_t>(detail::max_count)) {
    detail::bad_argument("a count of {} is past the limit of {}", extent.count, detail::max_count);
  }
  if (extent.segments > static_cast<std::size_t>(detail::max_count)) {
    detail::bad_argument("{} segments are past the limit of {}", extent.segments,
                         detail::max_count);
  }
  return program_->scratch(extent).bytes_needed();
}

}  // namespace primjit
