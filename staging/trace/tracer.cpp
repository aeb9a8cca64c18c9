#include "staging/trace/tracer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include <kiln/error.hpp>

#include "staging/trace/staged.hpp"

namespace kiln::trace {
namespace {

thread_local Tracer* innermost = nullptr;

/// `std::plus{}` and its kin apply their operators in the standard library's own headers.
bool is_users(Location where) {
  const std::string_view file = where.file;
  return where.line != 0 && !file.ends_with("bits/stl_function.h") && !file.ends_with("__functional/operations.h");
}

}  // namespace

Tracer::Tracer(Location where) : hidden_(innermost) {
  const Value always = program.graph.boolean(true);
  scopes.push_back({fresh_serial(), resolve(where), false, always, always});
  effects.push_back({always, program.graph.boolean(false)});
  innermost = this;
}

Tracer::~Tracer() { innermost = hidden_; }

Tracer* Tracer::current() { return innermost; }

bool Tracer::is_open(std::uint64_t serial) const {
  return std::ranges::binary_search(scopes, serial, {}, &Scope::serial);
}

bool Tracer::require(Value check) {
  const Node& node = program.graph[check];
  if (scopes.size() > 1) return false;
  const auto is_known = [&](Value detail) { return program.graph.known(detail).has_value(); };
  if (std::ranges::all_of(as_check(node).details, is_known)) ir::raise_if_certain(program.graph, check);
  if (required_.insert(check).second) program.requirements.push_back(check);
  return !may_fault(as_check(node).condition) && !may_fault(as_check(node).value);
}

std::size_t Tracer::number_of(std::shared_ptr<runtime::Library> library) {
  const std::size_t number = std::ranges::find(program.libraries, library) - program.libraries.begin();
  if (number == program.libraries.size()) program.libraries.push_back(std::move(library));
  return number;
}

bool Tracer::may_fault(Value value) {
  while (may_fault_.size() <= index_of(value)) {
    const auto next = static_cast<Value>(may_fault_.size());
    const Node& node = program.graph[next];
    bool faults = node.is<ir::Check>() && node.as<ir::Check>().site.kind != ir::Site::Kind::shape;
    node.for_each_use([&](Value used) { faults = faults || may_fault_[index_of(used)]; });
    may_fault_.push_back(faults);
  }
  return may_fault_[index_of(value)];
}

Entered::Entered(Tracer& tracer, Scope scope) : tracer_(tracer) {
  if (tracer.scopes.size() > max_nesting) {
    reject(fmt::format("branches, loops and element functions nest deeper than the limit of {}", max_nesting),
           scope.location);
  }
  scope.serial = fresh_serial();
  scope.earlier_nodes = tracer.program.graph.size();
  if (!scope.in_element) scope.outside_nodes = scope.earlier_nodes;
  tracer.scopes.push_back(scope);
}

std::uint64_t fresh_serial() {
  static std::atomic<std::uint64_t> last = 0;
  return ++last;
}

Location resolve(Location where) {
  if (is_users(where)) return where;
  return innermost != nullptr ? innermost->scopes.back().location : Location{};
}

void reject(std::string_view problem, Location where) {
  where = resolve(where);
  if (where.line == 0) throw StagingError(std::string(problem));
  throw StagingError(fmt::format("{}:{}: {}", where.file, where.line, problem));
}

void require_in_scope(const Staged& x, Location where) {
  const Staged::Data& data = x.data();
  if (data.scope == 0 || (innermost != nullptr && innermost->is_open(data.scope))) return;
  const std::string origin = data.made.line == 0 ? "" : fmt::format(" (at {}:{})", data.made.file, data.made.line);
  reject(fmt::format("a Code is used outside the function that made it{}; pass it as an argument or a result", origin),
         is_users(where) ? where : data.made);
}

}  // namespace kiln::trace
