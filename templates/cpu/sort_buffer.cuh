// A tile of a sort, small enough to stay in a core's own cache.
#pragma once

#include <primjit/job/sort_pass.cuh>

namespace primjit::cpu {

template <class Job>
class SortBuffer {
  using Pass = SortPass<Job>;
  using Key = typename Pass::Key;
  using Cargo = typename Pass::Cargo;

 public:
  PJ_INLINE Key* keys() { return reinterpret_cast<Key*>(keys_); }
  PJ_INLINE Cargo* cargo() { return reinterpret_cast<Cargo*>(cargo_); }

  PJ_INLINE void load(const Job& job, i64 first, int count) {
    const Pass pass(job);
    for (int p = 0; p < count; ++p) keys()[p] = job.load(first + p);
    if (!pass.moves_cargo()) return;
    for (int p = 0; p < count; ++p) cargo()[p] = pass.cargo(first + p);
  }

  /// Writes each item from `begin` to `end` at its position plus `shift`.
  PJ_INLINE void store(const Pass& pass, int begin, int end, i64 shift) {
    for (i64 p = begin; p < end; ++p) pass.put_key(shift + p, keys()[p]);
    if (!pass.moves_cargo()) return;
    for (i64 p = begin; p < end; ++p) pass.put_cargo(shift + p, cargo()[p]);
  }

 private:
  // Bytes, so that no constructor of the user's runs.
  alignas(64) u8 keys_[Job::items * sizeof(Key)];
  alignas(64) u8 cargo_[Pass::has_cargo ? Job::items * sizeof(Cargo) : 1];
};

}  // namespace primjit::cpu
