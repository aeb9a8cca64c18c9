// Halos. A share may be shorter than a halo, or empty, so each row of a halo comes from whichever rank owns it.
#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "specialise/cluster/arrays.hpp"
#include "staging/ir/operations.hpp"

namespace kiln::cluster {
namespace {

using trace::Boundary;

Index floor_mod(Index a, Index b) { return (a % b + b) % b; }

/// The row that stands in for one that may lie outside. None if a constant does, or if there are no rows.
std::optional<Index> source_of(Index row, Index rows, Boundary boundary) {
  if (row >= 0 && row < rows) return row;
  if (boundary == Boundary::constant || rows == 0) return std::nullopt;
  if (boundary == Boundary::wrap) return floor_mod(row, rows);
  if (boundary == Boundary::clamp || rows == 1) return std::clamp<Index>(row, 0, rows - 1);
  const Index folded = floor_mod(row, 2 * (rows - 1));
  return folded < rows ? folded : 2 * (rows - 1) - folded;
}

/// Consecutive rows of a halo that have one source.
struct Run {
  std::optional<int> owner;  ///< None for the constant.
  Share from;                ///< Among the owner's rows.
  Index to = 0;              ///< Among the rows of the two halos, the upper one first.
};

std::vector<Run> runs_for(const Whole& whole, int rank, Index width, Boundary boundary) {
  const Share& share = whole.shares[rank];
  std::vector<Run> runs;
  for (Index to = 0; to < 2 * width; ++to) {
    const Index row = share.first - width + to + (to < width ? 0 : share.rows);
    Run run = {.owner = {}, .from = {to, 1}, .to = to};
    if (const auto source = source_of(row, whole.array.extents[0], boundary)) {
      const auto owner = std::ranges::upper_bound(whole.shares, *source, {}, &Share::first) - 1;
      run.owner = static_cast<int>(owner - whole.shares.begin());
      run.from.first = *source - owner->first;
    }
    if (to > 0 && runs.back().owner == run.owner && runs.back().from.first + runs.back().from.rows == run.from.first) {
      ++runs.back().from.rows;
    } else {
      runs.push_back(run);
    }
  }
  return runs;
}

void fill(Bytes bytes, const void* element, std::size_t stride) {
  for (; !bytes.empty(); bytes = bytes.subspan(stride)) {
    std::copy_n(static_cast<const std::byte*>(element), stride, bytes.data());
  }
}

Whole agree_on_halos(Group& group, Step step, const Operand& array, Index width, Edge edge) {
  const std::vector<Intent> all = group.agree(intent_for(step, array, {width, static_cast<Index>(edge.kind)}));
  if (width < 0 || width > ir::max_size / 4) {
    throw ShapeError(fmt::format("{}: a halo cannot have {} rows", name_of(step), width));
  }
  return join(all, array, step == Step::exchange_halos ? width : 0);
}

void fill_halos(Group& group, const Whole& whole, const Operand& padded, Index width, Edge edge) {
  const Operand share = rows_of(padded, {width, whole.shares[group.rank()].rows});
  HostArray halos;
  std::deque<HostArray> lent;
  std::vector<Message> sends;
  std::vector<Message> receives;
  group.together([&] {
    halos = HostArray::uninitialised(rows_of(whole.array, {0, 2 * width}));
    if (halos.bytes().empty()) return;
    for (int rank = 0; rank < group.size(); ++rank) {
      for (const Run& run : runs_for(whole, rank, width, edge.kind)) {
        if (run.owner == group.rank()) {
          sends.push_back({rank, lent.emplace_back(HostArray::reading(rows_of(share, run.from))).bytes()});
        }
        if (rank != group.rank()) continue;
        const Bytes room = halos.rows({run.to, run.from.rows});
        if (run.owner) {
          receives.push_back({*run.owner, room});
        } else {
          fill(room, edge.outside, share.layout->stride);
        }
      }
    }
  });
  group.communicator().exchange(sends, receives);
  write(halos.rows({0, width}), rows_of(padded, {0, width}));
  write(halos.rows({width, width}), rows_of(padded, {width + share.extents[0], width}));
}

}  // namespace

void with_halos(Group& group, const Operand& share, Index width, Edge edge, const Operand& result) {
  const Whole whole = agree_on_halos(group, Step::with_halos, share, width, edge);
  const Index rows = share.extents[0];
  HostArray padded;
  group.together([&] {
    padded = HostArray::uninitialised(rows_of(whole.array, {0, rows + 2 * width}));
    read(share, rows_of(padded.array(), {width, rows}).data);
  });
  fill_halos(group, whole, padded.array(), width, edge);
  std::move(padded).deliver(result, share);
}

void exchange_halos(Group& group, const Operand& padded, Index width, Edge edge) {
  fill_halos(group, agree_on_halos(group, Step::exchange_halos, padded, width, edge), padded, width, edge);
}

}  // namespace kiln::cluster
