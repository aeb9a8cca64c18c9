// One loop over all labels of "ij,jk,k->i" would take n³ steps. Taken two factors at a time, it needs only n²:
//
//   t = "jk,k->j",  and then  "ij,j->i"
//
// So each factor first sums over the labels that it alone has. Then the two whose product is smallest are replaced by
// that product, summed over the labels that nothing else needs, until one factor is left. Each such step is a
// `Contraction`, which may go to BLAS.
#include "staging/numpy/einsum.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <range/v3/view/zip.hpp>
#include <tuple>

#include <kiln/numpy/products.hpp>

#include "staging/trace/broadcast.hpp"
#include "staging/trace/shapes.hpp"

namespace kiln::trace::products {
namespace {

/// What an extent that is not known while tracing is taken for, in choosing the order of the products.
constexpr double supposed_extent = 1000;

bool has_label(std::string_view labels, char label) { return labels.find(label) != std::string_view::npos; }

/// Those of `labels` that are among `others`, or with `wanted` false those that are not: in their order, and each once.
std::string labels_among(std::string_view labels, std::string_view others, bool wanted = true) {
  std::string kept;
  for (const char label : labels) {
    if (has_label(others, label) == wanted && !has_label(kept, label)) kept += label;
  }
  return kept;
}

std::string labels_without(std::string_view labels, std::string_view others) {
  return labels_among(labels, others, false);
}

bool is_plain_one(const Builder& b, Value extent) { return b.graph().known(unchecked(b, extent)) == 1; }

class Summation {
 public:
  Summation(const Builder& b, std::vector<Labelled> factors, LabelExtents extents, std::string result)
      : b_(b), factors_(std::move(factors)), extents_(std::move(extents)), result_(std::move(result)) {}

  PortValues run() {
    for (Labelled& factor : factors_) drop_stretched_axes(factor);
    for (std::size_t k = 0; factors_.size() > 1 && k < factors_.size(); ++k) {
      const std::string needed = needed_beside(k, k);
      if (!labels_without(factors_[k].labels, needed).empty())
        factors_[k] = spelled_out({factors_[k]}, labels_among(factors_[k].labels, needed));
    }
    while (factors_.size() > 1) {
      const auto [first, second] = cheapest_pair();
      factors_[first] = multiplied(factors_[first], factors_[second], labels_of_product(first, second));
      factors_.erase(factors_.begin() + static_cast<std::ptrdiff_t>(second));
    }
    const Labelled& last = factors_.front();
    return last.labels == result_ ? last.array : spelled_out({last}, result_).array;
  }

 private:
  [[nodiscard]] Values shape_of(std::string_view labels) const {
    return each(labels, [&](char label) { return extents_.at(label); });
  }

  /// The shape of an array that is to be made. If no factor has all these labels, its size may overflow.
  Values new_shape(std::string_view labels) {
    if (labels.size() > max_rank)
      b_.reject(fmt::format("a partial product has more than {} axes; split it into several", max_rank));
    const auto has_all = [&](const Labelled& factor) { return labels_without(labels, factor.labels).empty(); };
    if (std::ranges::any_of(factors_, has_all)) return shape_of(labels);
    Values shape = validate(b_, shape_of(labels));
    for (const auto& [label, extent] : ranges::views::zip(labels, shape)) extents_[label] = extent;
    return shape;
  }

  /// The labels that the result has, or any factor but these two.
  [[nodiscard]] std::string needed_beside(std::size_t first, std::size_t second) const {
    std::string needed = result_;
    for (std::size_t k = 0; k < factors_.size(); ++k) needed += k == first || k == second ? "" : factors_[k].labels;
    return needed;
  }

  /// Those that both factors have come first, which makes it a batch of matrices.
  [[nodiscard]] std::string labels_of_product(std::size_t first, std::size_t second) const {
    if (factors_.size() == 2) return result_;
    const std::string& left = factors_[first].labels;
    const std::string& right = factors_[second].labels;
    return labels_among(labels_among(left, right) + left + right, needed_beside(first, second));
  }

  [[nodiscard]] double supposed_size(std::string_view labels) const {
    double size = 1;
    for (const Value extent : shape_of(labels)) {
      const std::optional<Index> known = b_.graph().known(extent);
      size *= known ? static_cast<double>(*known) : supposed_extent;
    }
    return size;
  }

  /// The two factors with the smallest product; of several such pairs, the one that takes the fewest multiplications.
  [[nodiscard]] std::pair<std::size_t, std::size_t> cheapest_pair() const {
    std::vector<std::tuple<double, double, std::pair<std::size_t, std::size_t>>> pairs;
    for (std::size_t second = 1; second < factors_.size(); ++second) {
      for (std::size_t first = 0; first < second; ++first) {
        const std::string all = labels_without(factors_[first].labels + factors_[second].labels, "");
        pairs.emplace_back(supposed_size(labels_of_product(first, second)), supposed_size(all),
                           std::pair(first, second));
      }
    }
    return std::get<2>(std::ranges::min(pairs));
  }

  /// Along an axis that stretches, the factor does not vary. That is as if it lacked the label.
  void drop_stretched_axes(Labelled& factor) const {
    const auto stretches = [&](std::size_t axis) {
      const Value extent = factor.array.extents[axis];
      return is_plain_one(b_, extent) && extent != extents_.at(factor.labels[axis]);
    };
    std::string labels;
    Values shape;
    for (std::size_t axis = 0; axis < factor.labels.size(); ++axis) {
      if (stretches(axis)) continue;
      labels += factor.labels[axis];
      shape.push_back(factor.array.extents[axis]);
    }
    if (labels == factor.labels) return;
    const auto element = [&](const Values& at) {
      Values indices;
      for (auto next = at.begin(); indices.size() < factor.labels.size();)
        indices.push_back(stretches(indices.size()) ? b_.index(0) : *next++);
      return read_stretched(b_, factor.array, indices);
    };
    factor = {b_.generate(shape, element), labels};
  }

  /// The product of some factors, summed over the labels that are not `kept`, as a map or as folds.
  Labelled spelled_out(const std::vector<Labelled>& factors, const std::string& kept) {
    std::string all = kept;
    for (const Labelled& factor : factors) all += labels_without(factor.labels, all);
    const auto product = [&](const Values& at) {
      Values fields;
      for (const auto& [array, labels] : factors) {
        const Values indices = each(labels, [&](char label) { return at[all.find(label)]; });
        const Values element = b_.computable(labels.empty() ? array.fields : b_.read(array, indices));
        fields = fields.empty() ? element : b_.plain_product(fields, element);
      }
      return fields;
    };
    const auto add = [&](const Values& x, const Values& y) {
      return each(ranges::views::zip(x, y), [&](const auto& sides) { return b_.plus(sides.first, sides.second); });
    };
    const auto sum = [&](const Values& outer) {
      if (all == kept) return product(outer);
      const ir::Region terms = b_.region(shape_of(all.substr(kept.size())),
                                         [&](const Values& inner) { return product(joined(outer, inner)); });
      const Values zeros = each(terms.results, [&](Value field) { return b_.zero(b_.type_of(field)); });
      return b_.fold({.commutative = true}, terms, zeros, b_.combine(zeros, add));
    };
    const ScalarType type = b_.type_of(factors.front().array.fields.front());
    const auto rounded = [&](const Values& at) { return each(sum(at), [&](Value x) { return b_.cast(type, x); }); };
    return {b_.generate(new_shape(kept), rounded), kept};
  }

  Labelled multiplied(const Labelled& left, const Labelled& right, const std::string& kept) {
    const std::string summed = labels_without(left.labels + right.labels, kept);
    // A `Contraction` sums, and gives an array.
    if (summed.empty() || kept.empty()) return spelled_out({left, right}, kept);
    const std::string all = kept + summed;
    const auto numbers = [&](const std::string& labels) {
      return each(labels, [&](char label) { return all.find(label); });
    };
    const ir::Contraction kind = {kept.size(), summed.size(), numbers(left.labels), numbers(right.labels)};
    const Values extents = joined(new_shape(kept), shape_of(summed));
    return {b_.contract(Builder::contraction(kind, extents, left.array.fields, right.array.fields)), kept};
  }

  const Builder& b_;
  std::vector<Labelled> factors_;
  LabelExtents extents_;
  std::string result_;
};

std::string text_of(const detail::Labels& labels) {
  return {labels.of_axis.begin(), labels.of_axis.begin() + labels.rank};
}

/// Checks that the axes of each label agree. They broadcast, unless one factor has several, for a diagonal.
LabelExtents agreed_extents(const Builder& b, const std::vector<Labelled>& factors) {
  LabelExtents agreed;
  std::map<char, Values> deciding_shapes;  // For each label, that of its first axis that does not stretch.
  for (const auto& [array, labels] : factors) {
    for (const auto& [label, extent] : ranges::views::zip(labels, array.extents)) {
      if (is_plain_one(b, extent) && std::ranges::count(labels, label) == 1) {
        agreed.try_emplace(label, extent);
      } else if (deciding_shapes.try_emplace(label, array.extents).second) {
        agreed[label] = extent;
      } else {
        const bool is_dotted = '0' <= label && label <= '9';
        const std::string problem =
            fmt::format("shapes {{}} and {{}} differ along {}", is_dotted ? "..." : std::string(1, label));
        agreed[label] = equate(b, {agreed[label]}, {extent}, problem, {deciding_shapes[label], array.extents})[0];
      }
    }
  }
  return agreed;
}

}  // namespace

PortValues sum_of_products(const Builder& b, std::vector<Labelled> factors, const LabelExtents& extents,
                           const std::string& result) {
  return Summation(b, std::move(factors), extents, result).run();
}

Staged einsum(const List& operands, const detail::Labels* labels, const detail::Labels& result, Location where) {
  const Builder b("np::einsum", where);
  const std::vector<Labelled> factors =
      each(operands, [&](const Staged& operand) { return Labelled{b.open(operand), text_of(*labels++)}; });
  return b.wrap(sum_of_products(b, factors, agreed_extents(b, factors), text_of(result)));
}

}  // namespace kiln::trace::products
