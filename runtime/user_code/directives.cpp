#include "runtime/user_code/directives.hpp"

#include <algorithm>

#include "support/cpp_text.hpp"
#include "support/fail.hpp"

namespace primjit::detail {
namespace {

/// The tokens of a text whose continued lines are joined, with the way back to the text.
class SplicedText {
 public:
  explicit SplicedText(std::string_view text) {
    joined_.reserve(text.size());
    for (std::size_t at = 0; at < text.size(); ++at) {
      // Compilers allow blanks between the backslash and the end of the line.
      const std::size_t next =
          text[at] == '\\' ? text.find_first_not_of(" \t\r", at + 1) : text.size();
      if (next < text.size() && text[next] == '\n') {
        splices_.emplace_back(joined_.size(), next + 1);
        at = next;
      } else {
        joined_ += text[at];
      }
    }
    tokens_ = tokenize(joined_);
  }
  SplicedText(const SplicedText&) = delete;
  SplicedText& operator=(const SplicedText&) = delete;

  std::size_t size() const { return tokens_.size(); }
  /// Empty past the end.
  std::string_view operator[](std::size_t k) const { return k < size() ? tokens_[k] : ""; }

  bool starts_line(std::size_t k) const {
    if (k == 0 || k >= size()) return true;
    const std::size_t from = start(k - 1) + tokens_[k - 1].size();
    std::string_view gap = std::string_view(joined_).substr(from, start(k) - from);
    // A block comment is one space, however many lines it has.
    for (; !gap.empty() && gap[0] != '\n' && !gap.starts_with("//");
         gap.remove_prefix(gap.starts_with("/*") ? gap.find("*/", 2) + 2 : 1)) {
    }
    return !gap.empty();
  }

  /// The position of the keyword, if a directive starts at token `k`; else 0.
  std::size_t keyword_of(std::size_t k) const {
    const std::size_t keyword = tokens_[k] == "#"                            ? k + 1
                                : tokens_[k] == "%" && (*this)[k + 1] == ":" ? k + 2
                                                                             : 0;
    return keyword != 0 && starts_line(k) && !starts_line(keyword) ? keyword : 0;
  }

  /// The header's name that starts at token `k`, or else that token, if it is on the same line.
  std::string_view operand(std::size_t k) const {
    if (starts_line(k)) return {};
    const std::string_view rest = std::string_view(joined_).substr(start(k));
    if (rest[0] != '<' && rest[0] != '"') return tokens_[k];
    const std::size_t last = rest.find_first_of(rest[0] == '<' ? ">\n" : "\"\n", 1);
    return last != std::string_view::npos && rest[last] != '\n' ? rest.substr(0, last + 1)
                                                                : tokens_[k];
  }

  /// Where a part of the joined text begins and ends in the original.
  std::size_t begin_of(std::string_view part) const { return original(offset(part)); }
  std::size_t end_of(std::string_view part) const {
    return original(offset(part) + part.size() - 1) + 1;
  }

 private:
  std::size_t offset(std::string_view part) const {
    return static_cast<std::size_t>(part.data() - joined_.data());
  }
  std::size_t start(std::size_t k) const { return offset(tokens_[k]); }
  std::size_t original(std::size_t at) const {
    const auto next =
        std::ranges::upper_bound(splices_, at, {}, [](const auto& splice) { return splice.first; });
    return next == splices_.begin() ? at : std::prev(next)->second + at - std::prev(next)->first;
  }

  std::string joined_;
  std::vector<std::string_view> tokens_;
  /// Where the joined text and the original go on after each splice.
  std::vector<std::pair<std::size_t, std::size_t>> splices_;
};

}  // namespace

std::string_view Directive::header_in(std::string_view operand) {
  const bool delimited = operand.size() > 2 && ((operand[0] == '<' && operand.back() == '>') ||
                                                (operand[0] == '"' && operand.back() == '"'));
  return delimited ? operand.substr(1, operand.size() - 2) : "";
}

std::string Directive::naming(std::string_view header) const {
  return kind == Kind::probe ? fmt::format("__has_include(<{}>)", header)
                             : fmt::format("#include <{}>", header);
}

std::vector<Directive> directives_in(std::string_view text) {
  using enum Directive::Kind;
  const SplicedText tokens(text);
  std::vector<Directive> found;
  int depth = 0;
  for (std::size_t k = 0; k < tokens.size(); ++k) {
    const auto add = [&](Directive::Kind kind, std::string_view operand, std::string_view last) {
      found.push_back({kind, tokens.begin_of(tokens[k]), tokens.end_of(last), std::string(operand),
                       "", depth > 0});
      while (k + 1 < tokens.size() && tokens.begin_of(tokens[k + 1]) < found.back().end) ++k;
    };
    if (tokens[k].starts_with("__has_") && tokens[k + 1] == "(") {
      std::size_t close = k + 2;
      for (int open = 1; !tokens.starts_line(close) && close < k + 256; ++close) {
        open += tokens[close] == "(" ? 1 : tokens[close] == ")" ? -1 : 0;
        if (open == 0) break;
      }
      const bool plain = tokens[k] == "__has_include";
      const bool of_files =
          plain || tokens[k] == "__has_include_next" || tokens[k] == "__has_embed";
      // A fallback, `#define __has_include(x) 0`, is no probe.
      if (of_files && !tokens.starts_line(close) && (k == 0 || tokens[k - 1] != "define"))
        add(probe, plain ? tokens.operand(k + 2) : tokens[k], tokens[close]);
    } else if (const std::size_t at = tokens.keyword_of(k)) {
      const std::string_view keyword = tokens[at];
      const std::string_view operand = tokens.operand(at + 1);
      if (keyword.starts_with("if")) ++depth;
      if (keyword == "endif") --depth;
      if (keyword == "include") {
        add(include, operand, operand.empty() ? keyword : operand);
      } else if (keyword == "include_next" || keyword == "import" || keyword == "embed") {
        add(unsupported, keyword, keyword);
      } else if ((keyword == "define" || keyword == "undef") && !operand.empty()) {
        add(keyword == "define" ? define : undefine, operand, operand);
        if (const std::string_view value = tokens.operand(at + 2);
            !Directive::header_in(value).empty())
          found.back().value = value;
      }
    }
  }
  return found;
}

std::string apply_edits(std::string_view text, std::vector<Edit> edits) {
  std::ranges::sort(edits, {}, &Edit::begin);
  std::string result;
  std::size_t done = 0;
  for (const Edit& edit : edits) {
    result.append(text.substr(done, edit.begin - done)).append(edit.text);
    for (const char c : text.substr(edit.begin, edit.end - edit.begin)) {
      if (c == '\n') result += " \\\n";
    }
    done = edit.end;
  }
  return result.append(text.substr(done));
}

std::vector<std::string_view> global_types_in(std::string_view text) {
  const SplicedText tokens(text);
  std::vector<std::string_view> names;
  const auto add = [&](std::string_view name) {
    if (is_identifier(name)) names.push_back(text.substr(tokens.begin_of(name), name.size()));
  };
  std::size_t depth = 0;
  bool in_typedef = false;
  for (std::size_t k = 0; k < tokens.size(); ++k) {
    const std::string_view token = tokens[k];
    if (tokens.keyword_of(k) != 0) {
      while (!tokens.starts_line(k + 1)) ++k;
    } else if (token == "{") {
      // That of an `extern "C"` makes no scope.
      if (depth > 0 || !tokens[k - 1].starts_with('"')) ++depth;
    } else if (depth > 0) {
      if (token == "}") --depth;
    } else if (token == "typedef" || token == ";") {
      if (in_typedef) add(tokens[k - 1]);
      in_typedef = token == "typedef";
    } else if (token == "using" && tokens[k + 2] == "=") {
      add(tokens[k + 1]);
    } else if (token == "struct" || token == "class" || token == "union") {
      // The name is the last word before the body, after any attributes.
      std::size_t next = k + 1;
      for (int brackets = 0; next < tokens.size(); ++next) {
        brackets += tokens[next] == "(" ? 1 : tokens[next] == ")" ? -1 : 0;
        if (brackets <= 0 && tokens[next] != ")" && !is_identifier(tokens[next])) break;
        if (next > k + 32) break;
      }
      if (next > k + 1 && (tokens[next] == "{" || tokens[next] == ":"))
        add(tokens[tokens[next - 1] == "final" ? next - 2 : next - 1]);
    }
  }
  return names;
}

}  // namespace primjit::detail
