// Surroundings that a test sets up, and that go when it ends.
#pragma once

#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <cstdlib>
#include <filesystem>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include <kiln/array.hpp>

#include "tests/support/targets.hpp"

namespace kiln::test {

inline const Options on_cpu = {.target = Target::cpu};

/// Sets an environment variable, or unsets it.
class Setting {
 public:
  Setting(const char* name, const std::optional<std::string>& value) : name_(name) {
    if (const char* old = std::getenv(name)) before_ = old;
    put(value);
  }
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;
  ~Setting() { put(before_); }

 private:
  void put(const std::optional<std::string>& value) const {
    if (value) {
      setenv(name_, value->c_str(), 1);
    } else {
      unsetenv(name_);
    }
  }

  const char* name_;
  std::optional<std::string> before_;
};

/// An empty folder, with a name that a shell would trip over.
class Folder {
 public:
  Folder() {
    std::string pattern = std::filesystem::temp_directory_path() / "kiln 'test' $(x)\n-XXXXXX";
    path_ = mkdtemp(pattern.data());
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() { std::filesystem::remove_all(path_); }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  [[nodiscard]] std::vector<std::filesystem::path> files() const {
    std::vector<std::filesystem::path> found;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(path_)) {
      if (entry.is_regular_file()) found.push_back(entry.path());
    }
    return found;
  }

 private:
  std::filesystem::path path_;
};

/// Runs `body` with each target as the automatic one.
template <class F>
void with_each_target(F body) {
  for_each(all_targets, [&](const Options& options) {
    const Setting setting("KILN_TARGET", std::string(name_of(options.target)));
    body(options.target);
  });
}

/// For `BOOST_CHECK_EXCEPTION`: whether the message has all of these.
inline auto says(std::vector<std::string> parts) {
  return [parts = std::move(parts)](const std::exception& error) {
    const std::string message = error.what();
    BOOST_TEST_INFO(message);
    return std::ranges::all_of(parts, [&](const auto& part) { return message.find(part) != std::string::npos; });
  };
}

/// `first`, `first + 1` and so on.
template <class T>
std::vector<T> counting(std::size_t count, T first = 0) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

template <class T>
Vector<T> vector_of(std::initializer_list<T> values) {
  return Vector<T>({values.size()}, values);
}

}  // namespace kiln::test
