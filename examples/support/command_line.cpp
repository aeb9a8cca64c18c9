#include "support/command_line.hpp"

#include <fmt/format.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cmath>
#include <filesystem>

namespace examples {

struct CommandLine::Parser {
  /// Finds what would go wrong at the end before the work starts.
  void check_output(const std::filesystem::path& output) const {
    if (output.has_parent_path() && !is_directory(output.parent_path())) {
      throw std::runtime_error(fmt::format("there is no folder for {}", output.string()));
    }
    for (const std::string* input : inputs) {
      if (std::error_code missing; equivalent(output, *input, missing)) {
        throw std::runtime_error(fmt::format("the output would replace the input {}: name another", *input));
      }
    }
  }

  CLI::App app;
  std::vector<const std::string*> inputs;
  std::vector<const std::string*> outputs;
};

CommandLine::CommandLine(const std::string& description) : parser_(std::make_unique<Parser>()) {
  parser_->app.description(description);
  parser_->app.footer("KILN_TARGET=cuda, cpu or reference chooses where it runs.");
  parser_->app.get_formatter()->column_width(44);
}

CommandLine::~CommandLine() = default;

void CommandLine::input(const std::string& name, std::string& path, const std::string& help) {
  optional_input(name, path, help);
  parser_->app.get_option(name)->required();
}

void CommandLine::optional_input(const std::string& name, std::string& path, const std::string& help) {
  parser_->app.add_option(name, path, help)->check(CLI::ExistingFile, "")->type_name("");
  parser_->inputs.push_back(&path);
}

void CommandLine::output(const std::string& name, std::string& path, const std::string& help) {
  parser_->app.add_option(name, path, help)->capture_default_str()->type_name("PATH");
  parser_->outputs.push_back(&path);
}

void CommandLine::number(const std::string& name, int& value, int least, int most, const std::string& help) {
  parser_->app.add_option(name, value, help)->capture_default_str()->check(CLI::Range(least, most).description(""));
}

void CommandLine::number(const std::string& name, double& value, double least, double most, const std::string& help) {
  // CLI::Range would let a NaN pass, and print a bound of 1e-9 as 0.
  const auto check = [=](const std::string& text) {
    double given = NAN;
    const bool fits = CLI::detail::lexical_cast(text, given) && least <= given && given <= most;
    return fits ? std::string() : fmt::format("{} is not a number from {} to {}", text, least, most);
  };
  parser_->app.add_option(name, value, help)->capture_default_str()->check(check);
}

void CommandLine::flag(const std::string& name, bool& value, const std::string& help) {
  parser_->app.add_flag(name, value, help);
}

void CommandLine::list(const std::string& name, std::vector<std::string>& words, const std::string& help) {
  parser_->app.add_option(name, words, help)->delimiter(',')->allow_extra_args(false)->type_name("NAME,NAME");
}

void CommandLine::decimal_mark(DecimalMark& mark) {
  const auto set = [&mark](const std::string& name) { mark = decimal_mark_named(name); };
  parser_->app.add_option_function<std::string>("--decimal", set, decimal_mark_help)->type_name("point|comma");
}

int CommandLine::run(int argc, char** argv, const std::function<void()>& work) {
  try {
    parser_->app.parse(argc, argv);
    for (const std::string* output : parser_->outputs) parser_->check_output(*output);
    work();
    return 0;
  } catch (const CLI::ParseError& error) {
    return parser_->app.exit(error);
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}: {}\n", std::filesystem::path(argv[0]).filename().string(), error.what());
    return 1;
  }
}

}  // namespace examples
