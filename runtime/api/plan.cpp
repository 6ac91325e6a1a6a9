// Binary, and running a plan.
#include "primjit/plan.hpp"

#include "runtime/core/kernel_call.hpp"
#include "runtime/core/primitive.hpp"
#include "support/fail.hpp"

namespace primjit {
namespace detail {
namespace {

class StreamLauncher final : public Launcher {
 public:
  StreamLauncher(const LoadedProgram& loaded, Call& call, Scratch scratch, Stream stream)
      : loaded_(loaded),
        entered_(*loaded.executor),
        call_(call),
        scratch_(scratch),
        stream_(stream) {}
  StreamLauncher(const StreamLauncher&) = delete;
  StreamLauncher& operator=(const StreamLauncher&) = delete;
  ~StreamLauncher() {
    if (borrowed_ != nullptr) loaded_.executor->release_on(stream_, borrowed_);
  }

  std::int64_t resident_blocks() const override { return loaded_.kernel->resident_blocks(); }
  std::int64_t max_blocks() const override { return loaded_.kernel->max_blocks(); }

  void provide_tile_states(std::int64_t slots) override {
    const std::size_t bytes = loaded_.program->tile_states_bytes(slots);
    void* words = scratch_.data;
    if (words == nullptr) {
      words = borrowed_ = loaded_.executor->allocate_on(stream_, bytes);
    } else {
      std::align(alignof(std::uint64_t), bytes, words, scratch_.bytes);
    }
    loaded_.executor->zero(stream_, words, bytes);
    call_.set_scratch(words);
  }

  void launch(std::int64_t blocks) override {
    const int threads = loaded_.program->artifact->tile.threads;
    std::array parameters{call_.parameters()};
    loaded_.kernel->launch({.grid = {static_cast<unsigned>(blocks), 1, 1},
                            .block = {static_cast<unsigned>(threads), 1, 1}},
                           parameters, stream_);
  }

 private:
  const LoadedProgram& loaded_;
  Executor::Entered entered_;
  Call& call_;
  Scratch scratch_;
  Stream stream_;
  void* borrowed_ = nullptr;
};

}  // namespace
}  // namespace detail

void AnyPlan::submit(std::span<const NamedArgument> own, std::span<const NamedArgument> with,
                     Scratch scratch, Stream stream) const {
  const detail::Program& program = *loaded_->program;
  if (program.spec.is_kernel()) {
    detail::KernelCall call(program, own, with);
    const detail::Executor::Entered entered(*loaded_->executor);
    call.launch(*loaded_, stream);
    return;
  }
  detail::Call call(program, own, with, scratch);
  detail::StreamLauncher launcher(*loaded_, call, scratch, stream);
  program.spec.primitive->run(launcher, program.artifact->tile, call.count());
}

std::size_t AnyPlan::cooperative_blocks(Dimensions block, std::size_t shared_bytes) const {
  if (const detail::Spec& spec = loaded_->program->spec; !spec.is_kernel()) {
    detail::bad_argument("only a kernel is launched cooperatively, not a {}", spec.primitive->name);
  }
  const int threads = detail::check_block(*loaded_, block, shared_bytes);
  const detail::Executor::Entered entered(*loaded_->executor);
  return static_cast<std::size_t>(loaded_->kernel->cooperative_blocks(threads, shared_bytes));
}

Binary AnyPlan::binary() const { return Binary(loaded_->program); }

std::string Binary::key() const { return program_->artifact->key.hex(); }
const Target& Binary::target() const { return program_->target; }
Origin Binary::origin() const { return program_->artifact->origin; }
const std::string& Binary::compiler() const { return program_->artifact->compiled.compiler; }
std::span<const KernelInfo> Binary::kernels() const { return program_->artifact->compiled.kernels; }
int Binary::block_size() const {
  return program_->spec.is_kernel() ? 0 : program_->artifact->tile.threads;
}
int Binary::items_per_thread() const {
  return program_->spec.is_kernel() ? 0 : program_->artifact->tile.items;
}

std::span<const std::byte> Binary::code() const {
  return std::as_bytes(std::span(program_->artifact->compiled.code));
}

std::size_t Binary::scratch_bytes(Extent extent) const {
  if (extent.count > static_cast<std::size_t>(detail::max_count)) {
    detail::bad_argument("a count of {} is past the limit of {}", extent.count, detail::max_count);
  }
  return program_->scratch_bytes(static_cast<std::int64_t>(extent.count));
}

}  // namespace primjit
