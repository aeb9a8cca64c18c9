// Which calls skip the executor, and that those which may not are left untouched for it.
#include "specialise/runtime/compiled.hpp"
#include "specialise/runtime/devices.hpp"
#include "tests/runtime/fixtures.hpp"
#include "tests/runtime/programs.hpp"

namespace kiln::test {
namespace {

/// Like `kernel.into`, but through the shortcut or not at all.
template <class Signature, class Output, class... Arguments>
bool by_shortcut(const Kernel<Signature>& kernel, Output& output, const Arguments&... arguments) {
  const auto& compiled = dynamic_cast<const runtime::Compiled&>(*kernel.erased().executable);
  const std::optional<runtime::Shortcut> shortcut = runtime::Shortcut::of(compiled.plan());
  const std::array inputs = {detail::Marshal::operand(arguments)...};
  const std::array outputs = {detail::Marshal::operand(output)};
  return shortcut &&
         shortcut->call(compiled.load_on(runtime::host()), {inputs, outputs}, runtime::host().default_queue());
}

BOOST_AUTO_TEST_SUITE(shortcut)

BOOST_AUTO_TEST_CASE(takes_a_map_or_a_fold) {
  const auto xs = vector_of({1, 2, 3});
  for (const auto& kernel : {compile(axpy, on_cpu), specialise(axpy, {3, 3}, on_cpu)}) {
    auto ys = vector_of({10, 20, 30});
    BOOST_TEST(by_shortcut(kernel, ys, 2, xs, ys));
    BOOST_TEST(ys == vector_of({12, 24, 36}));
  }
  int result = 0;
  BOOST_TEST(by_shortcut(compile(total, on_cpu), result, xs));
  BOOST_TEST(result == 6);
}

BOOST_AUTO_TEST_CASE(declines_before_it_writes) {
  auto memory = vector_of({1, 2, 3, 4});
  const auto front = view(memory.data(), 3);
  const auto back = view(memory.data() + 1, 3);
  const auto other = vector_of({5, 6, 7});
  const auto longer = vector_of({5, 6, 7, 8});
  for (const auto& kernel : {compile(axpy, on_cpu), specialise(axpy, {3, 3}, on_cpu)}) {
    BOOST_TEST(!by_shortcut(kernel, back, 2, front, other));
    BOOST_TEST(!by_shortcut(kernel, back, 2, other, longer));
    BOOST_TEST(!by_shortcut(kernel, memory, 2, other, other));
  }
  BOOST_TEST(!by_shortcut(compile([](Ints xs) { return reverse(xs); }, on_cpu), front, front));
  BOOST_TEST(!by_shortcut(compile(look_up, on_cpu), front, other, vector_of({0, 1, 9})));
  BOOST_TEST(memory == vector_of({1, 2, 3, 4}));
}

BOOST_AUTO_TEST_CASE(leaves_an_array_with_a_fault_to_the_executor) {
  const Setting target("KILN_TARGET", "cpu");
  const auto sound = to_device(std::vector{5});
  const auto spoiled = compile(look_up)(sound, sound);
  const auto kernel = compile(axpy);
  DeviceArray<int, 1> output({1});
  kernel.into(output, 2, spoiled, sound);
  BOOST_CHECK_THROW(to_host(output), EvaluationError);
  kernel.into(output, 2, sound, sound);
  BOOST_TEST(to_host(output) == vector_of({15}));
  BOOST_TEST(by_shortcut(kernel, output, 2, sound, sound));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
