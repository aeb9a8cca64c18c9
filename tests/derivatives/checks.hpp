// Checks the derivatives of a function of a matrix and a vector: against differences, and compiled.
#pragma once

#include <kiln/autodiff.hpp>
#include <kiln/numpy.hpp>

#include "tests/support/targets.hpp"

namespace kiln::test {

using Number = Code<double>;
using Numbers = Code<Vector<double>>;
using Grid = Code<Matrix<double>>;
using Objective = Program<double(Matrix<double>, Vector<double>)>;

/// Numbers between 0.2 and 1.4, no two of them close.
Vector<double> some_numbers(Index count, unsigned seed);

/// One number that each element changes in its own way, and not linearly.
Number mixed(const Numbers& xs);

/// The matrix is 5 by 7 and the vector has 7 elements. First and second derivatives must match differences, and those
/// of a compiled target must match the interpreter's.
void check_objective(const Objective& f);

/// The same for a function that gives a number or an array.
template <class F>
void check_rule(F f, trace::Location where = trace::here()) {
  BOOST_TEST_CONTEXT("the function at line " << where.line) {
    check_objective(reify([&](Grid m, Numbers v) {
      const auto result = f(m, v);
      if constexpr (decltype(result)::rank == 0) {
        return result;
      } else {
        return mixed(flatten(result));
      }
    }));
  }
}

}  // namespace kiln::test
