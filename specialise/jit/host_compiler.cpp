#include <elf.h>
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <optional>

#include <kiln/error.hpp>

#include "specialise/jit/compilers.hpp"
#include "specialise/jit/cores.hpp"
#include "specialise/jit/files.hpp"
#include "specialise/jit/workshop.hpp"

namespace kiln::jit {
namespace {

namespace fs = std::filesystem;

std::optional<fs::path> find_program(const std::string& name) {
  const std::vector<std::string> folders =
      name.find('/') != std::string::npos ? std::vector<std::string>{"."} : split(environment("PATH"), ':');
  for (const fs::path folder : folders) {
    std::error_code ignored;
    fs::path path = fs::absolute(folder / name, ignored);
    if (fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0) return path;
  }
  return std::nullopt;
}

/// A program whose path may have spaces, or else a program and its first arguments, as in "ccache g++".
std::vector<std::string> parse_command(const char* variable, const std::string& text) {
  if (const auto whole = find_program(text)) return {whole->string()};
  std::vector<std::string> words = split(text, ' ');
  const auto first = words.empty() ? std::nullopt : find_program(words.front());
  if (!first) throw CompileError(fmt::format("{} is \"{}\", but there is no such program", variable, text));
  words.front() = first->string();
  return words;
}

std::vector<std::string> find_compiler() {
  for (const char* variable : {"KILN_CXX", "CXX"}) {
    if (const std::string text = environment(variable); !text.empty()) return parse_command(variable, text);
  }
  for (const char* name : {"c++", "g++", "clang++"}) {
    if (const auto path = find_program(name)) return {path->string()};
  }
  throw CompileError("there is no C++ compiler on the PATH: install g++ or clang++, or set KILN_CXX to one");
}

std::string failure_text(int status) {
  if (WIFSIGNALED(status)) return fmt::format("was ended by signal {}", WTERMSIG(status));
  return status == 0 ? "wrote no shared object" : fmt::format("failed with status {}", WEXITSTATUS(status));
}

/// A compiler that meets a full disk does not always say so, and never says which folder to clear.
std::string lack_of_room(const fs::path& workshop) {
  constexpr std::uintmax_t plenty = std::uintmax_t{16} << 20;
  std::error_code unknown;
  const std::uintmax_t free = fs::space(workshop, unknown).available;
  if (unknown || free >= plenty) return "";
  return fmt::format(", and the temporary folder {} has only {} KiB free; make room there, or set TMPDIR",
                     workshop.parent_path().string(), free >> 10);
}

}  // namespace

HostCompiler::HostCompiler() : command_(find_compiler()) {}

std::string HostCompiler::identity() const {
  std::string text;
  for (const std::string& word : command_) {
    const auto program = find_program(word);
    text += fmt::format("{}\n{}\n", word, program ? fingerprint(*program) : "");
  }
  return text;
}

std::string HostCompiler::compile(std::string_view source, std::span<const std::string> flags) const {
  return compile_parts(std::vector{std::string(source)}, flags);
}

std::string HostCompiler::compile_parts(std::span<const std::string> sources,
                                        std::span<const std::string> flags) const {
  const Workshop workshop;
  const auto write = [&](const std::string& name, std::string_view source) {
    if (const fs::path path = workshop.path() / name; !write_file(path, source))
      throw CompileError(fmt::format("cannot write {}: {}", path.string(), cause(errno)));
    return name;
  };
  const auto make = [&](const std::string& output, const std::vector<std::string>& inputs) {
    std::vector<std::string> command = command_;
    command.insert(command.end(), inputs.begin(), inputs.end());
    command.insert(command.end(), {"-o", output});
    command.insert(command.end(), flags.begin(), flags.end());
    const auto [status, log] = workshop.run(std::move(command));
    std::string image = read_file(workshop.path() / output);
    if (status == 0 && image.starts_with(ELFMAG)) return image;
    throw CompileError(
        fmt::format("{} {}{}:\n{}", command_.front(), failure_text(status), lack_of_room(workshop.path()), log));
  };
  if (sources.size() == 1) return make("kernel.so", {write("kernel.cpp", sources.front())});

  std::vector<std::string> objects;
  std::vector<std::function<void()>> jobs;
  for (std::size_t k = 0; k < sources.size(); ++k) {
    objects.push_back(fmt::format("part{}.o", k));
    jobs.emplace_back([&, k] { make(objects[k], {"-c", write(fmt::format("part{}.cpp", k), sources[k])}); });
  }
  run_on_all_cores(jobs);
  return make("kernel.so", objects);
}

const std::string& cpu_model() {
  static const std::string* const model = [] {
    auto* text = new std::string;  // Kernels may be compiled during exit.
    std::ifstream file("/proc/cpuinfo");
    for (std::string line; std::getline(file, line) && !line.empty();) {
      for (const char* name : {"vendor_id", "cpu family", "model", "flags", "CPU ", "Features"}) {
        if (line.starts_with(name)) *text += line + '\n';
      }
    }
    return text;
  }();
  return *model;
}

}  // namespace kiln::jit
