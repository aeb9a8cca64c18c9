// The steps that call a library, such as BLAS.
#include "specialise/plan/state.hpp"
#include "specialise/runtime/libraries/library.hpp"

namespace kiln::plan {

using runtime::Slot;
namespace step = runtime::step;

std::shared_ptr<runtime::Library> find_library(const ir::Program& program, const ir::LibraryName& library) {
  return library.users ? program.libraries.at(*library.users) : runtime::built_in_library(library.name);
}

void reserve_arguments(State& state, const Node& call) {
  const std::vector<ir::PortValues> arguments = as_library_call(call).arguments;
  for (std::size_t port = 0; port < arguments.size(); ++port) {
    const ir::Port& layout = call.as<ir::LibraryCall>().signature.parameters[port];
    if (layout.rank == 0 || is_dense(layout)) continue;
    const Slot slot = state.host.new_slot();
    for (std::size_t k = 0; k < layout.fields.size(); ++k) {
      state.places.arrays.try_emplace(datum_of(state.graph, arguments[port].fields[k]),
                                      temporary(slot, layout.stride, layout.fields[k].offset));
    }
  }
}

void run_library(State& state, const Group& group) {
  const Value call = group.members[0];
  const auto& [library, signature, has_fallback] = state.graph[call].as<ir::LibraryCall>();
  const ir::LibraryParts ports = as_library_call(state.graph[call]);
  step::CallLibrary step = {find_library(state.program, library), {}, {}};
  for (const auto& [extents, fields] : ports.arguments) {
    const Slot memory = extents.empty() || fields.empty()
                            ? state.nowhere
                            : state.places.arrays.at(datum_of(state.graph, fields[0])).slot;
    step.arguments.push_back(
        {signature.parameters[step.arguments.size()], memory, state.on_host(extents.empty() ? fields : extents)});
  }
  std::vector<Slot> temporaries;
  for (Datum field = {call}; const Values& extents : ports.result_extents) {
    const ir::Port& layout = signature.results[step.results.size()];
    const auto result = state.result_ports.find(field);
    if (result != state.result_ports.end()) {
      state.allocate_result(result->second, extents, true);
      step.results.push_back({layout, state.plan.results[result->second].memory, state.on_host(extents)});
      field.result += layout.fields.size();
      continue;
    }
    step.results.push_back({layout, temporaries.emplace_back(state.host.new_slot()), state.on_host(extents)});
    state.host.allocate(temporaries.back(), state.on_host(state.builder.product(extents)), layout.stride);
    // Each field has a share of its own, since they may be needed for different times.
    for (const ir::Field& part : layout.fields) {
      if (group.exports.contains(field)) {
        const Storage& storage = state.places.arrays[field] =
            temporary(state.host.new_slot(), layout.stride, part.offset);
        state.host.share(storage.slot, temporaries.back());
      }
      ++field.result;
    }
  }
  state.host.add(std::move(step));
  for (const Slot slot : temporaries) state.host.release(slot);
  ++state.plan.kernel_count;
}

}  // namespace kiln::plan
