// Gives a meaning to three things that C++ leaves undefined, and that users' data can cause:
//
// - A `bool` whose byte is neither 0 nor 1 is true.
// - An integer division by zero, or of the lowest integer by -1, stops the kernel with an error.
// - A float that is converted to an integer saturates. Clang does this itself when it is given
//   `-fno-strict-float-cast-overflow`, and the pass only makes that code fast.
#include <llvm/IR/ConstantRange.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <cmath>

#include <primjit/platform/fault_abi.cuh>
#include "runtime/compilers/llvm/passes.hpp"

namespace primjit::detail {
namespace {

/// Clang marks the load of a `bool` with the range [0, 2), and then uses only the lowest bit.
void accept_any_true_byte(llvm::LoadInst& load) {
  const llvm::MDNode* const range = load.getMetadata(llvm::LLVMContext::MD_range);
  if (range == nullptr || !load.getType()->isIntegerTy(8) ||
      llvm::getConstantRangeFromMetadata(*range) !=
          llvm::ConstantRange(llvm::APInt(8, 0), llvm::APInt(8, 2))) {
    return;
  }
  load.setMetadata(llvm::LLVMContext::MD_range, nullptr);
  llvm::IRBuilder<> at(load.getNextNode());
  llvm::Value* const truth = at.CreateIsNotNull(&load);
  load.replaceUsesWithIf(at.CreateZExt(truth, load.getType()),
                         [&](const llvm::Use& use) { return use.getUser() != truth; });
}

/// LLVM does not vectorise its saturating conversions for x86, but does vectorise these selects.
void expand_saturation(llvm::IntrinsicInst& conversion) {
  const bool has_sign = conversion.getIntrinsicID() == llvm::Intrinsic::fptosi_sat;
  if (!has_sign && conversion.getIntrinsicID() != llvm::Intrinsic::fptoui_sat) return;
  llvm::IRBuilder<> at(&conversion);
  llvm::Value* const x = conversion.getArgOperand(0);
  llvm::Type* const type = conversion.getType();
  const unsigned bits = type->getScalarSizeInBits();
  const double too_high = std::ldexp(1.0, static_cast<int>(has_sign ? bits - 1 : bits));
  const auto real = [&](double value) { return llvm::ConstantFP::get(x->getType(), value); };
  const auto integer = [&](const llvm::APInt& value) {
    return llvm::ConstantInt::get(type, value);
  };
  llvm::Value* result = has_sign ? at.CreateFPToSI(x, type) : at.CreateFPToUI(x, type);
  result = at.CreateSelect(
      at.CreateFCmpOGE(x, real(too_high)),
      integer(has_sign ? llvm::APInt::getSignedMaxValue(bits) : llvm::APInt::getMaxValue(bits)),
      result);
  if (has_sign) {
    result = at.CreateSelect(at.CreateFCmpOLE(x, real(-too_high)),
                             integer(llvm::APInt::getSignedMinValue(bits)), result);
  }
  result = at.CreateSelect(has_sign ? at.CreateFCmpUNO(x, x) : at.CreateFCmpULE(x, real(0)),
                           llvm::Constant::getNullValue(type), result);
  conversion.replaceAllUsesWith(result);
  conversion.eraseFromParent();
}

/// Puts a test ahead of each integer division. If it fails, code on fibers calls the simulator
/// through `pj_on_fault`, and native code calls the host through `pj_fault_handler`.
class FaultGuard {
 public:
  explicit FaultGuard(llvm::Module& module) : module_(module) {}

  /// The CPU's algorithms divide only by what the host has checked, and stay as they are. So do
  /// the simulator's hooks.
  bool covers(const llvm::Function& function) const {
    llvm::StringRef name = function.getName();
    if (hook_ != nullptr) return !name.starts_with("pj_on_");
    return !name.consume_front("_Z") || !name.ltrim("ZNK").starts_with("7primjit");
  }

  void guard(llvm::Instruction& division) {
    llvm::IRBuilder<> at(&division);
    llvm::Value* const dividend = division.getOperand(0);
    llvm::Value* const divisor = division.getOperand(1);
    stop_if(at.CreateIsNull(divisor), division, abi::Fault::division_by_zero);
    if (division.getOpcode() != llvm::Instruction::SDiv &&
        division.getOpcode() != llvm::Instruction::SRem) {
      return;
    }
    at.SetInsertPoint(&division);
    llvm::Type* const type = division.getType();
    llvm::Value* const by_minus_one =
        at.CreateICmpEQ(divisor, llvm::Constant::getAllOnesValue(type));
    if (is_never(by_minus_one)) return;
    llvm::Value* const lowest =
        llvm::ConstantInt::get(type, llvm::APInt::getSignedMinValue(type->getScalarSizeInBits()));
    stop_if(at.CreateAnd(by_minus_one, at.CreateICmpEQ(dividend, lowest)), division,
            abi::Fault::division_overflow);
  }

  /// A trap always stops the run.
  void guard_trap(llvm::Instruction& trap) {
    stop_if(llvm::ConstantInt::getTrue(module_.getContext()), trap, abi::Fault::trap);
  }

  /// Clang folds `1 / 0` before any pass sees it, and all that is left is this call to the
  /// sanitizer's handler. Where the operands are not constant, the division itself is guarded.
  void replace_report(llvm::CallInst& report) {
    if (llvm::isa<llvm::Constant>(report.getArgOperand(1)) && covers(*report.getFunction())) {
      stop_if(llvm::ConstantInt::getTrue(module_.getContext()), report,
              abi::Fault::division_by_zero);
    }
    report.eraseFromParent();
  }

 private:
  static bool is_never(const llvm::Value* condition) {
    const auto* const constant = llvm::dyn_cast<llvm::Constant>(condition);
    return constant != nullptr && constant->isNullValue();
  }

  void stop_if(llvm::Value* condition, llvm::Instruction& before, abi::Fault fault) {
    if (is_never(condition)) return;
    llvm::IRBuilder<> at(&before);
    if (condition->getType()->isVectorTy()) condition = at.CreateOrReduce(condition);
    at.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(
        condition, before.getIterator(), /*Unreachable=*/true,
        llvm::MDBuilder(at.getContext()).createUnlikelyBranchWeights()));
    at.SetCurrentDebugLocation(before.getDebugLoc());
    // A call that can be inlined must have a place.
    if (llvm::DISubprogram* const scope = before.getFunction()->getSubprogram();
        scope != nullptr && !before.getDebugLoc()) {
      at.SetCurrentDebugLocation(llvm::DILocation::get(at.getContext(), 0, 0, scope));
    }
    const auto code = static_cast<unsigned>(fault);
    if (hook_ == nullptr) {
      call_host(at, abi::fault_handler_symbol, code);
    } else {
      llvm::Value* const site =
          at.CreateCall(module_.getOrInsertFunction("pj_site", at.getInt32Ty()));
      at.CreateCall(hook_, {site, at.getInt32(code)});
    }
  }

  llvm::Module& module_;
  llvm::Function* hook_ = module_.getFunction("pj_on_fault");
};

}  // namespace

void define_values(llvm::Module& module) {
  std::vector<llvm::Instruction*> all;
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) all.push_back(&instruction);
  }
  const bool x86 = llvm::Triple(module.getTargetTriple()).isX86();
  const llvm::Function* const report = module.getFunction("__ubsan_handle_divrem_overflow");
  FaultGuard faults(module);
  for (llvm::Instruction* const instruction : all) {
    if (auto* const load = llvm::dyn_cast<llvm::LoadInst>(instruction)) {
      accept_any_true_byte(*load);
    } else if (auto* const intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(instruction)) {
      if (intrinsic->getIntrinsicID() == llvm::Intrinsic::trap) {
        faults.guard_trap(*intrinsic);
      } else if (x86) {
        expand_saturation(*intrinsic);
      }
    } else if (auto* const call = llvm::dyn_cast<llvm::CallInst>(instruction)) {
      if (call->getCalledOperand() == report) faults.replace_report(*call);
    } else if (instruction->isIntDivRem() && faults.covers(*instruction->getFunction())) {
      faults.guard(*instruction);
    }
  }
}

}  // namespace primjit::detail
