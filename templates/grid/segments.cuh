// Where a job's segments lie, in each of the forms that its arguments can give.
#pragma once

#include <primjit/grid/job.cuh>

namespace primjit {

/// The items at `begin`, `begin + stride` and so on. All `size` of them exist.
struct Segment {
  i64 begin;
  i64 size;
  i64 stride;

  PJ_INLINE i64 index(i64 position) const { return begin + position * stride; }
};

/// Offsets are clamped to the items, and a segment that ends before it begins is empty. Malformed
/// offsets can therefore make segments overlap, but cannot lead outside the arrays.
///
/// A kernel that will never meet one of the forms can say so, and then has no code for it.
template <class Job, bool BySize = true, bool ByOffsets = true, bool WithEnds = true>
class Segments {
 public:
  PJ_INLINE explicit Segments(const Job& job) : job_(job) {}

  PJ_INLINE bool by_offsets() const {
    return !BySize || (ByOffsets && job_.arguments.segment_size == 0);
  }
  /// Without them, each segment by offsets ends where the next begins.
  PJ_INLINE bool has_ends() const { return WithEnds && job_.arguments.ends.data != nullptr; }
  PJ_INLINE i64 stride() const {
    return BySize && job_.arguments.segment_stride > 1 ? job_.arguments.segment_stride : 1;
  }

  /// Entry `s` of `offsets`, clamped.
  PJ_INLINE i64 offset(i64 s) const { return clamped(job_.arguments.offsets[s]); }

  /// Segment `s` of a job whose stride is 1. `s` must be below the host's `SegmentShape::count`.
  PJ_INLINE Segment row(i64 s) const { return by_offsets() ? row_by_offsets(s) : row_by_size(s); }

  PJ_INLINE Segment row_by_size(i64 s) const {
    return {s * job_.arguments.segment_size, job_.arguments.segment_size, 1};
  }
  PJ_INLINE Segment row_by_offsets(i64 s) const {
    const i64 begin = offset(s);
    const auto* const ends =
        has_ends() ? job_.arguments.ends.data : job_.arguments.offsets.data + 1;
    const i64 end = lesser<i64>(ends[s], job_.size());
    return {begin, (end < begin ? begin : end) - begin, 1};
  }

  /// The same for any stride, at the price of a division. Segments are numbered as the items of an
  /// array of shape [outer, stride].
  PJ_INLINE Segment operator[](i64 s) const {
    const i64 step = stride();
    if (step == 1) return row(s);
    const i64 size = job_.arguments.segment_size;
    const auto slab = static_cast<i64>(static_cast<u64>(s) / static_cast<u64>(step));
    return {s + slab * step * (size - 1), size, step};
  }

 private:
  PJ_INLINE i64 clamped(i64 index) const { return index < 0 ? 0 : lesser(index, job_.size()); }

  const Job& job_;
};

}  // namespace primjit
