#include "specialise/cuda/joins.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <numeric>
#include <optional>
#include <tuple>

#include "specialise/cuda/size.hpp"
#include "specialise/kernels/accesses.hpp"
#include "staging/simplify/polynomial.hpp"
#include "staging/simplify/simplify.hpp"

namespace kiln::cuda {
namespace {

using kernels::bytes_of;
using simplify::Polynomial;
using Members = std::vector<Join::Member>;

/// What accesses have in common if their addresses differ by constants.
struct Family {
  std::size_t buffer = 0;
  std::optional<Value> guard;                  ///< None for stores.
  std::map<Polynomial::Monomial, Index> base;  ///< In bytes.

  bool operator<(const Family& other) const {
    return std::tie(buffer, guard, base) < std::tie(other.buffer, other.guard, other.base);
  }
};

/// What makes each term a multiple of `bytes`, unless that depends on the thread.
std::optional<Values> conditions_for(kernels::Kernel& kernel, const Family& family, Index bytes) {
  Values conditions;
  for (const auto& [monomial, coefficient] : family.base) {
    const Index missing = bytes / std::gcd(coefficient % bytes, bytes);
    if (missing == 1) continue;
    Values uniform;
    std::ranges::copy_if(monomial, std::back_inserter(uniform), [&](Value atom) { return is_on_host(kernel, atom); });
    const Size holds = (Size(kernel.graph, simplify::Builder(kernel.graph).product(uniform)) % missing).equals(0);
    if (holds.known() == 0) return std::nullopt;
    if (!holds.known()) conditions.push_back(holds.value());
  }
  return conditions;
}

bool fills(const Graph& graph, const Members& members, Index bytes) {
  Index next = 0;
  for (const Join::Member& member : members) {
    if (member.at != next) return false;
    next += bytes_of(graph, member.access);
  }
  return next == bytes;
}

/// Takes the widest joins first. Each `at` is an offset from the family's base.
void join_family(kernels::Kernel& kernel, const Family& family, Members left, std::vector<Join>& joins) {
  std::ranges::stable_sort(left, {}, &Join::Member::at);
  const Index begin = left.front().at;
  const Index end = left.back().at + bytes_of(kernel.graph, left.back().access);
  for (const Index bytes : {16, 8, 4}) {
    const auto conditions = end - begin >= bytes ? conditions_for(kernel, family, bytes) : std::nullopt;
    if (!conditions) continue;
    std::map<Index, Members> windows;
    for (const auto& [access, at] : left) windows[at & -bytes].push_back({access, at & (bytes - 1)});
    left.clear();
    for (auto& [start, members] : windows) {
      const bool safe = family.guard ? begin <= start && start + bytes <= end : fills(kernel.graph, members, bytes);
      const auto is_narrow = [&](const Join::Member& x) { return bytes_of(kernel.graph, x.access) < bytes; };
      if (members.size() > 1 && safe && std::ranges::all_of(members, is_narrow)) {
        joins.push_back({family.buffer, bytes, std::move(members), *conditions});
      } else {
        for (const auto& [access, at] : members) left.push_back({access, start + at});
      }
    }
  }
}

}  // namespace

std::vector<Join> find_joins(kernels::Kernel& kernel, Span nodes) {
  // Offsets that wrap around belong to accesses that never happen.
  constexpr Index largest_offset = Index{1} << 60;
  std::map<Family, Members> families;
  for (const Value value : nodes) {
    const Node& node = kernel.graph[value];
    if (!node.is<ir::Load, ir::Store>()) continue;
    const Polynomial address =
        Polynomial::of(kernel.graph, offset_of(node)) * Polynomial(bytes_of(kernel.graph, value));
    const Index at = address.constant_term();
    if (at < -largest_offset || at > largest_offset) continue;
    const auto guard = node.is<ir::Load>() ? std::optional(as_load(node).guard) : std::nullopt;
    families[{buffer_of(node), guard, (address - Polynomial(at)).terms()}].push_back({value, at});
  }
  std::vector<Join> joins;
  for (auto& [family, members] : families) {
    if (members.size() > 1) join_family(kernel, family, std::move(members), joins);
  }
  return joins;
}

}  // namespace kiln::cuda
