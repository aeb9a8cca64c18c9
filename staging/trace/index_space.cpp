// The operations that make arrays and rearrange them. Each is a `Generate` around `Read`s.

#include "staging/trace/shapes.hpp"

namespace kiln::trace {
namespace {

Values open_shape(const Builder& b, const Staged& shape) { return validate(b, b.to_indices(b.open(shape).fields)); }

/// The extents of an array, on their way to the user, who may make another array with them.
Values exposed_extents(const Builder& b, const Staged& xs) {
  Values extents = b.open(xs).extents;
  b.tracer().extents.note_valid(extents);
  return extents;
}

Values checked_read(const Builder& b, const PortValues& xs, const Values& indices) {
  IndexCheck check(b);
  return check.read(xs, check.add_all(indices, xs.extents));
}

Values replaced(Values values, std::size_t axis, Value value) {
  values[axis] = value;
  return values;
}

/// An array of these extents, whose element at some indices is that of `xs` at `source` of them.
Staged rearranged(const Builder& b, const PortValues& xs, const Values& extents, const ElementFunction& source) {
  return b.wrap(b.generate(extents, [&](const Values& at) { return b.read(xs, source(at)); }));
}

Staged reshaped(const Builder& b, const PortValues& xs, const Values& extents) {
  if (extents == xs.extents) return b.wrap(xs);
  return rearranged(b, xs, extents, [&](const Values& at) { return b.unflatten(b.flatten(at, extents), xs.extents); });
}

/// A count of the user's, between 0 and `extent`.
Value clamped(const Builder& b, const Staged& count, Value extent) {
  return b.min(b.max(b.to_index(b.open_scalar(count)), b.index(0)), extent);
}

}  // namespace

Staged shape_of(const Staged& xs, Location where) {
  const Builder b("shape", where);
  return b.wrap_element(exposed_extents(b, xs));
}

Staged extent_of(const Staged& xs, int axis, Location where) {
  const Builder b("extent", where);
  return b.wrap_element({exposed_extents(b, xs)[axis_of(b, b.open(xs), axis)]});
}

Staged size_of(const Staged& xs, Location where) {
  const Builder b("size", where);
  const Value size = b.product(b.open(xs).extents);
  b.tracer().extents.note_valid({size});
  return b.wrap_element({size});
}

Staged element_at(const Staged& xs, const Staged& index, Location where) {
  const Builder b("indexing", where);
  const PortValues array = b.open(xs);
  return b.wrap_element(checked_read(b, array, b.open(index).fields));
}

Staged generate(const Staged& shape, Body f, Location where) {
  const Builder b("generate", where);
  return b.wrap(b.generate(open_shape(b, shape), [&](const Values& at) { return b.run_on_indices(f, at); }));
}

Staged fill(const Staged& shape, const Staged& element, Location where) {
  const Builder b("fill", where);
  return b.wrap(b.generate(open_shape(b, shape), [&](const Values& /*at*/) { return b.open(element).fields; }));
}

Staged iota(const Staged& count, Location where) {
  const Builder b("iota", where);
  return b.wrap(b.generate(open_shape(b, count), [](const Values& at) { return at; }));
}

Staged zip_with(const List& arrays, Body f, Location where) {
  const Builder b(arrays.size() == 1 ? "map" : "zip", where);
  const Ports sources = each(arrays, [&](const Staged& array) { return b.open(array); });
  return b.wrap(b.generate(intersect(b, sources), [&](const Values& at) {
    const std::vector<Values> elements = each(sources, [&](const PortValues& source) { return b.read(source, at); });
    return b.run(f, elements);
  }));
}

Staged slice(const Staged& xs, const Axes& positions, Location where) {
  const Builder b("slice", where);
  const PortValues source = b.open(xs);
  IndexCheck check(b);
  Values indices(positions.size());
  Values extents;
  for (std::size_t axis = 0; axis < positions.size(); ++axis) {
    if (positions[axis]) {
      indices[axis] = check.add(b.open_scalar(*positions[axis]), source.extents, axis);
    } else {
      extents.push_back(source.extents[axis]);
    }
  }
  return b.wrap(b.generate(extents, [&](const Values& at) {
    auto next = at.begin();
    for (std::size_t axis = 0; axis < positions.size(); ++axis) {
      if (!positions[axis]) indices[axis] = *next++;
    }
    return check.read(source, indices);
  }));
}

Staged replicate(const Staged& xs, const Axes& counts, Location where) {
  const Builder b("replicate", where);
  const PortValues source = b.open(xs);
  b.tracer().extents.note_valid(source.extents);
  Values extents;
  auto next = source.extents.begin();
  for (const auto& count : counts) extents.push_back(count ? b.to_index(b.open_scalar(*count)) : *next++);
  return b.wrap(b.generate(validate(b, extents), [&](const Values& at) {
    Values indices;
    for (std::size_t axis = 0; axis < counts.size(); ++axis) {
      if (!counts[axis]) indices.push_back(at[axis]);
    }
    return indices.empty() ? source.fields : b.read(source, indices);
  }));
}

Staged reshape(const Staged& xs, const Staged& shape, Location where) {
  const Builder b("reshape", where);
  const PortValues source = b.open(xs);
  const Values wanted = b.to_indices(b.open(shape).fields);
  if (wanted == source.extents) return b.wrap(source);
  const Value size = b.product(source.extents);
  return reshaped(b, source,
                  constrain(b, b.equal(checked_size(b, wanted), size), wanted,
                            "an array of shape {} cannot take the shape {}", {source.extents, wanted}));
}

Staged flatten(const Staged& xs, Location where) {
  const Builder b("flatten", where);
  const PortValues source = b.open(xs);
  return reshaped(b, source, {b.product(source.extents)});
}

Staged backpermute(const Staged& xs, const Staged& shape, Body f, Location where) {
  const Builder b("backpermute", where);
  const PortValues source = b.open(xs);
  return b.wrap(b.generate(open_shape(b, shape),
                           [&](const Values& at) { return checked_read(b, source, b.run_on_indices(f, at)); }));
}

Staged gather(const Staged& xs, const Staged& indices, Location where) {
  const Builder b("gather", where);
  const PortValues source = b.open(xs);
  const PortValues from = b.open(indices);
  return b.wrap(b.generate(from.extents, [&](const Values& at) { return checked_read(b, source, b.read(from, at)); }));
}

Staged transpose(const Staged& matrix, Location where) {
  const Builder b("transpose", where);
  const PortValues source = b.open(matrix);
  return rearranged(b, source, {source.extents[1], source.extents[0]}, [](auto at) { return Values{at[1], at[0]}; });
}

Staged reverse(const Staged& xs, int axis, Location where) {
  const Builder b("reverse", where);
  const PortValues source = b.open(xs);
  const std::size_t k = axis_of(b, source, axis);
  const Value last = b.minus(source.extents[k], b.index(1));
  return rearranged(b, source, source.extents, [&](auto at) { return replaced(at, k, b.minus(last, at[k])); });
}

Staged take(const Staged& xs, const Staged& count, int axis, Location where) {
  const Builder b("take", where);
  const PortValues source = b.open(xs);
  const std::size_t k = axis_of(b, source, axis);
  return rearranged(b, source, replaced(source.extents, k, clamped(b, count, source.extents[k])), std::identity{});
}

Staged drop(const Staged& xs, const Staged& count, int axis, Location where) {
  const Builder b("drop", where);
  const PortValues source = b.open(xs);
  const std::size_t k = axis_of(b, source, axis);
  const Value skipped = clamped(b, count, source.extents[k]);
  return rearranged(b, source, replaced(source.extents, k, b.minus(source.extents[k], skipped)),
                    [&](auto at) { return replaced(at, k, b.plus(at[k], skipped)); });
}

Staged concat(const Staged& xs, const Staged& ys, int axis, Location where) {
  const Builder b("concat", where);
  const PortValues first = b.open(xs);
  const PortValues second = b.open(ys);
  const std::size_t k = axis_of(b, first, axis);
  const Value seam = first.extents[k];
  const Values common = equate(b, first.extents, replaced(second.extents, k, seam),
                               "shapes {} and {} differ on another axis", {first.extents, second.extents});
  const Values extents = validate(b, replaced(common, k, b.plus(seam, second.extents[k])));
  return b.wrap(b.generate(extents, [&](const Values& at) {
    const Value in_first = b.less(at[k], seam);
    const Values early = b.read(first, at, in_first);
    return b.select(in_first, early, b.read(second, replaced(at, k, b.minus(at[k], seam)), b.negation(in_first)));
  }));
}

}  // namespace kiln::trace
