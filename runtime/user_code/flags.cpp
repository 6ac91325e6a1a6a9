#include "runtime/user_code/flags.hpp"

#include <algorithm>

#include "support/cpp_text.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace primjit::detail {
namespace {

/// A flag without its dashes, of which `nvcc` takes one or two, and its value.
struct Flag {
  std::string name;
  std::string value;

  explicit Flag(std::string_view word) {
    const bool joined = is_listed(word, "-D* -U* -I*");
    word.remove_prefix(std::min(word.find_first_not_of('-'), word.size()));
    const std::size_t end = joined ? 1 : std::min(word.find('='), word.size());
    name = word.substr(0, end);
    value = word.substr(end + (word.substr(end).starts_with('=') ? 1 : 0));
  }

  bool is(std::string_view names) const { return is_listed(name, names); }
  bool defines() const { return is("D define-macro"); }
  bool undefines() const { return is("U undefine-macro"); }
  bool adds_folder() const { return is("I include-path isystem system-include iquote idirafter"); }
  bool includes() const { return is("include pre-include"); }
  /// These tune NVIDIA's compiler, and the others have nothing like them.
  bool only_nvidia() const {
    return is(
        "maxrregcount Xptxas ptxas-options ftz prec-div prec-sqrt diag-suppress diag-warn "
        "diag-error restrict extra-device-vectorization dopt");
  }
  bool needs_value() const {
    return defines() || undefines() || adds_folder() || includes() ||
           is("std fmad mllvm Xcompiler compiler-options") ||
           (only_nvidia() && !is("restrict extra-device-vectorization"));
  }
  /// Device code is always optimised, the language is C++20 with all functions on the device, and
  /// a successful compile's warnings are not shown.
  bool changes_nothing() const {
    return is("O O0 O1 O2 O3 Os w Wall Wextra fPIC Xcompiler compiler-options default-device "
              "device-as-default-execution-space expt-relaxed-constexpr expt-extended-lambda "
              "extended-lambda") ||
           (name == "std" && is_listed(value.substr(value.rfind('+') + 1), "03 11 14 17 20"));
  }
};

void require_harmless(const Flag& flag, const std::string& word) {
  const auto refuse = [&](std::string_view reason) {
    bad_request("the flag {} is not allowed: {}", quote(word), reason);
  };
  if (flag.is("arch gpu-architecture gencode generate-code code offload-arch march mcpu target "
              "triple target-cpu mwavefrontsize64 mno-wavefrontsize64"))
    refuse("the target decides that");
  if (flag.is(
          "rdc relocatable-device-code dc device-c dlto dlink-time-opt fgpu-rdc optix-ir o E S"))
    refuse("a kernel is compiled whole, to a binary");
  if (flag.is("optf options-file config sysroot load B F") ||
      is_listed(word, "-B* -F* -Wp,* -Wl,* -X*") ||
      is_listed(flag.name,
                "i* pch* create-pch* use-pch* fmodule* fplugin* fpass-plugin* fprofile* mlink-* "
                "rocm-* hip-device* hip-path* cxx-isystem* embed-dir*"))
    refuse(
        "it could make the compiler read a file that the cache does not know of; use 'headers' or "
        "'include_dirs'");
}

}  // namespace

void absorb_flags(UserCode& code) {
  const std::vector<std::string> words = std::exchange(code.flags, {});
  for (std::size_t k = 0; k < words.size(); ++k) {
    if (words[k].empty()) continue;
    // `-I dir` may come as one item.
    const std::size_t space = words[k].find(' ') < words[k].find('=') &&
                                      Flag(words[k].substr(0, words[k].find(' '))).value.empty()
                                  ? words[k].find(' ')
                                  : std::string::npos;
    const std::string word = words[k].substr(0, space);
    Flag flag(word);
    if (!word.starts_with('-') || (space != std::string::npos && !flag.needs_value())) {
      bad_request("{} is not a flag: each starts with a dash, and is an item of its own",
                  quote(words[k]));
    }
    if (space != std::string::npos) {
      flag.value = trim(std::string_view(words[k]).substr(space));
    } else if (flag.needs_value() && flag.value.empty()) {
      if (++k == words.size()) bad_request("the flag {} needs a value", quote(word));
      flag.value = words[k];
    }

    if (flag.defines()) {
      const std::size_t equals = flag.value.find('=');
      code.defines[flag.value.substr(0, equals)] =
          equals == std::string::npos ? "1" : trim(std::string_view(flag.value).substr(equals + 1));
    } else if (flag.undefines()) {
      code.defines.erase(flag.value);
    } else if (flag.adds_folder()) {
      code.include_dirs.push_back(flag.value);
    } else if (flag.includes()) {
      code.texts.at("preamble") += fmt::format(
          "{}#include \"{}\"", code.texts.at("preamble").empty() ? "" : "\n", flag.value);
      // As with a compiler, the name may be relative to the working folder.
      code.include_dirs.emplace_back(".");
    } else if (flag.is("fmad ffp-contract")) {
      if (!is_listed(flag.value, "true false on off fast"))
        bad_request("the flag {} cannot be {}", quote(flag.name), quote(flag.value));
      std::erase(code.flags, "--fmad=false");
      if (is_listed(flag.value, "false off")) code.flags.emplace_back("--fmad=false");
    } else if (flag.is("use_fast_math use-fast-math ffast-math")) {
      code.flags.emplace_back("--use_fast_math");
    } else if (flag.is("lineinfo generate-line-info gline-tables-only g")) {
      code.flags.emplace_back("-lineinfo");
    } else if (flag.is("G device-debug")) {
      code.flags.emplace_back("-G");
    } else if (flag.only_nvidia() || flag.name == "mllvm") {
      code.flags.push_back(fmt::format("--{}{}{}",
                                       flag.name == "Xptxas" ? "ptxas-options" : flag.name,
                                       flag.value.empty() ? "" : "=", flag.value));
    } else if (!flag.changes_nothing()) {
      require_harmless(flag, word);
      code.flags.push_back(flag.name == "std" ? "-std=" + flag.value : word);
    }
  }
}

bool contracts(const UserCode& code) { return std::ranges::count(code.flags, "--fmad=false") == 0; }

bool lowers_optimisation(const UserCode& code) {
  const auto given = [&](std::string_view names, std::string_view unless) {
    return std::ranges::any_of(code.flags, [&](const std::string& word) {
      const Flag flag(word);
      return flag.is(names) && flag.value != unless;
    });
  };
  return given("Ofc Ofast-compile", "0") || (given("G", "0") && !given("dopt", "off"));
}

std::vector<std::string> flags_for(const UserCode& code, const Target& target) {
  const bool cuda = target.family() == Target::Family::cuda;
  const bool hip = target.family() == Target::Family::hip;
  std::vector<std::string> flags;
  for (const std::string& word : code.flags) {
    const Flag flag(word);
    if (flag.name == "fmad") continue;
    if (flag.name == "mllvm") {
      if (!cuda) flags.insert(flags.end(), {"-mllvm", flag.value});
    } else if (cuda || !(flag.only_nvidia() || flag.is("use_fast_math lineinfo G"))) {
      flags.push_back(word);
    } else if (hip && flag.name == "use_fast_math") {
      // What NVIDIA's flag means. Unlike `-ffast-math`, it keeps infinities and the order of sums.
      flags.insert(flags.end(),
                   {"-fapprox-func", "-freciprocal-math", "-fgpu-flush-denormals-to-zero",
                    "-fno-hip-fp32-correctly-rounded-divide-sqrt"});
    } else if (hip && word == "--ftz=true") {
      flags.emplace_back("-fgpu-flush-denormals-to-zero");
    } else if (hip && flag.is("lineinfo G")) {
      flags.emplace_back("-gline-tables-only");
    }
  }
  return flags;
}

}  // namespace primjit::detail
