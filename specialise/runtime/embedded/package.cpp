#include "specialise/runtime/embedded/package.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <cstring>
#include <tuple>
#include <type_traits>

#include <kiln/detail/embedding.hpp>
#include <kiln/error.hpp>

#include "specialise/runtime/library.hpp"

namespace kiln::runtime {
namespace {

// The members of each record. A binding must name them all, so a new member cannot be left out unnoticed. Whoever
// changes one of these also raises `detail::embedding_format`.
#define KILN_MEMBERS(Record, ...) \
  auto members(Record& record) {  \
    auto& [__VA_ARGS__] = record; \
    return std::tie(__VA_ARGS__); \
  }

// NOLINTBEGIN(bugprone-macro-parentheses)
KILN_MEMBERS(ir::Field, type, offset)
KILN_MEMBERS(ir::Port, rank, stride, fields)
KILN_MEMBERS(ir::Signature, parameters, results)
KILN_MEMBERS(ir::Site, kind, message, file, line)
KILN_MEMBERS(Cell, value, memory)
KILN_MEMBERS(step::Compute, op, operand_type, result_type, result, operands)
KILN_MEMBERS(step::Copy, to, from)
KILN_MEMBERS(step::Fetch, cell, type)
KILN_MEMBERS(step::Raise, site, details)
KILN_MEMBERS(step::Allocate, slot, count, element_bytes, zeroed)
KILN_MEMBERS(step::AllocateResult, port, extents, exact)
KILN_MEMBERS(step::Share, to, from)
KILN_MEMBERS(step::Release, slot)
KILN_MEMBERS(step::Launch, entry, arguments, blocks, threads, indirect)
KILN_MEMBERS(step::LibraryOperand, layout, memory, values)
KILN_MEMBERS(step::CallLibrary, library, arguments, results)
KILN_MEMBERS(step::Jump, target)
KILN_MEMBERS(step::JumpUnless, condition, target)
KILN_MEMBERS(ParameterBinding, sizes, extents, memory, fields)
KILN_MEMBERS(ResultBinding, sizes, extents, memory, fields, may_replace)
KILN_MEMBERS(Entry, symbol, origin)
KILN_MEMBERS(Plan, signature, parameters, results, registers, slot_count, workers, literals, literal_bytes, steps,
             entries, sites, kernel_count, check_count, scratch_bytes, scratch_varies, stored)
KILN_MEMBERS(PackedImage, level, is_ptx, bytes)
KILN_MEMBERS(PackedBuild, variant, plan, source, images)
KILN_MEMBERS(Package, name, cpu, cuda, nvrtc_version)
// NOLINTEND(bugprone-macro-parentheses)

#undef KILN_MEMBERS

/// Makes the variant hold its alternative at `index`, unless it already does.
template <class... Alternatives>
void choose(std::variant<Alternatives...>& variant, std::size_t index) {
  if (variant.index() == index) return;
  std::size_t position = 0;
  ((position++ == index ? void(variant = Alternatives{}) : void()), ...);
}

/// Passes the bytes of each number in `value` to `move(address, size)`, which either stores them or fills them in.
template <class T, class Move>
void transfer(T& value, const Move& move) {
  if constexpr (std::is_scalar_v<T>) {
    move(&value, sizeof(T));
  } else if constexpr (requires { value.valueless_by_exception(); }) {
    std::size_t index = value.index();
    transfer(index, move);
    choose(value, index);
    std::visit([&](auto& alternative) { transfer(alternative, move); }, value);
  } else if constexpr (requires { value.data(); }) {
    if constexpr (requires { value.resize(0); }) {
      std::size_t size = value.size();
      transfer(size, move);
      value.resize(size);
    }
    if constexpr (std::is_scalar_v<typename T::value_type>) {
      if (!value.empty()) move(value.data(), value.size() * sizeof(value[0]));
    } else {
      for (auto& item : value) transfer(item, move);
    }
  } else if constexpr (std::is_same_v<T, std::shared_ptr<Library>>) {
    std::string routine = value ? value->name() : "";  // A package calls none but those of BLAS.
    transfer(routine, move);
    value = find_library(routine, nullptr);
  } else if constexpr (!std::is_empty_v<T>) {
    std::apply([&](auto&... member) { (transfer(member, move), ...); }, members(value));
  }
}

std::string version_line() { return fmt::format("kiln's format {}", detail::embedding_format); }

std::string checksum_line(std::string_view body) {
  return fmt::format("{:016x}", XXH3_64bits(body.data(), body.size()));
}

std::string_view take_line(std::string_view& bytes) {
  const std::string_view line = bytes.substr(0, bytes.find('\n'));
  bytes.remove_prefix(std::min(line.size() + 1, bytes.size()));
  return line;
}

}  // namespace

std::vector<Library*> libraries_of(const Plan& plan) {
  std::vector<Library*> libraries;
  for (const Step& step : plan.steps) {
    if (const auto* call = std::get_if<step::CallLibrary>(&step)) libraries.push_back(call->library.get());
  }
  return libraries;
}

std::string pack(Package package) {
  std::string body;
  transfer(package, [&](const void* data, std::size_t size) { body.append(static_cast<const char*>(data), size); });
  return fmt::format("{}\n{}\n{}", version_line(), checksum_line(body), body);
}

Package unpack(std::string_view bytes) {
  if (const std::string_view version = take_line(bytes); version != version_line()) {
    throw Error(fmt::format("this kernel was generated in {:.40}, but the runtime reads {}: run the generator again",
                            version, version_line()));
  }
  if (const std::string_view checksum = take_line(bytes); checksum != checksum_line(bytes)) {
    throw Error("this kernel's generated source was changed or damaged: run the generator again");
  }
  Package package;
  transfer(package, [&](void* data, std::size_t size) {
    if (size > bytes.size()) throw InternalError("an embedded kernel's package ends early");
    std::memcpy(data, bytes.data(), size);
    bytes.remove_prefix(size);
  });
  return package;
}

}  // namespace kiln::runtime
