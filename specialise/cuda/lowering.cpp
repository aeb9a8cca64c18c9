#include "specialise/cuda/lowering.hpp"

#include <algorithm>

namespace kiln::cuda {
namespace {

/// 4 KiB, which every GPU and driver allows.
constexpr Index most_parameters = 512;

std::string_view value_type(const kernels::Kernel& kernel, const kernels::Input& input) {
  return ir::name_of(kernel.graph.type_of(input.value));
}

}  // namespace

std::string Lowering::workspace(std::string_view stem, const Size& count, Index element_bytes, bool zeroed) {
  if (count.known() == 0) return "nullptr";
  lowered_.workspaces.push_back({count.value(), static_cast<std::size_t>(element_bytes), zeroed});
  return workspace_names_.emplace_back(fmt::format("{}_{}", stem, workspace_names_.size()));
}

void Lowering::launch(const Grid& grid, const std::function<void(Writer&)>& write) {
  const Size when = grid.when.value_or(always());
  Writer writer(*this, preludes_);
  write(writer);
  const std::string bounds = grid.roomy ? fmt::format("{}, {}", grid.threads, std::max<Index>(512 / grid.threads, 1))
                                        : fmt::format("{}", grid.threads);
  const Function& function = functions_.emplace_back(
      Function{fmt::format("{}_{}", kernel().name, grid.shape), bounds, writer.extras(), writer.text()});
  kernels::Launch& launch = lowered_.launches.emplace_back(kernels::Launch{
      .symbol = function.name, .blocks = grid.blocks.value(), .threads = static_cast<std::uint32_t>(grid.threads)});
  if (!when.known()) launch.when = when.value();
  for (const Writer::Extra& extra : function.extras) launch.extras.push_back(extra.value);
}

void Lowering::launch_again(const Size& first_extra) {
  lowered_.launches.push_back(lowered_.launches.back());
  lowered_.launches.back().extras[0] = first_extra.value();
}

/// Each one's type and name, in the order of `kernels::Launch`.
std::vector<std::pair<std::string, std::string>> Lowering::parameters_of(const Function& function) const {
  std::vector<std::pair<std::string, std::string>> parameters;
  for (const kernels::Buffer& buffer : kernel().buffers) {
    parameters.emplace_back(fmt::format("{}{}* __restrict__", buffer.written ? "" : "const ", ir::name_of(buffer.type)),
                            buffer.name);
  }
  for (const kernels::Input& input : kernel().inputs) {
    const std::string_view type = value_type(kernel(), input);
    parameters.emplace_back(type, input.may_be_on_device ? input.name + "_value" : input.name);
    if (input.may_be_on_device) parameters.emplace_back(fmt::format("const {}*", type), input.name + "_address");
  }
  if (kernel().reports) parameters.emplace_back("kiln::FaultRecord*", "faults");
  if (kernel().gated)
    parameters.insert(parameters.end(), {{"u32*", "marker"}, {"const u8*", "condition"}, {"u32", "loop_step"}});
  for (const std::string& name : workspace_names_) parameters.emplace_back("u64*", name);
  for (const Writer::Extra& extra : function.extras) parameters.emplace_back("i64", extra.name);
  return parameters;
}

std::string Lowering::definition_of(const Function& function, bool indirect) const {
  std::vector<std::string> declarations;
  std::string opening;
  for (const auto& [type, name] : parameters_of(function)) {
    if (indirect) {
      const std::string_view plain = std::string_view(type).substr(0, type.find(" __restrict__"));
      opening +=
          fmt::format("  const auto {} = kiln::argument<{}>(arguments, {});\n", name, plain, declarations.size());
    }
    declarations.push_back(fmt::format("{} {}", type, name));
  }
  if (kernel().gated) opening += "  if (kiln::is_past_the_end(marker, condition, loop_step)) return;\n";
  for (const kernels::Input& input : kernel().inputs) {
    if (!input.may_be_on_device) continue;
    opening += fmt::format("  const {0} {1} = {1}_address ? *{1}_address : {1}_value;\n", value_type(kernel(), input),
                           input.name);
  }
  return fmt::format(
      "\nextern \"C\" __global__ void __launch_bounds__({}) {}(\n    {}) {{\n{}{}}}\n", function.bounds, function.name,
      indirect ? "const u64* __restrict__ arguments" : emit::listed(declarations, ",\n    "), opening, function.body);
}

kernels::Lowered Lowering::finish(std::string& module) {
  if (kernel().reports) preludes_.use(prelude::faults);
  if (kernel().gated) preludes_.use(prelude::gate);
  for (const Function& function : functions_) {
    const bool indirect = std::ssize(parameters_of(function)) > std::min(schedule().most_parameters, most_parameters);
    module += definition_of(function, indirect);
    for (kernels::Launch& launch : lowered_.launches) {
      if (launch.symbol == function.name) launch.indirect = indirect;
    }
  }
  // Launches with different conditions are alternatives.
  for (const kernels::Launch& launch : lowered_.launches) {
    const auto runs_with_it = [&](const kernels::Launch& other) { return !other.when || other.when == launch.when; };
    lowered_.kernel_count =
        std::max<std::size_t>(lowered_.kernel_count, std::ranges::count_if(lowered_.launches, runs_with_it));
  }
  return std::move(lowered_);
}

}  // namespace kiln::cuda
