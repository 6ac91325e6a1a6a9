#include "runtime/core/run.hpp"

#include "runtime/core/kernel_call.hpp"
#include "runtime/core/primitive.hpp"

namespace primjit::detail {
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

void run_program(const LoadedProgram& loaded, std::span<const NamedArgument> own,
                 std::span<const NamedArgument> with, Scratch scratch, Stream stream) {
  const Program& program = *loaded.program;
  if (program.spec.is_kernel()) {
    KernelCall call(program, own, with);
    const Executor::Entered entered(*loaded.executor);
    call.launch(loaded, stream);
    return;
  }
  Call call(program, own, with, scratch);
  StreamLauncher launcher(loaded, call, scratch, stream);
  program.spec.primitive->run(launcher, program.artifact->tile, call.count());
}

}  // namespace primjit::detail
