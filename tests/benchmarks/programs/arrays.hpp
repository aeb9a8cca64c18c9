// Arrays on a device whose element type and rank are known only at run time: making arguments, and sampling results.
#pragma once

#include <cstdint>
#include <vector>

#include <kiln/detail/signature.hpp>
#include <kiln/device.hpp>
#include <kiln/options.hpp>

namespace kiln::bench {

/// An argument, as `Argument` in catalogue.py describes it.
struct ArgumentRecipe {
  ir::ScalarType type = ir::ScalarType::f32;
  std::vector<Index> shape;
  std::uint32_t seed = 0;
  double low = 0;
  double width = 0;
  double slope = 0;
  double diagonal = 0;

  [[nodiscard]] ir::Port port() const;
};

struct AnyArray {
  ir::Port port;
  std::vector<Index> shape;
  detail::SharedStorage storage;  ///< Null for a single number, which stays on the host.
  ir::Bits number = 0;

  [[nodiscard]] Index size() const;
};

AnyArray make_array(const ArgumentRecipe& recipe, Target target);

/// All positions of a small array. Of a large one, the first, the last and a few thousand scattered between them.
std::vector<Index> sampled_positions(const AnyArray& array);

/// The numbers of the elements at these positions. A complex element gives two.
std::vector<double> numbers_at(const AnyArray& array, const std::vector<Index>& positions, Target target);

}  // namespace kiln::bench
