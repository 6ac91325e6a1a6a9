#include "runtime/bindings/python/observer.hpp"

#include <nanobind/stl/string.h>

#include <utility>

#include "runtime/description/choice.hpp"
#include "runtime/engine/engine.hpp"
#include "runtime/engine/load_types.hpp"
#include "runtime/launch/saved_arguments.hpp"

namespace primjit::python {
namespace {

nb::handle current_observer;

/// It is valid only during the observer's call.
struct ObservedRun {
  /// The arguments, and a copy of the memory of each view.
  nb::tuple saved() const {
    detail::Executor& executor = *detail::Engine::loaded(loaded.plan).executor;
    const detail::Executor::Entered entered(executor);
    nb::list texts;
    nb::list memory;
    for (const NamedArgument& argument : arguments) {
      texts.append(detail::save_argument(*loaded.spec, argument));
      if (!argument.value.is_array()) continue;
      const View view = argument.value.view();
      const nb::bytes copy(nullptr, view.bytes());
      if (view.count() != 0)
        executor.download(PyBytes_AsString(copy.ptr()), view.data(), view.bytes());
      memory.append(copy);
    }
    return nb::make_tuple(texts, memory);
  }

  /// The members of the `TuneReport`, in order.
  nb::tuple tune(std::int64_t milliseconds) const {
    const TuneReport report = without_gil([&] {
      return loaded.device.tune_named(Request::from_json(loaded.spec->canonical), arguments,
                                      {std::chrono::milliseconds(milliseconds), stream});
    });
    nb::list candidates;
    for (const auto& [block_size, items, variant, seconds, dropped] : report.candidates)
      candidates.append(nb::make_tuple(block_size, items, variant, seconds, dropped));
    return nb::make_tuple(static_cast<int>(report.outcome), candidates, report.winner,
                          report.speedup, report.untried);
  }

  const Loaded& loaded;
  std::span<const NamedArgument> arguments;
  Stream stream;
};

}  // namespace

nb::handle observer() { return current_observer; }

bool observe_run(nb::handle by, const Loaded& loaded, std::span<const NamedArgument> arguments,
                 Stream stream) {
  return by.attr("run")(ObservedRun{loaded, arguments, stream}).is(Py_True);
}

void observe_load(const std::string& request) {
  if (!current_observer.is_valid()) return;
  const nb::object by = nb::borrow(current_observer);
  if (const std::string probe = detail::LoadTypes::probe(request); !probe.empty())
    by.attr("need")(probe);
}

void define_observer(nb::module_& module) {
  nb::class_<ObservedRun>(module, "Run")
      .def_prop_ro("request", [](const ObservedRun& run) { return run.loaded.spec->canonical; })
      .def_prop_ro("is_tunable",
                   [](const ObservedRun& run) {
                     return detail::is_tunable(run.loaded.spec, run.loaded.device.target());
                   })
      .def("saved", &ObservedRun::saved)
      .def("tune", &ObservedRun::tune);
  module.def(
      "observe",
      [](nb::handle by) {
        std::exchange(current_observer, by.is_none() ? nb::handle() : by.inc_ref()).dec_ref();
      },
      nb::arg().none());
}

}  // namespace primjit::python
