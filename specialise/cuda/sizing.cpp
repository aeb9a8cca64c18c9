#include "specialise/cuda/sizing.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <kiln/error.hpp>

#include "specialise/kernels/accesses.hpp"
#include "staging/analysis/cost.hpp"
#include "staging/simplify/simplify.hpp"

namespace kiln::cuda {

Size Sizing::count(Span counters) const {
  return size(simplify::Builder(graph()).product(graph().extents_of(counters)));
}

Index Sizing::threads_for(Index bytes_each, Index wanted) const {
  if (bytes_each * warp > shared_bytes) {
    throw DeviceError(fmt::format("{} needs {} bytes of shared memory for each element, and a GPU has room for {}",
                                  kernel_.name, bytes_each, shared_bytes / warp));
  }
  return std::min(wanted, power_below(shared_bytes / std::max<Index>(bytes_each, 1)));
}

Index Sizing::cost_of(const kernels::Elements& elements) const {
  return std::max<Index>(analysis::cost_of(graph(), elements.results, elements.axes), 1);
}

Index Sizing::most_copies(Index cost) const {
  return std::max<Index>(schedule().unroll_work / std::max<Index>(cost, 1), 1);
}

// A record is its first field and then the record of the rest, each aligned as in a struct.
Index Sizing::words_of(Span fields) const {
  Index bytes = 0;
  Index alignment = 1;
  const auto round_up = [](Index x, Index unit) { return (x + unit - 1) / unit * unit; };
  for (std::size_t k = fields.size(); k-- > 0;) {
    const Index first = kernels::bytes_of(graph(), fields[k]);
    bytes = round_up(round_up(first, alignment) + bytes, std::max(alignment, first));
    alignment = std::max(alignment, first);
  }
  return std::max<Index>(round_up(bytes, 4) / 4, 1);
}

}  // namespace kiln::cuda
