#pragma once

#include <array>
#include <boost/hana/define_struct.hpp>

#include <kiln/array.hpp>

namespace physics {

/// With padding after its first and its last member.
struct Particle {
  BOOST_HANA_DEFINE_STRUCT(Particle, (char, kind), (std::array<double, 2>, position), (float, mass));
};

/// A struct of arrays.
struct Beam {
  BOOST_HANA_DEFINE_STRUCT(Beam, (kiln::Vector<float>, positions), (int, turns), (kiln::Vector<float>, speeds));
};

struct Cell {
  struct Bounds {
    BOOST_HANA_DEFINE_STRUCT(Bounds, (int, low), (int, high));
  };
};

}  // namespace physics
