// Reads the text of an `einsum`, such as "...ij,jk->...ik", while the user's program compiles.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include <kiln/detail/vocabulary.hpp>

namespace kiln::detail {

/// A string literal as a template argument.
template <std::size_t Size>
struct Subscripts {
  constexpr Subscripts(const char (&literal)[Size]) {
    for (std::size_t k = 0; k < Size; ++k) text[k] = literal[k];
  }

  char text[Size] = {};
};

/// A *label* for each axis of an array. It is the axis's letter, or among the axes of "..." a digit: '0' for the last
/// of them, '1' for the one before it, and so on. Axes that have one label share an index.
struct Labels {
  std::array<char, max_rank> of_axis = {};
  int rank = 0;  ///< It goes on counting where there is no more room.

  constexpr void add(char label) {
    if (rank < max_rank) of_axis[static_cast<std::size_t>(rank)] = label;
    ++rank;
  }

  constexpr void add_dotted(int axes) {
    while (axes > 0) add(static_cast<char>('0' + --axes));
  }

  [[nodiscard]] constexpr int count(char label) const {
    int found = 0;
    for (const char each : of_axis) found += each == label ? 1 : 0;
    return found;
  }
};

enum class Mistake : std::uint8_t { none, spelling, operands, rank, result, missing_dots, result_rank };

template <std::size_t Count>
class Equation {
 public:
  constexpr Equation(std::string_view text, const std::array<int, Count>& ranks) { mistake = read(text, ranks); }

  std::array<Labels, Count> operands = {};
  Labels result = {};
  Mistake mistake = Mistake::none;  ///< The first one. After it, the labels mean nothing.

 private:
  /// Adds the labels of a text without commas, in which "..." stands for `dotted` axes. Gives whether it is well spelt.
  static constexpr bool read_term(std::string_view term, int dotted, Labels& labels) {
    bool has_dots = false;
    for (std::size_t at = 0; at < term.size(); ++at) {
      const char c = term[at];
      if (('a' <= c && c <= 'z') || ('A' <= c && c <= 'Z')) {
        labels.add(c);
      } else if (!has_dots && term.substr(at).starts_with("...")) {
        has_dots = true;
        labels.add_dotted(dotted);
        at += 2;
      } else if (c != ' ') {
        return false;
      }
    }
    return true;
  }

  constexpr Mistake read(std::string_view text, const std::array<int, Count>& ranks) {
    const std::size_t arrow = text.find("->");
    std::string_view rest = text.substr(0, arrow);
    int most_dotted = 0;
    for (std::size_t k = 0; k < Count; ++k) {
      const std::size_t comma = rest.find(',');
      if ((comma == std::string_view::npos) != (k + 1 == Count)) return Mistake::operands;
      const std::string_view term = rest.substr(0, comma);
      rest = rest.substr(comma + 1);
      Labels letters;
      if (!read_term(term, 0, letters)) return Mistake::spelling;
      const int dotted = ranks[k] - letters.rank;
      read_term(term, dotted, operands[k]);
      if (operands[k].rank != ranks[k]) return Mistake::rank;
      most_dotted = dotted > most_dotted ? dotted : most_dotted;
    }
    if (arrow == std::string_view::npos) {
      // As in NumPy, the result then has the letters that occur once, with the capitals first.
      result.add_dotted(most_dotted);
      for (char letter = 'A'; letter <= 'z'; ++letter) {
        if (uses_of(letter) == 1) result.add(letter);
      }
    } else if (!read_term(text.substr(arrow + 2), most_dotted, result)) {
      return Mistake::spelling;
    }
    if (result.rank > max_rank) return Mistake::result_rank;
    for (const char label : result.of_axis) {
      if (label != 0 && (result.count(label) > 1 || uses_of(label) == 0)) return Mistake::result;
    }
    return most_dotted > 0 && result.count('0') == 0 ? Mistake::missing_dots : Mistake::none;
  }

  [[nodiscard]] constexpr int uses_of(char label) const {
    int uses = 0;
    for (const Labels& labels : operands) uses += labels.count(label);
    return uses;
  }
};

template <Mistake Found>
constexpr auto refuse_subscripts() {
  static_assert(Found != Mistake::spelling,
                "kiln: einsum cannot read these subscripts; write a letter for each axis, commas between the operands, "
                "and then perhaps -> and the result's letters, with at most one ... in each");
  static_assert(Found != Mistake::operands,
                "kiln: wrong number of operands; give einsum one for each group of letters between its commas");
  static_assert(Found != Mistake::rank,
                "kiln: wrong rank; give einsum one letter for each axis of an operand, or ... for the axes left over");
  static_assert(Found != Mistake::result,
                "kiln: einsum cannot make this result; after -> write only letters of the operands, and each once");
  static_assert(Found != Mistake::missing_dots,
                "kiln: einsum does not sum over the axes of ...; write ... after -> too, or give those axes letters");
  static_assert(Found != Mistake::result_rank, "kiln: this result has more than 8 axes; sum over some, or reshape");
}

}  // namespace kiln::detail
