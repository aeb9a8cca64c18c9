// A second manifest for the same program, with an entry of the same name. It is built for the CPU alone.
#include <kiln/generator.hpp>

#include "tests/embedding/particle.hpp"

using kiln::Code, kiln::Vector;
using Bounds = physics::Cell::Bounds;

constexpr auto pick = [](Code<Vector<int>> xs, Code<Bounds> bounds) {
  return kiln::clamp(xs[0], bounds[&Bounds::low], bounds[&Bounds::high]);
};

KILN_GENERATOR(kiln::manifest("second", kiln::entry("pick", pick, {2}).or_any_size().without_checks()))
