// Arrays whose rows are shared out among the ranks of an MPI job. This needs the package `kiln-mpi`.
#pragma once

#include <mpi.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <kiln/detail/cluster.hpp>
#include <kiln/kiln.hpp>

namespace kiln::mpi {

/// One rank has failed, has left, or has called another operation than the rest. All ranks get the same message. On
/// the rank that failed, its own exception is nested within.
class ClusterError : public Error {
 public:
  ClusterError(int rank, const std::string& message) : Error(message), rank_(rank) {}

  /// The rank at fault; of several, the lowest.
  [[nodiscard]] int rank() const { return rank_; }

 private:
  int rank_;
};

/// A run of rows along axis 0.
struct Share {
  Index first = 0;
  Index rows = 0;

  bool operator==(const Share&) const = default;
};

/// This process's place among the ranks. A process has one at a time, for one thread at a time.
///
/// All ranks must call the same operations in the same order. Each takes a range, an `Array` or a view and gives an
/// `Array`, or takes and gives a `DeviceArray`. While a cluster exists, its process uses its share of the node's GPUs.
class Cluster {
 public:
  /// All ranks of the job. If MPI has not been started, this starts it, and it ends when the process does.
  Cluster();
  /// The ranks of the caller's communicator, whose own messages stay apart from kiln's.
  explicit Cluster(MPI_Comm communicator);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  /// Waits for the other ranks. Those that call another operation instead get a `ClusterError`.
  ~Cluster();

  [[nodiscard]] int rank() const;
  [[nodiscard]] int size() const;

  /// The rows that `scatter` gives this rank, of so many in all.
  [[nodiscard]] Share share_of(Index rows) const;

  /// The ordinals of this rank's GPUs. Kernels and `to_device` use the first.
  [[nodiscard]] std::vector<int> gpus() const;

  /// Calls `body` and gives its result. If it throws on any rank, this throws a `ClusterError` on all of them, and
  /// the cluster remains usable.
  template <class F>
  auto together(F&& body) {
    if constexpr (std::is_void_v<decltype(body())>) {
      run_together(std::ref(body));
    } else {
      std::optional<std::remove_cvref_t<decltype(body())>> result;
      run_together([&] { result.emplace(body()); });
      return std::move(*result);
    }
  }

  /// This rank's rows of the root's array; the other ranks pass an empty one. The shares differ by one row at most,
  /// unless each rank says how many `rows` it takes.
  template <class X>
  auto scatter(X&& whole, int root = 0, std::optional<Index> rows = {}) {
    return on_rows(whole, [&](const auto& from, const auto& to) { cluster::scatter(group(), from, root, rows, to); });
  }

  /// All ranks' rows in rank order on the root, and no rows elsewhere.
  template <class X>
  auto gather(X&& share, int root = 0) {
    return on_rows(share, [&](const auto& from, const auto& to) { cluster::gather(group(), from, root, to); });
  }

  template <class X>
  auto all_gather(X&& share) {
    return on_rows(share, [&](const auto& from, const auto& to) { cluster::gather(group(), from, {}, to); });
  }

  /// The root's array or element.
  template <class X>
  auto broadcast(X&& value, int root = 0) {
    return on_value(value, [&](const auto& from, const auto& to) { cluster::broadcast(group(), from, root, to); });
  }

  /// This rank's rows, with the `width` rows before them and after them in the whole array. Beyond the whole array's
  /// ends, `edge` says what they hold, as for a stencil.
  template <class X, class Boundary>
  auto with_halos(X&& share, Index width, const Boundary& edge) {
    const auto outside = outside_of<X>(edge);
    return on_rows(share, [&](const auto& from, const auto& to) {
      cluster::with_halos(group(), from, width, {kind_of(edge), &outside}, to);
    });
  }

  /// Renews the first and the last `width` rows of an array that has halos. Only these rows are copied.
  template <class X, class Boundary>
  void exchange_halos(X&& padded, Index width, const Boundary& edge) {
    require_rows<X>();
    const auto outside = outside_of<X>(edge);
    decltype(auto) output = detail::prepare_output<detail::StagedType<X>>(padded);
    static_assert(detail::Ranked<decltype(output)>, "kiln: halos need contiguous memory; copy this range to an Array");
    cluster::exchange_halos(group(), detail::Marshal::operand(output), width, {kind_of(edge), &outside});
  }

  /// Folds one value from each rank with a staged operator, in rank order, and gives every rank the same bits. Arrays
  /// have one shape, and are folded element by element. `op` must be associative, and need not be commutative.
  template <class X, class F>
  auto fold_ranks(X&& value, F&& op) {
    return fold_present(value, true, op);
  }

  /// What `kiln::fold` gives for the whole array, on every rank. `init` enters once, leftmost.
  template <class X, class Init, class F>
  auto fold(X&& share, const Init& init, F&& op) {
    require_rows<X>();
    using T = detail::StagedType<X>;
    using E = detail::ElementOf<T>;
    // An operator need have no unit, so a later rank starts from its own first element.
    const auto fold_share = [&](Code<T> xs, Code<E> start, Code<Index> skipped) {
      const auto flat = kiln::flatten(xs);
      return kiln::fold(kiln::drop(flat, skipped), kiln::select(skipped == 0, start, flat[0]), op);
    };
    const auto& prepared = detail::prepare_argument<T>(share);
    const bool has_value = rank() == 0 || !prepared.empty();
    E partial = together([&] { return has_value ? kiln::run(fold_share, prepared, init, rank() == 0 ? 0 : 1) : E{}; });
    return fold_present(partial, has_value, op);
  }

 private:
  struct State;

  /// Up to so many elements, interpreting an operator takes less time than finding and calling its kernel.
  static constexpr Index few_elements = 256;

  [[nodiscard]] cluster::Group& group();
  void run_together(const std::function<void()>& body);

  template <class X>
  static constexpr void require_rows() {
    static_assert(detail::rank_of<detail::StagedType<X>> > 0,
                  "kiln: this operation works on rows; pass a range, an Array, a view or a DeviceArray");
  }

  /// Gives what `operation(from, to)` makes of the value, as a `T`. It is on the device if the value is.
  template <class T, class X, class Operation>
  static auto produce(X& value, Operation operation) {
    using OnDevice = DeviceArray<detail::ElementOf<T>, detail::rank_of<T>>;
    std::conditional_t<detail::has_device_array<X>(), OnDevice, T> result{};
    const auto& prepared = detail::prepare_argument<T, false>(value);
    if constexpr (detail::Ranked<decltype(result)>) {
      operation(detail::Marshal::operand(prepared), detail::Marshal::new_operand(result));
    } else {
      operation(detail::Marshal::operand(prepared), detail::Marshal::operand(result));
    }
    return result;
  }

  /// A `std::array` of elements is one element here, and a vector where rows are needed.
  template <class X>
  using ValueType = std::conditional_t<Element<std::remove_cv_t<X>>, std::remove_cv_t<X>, detail::StagedType<X>>;

  template <class X, class Operation>
  static auto on_value(X& value, Operation operation) {
    return produce<ValueType<X>>(value, operation);
  }

  template <class X, class Operation>
  static auto on_rows(X& rows, Operation operation) {
    require_rows<X>();
    return produce<detail::StagedType<X>>(rows, operation);
  }

  template <class X, class F>
  auto fold_present(X& value, bool has_value, F& op) {
    using E = detail::ElementOf<ValueType<X>>;
    const auto pairwise = [&](Code<Vector<E>> xs, Code<Vector<E>> ys) {
      return kiln::zip_with(xs, ys, [&](Code<E> x, Code<E> y) { return Code<E>(detail::stage<E>(op(x, y), {})); });
    };
    const cluster::Combine combine = [&](void* left, const void* right, Index count) {
      const auto xs = kiln::view(static_cast<E*>(left), count);
      const Options options = {.target = count <= few_elements ? Target::reference : Target::automatic};
      kiln::compile(pairwise, options).into(xs, xs, kiln::view(static_cast<const E*>(right), count));
    };
    return on_value(
        value, [&](const auto& from, const auto& to) { cluster::fold_ranks(group(), from, has_value, combine, to); });
  }

  static trace::Boundary kind_of(boundary::Rule rule) { return rule.kind; }

  template <class V>
  static trace::Boundary kind_of(const boundary::Constant<V>& /*edge*/) {
    return trace::Boundary::constant;
  }

  template <class X, class Boundary>
  static auto outside_of(const Boundary& edge) {
    using E = detail::ElementOf<detail::StagedType<X>>;
    if constexpr (std::is_same_v<Boundary, boundary::Rule>) {
      return E{};
    } else {
      return detail::prepare_argument<E, false>(edge.value);
    }
  }

  std::unique_ptr<State> state_;
};

}  // namespace kiln::mpi
