// NVRTC over the host compiler. An image is the source itself, after a line that says what it was compiled for.
#include "specialise/jit/nvrtc.hpp"

#include <algorithm>
#include <cstdlib>
#include <span>
#include <type_traits>

#include "tests/simt/module.hpp"
#include "tests/simt/state.hpp"
#include "tests/simt/violation.hpp"

namespace kiln::simt {
namespace {

struct Program {
  std::string source;
  std::string log = {};
  std::string cubin = {};
  std::string ptx = {};
};

Program& program_of(nvrtc::Program handle) { return *reinterpret_cast<Program*>(handle); }

Machine machine() {
  const std::scoped_lock lock(state().mutex);
  return state().machine;
}

bool real_nvrtc_must_agree() {
  const char* setting = std::getenv("KILN_SIMT_NVRTC");
  return setting != nullptr && std::string_view(setting) == "1";
}

void compile_with_real_nvrtc(const std::string& source, std::span<const char* const> options) {
  const nvrtc::Library& real = nvrtc::real_library();
  nvrtc::Program program = nullptr;
  real.create_program(&program, source.c_str(), "module.cu", 0, nullptr, nullptr);
  const nvrtc::Result result = real.compile_program(program, static_cast<int>(options.size()), options.data());
  std::size_t size = 0;
  real.get_program_log_size(program, &size);
  std::string log(size, '\0');
  real.get_program_log(program, log.data());
  real.destroy_program(&program);
  if (result != nvrtc::Result::success) throw Violation("the real NVRTC refuses the module:\n" + log);
}

ImageHeader target_of(std::span<const char* const> options) {
  ImageHeader header = {.nvrtc_version = machine().nvrtc_version};
  for (const std::string_view option : options) {
    if (!option.starts_with("--gpu-architecture=")) continue;
    header.is_ptx = option.find("compute_") != std::string_view::npos;
    header.arch = static_cast<int>(std::strtol(&option[option.find('_')] + 1, nullptr, 10));
  }
  return header;
}

void copy_text(const std::string& text, char* to) { std::copy_n(text.c_str(), text.size() + 1, to); }

namespace api {

void version(int* major, int* minor) {
  *major = machine().nvrtc_version / 1000;
  *minor = machine().nvrtc_version % 1000 / 10;
}

void get_num_supported_archs(int* count) { *count = static_cast<int>(machine().nvrtc_archs.size()); }
void get_supported_archs(int* archs) { std::ranges::copy(machine().nvrtc_archs, archs); }

void create_program(nvrtc::Program* program, const char* source, const char* /*name*/, int /*header_count*/,
                    const char* const* /*headers*/, const char* const* /*header_names*/) {
  *program = reinterpret_cast<nvrtc::Program>(new Program{source});
}

void destroy_program(nvrtc::Program* program) {
  delete &program_of(*program);
  *program = nullptr;
}

nvrtc::Result compile_program(nvrtc::Program handle, int option_count, const char* const* option_list) {
  Program& program = program_of(handle);
  const std::span options(option_list, static_cast<std::size_t>(option_count));
  const ImageHeader header = target_of(options);
  if (std::ranges::count(machine().nvrtc_archs, header.arch) == 0) {
    program.log = "invalid value for --gpu-architecture";
    return nvrtc::Result::invalid_option;
  }
  try {
    if (real_nvrtc_must_agree()) compile_with_real_nvrtc(program.source, options);
    compile_for_host(program.source);
  } catch (const Violation& violation) {
    program.log = violation.what();
    return nvrtc::Result::compilation;
  }
  if (!header.is_ptx) program.cubin = header.text() + program.source;
  program.ptx = ImageHeader{true, header.arch, header.nvrtc_version}.text() + program.source;
  return nvrtc::Result::success;
}

void get_program_log_size(nvrtc::Program program, std::size_t* size) { *size = program_of(program).log.size() + 1; }
void get_program_log(nvrtc::Program program, char* log) { copy_text(program_of(program).log, log); }
void get_cubin_size(nvrtc::Program program, std::size_t* size) { *size = program_of(program).cubin.size(); }
void get_cubin(nvrtc::Program program, char* cubin) { std::ranges::copy(program_of(program).cubin, cubin); }
void get_ptx_size(nvrtc::Program program, std::size_t* size) { *size = program_of(program).ptx.size() + 1; }
void get_ptx(nvrtc::Program program, char* ptx) { copy_text(program_of(program).ptx, ptx); }

}  // namespace api

/// Holds no lock while it runs, so that threads compile at once.
template <class Function>
nvrtc::Result call(std::string_view symbol, Function function) {
  std::unique_lock lock(state().mutex);
  const bool fails = state().begin_call(symbol);
  lock.unlock();
  if (fails && symbol != "nvrtcDestroyProgram") return nvrtc::Result::internal_error;
  if constexpr (std::is_void_v<decltype(function())>) {
    function();
    return fails ? nvrtc::Result::internal_error : nvrtc::Result::success;
  } else {
    return function();
  }
}

}  // namespace

const nvrtc::Library& nvrtc_table() {
#define KILN_EMULATE(member, symbol, ...) \
  .member = [](auto... arguments) { return call(#symbol, [&] { return api::member(arguments...); }); },
  static const auto& table = *new nvrtc::Library{
      .identity = real_nvrtc_must_agree() ? "emulator and NVRTC" : "emulator", KILN_NVRTC_FUNCTIONS(KILN_EMULATE)};
#undef KILN_EMULATE
  return table;
}

void install(const Machine& machine) {
  install_driver(machine);
  nvrtc::install_library(&nvrtc_table());
}

}  // namespace kiln::simt
