#include "specialise/kernels/kernel.hpp"

namespace kiln::kernels {
namespace {

void add(Values& roots, Value value) { roots.push_back(value); }

void add(Values& roots, const Values& values) { append(roots, values); }

void add(Values& roots, const ir::Region& region) {
  add(roots, region.parameters);
  add(roots, region.results);
}

template <class... Parts>
Values gather(const Parts&... parts) {
  Values roots;
  (add(roots, parts), ...);
  return roots;
}

Values roots(const Map& x) { return gather(x.axes, x.results); }
Values roots(const Scan& x) { return gather(x.element, x.combine, x.initial, x.store, x.finish); }
Values roots(const SegmentedFold& x) { return gather(x.element, x.combine, x.start, x.guard, x.initial, x.store); }
Values roots(const Scatter& x) { return gather(x.element, x.combine, x.size); }
Values roots(const Filter& x) { return gather(x.element, x.store, x.finish); }
Values roots(const Sort& x) { return gather(x.element, x.key, x.store); }

}  // namespace

Values roots_of(const Body& body) {
  return std::visit([](const auto& alternative) { return roots(alternative); }, body);
}

}  // namespace kiln::kernels
