// `tune`: gives the search real candidates, which are planned, compiled and run on the user's arguments.
#include <kiln/tune.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <numeric>

#include "specialise/jit/cores.hpp"
#include "specialise/jit/specialise.hpp"
#include "specialise/runtime/devices.hpp"
#include "specialise/runtime/shapes.hpp"
#include "specialise/tuning/file.hpp"
#include "specialise/tuning/progress.hpp"
#include "specialise/tuning/search.hpp"
#include "specialise/tuning/test_bed.hpp"

namespace kiln::tuning {
namespace {

/// What all candidates of one function share.
struct Session {
  const ir::Program& program;
  const passes::Sizes& sizes;
  const Options& options;  ///< Its target is `cpu` or `cuda`.
  runtime::Queue& queue;
  double tolerance;
  std::optional<TestBed> bed = {};
};

Candidate::Outline outline_of(const jit::Planned& planned) {
  // Some knobs change no source, but only a grid or a workspace. Those lie in the plan's registers.
  const runtime::Plan& plan = planned.plan;
  std::string code = fmt::format("{}\n{}", planned.source, plan.steps.size());
  for (const ir::Bits bits : plan.registers) code += fmt::format(" {}", bits);
  for (const std::string& shape : plan.shapes) code += shape;

  Candidate::Outline outline = {std::move(code), planned.kernel_names, {}};
  for (const std::string& name : planned.kernel_names) {
    const std::string opening = name + " is ";
    std::vector<std::string>& shapes = outline.kernel_shapes.emplace_back();
    for (const std::string& line : plan.shapes) {
      if (line.starts_with(opening)) shapes.push_back(line.substr(opening.size(), line.find(':') - opening.size()));
    }
  }
  return outline;
}

class RealCandidate final : public Candidate {
 public:
  RealCandidate(const Session& session, jit::Planned planned)
      : Candidate(outline_of(planned)), session_(session), planned_(std::move(planned)) {}

  [[nodiscard]] const runtime::Compiled::Parts& parts() const { return parts_; }
  [[nodiscard]] const runtime::Compiled& kernel() const { return *kernel_; }

  void compile() override {
    parts_ = jit::build(std::move(planned_), session_.options, &session_.queue.device(), "");
    kernel_.emplace(parts_);
  }

  void check() override { session_.bed->check(*kernel_, session_.tolerance); }

  double time() override { return session_.bed->time(*kernel_); }

  std::vector<double> shares() override {
    const std::vector<runtime::Entry>& entries = kernel_->plan().entries;
    // A thread that loses its core for a moment would make a short kernel look long.
    std::vector<double> seconds = session_.bed->time_entries(*kernel_);
    std::ranges::transform(seconds, session_.bed->time_entries(*kernel_), seconds.begin(), std::ranges::min);
    const double total = std::max(std::reduce(seconds.begin(), seconds.end()), 1e-9);
    const std::vector<std::string>& names = outline().kernel_names;
    std::vector<double> shares(names.size());
    for (std::size_t entry = 0; entry < entries.size(); ++entry) {
      // An entry's symbol starts with its kernel's name. One that runs several kernels may be any of theirs.
      const auto owns = [&](const std::string& name) { return (entries[entry].symbol + '_').starts_with(name + '_'); };
      const bool has_owner = std::ranges::any_of(names, owns);
      for (std::size_t k = 0; k < names.size(); ++k) {
        if (!has_owner || owns(names[k])) shares[k] += seconds[entry] / total;
      }
    }
    return shares;
  }

 private:
  const Session& session_;
  jit::Planned planned_;
  runtime::Compiled::Parts parts_;
  std::optional<runtime::Compiled> kernel_;
};

std::shared_ptr<RealCandidate> plan_candidate(const Session& session, const Choices& choices) {
  runtime::Device& device = session.queue.device();
  jit::Planned planned = jit::plan_for(session.program, session.sizes, session.options, &device, {choices});
  // A host that runs out of memory does not say so, but ends the process.
  if (session.bed && planned.plan.scratch_bytes > device.properties().memory_bytes / 2) {
    throw DeviceError("it would need more than half of the device's memory");
  }
  return std::make_shared<RealCandidate>(session, std::move(planned));
}

std::vector<kernels::Knob> knobs_of(Target target) {
  const std::string_view foreign = target == Target::cuda ? "cpu." : "cuda.";
  std::vector<kernels::Knob> knobs;
  std::ranges::copy_if(kernels::knobs(), std::back_inserter(knobs),
                       [&](const kernels::Knob& knob) { return !knob.name.starts_with(foreign); });
  return knobs;
}

/// The file and line of the function's last operation, by which people know it.
std::string source_of(const ir::Program& program) {
  const Values roots = program.roots();
  const ir::Location place = roots.empty() ? ir::Location{} : program.graph.location_of(roots.back());
  if (place.line == 0) return "a function";
  return fmt::format("{}:{}", std::filesystem::path(place.file).filename().string(), place.line);
}

std::string summary_of(const SearchOutcome& outcome) {
  std::string text = outcome.speedup > 1 ? fmt::format("{:.2f} times the default's speed", outcome.speedup)
                                         : std::string("kept the default");
  text += fmt::format(", after {} candidate{}", outcome.tried, outcome.tried == 1 ? "" : "s");
  if (outcome.failed > 0) text += fmt::format(", of which {} failed or gave other results", outcome.failed);
  if (outcome.out_of_time) text += "; the budget was too short to try all";
  return text;
}

std::shared_ptr<const runtime::Compiled> tuned_kernel(const Session& session, const SearchOutcome& outcome) {
  const auto& best = static_cast<const RealCandidate&>(*outcome.best);
  const std::string device = runtime::model_of(session.queue.device());
  runtime::Compiled::Parts parts = best.parts();
  parts.plan.tuning.insert(parts.plan.tuning.begin(), fmt::format("tuned on {}: {}", device, summary_of(outcome)));
  const Subject subject = subject_of(function_hash(session.program), session.sizes, session.options, device);
  parts.tuned =
      std::make_shared<const Entry>(Entry{subject, outcome.choices, source_of(session.program), outcome.speedup});
  auto kernel = std::make_shared<const runtime::Compiled>(std::move(parts));
  kernel->load_on(session.queue.device());
  return kernel;
}

detail::ErasedKernel tune_in(Session session, const TuneOptions& options, const runtime::Invocation& operands) {
  const auto clock = [start = std::chrono::steady_clock::now()] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  const std::string source = source_of(session.program);
  ProgressLine progress(options.progress);
  progress.update(0, fmt::format("kiln: tuning {} for up to {:g} s", source, options.budget.count()));

  const std::shared_ptr<RealCandidate> usual = plan_candidate(session, {});
  usual->compile();
  const double compile_seconds = clock();
  session.bed.emplace(usual->kernel(), session.queue, operands.arguments, operands.outputs);

  std::size_t tried = 0;
  double speed = 1;
  const auto on_trial = [&](const TuneTrial& trial, std::size_t moves_left) {
    if (trial.kept) speed *= trial.speed;
    progress.update(clock(), fmt::format("kiln: tuning {}: {} tried, {} to go, {:.0f} s, speed {:.2f}", source, ++tried,
                                         moves_left, clock(), speed));
    if (options.on_trial) options.on_trial(trial);
  };
  const std::vector<kernels::Knob> knobs = knobs_of(session.options.target);
  const SearchOutcome outcome =
      search({.plan = [&](const Choices& choices) { return plan_candidate(session, choices); },
              .knobs = knobs,
              .schedule = session.options.schedule,
              .clock = clock,
              .budget = options.budget.count(),
              .race_seconds = options.per_candidate.count(),
              .compile_seconds = compile_seconds,
              .compilers = jit::core_count(),
              .on_trial = on_trial},
             usual);
  progress.finish(fmt::format("kiln: tuned {} in {:.1f} s: {}", source, clock(), summary_of(outcome)));
  return {.executable = tuned_kernel(session, outcome)};
}

void require_not_negative(std::string_view name, double number) {
  if (number < 0 || std::isnan(number))
    throw Error(fmt::format("tune: {} is {}, but it must be 0 or more", name, number));
}

}  // namespace
}  // namespace kiln::tuning

namespace kiln::detail {

ErasedKernel tune(std::shared_ptr<const ir::Program> program, const Sizes& sizes, const TuneOptions& options,
                  std::span<const Operand> arguments, std::span<const Operand> results) try {
  tuning::require_not_negative("budget", options.budget.count());
  tuning::require_not_negative("per_candidate", options.per_candidate.count());
  tuning::require_not_negative("tolerance", options.tolerance);
  const passes::Sizes bound = jit::checked_sizes(program->signature, sizes, {});
  return jit::on_usable_target(options.options, [&](const Options& resolved) {
    if (resolved.target == Target::reference) return make_kernel(program, &sizes, resolved, {});  // It has no knobs.
    const runtime::Invocation operands = {arguments, results};
    runtime::Queue& queue = runtime::choose_queue(resolved.target, operands);
    return tuning::tune_in({*program, bound, resolved, queue, options.tolerance}, options, operands);
  });
} catch (const std::bad_alloc&) {
  runtime::throw_out_of_memory();
}

void save_tuning(const std::string& path, const ErasedKernel& kernel) try {
  if (kernel.target() == Target::reference) return;
  const auto* compiled = dynamic_cast<const runtime::Compiled*>(kernel.executable.get());
  if (compiled == nullptr || compiled->tuned() == nullptr) {
    throw Error("save_tuning: this kernel has no choices to save; pass one that tune returned");
  }
  tuning::save_entry(path, *compiled->tuned());
} catch (const std::bad_alloc&) {
  runtime::throw_out_of_memory();
}

}  // namespace kiln::detail
