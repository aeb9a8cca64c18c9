// `dot`, `outer` and `matmul`. Each checks its shapes, gives its axes labels, and is then a sum in Einstein's notation.
#include <kiln/numpy/products.hpp>

#include <algorithm>
#include <range/v3/view/zip.hpp>

#include "staging/numpy/einsum.hpp"
#include "staging/trace/broadcast.hpp"
#include "staging/trace/shapes.hpp"

namespace kiln::trace::products {
namespace {

/// The label of the two axes that are summed over.
constexpr char inner_label = 'k';

/// A label for each axis but the inner one, from a supply that is long enough for any rank.
Labelled with_labels(const PortValues& xs, std::string_view supply, std::size_t inner_axis) {
  std::string labels(supply.substr(supply.size() - (xs.extents.size() - 1)));
  return {xs, labels.insert(inner_axis, 1, inner_label)};
}

std::size_t last_axis(const PortValues& xs) { return xs.extents.size() - 1; }

/// That of a matrix's rows, or a vector's only one.
std::size_t row_axis(const PortValues& xs) { return std::max<std::size_t>(xs.extents.size(), 2) - 2; }

std::string outer_labels(const Labelled& factor) {
  std::string labels = factor.labels;
  std::erase(labels, inner_label);
  return labels;
}

/// Each label's extent, from the first factor that has it. The inner ones must be equal, and do not broadcast.
LabelExtents extents_by_label(const Builder& b, const Labelled& left, const Labelled& right) {
  LabelExtents extents;
  for (const Labelled* factor : {&left, &right}) {
    for (const auto& [label, extent] : ranges::views::zip(factor->labels, factor->array.extents))
      extents.try_emplace(label, extent);
  }
  if (const std::size_t axis = right.labels.find(inner_label); axis != std::string::npos) {
    extents[inner_label] =
        equate(b, {extents[inner_label]}, {right.array.extents[axis]}, "shapes {} and {} differ in their inner extents",
               {left.array.extents, right.array.extents})[0];
  }
  return extents;
}

/// The product whose axes are the outer ones of `left`, and then those of `right`.
Staged side_by_side(const Builder& b, const Labelled& left, const Labelled& right) {
  return b.wrap(
      sum_of_products(b, {left, right}, extents_by_label(b, left, right), outer_labels(left) + outer_labels(right)));
}

}  // namespace

Staged dot(const Staged& left, const Staged& right, Location where) {
  const Builder b("np::dot", where);
  const PortValues x = b.open(left);
  const PortValues y = b.open(right);
  if (x.extents.empty() || y.extents.empty()) {
    const auto whole = [](const PortValues& xs) { return Labelled{xs, std::string("ABCDEFGH", xs.extents.size())}; };
    return side_by_side(b, whole(x), whole(y));
  }
  return side_by_side(b, with_labels(x, "ABCDEFG", last_axis(x)), with_labels(y, "STUVWXY", row_axis(y)));
}

Staged outer(const Staged& left, const Staged& right, Location where) {
  const Builder b("np::outer", where);
  const auto flat = [&](const Staged& xs, const char* label) {
    return xs.rank() == 0 ? Labelled{b.generate({b.index(1)}, [&](const Values&) { return b.open(xs).fields; }), label}
                          : Labelled{b.open(flatten(xs, where)), label};
  };
  const Labelled x = flat(left, "i");
  return side_by_side(b, x, flat(right, "j"));
}

Staged matmul(const Staged& left, const Staged& right, Location where) {
  const Builder b("np::matmul", where);
  const PortValues x = b.open(left);
  const PortValues y = b.open(right);
  // Labels are taken from the ends of these, so the batches line up from their last axes.
  const Labelled rows = with_labels(x, "ABCDEFi", last_axis(x));
  const Labelled columns = with_labels(y, "ABCDEFj", row_axis(y));
  LabelExtents extents = extents_by_label(b, rows, columns);

  const auto batch_of = [](const PortValues& xs) {
    return PortValues{to_values(Span(xs.extents).first(row_axis(xs))), {}};
  };
  const Values batch = broadcast_shape(b, {batch_of(x), batch_of(y)});
  std::string result = (x.extents.size() > y.extents.size() ? rows : columns).labels.substr(0, batch.size());
  for (const auto& [label, extent] : ranges::views::zip(result, batch)) extents[label] = extent;
  for (const char label : {'i', 'j'}) result.append(extents.count(label), label);
  return b.wrap(sum_of_products(b, {rows, columns}, extents, result));
}

}  // namespace kiln::trace::products
