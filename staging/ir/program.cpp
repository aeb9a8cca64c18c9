#include "staging/ir/program.hpp"

namespace kiln::ir {

Values Program::roots() const {
  Values all = requirements;
  for (const PortValues& result : results) {
    all.insert(all.end(), result.extents.begin(), result.extents.end());
    all.insert(all.end(), result.fields.begin(), result.fields.end());
  }
  return all;
}

}  // namespace kiln::ir
