// What the programs in this folder share. They compute what 24 kernels of NPBench (https://github.com/spcl/npbench) do,
// in the same steps: where that updates an array in a loop, so do they. tests/numpy/npbench_peers.py has each in NumPy.
#pragma once

#include <kiln/numpy.hpp>

namespace npbench {

using namespace kiln;
using namespace kiln::slices;
using np::dot;  // NumPy has the operator @ for this.

using Complex = std::complex<double>;
using Count = Code<Index>;
using Real = Code<double>;
using Line = Code<Vector<double>>;
using Plane = Code<Matrix<double>>;
using Volume = Code<Array<double, 3>>;

}  // namespace npbench
