// Compiling kernels during the build. A manifest lists them, and `KILN_GENERATOR` makes it a program that writes them
// out as C++:
//
//   constexpr auto kernels = kiln::manifest("mylib", kiln::entry("dot", dot), kiln::entry("blur", blur, {{1080,
//   1920}})); KILN_GENERATOR(kernels)
#pragma once

#include <array>
#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/unpack.hpp>
#include <cstddef>
#include <initializer_list>
#include <string_view>
#include <vector>

#include <kiln/detail/generator_entry.hpp>
#include <kiln/detail/names.hpp>
#include <kiln/detail/struct_members.hpp>
#include <kiln/kiln.hpp>

namespace kiln {

namespace detail {

template <class Traced>
struct EntrySignature;

template <class R, class... Parameters>
struct EntrySignature<Program<R(Parameters...)>> {
  using type = R(Parameters...);

  static constexpr const TypeInfo* result = type_info_of<R>;
  static constexpr std::array<const TypeInfo*, sizeof...(Parameters)> parameters = {type_info_of<Parameters>...};

  /// Calls `f` with the rank of each array parameter.
  template <class F>
  static constexpr void for_each_rank([[maybe_unused]] F f) {
    (for_each_port<Parameters>([&]<class P>(std::type_identity<P>) {
       if (rank_of<P> > 0) f(static_cast<std::size_t>(rank_of<P>));
     }),
     ...);
  }

  static constexpr std::size_t extent_count() {
    std::size_t count = 0;
    for_each_rank([&](std::size_t rank) { count += rank; });
    return count;
  }
};

}  // namespace detail

/// A named function, and the sizes that it is compiled for.
template <class F, std::size_t VariantCount>
struct Entry {
  using Signature = detail::EntrySignature<decltype(kiln::reify(std::declval<const F&>()))>;
  using signature = typename Signature::type;

  /// The extents of all array parameters, end to end.
  using FlatSizes = std::array<Index, Signature::extent_count()>;

  /// Adds a variant for these sizes, given as to `specialise`. A call takes the first variant that fits.
  [[nodiscard]] constexpr auto also(std::initializer_list<Extents> sizes) const {
    FlatSizes flat = {};
    std::size_t filled = 0;
    const Extents* next = sizes.begin();
    constexpr const char* wrong_count =
        "kiln: the sizes must have one entry for each array parameter, as in {{m, n}, n}";
    Signature::for_each_rank([&](std::size_t rank) {
      detail::require(next != sizes.end(), wrong_count);
      detail::require(next->values().size() == rank,
                      "kiln: these sizes have the wrong rank; give each array one extent an axis, as in {{m, n}, n}");
      for (const Index extent : (next++)->values()) {
        detail::require(extent >= 0 || extent == dynamic, "kiln: an extent must be 0 or more, or kiln::dynamic");
        flat[filled++] = extent;
      }
    });
    detail::require(next == sizes.end(), wrong_count);
    return adding(flat);
  }

  /// Adds a variant for all sizes that the earlier ones leave.
  [[nodiscard]] constexpr auto or_any_size() const {
    FlatSizes flat = {};
    flat.fill(dynamic);
    return adding(flat);
  }

  /// As `Options::checks = false`.
  [[nodiscard]] constexpr Entry without_checks() const {
    return {name, function, variants, {false, settings.fast_math, settings.schedule}};
  }

  /// As `Options::fast_math = true`.
  [[nodiscard]] constexpr Entry with_fast_math() const {
    return {name, function, variants, {settings.checks, true, settings.schedule}};
  }

  /// As `Options::schedule`.
  [[nodiscard]] constexpr Entry with_schedule(const Schedule& schedule) const {
    return {name, function, variants, {settings.checks, settings.fast_math, schedule}};
  }

  [[nodiscard]] detail::ErasedEntry erased() const {
    const auto trace = [this] { return kiln::reify(function).ir(); };
    return {name,
            Signature::result,
            Signature::parameters,
            detail::StructMembers::of(std::type_identity<signature>{}),
            {variants.begin(), variants.end()},
            settings,
            trace};
  }

  std::string_view name;
  F function;
  std::array<FlatSizes, VariantCount> variants = {};
  detail::EntrySettings settings = {};

 private:
  [[nodiscard]] constexpr Entry<F, VariantCount + 1> adding(const FlatSizes& sizes) const {
    Entry<F, VariantCount + 1> result{name, function, {}, settings};
    auto next = result.variants.begin();
    for (const FlatSizes& earlier : variants) {
      bool differs = false;
      for (std::size_t k = 0; k != sizes.size(); ++k) differs |= earlier[k] != dynamic && earlier[k] != sizes[k];
      detail::require(differs, "kiln: an earlier variant already takes these sizes; list fixed sizes first, once each");
      *next++ = earlier;
    }
    *next = sizes;
    return result;
  }
};

namespace detail {

template <class F>
constexpr Entry<F, 0> named(std::string_view name, F function) {
  require(is_usable_name(name),
          "kiln: an entry's name must be an identifier: a letter, then letters, digits or _, and not a keyword");
  return {name, function};
}

}  // namespace detail

/// An entry for all sizes.
template <class F>
constexpr auto entry(std::string_view name, F function) {
  return detail::named(name, function).or_any_size();
}

/// An entry for these sizes, given as to `specialise`.
template <class F>
constexpr auto entry(std::string_view name, F function, std::initializer_list<Extents> sizes) {
  return detail::named(name, function).also(sizes);
}

template <class... Entries>
struct Manifest {
  std::string_view name;
  boost::hana::basic_tuple<Entries...> entries;

  /// What `KILN_GENERATOR` makes of `main`.
  int generate(int argc, char** argv) const {
    return boost::hana::unpack(entries, [&](const Entries&... each) {
      return detail::run_generator(argc, argv, name, std::vector<detail::ErasedEntry>{each.erased()...});
    });
  }
};

/// `name` is the namespace of the generated C++, and the prefix of the generated C.
template <class... Entries>
constexpr Manifest<Entries...> manifest(std::string_view name, Entries... entries) {
  detail::require(
      detail::is_usable_name(name) && name != "std" && name != "kiln" && name != "main",
      "kiln: a manifest's name must be an identifier: a letter, then letters, digits or _, and not a keyword");
  const std::array<std::string_view, sizeof...(Entries)> names = {entries.name...};
  for (auto later = names.begin(); later != names.end(); ++later) {
    for (auto earlier = names.begin(); earlier != later; ++earlier) {
      detail::require(*earlier != *later,
                      "kiln: an entry's name is repeated; rename one, or give one entry several sizes with .also()");
    }
  }
  return {name, boost::hana::make_basic_tuple(entries...)};
}

}  // namespace kiln

/// Defines `main` for the generator of a manifest, which must be a constant expression.
#define KILN_GENERATOR(...)                            \
  int main(int argc, char** argv) {                    \
    static constexpr auto kiln_manifest = __VA_ARGS__; \
    return kiln_manifest.generate(argc, argv);         \
  }
