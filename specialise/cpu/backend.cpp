#include "specialise/cpu/backend.hpp"

#include <algorithm>

#include "specialise/cpu/host_loops.hpp"
#include "specialise/cpu/math_functions.hpp"
#include "specialise/cpu/shapes.hpp"

namespace kiln::cpu {
namespace {

/// Declares the kernel's arguments, in the order of `kernels::Launch`.
std::string write_arguments(const kernels::Kernel& kernel, bool workspace) {
  std::string text;
  std::size_t word = 0;
  const auto unpack = [&](std::string_view type, std::string_view name) {
    text += fmt::format("  const auto {} = unpack<{}>(words[{}]);\n", name, type, word++);
  };
  for (const kernels::Buffer& buffer : kernel.buffers) {
    unpack(fmt::format("{}{}*", buffer.written ? "" : "const ", ir::name_of(buffer.type)), buffer.name);
  }
  for (const kernels::Input& input : kernel.inputs) {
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
/// Halves count, since generated code holds them as such.
bool has_short_integers(const kernels::Kernel& kernel) {
  return std::ranges::any_of(kernel.graph.reachable(kernels::roots_of(kernel.body)), [&](Value value) {
    const ScalarType type = kernel.graph[value].type.scalar;
    return type != ScalarType::boolean && ir::size_of(type) <= 2;
  });
}

class Backend final : public kernels::Backend {
 public:
  Backend(const Schedule& schedule, bool fast_math) : schedule_(schedule), fast_math_(fast_math) {
    common_.preludes.use(prelude::loops);
  }

  kernels::Lowered lower(kernels::Kernel& kernel) override {
    functions_.add_those_of(kernel);
    short_integers_ = short_integers_ || has_short_integers(kernel);
    const Schedule schedule = adjusted(kernel, schedule_);
    const Shapes shapes = std::visit([&](const auto& body) { return choose(kernel, schedule.cpu, body); }, kernel.body);
    Writer out(kernel, schedule.cpu, common_);
    out.print("const Team team{{host, {}}};", out(kernel.workers));
    out.within({.threads = "team"}, [&] {
      for (const Shape& shape : shapes) std::visit([&](const auto& chosen) { write(out, chosen); }, shape);
    });
    make_name_unique(kernel);
    kernels_ += fmt::format("\nKILN_ENTRY void {}(const Host* host, const u64* words) {{\n{}{}}}\n", kernel.name,
                            write_arguments(kernel, !out.workspaces().empty()), out.text());
    return {.workspaces = out.workspaces(), .launches = {{.symbol = kernel.name}}, .shapes = each(shapes, describe)};
  }

  void finish(runtime::Plan& plan, const ConstantIn& constant_in) override {
    kernels_ += compile_loops(plan, constant_in, schedule_.cpu.compiled_loop, fmt::format("loop{}", plans_++));
    if (!plan.loops.empty()) common_.preludes.use(prelude::host_loop);
  }

  [[nodiscard]] std::string source() const override {
    std::string text;
    if (fast_math_) text += "#define KILN_FAST_MATH\n";
    if (short_integers_) text += "#define KILN_SHORT_INTEGERS\n";
    text += common_.preludes.text() + functions_.source(fast_math_);
    text += "\nnamespace kiln {\n";
    for (const auto& [members, name] : common_.structs) text += fmt::format("\nstruct {} {{\n{}}};\n", name, members);
    return text + kernels_ + "\n}  // namespace kiln\n";
  }

  [[nodiscard]] Index typical_workers() const override { return 16; }

 private:
  Schedule schedule_;
  bool fast_math_;
  bool short_integers_ = false;
  int plans_ = 0;  ///< Several may share a module.
  Common common_;
  MathFunctions functions_;

  std::string kernels_;
};

}  // namespace

std::unique_ptr<kernels::Backend> make_backend(const Schedule& schedule, bool fast_math) {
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
