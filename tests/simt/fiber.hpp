// The stacks on which a kernel's threads run.
#pragma once

#include <boost/context/detail/fcontext.hpp>
#include <cstddef>
#include <span>

namespace kiln::simt {

/// A coroutine that may be abandoned in mid-run, which a `boost::context::fiber` cannot be: modules have no tables to
/// unwind by. It tells the sanitizers of each switch.
class Fiber {
 public:
  Fiber() = default;
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  /// Forgets what it was running. The next `resume` calls `body`, which must not return.
  void start(std::span<std::byte> stack, void (*body)());

  void resume();

  /// Called on the fiber: goes back to `resume`'s caller.
  void suspend();

 private:
  static void enter(boost::context::detail::transfer_t from);
  void arrive(boost::context::detail::transfer_t from);

  boost::context::detail::fcontext_t other_side_ = nullptr;
  void (*body_)() = nullptr;
  std::span<std::byte> stack_;

  [[maybe_unused]] void* sanitizer_fiber_ = nullptr;
  [[maybe_unused]] void* sanitizer_caller_ = nullptr;
  [[maybe_unused]] const void* caller_stack_ = nullptr;
  [[maybe_unused]] std::size_t caller_stack_bytes_ = 0;
};

}  // namespace kiln::simt
