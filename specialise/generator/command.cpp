// The program that `KILN_GENERATOR` defines.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <array>
#include <filesystem>

#include <kiln/detail/generator_entry.hpp>
#include <kiln/error.hpp>

#include "specialise/generator/compile.hpp"
#include "specialise/generator/output.hpp"
#include "specialise/generator/programs.hpp"
#include "specialise/generator/python_names.hpp"
#include "specialise/jit/compilers.hpp"
#include "specialise/jit/files.hpp"
#include "specialise/jit/planning.hpp"
#include "specialise/runtime/cuda/compatibility.hpp"

namespace kiln::generator {
namespace {

/// The first GPU of each generation since Turing, whose machine code the rest of the generation runs too.
constexpr std::array default_capabilities = {75, 80, 90, 100, 120};

struct Settings {
  std::string header;
  std::string source;
  std::string c_header;
  std::string python;
  std::string tuning;
  std::vector<std::string> archs;
  std::vector<std::string> includes;
  bool cpu_only = false;
};

std::vector<int> named_capabilities(const std::vector<std::string>& archs) {
  std::vector<int> capabilities = jit::supported_capabilities();
  std::vector<std::string> known;
  std::ranges::transform(capabilities, std::back_inserter(known), [](int each) { return fmt::format("sm_{}", each); });
  for (const std::string& arch : archs) {
    if (std::ranges::count(known, arch) > 0) continue;
    throw CompileError(fmt::format("--arch names \"{}\", but this NVRTC knows only {}", arch, fmt::join(known, ", ")));
  }
  std::erase_if(capabilities, [&](int each) { return std::ranges::count(archs, fmt::format("sm_{}", each)) == 0; });
  if (capabilities.front() < runtime::oldest_capability) {
    throw CompileError(fmt::format("--arch names sm_{}, but kiln needs sm_{} or later", capabilities.front(),
                                   runtime::oldest_capability));
  }
  return capabilities;
}

std::vector<int> choose_capabilities(const Settings& settings) {
  if (settings.cpu_only) return {};
  if (!settings.archs.empty()) return named_capabilities(settings.archs);
  std::vector<int> capabilities;
  try {
    std::ranges::set_intersection(default_capabilities, jit::supported_capabilities(),
                                  std::back_inserter(capabilities));
  } catch (const CompileError& missing) {
    fmt::print(stderr, "kiln: building for the CPU alone: {}\n", missing.what());
  }
  return capabilities;
}

passes::Sizes split_sizes(const ir::Signature& signature, std::span<const Index> extents) {
  passes::Sizes sizes = jit::all_sizes(signature);
  for (std::vector<Index>& shape : sizes) {
    std::ranges::copy(extents.first(shape.size()), shape.begin());
    extents = extents.subspan(shape.size());
  }
  return jit::checked_sizes(signature, sizes, {});
}

CompiledEntry compile_entry(const detail::ErasedEntry& entry, Request request, bool for_c) {
  const auto traced = entry.trace();
  const ir::Program program = without_folders(*traced);
  request.function = tuning::function_hash(*traced);
  for (const auto extents : entry.variants) request.variants.push_back(split_sizes(program.signature, extents));
  request.options.checks = entry.settings.checks;
  request.options.fast_math = entry.settings.fast_math;
  request.options.schedule = entry.settings.schedule;
  CompiledEntry compiled = {entry.name, entry.result, entry.parameters, entry.members, build_package(program, request)};

  if (const ir::Program extents = result_extents(program); for_c && !extents.results.empty()) {
    // Where data decides a size, the same target must decide it in both calls, for each may round in its own way.
    const auto launches = [&](const passes::Sizes& sizes) {
      return !jit::plan_for(extents, sizes, request.options).plan.entries.empty();
    };
    if (std::ranges::none_of(request.variants, launches)) request.capabilities.clear();
    request.tuning.reset();
    compiled.extents = build_package(extents, request);
  }
  return compiled;
}

bool has_tuned_build(const CompiledEntry& entry) {
  const auto is_tuned = [](const runtime::PackedBuild& build) { return !build.device.empty(); };
  return std::ranges::any_of(entry.call.cpu, is_tuned) || std::ranges::any_of(entry.call.cuda, is_tuned);
}

void write(const std::string& path, std::string_view text) {
  if (!jit::write_file(path, text)) throw Error(fmt::format("cannot write \"{}\"", path));
}

void generate(const Settings& settings, std::string_view name, std::span<const detail::ErasedEntry> entries) {
  const bool for_c = !settings.c_header.empty();
  const bool for_python = !settings.python.empty();
  const std::string module = for_python ? python::module_name(settings.python) : "";
  Request request = {
      .name = {}, .variants = {}, .options = {.target = Target::cpu}, .capabilities = choose_capabilities(settings)};
  if (!settings.tuning.empty()) {
    request.tuning = tuning::read_tuning(settings.tuning);
    request.tuning->name = std::filesystem::path(settings.tuning).filename();  // The output names no folder.
  }
  CompiledManifest manifest = {name, {}};
  for (const detail::ErasedEntry& entry : entries) {
    request.name = fmt::format("{}::{}", name, entry.name);
    try {
      manifest.entries.push_back(compile_entry(entry, request, for_c));
    } catch (const std::exception& error) {
      throw Error(fmt::format("{}\n  in the entry {}", error.what(), request.name));
    }
  }
  if (request.tuning && std::ranges::none_of(manifest.entries, has_tuned_build)) {
    fmt::print(stderr, "kiln: \"{}\" changes no kernel of {}; each kernel's report() says why\n", settings.tuning,
               name);
  }
  const std::string header = settings.header.empty() ? "" : cpp_header(manifest, settings.includes);
  const CInterface c = for_c ? c_interface(manifest) : CInterface{};
  std::string source = cpp_source(manifest) + c.definitions;
  if (for_python) source = fmt::format("{}{}{}", python_include, source, python_definitions(manifest, module));
  write(settings.source, source);
  if (!settings.header.empty()) write(settings.header, header);
  if (for_python) write(settings.python, python_stub(manifest));
  if (for_c) write(settings.c_header, c.header);
}

std::string check_include(const std::string& header) {
  return header.find_first_of("\"\\\n\r") == std::string::npos ? ""
                                                               : "an #include cannot hold a quote, \\ or line break";
}

}  // namespace
}  // namespace kiln::generator

namespace kiln::detail {

void refuse_manifest(const char* sentence) { throw StagingError(sentence); }

int run_generator(int argc, char** argv, std::string_view name, std::span<const ErasedEntry> entries) {
  generator::Settings settings;
  CLI::App app(fmt::format("Compiles the kernels of the manifest \"{}\", and writes them as C++.", name));
  app.add_option("--header", settings.header, "The C++ header to write; only --python can do without")
      ->type_name("FILE");
  app.add_option("--source", settings.source, "The C++ source to write")->required()->type_name("FILE");
  app.add_option("--c-header", settings.c_header, "Also write a C interface")->type_name("FILE");
  app.add_option("--python", settings.python, "Make the source the Python module MODULE, and write its types here")
      ->type_name("MODULE.pyi");
  auto* arch = app.add_option("--arch", settings.archs, "The GPUs to build for, as in sm_80,sm_90")->delimiter(',');
  app.add_flag("--cpu-only", settings.cpu_only, "Build no GPU code")->excludes(arch);
  app.add_option("--tuning", settings.tuning, "A file of choices that kiln::save_tuning wrote")->type_name("FILE");
  app.add_option("--include", settings.includes, "A header that defines the kernels' structs")
      ->type_name("HEADER")
      ->check(generator::check_include);
  app.callback([&] {
    if (settings.header.empty() && settings.python.empty()) throw CLI::RequiredError("--header");
  });
  CLI11_PARSE(app, argc, argv);
  try {
    generator::generate(settings, name, entries);
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "kiln: error: {}\n", error.what());
    return 1;
  }
}

}  // namespace kiln::detail
