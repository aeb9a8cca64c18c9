// Running a staged function, or the `Program` that it was traced into.
#pragma once

#include <memory>

#include <kiln/detail/jit.hpp>
#include <kiln/kernel.hpp>
#include <kiln/program.hpp>

namespace kiln {

namespace detail {

/// The `Kernel` of a staged function or a `Program`.
template <class F>
using KernelOf = Kernel<SignatureOf<F>>;

template <class F>
std::shared_ptr<const ir::Program> trace_timed(F& f, ir::Location origin) {
  const TraceTimer timer(origin);
  return kiln::reify(f, origin).ir();
}

}  // namespace detail

/// Calls `f` in the reference interpreter, which is sequential and unoptimised, and needs no compiler or GPU.
template <class F, class... Arguments>
auto evaluate(F&& f, Arguments&&... arguments) {
  return detail::KernelOf<F>(detail::interpret(detail::trace_timed(f, {})))(arguments...);
}

/// A kernel with these sizes as constants in its code. A call with other sizes is a `ShapeError`.
template <class F>
auto specialise(F&& f, const Sizes& sizes, const Options& options = {}, ir::Location origin = ir::here()) {
  return detail::KernelOf<F>(detail::make_kernel(detail::trace_timed(f, origin), &sizes, options, origin));
}

/// A kernel for all sizes.
template <class F>
auto compile(F&& f, const Options& options = {}, ir::Location origin = ir::here()) {
  return detail::KernelOf<F>(detail::make_kernel(detail::trace_timed(f, origin), nullptr, options, origin));
}

/// Traces `f` anew, compiles it for all sizes unless that is in the cache, and calls it.
template <class F, class... Arguments>
auto run(F&& f, Arguments&&... arguments) {
  return kiln::compile(f, {}, {})(arguments...);
}

}  // namespace kiln
