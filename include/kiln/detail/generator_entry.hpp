// What a manifest gives the generator's library.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <kiln/detail/type_info.hpp>
#include <kiln/schedule.hpp>

namespace kiln::ir {
struct Program;
}

namespace kiln::detail {

[[noreturn]] void refuse_manifest(const char* sentence);

/// In a constant expression a failure is a compile error, which quotes the sentence.
constexpr void require(bool holds, const char* sentence) {
  if (!holds) refuse_manifest(sentence);
}

struct EntrySettings {
  bool checks = true;
  bool fast_math = false;
  Schedule schedule = {};
};

/// An entry without its type.
struct ErasedEntry {
  std::string_view name;
  const TypeInfo* result = nullptr;
  std::span<const TypeInfo* const> parameters;
  std::string members;                           ///< Of the structs in those, as `StructMembers` writes them.
  std::vector<std::span<const Index>> variants;  ///< Each has the extents of all array parameters, end to end.
  EntrySettings settings;
  std::function<std::shared_ptr<const ir::Program>()> trace;
};

/// The generator's `main`.
int run_generator(int argc, char** argv, std::string_view name, std::span<const ErasedEntry> entries);

}  // namespace kiln::detail
