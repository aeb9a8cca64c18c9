#include "specialise/runtime/embedded/package.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <boost/hana/adapt_struct.hpp>
#include <boost/hana/unpack.hpp>
#include <cstring>
#include <type_traits>

#include <kiln/detail/embedding.hpp>
#include <kiln/error.hpp>

#include "specialise/runtime/libraries/library.hpp"

// The members of each record. Whoever changes one of these also raises `detail::embedding_format`.
BOOST_HANA_ADAPT_STRUCT(kiln::ir::Field, type, offset);
BOOST_HANA_ADAPT_STRUCT(kiln::ir::Port, rank, stride, fields);
BOOST_HANA_ADAPT_STRUCT(kiln::ir::Signature, parameters, results);
BOOST_HANA_ADAPT_STRUCT(kiln::ir::Shown, rank, fields);
BOOST_HANA_ADAPT_STRUCT(kiln::ir::Site, kind, message, file, line, remedy, shown);
BOOST_HANA_ADAPT_STRUCT(kiln::runtime::Cell, value, memory);
BOOST_HANA_ADAPT_STRUCT(kiln::runtime::Gate, marker, condition, step);
BOOST_HANA_ADAPT_STRUCT(kiln::runtime::step::Compute, op, operand_type, result_type, result, operands);
BOOST_HANA_ADAPT_STRUCT(kiln::runtime::step::Copy, to, from);
BOOST_HANA_ADAPT_STRUCT(kiln::runtime::step::Fetch, cell, type);
BOOST_HANA_ADAPT_STRUCT(kiln::runtime::step::Raise, site, details);
BOOST_HANA_ADAPT_STRUCT(kiln::runtime::step::Allocate, slot, count, element_bytes, zeroed);
BOOST_HANA_ADAPT_STRUCT(kiln::runtime::step::AllocateResult, port, extents, exact);
BOOST_HANA_ADAPT_STRUCT(kiln::runtime::step::Lend, to, result);
BOOST_HANA_ADAPT_STRUCT(kiln::runtime::step::Reuse, otherwise, old);
BOOST_HANA_ADAPT_STRUCT(kiln::runtime::step::Differ, result, first, second);
BOOST_HANA_ADAPT_STRUCT(kiln::runtime::step::Print, site, earlier, details);
BOOST_HANA_ADAPT_STRUCT(kiln::runtime::step::Share, to, from);
BOOST_HANA_ADAPT_STRUCT(kiln::runtime::step::Release, slot);
BOOST_HANA_ADAPT_STRUCT(kiln::runtime::step::Launch, entry, arguments, blocks, threads, indirect);
BOOST_HANA_ADAPT_STRUCT(kiln::runtime::step::LibraryOperand, layout, memory, values);
BOOST_HANA_ADAPT_STRUCT(kiln::runtime::step::CallLibrary, library, arguments, results);
BOOST_HANA_ADAPT_STRUCT(kiln::runtime::step::RunAhead, condition, gate, steps, most_steps);
BOOST_HANA_ADAPT_STRUCT(kiln::runtime::step::Jump, target);
BOOST_HANA_ADAPT_STRUCT(kiln::runtime::step::JumpUnless, condition, target);
BOOST_HANA_ADAPT_STRUCT(kiln::runtime::ParameterBinding, sizes, extents, memory, fields);
BOOST_HANA_ADAPT_STRUCT(kiln::runtime::ResultBinding, sizes, extents, memory, fields, may_replace);
BOOST_HANA_ADAPT_STRUCT(kiln::runtime::Entry, symbol, origin);
BOOST_HANA_ADAPT_STRUCT(kiln::runtime::CompiledLoop, begin, end, entry);
BOOST_HANA_ADAPT_STRUCT(kiln::runtime::Plan, signature, parameters, results, registers, slot_count, workers, literals,
                        literal_bytes, steps, loops, entries, sites, kernel_count, check_count, scratch_bytes,
                        scratch_varies, stored, shapes, tuning);
BOOST_HANA_ADAPT_STRUCT(kiln::runtime::PackedImage, level, is_ptx, bytes);
BOOST_HANA_ADAPT_STRUCT(kiln::runtime::PackedBuild, variant, plan, source, images, device);
BOOST_HANA_ADAPT_STRUCT(kiln::runtime::Package, name, cpu, cuda, nvrtc_version);

namespace kiln::runtime {
namespace {

struct Anything {
  template <class T>
  operator T() const;
};

/// Whether a record has more members than these. It then takes one more initialiser.
template <class Record, class... Members>
constexpr bool has_more = requires { Record{std::declval<Members>()..., Anything{}}; };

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
    std::string routine = value ? value->name() : "";  // A package calls none but kiln's own.
    transfer(routine, move);
    value = built_in_library(routine);
  } else if constexpr (!std::is_empty_v<T>) {
    boost::hana::unpack(boost::hana::accessors<T>(), [&](const auto&... member) {
      static_assert(!has_more<T, std::remove_reference_t<decltype(boost::hana::second(member)(value))>...>,
                    "list each member above");
      (transfer(boost::hana::second(member)(value), move), ...);
    });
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
