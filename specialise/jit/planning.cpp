#include "specialise/jit/planning.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include <kiln/error.hpp>

#include "specialise/cpu/backend.hpp"
#include "specialise/cuda/backend.hpp"
#include "specialise/jit/files.hpp"
#include "specialise/kernels/knobs.hpp"
#include "specialise/plan/planner.hpp"
#include "specialise/plan/state.hpp"
#include "specialise/runtime/libraries/library.hpp"
#include "specialise/runtime/libraries/matmul/cpu.hpp"
#include "specialise/runtime/shapes.hpp"
#include "staging/ir/float_mode.hpp"
#include "staging/ir/fourier.hpp"
#include "staging/ir/gemm.hpp"
#include "staging/ir/identity.hpp"
#include "staging/ir/printer.hpp"
#include "staging/ir/verifier.hpp"

namespace kiln::jit {
namespace {

namespace fs = std::filesystem;

std::atomic<bool> verifying = false;

/// A new folder under `KILN_DUMP`, whose files are numbered in the order in which they are made.
class Dump {
 public:
  Dump(const ir::Program& program, Target target) {
    const fs::path root = environment("KILN_DUMP");
    if (root.empty()) return;
    const std::string stem = fmt::format("{:016x}-{}", ir::identity_of(program).high, name_of(target));
    std::error_code failure;
    fs::create_directories(root, failure);
    for (int serial = 1; !failure && folder_.empty(); ++serial) {
      const fs::path folder = root / fmt::format("{}-{}", stem, serial);
      if (fs::create_directory(folder, failure)) folder_ = folder;
    }
    if (failure) throw Error(fmt::format("KILN_DUMP names \"{}\": {}", root.string(), failure.message()));
  }

  void add(std::string_view pass, const ir::Program& program) {
    if (!folder_.empty()) add(fmt::format("{}.txt", pass), ir::print(program));
  }

  void add(std::string_view name, std::string_view text) {
    if (folder_.empty()) return;
    const fs::path path = folder_ / fmt::format("{:02}-{}", count_++, name);
    if (!write_file(path, text)) throw Error(fmt::format("KILN_DUMP: cannot write \"{}\"", path.string()));
  }

 private:
  fs::path folder_;
  int count_ = 0;
};

Planned plan_given(const ir::Program& program, const passes::Sizes& sizes, const Options& options,
                   const tuning::Advice& advice, const decltype(passes::Request::obstacle)& obstacle,
                   bool runs_here = false) {
  kernels::validate(options.schedule);
  const tuning::Choices& choices = advice.choices;
  const Schedule schedule = tuning::overridden(options.schedule, choices.plan);
  const ir::DefaultFloatMode mode;  // For the constants that are folded.
  Dump dump(program, options.target);
  const auto observe = [&](std::string_view pass, const ir::Program& stage) {
    dump.add(pass, stage);
    if (verifying) ir::verify(stage);
  };
  observe("trace", program);
  const bool gpu = options.target == Target::cuda;
  const auto backend = (gpu ? cuda::make_backend : cpu::make_backend)(schedule, options.fast_math);
  std::vector<std::string> names;
  backend->adjust_with([&](const kernels::Kernel& kernel, Schedule& own) {
    if (names.size() < choices.kernels.size()) own = tuning::overridden(own, choices.kernels[names.size()].values);
    names.push_back(kernel.name);
  });
  // Which BLAS a build-time kernel will meet is not known, so it leaves that choice to the runtime.
  const auto tiles_are_faster = [&](std::optional<Index> multiplications) {
    const Index small = schedule.cpu.small_product;
    return !gpu && small > 0 &&
           ((multiplications && *multiplications <= small) || (runs_here && !runtime::matmul::has_fast_blas()));
  };
  runtime::Plan plan =
      plan::make_plan(program, {sizes, options.checks, schedule, observe, obstacle, tiles_are_faster}, *backend);
  plan.tuning = advice.notes;
  if (!tuning::suit(choices, names)) {
    plan.tuning.emplace_back("ignores those choices after all, since they were made for a plan with other kernels");
    return plan_given(program, sizes, options, {.notes = plan.tuning}, obstacle, runs_here);
  }
  append(plan.tuning, tuning::describe(choices, names));
  Planned planned = {std::move(plan), backend->source(), std::move(names)};
  dump.add(gpu ? "kernel.cu" : "kernel.cpp", planned.source);
  return planned;
}

}  // namespace

passes::Sizes all_sizes(const ir::Signature& signature) {
  passes::Sizes sizes;
  for (const ir::Port& port : signature.parameters) {
    if (port.rank > 0) sizes.emplace_back(port.rank, dynamic);
  }
  return sizes;
}

passes::Sizes checked_sizes(const ir::Signature& signature, const Sizes& sizes, ir::Location origin) {
  const std::string operation = runtime::prefix_of(origin) + "specialise";
  const passes::Sizes expected = all_sizes(signature);
  passes::Sizes given;
  const bool has_elements = sizes.arrays.size() == expected.size() + sizes.maybe_elements.size();
  for (std::size_t i = 0; i < sizes.arrays.size(); ++i) {
    if (!has_elements || std::ranges::count(sizes.maybe_elements, i) == 0) given.push_back(sizes.arrays[i]);
  }
  if (given.size() != expected.size()) {
    throw ShapeError(
        fmt::format("{}: the function has {} array parameters, but sizes were given for {}; write a "
                    "matrix's as {{{{m, n}}}}",
                    operation, expected.size(), given.size()));
  }
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (given[i].size() != expected[i].size()) {
      throw ShapeError(fmt::format("{}: array parameter {} has rank {}, but its sizes are {}", operation, i + 1,
                                   expected[i].size(), runtime::shape_text(given[i], true)));
    }
    std::vector<Index> least = given[i];
    std::ranges::replace(least, dynamic, 0);
    detail::count_elements(operation.c_str(), least);
  }
  return given;
}

Planned plan_for(const ir::Program& program, const passes::Sizes& sizes, const Options& options,
                 runtime::Device* device, const tuning::Advice& advice) {
  if (device == nullptr) return plan_given(program, sizes, options, advice, {});
  const auto obstacle = [&](const ir::LibraryName& library) {
    return plan::find_library(program, library)->obstacle_on(*device);
  };
  return plan_given(program, sizes, options, advice, obstacle, true);
}

Planned plan_with_blas(const ir::Program& program, const passes::Sizes& sizes, const Options& options, bool has_fft,
                       const tuning::Advice& advice) {
  return plan_given(program, sizes, options, advice, [&](const ir::LibraryName& library) -> std::optional<std::string> {
    const bool is_for_halves =
        library.name == ir::half_gemm(ir::ScalarType::f16) || library.name == ir::half_gemm(ir::ScalarType::bf16);
    if (!library.users && is_for_halves && options.target != Target::cuda) return "only a GPU has this product";
    if (!library.users && (has_fft || !ir::fourier_routine_called(library.name))) return std::nullopt;
    return "a build-time kernel calls no libraries but those of matmul and np::fft";
  });
}

void verify_passes(bool on) { verifying = on; }

}  // namespace kiln::jit
