#include "tests/simt/fiber.hpp"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif
#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#endif

namespace kiln::simt {

namespace context = boost::context::detail;

void Fiber::start(std::span<std::byte> stack, void (*body)()) {
#ifdef __SANITIZE_ADDRESS__
  __asan_unpoison_memory_region(stack.data(), stack.size());
#endif
#ifdef __SANITIZE_THREAD__
  if (sanitizer_fiber_ != nullptr) __tsan_destroy_fiber(sanitizer_fiber_);
  sanitizer_fiber_ = __tsan_create_fiber(0);
#endif
  stack_ = stack;
  body_ = body;
  other_side_ = context::make_fcontext(stack.data() + stack.size(), stack.size(), enter);
}

void Fiber::resume() {
  context::fcontext_t fiber = other_side_;
#ifdef __SANITIZE_ADDRESS__
  void* fake_stack = nullptr;
  __sanitizer_start_switch_fiber(&fake_stack, stack_.data(), stack_.size());
#endif
#ifdef __SANITIZE_THREAD__
  sanitizer_caller_ = __tsan_get_current_fiber();
  __tsan_switch_to_fiber(sanitizer_fiber_, 0);
#endif
  other_side_ = context::jump_fcontext(fiber, this).fctx;
#ifdef __SANITIZE_ADDRESS__
  __sanitizer_finish_switch_fiber(fake_stack, nullptr, nullptr);
#endif
}

void Fiber::suspend() {
  context::fcontext_t caller = other_side_;
#ifdef __SANITIZE_ADDRESS__
  __sanitizer_start_switch_fiber(&sanitizer_fiber_, caller_stack_, caller_stack_bytes_);
#endif
#ifdef __SANITIZE_THREAD__
  __tsan_switch_to_fiber(sanitizer_caller_, 0);
#endif
  arrive(context::jump_fcontext(caller, nullptr));
}

void Fiber::arrive(context::transfer_t from) {
#ifdef __SANITIZE_ADDRESS__
  __sanitizer_finish_switch_fiber(sanitizer_fiber_, &caller_stack_, &caller_stack_bytes_);
#endif
  other_side_ = from.fctx;
}

void Fiber::enter(context::transfer_t from) {
  auto* fiber = static_cast<Fiber*>(from.data);
  fiber->arrive(from);
  fiber->body_();
}

}  // namespace kiln::simt
