// primjit-statics DEVICE: an application that keeps everything in objects of static lifetime, which
// were constructed before the library or a driver was first used.
#include <iostream>
#include <optional>
#include <primjit/primjit.hpp>

namespace pj = primjit;

namespace {

struct Application {
  pj::Runtime runtime;
  std::optional<pj::Plan<pj::Reduce>> plan;
  pj::Buffer in;
  pj::Buffer out;
  bool on_host = false;

  void report(const char* when) const {
    if (plan) plan->run({.in = in, .out = out});
    std::cout << when << ' ' << out.read<int>()[0] << '\n';
  }

  Application() = default;
  Application(const Application&) = delete;
  Application& operator=(const Application&) = delete;
  ~Application() {
    if (on_host) report("exit");
  }
} application;

}  // namespace

int main(int argc, char** argv) try {
  const pj::Device device = application.runtime.device(argc > 1 ? argv[1] : "auto");
  application.on_host = device.name() == "cpu";
  application.plan = device.plan(pj::Reduce{.type = pj::i32});
  application.in = device.upload(std::vector{1, 2, 3});
  application.out = device.allocate<int>(1);
  application.report("main");
} catch (const pj::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
