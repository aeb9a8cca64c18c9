#include "specialise/plan/kernel.hpp"

namespace kiln::plan {
namespace {

void add(ir::Values& roots, ir::Value value) { roots.push_back(value); }

void add(ir::Values& roots, const ir::Values& values) { roots.insert(roots.end(), values.begin(), values.end()); }

void add(ir::Values& roots, const ir::Region& region) {
  add(roots, region.parameters);
  add(roots, region.results);
}

template <class... Parts>
ir::Values gather(const Parts&... parts) {
  ir::Values roots;
  (add(roots, parts), ...);
  return roots;
}

ir::Values roots(const Map& x) { return gather(x.axes, x.stores); }
ir::Values roots(const Scan& x) { return gather(x.element, x.combine, x.initial, x.store, x.finish); }
ir::Values roots(const SegmentedFold& x) { return gather(x.element, x.combine, x.start, x.guard, x.initial, x.store); }
ir::Values roots(const Scatter& x) { return gather(x.element, x.combine, x.size); }
ir::Values roots(const Filter& x) { return gather(x.element, x.store, x.finish); }
ir::Values roots(const Sort& x) { return gather(x.element, x.key, x.store); }

}  // namespace

ir::Values roots_of(const Body& body) {
  return std::visit([](const auto& alternative) { return roots(alternative); }, body);
}

}  // namespace kiln::plan
