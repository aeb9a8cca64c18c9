// PageRank by the power method. An entry in row i and column j is a link from page i to page j, whatever its value.
#pragma once

#include <kiln/kiln.hpp>

#include "support/formats.hpp"
#include "support/progress.hpp"

namespace examples::pagerank {

using kiln::Code, kiln::Index, kiln::Vector;

/// For each page, the links that leave it.
inline Code<Vector<int>> count_links(Code<Vector<int>> sources, Code<Index> pages) {
  auto counts = kiln::fill(pages, 0);
  counts.at(sources) += 1;
  return counts;
}

/// The next ranks, and how far they have moved. `sources` has a run of `arriving[j]` links for each page j.
inline auto step(Code<Vector<double>> ranks, Code<Vector<int>> sources, Code<Vector<int>> arriving,
                 Code<Vector<int>> leaving, Code<double> damping) {
  const auto shares = ranks / kiln::cast<double>(leaving);
  const auto received = fold_segments(gather(shares, sources), arriving, 0, std::plus{});
  // A surfer who is bored, or at a page without links, jumps to any page.
  const auto jumping = 1 - damping + damping * sum(select(leaving == 0, ranks, 0.0));
  const auto next = damping * received + jumping / kiln::cast<double>(ranks.size());
  return std::pair(next, sum(abs(next - ranks)));
}

/// Ranks that add up to 1, and whose errors add up to at most the tolerance.
inline Vector<double> rank(const SparseMatrix& links, double damping, double tolerance,
                           const kiln::Options& options = {}) {
  const std::size_t pages = links.lengths.size();
  const auto sources = kiln::to_device(links.rows, options.target);
  const auto arriving = kiln::to_device(links.lengths, options.target);
  const auto leaving = kiln::compile(count_links, options)(sources, pages);
  auto ranks = kiln::to_device(std::vector(pages, 1.0 / pages), options.target);

  const auto kernel = kiln::compile(step, options);
  Progress progress;
  // Each step shrinks the error by the damping at least, so this ends even where rounding keeps the ranks moving.
  for (double error = 2, moved = 0; error > tolerance;) {
    std::tie(ranks, moved) = kernel(ranks, sources, arriving, leaving, damping);
    error = damping * std::min(error, moved / (1 - damping));
    progress.show("the error is below {:.1e}", error);
  }
  return kiln::to_host(ranks);
}

}  // namespace examples::pagerank
