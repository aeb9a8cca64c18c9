#include "specialise/cpu/backend.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <variant>

#include <fmt/core.h>

#include "specialise/cpu/bodies.hpp"
#include "specialise/cpu/math_functions.hpp"
#include "specialise/cpu_prelude.hpp"
#include "specialise/emit_prelude.hpp"
#include "staging/ir/operations.hpp"

namespace kiln::cpu {
namespace {

/// In the order of `Part`.
constexpr std::array part_texts = {
    prelude::tile, prelude::waiting,    prelude::stream, prelude::transpose, prelude::fold,    prelude::fold_lanes,
    prelude::scan, prelude::scan_lanes, prelude::filter, prelude::segments,  prelude::scatter, prelude::sort,
};

/// Declares the kernel's arguments, in the order of `plan::Launch`.
std::string write_arguments(const plan::Kernel& kernel, bool workspace) {
  std::string text;
  std::size_t word = 0;
  const auto unpack = [&](std::string_view type, std::string_view name) {
    text += fmt::format("  const auto {} = unpack<{}>(words[{}]);\n", name, type, word++);
  };
  for (const plan::Buffer& buffer : kernel.buffers) {
    unpack(fmt::format("{}{}*", buffer.written ? "" : "const ", ir::name_of(buffer.type)), buffer.name);
  }
  for (const plan::Input& input : kernel.inputs) {
    const std::string_view type = ir::name_of(kernel.graph.type_of(input.value));
    if (input.may_be_on_device) {
      text += fmt::format("  const auto {} = fetch<{}>(words + {});\n", input.name, type, word);
      word += 2;
    } else {
      unpack(type, input.name);
    }
  }
  if (kernel.reports) unpack("Faults*", "faults");
  if (workspace) unpack("void*", "workspace");
  return text;
}

/// Whether the kernel computes with integers of 8 or 16 bits, for which prelude/target.hpp works around a bug of g++.
bool has_short_integers(const plan::Kernel& kernel) {
  return std::ranges::any_of(kernel.graph.reachable(plan::roots_of(kernel.body)), [&](ir::Value value) {
    const ir::ScalarType type = kernel.graph[value].type.scalar;
    return ir::is_integer(type) && ir::size_of(type) <= 2;
  });
}

class Backend final : public plan::Backend {
 public:
  Backend(const Schedule& schedule, bool fast_math) : schedule_(schedule), fast_math_(fast_math) {}

  plan::Lowered lower(plan::Kernel& kernel) override {
    functions_.add_those_of(kernel);
    short_integers_ = short_integers_ || has_short_integers(kernel);
    Writer out(kernel, schedule_, parts_);
    out.line(fmt::format("const Team team{{host, {}}};", out(kernel.workers)));
    Workspaces workspaces;
    out.within({.threads = "team"},
               [&] { workspaces = std::visit([&](const auto& body) { return write_body(out, body); }, kernel.body); });
    // Several plans may share a module.
    const std::size_t earlier = names_[kernel.name]++;
    std::string symbol = earlier == 0 ? kernel.name : fmt::format("again{}_{}", earlier, kernel.name);
    kernels_ += fmt::format("\nKILN_ENTRY void {}(const Host* host, const u64* words) {{\n{}{}}}\n", symbol,
                            write_arguments(kernel, !workspaces.empty()), out.text());
    return {.workspaces = std::move(workspaces), .launches = {{.symbol = std::move(symbol)}}};
  }

  [[nodiscard]] std::string source() const override {
    std::string text;
    if (fast_math_) text += "#define KILN_FAST_MATH\n";
    if (short_integers_) text += "#define KILN_SHORT_INTEGERS\n";
    text += fmt::format("{}\n{}\n{}\n{}", prelude::target, emit::prelude::scalars, prelude::math, prelude::loops);
    text += functions_.source(fast_math_);
    for (const Part part : parts_) text += fmt::format("\n{}", part_texts.at(static_cast<std::size_t>(part)));
    return fmt::format("{}\nnamespace kiln {{\n{}\n}}  // namespace kiln\n", text, kernels_);
  }

  [[nodiscard]] Index typical_workers() const override { return 16; }

 private:
  Schedule schedule_;
  bool fast_math_;
  bool short_integers_ = false;
  std::set<Part> parts_;
  MathFunctions functions_;
  std::map<std::string, std::size_t> names_;
  std::string kernels_;
};

}  // namespace

std::unique_ptr<plan::Backend> make_backend(const Schedule& schedule, bool fast_math) {
  return std::make_unique<Backend>(schedule, fast_math);
}

std::vector<std::string> compiler_flags(bool fast_math, std::string_view architecture) {
  std::vector<std::string> flags = {
      "-std=c++20",
      "-O3",
      fmt::format("-march={}", architecture),
#ifdef __x86_64__
      "-mprefer-vector-width=512",
#endif
      fmt::format("-DKILN_GLIBC={}", __GLIBC_MINOR__),
      // kiln has decided which products fuse with a sum: see `settle_rounding`.
      fast_math ? "-ffp-contract=fast" : "-ffp-contract=off",
      "-fno-math-errno",
      "-fno-trapping-math",
      "-fno-strict-aliasing",
      "-fno-exceptions",
      "-fno-rtti",
      "-ftemplate-depth=16384",
      "-w",
      "-pipe",
      "-fPIC",
      "-fvisibility=hidden",
      "-shared",
      "-nodefaultlibs",
      "-lm",
      "-lc",
      "-lgcc",
  };
  // -ffast-math itself would link in code that makes the whole process flush subnormals.
  if (fast_math) {
    flags.insert(flags.end(), {"-fassociative-math", "-freciprocal-math", "-fno-signed-zeros", "-ffinite-math-only"});
  }
  return flags;
}

}  // namespace kiln::cpu
