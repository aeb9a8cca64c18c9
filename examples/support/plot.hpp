// Small line charts, as pictures.
#pragma once

#include <string>
#include <vector>

#include "support/formats.hpp"

namespace examples {

/// The values of a function at evenly spaced points from `first` to `last`. Those that are not finite are left out.
struct Curve {
  std::string title;
  double first = 0;
  double last = 1;
  std::vector<double> values;
};

/// A chart for each curve, with at most three side by side.
kiln::Matrix<Rgb> plot(const std::vector<Curve>& curves);

}  // namespace examples
