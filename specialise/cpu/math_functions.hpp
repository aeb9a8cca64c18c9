// The C library's math functions that a module uses. prelude/library_math.hpp says why each needs a definition.
#pragma once

#include <set>
#include <string>
#include <utility>

#include "specialise/kernels/kernel.hpp"

namespace kiln::cpu {

class MathFunctions {
 public:
  void add_those_of(const kernels::Kernel& kernel);

  /// The definitions, which must come before the kernels.
  [[nodiscard]] std::string source(bool fast_math) const;

 private:
  std::set<std::pair<Op, ScalarType>> used_;
};

}  // namespace kiln::cpu
