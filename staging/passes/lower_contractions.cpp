// Decides what computes each `Contraction`. A product of floating matrices, or a batch of them, goes to BLAS where the
// target has it. The call takes the arrays in which the two factors already lie, and a nest of loops that says where
// (see staging/ir/gemm.hpp). So here `t` is never made:
//
//   t = generate (i, k) { a[k, i] }
//   contraction t[i, k] b[k, j]         becomes     library_call "sgemm" (a, b, nest)
//
// BLAS wants one index that only the left factor has, for its rows; one that only the right factor has, for its
// columns; and the summed indices side by side in memory, as if they were one. The result's other indices are batches.
// A factor that does not lie in such a way is copied.
//
// Any other contraction is spelled out, and is then fused and scheduled like a user's own folds:
//
//   generate (i) { fold (k) { a[i, k] * x[k] } }
//
// That suits products with a vector, which wait for memory and not for arithmetic, and batches of tiny matrices. The
// back ends tile such folds, so it is also the way where BLAS is missing or slower, and what follows is then fused.
#include <algorithm>
#include <bit>
#include <numeric>
#include <optional>
#include <unordered_map>

#include "staging/ir/gemm.hpp"
#include "staging/passes/copy.hpp"
#include "staging/passes/passes.hpp"
#include "staging/passes/views.hpp"

namespace kiln::passes {
namespace {

using simplify::Polynomial;

/// Some of a contraction's indices, by their numbers.
using IndexList = std::vector<std::size_t>;

bool has_index(const IndexList& indices, std::size_t index) { return std::ranges::count(indices, index) > 0; }

/// Those of the indices that pass a test, in their order and each once.
template <class Test>
IndexList indices_where(const IndexList& indices, Test test) {
  IndexList kept;
  for (const std::size_t index : indices) {
    if (test(index) && !has_index(kept, index)) kept.push_back(index);
  }
  return kept;
}

/// One of the two arrays of a contraction.
struct Factor {
  Values fields;
  IndexList axes;  ///< The index that runs along each.
  IndexList own;   ///< The result's indices that the other factor lacks.

  /// The axes along which any of these indices runs.
  [[nodiscard]] std::vector<std::size_t> axes_of(const IndexList& indices) const {
    std::vector<std::size_t> found;
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
      if (has_index(indices, axes[axis])) found.push_back(axis);
    }
    return found;
  }
};

/// Where BLAS finds a factor.
struct Located {
  ir::PortValues source;
  Value first = {};
  Values strides;        ///< For each index of the contraction.
  std::size_t line = 0;  ///< The index that makes a matrix with the summed ones: that of the rows, or of the columns.
};

class ContractionLowering {
 public:
  ContractionLowering(const ir::Builder& b, const Node& node)
      : b_(b), graph_(b.graph()), node_(node), extents_(to_values(as_contraction(node).extents)) {
    const auto& kind = node.as<ir::Contraction>();
    // An index that is known to take one step plays no part.
    for (std::size_t index = 0; index < extents_.size(); ++index) {
      if (graph_.known(extents_[index]) != 1) (index < kind.rank ? kept_ : summed_).push_back(index);
    }
    const auto factor = [&](Span fields, const IndexList& axes, const IndexList& others) {
      const auto is_own = [&](std::size_t index) { return has_index(axes, index) && !has_index(others, index); };
      return Factor{to_values(fields), axes, indices_where(kept_, is_own)};
    };
    left_ = factor(as_contraction(node).left, kind.left, kind.right);
    right_ = factor(as_contraction(node).right, kind.right, kind.left);
    // BLAS writes the columns side by side, and they come from the right factor.
    if (!kept_.empty() && has_index(left_.own, kept_.back())) std::swap(left_, right_);
  }

  ir::PortValues run(const Request& request) const {
    if (!suits_blas(request.schedule)) return b_.spell_out(node_);
    if (suits_tiles(request)) return b_.spell_out(node_, {.is_product = true});
    if (!request.can_use(routine(type()))) {
      const bool suits_floats = ir::is_half(type()) && request.can_use(routine(ScalarType::f32));
      return suits_floats ? through_floats(request) : b_.spell_out(node_, {.is_product = true});
    }
    const std::vector<View> left_views = views_of(graph_, left_.fields);
    const std::vector<View> right_views = views_of(graph_, right_.fields);
    const auto locate = [&](const IndexList& summed) {
      return std::pair(find(left_, left_views, left_.own, summed),
                       find(right_, right_views, {right_.own.back()}, summed));
    };
    // The summed indices may go in any order. Take the left factor's or the right one's, whichever stores less.
    const auto arrays_stored = [&](const IndexList& summed) {
      const auto [a, b] = locate(summed);
      return (needs_storing(a) ? 1 : 0) + (needs_storing(b) ? 1 : 0);
    };
    const IndexList summed = std::ranges::min(summed_in(left_), summed_in(right_), {}, arrays_stored);
    const auto [a, b] = locate(summed);
    const Located left = a ? *a : copied(left_, summed);
    return call(left, b ? *b : copied(right_, summed), summed);
  }

 private:
  [[nodiscard]] ScalarType type() const { return b_.type_of(left_.fields.front()); }
  [[nodiscard]] std::size_t rank() const { return node_.as<ir::Contraction>().rank; }

  [[nodiscard]] Values extents_of(const IndexList& indices) const {
    return each(indices, [&](std::size_t index) { return extents_[index]; });
  }

  [[nodiscard]] IndexList summed_in(const Factor& factor) const {
    return indices_where(factor.axes, [&](std::size_t index) { return has_index(summed_, index); });
  }

  [[nodiscard]] bool suits_blas(const Schedule& schedule) const {
    if (!ir::is_floating(type()) || left_.own.empty() || right_.own.empty() || summed_.empty()) return false;
    if (summed_in(left_).size() != summed_.size() || summed_in(right_).size() != summed_.size()) return false;
    if (kept_.size() > max_rank) return false;
    if (std::ranges::any_of(extents_, [&](Value extent) { return graph_.known(extent) == 0; })) return false;
    // A tiny matrix cannot fill a tile of BLAS, while its folds are unrolled into plain arithmetic.
    const auto is_tiny = [&](Value side) {
      return graph_.known(side) && graph_.known(side) <= schedule.unrolled_steps;
    };
    const Values sides = {extents_[left_.own.back()], extents_[right_.own.back()], b_.product(extents_of(summed_))};
    return kept_.size() == 2 || !std::ranges::all_of(sides, is_tiny);
  }

  [[nodiscard]] bool suits_tiles(const Request& request) const {
    if (!request.tiles_are_faster || left_.fields.size() > 1 || right_.own.back() != kept_.back()) return false;
    const auto size_of = [&](const IndexList& indices) { return graph_.known(b_.product(extents_of(indices))); };
    const Index least = request.schedule.cpu.product_least;
    if (size_of(left_.own).value_or(least) < least || size_of(right_.own).value_or(ir::max_size) / 2 < least)
      return false;
    IndexList indices = summed_;
    append(indices, left_.own);
    append(indices, right_.own);
    return request.tiles_are_faster(size_of(indices));
  }

  /// A product of halves, where BLAS has none: that of their copies as `float`s, rounded.
  [[nodiscard]] ir::PortValues through_floats(const Request& request) const {
    Node wide = node_;
    for (Value* factor : {&as_contraction(wide).left.front(), &as_contraction(wide).right.front()})
      *factor = b_.cast_each(ScalarType::f32, *factor, node_.location);
    ir::PortValues product = ContractionLowering(b_, wide).run(request);
    product.fields.front() = b_.cast_each(type(), product.fields.front(), node_.location);
    return product;
  }

  // ---- The factors ----

  [[nodiscard]] bool needs_storing(const std::optional<Located>& factor) const {
    return !factor || graph_.maker_of<ir::Generate>(factor->source.fields.front()) != nullptr;
  }

  /// The best of the views in which one of the `lines` makes a matrix for BLAS with the summed indices.
  [[nodiscard]] std::optional<Located> find(const Factor& factor, const std::vector<View>& views,
                                            const IndexList& lines, const IndexList& summed) const {
    for (const View& view : views) {
      // An index that runs along several axes, as that of a diagonal does, moves along all of them at once.
      std::vector<Polynomial> strides(extents_.size());
      for (std::size_t axis = 0; axis < factor.axes.size(); ++axis)
        strides[factor.axes[axis]] = strides[factor.axes[axis]] + view.strides[axis];
      const auto has_gap = [&](std::size_t outer, std::size_t inner) {
        return strides[outer] != strides[inner] * Polynomial::of(graph_, view.extents[factor.axes_of({inner}).front()]);
      };
      const auto are_rows = [&](const IndexList& along, std::size_t between) {
        return strides[along.back()] == Polynomial(1) &&
               view.run_fits_in(graph_, factor.axes_of(along), strides[between]);
      };
      const auto line = std::find_if(lines.rbegin(), lines.rend(), [&](std::size_t index) {
        return are_rows(summed, index) || are_rows({index}, summed.back());
      });
      if (line == lines.rend() || std::ranges::adjacent_find(summed, has_gap) != summed.end()) continue;
      const auto build = [&](const Polynomial& x) { return x.build(graph_); };
      return Located{view.source, build(view.first), each(strides, build), *line};
    }
    return std::nullopt;
  }

  /// A copy whose last axes are a matrix for BLAS. It keeps the factor's last axis there if it can.
  [[nodiscard]] Located copied(const Factor& factor, const IndexList& summed) const {
    const std::size_t line = factor.own.back();
    IndexList order =
        indices_where(kept_, [&](std::size_t index) { return index != line && has_index(factor.axes, index); });
    append(order, summed);
    order.insert(factor.axes.back() == line ? order.end() : order.end() - std::ssize(summed), line);
    return {rearranged(factor.fields, factor.axes, order), b_.index(0), dense_strides(order), line};
  }

  /// An array with the indices `from` along its axes, as one with `to`. Those that `to` lacks take one step.
  [[nodiscard]] ir::PortValues rearranged(const Values& fields, const IndexList& from, const IndexList& to) const {
    const auto element = [&](const Values& at) {
      Values indices(extents_.size(), b_.index(0));
      for (std::size_t axis = 0; axis < to.size(); ++axis) indices[to[axis]] = at[axis];
      return b_.read({{}, fields}, each(from, [&](std::size_t index) { return indices[index]; }));
    };
    return b_.generate(extents_of(to), element, node_.location);
  }

  /// For each index, its stride in a row-major array that has these along its axes.
  [[nodiscard]] Values dense_strides(const IndexList& axes) const {
    Values strides(extents_.size(), b_.index(0));
    const Values shape = extents_of(axes);
    for (std::size_t axis = 0; axis < axes.size(); ++axis)
      strides[axes[axis]] = b_.product(Span(shape).subspan(axis + 1));
    return strides;
  }

  // ---- The call ----

  [[nodiscard]] ir::LibraryName routine(ScalarType scalar) const {
    if (ir::is_half(scalar)) return {std::string(ir::half_gemm(scalar))};
    const bool single = scalar == ScalarType::f32;
    return {left_.fields.size() == 1 ? (single ? "sgemm" : "dgemm") : (single ? "cgemm" : "zgemm")};
  }

  /// A complex number's two parts lie side by side.
  [[nodiscard]] ir::Port array_port(std::size_t axes) const {
    ir::Port port = {static_cast<int>(axes), left_.fields.size() * ir::size_of(type()), {{type(), 0}}};
    if (left_.fields.size() == 2) port.fields.push_back({type(), ir::size_of(type())});
    return port;
  }

  static ir::Port nest_port() {
    ir::Port port = {0, sizeof(ir::Gemm<Index>), {}};
    for (std::size_t k = 0; k < ir::gemm_fields; ++k) port.fields.push_back({ScalarType::i64, k * sizeof(Index)});
    return port;
  }

  /// The fields of a `Gemm`, for a result that has the indices `written` along its axes.
  [[nodiscard]] Values nest(const Located& a, const Located& b, const IndexList& summed,
                            const IndexList& written) const {
    const Values in_result = dense_strides(written);
    const auto loop = [&](std::size_t index) {
      return ir::GemmLoop<Value>{extents_[index], a.strides[index], b.strides[index], in_result[index]};
    };
    ir::Gemm<Value> gemm = {a.first, b.first, loop(a.line), loop(b.line), loop(summed.back()), {}};
    gemm.inner.extent = b_.product(extents_of(summed));
    gemm.batches.fill({b_.index(1), b_.index(0), b_.index(0), b_.index(0)});
    const IndexList batches =
        indices_where(kept_, [&](std::size_t index) { return index != a.line && index != b.line; });
    std::transform(batches.rbegin(), batches.rend(), gemm.batches.begin(), loop);
    return to_values(std::bit_cast<std::array<Value, ir::gemm_fields>>(gemm));
  }

  [[nodiscard]] ir::PortValues call(const Located& a, const Located& b, const IndexList& summed) const {
    IndexList wanted(rank());
    std::iota(wanted.begin(), wanted.end(), 0);
    // If the last axis is a batch's, BLAS writes the axes in another order, and the result is a view of that.
    IndexList written = wanted;
    if (kept_.back() != b.line) std::ranges::stable_partition(written, [&](std::size_t k) { return k != b.line; });

    const ir::Signature signature = {
        {array_port(a.source.extents.size()), array_port(b.source.extents.size()), nest_port()}, {array_port(rank())}};
    const ir::LibraryParts parts = {{a.source, b.source, {{}, nest(a, b, summed, written)}}, {extents_of(written)}};
    const Value product = b_.library_call({routine(type()), signature}, parts, node_.location);
    const ir::PortValues result = b_.project(product, left_.fields, extents_of(written));
    return written == wanted ? result : rearranged(result.fields, written, wanted);
  }

  const ir::Builder& b_;
  Graph& graph_;
  const Node& node_;
  Values extents_;
  IndexList kept_;  ///< The result's indices.
  IndexList summed_;
  Factor left_;
  Factor right_;
};

}  // namespace

ir::Program lower_contractions(ir::Program&& program, const Request& request) {
  if (!program.graph.holds<ir::Contraction>()) return std::move(program);
  std::unordered_map<Value, Values> arrays;
  return copy_program(program, [&](Value value, ir::Copier& copies, const ir::Builder& b) {
    const Node& node = program.graph[value];
    if (node.is<ir::Contraction>())
      return (arrays[value] = ContractionLowering(b, copies.translate(node)).run(request).fields)[0];
    if (program.graph.maker_of<ir::Contraction>(value) == nullptr) return copies.copy(value);
    return arrays.at(as_project(node).whole)[as_project(node).result];
  });
}

}  // namespace kiln::passes
