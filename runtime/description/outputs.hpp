// The work around a run that Python and the command line do for their users: checking the inputs
// that are in host memory, making the outputs, and trimming them to their results. A C++ or C
// caller brings its own outputs, and has none of this.
#pragma once

#include "runtime/description/any_spec.hpp"
#include "runtime/description/shaped_arguments.hpp"

namespace primjit::detail {

/// What `Outputs` asks of a front end, which owns the memory.
class ArrayStore {
 public:
  ArrayStore(const ArrayStore&) = delete;
  ArrayStore& operator=(const ArrayStore&) = delete;

  /// Whether the user wants an output to be made that `ArgumentInfo::takes_a_part`.
  virtual bool asks_for(const ArgumentSlot& /*output*/) const { return false; }
  /// The items of an argument in host memory. Unless the caller `may_wait`, it may give nothing if
  /// only the run's device has them.
  virtual std::optional<View> on_host(const ArgumentSlot& array, bool may_wait) = 0;
  /// Adds an output to the run's arguments. Unless it is `zeroed`, it may hold anything.
  virtual void make(const ArgumentSlot& output, Shape shape, bool zeroed) = 0;
  /// Drops all but the first `count` items of an output.
  virtual void trim(const ArgumentSlot& output, std::size_t count) = 0;

 protected:
  ArrayStore() = default;
  ~ArrayStore() = default;
};

/// The outputs of one run. A user's kernel has none, so for that nothing happens. Each function
/// takes the run's arguments as they are when it is called.
class Outputs {
 public:
  using Arguments = std::span<const NamedArgument>;

  /// A function returns the results alone. A command prints the count of results as well, and since
  /// it waits for the run anyway, it trims every output, even a single item that was not found.
  enum class Use { returned, printed };

  Outputs(const AnySpec& spec, ArrayStore& arrays, Use use)
      : spec_(spec), arrays_(arrays), use_(use) {}

  /// It must be told of each input before anything else is called.
  OutputShapes& shapes() { return shapes_; }

  /// Throws if the inputs are malformed, as far as that shows without a wait for the device.
  void check_inputs(Arguments given) const;
  /// Throws if the caller's array for an output has several axes, and not those of the results.
  void check_output(const ArgumentSlot& output, PerAxis shape, Arguments given) const;
  /// Makes the results that are not given, and what trimming will read. `given` must stay valid
  /// while the store adds arguments.
  void make(Arguments given);
  /// The part of `make` that decides what is returned and trimmed, for a front end that knows
  /// already which outputs to make.
  void choose_results(Arguments given);
  /// After a run that `make` has prepared: trims the outputs whose length the data decides, which
  /// waits for the device. It does nothing if the caller gave the array for that length.
  void trim(Arguments all) const;

  /// After `make`: whether a call returns this output.
  bool is_result(const ArgumentSlot& slot) const;
  /// After `make`: whether `trim` will cut this output.
  bool will_trim(const ArgumentSlot& slot) const { return trims_ && is_cut(slot); }

 private:
  /// Views in host memory of the given arguments that are `wanted`, to stand before the others.
  std::vector<NamedArgument> fetch(const NamedArguments& given,
                                   bool (*wanted)(const ArgumentInfo&)) const;
  /// It is valid until the next call.
  RunArguments settled(Arguments on_host, Arguments others) const;
  bool is_cut(const ArgumentSlot& slot) const;
  bool is_missing(const ArgumentSlot& slot, const NamedArguments& given) const;
  bool may_stay_unwritten(const ArgumentInfo& output, const RunArguments& args) const;

  const AnySpec& spec_;
  ArrayStore& arrays_;
  Use use_;
  OutputShapes shapes_;
  mutable std::optional<ShapedArguments> shaped_;
  /// Whether the count of results is a result too, since the lengths of the others do not tell it.
  bool returns_count_ = false;
  bool trims_ = false;
};

}  // namespace primjit::detail
