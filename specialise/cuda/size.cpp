#include "specialise/cuda/size.hpp"

#include <algorithm>
#include <bit>

#include "staging/simplify/simplify.hpp"

namespace kiln::cuda {

Size Size::apply(Op op, const Size& other) const {
  return {*graph_, simplify::Builder(*graph_).apply(op, {value_, other.value_})};
}

Size Size::operator!() const { return {*graph_, simplify::Builder(*graph_).apply(Op::logical_not, {value_})}; }

Size Size::only_if(const Size& condition) const {
  return {*graph_, simplify::Builder(*graph_).apply(Op::select, {condition.value_, value_, graph_->index(0)})};
}

Size Size::power_below() const {
  const Value zeros = simplify::Builder(*graph_).apply(Op::countl_zero, {at_least(1).value_});
  const Size exponent =
      like(63).apply(Op::subtract, {*graph_, simplify::Builder(*graph_).cast(ScalarType::i64, zeros)});
  return like(1).apply(Op::shift_left, exponent).at_least(1);
}

bool is_on_host(const kernels::Kernel& kernel, Value value) {
  const Graph& graph = kernel.graph;
  return graph.free_variables(value).empty() && std::ranges::all_of(graph.reachable({&value, 1}), [&](Value used) {
           if (!graph[used].is<ir::Argument>())
             return graph[used].is<ir::Constant, ir::Apply>() && !graph[used].is_by_target();
           return !std::ranges::find(kernel.inputs, used, &kernels::Input::value)->may_be_on_device;
         });
}

Index power_below(Index x) { return static_cast<Index>(std::bit_floor(static_cast<ir::Bits>(std::max<Index>(x, 1)))); }

}  // namespace kiln::cuda
