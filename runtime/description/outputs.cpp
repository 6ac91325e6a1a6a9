#include "runtime/description/outputs.hpp"

#include <algorithm>

#include "runtime/description/primitive.hpp"

namespace primjit::detail {
namespace {

bool is_count_of_results(const ArgumentSlot& slot) { return slot.info->counts_results; }
bool takes_a_part(const ArgumentSlot& slot) { return slot.info->takes_a_part; }
bool holds_results(const ArgumentSlot& slot) {
  return slot.info->is_output() && !takes_a_part(slot) && !is_count_of_results(slot);
}

bool has_any(const CommonSpec& spec, const NamedArguments& args,
             bool (*matches)(const ArgumentSlot&)) {
  return std::ranges::any_of(spec.arguments, [&](const ArgumentSlot& slot) {
    return matches(slot) && args.has(slot.name);
  });
}

}  // namespace

void Outputs::check_inputs(Arguments given) const {
  const NamedArguments named(given, {});
  shapes_.check_inputs(named);
  std::vector<NamedArgument> on_host;
  for (const ArgumentSlot& slot : spec_->arguments) {
    if (slot.info->check_values == nullptr || !named.has(slot.name)) continue;
    const std::optional<View> view = arrays_.on_host(slot, false);
    if (!view) return;
    on_host.push_back({slot.name, *view});
  }
  if (!on_host.empty()) settled(on_host, given).check_values(false);
}

void Outputs::check_output(const ArgumentSlot& output, PerAxis shape, Arguments given) const {
  if (shape.size() > 1) shapes_.check_output(output, shape, settled({}, given));
}

void Outputs::choose_results(Arguments given) {
  const NamedArguments named(given, {});
  returns_count_ = std::ranges::any_of(spec_->arguments, takes_a_part) ||
                   std::ranges::none_of(spec_->arguments, holds_results);
  // A caller who takes the count of results does not want to wait for it.
  trims_ =
      std::ranges::any_of(spec_->arguments, [&](const auto& slot) { return is_cut(slot); }) &&
      (use_ == Use::printed || (!returns_count_ && !has_any(*spec_, named, is_count_of_results)));
}

void Outputs::make(Arguments given) {
  choose_results(given);
  const NamedArguments named(given, {});
  std::vector<NamedArgument> on_host;
  std::optional<RunArguments> args;
  for (const ArgumentSlot& slot : spec_->arguments) {
    if (!is_missing(slot, named)) continue;
    if (slot.info->room != nullptr && on_host.empty()) {
      on_host = fetch(named, [](const ArgumentInfo& info) { return info.holds == Holds::extents; });
      args.reset();
    }
    if (!args) args.emplace(settled(on_host, given));
    arrays_.make(slot, shapes_.of(slot, *args), may_stay_unwritten(*slot.info, *args));
  }
}

void Outputs::trim(Arguments all) const {
  if (!trims_) return;
  const std::vector<NamedArgument> on_host = fetch({all, {}}, [](const ArgumentInfo& info) {
    return info.counts_results || (info.is_output() && info.length == one_in_all);
  });
  const RunArguments args = settled(on_host, all);
  for (const ArgumentSlot& slot : spec_->arguments) {
    if (!is_cut(slot) || !args.has(slot.name)) continue;
    const std::int64_t filled = std::min(slot.info->filled(args), args.length(slot.name));
    // A single result that is there keeps its shape.
    if (slot.info->is_trimmed() || filled == 0)
      arrays_.trim(slot, static_cast<std::size_t>(filled));
  }
}

bool Outputs::is_result(const ArgumentSlot& slot) const {
  return is_count_of_results(slot) ? returns_count_ : holds_results(slot);
}

std::vector<NamedArgument> Outputs::fetch(const NamedArguments& given,
                                          bool (*wanted)(const ArgumentInfo&)) const {
  std::vector<NamedArgument> on_host;
  for (const ArgumentSlot& slot : spec_->arguments) {
    if (!wanted(*slot.info) || !given.has(slot.name)) continue;
    if (const auto view = arrays_.on_host(slot, true)) on_host.push_back({slot.name, *view});
  }
  return on_host;
}

RunArguments Outputs::settled(Arguments on_host, Arguments others) const {
  const Spec& spec = spec_.primitive();
  if (ShapedArguments::are_needed(spec, {others, {}}))
    others = shaped_.emplace(spec, NamedArguments(others, {})).flat();
  RunArguments args(spec, on_host, others);
  args.settle();
  // The description will read these as the type that the request gives them.
  for (const NamedArgument& read : on_host)
    args.array(*std::ranges::find(spec_->arguments, read.name, &ArgumentSlot::name));
  return args;
}

bool Outputs::is_cut(const ArgumentSlot& slot) const {
  return use_ == Use::printed ? slot.info->filled != nullptr : slot.info->is_trimmed();
}

bool Outputs::is_missing(const ArgumentSlot& slot, const NamedArguments& given) const {
  const ArgumentInfo& info = *slot.info;
  if (!info.is_output() || given.has(slot.name)) return false;
  if (info.counts_results) return trims_ || returns_count_ || use_ == Use::printed;
  if (info.takes_a_part) return arrays_.asks_for(slot);
  return info.addresses_unless.empty() || given.has(info.addresses_unless);
}

/// Whether the run may leave a part of the output unwritten, which the caller would then see.
bool Outputs::may_stay_unwritten(const ArgumentInfo& output, const RunArguments& args) const {
  const Spec& spec = args.spec();
  if (output.may_have_gaps || (output.role == Role::outputs && !spec.store_fills_outputs) ||
      (args.count_on_device() && output.length != one_in_all)) {
    return true;
  }
  if (output.filled != nullptr) {
    // An output that is not trimmed is still whole if it holds all the parts.
    const bool whole = returns_count_ && !has_any(spec, args, takes_a_part);
    return !output.is_trimmed() || !(trims_ || whole);
  }
  // Items may be in no segment, and a segment may have too few for its results.
  return takes_segments(spec) && !is_per_segment(output, spec) &&
         (args.has("offsets") || !output.is_per_item());
}

}  // namespace primjit::detail
