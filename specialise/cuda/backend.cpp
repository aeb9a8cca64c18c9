#include "specialise/cuda/backend.hpp"

#include <algorithm>

#include "specialise/cuda/shapes.hpp"
#include "specialise/cuda_prelude.hpp"
#include "specialise/emit_prelude.hpp"

namespace kiln::cuda {
namespace {

static_assert(ir::max_details == 16, "prelude/faults.cuh repeats the fault record");

struct File {
  Prelude name;
  std::string_view text;
  std::vector<Prelude> needs = {};
};

/// The files that a module uses, each after those that it needs.
std::string prelude_text(std::set<Prelude> used) {
  using enum Prelude;
  const std::vector<File> last_to_first = {{sort, prelude::sort, {statuses}},
                                           {scatter, prelude::scatter, {operators}},
                                           {segments, prelude::segments, {statuses}},
                                           {column_scan, prelude::column_scan, {statuses}},
                                           {scan, prelude::scan, {statuses}},
                                           {tiles, prelude::tiles, {operators}},
                                           {team, prelude::team, {statuses}},
                                           {statuses, prelude::statuses, {operators}},
                                           {operators, prelude::operators, {source, words}},
                                           {words, prelude::words},
                                           {source, prelude::source},
                                           {wide, prelude::wide},
                                           {faults, prelude::faults}};
  std::string text;
  for (const File& file : last_to_first) {
    if (!used.contains(file.name)) continue;
    used.insert(file.needs.begin(), file.needs.end());
    text.insert(0, fmt::format("\n{}", file.text));
  }
  return fmt::format("{}\n{}\n{}{}", prelude::keywords, emit::prelude::scalars, prelude::hardware, text);
}

class Backend : public plan::Backend {
 public:
  explicit Backend(const Schedule& schedule) : schedule_(schedule) {}

  plan::Lowered lower(plan::Kernel& kernel) override {
    for (std::string& source : emit::foreign_sources(kernel)) {
      if (std::ranges::find(foreign_, source) == foreign_.end()) foreign_.push_back(std::move(source));
    }
    // Several plans may share a module.
    if (const int earlier = name_counts_[kernel.name]++; earlier > 0) kernel.name += fmt::format("_v{}", earlier);
    Lowering lowering(kernel, schedule_, preludes_);
    std::visit([&](const auto& body) { cuda::lower(lowering, body); }, kernel.body);
    return lowering.finish(functions_);
  }

  [[nodiscard]] std::string source() const override {
    return fmt::format("#define KILN_BACKOFF {}\n\n{}\n{}\n{}", schedule_.cuda.backoff, prelude_text(preludes_),
                       join(foreign_, "\n\n"), functions_);
  }

  [[nodiscard]] Index typical_workers() const override { return 132; }

 private:
  Schedule schedule_;
  std::set<Prelude> preludes_;
  std::map<std::string, int> name_counts_;
  std::vector<std::string> foreign_;
  std::string functions_;
};

}  // namespace

std::unique_ptr<plan::Backend> make_backend(const Schedule& schedule, bool /*fast_math*/) {
  return std::make_unique<Backend>(schedule);
}

std::vector<std::string> nvrtc_flags(bool fast_math) {
  std::vector<std::string> flags = {"--std=c++20", "--device-as-default-execution-space", "--disable-warnings"};
  // kiln has decided which products fuse with a sum: see `settle_rounding`.
  flags.emplace_back(fast_math ? "--use_fast_math" : "--fmad=false");
  return flags;
}

}  // namespace kiln::cuda
