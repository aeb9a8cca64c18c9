// Array functions from outside kiln, such as cuFFT's.
#pragma once

#include <optional>

#include <kiln/detail/library_hooks.hpp>
#include <kiln/detail/trace_library.hpp>
#include <kiln/program.hpp>

namespace kiln {

namespace detail {

/// The ranks of all arrays in `R` together, or 0 if a part of it is not an array.
template <class R>
constexpr std::size_t total_rank() {
  std::size_t axes = 0;
  for (const ir::Port& port : ports_of<R>()) {
    if (port.rank == 0) return 0;
    axes += static_cast<std::size_t>(port.rank);
  }
  return axes;
}

template <class R>
struct ResultShapes {
  template <Liftable X>
  ResultShapes(const X& shapes, Location at = here()) : staged(erased(shapes, at)), where(at) {
    static_assert(total_rank<R>() > 0, "kiln: a library's results must be arrays; give a scalar as a vector of one");
    static_assert(field_count<Lifted<X>>() == total_rank<R>(),
                  "kiln: wrong rank; give library_call a shape for each result, as a tuple if there are several");
  }

  Staged staged;
  Location where;
};

}  // namespace detail

template <class Signature>
class Library;

/// A function whose results are an array, or a pair or tuple of arrays. Copies share their state on each device.
template <class R, class... Parameters>
class Library<R(Parameters...)> {
 public:
  struct Definition {
    std::string name;
    /// Runs once for each device, when a kernel that calls the library is first made for it. Throws
    /// `LibraryUnavailable` where the library cannot be used.
    std::function<void*(LibraryDevice)> init = {};
    /// Runs once for each successful `init`, when the last copy of the library, and of what calls it, is gone.
    std::function<void(void* state)> deinit = {};
    /// Never runs twice at once for one device.
    std::function<void(const LibraryLaunch&)> launch = {};
    /// Stands in wherever the library cannot be used, in the interpreter and in build-time kernels.
    std::optional<Program<R(Parameters...)>> fallback = {};
  };

  explicit Library(Definition definition)
      : name_(definition.name),
        shared_(detail::make_library(name_, detail::signature_of<R, Parameters...>(),
                                     {definition.init, definition.deinit, definition.launch})),
        fallback_(std::move(definition.fallback)) {}

  [[nodiscard]] const std::string& name() const { return name_; }

  template <class... Arguments>
  Code<R> call(const detail::ResultShapes<R>& shapes, const Arguments&... arguments) const {
    static_assert(sizeof...(Arguments) == sizeof...(Parameters),
                  "kiln: the library takes another number of arguments; give one for each of its parameters");
    return Code<R>(trace::call_library(name_, shared_, detail::signature_of<R, Parameters...>(),
                                       fallback_ ? fallback_->ir().get() : nullptr, shapes.staged,
                                       {detail::stage<Parameters>(arguments, shapes.where)...}, shapes.where));
  }

 private:
  std::string name_;
  std::shared_ptr<runtime::Library> shared_;
  std::optional<Program<R(Parameters...)>> fallback_;
};

/// `result_shapes` is a count or a `shape(...)`, or a tuple with one of these for each result.
template <class R, class... Parameters, class... Arguments>
Code<R> library_call(const Library<R(Parameters...)>& library,
                     const std::type_identity_t<detail::ResultShapes<R>>& result_shapes,
                     const Arguments&... arguments) {
  return library.call(result_shapes, arguments...);
}

}  // namespace kiln
