// A program's options, and its report of an error. CLI11 is slow to compile, so it stays behind this header.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "support/decimal_mark.hpp"

namespace examples {

/// A name with dashes is an option, and one without is a positional argument. A variable's value is its default.
class CommandLine {
 public:
  explicit CommandLine(const std::string& description);
  ~CommandLine();

  /// A file that must be given.
  void input(const std::string& name, std::string& path, const std::string& help);
  void optional_input(const std::string& name, std::string& path, const std::string& help);
  /// It is refused if it is one of the inputs, or its folder is missing.
  void output(const std::string& name, std::string& path, const std::string& help);

  void number(const std::string& name, int& value, int least, int most, const std::string& help);
  void number(const std::string& name, double& value, double least, double most, const std::string& help);
  void flag(const std::string& name, bool& value, const std::string& help);
  /// Words between commas.
  void list(const std::string& name, std::vector<std::string>& words, const std::string& help);
  /// The option `--decimal`, for a program that reads a CSV file.
  void decimal_mark(DecimalMark& mark);

  /// Fills in the variables, calls `work`, and gives the exit status. An exception becomes a message.
  int run(int argc, char** argv, const std::function<void()>& work);

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace examples
