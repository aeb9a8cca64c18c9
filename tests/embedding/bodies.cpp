// A manifest for swapped.cpp, which defines the struct differently.
#include <kiln/generator.hpp>

struct Body {
  BOOST_HANA_DEFINE_STRUCT(Body, (float, mass), (float, speed));
};

constexpr auto total_mass = [](kiln::Code<kiln::Vector<Body>> bodies) {
  return kiln::sum(kiln::map(bodies, [](kiln::Code<Body> body) { return body[&Body::mass]; }));
};

KILN_GENERATOR(kiln::manifest("bodies", kiln::entry("total_mass", total_mass)))
