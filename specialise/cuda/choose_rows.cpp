// Chooses the shape of a map with folds along its rows. A fold of a whole array is such a map, with one row.
//
//   Resident   The row is short enough for a team's registers, so all its passes share one read of it.
//   Tiled      There are many rows, and all fold the same array, as when each body feels the pull of all others.
//   Streamed   Any other.
#include <algorithm>
#include <limits>

#include "specialise/cuda/shapes.hpp"
#include "specialise/kernels/accesses.hpp"
#include "staging/simplify/rewriter.hpp"

namespace kiln::cuda {
namespace {

class RowChooser : Sizing {
 public:
  RowChooser(const Sizing& sizing, const kernels::Rows& rows, const Values& stores)
      : Sizing(sizing), rows_(rows), stores_(stores), row_count_(count(rows.axes)) {
    for (const Value value : rows.folds) {
      const auto fold = as_fold(graph()[value]);
      const Size length = size(simplify::Builder(graph()).product(fold.extents));
      passes_.push_back({elements_of(fold.element), length, value, kernels::laws_of(graph(), graph()[value])});
      words_ += words_of(fold.initial);
    }
    if (!rows.columns.empty()) passes_.push_back({{rows.columns, stores}, count(rows.columns)});
  }

  Shapes choose() {
    const bool across = reads_across_rows();
    if (const auto shape = across ? std::nullopt : resident()) return {*shape};
    if (const auto shape = across ? tiled() : std::nullopt) return {*shape, streamed(across, !*shape->grid.when)};
    return {streamed(across, always())};
  }

 private:
  /// Whether neighbouring rows read neighbouring memory, more than a row's neighbouring elements do. Each load votes.
  [[nodiscard]] bool reads_across_rows() const {
    if (rows_.axes.empty() || !rows_.columns.empty()) return false;
    constexpr Index far = std::numeric_limits<Index>::max();
    Index votes = 0;
    for (const Pass& pass : passes_) {
      for (const Value value : graph().reachable(pass.elements.results)) {
        if (!is_load_of_row(value, pass) || !graph().depends_on(value, rows_.axes.back())) continue;
        const Index between_rows = kernels::byte_step_of(graph(), value, rows_.axes.back()).value_or(far);
        const Index within_row = kernels::byte_step_of(graph(), value, pass.elements.axes.back()).value_or(far);
        votes += between_rows < far && between_rows <= within_row ? 1 : -1;
      }
    }
    return votes >= 0;
  }

  [[nodiscard]] bool is_load_of_row(Value value, const Pass& pass) const {
    return graph()[value].is<ir::Load>() && graph().depends_on(value, pass.elements.axes) &&
           graph().depends_on(value, rows_.axes);
  }

  /// Warps exchange their totals through shared memory: one for each warp, or `across` rows one for each thread.
  [[nodiscard]] Index most_threads(bool across) const {
    const Index bytes = (4 * words_) + (8 * std::ssize(rows_.folds));
    const Index each = across ? bytes : (bytes + warp - 1) / warp;
    return threads_for(std::min(each, shared_bytes / warp), schedule().threads);
  }

  /// A block needs no more teams than there are rows.
  [[nodiscard]] Index enough_threads(const Size& team_size, Index threads) const {
    while (threads > warp && (row_count_ * team_size).most() <= threads / 2) threads /= 2;
    return threads;
  }

  /// Fills in the blocks of a grid. Where several share a row, each pass has blocks of its own.
  [[nodiscard]] Teams teams(Grid grid, bool across, const Size& team_size, const Size& parts) const {
    const Size in_block = size(grid.threads) / team_size;
    const Size blocks_in_pass = row_count_.pieces_of(in_block) * parts;
    const Size phases = size(std::ssize(passes_)).only_if(parts > 1).at_least(1);
    grid.blocks = (blocks_in_pass * phases).only_if(count(rows_.columns) > 0);
    Size largest = row_count_;
    for (const Pass& pass : passes_) largest = largest.at_least(pass.count);
    return {grid,
            rows_,
            stores_,
            passes_,
            across,
            team_size,
            parts,
            blocks_in_pass * in_block * words_,
            index_type(largest)};
  }

  // ---- Streamed ----

  /// The longest pass, with a guess for one whose length the host does not know.
  [[nodiscard]] Size longest_pass() const {
    Size longest = size(0);
    for (const Pass& pass : passes_) {
      const Size length = count(pass.elements.axes);
      const auto guess = static_cast<Index>(std::clamp<ir::Wide>(length.most(), 0, warp * per_thread() / 2));
      longest = longest.at_least(is_on_host(kernel(), length.value()) ? length : size(guess));
    }
    return longest;
  }

  [[nodiscard]] Index per_thread() const {
    Index least = std::numeric_limits<Index>::max();
    for (const Pass& pass : passes_) least = std::min(least, pass.packing.per_thread());
    return least;
  }

  /// The threads that share a row in one block.
  [[nodiscard]] Size team_size(bool across, Index threads) const {
    const Size length = longest_pass();
    const Size enough = (length / per_thread()).power_below();
    // A few lanes side by side use whole cache lines, which one thread for each short row would not.
    if (!across) return enough.at_least((length / 8).power_below().at_most(8)).at_most(threads);
    const Size width = (row_count_ / warp).power_below().at_most(power_below(schedule().column_width));
    const Size side_by_side = width.at_least(row_count_.power_above().at_most(warp));
    return enough.at_most((size(threads) / side_by_side).at_least(1));
  }

  /// The blocks that share a row.
  [[nodiscard]] Size parts_for(const Size& team, Index threads) const {
    // The block that finishes a row folds all of its parts, and should not take long over it.
    constexpr Index parts_per_thread = 32;
    constexpr Index most_multiprocessors = 256;
    const Size groups = row_count_.pieces_of(size(threads) / team).at_least(1);
    // With enough rows for any GPU, the code for parts is left out.
    if (2 * groups.known().value_or(0) > most_multiprocessors * schedule().fold_blocks) return size(1);
    const Size wanted = (multiprocessors() * schedule().fold_blocks / groups).at_most(team * parts_per_thread);
    const Size possible = longest_pass() / (team * (per_thread() * schedule().block_rounds));
    return wanted.at_least(1).at_most(possible.at_least(1));
  }

  [[nodiscard]] Packing streaming_packing(const Pass& pass, bool across) const {
    if (!pass.fold) return choose_packing(*this, pass.elements, schedule().map_bytes);
    // To keep the order, a thread's packs are neighbours, and a longer run of them would outgrow the first-level cache.
    const Index bytes = pass.laws.commutative || across ? schedule().fold_bytes : schedule().fold_bytes / 2;
    Packing packing = choose_packing(*this, pass.elements, bytes);
    const Index affordable = most_copies(elements_of(as_fold(graph()[*pass.fold]).combine));
    packing.depth = std::min(packing.depth, power_below(affordable / packing.width));
    return packing;
  }

  Streamed streamed(bool across, const Size& when) {
    for (Pass& pass : passes_) pass.packing = shallower_for(streaming_packing(pass, across), pass.count, 1);
    const Index most = most_threads(across);
    const Size team = team_size(across, most);
    const Index threads = enough_threads(team, most);
    // The loads under way along a row take all the registers that the compiler would allow itself.
    const Grid grid = {
        .shape = across ? "columns" : "rows", .blocks = size(0), .threads = threads, .when = when, .roomy = !across};
    return {teams(grid, across, team, parts_for(team, threads))};
  }

  // ---- Resident ----

  /// All passes over one counter, if they are equally long and may be dealt out to threads.
  [[nodiscard]] std::optional<Elements> common_pass() const {
    const Index length = passes_.front().count.known().value_or(0);
    const auto fits = [&](const Pass& pass) {
      return pass.elements.axes.size() == 1 && pass.count.known() == length && pass.laws.commutative;
    };
    if (length == 0 || length > schedule().resident_bytes || !std::ranges::all_of(passes_, fits)) return std::nullopt;
    Elements all = {{graph().counter(graph().index(length))}, {}};
    for (const Pass& pass : passes_)
      append(all.results, simplify::substitute(graph(), pass.elements.results, pass.elements.axes, all.axes));
    return all;
  }

  /// The widest of the stores.
  [[nodiscard]] Index stored_bytes() const {
    return std::ranges::max(each(stores_, [&](Value store) { return kernels::bytes_of(graph(), store); }));
  }

  std::optional<Resident> resident() {
    const std::optional<Elements> all = common_pass();
    if (!all) return std::nullopt;
    const Index length = *passes_.front().count.known();
    Index bytes = 0;
    for (const Value load : leading_loads(graph(), *all)) bytes += kernels::bytes_of(graph(), load);
    bytes = std::max<Index>(bytes, 4);
    Packing packing = choose_width(*this, *all);
    if (length % packing.width != 0) packing = choose_width(*this, *all, length & -length);
    const Index packs = length / packing.width;
    const Index wanted =
        std::max<Index>(std::min(schedule().map_bytes / bytes, 2 * most_copies(*all)) / packing.width, 1);
    const Index threads = most_threads(false);
    // The first-level cache gathers scattered loads, but not stores. So a team that stores covers whole sectors.
    const Index side_by_side =
        rows_.columns.empty() ? 1 : std::min(sector_bytes / (stored_bytes() * packing.width), power_below(packs));
    const Index team = std::min(power_below((2 * std::max((packs + wanted - 1) / wanted, side_by_side)) - 1), threads);
    packing.depth = (packs + team - 1) / team;
    if (length * bytes > schedule().resident_bytes || packing.depth > 2 * wanted) return std::nullopt;
    for (Pass& pass : passes_) pass.packing = {1, power_below(std::min<Index>(packing.per_thread(), 4)), false};
    return Resident{teams({"resident", size(0), enough_threads(size(team), threads)}, false, size(team), size(1)),
                    packing};
  }

  // ---- Tiled ----

  [[nodiscard]] std::optional<Tiled> tiled() const {
    const Pass& pass = passes_.front();
    const auto is_own_load = [&](Value value) { return is_load_of_row(value, pass); };
    if (passes_.size() > 1 || pass.elements.axes.size() > 1 || !is_on_host(kernel(), pass.count.value()) ||
        std::ranges::any_of(graph().reachable(pass.elements.results), is_own_load)) {
      return std::nullopt;
    }
    const Values loads = leading_loads(graph(), pass.elements);
    const Grid grid = {.shape = "tiled",
                       .blocks = size(0),
                       .threads = schedule().threads,
                       .when = row_count_ >= schedule().many_rows,
                       .roomy = true};
    if (loads.empty() || 4 * words_of(loads) * grid.threads > shared_bytes) return std::nullopt;
    return Tiled{teams(grid, false, size(1), size(1)), loads,
                 std::min<Index>(power_below(most_copies(pass.elements)), 16)};
  }

  const kernels::Rows& rows_;
  const Values& stores_;
  Size row_count_;
  std::vector<Pass> passes_;
  Index words_ = 0;  ///< In the results of all folds.
};

}  // namespace

Shapes choose_rows(const Sizing& sizing, const kernels::Rows& rows, const Values& stores) {
  return RowChooser(sizing, rows, stores).choose();
}

}  // namespace kiln::cuda
