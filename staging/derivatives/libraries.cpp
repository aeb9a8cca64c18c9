#include "staging/derivatives/libraries.hpp"

#include <fmt/format.h>

#include "staging/derivatives/copying.hpp"

namespace kiln::trace::derivatives {

Values inlined_call(const Builder& b, const Node& call) {
  const auto [function, guard, arguments] = as_call(call);
  const Region& body = as_function(b.graph()[function]).body;
  return each(instantiate(b, body.results, bound(body.parameters, arguments, guard)),
              [&, guard = guard](Value result) { return b.zero_unless(guard, result); });
}

void require_fallback(const Builder& b, const Node& call) {
  const auto& kind = call.as<ir::LibraryCall>();
  if (kind.has_fallback) return;
  b.reject(fmt::format("the library \"{}\" has no derivative; give it a staged fallback, or a rule with custom_vjp",
                       kind.library.name));
}

std::optional<FourierCall> fourier_call(const Graph& graph, const Node& cond) {
  const auto [condition, yes, no] = as_cond(cond);
  const auto* const usable = std::get_if<ir::Usable>(&graph[condition].kind);
  const auto routine =
      usable != nullptr && !usable->library.users ? ir::fourier_routine_called(usable->library.name) : std::nullopt;
  if (!routine) return std::nullopt;
  const ir::LibraryParts parts = as_library_call(*graph.maker_of<ir::LibraryCall>(yes.results.front()));
  const PortValues& rows = parts.arguments.front();
  return FourierCall{*routine, rows, routine->takes_real() ? rows.extents : parts.result_extents.front()};
}

}  // namespace kiln::trace::derivatives
