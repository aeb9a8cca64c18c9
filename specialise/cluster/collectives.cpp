// Scatter, gather, broadcast and fold. Each has three phases: the ranks agree on what they do, and so all find the
// same faults in its shapes; together they get the memory that it needs; and only then do the elements travel.
#include <fmt/format.h>

#include <algorithm>

#include "specialise/cluster/arrays.hpp"
#include "specialise/runtime/shapes.hpp"

namespace kiln::cluster {
namespace {

constexpr Index no_preference = -1;

/// Begins an operation that has a root.
std::vector<Intent> agree_on_root(Group& group, Step step, const Operand& array, int root, Index own = 0) {
  std::vector<Intent> all = group.agree(intent_for(step, array, {root}, own));
  if (root < 0 || root >= group.size()) {
    throw mpi::ClusterError(
        0, fmt::format("{}: the root is {}, but the ranks are 0 to {}", name_of(step), root, group.size() - 1));
  }
  return all;
}

std::vector<Share> split(Index rows, std::span<const Intent> all) {
  const bool even = std::ranges::all_of(all, [](const Intent& intent) { return intent.own == no_preference; });
  const int size = static_cast<int>(all.size());
  std::vector<Index> lengths;
  for (int rank = 0; rank < size; ++rank) {
    lengths.push_back(even ? even_share(rows, rank, size).rows : all[rank].own);
    if (lengths.back() < 0) {
      throw ShapeError(fmt::format("scatter: rank {} must ask for 0 rows or more, unless no rank gives a count", rank));
    }
  }
  std::vector<Share> shares = shares_from(lengths);
  if (const Index taken = shares.back().first + shares.back().rows; taken != rows) {
    throw ShapeError(fmt::format("scatter: the ranks take {} rows, but the root has {}", taken, rows));
  }
  return shares;
}

/// A message for each rank's rows of the whole.
std::vector<Message> deal(const HostArray& whole, std::span<const Share> shares) {
  std::vector<Message> messages;
  for (const Share& share : shares) messages.push_back({static_cast<int>(messages.size()), whole.rows(share)});
  return messages;
}

/// The ranks that have a value to fold. Throws a `ShapeError` unless the values have one shape.
std::vector<int> contributors(std::span<const Intent> all, const Operand& mine) {
  const auto text = [&](const Intent& intent) { return runtime::shape_text(reshaped(mine, intent.extents).shape()); };
  std::vector<int> ranks;
  for (int rank = 0; rank < std::ssize(all); ++rank) {
    if (all[rank].extents != all[0].extents) {
      throw ShapeError(
          fmt::format("fold_ranks: rank {} has the shape {}, but rank 0 has {}", rank, text(all[rank]), text(all[0])));
    }
    if (all[rank].own != 0) ranks.push_back(rank);
  }
  return ranks;
}

/// Folds neighbouring runs of ranks pairwise, so that the first rank ends with the result. A rank whose operator
/// throws still passes on what it has, and gives the exception.
std::exception_ptr fold_up(const Communicator& communicator, std::span<const int> ranks, Bytes mine, Bytes spare,
                           const std::function<void()>& absorb_spare) {
  const std::size_t position = std::ranges::find(ranks, communicator.rank()) - ranks.begin();
  std::exception_ptr thrown;
  for (std::size_t distance = 1; position < ranks.size() && distance < ranks.size(); distance *= 2) {
    if ((position & distance) != 0) {
      communicator.exchange(std::array{Message{ranks[position - distance], mine}}, {});
      break;
    }
    if (position + distance >= ranks.size()) continue;
    communicator.exchange({}, std::array{Message{ranks[position + distance], spare}});
    try {
      if (!thrown) absorb_spare();
    } catch (...) {
      thrown = std::current_exception();
    }
  }
  return thrown;
}

}  // namespace

void scatter(Group& group, const Operand& whole, int root, std::optional<Index> rows, const Operand& result) {
  const Index wanted = !rows ? no_preference : *rows < 0 ? no_preference - 1 : *rows;
  const std::vector<Intent> all = agree_on_root(group, Step::scatter, whole, root, wanted);
  const std::vector<Share> shares = split(all[root].extents[0], all);
  HostArray from;
  HostArray to;
  std::vector<Message> sends;
  group.together([&] {
    to = HostArray::uninitialised(rows_of(reshaped(whole, all[root].extents), shares[group.rank()]));
    if (group.rank() != root) return;
    from = HostArray::reading(whole);
    sends = deal(from, shares);
  });
  group.communicator().exchange(sends, std::array{Message{root, to.bytes()}});
  std::move(to).deliver(result, whole);
}

void gather(Group& group, const Operand& share, std::optional<int> root, const Operand& result) {
  const int collector = root.value_or(0);
  const Whole whole = join(agree_on_root(group, root ? Step::gather : Step::all_gather, share, collector), share);
  HostArray from;
  HostArray to;
  std::vector<Message> receives;
  group.together([&] {
    from = HostArray::reading(share);
    to = HostArray::uninitialised(!root || group.rank() == *root ? whole.array : rows_of(whole.array, {}));
    if (group.rank() == collector) receives = deal(to, whole.shares);
  });
  group.communicator().exchange(std::array{Message{collector, from.bytes()}}, receives);
  if (!root) group.communicator().broadcast(to.bytes(), collector);
  std::move(to).deliver(result, share);
}

void broadcast(Group& group, const Operand& value, int root, const Operand& result) {
  const Shape extents = agree_on_root(group, Step::broadcast, value, root)[root].extents;
  HostArray copy;
  group.together([&] {
    copy = group.rank() == root ? HostArray::copying(value) : HostArray::uninitialised(reshaped(value, extents));
  });
  group.communicator().broadcast(copy.bytes(), root);
  std::move(copy).deliver(result, value);
}

// The result comes from one rank, so that all have the same bits even if their devices round differently.
void fold_ranks(Group& group, const Operand& value, bool has_value, const Combine& combine, const Operand& result) {
  const std::vector<int> ranks = contributors(group.agree(intent_for(Step::fold, value, {}, has_value ? 1 : 0)), value);
  HostArray total;
  HostArray spare;
  group.together([&] {
    total = HostArray::copying(value);
    spare = HostArray::uninitialised(value);
  });
  const Index count = detail::count_elements("fold_ranks", value.shape());
  const std::exception_ptr thrown = fold_up(group.communicator(), ranks, total.bytes(), spare.bytes(),
                                            [&] { combine(total.bytes().data(), spare.bytes().data(), count); });
  group.together([&] {
    if (thrown) std::rethrow_exception(thrown);
  });
  group.communicator().broadcast(total.bytes(), 0);
  std::move(total).deliver(result, value);
}

}  // namespace kiln::cluster
