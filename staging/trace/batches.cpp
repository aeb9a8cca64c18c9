// `vmap` and `scan_loop`.
//
// `vmap` needs no node of its own. It is a `Generate` whose element function makes the slice's arrays, and reads them:
//
//   vmap(m, sort)     is     generate (i, j) { row = generate (k) { m[i, k] };  sort(row)[j] }
//
// The sort does not use `j`, so the interpreter runs it once for each row. passes/batch.cpp makes one sort of them all.
#include <algorithm>
#include <range/v3/view/zip.hpp>

#include "staging/ir/substitution.hpp"
#include "staging/trace/effects.hpp"
#include "staging/trace/loops.hpp"
#include "staging/trace/shapes.hpp"
#include "staging/trace/updates.hpp"

namespace kiln::trace {
namespace {

Value common_length(const Builder& b, const Ports& arrays) {
  Values length = {arrays.front().extents.front()};
  for (const PortValues& array : arrays) {
    const Values own = {array.extents.front()};
    length = equate(b, length, own, "the lengths {} and {} along axis 0 differ", {length, own});
  }
  return length.front();
}

Ports slices_at(const Builder& b, const Ports& arrays, Value i, Value guard) {
  return each(arrays, [&](const PortValues& array) {
    return b.generate(to_values(Span(array.extents).subspan(1)),
                      [&](const Values& at) { return b.read(array, joined({i}, at), guard); });
  });
}

/// The extents of `length` outputs, stacked. A check that depends on the slice is left for the elements to make.
Values stacked_extents(const Builder& b, Value length, const PortValues& output, Span varying) {
  Values extents = {length};
  for (const Value checked : output.extents) {
    const Values equals = joined(b.tracer().extents.equals_of(checked), {unchecked(b, checked)});
    const auto even =
        std::ranges::find_if(equals, [&](Value extent) { return !b.graph().depends_on(extent, varying); });
    if (even == equals.end()) {
      b.reject(
          "the shape of the result depends on the slice, so the results cannot be stacked; fold or index it, or pad it "
          "to one shape");
    }
    extents.push_back(*even);
  }
  if (extents.size() > 1) extents = validate(b, extents);
  extents.front() = length;  // If the size is too large, it is enough that the other extents are poison.
  return extents;
}

Values output_at(const Builder& b, const PortValues& output, const Values& at) {
  return output.extents.empty() ? output.fields : b.read(output, at, is_within(b, at, output.extents));
}

}  // namespace

Staged vmap(const List& arrays, Body f, Location where) {
  const Builder b("vmap", where);
  const std::vector<Ports> opened = each(arrays, [&](const Staged& array) { return b.open_all(array); });
  const Value length = common_length(b, b.open_all(join_ports(arrays, where)));
  const Value i = b.graph().counter(length);
  const auto slices = [&](const Ports& ports) { return slices_at(b, ports, i, b.boolean(true)); };
  const Ports outputs = b.run(b.element_scope(), f, each(opened, slices));

  // Outputs of one shape share a node. Each node has a copy of the work, which `merge_repeats` merges again.
  Ports results(outputs.size());
  for (std::size_t first = 0; first < outputs.size(); ++first) {
    if (!results[first].extents.empty()) continue;
    PortValues alike = {outputs[first].extents, {}};
    for (const PortValues& output : outputs) {
      if (output.extents == alike.extents) append(alike.fields, output.fields);
    }
    const Values extents = stacked_extents(b, length, alike, {&i, 1});
    const Values at = b.counters(Span(extents).subspan(1));
    ir::Region element = {joined({i}, at), output_at(b, alike, at)};
    if (first > 0) {
      const Value own = element.parameters.front() = b.graph().counter(length);
      element.results = ir::substitute_plainly(b, element.results, {&i, 1}, {&own, 1});
    }
    const PortValues all = b.project(b.add({ir::Generate{}, {}, extents, {element}}), element.results, extents);
    auto next = all.fields.begin();
    for (auto&& [output, result] : ranges::views::zip(outputs, results)) {
      if (output.extents != alike.extents) continue;
      result = {all.extents, {next, next + std::ssize(output.fields)}};
      next += std::ssize(output.fields);
    }
  }
  return b.wrap(results);
}

Staged scan_loop(const Staged& xs, const Staged& state, Body step, Location where) {
  const Builder b("scan_loop", where);
  Graph& graph = b.graph();
  const Ports arrays = b.open_all(xs);
  const Value length = common_length(b, arrays);
  const Value i = loop_counter(b, length);
  const auto variables_for = [&](const PortValues& port) {
    return PortValues{port.extents,
                      each(port.fields, [&](Value x) { return graph.variable(b.type_of(x), port.extents); })};
  };
  TracedLoop loop = {i, {}, {}, {}};
  Ports ports = b.open_all(state);
  const Ports current = each(ports, variables_for);
  const Value in_range = b.less(i, length);
  const Scope inside = b.guarded(b.guarded(b.loop_scope(), b.less(b.index(0), length)), in_range);
  const auto [given, effects] =
      recorded(b, [&] { return b.run(inside, step, {current, slices_at(b, arrays, i, in_range)}); });

  const auto carry = [&](const PortValues& initial, const PortValues& variables, const PortValues& next) {
    append(loop.initial, initial.fields);
    append(loop.state, variables.fields);
    append(loop.next, next.fields);
  };
  for (const auto& [initial, variables, next] : ranges::views::zip(ports, current, given)) {
    const Entered in_the_step(b.tracer(), b.scope());  // A check here is no requirement of the whole program.
    carry(initial, variables, with_kept_shape(b, next, initial.extents));
  }

  // Each output is more state: an array in which step `i` writes slice `i`.
  const Values varying = joined({i}, loop.state);
  for (const PortValues& output : std::span(given).subspan(current.size())) {
    const Values extents = stacked_extents(b, length, output, varying);
    const auto zeros = [&](const Values& /*at*/) {
      return each(output.fields, [&](Value x) { return b.number(x, 0); });
    };
    const PortValues variables = variables_for(ports.emplace_back(b.generate(extents, zeros)));
    const PortValues slice =
        b.generate(to_values(Span(extents).subspan(1)), [&](const Values& at) { return output_at(b, output, at); });
    carry(ports.back(), variables, with_slice(b, variables, i, slice));
  }

  const Values last = add_loop(b, loop, effects);
  for (auto next = last.begin(); PortValues & port : ports) {
    for (Value& field : port.fields) field = *next++;
  }
  return b.wrap(ports);
}

}  // namespace kiln::trace
