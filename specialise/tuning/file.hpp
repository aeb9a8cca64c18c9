// Tuning files: JSON with a list of *entries*, each of which holds the choices for one function on one device.
// docs/tuning.md defines the format.
//
// Users keep these files, so every later kiln must open them. A new member that old readers may ignore needs no new
// version; any other change raises `format_version`, and adds a sample beside tests/tuning/version_1.json.
#pragma once

#include <string>
#include <vector>

#include <kiln/options.hpp>

#include "specialise/tuning/choices.hpp"
#include "staging/ir/program.hpp"

namespace kiln::tuning {

inline constexpr int format_version = 1;

/// What was tuned, and where. A file has one entry for each.
struct Subject {
  std::string function;  ///< As `function_hash` gives it.
  std::string target;
  std::string device;  ///< As `runtime::model_of` gives it.
  std::vector<std::vector<Index>> sizes;
  bool checks = true;
  bool fast_math = false;

  bool operator==(const Subject&) const = default;
};

/// A hash of a traced program, without its files and lines.
std::string function_hash(const ir::Program& program);

/// The target is `cpu` or `cuda`.
Subject subject_of(std::string function, std::vector<std::vector<Index>> sizes, const Options& options,
                   std::string device);

struct Entry {
  Subject subject;
  Choices choices;
  // These two are for people. They are written, and never read back.
  std::string source = {};
  double speedup = 1;
};

struct TuningFile {
  std::string name;  ///< For notes and errors.
  std::vector<Entry> entries;
};

/// Throws an `Error` that names the file and the cause if it is missing, damaged, or of a later version.
TuningFile read_tuning(const std::string& path);

/// Adds an entry, or replaces that of the same subject. Processes may do so at once. A file that cannot be read is left
/// as it is, with the error of `read_tuning`; one that is missing or empty is made.
void save_entry(const std::string& path, const Entry& entry);

}  // namespace kiln::tuning
