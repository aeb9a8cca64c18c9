// Turns poison into ordinary values, so that no later pass needs to know about it.
//
//   generate (i) { check(ok, x) }    becomes    generate (i) { report(!ok, select(ok, x, 0)) }
//
// That is the usual case, of an *eager* collective, whose faults are sure to matter. Where the fault may yet be thrown
// away, it travels on as a *tag* (see poison.hpp): a field that may hold poison gets the parts of a tag as further
// fields, after all the others. demand.hpp says which case applies, and where one tag can stand for a whole array.
#include <algorithm>
#include <unordered_map>
#include <utility>

#include "staging/passes/algebra.hpp"
#include "staging/passes/copy.hpp"
#include "staging/passes/demand.hpp"
#include "staging/passes/passes.hpp"
#include "staging/passes/poison.hpp"
#include "staging/passes/rewriter.hpp"

namespace kiln::passes {
namespace {

using ir::Node;
using ir::Op;
using ir::Value;
using ir::Values;

std::size_t most_details(const ir::Graph& graph, const Values& values) {
  std::size_t most = 0;
  for (const Value value : values) {
    if (graph[value].is<ir::Check>()) most = std::max(most, graph[value].operands.size() - 2);
  }
  return most;
}

class FaultLowering {
 public:
  FaultLowering(const ir::Program& program, ir::Program& lowered)
      : program_(program),
        source_(program.graph),
        lowered_(lowered),
        graph_(lowered.graph),
        flow_(source_, interface_of(program)),
        placement_(source_, interface_of(program)),
        demand_(find_demand(program, flow_, placement_)),
        tainted_(tainted_by(false)),
        faulty_(tainted_by(true)),
        copies_(source_, graph_),
        tags_(graph_, most_details(source_, flow_.values())),
        poison_(source_.size()) {}

  void run() {
    for (const Value requirement : program_.requirements) own_poison_[requirement] = {};
    for (const Value value : flow_.values()) copies_[value] = lower(value);
    copy_interface(program_, lowered_, [&](Value value) { return copies_[value]; });
    lowered_.requirements.clear();
    for (const Value requirement : program_.requirements) require(own_poison_.at(requirement));
    for (std::size_t port = 0; port < program_.results.size(); ++port) {
      for (const Value extent : program_.results[port].extents) require(poison_of(extent));
      report_result(program_.results[port], lowered_.results[port].fields);
    }
  }

 private:
  /// What a node with several results has become.
  struct Widened {
    std::size_t added = 0;                              ///< The count of new fields.
    std::vector<std::optional<std::size_t>> tags = {};  ///< For each old field, where its tag starts.
    Poison spoils_all = {};
    std::vector<Poison> spoils_field = {};  ///< A `Generate` only: for each field, what all its elements share.
  };

  Poison& poison_of(Value value) { return poison_[ir::index_of(value)]; }

  Poison poison_of(std::span<const Value> values) {
    Poison all;
    for (const Value value : values) all = tags_.either(all, poison_of(value));
    return all;
  }

  // ---- Which values may be poison ----

  [[nodiscard]] std::unordered_set<Value> tainted_by(bool faults_only) const {
    const auto is_seed = [&](Value value) {
      const auto* check = std::get_if<ir::Check>(&source_[value].kind);
      return check != nullptr && (!faults_only || check->site.kind == ir::Site::Kind::fault);
    };
    return flow_.spread(is_seed, [&](Value value) { return poison_sources(value); });
  }

  [[nodiscard]] Values poison_sources(Value value) const {
    const Node& node = source_[value];
    if (node.is<ir::Apply, ir::Read>()) return node.operands;
    if (node.is<ir::Check>()) return {node.operands[0], node.operands[1]};
    if (node.is<ir::Variable>()) {
      const auto field = flow_.field_of(value);
      return field && !can_carry(field->node) ? Values{} : flow_.origins(value);
    }
    if (!node.is<ir::Project>()) return {};
    const Value whole = node.operands[0];
    if (demand_.eager.contains(whole))
      return node.type.rank > 0 && !source_[whole].is<ir::Permute>() ? Values{} : unreported(whole);
    Values sources = source_[whole].is<ir::Sort>() ? source_[whole].regions[0].results : flow_.origins(value);
    if (!source_[whole].is<ir::Generate>()) append(sources, control_sources(source_, whole));
    return sources;
  }

  /// The operands of an eager collective whose poison its scalars, or a permute's arrays, still inherit.
  [[nodiscard]] Values unreported(Value collective) const {
    const Node& node = source_[collective];
    return node.is<ir::Fold>() ? node.operands : extents_of(source_, node.regions[0].parameters);
  }

  [[nodiscard]] bool can_carry(Value node) const {
    return !demand_.eager.contains(node) && !source_[node].is<ir::Sort>();
  }

  [[nodiscard]] bool carries(Field field) const {
    const Values sources = field_sources(source_, field);
    return can_carry(field.node) &&
           std::any_of(sources.begin(), sources.end(), [&](Value x) { return tainted_.contains(x); });
  }

  // ---- Scalars ----

  Value lower(Value value) {
    const Node& original = source_[value];
    Node node = copies_.translate(original);
    if (node.is<ir::Check>()) return lower_check(value, node);
    if (node.is<ir::Project>()) return lower_projection(value, std::move(node));
    if (node.is<ir::Variable>()) return lower_variable(value, std::move(node));

    if (node.is<ir::Counter>() && source_[placement_[placement_.home(value)].owner].is<ir::For>()) {
      node.operands[0] = zero_if_poison(original.operands[0]);
    }
    if (node.is<ir::Apply>()) poison_of(value) = poison_of_application(original, node.operands[0]);
    if (node.is<ir::Read>()) {
      const Poison element =
          tags_.of_element(poison_of(original.operands[0]), node.operands[1], std::span(node.operands).subspan(2));
      poison_of(value) = tags_.either(poison_of(std::span(original.operands).subspan(1)), element);
    }
    if (demand_.eager.contains(value)) {
      report_in_place(value, node);
    } else if (!node.regions.empty() || node.is<ir::Call, ir::LibraryCall>()) {
      widen(value, node);
    }
    return copies_.add(std::move(node));
  }

  Poison poison_of_application(const Node& node, Value first) {
    const auto operand = [&](std::size_t k) -> const Poison& { return poison_of(node.operands[k]); };
    if (node.applies(Op::select)) return tags_.either(operand(0), tags_.chosen(first, operand(1), operand(2)));
    if (node.applies(Op::logical_and))
      return tags_.either(operand(0), tags_.chosen(first, beyond(operand(1), operand(0)), {}));
    if (node.applies(Op::logical_or))
      return tags_.either(operand(0), tags_.chosen(first, {}, beyond(operand(1), operand(0))));
    return poison_of(node.operands);
  }

  static Poison beyond(Poison poison, const Poison& known) {
    std::erase_if(poison.causes,
                  [&](std::size_t k) { return std::binary_search(known.causes.begin(), known.causes.end(), k); });
    return poison;
  }

  Value lower_check(Value value, const Node& check) {
    const ir::Site& site = check.as<ir::Check>().site;
    const Value holds = check.operands[0];
    Values tag = {apply(graph_, Op::logical_not, {holds}), graph_.index(std::ssize(lowered_.sites))};
    lowered_.sites.push_back(site);
    append(tag, std::span(check.operands).subspan(2));
    const Poison& of_condition = poison_of(source_[value].operands[0]);
    const Poison own = tags_.from_tag(std::move(tag), site.kind == ir::Site::Kind::fault);
    if (const auto requirement = own_poison_.find(value); requirement != own_poison_.end()) {
      requirement->second = tags_.chosen(tags_.to_tag(of_condition)[0], {}, own);
    }
    // The value's own poison may be a mere consequence of the failed condition.
    const Poison of_value = tags_.chosen(holds, beyond(poison_of(source_[value].operands[1]), of_condition), {});
    poison_of(value) = tags_.either(tags_.either(of_condition, own), of_value);
    return apply(graph_, Op::select, {holds, check.operands[1], graph_.constant(check.type.scalar, 0)});
  }

  Value lower_variable(Value value, Node node) {
    const auto field = flow_.field_of(value);
    const Values extents = field && demand_.spoiled_whole.contains(field->node) ? Values{} : node.operands;
    const Value variable = copies_.add(std::move(node));
    if (tainted_.contains(value)) {
      Values& tag = tag_variables_[value];
      for (std::size_t k = 0; k < tags_.width(); ++k) tag.push_back(graph_.variable(Tags::type_of_part(k), extents));
      poison_of(value) = tags_.from_tag(tag, faulty_.contains(value));
    }
    return variable;
  }

  Value lower_projection(Value value, Node node) {
    const Value whole = source_[value].operands[0];
    const Widened& widened = widened_[whole];
    const std::size_t count = field_count(source_, source_[whole]);
    const std::size_t result = node.as<ir::Project>().result;
    const std::size_t shift = result < count ? 0 : count + widened.added;
    Poison& poison = poison_of(value) = widened.spoils_all;
    if (!tainted_.contains(value) || (source_[whole].is<ir::Filter>() && result < count)) poison = {};
    if (source_[whole].is<ir::While>()) poison = projected(value, node.operands[0], widened, 0, 0, {});
    if (const auto field = flow_.field_of(value)) {
      const auto extents = demand_.spoiled_whole.contains(whole) ? std::span<const Value>{} : node.extents();
      const Poison own = projected(value, node.operands[0], widened, field->index, shift, extents);
      if (!widened.spoils_field.empty()) poison = widened.spoils_field[field->index];
      poison = {tags_.either(poison, own).causes, own.elements};
    }
    if (demand_.spoiled_whole.contains(value)) poison = tags_.of_whole(poison, node.extents());
    node.kind = ir::Project{result < count ? result : result + widened.added};
    return copies_.add(std::move(node));
  }

  Poison projected(Value value, Value node, const Widened& widened, std::size_t field, std::size_t shift,
                   std::span<const Value> extents) {
    if (field >= widened.tags.size() || !widened.tags[field]) return {};
    Values tag;
    for (std::size_t k = 0; k < tags_.width(); ++k) {
      tag.push_back(graph_.project(node, shift + *widened.tags[field] + k, Tags::type_of_part(k),
                                   {extents.begin(), extents.end()}));
    }
    return tags_.from_tag(std::move(tag), faulty_.contains(value));
  }

  // ---- Nodes with regions ----

  /// Reports stay inside the loops around their node, because these may run no step.
  Values loop_anchors(Value node) {
    Values anchors = copies_(source_.free_variables(node));
    for (std::size_t block = placement_.home(node); block != ir::Placement::outermost;
         block = placement_[block].parent) {
      if (placement_[block].repeats && !placement_[block].in_element) {
        anchors.push_back(copies_[source_[placement_[block].owner].regions[0].parameters[0]]);
      }
    }
    return anchors;
  }

  void report_in_place(Value value, Node& node) {
    const Node& original = source_[value];
    const auto report = [&](const Values& originals, Values& copies, std::size_t first, const Values& anchors) {
      for (std::size_t k = first; k < copies.size(); ++k)
        copies[k] = tags_.reported(copies[k], poison_of(originals[k]), anchors);
    };
    widened_[value].spoils_all = poison_of(unreported(value));
    if (node.is<ir::Scan, ir::SegmentedFold>()) {
      report(original.operands, node.operands, node.is<ir::Scan>() ? node.regions[0].parameters.size() : 2,
             loop_anchors(value));
    }
    for (std::size_t k = 0; k < node.regions.size(); ++k) {
      Values anchors = loop_anchors(value);
      append(anchors, node.regions[k].parameters);
      report(original.regions[k].results, node.regions[k].results, 0, anchors);
    }
  }

  Values tag_of(Value value) { return tags_.to_tag(poison_of(value), graph_[copies_[value]].extents()); }

  /// The tags of those of `fields` that carry one through this node.
  Values tags_of(Value node, std::span<const Value> fields) {
    const Widened& widened = widened_[node];
    Values all;
    for (std::size_t k = 0; k < widened.tags.size(); ++k) {
      if (!widened.tags[k]) continue;
      const Poison& poison = poison_of(fields[k]);
      if (source_[node].is<ir::Generate>()) {
        append(all, tags_.to_tag(tags_.varying(poison, copies_(source_[node].regions[0].parameters))));
      } else if (demand_.spoiled_whole.contains(node)) {
        append(all, tags_.to_tag(tags_.of_whole(poison, graph_[copies_[fields[k]]].extents())));
      } else {
        append(all, tag_of(fields[k]));
      }
    }
    return all;
  }

  /// Poison that is the same for all elements of a `Generate` needs no tag in each. It spoils the array, if that has
  /// elements. Returns whether any other poison is left.
  bool set_aside_shared(const Node& generate, Value field, Widened& widened) {
    const Values& counters = generate.regions[0].parameters;
    const Poison varying = tags_.varying(poison_of(field), counters);
    Poison shared = beyond(poison_of(field), varying);
    for (const Value extent : generate.operands) {
      if (!shared.causes.empty()) shared = tags_.chosen(apply(graph_, Op::less, {graph_.index(0), extent}), shared, {});
    }
    widened.spoils_field.push_back(std::move(shared));
    return !varying.causes.empty();
  }

  /// The parameters, followed by their tags.
  Values with_tag_variables(std::span<const Value> parameters) {
    Values all = copies_(parameters);
    for (const Value parameter : parameters) append(all, tag_variables_[parameter]);
    return all;
  }

  void widen(Value value, Node& node) {
    const Node& original = source_[value];
    const std::size_t count = field_count(source_, original);
    Widened& widened = widened_[value];
    for (std::size_t k = 0; k < count; ++k) {
      const bool is_tagged = node.is<ir::Generate>() ? set_aside_shared(node, original.regions[0].results[k], widened)
                                                     : carries({value, k});
      widened.tags.push_back(is_tagged ? std::optional(count + widened.added) : std::nullopt);
      if (widened.tags.back()) widened.added += tags_.width();
    }
    widened.spoils_all = poison_of_control(value, node);
    if (node.is<ir::Call>()) {
      const Values& parameters = source_[original.operands[0]].regions[0].parameters;
      for (std::size_t k = 0; k < parameters.size(); ++k) {
        if (tainted_.contains(parameters[k])) append(node.operands, tag_of(original.operands[k + 2]));
      }
      return;
    }
    if (has_initial_fields(original)) append(node.operands, tags_of(value, std::span(original.operands).last(count)));
    for (std::size_t k = 0; k < node.regions.size(); ++k) {
      const auto parameters = std::span(original.regions[k].parameters);
      const std::size_t half = node.is_collective() && k == 1 ? count : 0;
      node.regions[k].parameters = with_tag_variables(parameters.first(half));
      append(node.regions[k].parameters, with_tag_variables(parameters.subspan(half)));
      if (!gives_fields(original, k)) continue;
      const Values tags = tags_of(value, original.regions[k].results);
      Values& results = node.regions[k].results;
      results.insert(results.begin() + static_cast<std::ptrdiff_t>(count), tags.begin(), tags.end());
    }
    if (node.is<ir::Function>() && !node.as<ir::Function>().foreign_name.empty()) {
      wrap_foreign(node, original.regions[0].parameters.size());
    }
  }

  /// Foreign code knows nothing of tags. If there are any, it gives only the value, and its fallback gives them.
  void wrap_foreign(Node& function, std::size_t arity) {
    ir::Region& body = function.regions[0];
    if (body.parameters.size() == arity && body.results.size() == 1) return;
    Values untagged;
    for (const Value parameter : body.parameters) {
      const ir::ScalarType type = graph_.type_of(parameter);
      untagged.push_back(untagged.size() < arity ? graph_.variable(type) : graph_.constant(type, 0));
    }
    const Values value = substitute(graph_, std::span(body.results).first(1), body.parameters, untagged);
    untagged.resize(arity);
    Values call = {graph_.add({std::exchange(function.kind, ir::Function{}), {}, {}, {{untagged, value}}}),
                   graph_.boolean(true)};
    append(call, std::span(body.parameters).first(arity));
    body.results[0] = graph_.project(graph_.add({ir::Call{}, {}, call}), 0, graph_.type_of(value[0]));
  }

  Value zero_if_poison(Value value) {
    return apply(graph_, Op::select, {tag_of(value)[0], graph_.constant(source_.type_of(value), 0), copies_[value]});
  }

  /// The poison that spoils all of a node's results. It also ends a loop.
  Poison poison_of_control(Value value, Node& node) {
    const Node& original = source_[value];
    if (node.is<ir::For, ir::While>()) node.operands[0] = zero_if_poison(original.operands[0]);
    if (node.is<ir::While>()) node.regions[0].results[0] = zero_if_poison(original.regions[0].results[0]);
    if (node.is<ir::Generate, ir::While, ir::Function>()) return {};

    Values outside = control_sources(source_, value);
    Poison inside;
    if (node.is<ir::Permute, ir::Filter, ir::SegmentedFold, ir::Sort>()) {
      const ir::Region& region = original.regions[node.is<ir::SegmentedFold>() ? 2 : 0];
      const Poison each = node.is<ir::Sort>() ? poison_of(region.results) : poison_of(outside.back());
      inside = tags_.first_over(copies_(region.parameters), each);
      outside.pop_back();
    }
    for (const Value operand : outside)
      inside = tags_.either(inside, tags_.first_in(poison_of(operand), graph_[copies_[operand]].extents()));
    return tags_.either(poison_of(outside), inside);
  }

  // ---- Results ----

  void require(const Poison& poison) {
    const Poison fresh = beyond({poison.causes}, required_);
    if (fresh.causes.empty()) return;
    lowered_.requirements.push_back(tags_.reported(graph_.index(0), fresh, {}));
    append(required_.causes, fresh.causes);
    std::inplace_merge(required_.causes.begin(), required_.causes.end() - std::ssize(fresh.causes),
                       required_.causes.end());
  }

  void report_result(const ir::PortValues& original, Values& fields) {
    if (original.extents.empty()) {
      for (std::size_t k = 0; k < fields.size(); ++k)
        fields[k] = tags_.reported(fields[k], poison_of(original.fields[k]), {});
      return;
    }
    const bool by_element = std::any_of(original.fields.begin(), original.fields.end(),
                                        [&](Value field) { return !poison_of(field).elements.empty(); });
    for (const Value field : original.fields) require(poison_of(field));
    if (!by_element) return;
    fields = generate(graph_, graph_[fields[0]].extents(), graph_[fields[0]].location, [&](const Values& counters) {
      Values elements;
      for (std::size_t k = 0; k < fields.size(); ++k) {
        const Poison poison =
            tags_.of_element({{}, poison_of(original.fields[k]).elements}, graph_.boolean(true), counters);
        elements.push_back(tags_.reported(read(graph_, fields[k], counters), poison, counters));
      }
      return elements;
    });
  }

  const ir::Program& program_;
  const ir::Graph& source_;
  ir::Program& lowered_;
  ir::Graph& graph_;
  Flow flow_;
  ir::Placement placement_;
  Demand demand_;
  std::unordered_set<Value> tainted_;  ///< May be poison.
  std::unordered_set<Value> faulty_;   ///< May be poison from a fault, as opposed to a shape.
  Copies copies_;
  Tags tags_;
  std::vector<Poison> poison_;
  std::unordered_map<Value, Values> tag_variables_;
  std::unordered_map<Value, Widened> widened_;
  std::unordered_map<Value, Poison> own_poison_;  ///< For each requirement, its failure where its condition is sound.
  Poison required_;
};

}  // namespace

ir::Program lower_faults(const ir::Program& program, const Request& /*request*/) {
  ir::Program lowered;
  FaultLowering(program, lowered).run();
  return lowered;
}

}  // namespace kiln::passes
