#include "specialise/runtime/npy/literal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace kiln::runtime::npy {
namespace {

// These bound the stack and the memory that a header can take. Both are far above what an element of kiln's can need.
constexpr int deepest_literal = 64;
constexpr int most_literals = 1 << 14;

class LiteralParser {
 public:
  explicit LiteralParser(std::string_view text) : rest_(text), size_(text.size()) {}

  Literal whole() {
    Literal result = literal(0);
    skip_spaces();
    if (!rest_.empty()) expected("the end");
    return result;
  }

 private:
  using Kind = Literal::Kind;

  [[noreturn]] void expected(std::string_view what) const {
    damaged_header(fmt::format("{} was expected at character {}", what, size_ - rest_.size() + 1));
  }

  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\n"), rest_.size())); }

  /// Passes over the token, if it comes next.
  bool take(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  Literal literal(int depth) {
    if (depth > deepest_literal || ++count_ > most_literals) damaged_header("it has too many parts");
    if (take("(")) return sequence(Kind::tuple, ")", depth);
    if (take("[")) return sequence(Kind::list, "]", depth);
    if (take("{")) return sequence(Kind::dictionary, "}", depth);
    if (take("True")) return {.kind = Kind::boolean, .number = 1};
    if (take("False")) return {.kind = Kind::boolean, .number = 0};
    // Python 2 wrote a `u` before some strings, and an `L` after some numbers.
    if (take("'") || take("u'")) return string('\'');
    if (take("\"") || take("u\"")) return string('"');
    Literal result = number();
    take("L");
    return result;
  }

  Literal sequence(Kind kind, std::string_view end, int depth) {
    Literal result = {.kind = kind};
    while (!take(end)) {
      result.items.push_back(literal(depth + 1));
      if (kind == Kind::dictionary) {
        if (!take(":")) expected("a colon");
        result.items.push_back(literal(depth + 1));
      }
      if (take(end)) break;
      if (!take(",")) expected(fmt::format("a comma or a {}", end));
    }
    return result;
  }

  Literal string(char quote) {
    std::size_t length = 0;
    while (length < rest_.size() && rest_[length] != quote) length += rest_[length] == '\\' ? 2 : 1;
    if (length >= rest_.size()) expected("a string with an end");
    Literal result = {.kind = Kind::string, .text = std::string(rest_.substr(0, length))};
    rest_.remove_prefix(length + 1);
    return result;
  }

  Literal number() {
    Literal result;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), result.number);
    if (error == std::errc::invalid_argument) expected("a value");
    if (error != std::errc{} || result.number < 0) expected("a number from 0 up to 2^63");
    rest_.remove_prefix(end - rest_.data());
    return result;
  }

  std::string_view rest_;
  std::size_t size_;
  int count_ = 0;
};

constexpr std::size_t longest_shown = 400;

void show(const Literal& literal, std::string& text) {
  using enum Literal::Kind;
  if (text.size() > longest_shown) return;
  if (literal.kind == string) {
    text += fmt::format("'{}'", std::string_view(literal.text).substr(0, longest_shown));
  } else if (literal.kind == number) {
    text += std::to_string(literal.number);
  } else if (literal.kind == boolean) {
    text += literal.number != 0 ? "True" : "False";
  } else {
    const std::string_view brackets = literal.kind == tuple ? "()" : literal.kind == list ? "[]" : "{}";
    text += brackets.front();
    for (std::size_t k = 0; k < literal.items.size() && text.size() <= longest_shown; ++k) {
      if (k > 0) text += literal.kind == dictionary && k % 2 == 1 ? ": " : ", ";
      show(literal.items[k], text);
    }
    if (literal.kind == tuple && literal.items.size() == 1) text += ',';
    text += brackets.back();
  }
}

}  // namespace

Literal parse_literal(std::string_view text) { return LiteralParser(text).whole(); }

std::string shown(const Literal& literal) {
  std::string text;
  show(literal, text);
  std::ranges::replace_if(text, [](char c) { return static_cast<unsigned char>(c) < ' ' || c == '\x7f'; }, '?');
  return text.size() > longest_shown ? text.substr(0, longest_shown) + "..." : text;
}

}  // namespace kiln::runtime::npy
