#include "specialise/cuda/backend.hpp"

#include <algorithm>

#include "specialise/cuda/shapes.hpp"

namespace kiln::cuda {
namespace {

static_assert(ir::max_details == 16, "prelude/faults.cuh repeats the fault record");

class Backend : public kernels::Backend {
 public:
  explicit Backend(const Schedule& schedule) : schedule_(schedule) { preludes_.use(prelude::hardware); }

  kernels::Lowered lower(kernels::Kernel& kernel) override {
    for (const Value value : kernel.graph.reachable(kernels::roots_of(kernel.body))) {
      const auto* function = std::get_if<ir::Function>(&kernel.graph[value].kind);
      if (function != nullptr && !function->foreign_name.empty() &&
          std::ranges::count(foreign_, function->foreign_source) == 0)
        foreign_.push_back(function->foreign_source);
    }
    make_name_unique(kernel);
    const Schedule schedule = adjusted(kernel, schedule_);
    const Sizing sizing(kernel, schedule);
    Shapes shapes = std::visit([&](const auto& body) { return choose(sizing, body); }, kernel.body);
    std::erase_if(
        shapes, [](const Shape& shape) { return !std::visit([](const auto& x) { return x.grid.may_run(); }, shape); });
    Lowering lowering(sizing, preludes_);
    for (const Shape& shape : shapes) std::visit([&](const auto& chosen) { write(lowering, chosen); }, shape);
    kernels::Lowered lowered = lowering.finish(functions_);
    lowered.shapes = each(shapes, describe);
    return lowered;
  }

  [[nodiscard]] std::string source() const override {
    return fmt::format("#define KILN_BACKOFF {}\n\n{}\n{}\n{}", schedule_.cuda.backoff, preludes_.text(),
                       emit::listed(foreign_, "\n\n"), functions_);
  }

  [[nodiscard]] Index typical_workers() const override { return 132; }
  [[nodiscard]] Index steps_ahead() const override { return schedule_.cuda.steps_ahead; }

 private:
  Schedule schedule_;
  emit::Preludes preludes_;

  std::vector<std::string> foreign_;
  std::string functions_;
};

}  // namespace

std::unique_ptr<kernels::Backend> make_backend(const Schedule& schedule, bool /*fast_math*/) {
  return std::make_unique<Backend>(schedule);
}

std::vector<std::string> nvrtc_flags(bool fast_math) {
  std::vector<std::string> flags = {"--std=c++20", "--device-as-default-execution-space", "--disable-warnings"};
  // kiln has decided which products fuse with a sum: see `settle_rounding`.
  flags.emplace_back(fast_math ? "--use_fast_math" : "--fmad=false");
  return flags;
}

}  // namespace kiln::cuda
