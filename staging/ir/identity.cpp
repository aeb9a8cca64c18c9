#include "staging/ir/identity.hpp"

#include <xxhash.h>

#include <set>
#include <string>
#include <string_view>
#include <unordered_map>

#include <kiln/error.hpp>

namespace kiln::ir {
namespace {

/// Writes a program as bytes. Nodes are numbered in the order in which a walk from the roots finishes them.
class Encoder {
 public:
  Encoder(const Graph& graph, bool with_lines)
      : graph_(graph), with_lines_(with_lines), numbers_(graph.size(), unseen) {}

  template <class Number>
  void word(Number number) {
    const auto bits = static_cast<std::uint64_t>(number);
    bytes_.append(reinterpret_cast<const char*>(&bits), sizeof bits);
  }

  void ports(const std::vector<Port>& all) {
    word(all.size());
    for (const Port& port : all) {
      words(port.rank, port.stride, port.fields.size());
      for (const Field& field : port.fields) words(field.type, field.offset);
    }
  }

  void site(const Site& place) {
    words(place.kind, place.shown.size());
    if (with_lines_) {
      word(place.line);
      text(place.message);
      text(place.file);
      text(place.remedy);
    }
    for (const Shown& shown : place.shown) {
      words(shown.rank, shown.fields.size());
      for (const ScalarType field : shown.fields) word(field);
    }
  }

  void roots(const Values& all) {
    for (const Value root : all) write_from(root);
    values(all);
  }

  /// For roots whose repeats mean nothing.
  void distinct_roots(const Values& all) {
    std::set<std::size_t> seen;
    Values distinct;
    for (const Value root : all) {
      write_from(root);
      if (seen.insert(numbers_[index_of(root)]).second) distinct.push_back(root);
    }
    values(distinct);
  }

  [[nodiscard]] Identity digest() const {
    const XXH128_hash_t hash = XXH3_128bits(bytes_.data(), bytes_.size());
    return {hash.high64, hash.low64};
  }

 private:
  static constexpr std::size_t unseen = 0;

  template <class... Numbers>
  void words(Numbers... numbers) {
    (word(numbers), ...);
  }

  void text(std::string_view characters) {
    word(characters.size());
    bytes_ += characters;
  }

  void values(const Values& all) {
    word(all.size());
    for (const Value value : all) word(numbers_[index_of(value)]);
  }

  void write_from(Value root) {
    Values pending = {root};
    const auto visit = [&](Value used) {
      if (numbers_[index_of(used)] == unseen) pending.push_back(used);
    };
    while (!pending.empty()) {
      const Value value = pending.back();
      const std::size_t depth = pending.size();
      if (numbers_[index_of(value)] == unseen) {
        graph_[value].for_each_use(visit);
        for (const Region& region : graph_[value].regions) {
          for (const Value parameter : region.parameters) visit(parameter);
        }
        if (pending.size() > depth) continue;
        numbers_[index_of(value)] = numbered(graph_[value]);
      }
      pending.pop_back();
    }
  }

  /// Writes a node and gives its number. The graph has made one node of a check that a line makes twice, but not of one
  /// that two lines make. So where lines do not count, a node that repeats an earlier one takes that one's number.
  std::size_t numbered(const Node& next) {
    const std::size_t start = bytes_.size();
    node(next);
    const bool has_serial = std::visit([](const auto& kind) { return requires { kind.serial; }; }, next.kind);
    if (with_lines_ || has_serial) return ++count_;
    const auto [earlier, is_new] = written_.emplace(bytes_.substr(start), count_ + 1);
    if (is_new) return ++count_;
    bytes_.resize(start);
    return earlier->second;
  }

  void node(const Node& next) {
    words(next.kind.index(), next.type.scalar, next.type.rank, next.regions.size());
    std::visit([&](const auto& kind) { attributes(kind); }, next.kind);
    values(next.operands);
    for (const Region& region : next.regions) {
      values(region.parameters);
      values(region.results);
    }
  }

  void attributes(const Constant& kind) { word(kind.bits); }
  void attributes(const Argument& kind) { words(kind.position, kind.is_extent); }
  void attributes(const Apply& kind) { words(kind.op, kind.by_target); }
  void attributes(const Check& kind) { site(kind.site); }
  void attributes(const Print& kind) { site(kind.site); }
  void attributes(const Permute& kind) { word(kind.distinct); }
  void attributes(const Project& kind) { word(kind.result); }
  void attributes(const Generate& kind) {
    text(kind.stored_because);
    word(kind.is_product);
  }
  void attributes(const Fold& kind) { words(kind.commutative, kind.repeated); }
  void attributes(const Scan& kind) { words(kind.axis, kind.exclusive, kind.backward); }
  void attributes(const Load& kind) { word(kind.buffer); }
  void attributes(const Store& kind) { word(kind.buffer); }

  static void attributes(const Hint& /*kind*/) { throw InternalError("a hint has outlived its trace"); }

  void attributes(const Contraction& kind) {
    words(kind.rank, kind.summed, kind.left.size());
    for (const auto& axes : {kind.left, kind.right}) std::ranges::for_each(axes, [&](std::size_t axis) { word(axis); });
  }

  void attributes(const Usable& kind) { text(kind.library.name); }

  void attributes(const LibraryCall& kind) {
    text(kind.library.name);
    ports(kind.signature.parameters);
    ports(kind.signature.results);
  }

  void attributes(const Literal& kind) {
    const XXH128_hash_t hash = XXH3_128bits(kind.bytes->data(), kind.bytes->size());
    words(hash.high64, hash.low64);
  }

  void attributes(const Function& kind) {
    text(kind.foreign_name);
    text(kind.foreign_source);
  }

  /// A serial only keeps nodes apart, which their numbers do here. A kind with any other attribute needs an overload.
  template <class Kind>
    requires std::is_empty_v<Kind> || requires(Kind kind) { kind.serial; }
  void attributes(const Kind& /*kind*/) {}

  const Graph& graph_;
  bool with_lines_;
  std::vector<std::size_t> numbers_;
  std::size_t count_ = 0;
  std::string bytes_;
  std::unordered_map<std::string, std::size_t> written_;  ///< The numbers of nodes, by their bytes.
};

Identity encode(const Program& program, bool with_lines) {
  Encoder encoder(program.graph, with_lines);
  encoder.ports(program.signature.parameters);
  encoder.ports(program.signature.results);
  encoder.word(program.sites.size());
  for (const Site& site : program.sites) encoder.site(site);
  encoder.distinct_roots(program.requirements);
  encoder.roots(program.effects);
  encoder.roots(flattened(program.results));
  return encoder.digest();
}

}  // namespace

Identity identity_of(const Program& program) { return encode(program, /*with_lines=*/true); }

Identity identity_without_lines(const Program& program) { return encode(program, /*with_lines=*/false); }

}  // namespace kiln::ir
