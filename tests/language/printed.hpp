// Holds the examples of the manual to the values that it shows.
#pragma once

#include <sstream>
#include <string>
#include <vector>

#include <kiln/kiln.hpp>

#include "tests/support/targets.hpp"

namespace kiln::test {

/// An array as `<<` writes it, and an element as it stands in an array.
template <class T>
std::string printed(const T& value) {
  if constexpr (Element<T>) {
    const std::string bracketed = printed(Vector<T>({1}, std::array<T, 1>{value}));
    return bracketed.substr(1, bracketed.size() - 2);
  } else if constexpr (detail::is_tuple<T>) {
    std::string parts;
    std::apply([&](const auto&... part) { ((parts += ", " + printed(part)), ...); }, value);
    return "(" + parts.substr(2) + ")";
  } else {
    return (std::ostringstream() << value).str();
  }
}

/// `example` gives a tuple with a part for each of `shown`.
template <class F>
void check_printed(F example, const std::vector<std::string>& shown) {
  for_each(all_targets, [&](const Options& options) {
    const auto texts = [](const auto&... parts) { return std::vector<std::string>{printed(parts)...}; };
    BOOST_TEST(std::apply(texts, compile(example, options)()) == shown, boost::test_tools::per_element());
  });
}

}  // namespace kiln::test
