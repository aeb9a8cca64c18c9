// Turns poison into ordinary values, so that no later pass needs to know about it.
//
//   generate (i) { check(ok, x) }    becomes    generate (i) { report(!ok, select(ok, x, 0)) }
//
// That is the usual case: the collective's faults are sure to matter, so its elements report them at once. We call it
// *eager*. Where a later choice may yet throw the fault away, it has to travel on beside the value, as a *tag* (see
// poison.hpp). The node is then *widened*: it gets the parts of that tag as further fields, after all the others.
//
//   generate (i) { check(ok, x) }    becomes    generate (i) { select(ok, x, 0), !ok, site, details... }
//
// demand.hpp says which case applies, and where one tag can stand for a whole array.
#include <algorithm>
#include <range/v3/view/zip.hpp>
#include <unordered_map>
#include <utility>

#include "staging/passes/copy.hpp"
#include "staging/passes/demand.hpp"
#include "staging/passes/passes.hpp"
#include "staging/passes/poison.hpp"
#include "staging/passes/reporters.hpp"
#include "staging/simplify/rewriter.hpp"

namespace kiln::passes {
namespace {

std::size_t most_details(const Graph& graph, const Values& values) {
  std::size_t most = 0;
  for (const Value value : values) {
    if (graph[value].is<ir::Check>()) most = std::max(most, as_check(graph[value]).details.size());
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
        b_(graph_),
        flow_(source_, interface_of(program)),
        placement_(source_, interface_of(program)),
        demand_(find_demand(program, flow_, placement_)),
        tainted_(tainted_by(false)),
        faulty_(tainted_by(true)),
        copies_(source_, b_),
        tags_(b_, most_details(source_, flow_.values())),
        poison_(source_.size()) {}

  void run() {
    for (const Value requirement : program_.requirements) own_poison_[requirement] = {};
    for (const Value value : flow_.values()) copies_[value] = lower(value);
    copy_interface(program_, lowered_, [&](Value value) { return copies_[value]; });
    lowered_.requirements.clear();
    for (const Value requirement : program_.requirements) require(own_poison_.at(requirement));
    for (auto&& [effect, copy] : ranges::views::zip(program_.effects, lowered_.effects))
      copy = tags_.reported(copy, poison_of(effect), {});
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
    std::vector<Poison> spoils_field = {};  ///< A `Generate` or an update: for each field, what all its elements share.
  };

  Poison& poison_of(Value value) { return poison_[index_of(value)]; }

  Poison poison_of(Span values) {
    Poison all;
    for (const Value value : values) all = tags_.either(all, poison_of(value));
    return all;
  }

  // ---- Which values may be poison ----

  [[nodiscard]] std::unordered_set<Value> tainted_by(bool faults_only) const {
    const auto is_seed = [&](Value value) {
      const auto* check = std::get_if<ir::Check>(&source_[value].kind);
      return check != nullptr && (!faults_only || check->site.kind != ir::Site::Kind::shape);
    };
    return flow_.spread(is_seed, [&](Value value) { return poison_sources(value); });
  }

  /// The values whose poison may become this one's.
  [[nodiscard]] Values poison_sources(Value value) const {
    const Node& node = source_[value];
    return ir::match<Values>(
        node, [&](ir::AnyOf<ir::Apply, ir::Read, ir::Print>) { return node.operands; },
        [&](const ir::Check&) { return Values{as_check(node).condition, as_check(node).value}; },
        [&](const ir::Variable&) {
          const auto field = flow_.field_of(value);
          return field && (!can_carry(field->node) || ends_its_loop(*field)) ? Values{} : flow_.origins(value);
        },
        [&](const ir::Project&) { return result_sources(value, as_project(node).whole); },
        [](ir::AnyOf<ir::Constant, ir::Argument, ir::Literal, ir::Counter, ir::Usable>) { return Values{}; },
        // Their results are poison, and not they themselves.
        [](ir::AnyOf<ir::Collective, ir::Cond, ir::Loop, ir::Function, ir::Call, ir::LibraryCall>) { return Values{}; },
        // These are gone before this pass, or come after it.
        [](ir::AnyOf<ir::Contraction, ir::Hint, ir::Report, ir::Load, ir::Store>) { return Values{}; });
  }

  [[nodiscard]] Values result_sources(Value result, Value whole) const {
    const Node& node = source_[whole];
    if (demand_.eager.contains(whole)) {
      if (!node.is<ir::Permute>()) return source_[result].type.rank > 0 ? Values{} : unreported(whole);
      const Values old = source_.copied_by(as_permute(node).defaults);
      return joined(unreported(whole), old.empty() ? old : Values{old[as_project(source_[result]).result]});
    }
    Values sources = node.is<ir::Sort>() ? as_sort(node).element.results : flow_.origins(result);
    if (!node.is<ir::Generate>()) append(sources, analysis::control_sources(source_, whole));
    return sources;
  }

  /// An update checks its positions in its extents (see trace/updates.cpp). If the host is sure to need it, it raises a
  /// fault there at once, and a loop of updates then has no tags to carry.
  [[nodiscard]] bool reports_extents(Value collective) const {
    const auto* permute = std::get_if<ir::Permute>(&source_[collective].kind);
    return permute != nullptr && permute->distinct && demand_.eager.contains(collective) &&
           !placement_[placement_.home(collective)].in_element;
  }

  /// The operands of an eager collective whose poison its scalars, or a permute's arrays, still inherit.
  [[nodiscard]] Values unreported(Value collective) const {
    const Node& node = source_[collective];
    if (reports_extents(collective)) return {};
    return node.is<ir::Fold>() ? node.operands : to_values(as_collective(node).extents);
  }

  [[nodiscard]] bool can_carry(Value node) const {
    return !demand_.eager.contains(node) && !source_[node].is<ir::Sort>();
  }

  [[nodiscard]] bool carries(analysis::Field field) const {
    const Values sources = analysis::field_sources(source_, field);
    return can_carry(field.node) && !ends_its_loop(field) &&
           std::ranges::any_of(sources, [&](Value x) { return tainted_.contains(x); });
  }

  /// Whether poison in this field of a `While` is sure to reach the condition. That ends the loop and spoils all its
  /// results, so the field needs no tag of its own. The bounds of a binary search are such fields.
  [[nodiscard]] bool ends_its_loop(analysis::Field field) const {
    const Node& loop = source_[field.node];
    if (!loop.is<ir::While>() || field.index == 0) return false;
    const Value initial = as_loop(loop).initial[field.index];
    return spoils(as_loop(loop).step.results[field.index], as_while(loop).goes_on) &&
           (source_[initial].is<ir::Constant, ir::Argument>() || spoils(initial, as_while(loop).starts));
  }

  /// Whether `result` is poison whenever `cause` is.
  [[nodiscard]] bool spoils(Value cause, Value result) const {
    bool is_reached = false;
    ir::walk(Values{result}, [&](Value value, const auto& visit) {
      const Node& node = source_[value];
      is_reached = is_reached || value == cause;
      if (value > cause && node.is<ir::Apply>())
        std::ranges::for_each(Span(node.operands).first(node.chooses() ? 1 : node.operands.size()), visit);
    });
    return is_reached;
  }

  // ---- Scalars ----

  Value lower(Value value) {
    const Node& original = source_[value];
    Node node = copies_.translate(original);
    if (node.is<ir::Check>()) return lower_check(value, node);
    if (node.is<ir::Project>()) return lower_projection(value, std::move(node));
    if (node.is<ir::Print>()) return lower_print(value, std::move(node));
    if (node.is<ir::Variable>()) return lower_variable(value, std::move(node));

    if (node.is<ir::Counter>()) as_unary(node).operand = lowered_extent(value);
    if (node.is<ir::Apply>()) poison_of(value) = poison_of_application(original);
    if (original.applies(Op::select) && as_select(original).yes == as_select(original).no)
      as_select(node).condition = reports_of(as_select(node).condition);
    if (node.is<ir::Read>()) {
      const Poison element =
          tags_.of_element(poison_of(as_read(original).array), as_read(node).guard, as_read(node).indices);
      poison_of(value) = tags_.either(poison_of(ir::address_of(original)), element);
    }
    const std::vector<Poison> inherited =
        node.is<ir::Permute>() ? set_aside_inherited(original) : std::vector<Poison>{};
    if (demand_.eager.contains(value)) {
      report_in_place(value, node);
    } else if (has_several_results(node)) {
      widen(value, node);
    }
    for (const Poison& old : inherited)
      widened_[value].spoils_field.push_back(tags_.either(old, widened_[value].spoils_all));
    return b_.add_copy(std::move(node));
  }

  /// The condition of a choice between equal values. One that differs between elements stays as it is, because arrays
  /// are then not needed whole.
  Value reports_of(Value condition) {
    if (!graph_.free_variables(condition).empty()) return condition;
    const auto [entry, is_new] = reporters_.try_emplace(condition);
    if (is_new) entry->second = just_reports(b_, condition);
    return entry->second;
  }

  Value lowered_extent(Value counter) {
    const Value extent = source_.extent_of(counter);
    const ir::Block& block = placement_[placement_.home(counter)];
    if (source_[block.owner].is<ir::For>()) return zero_if_poison(extent);
    if (!reports_extents(block.owner) || block.region != &as_permute(source_[block.owner]).element)
      return copies_[extent];
    return tags_.reported(copies_[extent], poison_of(extent), anchors_of_host_loops(block.owner));
  }

  Poison poison_of_application(const Node& node) {
    if (!node.chooses()) return poison_of(node.operands);
    const auto [first, last] = as_binary(node);
    const Poison& own = poison_of(first);
    if (node.applies(Op::select))
      return tags_.either(own, tags_.chosen(copies_[first], poison_of(as_select(node).yes), poison_of(last)));
    const Poison more = beyond(poison_of(last), own);
    return tags_.either(own, node.applies(Op::logical_and) ? tags_.chosen(copies_[first], more, {})
                                                           : tags_.chosen(copies_[first], {}, more));
  }

  /// The poison without the causes that `known` has too.
  static Poison beyond(Poison poison, const Poison& known) {
    std::erase_if(poison.causes, [&](std::size_t k) { return std::ranges::binary_search(known.causes, k); });
    return poison;
  }

  /// Copies of one check get one number, so that the work around them can still be merged.
  Index number_of(const ir::Site& site) {
    std::vector<Index>& on_its_line = site_numbers_[site.line];
    const auto known = std::ranges::find_if(on_its_line, [&](Index number) { return lowered_.sites[number] == site; });
    if (known != on_its_line.end()) return *known;
    lowered_.sites.push_back(site);
    return on_its_line.emplace_back(std::ssize(lowered_.sites) - 1);
  }

  Value lower_print(Value value, Node node) {
    poison_of(value) = poison_of(source_[value].operands);
    const Values earlier = {as_print(node).earlier};
    return b_.project(b_.cond(tags_.to_tag(poison_of(value))[0], earlier, {b_.add(std::move(node))}), earlier)
        .fields[0];
  }

  Value lower_check(Value value, const Node& check) {
    const auto [site, holds, checked, details] = as_check(check);
    Values tag = {b_.negation(holds), graph_.index(number_of(site))};
    append(tag, details);
    const Poison& of_condition = poison_of(as_check(source_[value]).condition);
    const Poison own = tags_.from_tag(std::move(tag), site.kind != ir::Site::Kind::shape);
    if (const auto requirement = own_poison_.find(value); requirement != own_poison_.end()) {
      requirement->second = tags_.chosen(tags_.to_tag(of_condition)[0], {}, own);
    }
    // The value's own poison may be a mere consequence of the failed condition.
    const Poison of_value = tags_.chosen(holds, beyond(poison_of(as_check(source_[value]).value), of_condition), {});
    poison_of(value) = tags_.either(tags_.either(of_condition, own), of_value);
    return b_.zero_unless(holds, checked);
  }

  Value lower_variable(Value value, Node node) {
    const auto field = flow_.field_of(value);
    const Values extents = field && demand_.spoiled_whole.contains(field->node) ? Values{} : node.operands;
    const Value variable = b_.add_copy(std::move(node));
    if (tainted_.contains(value)) {
      Values& tag = tag_variables_[value];
      for (std::size_t k = 0; k < tags_.width(); ++k) tag.push_back(graph_.variable(Tags::type_of_part(k), extents));
      poison_of(value) = tags_.from_tag(tag, faulty_.contains(value));
    }
    return variable;
  }

  Value lower_projection(Value value, Node node) {
    const auto [whole, result] = as_project(source_[value]);
    const Widened& widened = widened_[whole];
    const std::size_t count = fields_of(source_, source_[whole]).count;
    const std::size_t shift = result < count ? 0 : count + widened.added;
    Poison& poison = poison_of(value) = widened.spoils_all;
    if (!tainted_.contains(value) || (source_[whole].is<ir::Filter>() && result < count)) poison = {};
    if (source_[whole].is<ir::While>()) poison = projected(value, copies_[whole], widened, 0, 0, {});
    if (const auto field = flow_.field_of(value)) {
      const auto extents = demand_.spoiled_whole.contains(whole) ? Span{} : node.extents();
      const Poison own = projected(value, copies_[whole], widened, field->index, shift, extents);
      if (!widened.spoils_field.empty()) poison = widened.spoils_field[field->index];
      poison = {tags_.either(poison, own).causes, own.elements};
    }
    if (demand_.spoiled_whole.contains(value)) poison = tags_.of_whole(poison, node.extents());
    node.kind = ir::Project{result < count ? result : result + widened.added};
    return b_.add_copy(std::move(node));
  }

  /// The poison in the tag that a widened node gives for one field. A scan's totals come `shift` results later.
  Poison projected(Value value, Value node, const Widened& widened, std::size_t field, std::size_t shift,
                   Span extents) {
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
  Values loop_anchors(Value node) { return joined(copies_(source_.free_variables(node)), anchors_of_host_loops(node)); }

  Values anchors_of_host_loops(Value node) {
    Values anchors;
    for (std::size_t block = placement_.home(node); block != ir::Placement::outermost;
         block = placement_[block].parent) {
      if (placement_[block].is_outer_loop()) anchors.push_back(copies_[placement_[block].region->parameters.front()]);
    }
    return anchors;
  }

  void report_in_place(Value value, Node& node) {
    const Node& original = source_[value];
    const auto report = [&](Span originals, std::span<Value> copies, const Values& anchors) {
      for (auto&& [from, copy] : ranges::views::zip(originals, copies))
        copy = tags_.reported(copy, poison_of(from), anchors);
    };
    widened_[value].spoils_all = poison_of(unreported(value));
    if (reports_extents(value)) std::ranges::copy(graph_.extents_of(counters_of(node)), node.operands.begin());
    if (node.is<ir::SegmentedFold>()) {
      const auto fold = as_segmented_fold(node);
      fold.guard = tags_.reported(fold.guard, poison_of(as_segmented_fold(original).guard), loop_anchors(value));
      report(as_segmented_fold(original).initial, fold.initial, loop_anchors(value));
    }
    if (node.is<ir::Scan>()) report(as_fold(original).initial, as_fold(node).initial, loop_anchors(value));
    for (auto&& [from, region] : ranges::views::zip(original.regions, node.regions)) {
      report(from.results, region.results, joined(loop_anchors(value), region.parameters));
    }
  }

  Values tag_of(Value value) { return tags_.to_tag(poison_of(value), graph_[copies_[value]].extents()); }

  /// The tags of those of `fields` that carry one through this node.
  Values tags_of(Value node, Span fields) {
    const Widened& widened = widened_[node];
    Values all;
    for (std::size_t k = 0; k < widened.tags.size(); ++k) {
      if (!widened.tags[k]) continue;
      const Poison& poison = poison_of(fields[k]);
      if (source_[node].is<ir::Generate>()) {
        append(all, tags_.to_tag(tags_.varying(poison, copies_(counters_of(source_[node])))));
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
    const Poison varying = tags_.varying(poison_of(field), as_collective(generate).element.parameters);
    Poison shared = beyond(poison_of(field), varying);
    for (const Value extent : generate.operands) {
      if (!shared.causes.empty()) shared = tags_.chosen(b_.less(b_.index(0), extent), shared, {});
    }
    widened.spoils_field.push_back(std::move(shared));
    return !varying.causes.empty();
  }

  /// What spoils the whole of an update's old array spoils the new one. Its defaults thus stay a plain copy, which can
  /// be left out. Gives that poison for each field.
  std::vector<Poison> set_aside_inherited(const Node& permute) {
    const ir::Region& defaults = as_permute(permute).defaults;
    const Values old = source_.copied_by(defaults);
    std::vector<Poison> inherited;
    for (const auto& [array, read] : ranges::views::zip(old, defaults.results)) {
      inherited.push_back({poison_of(array).causes});
      poison_of(read) =
          tags_.of_element({{}, poison_of(array).elements}, graph_.boolean(true), copies_(defaults.parameters));
    }
    return inherited;
  }

  /// The parameters, followed by their tags.
  Values with_tag_variables(Span parameters) {
    Values all = copies_(parameters);
    for (const Value parameter : parameters) append(all, tag_variables_[parameter]);
    return all;
  }

  void widen(Value value, Node& node) {
    const Node& original = source_[value];
    const ir::Fields fields = fields_of(source_, original);
    const std::size_t count = fields.count;
    Widened& widened = widened_[value];
    for (std::size_t k = 0; k < count; ++k) {
      const bool is_tagged = node.is<ir::Generate>()
                                 ? set_aside_shared(node, as_collective(original).element.results[k], widened)
                                 : carries({value, k});
      widened.tags.push_back(is_tagged ? std::optional(count + widened.added) : std::nullopt);
      if (widened.tags.back()) widened.added += tags_.width();
    }
    widened.spoils_all = poison_of_control(value, node);
    if (node.is<ir::Call>()) {
      const auto [function, guard, arguments] = as_call(original);
      for (const auto& [parameter, argument] :
           ranges::views::zip(as_function(source_[function]).body.parameters, arguments)) {
        if (tainted_.contains(parameter)) append(node.operands, tag_of(argument));
      }
      return;
    }
    if (!fields.initial.empty()) append(node.operands, tags_of(value, fields.initial));
    for (auto&& [from, region] : ranges::views::zip(fields.regions, node.regions)) {
      // Each of `combine`'s two elements is followed by its own tags.
      const Span parameters = from.region->parameters;
      const std::size_t half = from.copies == 2 ? count : 0;
      region.parameters = with_tag_variables(parameters.first(half));
      append(region.parameters, with_tag_variables(parameters.subspan(half)));
      const Values tags = from.gives ? tags_of(value, from.region->results) : Values{};
      if (!tags.empty())
        region.results.insert(region.results.begin() + static_cast<std::ptrdiff_t>(count), tags.begin(), tags.end());
    }
    if (node.is<ir::Function>() && !node.as<ir::Function>().foreign_name.empty()) {
      wrap_foreign(node, as_function(original).body.parameters.size());
    }
  }

  /// Foreign code knows nothing of tags. If there are any, it gives only the value, and its fallback gives them.
  void wrap_foreign(Node& function, std::size_t arity) {
    ir::Region& body = as_function(function).body;
    if (body.parameters.size() == arity && body.results.size() == 1) return;
    Values untagged;
    for (const Value parameter : body.parameters) {
      const ScalarType type = graph_.type_of(parameter);
      untagged.push_back(untagged.size() < arity ? graph_.variable(type) : graph_.constant(type, 0));
    }
    const Values value = simplify::substitute(graph_, std::span(body.results).first(1), body.parameters, untagged);
    untagged.resize(arity);
    const Value foreign = b_.add({std::exchange(function.kind, ir::Function{}), {}, {}, {{untagged, value}}});
    const Value call = b_.call(foreign, b_.boolean(true), to_values(Span(body.parameters).first(arity)));
    body.results[0] = b_.project(call, value).fields[0];
  }

  Value zero_if_poison(Value value) {
    return b_.select(tag_of(value)[0], b_.zero(source_.type_of(value)), copies_[value]);
  }

  /// The poison that spoils all of a node's results. It also ends a loop.
  Poison poison_of_control(Value value, Node& node) {
    const Node& original = source_[value];
    if (node.is<ir::For>()) as_for(node).count = zero_if_poison(as_for(original).count);
    if (node.is<ir::While>()) {
      as_while(node).starts = zero_if_poison(as_while(original).starts);
      as_while(node).goes_on = zero_if_poison(as_while(original).goes_on);
    }
    if (node.is<ir::Generate, ir::While, ir::Function>()) return {};

    Values outside = analysis::control_sources(source_, value);
    Poison inside;
    if (!fields_of(source_, original).steering.empty()) {
      const ir::Region& region =
          node.is<ir::SegmentedFold>() ? as_segmented_fold(original).start : as_collective(original).element;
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
    const bool by_element =
        std::ranges::any_of(original.fields, [&](Value field) { return !poison_of(field).elements.empty(); });
    for (const Value field : original.fields) require(poison_of(field));
    if (!by_element) return;
    const auto checked = [&](const Values& counters) {
      Values elements;
      for (std::size_t k = 0; k < fields.size(); ++k) {
        const Poison poison =
            tags_.of_element({{}, poison_of(original.fields[k]).elements}, graph_.boolean(true), counters);
        elements.push_back(tags_.reported(b_.read(fields[k], counters), poison, counters));
      }
      return elements;
    };
    fields = b_.generate(to_values(graph_[fields[0]].extents()), checked, graph_[fields[0]].location).fields;
  }

  const ir::Program& program_;
  const Graph& source_;
  ir::Program& lowered_;
  Graph& graph_;
  simplify::Builder b_;
  analysis::Flow flow_;
  ir::Placement placement_;
  Demand demand_;
  std::unordered_set<Value> tainted_;  ///< May be poison.
  std::unordered_set<Value> faulty_;   ///< May be poison from a fault, as opposed to a shape.
  ir::Copier copies_;
  Tags tags_;
  std::vector<Poison> poison_;
  std::unordered_map<Value, Values> tag_variables_;
  std::unordered_map<Value, Widened> widened_;
  std::unordered_map<Value, Value> reporters_;
  std::unordered_map<Value, Poison> own_poison_;  ///< For each requirement, its failure where its condition is sound.
  Poison required_;
  std::unordered_map<std::uint32_t, std::vector<Index>> site_numbers_;  ///< By line.
};

}  // namespace

ir::Program lower_faults(ir::Program&& program, const Request& /*request*/) {
  ir::Program lowered;
  FaultLowering(program, lowered).run();
  return lowered;
}

}  // namespace kiln::passes
