// One run of a loaded program.
#include "runtime/description/primitive.hpp"
#include "runtime/launch/captured_arguments.hpp"
#include "runtime/launch/kernel_call.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace primjit::detail {
namespace {

class StreamLauncher final : public Launcher {
 public:
  StreamLauncher(const LoadedProgram& loaded, Call& call, Scratch scratch, Stream stream)
      : loaded_(loaded),
        entered_(*loaded.executor),
        call_(call),
        scratch_(scratch),
        allocator_(scratch.allocator != nullptr ? *scratch.allocator : loaded.allocator),
        stream_(stream) {}
  ~StreamLauncher() {
    for (const Scratch& memory : {borrowed_, extra_}) {
      if (memory.data == nullptr) continue;
      if (allocator_.release) {
        allocator_.release(memory.data, memory.bytes, loaded_.executor->name(), stream_);
      } else {
        loaded_.executor->release_on(stream_, memory.data);
      }
    }
  }

  std::int64_t resident_blocks(std::string_view kernel) const override {
    return loaded_.kernels[index_of(kernel)]->resident_blocks();
  }
  std::int64_t concurrent_blocks(std::string_view kernel) const override {
    return loaded_.kernels[index_of(kernel)]->concurrent_blocks();
  }
  std::int64_t max_blocks(std::string_view kernel) const override {
    return loaded_.kernels[index_of(kernel)]->max_blocks();
  }

  bool has_host_memory() const override { return loaded_.executor->has_host_memory(); }

  ScratchLayout& scratch() override {
    if (scratch_layout_) return *scratch_layout_;
    const ScratchLayout measured = loaded_.program->scratch(extent());
    if (loaded_.program->is_short_by_tuning(scratch_.bytes, extent())) scratch_ = {};
    if (scratch_.data == nullptr && measured.used() != 0) scratch_ = borrowed_ = borrow(measured);
    std::align(measured.alignment(), measured.used(), scratch_.data, scratch_.bytes);
    return scratch_layout_.emplace(scratch_.data, measured.used());
  }

  Extent extent() const override { return call_.extent(); }

  void* borrow(std::size_t bytes) override {
    ScratchLayout measured;
    measured.take(1, bytes);
    Scratch memory = extra_ = borrow(measured);
    return std::align(measured.alignment(), bytes, memory.data, memory.bytes);
  }

  void zero(ScratchArray piece) override {
    if (piece.bytes == 0) return;
    loaded_.executor->zero(stream_, piece.data, piece.bytes);
    follows_kernel_ = false;
  }

  void use_tile_states(ScratchArray piece) override {
    zero(piece);
    call_.set_tile_states(piece.data);
  }

  void launch(std::int64_t blocks, std::string_view kernel) override {
    const std::size_t index = index_of(kernel);
    const Tuning& tuning = loaded_.program->artifact->tuning;
    std::array parameters{call_.parameters()};
    loaded_.kernels[index]->launch(
        {.grid = {static_cast<unsigned>(blocks), 1, 1},
         .block = {static_cast<unsigned>(tuning.threads_of(index)), 1, 1},
         .dependent = tuning.dependent_launch && follows_kernel_},
        parameters, stream_);
    follows_kernel_ = true;
  }

 private:
  Scratch borrow(const ScratchLayout& measured) const {
    Executor& executor = *loaded_.executor;
    if (!allocator_.allocate)
      return {executor.allocate_on(stream_, measured.used()), measured.used()};
    // Only our own memory is known to be aligned.
    const std::size_t bytes = measured.bytes_needed();
    void* const memory = allocator_.allocate(bytes, executor.name(), stream_);
    if (memory == nullptr) {
      fail(ErrorCode::out_of_memory, "the allocator has no {} of scratch on {}",
           format_bytes(bytes), executor.name());
    }
    return {memory, bytes};
  }

  void set_step_bytes(std::span<const std::byte> step) override { call_.set_step(step); }

  std::size_t index_of(std::string_view kernel) const {
    return loaded_.program->artifact->tuning.index_of(kernel);
  }

  const LoadedProgram& loaded_;
  Executor::Entered entered_;
  Call& call_;
  Scratch scratch_;
  const Allocator& allocator_;
  Stream stream_;
  Scratch borrowed_;
  Scratch extra_;
  std::optional<ScratchLayout> scratch_layout_;
  /// Whether the last thing that this run has enqueued is a kernel.
  bool follows_kernel_ = false;
};

void run_as_given(const LoadedProgram& loaded, std::span<const NamedArgument> own,
                  std::span<const NamedArgument> with, Scratch scratch, Stream stream) {
  const Program& program = *loaded.program;
  if (const KernelSpec* const kernel = program.spec.if_kernel()) {
    KernelCall call(program, *kernel, own, with);
    const Executor::Entered entered(*loaded.executor);
    call.launch(loaded, stream);
    return;
  }
  Call call(program, own, with, scratch);
  if (loaded.executor->has_host_memory() && !call.spec().primitive->run_checks_values)
    call.check_values(true);
  StreamLauncher launcher(loaded, call, scratch, stream);
  call.spec().primitive->run(launcher, program.artifact->tuning, call);
}

/// It is not inlined, so that no other run has its array on the stack.
[[gnu::noinline]] void run_with_captures(const LoadedProgram& loaded,
                                         std::span<const NamedArgument> own,
                                         std::span<const NamedArgument> with, Scratch scratch,
                                         Stream stream) {
  // On the stack, unless there are unusually many.
  alignas(NamedArgument) std::array<std::byte, 32 * sizeof(NamedArgument)> room;
  std::pmr::monotonic_buffer_resource memory(room.data(), room.size(),
                                             std::pmr::new_delete_resource());
  std::pmr::vector<NamedArgument> all(&memory);
  all.reserve(with.size() + loaded.captured->size());
  all.assign(with.begin(), with.end());
  loaded.captured->add_missing(own, all);
  run_as_given(loaded, own, all, scratch, stream);
}

}  // namespace

void run_program(const LoadedProgram& loaded, std::span<const NamedArgument> own,
                 std::span<const NamedArgument> with, Scratch scratch, Stream stream) {
  if (loaded.captured) {
    run_with_captures(loaded, own, with, scratch, stream);
  } else {
    run_as_given(loaded, own, with, scratch, stream);
  }
}

}  // namespace primjit::detail
