#include "tests/language/everywhere.hpp"

#include <filesystem>

namespace kiln::test {

boost::test_tools::assertion_result mentions(const std::string& message, std::string_view words) {
  boost::test_tools::assertion_result result(message.find(words) != std::string::npos);
  result.message() << "expected \"" << words << "\" in: " << message;
  return result;
}

std::string place(int lines_below, trace::Location where) {
  const int line = static_cast<int>(where.line) + lines_below;
  return std::filesystem::path(where.file).filename().string() + ":" + std::to_string(line) + ": ";
}

void for_each_kernel(bool also_specialised, const std::function<void(Target, bool)>& check) {
  for_each(all_targets, [&](const Options& options) {
    for (const bool specialised : {false, true}) {
      if (specialised && !also_specialised) continue;
      BOOST_TEST_CONTEXT((specialised ? "specialised" : "for all sizes")) {
        try {
          check(options.target, specialised);
        } catch (const Error& error) {
          BOOST_ERROR(error.what());
        }
      }
    }
  });
}

}  // namespace kiln::test
