#include "specialise/doctor/doctor.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <optional>

#include <kiln/error.hpp>

#include "specialise/doctor/bandwidth.hpp"
#include "specialise/doctor/isolation.hpp"
#include "specialise/doctor/machine.hpp"

namespace kiln::doctor {
namespace {

using Kind = Outcome::Kind;

/// More than a few would mostly wait for each other in a GPU's driver, and each takes some of its memory.
std::size_t processes_at_once() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? std::clamp(CPU_COUNT(&cores), 1, 8) : 1;
}

class Examination {
 public:
  Examination(std::vector<Shape> shapes, Limits limits, bool timed)
      : shapes_(std::move(shapes)), limits_(limits), timed_(timed) {}

  /// Prints the report, for one target or else for all that the machine has. True if nothing failed or was left out.
  bool run(std::optional<Target> only) {
    const bool has_gpu = describe_machine(only);
    std::vector<Section> sections;
    if (has_gpu) {
      const bool is_real = run_isolated([] { return gpus_are_emulated() ? "" : "real"; }, limits_).text == "real";
      sections.push_back({.target = Target::cuda, .is_emulated = !is_real, .checks = {}});
    }
    if (only != Target::cuda) sections.push_back({.target = Target::cpu, .is_emulated = false, .checks = {}});
    // Being right matters more than being fast, so all checks come before any timing.
    fmt::print("\nChecking {} shapes of kernel against the interpreter.\n", shapes_.size());
    for (Section& section : sections) section.checks = check_all(section.target);
    for (const Section& section : sections) report(section);
    fmt::print("\n{} failed", failures_);
    if (left_out_ > 0) fmt::print("; {} left out for lack of time, of which --seconds gives more", left_out_);
    fmt::print(".\n");
    return failures_ == 0 && left_out_ == 0;
  }

 private:
  struct Section {
    Target target;
    bool is_emulated;
    std::vector<Outcome> checks;  ///< For each shape, and last for BLAS.
  };

  static void print_row(std::string_view name, std::string_view text) {
    fmt::print("{:<20}", name);
    for (const char c : text) fmt::print("{}{:{}}", c, "", c == '\n' ? 20 : 0);
    fmt::print("\n");
    std::fflush(stdout);
  }

  /// Prints the outcome, and counts it if it is not an answer.
  void print_outcome(std::string_view name, const Outcome& outcome, std::string_view before = "") {
    constexpr int most_characters = 1500;
    failures_ += outcome.kind == Kind::failed ? 1 : 0;
    left_out_ += outcome.kind == Kind::out_of_time ? 1 : 0;
    const char* const verdict = outcome.kind == Kind::failed        ? "FAILED: "
                                : outcome.kind == Kind::out_of_time ? "out of time"
                                                                    : "";
    print_row(name, fmt::format("{}{}{:.{}}", before, verdict, outcome.text, most_characters));
  }

  /// Something that kiln can do without. Its absence is told, but only a crash or a hang in the search is a failure.
  static Task if_present(const Task& describe) {
    return [describe]() -> std::string {
      try {
        return describe();
      } catch (const Error& error) {
        return std::string(absent) + error.what();
      }
    };
  }

  /// True if there is a GPU to examine.
  bool describe_machine(std::optional<Target> only) {
    const auto describe = [&](std::string_view name, const Task& task) {
      Outcome outcome = run_isolated(task, limits_);
      print_outcome(name, outcome);
      return outcome;
    };
    describe("kiln", describe_kiln);
    describe("System", describe_system);
    describe("Settings", describe_settings);
    describe("CPU", describe_processor);
    describe("C++ compiler", only == Target::cuda ? if_present(describe_compiler) : describe_compiler);
    if (only == Target::cpu) return false;
    const Outcome gpus = describe("GPU", only ? describe_gpus : if_present(describe_gpus));
    const bool has_gpu = gpus.kind == Kind::answered && !gpus.text.starts_with(absent);
    describe("NVRTC", has_gpu ? describe_nvrtc : if_present(describe_nvrtc));
    return has_gpu;
  }

  [[nodiscard]] std::vector<Outcome> check_all(Target target) const {
    std::vector<Task> tasks;
    for (const Shape& shape : shapes_) {
      tasks.emplace_back([&] {
        shape.check(target);
        return "right";
      });
    }
    tasks.emplace_back([&] { return check_blas(target); });
    return run_isolated(tasks, limits_, processes_at_once());
  }

  /// Timing needs the machine to itself, but compiling does not. So the large kernels go into the disk cache first,
  /// side by side. Whatever fails here fails again when it is timed, and is reported then.
  void compile_all(const Section& section) const {
    std::vector<Task> tasks;
    for (std::size_t k = 0; k < shapes_.size(); ++k) {
      if (section.checks[k].kind != Kind::answered) continue;
      tasks.emplace_back([&, k] {
        shapes_[k].compile(section.target, timed_elements(section.target));
        return "";
      });
    }
    run_isolated(tasks, limits_, processes_at_once());
  }

  /// In GB/s.
  [[nodiscard]] Outcome time(const std::function<Workload()>& make) const {
    return run_isolated([&] { return fmt::format("{}", bandwidth_of(make()) / 1e9); }, limits_);
  }

  void report(const Section& section) {
    const Target target = section.target;
    const char* const place = section.is_emulated      ? "In the emulator, which is not timed: its speed is not a GPU's"
                              : target == Target::cuda ? "On GPU 0"
                                                       : "On the CPU";
    fmt::print("\n{}\n", place);
    print_outcome("BLAS", section.checks.back());
    const bool is_timed = timed_ && !section.is_emulated;
    Outcome copy;
    if (is_timed) {
      compile_all(section);
      copy = time([&] { return copy_on(target); });
      print_outcome("A copy", copy.kind == Kind::answered
                                  ? Outcome{copy.kind, fmt::format("{:13.1f} GB/s", std::stod(copy.text))}
                                  : copy);
    }
    for (std::size_t k = 0; k < shapes_.size(); ++k) {
      if (!is_timed || section.checks[k].kind != Kind::answered) {
        print_outcome(shapes_[k].name, section.checks[k]);
        continue;
      }
      Outcome speed = time([&] { return shapes_[k].compile(target, timed_elements(target))(); });
      if (speed.kind == Kind::answered) {
        const std::string share =
            copy.kind != Kind::answered
                ? ""
                : fmt::format("  {:.2f} of the copy", std::stod(speed.text) / std::stod(copy.text));
        speed.text = fmt::format("{:6.1f} GB/s{}", std::stod(speed.text), share);
      }
      print_outcome(shapes_[k].name, speed, "right  ");
    }
  }

  static constexpr std::string_view absent = "none: ";

  std::vector<Shape> shapes_;
  Limits limits_;
  bool timed_;
  int failures_ = 0;
  int left_out_ = 0;
};

}  // namespace

int examine(int argc, char** argv, std::vector<Shape> shapes) {
  std::vector<std::string> names;
  std::string target;
  double seconds = 55;
  double limit = 20;
  bool timed = true;
  bool gpus_only = false;
  CLI::App app("Tells whether kiln works on this machine, and how fast. Put its output in a bug report.");
  app.add_option("shapes", names, "Only the shapes whose names start like this, such as fold or map/flat");
  app.add_option("--target", target, "Only this target")->check(CLI::IsMember({"cpu", "cuda"}));
  app.add_option("--seconds", seconds, "The time for everything")->check(CLI::Range(1, 86400))->capture_default_str();
  app.add_option("--limit", limit, "The seconds for any one step")->check(CLI::Range(1, 86400))->capture_default_str();
  app.add_flag("!--no-timing", timed, "Only compare with the interpreter");
  app.add_flag("--list-gpus", gpus_only, "Only list the GPUs, and fail if kiln finds none");
  app.set_version_flag("--version", KILN_VERSION_TEXT);
  CLI11_PARSE(app, argc, argv);

  for (const std::string& name : names) {
    if (std::ranges::any_of(shapes, [&](const Shape& shape) { return shape.name.starts_with(name); })) continue;
    fmt::print(stderr, "No shape's name starts with \"{}\". They are:\n", name);
    for (const Shape& shape : shapes) fmt::print(stderr, "  {}\n", shape.name);
    return EXIT_FAILURE;
  }
  std::erase_if(shapes, [&](const Shape& shape) {
    return !names.empty() &&
           std::ranges::none_of(names, [&](const auto& name) { return shape.name.starts_with(name); });
  });
  const Limits limits = {Seconds(limit), Clock::now() + std::chrono::duration_cast<Clock::duration>(Seconds(seconds))};
  try {
    if (gpus_only) {
      const Outcome gpus = run_isolated(describe_gpus, limits);
      fmt::print("{}\n", gpus.text);
      return gpus.kind == Kind::answered ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    std::optional<Target> only;
    if (!target.empty()) only = target == "cuda" ? Target::cuda : Target::cpu;
    return Examination(std::move(shapes), limits, timed).run(only) ? EXIT_SUCCESS : EXIT_FAILURE;
  } catch (const std::system_error& error) {
    fmt::print(stderr, "kiln-doctor: {}\n", error.what());
    return EXIT_FAILURE;
  }
}

}  // namespace kiln::doctor
