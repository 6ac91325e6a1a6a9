#include "runtime/core/call.hpp"

#include <algorithm>

#include "runtime/core/primitive.hpp"
#include "runtime/core/types.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"
#include "templates/abi/launch.cuh"

namespace primjit::detail {
namespace {

using Kind = Argument::Kind;

std::uintptr_t address(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

void check_view(std::string_view name, View view, Type expected) {
  if (view.type() != expected) {
    const bool namesakes = view.type().name() == expected.name();
    bad_argument("'{}' has items of type {}, but the request says {}", name,
                 namesakes ? view.type().json() : view.type().name(),
                 namesakes ? expected.json() : expected.name());
  }
  if (view.count() > static_cast<std::size_t>(max_count)) {
    bad_argument("'{}' has {} items; the limit is {}", name, view.count(), max_count);
  }
  if (view.data() == nullptr && view.count() != 0) {
    bad_argument("'{}' is a null pointer with a count of {}", name, view.count());
  }
  if (address(view.data()) % expected.alignment() != 0) {
    bad_argument("'{}' is not aligned to the {} bytes that {} needs", name, expected.alignment(),
                 expected.name());
  }
}

void check_single(std::string_view name, View view, Type expected) {
  check_view(name, view, expected);
  if (view.count() != 1) {
    bad_argument("'{}' takes a value or a view of one item, not of {}", name, view.count());
  }
}

/// The bytes that a run touches of one argument.
struct Span {
  std::string_view name;
  std::uintptr_t begin;
  std::size_t bytes;

  bool overlaps(const Span& other) const {
    return bytes != 0 && other.bytes != 0 && begin < other.begin + other.bytes &&
           other.begin < begin + bytes;
  }
};

void require_apart(const Span& a, const Span& b, std::string_view advice = "") {
  if (a.overlaps(b)) bad_argument("'{}' and '{}' overlap{}", a.name, b.name, advice);
}

}  // namespace

void require_argument_name(const Spec& spec, std::string_view name) {
  const auto for_each_name = [&](auto visit) {
    for (const auto* group : {&spec.inputs, &spec.outputs, &spec.params}) {
      for (const Variable& variable : *group) visit(variable.name);
    }
    if (spec.primitive->folds) visit("init");
    if (spec.is_kernel()) {
      std::ranges::for_each(launch_arguments, visit);
    } else {
      visit("count");
    }
  };
  bool known = false;
  for_each_name([&](std::string_view other) { known = known || other == name; });
  if (known) return;
  std::vector<std::string_view> names;
  for_each_name([&](std::string_view other) { names.push_back(other); });
  bad_argument(
      "this {} has no argument {}; {}{}", spec.primitive->name, quote(name), suggest(name, names),
      spec.is_kernel() && spec.params.empty() ? "; list the kernel's parameters in 'params'" : "");
}

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): only the bytes in use are cleared.
CallBase::CallBase(const Program& program, std::span<const NamedArgument> own,
                   std::span<const NamedArgument> with)
    : program_(program), spec_(program.spec), lists_{own, with} {
  std::fill_n(bytes_.begin(), program.layout.size, std::byte{0});
  for (const auto list : lists_) {
    for (const NamedArgument& given : list) {
      if (given.value.kind() == Kind::absent) continue;
      require_argument_name(spec_, given.name);
      if (find(given.name) != &given.value) bad_argument("'{}' is given twice", given.name);
    }
  }
}

const Argument* CallBase::find(std::string_view name) const {
  for (const auto list : lists_) {
    for (const NamedArgument& given : list) {
      if (given.value.kind() != Kind::absent && given.name == name) return &given.value;
    }
  }
  return nullptr;
}

const Argument& CallBase::require(const Variable& variable, std::string_view role) const {
  const Argument* const argument = find(variable.name);
  if (argument == nullptr) {
    bad_argument("the {} '{}' ({}) is missing", role, variable.name, variable.type.name());
  }
  return *argument;
}

void CallBase::convert(std::string_view name, const Argument& argument, Type type, void* to) {
  const View value = argument.view();
  if (argument.kind() != Kind::value) {
    bad_argument("'{}' takes a value or a view of one item, not a bare pointer", name);
  }
  if (value.count() != 1) bad_argument("'{}' takes one value, not {}", name, value.count());
  if (value.type() == type) {
    std::memcpy(to, value.data(), type.size());
  } else if (!is_scalar(value.type()) || !is_scalar(type)) {
    bad_argument("'{}' is of type {}, but the request says {}", name, value.type().name(),
                 type.name());
  } else if (const Number number = read_number(value.type(), value.data());
             !write_number(number, type, to)) {
    bad_argument("'{}' is {}{}, which {} cannot hold", name, number.real,
                 number.imag != 0 ? fmt::format("{:+}j", number.imag) : "", type.name());
  }
}

void CallBase::bind_pointer(std::size_t offset, const Variable& param) {
  const auto& [name, type] = param;
  const Argument& argument = require(param, "param");
  if (argument.kind() == Kind::value) {
    bad_argument("'{}' is a {}, so it takes a view, a pointer or nullptr", name, type.name());
  }
  const View view = argument.view();
  if (view.type() == Type{} && view.data() == nullptr) return;
  if (type.element() != Type{}) check_view(name, view, type.element());
  if (type.writable() && !view.writable()) {
    bad_argument("'{}' is a {}, but was given const memory", name, type.name());
  }
  put(offset, view.data());
}

Call::Call(const Program& program, std::span<const NamedArgument> own,
           std::span<const NamedArgument> with, Scratch scratch)
    : CallBase(program, own, with) {
  bind_count();
  bind_arrays();
  bind_params();
  if (spec_.primitive->folds) bind_init();
  check_memory(scratch);
}

void Call::set_scratch(void* words) { put(offsetof(abi::Launch, scratch), words); }

View Call::array(const Variable& variable, std::string_view role) const {
  const Argument& argument = require(variable, role);
  if (argument.kind() != Kind::view) {
    bad_argument("the {} '{}' must be a view: a pointer and a count", role, variable.name);
  }
  check_view(variable.name, argument.view(), variable.type);
  return argument.view();
}

void Call::bind_count() {
  const auto length = [&](const Variable& variable, std::string_view role) {
    return static_cast<std::int64_t>(array(variable, role).count());
  };
  const bool sized_by_outputs = spec_.primitive->result_per_item && !spec_.outputs.empty();
  const Argument* const count = find("count");

  if (count == nullptr) {
    if (spec_.inputs.empty()) bad_argument("the request has no inputs, so it needs a 'count'");
    count_ = length(spec_.inputs[0], "input");
    for (const Variable& input : spec_.inputs) {
      if (length(input, "input") != count_) {
        bad_argument("'{}' has {} items and '{}' has {}; give a 'count' to read only a part",
                     spec_.inputs[0].name, count_, input.name, length(input, "input"));
      }
    }
  } else if (count->kind() == Kind::view) {
    const View view = count->view();
    check_single("count", view, view.type() == u64 ? u64 : i64);
    if (spec_.inputs.empty() && spec_.primitive->result_per_item && !sized_by_outputs) {
      bad_argument("a 'count' on the device needs an input or output that bounds it");
    }
    count_on_device_ = true;
    count_ = max_count;
    for (const Variable& input : spec_.inputs) count_ = std::min(count_, length(input, "input"));
    for (const Variable& output : spec_.outputs) {
      if (sized_by_outputs) count_ = std::min(count_, length(output, "output"));
    }
    put(offsetof(abi::Launch, count_at), view.data());
  } else {
    convert("count", *count, i64, &count_);
    if (count_ < 0 || count_ > max_count) {
      bad_argument("'count' must be from 0 to {}, not {}", max_count, count_);
    }
  }
  put(offsetof(abi::Launch, count), count_);
}

void Call::bind_arrays() {
  const auto chunk_items = static_cast<std::size_t>(program_.artifact->tile.chunk_items);
  bool aligned = true;
  const auto bind = [&](const Variable& variable, std::string_view role, std::size_t offset,
                        std::int64_t needed) {
    const View view = array(variable, role);
    if (view.count() < static_cast<std::size_t>(needed)) {
      bad_argument("the {} '{}' is too short: it has {} items and needs {}", role, variable.name,
                   view.count(), needed);
    }
    put(offset, view.data());
    return view;
  };
  // As `thread::Chunk::Word`: the largest power of two, up to 16, that divides a chunk.
  const auto suits_wide_access = [&](View view) {
    const std::size_t bytes = chunk_items * view.type().size() | 16U;
    return address(view.data()) % (bytes & -bytes) == 0;
  };

  std::size_t offset = program_.layout.inputs;
  for (const Variable& input : spec_.inputs) {
    aligned &= suits_wide_access(bind(input, "input", offset, count_));
    offset += sizeof(void*);
  }
  offset = program_.layout.outputs;
  const bool per_item = spec_.primitive->result_per_item;
  for (const Variable& output : spec_.outputs) {
    const View view = bind(output, "output", offset, per_item ? count_ : 1);
    if (!view.writable()) bad_argument("the output '{}' is a view of const memory", output.name);
    if (per_item && spec_.store.empty()) aligned &= suits_wide_access(view);
    offset += sizeof(void*);
  }
  put(offsetof(abi::Launch, aligned), aligned ? 1U : 0U);
}

void Call::bind_scalar(std::size_t offset, std::string_view name, Type type,
                       const Argument& argument) {
  if (argument.kind() == Kind::view) {
    check_single(name, argument.view(), type);
    put(offset, argument.view().data());
  } else {
    convert(name, argument, type, &bytes_[offset + ParameterLayout::value_offset(type)]);
  }
}

void Call::bind_params() {
  for (std::size_t k = 0; k < spec_.params.size(); ++k) {
    const Variable& param = spec_.params[k];
    if (is_pointer(param.type)) {
      bind_pointer(program_.layout.params[k], param);
    } else {
      bind_scalar(program_.layout.params[k], param.name, param.type, require(param, "param"));
    }
  }
}

void Call::bind_init() {
  const std::size_t offset = program_.layout.init;
  const auto use = [&](abi::InitUse when) { put(offsetof(abi::Launch, init_use), when); };
  if (const Argument* const init = find("init")) {
    bind_scalar(offset, "init", spec_.type, *init);
    use(abi::InitUse::always);
    return;
  }
  const bool may_be_empty = !spec_.primitive->result_per_item && (count_ == 0 || count_on_device_);
  if (!spec_.exclusive && !may_be_empty) return;
  if (spec_.built_in == nullptr) {
    bad_argument("a custom operator has no known identity, so {} needs 'init'",
                 spec_.exclusive    ? "an exclusive scan"
                 : count_on_device_ ? "a reduce whose count is on the device, and may be 0,"
                                    : "a reduce of no items");
  }
  spec_.built_in->write_identity(spec_.type,
                                 &bytes_[offset + ParameterLayout::value_offset(spec_.type)]);
  use(spec_.exclusive ? abi::InitUse::always : abi::InitUse::when_empty);
}

void Call::check_memory(Scratch scratch) const {
  const bool per_item = spec_.primitive->result_per_item;
  const auto span_of = [&](std::string_view name, std::int64_t items) -> Span {
    const Argument* const argument = find(name);
    if (argument == nullptr || argument->kind() != Kind::view) return {name, 0, 0};
    const View view = argument->view();
    return {name, address(view.data()),
            std::min(view.count(), static_cast<std::size_t>(items)) * view.type().size()};
  };

  Span workspace{"scratch", address(scratch.data), 0};
  if (scratch.data != nullptr || scratch.bytes != 0) {
    workspace.bytes = program_.scratch_bytes(count_);
    if (scratch.data == nullptr) bad_argument("'scratch' is a null pointer with a size");
    if (scratch.bytes < workspace.bytes) {
      bad_argument("'scratch' is too short: it has {} bytes, and {} items need {}", scratch.bytes,
                   count_, workspace.bytes);
    }
    for (const auto list : lists_) {
      for (const NamedArgument& given : list)
        require_apart(workspace, span_of(given.name, max_count));
    }
  }

  for (const Variable& output : spec_.outputs) {
    const Span written = span_of(output.name, per_item ? count_ : 1);
    for (const Variable& input : spec_.inputs) {
      const Span read = span_of(input.name, count_);
      if (read.begin == written.begin && (!per_item || read.bytes == written.bytes)) continue;
      require_apart(read, written,
                    " partly; in place, both start at one address and have items of one size");
    }
    for (const Variable& other : std::span(spec_.outputs.data(), &output)) {
      require_apart(span_of(other.name, per_item ? count_ : 1), written);
    }
    // Every block reads these, while `init` is read once and before any result is written.
    require_apart(span_of("count", 1), written);
    for (const Variable& param : spec_.params) {
      if (!is_pointer(param.type)) require_apart(span_of(param.name, 1), written);
    }
  }
}

}  // namespace primjit::detail
