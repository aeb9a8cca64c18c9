// `kiln::random` without its C++ types. A key is an element of two u32 fields, and a counter one of four.
#pragma once

#include <kiln/detail/philox.hpp>
#include <kiln/detail/trace.hpp>

namespace kiln::trace::random {

Staged philox_block(const Staged& counter, const Staged& key, Location where);
Staged key_from_seed(const Staged& seed, Location where);
Staged derived_key(const Staged& key, detail::philox::Purpose purpose, const Staged& number, Location where);

/// What every draw takes. A shape without fields asks for one element.
struct Draw {
  Staged key;
  Staged shape;
  Location where;
};

Staged draw_bits(const Draw& draw, ir::ScalarType type);
Staged draw_uniform(const Draw& draw, ir::ScalarType type);
Staged draw_normal(const Draw& draw, ir::ScalarType type);
Staged draw_exponential(const Draw& draw, ir::ScalarType type);

/// The bounds are integers of any types.
Staged draw_integers(const Draw& draw, ir::ScalarType type, const Staged& low, const Staged& high);

/// `probability` is floating, and may be an array.
Staged draw_bernoulli(const Draw& draw, const Staged& probability);

/// The shape has one axis.
Staged draw_permutation(const Draw& draw);

}  // namespace kiln::trace::random
