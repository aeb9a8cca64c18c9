// One staged function on every target, compiled for all sizes and specialised to those of a call.
#pragma once

#include <functional>
#include <iostream>
#include <limits>
#include <sstream>
#include <string>
#include <string_view>

#include <kiln/kiln.hpp>

#include "tests/support/targets.hpp"

namespace kiln::test {

inline constexpr float inf = std::numeric_limits<float>::infinity();
inline constexpr float nan = std::numeric_limits<float>::quiet_NaN();
inline constexpr int int_min = std::numeric_limits<int>::min();
inline constexpr int int_max = std::numeric_limits<int>::max();

/// For results in which a target may fuse, regroup or be a few ulp off.
inline constexpr double rounding = 1e-5;

template <class E>
Vector<E> vec(std::initializer_list<E> values) {
  return Vector<E>({values.size()}, values);
}

/// The vector of `f(i)`, from a plain loop.
template <class F>
auto tabulate(Index count, F f) {
  Vector<decltype(f(count))> values({count});
  for (Index i = 0; i < count; ++i) values[i] = f(i);
  return values;
}

/// The matrix of `f(i, j)`.
template <class F>
auto tabulate(Index rows, Index columns, F f) {
  return Matrix<decltype(f(rows, rows))>(
      {rows, columns}, tabulate(rows * columns, [&](Index k) { return f(k / columns, k % columns); }));
}

/// The matrix of these rows.
inline Matrix<int> mat(std::initializer_list<std::initializer_list<int>> rows) {
  return tabulate(std::ssize(rows), std::ssize(*rows.begin()),
                  [&](Index i, Index j) { return rows.begin()[i].begin()[j]; });
}

/// A map x -> x * first + second. Composing them is associative, and not commutative.
using Affine = std::pair<unsigned, unsigned>;

inline constexpr auto compose = [](const auto& f, const auto& g) {
  return std::pair{get<0>(f) * get<0>(g), get<1>(f) * get<0>(g) + get<1>(g)};
};

inline Affine some_affine(Index i) { return {static_cast<unsigned>(i % 5 * 2 + 1), static_cast<unsigned>(i * 7 % 11)}; }

/// What the `Error` that `action` throws says; a remark if it throws none.
template <class Error, class Action>
std::string message_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "nothing was thrown";
}

/// What a call writes to standard output, and then the message of its `EvaluationError` if it throws one.
template <class Call>
std::string output_of(Call call) {
  std::ostringstream output;
  std::streambuf* const terminal = std::cout.rdbuf(output.rdbuf());
  try {
    call();
  } catch (const std::exception& error) {
    const std::string_view message = error.what();
    output << message.substr(message.find(": ") + 2);
  }
  std::cout.rdbuf(terminal);
  return output.str();
}

boost::test_tools::assertion_result mentions(const std::string& message, std::string_view words);

/// "name.cpp:line: ", for a line of the calling file that lies `lines_below` this one.
std::string place(int lines_below, trace::Location where = trace::here());

/// Calls `check` with each target's kernel. A `kiln::Error` fails the test, and the other targets still run.
void for_each_kernel(bool also_specialised, const std::function<void(Target, bool specialised)>& check);

template <class Signature>
class Everywhere;

template <class R, class... Parameters>
class Everywhere<R(Parameters...)> {
 public:
  explicit Everywhere(Program<R(Parameters...)> program, double tolerance)
      : program_(std::move(program)), tolerance_(tolerance) {}

  void gives(const R& expected, const Parameters&... arguments) { compare(true, expected, arguments...); }

  /// Without specialising, for a test that tries many sizes.
  void at_any_size_gives(const R& expected, const Parameters&... arguments) { compare(false, expected, arguments...); }

  /// The error may come from the call, or from `specialise` before it.
  template <class Error>
  void throws(std::string_view words, const Parameters&... arguments) {
    for_each_kernel(true, [&](Target target, bool specialised) {
      BOOST_TEST(mentions(message_of<Error>([&] { kernel(target, specialised, arguments...)(arguments...); }), words));
    });
  }

 private:
  void compare(bool also_specialised, const R& expected, const Parameters&... arguments) {
    for_each_kernel(also_specialised, [&](Target target, bool specialised) {
      BOOST_TEST(agrees(kernel(target, specialised, arguments...)(arguments...), expected, tolerance_));
    });
  }

  /// A kernel that was compiled before comes from the cache.
  Kernel<R(Parameters...)> kernel(Target target, bool specialised, const Parameters&... arguments) const {
    const Options options = {.target = target};
    return specialised ? specialise(program_, sizes_of(arguments...), options) : compile(program_, options);
  }

  Program<R(Parameters...)> program_;
  double tolerance_;
};

template <class F>
auto everywhere(F f, double tolerance = 0) {
  return Everywhere<detail::SignatureOf<F>>(reify(f), tolerance);
}

}  // namespace kiln::test
