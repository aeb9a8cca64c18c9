// Random smooth functions. The programs of tests/fuzz keep to exact arithmetic, through which no derivative passes.
#pragma once

#include <cstdint>

#include <kiln/kiln.hpp>

namespace kiln::test {

/// A function of a matrix and of a vector that is as long as its rows. Each has at least one element on each axis.
Program<Vector<double>(Matrix<double>, Vector<double>)> random_function(std::uint64_t seed, int depth);

}  // namespace kiln::test
