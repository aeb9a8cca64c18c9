// Einstein's notation, in which all of NumPy's products are written.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "staging/trace/builder.hpp"

namespace kiln::trace::products {

/// An array with a *label*, one character, for each axis. Axes that have the same label share an index.
struct Labelled {
  PortValues array;
  std::string labels;
};

/// The extent of each label. An axis with that label has this extent too, or else the constant 1, and then stretches.
using LabelExtents = std::map<char, Value>;

/// The product of the factors, summed over the labels that `result` lacks. Their shapes have been checked.
PortValues sum_of_products(const Builder& b, std::vector<Labelled> factors, const LabelExtents& extents,
                           const std::string& result);

}  // namespace kiln::trace::products
