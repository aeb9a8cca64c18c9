#include "specialise/plan/launch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include <kiln/error.hpp>

namespace kiln::plan {
namespace {

using runtime::Register;
using runtime::step::LaunchArgument;

/// An identifier from the kernel's kind, the user's file and line, and a number that no other kernel has.
std::string kernel_name(const Kernel& kernel, ir::Location origin, std::size_t number) {
  constexpr std::array kinds = {"map", "scan", "segments", "permute", "filter", "sort"};
  static_assert(kinds.size() == std::variant_size_v<Body>);
  constexpr std::size_t longest_file = 40;
  const auto* map = std::get_if<Map>(&kernel.body);
  const std::string_view path = origin.file;
  std::string file(path.substr(path.rfind('/') + 1).substr(0, longest_file));
  const auto is_plain = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
  };
  std::replace_if(file.begin(), file.end(), std::not_fn(is_plain), '_');
  const char* kind = map != nullptr && map->axes.empty() ? "fold" : kinds.at(kernel.body.index());
  return file.empty() ? fmt::format("{}{}", kind, number) : fmt::format("{}{}_{}_{}", kind, number, file, origin.line);
}

/// The launches of one kernel may share a function. Its entries start at `first`.
std::size_t entry_for(runtime::Plan& plan, std::size_t first, const std::string& symbol, ir::Location origin) {
  for (std::size_t entry = first; entry < plan.entries.size(); ++entry) {
    if (plan.entries[entry].symbol == symbol) return entry;
  }
  plan.entries.push_back({symbol, fmt::format("{}:{}", origin.file, origin.line)});
  return plan.entries.size() - 1;
}

}  // namespace

void launch(Extracted extracted, ir::Location origin, Backend& backend, Host& host, runtime::Plan& plan) {
  Kernel& kernel = extracted.kernel;
  kernel.name = kernel_name(kernel, origin, plan.kernel_count);
  const Lowered lowered = backend.lower(kernel);
  plan.kernel_count += lowered.kernel_count;

  std::vector<LaunchArgument> arguments(extracted.buffers.begin(), extracted.buffers.end());
  Registers registers;
  for (std::size_t k = 0; k < kernel.inputs.size(); ++k) {
    arguments.emplace_back(extracted.inputs[k].value);
    if (kernel.inputs[k].may_be_on_device) {
      arguments.emplace_back(extracted.inputs[k].memory);
    } else {
      registers.add(kernel.inputs[k].value, extracted.inputs[k].value);
    }
  }
  if (kernel.reports) arguments.emplace_back(runtime::step::Faults{});

  const auto evaluate = [&](ir::Value value) {
    return host.evaluate(kernel.graph, value, registers, [&](ir::Value part) -> std::optional<Register> {
      if (kernel.graph[part].is<ir::Apply>()) return std::nullopt;
      throw InternalError(fmt::format("the launch of {} depends on a value that is not on the host", kernel.name));
    });
  };
  std::vector<runtime::Slot> workspaces;
  for (const Workspace& workspace : lowered.workspaces) {
    workspaces.push_back(host.new_slot());
    host.allocate(workspaces.back(), evaluate(workspace.count), workspace.element_bytes, workspace.zeroed);
    arguments.emplace_back(workspaces.back());
  }
  const std::size_t first_entry = plan.entries.size();
  for (const Launch& wanted : lowered.launches) {
    const Register when = wanted.when ? evaluate(*wanted.when) : host.constant(1);
    if (host.constant_in(when) == 0) continue;
    runtime::step::Launch step = {entry_for(plan, first_entry, wanted.symbol, origin), arguments,
                                  wanted.blocks ? evaluate(*wanted.blocks) : host.constant(1), wanted.threads,
                                  wanted.indirect};
    for (const ir::Value extra : wanted.extras) step.arguments.emplace_back(evaluate(extra));
    if (host.constant_in(when)) {
      host.add(std::move(step));
    } else {
      host.branch(when, [&] { host.add(std::move(step)); });
    }
  }
  for (const runtime::Slot workspace : workspaces) host.release(workspace);
}

}  // namespace kiln::plan
