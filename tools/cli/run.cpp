// primjit run
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <list>

#include "runtime/api/engine.hpp"
#include "runtime/core/call.hpp"
#include "runtime/core/types.hpp"
#include "runtime/primitives/registry.hpp"
#include "support/fail.hpp"
#include "support/json.hpp"
#include "support/posix.hpp"
#include "support/text.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/npy.hpp"

namespace primjit::cli {
namespace {

using namespace detail;
using Assignments = std::map<std::string, std::string, std::less<>>;

bool is_file(std::string_view value) {
  const std::string lower = lower_case(value);
  return lower.ends_with(".npy") || lower.ends_with(".npz") || lower.starts_with("/dev/");
}

Assignments assignments_in(std::span<const std::string> words) {
  Assignments assignments;
  for (const std::string& word : words) {
    const std::size_t equals = word.find('=');
    if (equals == std::string::npos)
      throw UsageError(quote(word) + " is not of the form NAME=VALUE");
    if (!assignments.emplace(word.substr(0, equals), word.substr(equals + 1)).second) {
      throw UsageError(quote(word.substr(0, equals)) + " is given twice");
    }
  }
  return assignments;
}

/// Expressions are trusted code, but the user should learn whose fault a crash is.
void explain_faults() {
  for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) {
    static_cast<void>(std::signal(number, [](int) {
      constexpr std::string_view message =
          "primjit: the kernel crashed; do its expressions index out of bounds, use a null pointer "
          "or divide by zero?\n";
      [[maybe_unused]] const ssize_t written =
          ::write(STDERR_FILENO, message.data(), message.size());
      std::_Exit(EXIT_FAILURE);
    }));
  }
}

/// Turns `NAME=VALUE` into a plan's arguments, and its results into text and files.
class Invocation {
 public:
  /// `in` is that argument, if it has been read already; a pipe cannot be read twice.
  Invocation(const Spec& spec, Device device, Assignments given, std::optional<HostArray> in)
      : spec_(spec), device_(std::move(device)), given_(std::move(given)) {
    check_names();
    for (const Variable& input : spec.inputs) {
      const HostArray& array = in ? put_on_device(input.name, *std::exchange(in, {})).array
                                  : add_array(input.name, input.type);
      if (&input == spec.inputs.data())
        shape_ = array.shape.empty() ? std::vector{array.count()} : array.shape;
    }
    if (given_.contains("count")) add_count();
    if (given_.contains("init")) add_value("init", spec.type);
    for (const Variable& param : spec.params) add_param(param);
    for (const Variable& output : spec.outputs) add_output(output);
  }

  std::span<const NamedArgument> arguments() const { return arguments_; }

  /// Writes the outputs that were given a file, and returns the others.
  std::vector<std::pair<std::string_view, const HostArray*>> collect() {
    std::vector<std::pair<std::string_view, const HostArray*>> printed;
    for (Operand& operand : operands_) {
      if (!operand.written) continue;
      operand.buffer.read(operand.array.view());
      if (operand.file.empty()) {
        printed.emplace_back(operand.name, &operand.array);
      } else {
        write_file(operand.file, encode_npy(operand.array));
      }
    }
    return printed;
  }

 private:
  struct Operand {
    std::string_view name;
    HostArray array;
    Buffer buffer{};
    bool written = false;
    std::string file{};
  };

  void check_names() const {
    std::vector<std::string_view> known{"count"};
    if (spec_.primitive->folds) known.emplace_back("init");
    for (const auto* group : {&spec_.inputs, &spec_.outputs, &spec_.params}) {
      for (const Variable& variable : *group) known.emplace_back(variable.name);
    }
    for (const auto& [name, value] : given_) {
      if (std::ranges::count(known, name) == 0) {
        bad_argument("this {} has no argument {}; {}", spec_.primitive->name, quote(name),
                     suggest(name, known));
      }
    }
  }

  const std::string& text_of(std::string_view name, Type type) const {
    const auto found = given_.find(name);
    if (found == given_.end())
      bad_argument("'{0}' ({1}) is missing; give {0}=VALUE", name, type.name());
    return found->second;
  }

  Operand& put_on_device(std::string_view name, HostArray array) {
    Operand& operand = operands_.emplace_back(Operand{name, std::move(array)});
    operand.buffer = device_.upload(operand.array.view());
    arguments_.push_back({name, operand.buffer});
    return operand;
  }

  const HostArray& add_array(std::string_view name, Type type) {
    const std::string& text = text_of(name, type);
    return put_on_device(name, is_file(text) ? read_npy(text, type) : parse_items(name, text, type))
        .array;
  }

  const HostArray& add_value(std::string_view name, Type type) {
    const std::string& text = text_of(name, type);
    const HostArray& array =
        operands_
            .emplace_back(
                Operand{name, is_file(text) ? read_npy(text, type) : parse_item(name, text, type)})
            .array;
    if (array.count() != 1) bad_argument("'{}' takes one value, not {}", name, array.count());
    arguments_.push_back({name, Argument::value(array.bytes.data(), type)});
    return array;
  }

  void add_count() {
    std::int64_t count = 0;
    std::memcpy(&count, add_value("count", i64).bytes.data(), sizeof count);
    // A count that is out of range is for the run to refuse, before outputs are sized by it.
    const bool possible =
        count >= 0 && count <= max_count &&
        (spec_.inputs.empty() || std::cmp_less_equal(count, operands_.front().array.count()));
    shape_ = {possible ? static_cast<std::size_t>(count) : 0};
  }

  void add_param(const Variable& param) {
    if (!is_pointer(param.type)) {
      add_value(param.name, param.type);
    } else if (text_of(param.name, param.type) == "null") {
      arguments_.push_back({param.name, nullptr});
    } else {
      add_array(param.name, param.type.element());
      operands_.back().written = param.type.writable();
    }
  }

  void add_output(const Variable& output) {
    HostArray array{
        output.type, {}, spec_.primitive->result_per_item ? shape_ : std::vector<std::size_t>{1}};
    std::size_t count = 1;
    for (const std::size_t extent : array.shape) count *= extent;
    array.bytes.resize(count * output.type.size());
    Operand& operand = put_on_device(output.name, std::move(array));
    operand.written = true;
    if (const auto file = given_.find(output.name); file != given_.end()) {
      if (!is_file(file->second) || lower_case(file->second).ends_with(".npz")) {
        bad_argument("'{}' is an output: leave it out to print it, or give it a FILE.npy",
                     output.name);
      }
      if (std::ranges::count(operands_, file->second, &Operand::file) != 0) {
        bad_argument("two outputs would be written to {}", file->second);
      }
      operand.file = file->second;
    }
  }

  const Spec& spec_;
  Device device_;
  Assignments given_;
  std::vector<std::size_t> shape_{0};
  std::list<Operand> operands_;
  std::vector<NamedArgument> arguments_;
};

}  // namespace

int run(const Options& options) {
  Json request = options.request.request();
  const Assignments given = assignments_in(options.request.arguments());
  std::optional<HostArray> typed_by;
  if (const auto in = given.find("in"); !request.contains("type") && !request.contains("inputs") &&
                                        in != given.end() && is_file(in->second)) {
    request["type"] = parse_json(typed_by.emplace(read_npy(in->second, {})).type.json());
  }
  const Spec spec = parse_request(to_text(request), primitives);

  const Runtime runtime;
  const Device device = runtime.device(options.device);
  Invocation invocation(spec, device, given, std::move(typed_by));
  Engine::of(runtime).check_arguments(spec.canonical, device.target(), invocation.arguments());
  const AnyPlan plan = device.plan(Request::from_json(spec.canonical));
  explain_faults();
  plan.run_named(invocation.arguments());

  std::vector<std::string> outputs;
  for (const auto& [name, array] : invocation.collect()) {
    if (options.json) {
      outputs.push_back(fmt::format("\"{}\": {}", name, to_json(*array)));
    } else {
      fmt::print("{} = {}\n", name, to_plain_text(*array));
    }
  }
  if (options.json) {
    fmt::print("{{\"key\": \"{}\", \"origin\": \"{}\", \"device\": \"{}\", \"outputs\": {{{}}}}}\n",
               plan.binary().key(), name_of(plan.binary().origin()), device.name(), join(outputs));
  }
  return 0;
}

}  // namespace primjit::cli
