// What can be known of a kernel's speed without a GPU: the real compiler's output, and the bytes that it moves.
#pragma once

#include <optional>
#include <regex>
#include <string>
#include <vector>

#include "specialise/cuda/backend.hpp"
#include "specialise/jit/nvrtc.hpp"
#include "tests/cuda/support.hpp"
#include "tests/simt/emulator.hpp"

namespace kiln::test {

struct Compiled {
  std::string log;  ///< With what `ptxas -v` says.
  std::string ptx;
};

inline Compiled compile_with_nvrtc(const std::string& source, const std::string& arch) {
  std::vector<std::string> flags = cuda::nvrtc_flags(false);
  flags.insert(flags.end(), {"--gpu-architecture=" + arch, "--ptxas-options=-v"});
  std::vector<const char*> options(flags.size());
  std::ranges::transform(flags, options.begin(), &std::string::c_str);

  const nvrtc::Library& nvrtc = nvrtc::real_library();
  nvrtc::Program program = nullptr;
  nvrtc.create_program(&program, source.c_str(), "module.cu", 0, nullptr, nullptr);
  const nvrtc::Result result = nvrtc.compile_program(program, static_cast<int>(options.size()), options.data());
  const auto text = [&](auto get_size, auto get_text) {
    std::size_t size = 0;
    get_size(program, &size);
    std::string whole(size, '\0');
    get_text(program, whole.data());
    return whole;
  };
  Compiled compiled = {text(nvrtc.get_program_log_size, nvrtc.get_program_log),
                       text(nvrtc.get_ptx_size, nvrtc.get_ptx)};
  nvrtc.destroy_program(&program);
  BOOST_REQUIRE_MESSAGE(result == nvrtc::Result::success, compiled.log);
  return compiled;
}

inline std::size_t occurrences(const std::string& text, std::string_view part) {
  std::size_t count = 0;
  for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

inline simt::Traffic total_traffic() {
  simt::Traffic total;
  for (const auto& [name, traffic] : simt::take_traffic()) {
    total.launches += traffic.launches;
    total.bytes_read += traffic.bytes_read;
    total.bytes_written += traffic.bytes_written;
    total.wide_bytes += traffic.wide_bytes;
  }
  return total;
}

/// Whether each function of the source keeps all its variables in registers.
/// The most bytes that a thread of any kernel keeps outside its registers. The log must tell of some kernel.
inline int largest_stack_frame(const Compiled& compiled) {
  const std::regex frame(R"((\d+) bytes stack frame)");
  std::optional<int> most;
  for (std::sregex_iterator at(compiled.log.begin(), compiled.log.end(), frame), last; at != last; ++at)
    most = std::max(most.value_or(0), std::stoi(at->str(1)));
  return most.value();
}

inline bool has_no_spills(const std::string& source, const Compiled& compiled) {
  return occurrences(compiled.log, " 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads") ==
         occurrences(source, "__global__");
}

}  // namespace kiln::test
