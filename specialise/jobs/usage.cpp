// The tree is a treap: each piece has a random priority, and lies above those with lower ones, which keeps it balanced.
#include "specialise/jobs/usage.hpp"

#include <algorithm>
#include <limits>
#include <optional>
#include <type_traits>

namespace kiln::jobs {
namespace {

constexpr std::uint64_t no_writer = std::numeric_limits<std::uint64_t>::max();

/// Jobs that read some memory. Most are never followed by a writer, so they are joined only on demand.
class Readers {
 public:
  [[nodiscard]] bool empty() const { return list_.empty(); }

  void add(Jobs jobs) {
    if (!jobs) return;
    if (list_.size() == list_.capacity()) {
      std::erase_if(list_, [](const Jobs& each) { return each->is_settled(); });
      list_.reserve(2 * list_.size());
    }
    list_.push_back(std::move(jobs));
  }

  /// Gives them all, and keeps none.
  Jobs take() {
    Jobs all;
    for (Jobs& each : list_) all = join(std::move(all), std::move(each));
    list_.clear();
    return all;
  }

  Jobs all() {
    Jobs joined = take();
    add(joined);
    return joined;
  }

 private:
  std::vector<Jobs> list_;
};

}  // namespace

/// The bytes from `begin` up to the next piece, and the subtree of which this is the root.
struct Usage::Piece {
  std::uintptr_t begin = 0;
  std::uint_fast32_t priority = 0;
  std::size_t cuts = 1;  ///< How many operands begin or end here. Without any, it is just like the piece before it.
  Tree left;
  Tree right;

  // The piece itself.
  Task* writer = nullptr;
  Readers readers;
  std::ptrdiff_t users = 0;

  // Changes to the whole subtree. The first two have been made to this piece, but not yet to its children.
  Task* new_writer = nullptr;
  std::ptrdiff_t new_users = 0;
  Readers common_readers;  ///< They read every piece of the subtree, and stay here until its shape or writer changes.

  // Summaries of the whole subtree.
  std::uintptr_t first = begin;  ///< Where its first and its last piece begin.
  std::uintptr_t last = begin;
  std::ptrdiff_t fewest_users = 0;
  std::uint64_t earliest_writer = no_writer;  ///< A serial.
  bool has_readers = false;
  std::optional<Jobs> joined_writers;  ///< Made on demand.

  [[nodiscard]] std::array<Piece*, 2> children() const { return {left.get(), right.get()}; }
  [[nodiscard]] bool is_within(Region region) const { return region.begin <= first && last < region.end; }

  void set_all_writers(Task& task) {
    writer = new_writer = &task;
    earliest_writer = task.serial;
    joined_writers = task.shared_from_this();
  }

  void add_to_all_users(std::ptrdiff_t count) {
    users += count;
    new_users += count;
    fewest_users += count;
  }

  /// Must come before a look at the children.
  void pass_changes_down() {
    if (new_writer == nullptr && new_users == 0) return;
    for (Piece* child : children()) {
      if (child == nullptr) continue;
      if (new_writer != nullptr) child->set_all_writers(*new_writer);
      child->add_to_all_users(new_users);
    }
    new_writer = nullptr;
    new_users = 0;
  }

  /// Must come before a change that the common readers do not apply to.
  void pass_readers_down() {
    const Jobs common = common_readers.take();
    if (!common) return;
    readers.add(common);
    for (Piece* child : children()) {
      if (child == nullptr) continue;
      child->common_readers.add(common);
      child->has_readers = true;
    }
  }

  /// Must come after a change to the piece or its children.
  void summarise() {
    first = left ? left->first : begin;
    last = right ? right->last : begin;
    fewest_users = users;
    earliest_writer = writer != nullptr ? writer->serial : no_writer;
    has_readers = !readers.empty() || !common_readers.empty();
    for (const Piece* child : children()) {
      if (child == nullptr) continue;
      fewest_users = std::min(fewest_users, child->fewest_users);
      earliest_writer = std::min(earliest_writer, child->earliest_writer);
      has_readers = has_readers || child->has_readers;
    }
  }

  [[nodiscard]] Jobs own_writer() const { return writer != nullptr ? writer->shared_from_this() : nullptr; }

  Jobs all_writers() {
    if (earliest_writer == no_writer) return nullptr;
    if (!joined_writers) {
      pass_changes_down();
      Jobs all = join(left ? left->all_writers() : nullptr, own_writer());
      joined_writers = join(std::move(all), right ? right->all_writers() : nullptr);
    }
    return *joined_writers;
  }

  /// Makes one of the root's children the root, and keeps the pieces in their order.
  static void rotate(Tree& root, Tree Piece::* rising_side) {
    Tree Piece::* const other_side = rising_side == &Piece::left ? &Piece::right : &Piece::left;
    for (Piece* piece : {root.get(), (*root.*rising_side).get()}) {
      piece->pass_changes_down();
      piece->pass_readers_down();
      piece->joined_writers.reset();
    }
    Tree rising = std::move(*root.*rising_side);
    *root.*rising_side = std::move(*rising.*other_side);
    root->summarise();
    *rising.*other_side = std::move(root);
    root = std::move(rising);
    root->summarise();
  }
};

Usage::Usage() = default;

Usage::~Usage() = default;

/// Goes from left to right through the pieces that begin in the region. It asks `enter(root)` whether to look inside
/// each subtree, and there calls `own(piece, its_bytes)`. The subtree's last piece ends at `end`.
template <class Enter, class Own>
void Usage::walk(Piece* piece, Region region, std::uintptr_t end, const Enter& enter, const Own& own) {
  if (piece == nullptr || piece->last < region.begin || piece->first >= region.end) return;
  ++steps_;
  if (!enter(*piece)) return;
  piece->pass_changes_down();
  walk(piece->left.get(), region, piece->begin, enter, own);
  if (region.begin <= piece->begin && piece->begin < region.end) {
    own(*piece, Region{piece->begin, piece->right ? piece->right->first : end});
  }
  walk(piece->right.get(), region, end, enter, own);
  // An `own` that takes its piece as a constant marks a walk that only asks.
  if constexpr (!std::is_invocable_v<Own, const Piece&, Region>) piece->summarise();
}

template <class Enter, class Own>
void Usage::walk(Region region, const Enter& enter, const Own& own) {
  if (!region.empty()) walk(root_.get(), region, std::numeric_limits<std::uintptr_t>::max(), enter, own);
}

// ---- Cutting ----

/// The piece that holds the address. Null before the first piece.
Usage::Piece* Usage::piece_at(std::uintptr_t address) {
  Piece* found = nullptr;
  for (Piece* piece = root_.get(); piece != nullptr; ++steps_) {
    piece->pass_changes_down();
    if (piece->begin <= address) found = piece;
    if (piece->begin == address) break;
    piece = (piece->begin < address ? piece->right : piece->left).get();
  }
  return found;
}

/// Makes a piece begin at the address.
void Usage::cut(std::uintptr_t address) {
  Piece* const whole = piece_at(address);
  if (whole != nullptr && whole->begin == address) {
    ++whole->cuts;
    return;
  }
  auto added = std::make_unique<Piece>();
  added->begin = address;
  added->priority = priorities_();
  if (whole != nullptr) {
    added->writer = whole->writer;
    added->readers.add(whole->readers.all());
    added->users = whole->users;
  }
  added->summarise();
  insert(root_, std::move(added));
}

void Usage::insert(Tree& tree, Tree added) {
  if (!tree) {
    tree = std::move(added);
    return;
  }
  ++steps_;
  // The new piece is cut from the one just before it, so it shares the common readers of the subtrees that hold that.
  if (added->begin < tree->first) tree->pass_readers_down();
  if (added->writer != nullptr) tree->joined_writers.reset();
  Tree Piece::* const side = added->begin < tree->begin ? &Piece::left : &Piece::right;
  insert(*tree.*side, std::move(added));
  tree->summarise();
  if ((*tree.*side)->priority > tree->priority) Piece::rotate(tree, side);
}

/// Undoes a cut. When the last one at an address has gone, the piece before it takes over its bytes.
void Usage::uncut(std::uintptr_t address) {
  if (--piece_at(address)->cuts == 0) erase(root_, address);
}

void Usage::erase(Tree& tree, std::uintptr_t address) {
  ++steps_;
  if (tree->begin == address) {
    if (!tree->left && !tree->right) {
      tree.reset();
      return;
    }
    const bool left_rises = !tree->right || (tree->left && tree->left->priority > tree->right->priority);
    Piece::rotate(tree, left_rises ? &Piece::left : &Piece::right);
  }
  tree->joined_writers.reset();
  erase(address < tree->begin ? tree->left : tree->right, address);
  tree->summarise();
}

// ---- Counting users ----

void Usage::add_users(Region region, std::ptrdiff_t count) {
  const auto enter = [&](Piece& root) {
    if (root.is_within(region)) root.add_to_all_users(count);
    return !root.is_within(region);
  };
  walk(region, enter, [&](Piece& piece, Region /*bytes*/) { piece.users += count; });
}

void Usage::enter(Region region) {
  if (region.empty()) return;
  cut(region.begin);
  cut(region.end);
  add_users(region, 1);
}

void Usage::leave(Region region, const Visit& unused) {
  if (region.empty()) return;
  add_users(region, -1);
  walk(
      region, [](const Piece& root) { return root.fewest_users == 0; },
      [&](const Piece& piece, Region bytes) {
        if (piece.users == 0) unused(bytes);
      });
  uncut(region.begin);
  uncut(region.end);
}

// ---- Readers and writers ----

Task* Usage::a_writer_of(Region region) {
  const Piece* const first = region.empty() ? nullptr : piece_at(region.begin);
  Task* found = first != nullptr ? first->writer : nullptr;
  walk(
      region, [&](const Piece& root) { return found == nullptr && root.earliest_writer != no_writer; },
      [&](const Piece& piece, Region /*bytes*/) {
        if (found == nullptr) found = piece.writer;
      });
  return found;
}

Jobs Usage::writers_of(Region region) {
  Jobs all;
  const auto enter = [&](Piece& root) {
    if (root.is_within(region)) all = join(std::move(all), root.all_writers());
    return !root.is_within(region) && root.earliest_writer != no_writer;
  };
  walk(region, enter, [&](const Piece& piece, Region /*bytes*/) { all = join(std::move(all), piece.own_writer()); });
  return all;
}

void Usage::add_reader(Task& task, Region region) {
  const auto enter = [&](Piece& root) {
    if (!root.is_within(region)) return true;
    root.common_readers.add(task.shared_from_this());
    root.has_readers = true;
    return false;
  };
  walk(region, enter, [&](Piece& piece, Region /*bytes*/) { piece.readers.add(task.shared_from_this()); });
}

Jobs Usage::add_writer(Task& task, Region region) {
  Jobs earlier = writers_of(region);
  // This may visit many pieces, but only where it removes readers, each of which took a step to add.
  const auto gather = [&](Piece& root) {
    if (root.is_within(region)) {
      earlier = join(std::move(earlier), root.common_readers.take());
    } else {
      root.pass_readers_down();
    }
    return root.has_readers;
  };
  walk(region, gather,
       [&](Piece& piece, Region /*bytes*/) { earlier = join(std::move(earlier), piece.readers.take()); });

  const auto overwrite = [&](Piece& root) {
    root.joined_writers.reset();
    if (root.is_within(region)) root.set_all_writers(task);
    return !root.is_within(region);
  };
  walk(region, overwrite, [&](Piece& piece, Region /*bytes*/) { piece.writer = &task; });
  return earlier;
}

// Any other writer of a job's output is a later job, so a subtree whose earliest writer is later holds none of it.
void Usage::for_each_lasting_part(const Task& task, Region output, const Visit& f) {
  walk(
      output, [&](const Piece& root) { return root.earliest_writer <= task.serial; },
      [&](const Piece& piece, Region bytes) {
        if (piece.writer == &task) f(bytes);
      });
}

void Usage::remove_writer(const Task& task, Region output, const Visit& f) {
  const auto enter = [&](Piece& root) {
    if (root.earliest_writer > task.serial) return false;
    root.joined_writers.reset();
    return true;
  };
  walk(output, enter, [&](Piece& piece, Region bytes) {
    if (piece.writer != &task) return;
    piece.writer = nullptr;
    f(bytes);
  });
}

}  // namespace kiln::jobs
