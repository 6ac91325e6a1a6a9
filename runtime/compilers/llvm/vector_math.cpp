// Makes a CPU binary call the runtime's math functions, in a way that lets its loops be vectorised.
// Read `runtime/types/vector_math.hpp` first.
//
// Before optimisation, each call of a function such as `expf` becomes one of a placeholder, which
// has a variant for each vector width. LLVM cannot evaluate a placeholder, so a constant operand
// gives the same bits as any other. After optimisation, the placeholders of all widths become calls
// of the runtime's functions.
#include "runtime/types/vector_math.hpp"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include <array>
#include <string>
#include <vector>

#include "runtime/compilers/llvm/passes.hpp"

namespace primjit::detail {
namespace {

struct MathFunction {
  std::string_view name;
  unsigned operands;
  bool takes_doubles;
};

#define PRIMJIT_ROW(name, operands, type) \
  MathFunction{#name, operands, std::string_view(#type) == "f64"},
constexpr std::array math_functions{PRIMJIT_VECTOR_MATH(PRIMJIT_ROW)};
#undef PRIMJIT_ROW

constexpr std::array math_widths{2U, 4U, 8U, 16U, 32U, 64U};
/// Marks a placeholder. Its value counts the forms in the runtime's table.
constexpr const char* math_entry = "pj-math-entry";

using MathCalls = std::vector<llvm::CallInst*>;

/// The placeholder that `value` is a call of, or null.
llvm::Function* placeholder_of(const llvm::Value& value) {
  const auto* const call = llvm::dyn_cast<llvm::CallInst>(&value);
  llvm::Function* const callee = call != nullptr ? call->getCalledFunction() : nullptr;
  return callee != nullptr && callee->hasFnAttribute(math_entry) ? callee : nullptr;
}

unsigned entry_of(const llvm::Function& placeholder) {
  return static_cast<unsigned>(placeholder.getFnAttributeAsParsedInteger(math_entry));
}

MathCalls calls_of(llvm::Function& function) {
  MathCalls calls;
  for (llvm::User* const user : function.users()) {
    auto* const call = llvm::dyn_cast<llvm::CallInst>(user);
    if (call != nullptr && call->getCalledFunction() == &function) calls.push_back(call);
  }
  return calls;
}

void replace_call(llvm::CallInst* call, llvm::Value* result) {
  call->replaceAllUsesWith(result);
  call->eraseFromParent();
}

llvm::FunctionType* math_signature(llvm::Type* type, unsigned operands) {
  return llvm::FunctionType::get(type, std::vector(operands, type), false);
}

/// Declares the placeholder for a form in the table, with its variants.
llvm::Function* placeholder_for(llvm::Module& module, std::size_t entry, llvm::Type* type) {
  const MathFunction& math = math_functions[entry / 2];
  const std::string name = fmt::format("pj.math.{}.f{}", math.name, type->getScalarSizeInBits());
  if (llvm::Function* const known = module.getFunction(name)) return known;
  const auto declare = [&](const std::string& symbol, llvm::Type* operand) {
    llvm::Function* const function = llvm::Function::Create(
        math_signature(operand, math.operands), llvm::Function::ExternalLinkage, symbol, module);
    function->setDoesNotAccessMemory();
    for (const auto kind : {llvm::Attribute::NoUnwind, llvm::Attribute::WillReturn,
                            llvm::Attribute::Speculatable, llvm::Attribute::NoCallback})
      function->addFnAttr(kind);
    function->addFnAttr(math_entry, std::to_string(entry));
    return function;
  };
  std::vector<std::string> mappings;
  std::vector<llvm::GlobalValue*> variants;
  for (const unsigned width : math_widths) {
    const std::string symbol = fmt::format("{}.x{}", name, width);
    variants.push_back(declare(symbol, llvm::FixedVectorType::get(type, width)));
    mappings.push_back(fmt::format("_ZGV_LLVM_N{}{}_{}({})", width, std::string(math.operands, 'v'),
                                   name, symbol));
  }
  // Nothing calls the variants yet, and they must last until the vectorisers run.
  llvm::appendToCompilerUsed(module, variants);
  llvm::Function* const scalar = declare(name, type);
  scalar->addFnAttr("vector-function-abi-variant", llvm::join(mappings, ","));
  return scalar;
}

/// `x^y` in plain arithmetic if `y` is a constant that allows it, or null. The runtime's `pow`
/// takes the same steps for these exponents.
llvm::Value* simple_power(llvm::CallInst& call) {
  const auto* const y = llvm::dyn_cast<llvm::ConstantFP>(call.getArgOperand(1));
  if (y == nullptr) return nullptr;
  llvm::Value* const x = call.getArgOperand(0);
  llvm::Type* const type = x->getType();
  llvm::IRBuilder<> at(&call);
  if (y->isExactlyValue(2)) return at.CreateFMul(x, x);
  if (y->isExactlyValue(-1)) return at.CreateFDiv(llvm::ConstantFP::get(type, 1), x);
  if (y->isExactlyValue(3)) {
    llvm::Value* const wide = at.CreateFPExt(x, at.getDoubleTy());
    return at.CreateFPTrunc(at.CreateFMul(at.CreateFMul(wide, wide), wide), type);
  }
  if (!y->isExactlyValue(0.5)) return nullptr;
  llvm::Value* const root = at.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, x);
  return at.CreateSelect(at.CreateFCmpOEQ(x, llvm::ConstantFP::getInfinity(type, true)),
                         llvm::ConstantFP::getInfinity(type),
                         at.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, root));
}

/// Asks the vectoriser for two registers in each iteration, unless the loop is too short for that.
void interleave(llvm::Loop& loop, llvm::ScalarEvolution& evolution, unsigned lanes) {
  constexpr const char* hint = "llvm.loop.interleave.count";
  const unsigned most_iterations = evolution.getSmallConstantMaxTripCount(&loop);
  const bool stays_scalar =
      llvm::getOptionalIntLoopAttribute(&loop, "llvm.loop.vectorize.width") == 1;
  if (!stays_scalar && llvm::findOptionMDForLoop(&loop, hint) == nullptr &&
      (most_iterations == 0 || most_iterations >= 2 * lanes))
    llvm::addStringMetadataToLoop(&loop, hint, 2);
}

struct PrepareMath : llvm::PassInfoMixin<PrepareMath> {
  unsigned vector_bytes;

  llvm::PreservedAnalyses run(llvm::Function& function,
                              llvm::FunctionAnalysisManager& analyses) const {
    bool changed = false;
    for (llvm::Instruction& instruction :
         llvm::make_early_inc_range(llvm::instructions(function))) {
      const llvm::Function* const placeholder = placeholder_of(instruction);
      if (placeholder == nullptr) continue;
      changed = true;
      auto& call = llvm::cast<llvm::CallInst>(instruction);
      const MathFunction& math = math_functions[entry_of(*placeholder) / 2];
      if (llvm::Value* const power = math.name == "pow" ? simple_power(call) : nullptr) {
        replace_call(&call, power);
        continue;
      }
      llvm::Loop* const loop =
          analyses.getResult<llvm::LoopAnalysis>(function).getLoopFor(call.getParent());
      if (loop != nullptr && loop->isInnermost()) {
        interleave(*loop, analyses.getResult<llvm::ScalarEvolutionAnalysis>(function),
                   vector_bytes * 8 / call.getType()->getScalarSizeInBits());
      }
    }
    return changed ? llvm::PreservedAnalyses::allInSet<llvm::CFGAnalyses>()
                   : llvm::PreservedAnalyses::all();
  }
};

using Steps = std::vector<llvm::Instruction*>;

/// The arithmetic of a select's block that serves only its operand number `side`, in order.
Steps steps_for(llvm::SelectInst& select, unsigned side) {
  Steps steps;
  for (std::vector<llvm::Value*> pending{select.getOperand(side)}; !pending.empty();) {
    auto* const step = llvm::dyn_cast<llvm::Instruction>(pending.back());
    pending.pop_back();
    if (step == nullptr || step->getParent() != select.getParent() || !step->hasOneUse() ||
        step->mayReadFromMemory() || !llvm::isSafeToSpeculativelyExecute(step))
      continue;
    steps.push_back(step);
    llvm::append_range(pending, step->operand_values());
  }
  llvm::sort(steps, [](const auto* a, const auto* b) { return a->comesBefore(b); });
  return steps;
}

/// Puts the calls that only one side of a select needs under a branch. LLVM takes a placeholder for
/// cheap, so it makes a select of `if (seldom) x = log(x)`, and every item would pay for the call.
void branch_around_calls(llvm::SelectInst& select) {
  const std::array sides{steps_for(select, 1), steps_for(select, 2)};
  for (const unsigned side : {1U, 2U}) {
    const Steps& steps = sides[side - 1];
    if (llvm::none_of(steps, [](const auto* step) { return placeholder_of(*step) != nullptr; }))
      continue;
    llvm::IRBuilder<> at(&select);
    // Unlike a select's, the condition of a branch must not be poison.
    select.setCondition(at.CreateFreeze(select.getCondition()));
    llvm::Value* const needed =
        side == 1 ? select.getCondition() : at.CreateNot(select.getCondition());
    llvm::BasicBlock* const before = select.getParent();
    llvm::Instruction* const end = llvm::SplitBlockAndInsertIfThen(needed, &select, false);
    for (llvm::Instruction* const step : steps)
      step->moveBefore(*end->getParent(), end->getIterator());
    at.SetInsertPoint(&select);
    llvm::PHINode* const result = at.CreatePHI(select.getType(), 2);
    result->addIncoming(select.getOperand(side), end->getParent());
    result->addIncoming(llvm::Constant::getNullValue(select.getType()), before);
    select.setOperand(side, result);
  }
}

void branch_around_scalar_calls(llvm::Function& function) {
  std::vector<llvm::SelectInst*> selects;
  bool has_calls = false;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    has_calls = has_calls || placeholder_of(instruction) != nullptr;
    auto* const select = llvm::dyn_cast<llvm::SelectInst>(&instruction);
    if (select != nullptr && !select->getType()->isVectorTy()) selects.push_back(select);
  }
  if (!has_calls) return;
  // An outer select comes first, and takes the inner ones under its branch.
  for (llvm::SelectInst* const select : llvm::reverse(selects)) branch_around_calls(*select);
}

/// Groups the calls of each placeholder so that none of a group is used before its last one.
std::vector<MathCalls> independent_calls(llvm::BasicBlock& block) {
  std::vector<MathCalls> groups;
  llvm::SmallDenseMap<const llvm::Function*, std::size_t> open;
  for (llvm::Instruction& instruction : block) {
    for (const llvm::Value* const operand : instruction.operands()) {
      const auto found = open.find(placeholder_of(*operand));
      if (found != open.end() && llvm::is_contained(groups[found->second], operand))
        open.erase(found);
    }
    if (const llvm::Function* const placeholder = placeholder_of(instruction)) {
      const std::size_t group = open.try_emplace(placeholder, groups.size()).first->second;
      if (group == groups.size()) groups.emplace_back();
      groups[group].push_back(llvm::cast<llvm::CallInst>(&instruction));
    }
  }
  return groups;
}

llvm::Value* join_vectors(llvm::IRBuilder<>& at, llvm::ArrayRef<llvm::Value*> vectors) {
  return vectors.size() == 1 ? vectors[0] : llvm::concatenateVectors(at, vectors);
}

/// Calls the runtime's form `entry` for whole registers. `operands` has those of one after another.
std::vector<llvm::Value*> call_runtime(llvm::IRBuilder<>& at, unsigned entry,
                                       llvm::ArrayRef<llvm::Value*> operands) {
  llvm::Function& function = *at.GetInsertBlock()->getParent();
  llvm::Type* const type = operands[0]->getType();
  const auto call = [&](unsigned place, llvm::Type* result,
                        llvm::ArrayRef<llvm::Value*> arguments) {
    llvm::Value* const table =
        at.CreateLoad(at.getPtrTy(), host_variable(*function.getParent(), math_symbol));
    llvm::Value* const address =
        at.CreateLoad(at.getPtrTy(), at.CreateConstGEP1_32(at.getPtrTy(), table, place));
    std::vector<llvm::Type*> types;
    for (const llvm::Value* const argument : arguments) types.push_back(argument->getType());
    llvm::CallInst* const made =
        at.CreateCall(llvm::FunctionType::get(result, types, false), address, arguments);
    made->setDoesNotThrow();
    return made;
  };

  std::vector<llvm::Value*> results;
  const std::size_t each = math_functions[entry / 2].operands;
  for (; operands.size() >= 2 * each; operands = operands.drop_front(2 * each)) {
    llvm::Value* const pair = llvm::IRBuilder<>(&function.getEntryBlock().front())
                                  .CreateAlloca(llvm::ArrayType::get(type, 2));
    std::vector<llvm::Value*> arguments{pair};
    llvm::append_range(arguments, operands.take_front(2 * each));
    call(2 * entry + 1, at.getVoidTy(), arguments);
    for (const unsigned k : {0U, 1U})
      results.push_back(at.CreateLoad(type, at.CreateConstGEP1_32(type, pair, k)));
  }
  if (!operands.empty()) results.push_back(call(2 * entry, type, operands));
  return results;
}

/// Packs the lanes of independent calls into registers, and has the runtime compute those.
void bind_calls(const MathCalls& calls, unsigned vector_bytes) {
  llvm::IRBuilder<> at(calls.back());
  const unsigned entry = entry_of(*placeholder_of(*calls[0]));
  const MathFunction& math = math_functions[entry / 2];
  llvm::Type* const type = calls[0]->getType();
  const auto* const vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
  const unsigned width = vector != nullptr ? vector->getNumElements() : 1;
  const auto total = static_cast<unsigned>(calls.size()) * width;
  llvm::Type* const narrow = llvm::FixedVectorType::get(type->getScalarType(), width);
  llvm::Type* const lane = math.takes_doubles ? at.getDoubleTy() : type->getScalarType();
  const unsigned lanes = vector_bytes * 8 / lane->getScalarSizeInBits();

  std::vector<llvm::Value*> joined;
  for (unsigned k = 0; k < math.operands; ++k) {
    std::vector<llvm::Value*> parts;
    for (llvm::CallInst* const call : calls)
      parts.push_back(at.CreateBitCast(call->getArgOperand(k), narrow));
    joined.push_back(join_vectors(at, parts));
  }
  std::vector<llvm::Value*> operands;
  for (unsigned first = 0; first < total; first += lanes) {
    // Spare lanes repeat others, so that they take no slow path of their own.
    std::vector<int> picks(lanes);
    for (unsigned k = 0; k < lanes; ++k) picks[k] = static_cast<int>((first + k) % total);
    for (llvm::Value* const operand : joined) {
      operands.push_back(at.CreateFPExt(at.CreateShuffleVector(operand, picks),
                                        llvm::FixedVectorType::get(lane, lanes)));
    }
  }
  llvm::Value* const results = join_vectors(at, call_runtime(at, entry, operands));
  for (unsigned first = 0; llvm::CallInst* const call : calls) {
    llvm::Value* const own =
        at.CreateShuffleVector(results, llvm::createSequentialMask(first, width, 0));
    replace_call(call, at.CreateBitCast(at.CreateFPTrunc(own, narrow), type));
    first += width;
  }
}

}  // namespace

void declare_math(llvm::Module& module) {
  for (std::size_t entry = 0; entry < 2 * math_functions.size(); ++entry) {
    const MathFunction& math = math_functions[entry / 2];
    const bool single = entry % 2 == 0;
    llvm::Type* const type = single ? llvm::Type::getFloatTy(module.getContext())
                                    : llvm::Type::getDoubleTy(module.getContext());
    // Each version of LLVM has intrinsics for more of the C library's functions.
    for (const std::string& name : {fmt::format("{}{}", math.name, single ? "f" : ""),
                                    fmt::format("llvm.{}.f{}", math.name, single ? 32 : 64)}) {
      llvm::Function* const function = module.getFunction(name);
      if (function == nullptr || !function->isDeclaration() ||
          function->getFunctionType() != math_signature(type, math.operands))
        continue;
      for (llvm::CallInst* const call : calls_of(*function)) {
        const std::vector<llvm::Value*> operands(call->arg_begin(), call->arg_end());
        replace_call(call, llvm::IRBuilder<>(call).CreateCall(placeholder_for(module, entry, type),
                                                              operands));
      }
    }
  }
}

void prepare_math(llvm::PassBuilder& builder, unsigned vector_bytes) {
  builder.registerVectorizerStartEPCallback([=](llvm::FunctionPassManager& passes, auto...) {
    passes.addPass(PrepareMath{{}, vector_bytes});
  });
}

void bind_math(llvm::Module& module, unsigned vector_bytes) {
  llvm::removeFromUsedLists(module, [](llvm::Constant* used) {
    const auto* const function = llvm::dyn_cast<llvm::Function>(used);
    return function != nullptr && function->hasFnAttribute(math_entry);
  });
  for (llvm::Function& function : module) {
    branch_around_scalar_calls(function);
    for (llvm::BasicBlock& block : function) {
      for (const MathCalls& calls : independent_calls(block)) bind_calls(calls, vector_bytes);
    }
  }
}

}  // namespace primjit::detail
