#include "runtime/compilers/llvm/loops/frame.hpp"

#include <map>

#include "runtime/compilers/llvm/loops/prepare.hpp"

namespace primjit::detail::loops {
namespace {

/// The outermost loop that has `inside` and not `outside`, or null.
const Loop* loop_between(const Flow& flow, const BasicBlock* inside, const BasicBlock* outside) {
  const Loop* found = nullptr;
  for (const Loop* loop = flow.loops.getLoopFor(inside);
       loop != nullptr && !loop->contains(outside); loop = loop->getParentLoop()) {
    found = loop;
  }
  return found;
}

}  // namespace

Type* stored_type(Type* type) {
  if (!type->isIntegerTy()) return type;
  const std::uint64_t bits = PowerOf2Ceil(std::max(type->getIntegerBitWidth(), 8U));
  return Type::getIntNTy(type->getContext(), static_cast<unsigned>(bits));
}

Frame::Frame(const Flow& flow, const Regions& regions, const Strides& strides)
    : flow_(flow), regions_(regions) {
  std::vector<Lifetime> lifetimes;
  for (const Region& region : regions.all()) {
    for (BasicBlock* const block : region.blocks) {
      for (Instruction& value : *block) {
        if (auto* const variable = dyn_cast<AllocaInst>(&value)) {
          place_local(*variable);
        } else if (!strides.is_uniform(&value) && !strides.is_recomputed(&value)) {
          if (const auto lifetime = lifetime_of(value)) lifetimes.push_back(*lifetime);
        }
      }
    }
  }
  place_arrays(std::move(lifetimes));
}

/// Nothing if the value stays within its region.
std::optional<Frame::Lifetime> Frame::lifetime_of(const Instruction& value) const {
  const BasicBlock* const home = value.getParent();
  const unsigned own = regions_.of(home).position;
  Lifetime lifetime{&value, own, own};
  const bool comes_in = isa<PHINode>(value) && regions_.is_head(home);
  if (comes_in) {
    // The regions that lead to it store it, and so does the function for a whole loop.
    for (const BasicBlock* const from : predecessors(home)) {
      const Loop* const left = loop_between(flow_, from, home);
      const unsigned position = regions_.of(left != nullptr ? left->getHeader() : from).position;
      lifetime.first = std::min(lifetime.first, position);
      lifetime.last = std::max(lifetime.last, position);
    }
  }
  for (const Use& use : value.uses()) {
    const auto* const user = cast<Instruction>(use.getUser());
    const BasicBlock* block = user->getParent();
    if (only_returns(block)) continue;
    // The operands of these are needed on the way to them.
    if (const auto* const phi = dyn_cast<PHINode>(user)) block = phi->getIncomingBlock(use);
    if (is_wait(user)) block = block->getSinglePredecessor();
    lifetime.last = std::max(lifetime.last, regions_.of(block).position);
    // Each round of a loop needs it again. A trap is outside its loop, but in a region within.
    if (const Loop* const loop = loop_between(flow_, regions_.of(block).head(), home))
      lifetime.last = std::max(lifetime.last, regions_.of(loop->getLoopLatch()).position);
  }
  return comes_in || lifetime.last != own ? std::optional(lifetime) : std::nullopt;
}

/// Values of one size whose lifetimes do not meet share an array, which so stays in the cache.
void Frame::place_arrays(std::vector<Lifetime> lifetimes) {
  struct Array {
    std::size_t offset;
    unsigned last;
  };
  std::map<std::size_t, std::vector<Array>> by_size;
  stable_sort(lifetimes, [](const Lifetime& a, const Lifetime& b) { return a.first < b.first; });
  for (const Lifetime& lifetime : lifetimes) {
    const std::size_t size =
        flow_.function.getDataLayout().getTypeAllocSize(stored_type(lifetime.value->getType()));
    std::vector<Array>& arrays = by_size[size];
    auto array = find_if(arrays, [&](const Array& used) { return used.last < lifetime.first; });
    if (array == arrays.end()) {
      array = arrays.insert(array, {thread_bytes_, 0});
      thread_bytes_ += per_thread_bytes(size);
    }
    array->last = lifetime.last;
    arrays_[lifetime.value] = array->offset;
  }
}

void Frame::place_local(AllocaInst& variable) {
  if (regions_.all().size() == 1) return;
  if (const auto users = users_of(variable)) {
    if (users->empty()) return;
    const Region& region = regions_.of(users->front()->getParent());
    if (flow_.loops.getLoopFor(region.head()) == nullptr &&
        all_of(*users, [&](const Instruction* user) {
          return &regions_.of(user->getParent()) == &region &&
                 !(isa<PHINode>(user) && user->getParent() == region.head());
        })) {
      return;
    }
  }
  local_alignment_ = std::max(local_alignment_, variable.getAlign());
  local_bytes_ = alignTo(local_bytes_, variable.getAlign());
  locals_[&variable] = local_bytes_;
  local_bytes_ += variable.getAllocationSize(variable.getDataLayout())->getFixedValue();
}

std::size_t Frame::slot_of(const Value* value) {
  if (!has_slot(value)) {
    Type* const type = stored_type(value->getType());
    const DataLayout& layout = flow_.function.getDataLayout();
    slots_[value] = block_bytes_ = alignTo(block_bytes_, layout.getABITypeAlign(type));
    block_bytes_ += layout.getTypeAllocSize(type);
  }
  return slots_.lookup(value);
}

}  // namespace primjit::detail::loops
