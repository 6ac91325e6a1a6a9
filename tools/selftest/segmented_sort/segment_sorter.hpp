// Compares the segmented sorts and top-k with a `std::stable_sort` of each segment.
#pragma once

#include "runtime/backends/registry.hpp"
#include "tools/selftest/segment_layouts.hpp"
#include "tools/selftest/sort/sort_keys.hpp"

namespace primjit::conformance::sorts {

/// One run of a plan, but for its segments.
struct SegmentTrial {
  std::size_t k = 0;
  Data data = Data::random;
  BitRange bits{};
  /// `out` is `in`, and `values_out` is `values`.
  bool in_place = false;
  /// The count is on the device, and the arrays are longer by this.
  std::size_t spare = 0;
  /// Whether `values_out` and `index` are given.
  bool extras = true;
  /// The results mean nothing, but nothing else may be written.
  bool malformed = false;
};

/// Runs one request, whose keys are its input `in`, on many inputs. Two of its params are special:
/// `where` gets each item's `pj_segment << 20 | pj_position`, and `mask` the member of that name.
class SegmentSorter {
 public:
  template <class R>
  SegmentSorter(Context& context, const R& request, Rank rank = {})
      : context_(context),
        plan_(context.device.plan(request)),
        plain_(std::is_same_v<R, TopK>),
        top_(plain_ || std::is_same_v<R, SegmentedTopK>),
        argsort_(std::is_same_v<R, SegmentedArgsort>),
        overwrites_(request.overwrite_input),
        keys_{request.type, request.descending, std::move(rank)},
        value_(argsort_ ? Type{} : request.value_type),
        result_(argsort_ ? request.value_type : request.type),
        params_(request.params) {
    if constexpr (!std::is_same_v<R, TopK>) offset_ = request.offset_type == i32 ? i32 : i64;
  }

  std::size_t tile() const {
    const Binary binary = plan_.binary();
    return static_cast<std::size_t>(binary.block_size()) *
           static_cast<std::size_t>(binary.items_per_thread());
  }

  /// For a plain top-k.
  void check(std::size_t count, const SegmentTrial& trial) {
    check({fmt::format("{} items", count), count, {0, static_cast<std::int64_t>(count)}}, trial);
  }

  void check(const SegmentLayout& layout, const SegmentTrial& trial = {}) {
    const Device& device = context_.device;
    const std::size_t length = layout.count + trial.spare;
    const std::size_t width = plain_ ? std::min(trial.k, length) : trial.k;
    const std::size_t places = top_ ? layout.segments() * width : length;
    const bool pairs = value_ != Type{};
    const Type value = pairs ? value_ : u8;
    const std::string keys = keys_.make(context_.random, length, trial.data);
    const std::string values = noise(context_.random, pairs ? length * value.size() : 0);

    const std::size_t offset = context_.random() % 4 == 0 ? 1 : 0;
    Guarded in(device, keys_.type, length, offset);
    Guarded payload(device, value, pairs ? length : 0, offset);
    in.write(keys);
    payload.write(values);
    const Guarded own_out(device, result_, places, offset);
    const Guarded own_payload(device, value, pairs ? places : 0, offset);
    const Guarded index(device, i64, top_ ? places : 0, offset);
    const Guarded& out = trial.in_place ? in : own_out;
    const Guarded& payload_out = trial.in_place ? payload : own_payload;

    // What is not a result must stay as it is, but for the indices.
    std::string want_out = out.read();
    std::string want_payload = payload_out.read();
    std::vector<std::int64_t> want_index(index.view().count(), -1);
    std::vector<std::int64_t> where(length);
    for (std::size_t s = 0; s < layout.segments() && !trial.malformed; ++s) {
      const std::vector<std::size_t> at = layout.indices(s);
      const std::vector<std::size_t> order = order_of(s, permuted(keys, keys_.type, at), trial);
      for (std::size_t p = 0; p < at.size(); ++p) {
        where[at[p]] = static_cast<std::int64_t>(s << 20 | p);
        if (top_ && p >= width) continue;
        const std::size_t stride = layout.stride;
        const std::size_t to = top_ ? (s / stride * width + p) * stride + s % stride : at[p];
        const char* const result = argsort_ ? reinterpret_cast<const char*>(&order[p])
                                            : &keys[at[order[p]] * result_.size()];
        std::memcpy(&want_out[to * result_.size()], result, result_.size());
        if (top_) want_index[to] = static_cast<std::int64_t>(order[p]);
        if (pairs && trial.extras) {
          values.copy(&want_payload[to * value.size()], value.size(), at[order[p]] * value.size());
        }
      }
    }

    const Buffer places_of = device.upload(where);
    const Buffer count = device.upload(std::vector<std::uint64_t>{layout.count});
    std::vector<NamedArgument> arguments{{"in", in.view()}, {"out", out.view()}};
    for (const Variable& param : params_) {
      arguments.push_back(
          {param.name, param.name == "mask" ? Argument(mask) : Argument(places_of)});
    }
    if (pairs) arguments.push_back({"values", payload.view()});
    if (pairs && trial.extras) arguments.push_back({"values_out", payload_out.view()});
    if (top_) arguments.push_back({"k", trial.k});
    if (top_ && trial.extras) arguments.push_back({"index", index.view()});
    if (trial.spare != 0) arguments.push_back({"count", count});
    if (trial.bits) {
      arguments.insert(arguments.end(),
                       {{"begin_bit", trial.bits->first}, {"end_bit", trial.bits->second}});
    }
    run(layout, std::move(arguments), {.count = length, .k = trial.k});

    const bool kept = in.read() == keys && payload.read() == values;
    expect(kept || overwrites_ || trial.in_place, "the inputs stay as they were");
    const auto compare = [&](const Guarded& actual, const void* wanted, std::string_view name) {
      const std::string bytes = actual.read();
      const View view = actual.view();
      if (trial.malformed) return;
      expect_same({bytes.data(), view.count(), view.type()}, {wanted, view.count(), view.type()},
                  fmt::format("{} of {}, k {}, data {}", name, layout.name, trial.k,
                              static_cast<int>(trial.data)));
    };
    compare(out, want_out.data(), "out");
    compare(payload_out, want_payload.data(), "values_out");
    if (trial.extras) compare(index, want_index.data(), "index");
  }

  /// As `check`. A simulator must also pass this `PJ_REACHED`.
  template <class Layout>
  void check_path(const char* path, const Layout& layout, const SegmentTrial& trial = {}) {
    const std::uint64_t before = detail::times_reached(path);
    check(layout, trial);
    expect(context_.device.target().family() != Target::Family::sim ||
               detail::times_reached(path) > before,
           fmt::format("reaches '{}'", path));
  }

  /// Offsets that make segments of several tiles overlap, and some that are no indices at all.
  void survive_offsets(std::size_t k = 0) {
    const auto count = static_cast<std::int64_t>(7 * tile());
    const auto any = [&](std::size_t) { return context_.random() % (9 * tile()) - tile(); };
    const std::vector<std::int64_t> twice{0,     count / 2, 9,    count / 4, count - count / 6,
                                          count, 0,         count};
    for (const auto& offsets : {twice, generate<std::int64_t>(40, any)}) {
      check({.name = "malformed", .count = 7 * tile(), .offsets = offsets, .malformed = true},
            {.k = k, .malformed = true});
    }
  }

  std::uint32_t mask = 0;
  /// Whether `compare` turns the order round in segments with odd numbers.
  bool alternates = false;

 private:
  std::vector<std::size_t> order_of(std::size_t segment, const std::string& keys,
                                    const SegmentTrial& trial) const {
    Keys own = keys_;
    if (alternates && segment % 2 == 1) own.descending = !own.descending;
    return own.order_of(keys, keys.size() / own.type.size(), trial.bits);
  }

  void run(SegmentLayout layout, std::vector<NamedArgument> arguments, Extent extent) const {
    if (!plain_) {
      layout.count = extent.count;
      layout.run(context_.device, plan_, std::move(arguments), offset_);
      return;
    }
    const Guarded scratch(context_.device, u8, plan_.scratch_bytes(extent), 1);
    plan_.run_named(arguments, {scratch.view().data(), scratch.view().count()});
    scratch.read();
  }

  Context& context_;
  AnyPlan plan_;
  bool plain_;
  bool top_;
  bool argsort_;
  bool overwrites_;
  Keys keys_;
  /// Of `values`, if there are any.
  Type value_;
  Type result_;
  Type offset_;
  std::vector<Variable> params_;
};

inline SegmentLayout axis_layout(std::size_t outer, std::size_t size, std::size_t stride) {
  return {.name = fmt::format("[{}, {}, {}]", outer, size, stride),
          .count = outer * size * stride,
          .size = size,
          .stride = stride};
}

/// Long segments that need 1, 2 and 3 merge passes, among short ones.
inline SegmentLayout long_and_short(std::size_t tile) {
  const std::array<std::size_t, 8> sizes{5, 3 * tile, 0, tile + 1, tile, 1, 4 * tile + 7, tile / 2};
  return ragged_layout("long and short", sizes.size(), [&](std::size_t s) { return sizes[s]; });
}

inline constexpr std::array other_data{Data::sorted, Data::reversed, Data::constant, Data::skewed};

}  // namespace primjit::conformance::sorts
