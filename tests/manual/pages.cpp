// Keeps true the parts of the manual that kiln itself writes. Such a part stands between the lines
// `<!-- generated: NAME -->` and `<!-- end -->`. This fails if one is out of date, and with --update rewrites it.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <sstream>
#include <string>

#include "specialise/jit/planning.hpp"
#include "specialise/kernels/knobs.hpp"
#include "staging/ir/printer.hpp"
#include "tests/manual/unit.hpp"

namespace kiln::manual {
namespace {

namespace fs = std::filesystem;
namespace step = runtime::step;
using fmt::format;
using Parts = std::map<std::string, std::string>;

std::string read(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

std::string fenced(std::string_view language, std::string_view text) {
  return format("```{}\n{}```\n", language, text);
}

/// A register that only ever holds a constant is shown as that constant.
std::string steps_of(const runtime::Plan& plan) {
  std::set<runtime::Register> varying = {plan.workers};
  for (const runtime::Step& x : plan.steps) {
    if (const auto* compute = std::get_if<step::Compute>(&x)) varying.insert(compute->result);
  }
  const ir::Cases name = {[&](runtime::Register x) {
                            const auto k = static_cast<std::size_t>(x);
                            return x == plan.workers     ? "workers"
                                   : varying.contains(x) ? format("r{}", k)
                                                         : std::to_string(plan.registers[k]);
                          },
                          [](runtime::Slot x) { return format("slot{}", static_cast<std::size_t>(x)); },
                          [](step::Faults) { return std::string("faults"); }};
  const ir::Cases line = {
      [&](const step::Allocate& x) {
        return format("allocate {}: {} x {} bytes{}", name(x.slot), name(x.count), x.element_bytes,
                      x.zeroed ? ", zeroed" : "");
      },
      [&](const step::AllocateResult& x) {
        return format("allocate {}: the result, [{}]", name(plan.results[x.port].memory),
                      fmt::join(each(x.extents, name), ", "));
      },
      [&](const step::Release& x) { return format("release  {}", name(x.slot)); },
      [&](const step::Launch& x) {
        const auto arguments = each(x.arguments, [&](const auto& argument) { return std::visit(name, argument); });
        return format("launch   {}({})", plan.entries[x.entry].symbol, fmt::join(arguments, ", "));
      },
      [&](const step::Compute& x) {
        const auto operands = std::span(x.operands).first(ir::describe(x.op).arity);
        return format("compute  {} = {}({})", name(x.result), ir::describe(x.op).name,
                      fmt::join(each(operands, name), ", "));
      },
      [](const auto&) -> std::string { throw std::runtime_error("the example's plan has a new kind of step"); }};
  std::string text = format("argument {}: xs\n", name(plan.parameters.front().memory));
  for (const runtime::Step& x : plan.steps) text += std::visit(line, x) + '\n';
  return text;
}

Parts example(const fs::path& root) {
  const auto program = reify(unit);
  const passes::Sizes sizes = {{1'000'000}};
  const jit::Planned planned = jit::plan_for(*program.ir(), sizes, {.target = Target::cuda});
  const std::string header = read(root / "tests/manual/unit.hpp");
  return {{"source", fenced("cpp", header.substr(header.find("constexpr")))},
          {"traced", fenced("", ir::print(*program.ir()))},
          {"optimised", fenced("", ir::print(passes::optimise(*program.ir(), {.sizes = sizes})))},
          {"plan", fenced("", steps_of(planned.plan))},
          {"shapes", fenced("", format("{}\n", fmt::join(planned.plan.shapes, "\n")))},
          {"cuda", fenced("cuda", planned.source.substr(planned.source.find("extern \"C\" __global__")))}};
}

Parts knob_table() {
  std::string table = "| Knob | Default | Range | Steers | Worth trying |\n|---|---|---|---|---|\n";
  for (const kernels::Knob& knob : kernels::knobs()) {
    table += format("| `{}` | {} | {} | {} | {} |\n", knob.name, knob.get({}), knob.allowed(),
                    knob.shapes.empty() ? "all" : format("`{}`", fmt::join(knob.shapes, "`, `")),
                    fmt::join(knob.candidates, ", "));
  }
  return {{"knobs", table}};
}

/// Whether the page was up to date, or is now.
bool check(const fs::path& page, const Parts& parts, bool update) {
  std::string text = read(page);
  bool good = true;
  for (const auto& [name, part] : parts) {
    const std::string opening = format("<!-- generated: {} -->\n", name);
    const std::size_t first = text.find(opening);
    const std::size_t end = text.find("<!-- end -->", first);
    if (end == std::string::npos) throw std::runtime_error(format("{} has no part \"{}\"", page.string(), name));
    const std::size_t start = first + opening.size();
    if (text.substr(start, end - start) == part) continue;
    fmt::print("In {}, the part \"{}\" {}:\n{}", page.string(), name, update ? "is now" : "should be", part);
    text.replace(start, end - start, part);
    good = update;
  }
  if (update) std::ofstream(page) << text;
  return good;
}

}  // namespace
}  // namespace kiln::manual

int main(int count, char** words) {
  using namespace kiln::manual;
  const bool update = count == 3 && words[2] == std::string_view("--update");
  if (count != 2 && !update) throw std::invalid_argument("usage: pages CHECKOUT [--update]");
  const std::filesystem::path root = words[1];
  const bool architecture = check(root / "docs/architecture.md", example(root), update);
  const bool knobs = check(root / "docs/knobs.md", knob_table(), update);
  return architecture && knobs ? 0 : 1;
}
