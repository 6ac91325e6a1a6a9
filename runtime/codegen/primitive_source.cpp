// Writes the source of a primitive's request: the user's types and expressions, the struct of
// arguments, and a kernel for each of the primitive's templates. `primjit compile --emit source`
// prints the result, and templates/grid/job.cuh is what the templates see of it.
#include <fmt/ranges.h>

#include <algorithm>

#include "runtime/codegen/parameter_layout.hpp"
#include "runtime/codegen/source_writer.hpp"
#include "runtime/description/inits.hpp"
#include "runtime/description/math_calls.hpp"
#include "runtime/description/primitive.hpp"
#include "runtime/types/types.hpp"
#include "runtime/user_code/tokens.hpp"

namespace primjit::detail {
namespace {

class PrimitiveWriter : SourceWriter {
 public:
  PrimitiveWriter(const Spec& spec, const Target& target, const Tuning& tuning,
                  const Translation& translation)
      : SourceWriter(spec, translation),
        spec_(spec),
        target_(target),
        tuning_(tuning),
        value_(spec.type.name()) {}

  std::string write() && {
    include_platform(target_.family());
    line("#include <primjit/primitives/{}_{}.cuh>", templates(), side());
    if (on_cpu() && spec_.has_strided_inputs()) {
      line("#include <primjit/grid/window_cpu.cuh>");
    } else if (!spec_.strided.empty() || !spec_.inits.empty()) {
      line("#include <primjit/grid/strided.cuh>");
    }
    if (spec_.built_in != nullptr) line("#include <primjit/thread/operators.cuh>");
    if (spec_.half_type != Type{}) line("#include <primjit/lang/half.cuh>");
    const bool has_results =
        !spec_.code("load").empty() || (spec_.built_in == nullptr && !spec_.code("op").empty());
    if (rewrites_results() && has_results) line("#include <primjit/lang/casts.cuh>");
    include_language();
    plain_structs();
    // Before the user's macros, which may have any name that does not start with `pj_`.
    policy();
    users_declarations();
    for (const std::string& name : translation_.renamed) line("#undef {}", name);
    line("\nusing pj_Value = {};", value_);
    for (const Type type : spec_.structs) {
      if (holds_bool(type)) bools_of(type);
    }
    code();
    if (!spec_.inits.empty()) inits();
    parameters();
    const bool in_parts = tuning_.parts() > 1;
    for (const KernelShape& shape : kernel_shapes(spec_, tuning_)) {
      if (in_parts) line("\n#if !defined(PJ_PART) || PJ_PART == {}", shape.part);
      kernel(shape);
      if (in_parts) line("#endif");
    }
    return take_text();
  }

 private:
  bool on_cpu() const { return target_.family() == Target::Family::cpu; }
  /// The portable sum has files of its own, so that no other reduce parses them.
  std::string_view templates() const {
    const bool pairwise = spec_.primitive->has_portable_sum &&
                          spec_.determinism == Determinism::portable && spec_.may_round();
    return pairwise ? "reduce/pairwise_sum" : spec_.primitive->templates;
  }
  /// The suffix of the templates' file, and their namespace.
  std::string_view side() const { return on_cpu() ? "cpu" : "gpu"; }

  /// The other compilers saturate by themselves.
  bool rewrites_results() const {
    return target_.family() == Target::Family::cuda && is_integer(spec_.type);
  }

  void function(std::string_view result, std::string_view field, std::string_view parameters) {
    line("  PJ_INLINE {} pj_{}({}) const {{{}", result, field, parameters,
         is_statements(spec_.texts.at(field)) ? "" : " return");
    users_text(field, ";}", rewrites_results() && result != "bool" ? "pj_Value" : "");
  }

  /// Tells `primjit::canonical` where a struct has its `bool`s.
  void bools_of(Type type) {
    line("template <> struct primjit::Bools<::{}> {{", type.name());
    line("  PJ_INLINE static void normalize(u8* pj_bytes) {{");
    for (const Field& field : type.fields()) {
      if (!holds_bool(field.type)) continue;
      line("    primjit::normalize_bools<{}{}>(pj_bytes + {}, {});",
           field.type == boolean ? "" : "::", field.type.name(), field.offset.value_or(0),
           std::max<std::size_t>(field.count, 1));
    }
    line("  }}\n}};");
  }

  static std::string_view cast_to(Type type) {
    return is_integer(type) ? "primjit::convert" : "static_cast";
  }

  /// As `primjit::Stored`.
  static Type stored(Type type) { return type == boolean ? u8 : type; }

  std::string built_in_call() const {
    const auto call = [&](std::string_view member) {
      return fmt::format("primjit::operators::{0}(a{1}, b{1})", spec_.built_in->function, member);
    };
    if (spec_.type.fields().empty()) return call("");
    std::string components;
    for (const Field& field : spec_.type.fields()) components += call("." + field.name) + ", ";
    return "{" + components + "}";
  }

  /// Reads back what the outputs hold at an index: the item, or else each one of its members.
  void stored_item() {
    const std::vector<Type>& parts = spec_.output_parts;
    std::vector<std::string> values;
    for (std::size_t k = 0; k < parts.size(); ++k) {
      const auto& [name, type] = spec_.outputs[k];
      values.push_back(
          fmt::format("{}<{}>(primjit::canonical<{}>(reinterpret_cast<const {}&>({}[i])))",
                      cast_to(parts[k]), parts[k].name(), type.name(), stored(type).name(), name));
    }
    const std::string list = fmt::format("{}", fmt::join(values, ", "));
    line("  PJ_INLINE {} pj_stored(i64 i) const {{ return {}; }}", value_,
         parts[0] == spec_.type ? list : "{" + list + "}");
  }

  /// The expressions as member functions, and what they can see as data members.
  void code() {
    line("\nstruct pj_Code {{\n  const i64 n;");
    for (const auto& [name, type] : spec_.outputs) {
      if (spec_.is_strided(name)) {
        line("  const primjit::StridedArray<{}>& {};", type.name(), name);
      } else {
        line("  {}* const {};", type.name(), name);
      }
    }
    for (const auto& [name, type] : spec_.params) line("  {} const {};", type.name(), name);
    if (spec_.primitive->segments != nullptr) line("  i64 pj_segment = 0, pj_position = 0;");
    line("");

    const bool halves = spec_.half_type != Type{};
    const std::string_view item = halves ? spec_.half_type.name() : value_;
    std::string row;
    for (const auto& [name, type] : spec_.inputs) row += fmt::format(", {} {}", type.name(), name);
    if (!spec_.code("load").empty()) {
      function(item, "load", "i64 i" + row);
    } else if (!spec_.inputs.empty()) {
      line("  PJ_INLINE {0} pj_load(i64 i{1}) const {{ return {3}<{0}>({2}); }}", item, row,
           spec_.inputs[0].name, cast_to(spec_.type));
    }

    const std::string operands = fmt::format("{0} a, {0} b", value_);
    if (spec_.built_in != nullptr) {
      line("  PJ_INLINE {} pj_op({}) const {{ return {}; }}", value_, operands, built_in_call());
    } else if (spec_.primitive->folds) {
      function(value_, "op", operands);
    }
    for (const FieldInfo& field : field_table) {
      using enum FieldInfo::Test;
      if (field.test == none || spec_.texts.at(field.name).empty()) continue;
      const Type compared = field.test == two_keys ? spec_.type_of("key_type") : spec_.type;
      function("bool", field.name,
               field.test == one_item ? fmt::format("i64 i, {} v{}", value_, row)
                                      : fmt::format("const {0}& a, const {0}& b", compared.name()));
    }

    // As in NumPy, a run of NaTs is one run.
    if (const Type key = spec_.type_of("key_type"); is_time(key) && spec_.code("equal").empty())
      line("  PJ_INLINE bool pj_equal({0} a, {0} b) const {{ return a.count == b.count; }}",
           key.name());
    if (!spec_.output_parts.empty()) stored_item();

    if (!spec_.code("store").empty() || !spec_.outputs.empty()) {
      line("  PJ_INLINE void pj_store(i64 i, {} v{}) const {{",
           halves && !spec_.code("store").empty() ? item : spec_.result.name(),
           spec_.primitive->store_sees_inputs ? row : "");
    }
    if (!spec_.code("store").empty()) {
      users_text("store", ";}");
    } else if (!spec_.outputs.empty()) {
      const auto& [name, type] = spec_.outputs[0];
      line("    {}[i] = {}<{}>(v);\n  }}", name, cast_to(type), type.name());
      if (spec_.is_strided(name)) {
        line("  PJ_INLINE auto* pj_strided_output() const {{ return {}.data; }}", name);
      } else {
        line("  PJ_INLINE auto* pj_output() const {{ return {}; }}", name);
      }
    }
    line("}};");
  }

  /// The type of the argument `init`, which puts an item together from the request's `inits`.
  void inits() {
    line("\nstruct pj_Init {{");
    for (std::size_t k = 0; k < spec_.inits.size(); ++k)
      line("  alignas(16) primjit::SegmentScalar<{}> pj_{};", spec_.inits[k].type.name(), k);
    line("  PJ_INLINE pj_Value get(i64 pj_segment = 0) const {{\n    pj_Value pj_item{{}};");
    std::size_t k = 0;
    for (const auto& [path, type] : init_members(spec_)) {
      line("    pj_item{} = {}<{}>(pj_{}.get(pj_segment));", path, cast_to(type), type.name(), k++);
    }
    line("    return pj_item;\n  }}\n}};");
  }

  /// Whether a run may walk the items in another order. A scan that does has to scatter its
  /// results, so one with contiguous outputs is spared the code for it.
  bool reorders() const {
    const bool scatters = spec_.outputs.empty() || spec_.has_strided_outputs();
    return spec_.primitive->reduces() || (spec_.primitive->takes_segment_form && scatters);
  }

  void policy() {
    line("\nstruct pj_Arguments;");
    line("template <int Threads, int Items, class T, class R, class K, class P>");
    line("struct pj_Policy : primjit::SharedFields {{\n  using Arguments = pj_Arguments;");
    line("  using Value = T;\n  using Result = R;\n  using Key = K;\n  using PairValue = P;");
    line("  using Offset = {};", spec_.type_of("offset_type").name());
    line("  static constexpr int threads = Threads, items = Items;");
    line("  static constexpr int chunk_items = {}, back_off_ns = {};", tuning_.chunk_items,
         tuning_.back_off_ns);
    if (const auto& [type, members] = tuning_.family; !type.empty())
      line("  static constexpr primjit::abi::{} tuning{{{}}};", type, fmt::join(members, ", "));
    line("  static constexpr auto built_in = primjit::BuiltIn::{};",
         spec_.built_in != nullptr ? spec_.built_in->function : "none");
    // Only the primitive's own fields, so that a new field leaves the keys of the others alone.
    for (const FieldInfo* field : spec_.kind.fields()) {
      if (field->host_only || field->member.index() != 0) continue;
      spec_.visit(*field, [&]<class T>(const T& value) {
        if constexpr (std::is_integral_v<T>)
          line("  static constexpr auto {} = {};", field->name, value);
      });
    }
    if (!spec_.strided.empty()) {
      line("  static constexpr bool strided = true, has_strided_inputs = {}, reorders = {};",
           spec_.has_strided_inputs(), reorders());
    }
    if (on_cpu() && calls_math(spec_)) line("  static constexpr bool calls_math = true;");
    line("  static constexpr bool reproducible = {};",
         spec_.primitive->folds && spec_.determinism != Determinism::none && spec_.may_round());
    line("  static constexpr bool store_sees_inputs = {};\n}};",
         spec_.primitive->store_sees_inputs);
  }

  static std::string member_type(Role role, Type type, bool strided = false) {
    if (strided) {
      return fmt::format("primjit::StridedArray<{}{}>", role == Role::input ? "const " : "",
                         type.name());
    }
    switch (role) {
      case Role::outputs:
        return fmt::format("{}*", type.name());
      case Role::input:
        return fmt::format("primjit::Array<const {}>", type.name());
      case Role::output:
        return fmt::format("primjit::Array<{}>", type.name());
      case Role::scalar:
        return fmt::format("primjit::Scalar<{}>", type.name());
      default:
        return std::string(type.name());
    }
  }

  void parameters() {
    const ParameterLayout layout(spec_);
    std::string members;
    std::vector<std::pair<std::string_view, std::size_t>> offsets{{"pj_inputs", layout.inputs}};
    const auto add = [&](std::string_view type, std::string_view name, std::size_t offset) {
      members += fmt::format("  {} {};\n", type, name);
      offsets.emplace_back(name, offset);
    };
    for (std::size_t k = 0; k < spec_.arguments.size(); ++k) {
      const auto& [name, type, info] = spec_.arguments[k];
      if (info->role == Role::inputs || info->role == Role::count) continue;
      if (info == &init_of_segments) {
        line("#undef init");
        if (layout.arguments[k] == layout.init) add("pj_Init", "init", layout.init);
        continue;
      }
      // The user's text, which is all above, may have a macro of this name.
      if (info->role != Role::outputs) line("#undef {}", name);
      // Templates read inputs as `Stored` items, but for a histogram's edges and weights, whose
      // types they take from here. No code looks at the values that go with keys, so they are
      // written as they were read.
      const bool as_bytes = (info->role == Role::input && name != "edges" && name != "weights") ||
                            info->type == pair_value_type;
      const bool widened = info->role == Role::scalar && spec_.half_type != Type{};
      add(widened ? fmt::format("primjit::Scalar<{}, f32>", type.name())
                  : member_type(info->role, as_bytes ? stored(type) : type, spec_.is_strided(name)),
          name, layout.arguments[k]);
    }
    for (std::size_t k = 0; k < spec_.params.size(); ++k) {
      const auto& [name, type] = spec_.params[k];
      add(is_pointer(type) ? type.name() : member_type(Role::scalar, type), name, layout.params[k]);
    }
    if (layout.step != 0)
      add(fmt::format("primjit::abi::{}", spec_.primitive->step.name), "pj_step", layout.step);
    if (layout.walk != 0) add("primjit::abi::Walk", "pj_walk", layout.walk);
    if (const auto maps = std::ranges::count_if(
            spec_.inputs, [&](const Variable& input) { return spec_.is_strided(input.name); }))
      members += fmt::format("  primjit::abi::IndexMap pj_maps[{}];\n", maps);

    line("\n// Launch ABI {}\nstruct pj_Arguments {{", launch_abi_version);
    line("  primjit::abi::Launch pj_launch;\n  const void* pj_inputs[{}];",
         std::max<std::size_t>(spec_.inputs.size(), 1));
    line("{}}};\nstatic_assert(sizeof(pj_Arguments) == {});", members, layout.size);
    for (const auto& [name, offset] : offsets) assert_offset("pj_Arguments", name, offset);
  }

  void kernel(const KernelShape& shape) {
    std::string inputs;
    for (std::size_t k = 0, maps = 0; k < spec_.inputs.size(); ++k) {
      const auto& [name, type] = spec_.inputs[k];
      inputs += spec_.is_strided(name)
                    ? fmt::format(", primjit::StridedInput<{}, {}, {}>", k, type.name(), maps++)
                    : fmt::format(", primjit::Input<{}, {}>", k, type.name());
    }
    std::string visible = "primjit::item_count(pj_arguments.pj_launch)";
    for (const Variable& output : spec_.outputs) visible += ", pj_arguments." + output.name;
    for (const auto& [name, type] : spec_.params) {
      visible += fmt::format(", pj_arguments.{}{}", name, is_pointer(type) ? "" : ".get()");
    }
    line("\nPJ_KERNEL(pj_{}, {}, pj_Arguments) {{", shape.name, shape.threads);
    // Even the count and the params may be what the previous kernel writes.
    if (tuning_.dependent_launch) line("  primjit::platform::follow_previous_launch();");
    line("  using pj_Shape = pj_Policy<{}, {}, pj_Value, {}, {}, {}>;", shape.threads, shape.items,
         spec_.result.name(), spec_.type_of("key_type").name(),
         spec_.type_of("value_type") == Type{} ? "primjit::Nothing"
                                               : stored(spec_.type_of("value_type")).name());
    line("  const primjit::Job<pj_Shape, pj_Code{}> pj_job{{", inputs);
    line("      {{}}, pj_arguments, pj_arguments.pj_launch, pj_arguments.pj_inputs,");
    line("      {{{}}}}};", visible);
    line("  primjit::{}::{}(pj_job{});\n}}", side(), shape.name, on_cpu() ? ", pj_block" : "");
    // `PJ_KERNEL` ends this, and the next one will again.
    if (target_.family() == Target::Family::hip) line("#pragma clang force_cuda_host_device begin");
  }

  const Spec& spec_;
  const Target& target_;
  const Tuning& tuning_;
  std::string_view value_;
};

}  // namespace

std::string primitive_source(const Spec& spec, const Target& target, const Tuning& tuning,
                             const Translation& translation) {
  return PrimitiveWriter(spec, target, tuning, translation).write();
}

}  // namespace primjit::detail
