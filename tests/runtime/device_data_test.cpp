// Data that stays on the device: the same program on every target.
#include "tests/runtime/fixtures.hpp"
#include "tests/runtime/programs.hpp"

namespace kiln::test {
namespace {

BOOST_AUTO_TEST_SUITE(device_data)

BOOST_AUTO_TEST_CASE(makes_the_round_trip) {
  with_each_target([](Target) {
    Matrix<int> matrix({2, 3}, counting<int>(6));
    const DeviceArray<int, 2> there = to_device(matrix);
    matrix[0] = 99;
    BOOST_TEST(to_host(there) == Matrix<int>({2, 3}, counting<int>(6)));
    BOOST_TEST(to_host(to_device(2.5)) == 2.5);
    BOOST_TEST(to_host(to_device(std::vector<int>())).size() == 0);
    BOOST_TEST(to_host(DeviceArray<int, 1>({2})) == vector_of({0, 0}));
    BOOST_TEST(to_host(DeviceArray<int, 1>()).size() == 0);
    const auto [vector, scalar] = to_host(to_device(std::pair(std::vector<bool>{true}, 3)));
    BOOST_TEST(vector == vector_of({true}));
    BOOST_TEST(scalar == 3);
  });
}

BOOST_AUTO_TEST_CASE(long_arrays_make_it_in_pieces) {
  const std::vector<int> values = counting<int>(9'000'001);
  BOOST_TEST(std::ranges::equal(to_host(to_device(values, Target::cuda)), values));
}

BOOST_AUTO_TEST_CASE(results_follow_any_argument) {
  with_each_target([](Target) {
    const std::vector xs = {1, 2};
    const DeviceArray<int, 1> result = run(axpy, 10, to_device(xs), xs);
    BOOST_TEST(to_host(result) == vector_of({11, 22}));
    BOOST_TEST(to_host(run(axpy, to_device(2), xs, xs)) == vector_of({3, 6}));
    BOOST_TEST(run(total, result) == 33);
    std::vector<int> back(2);
    compile(axpy).into(back, 1, result, result);
    BOOST_TEST((back == std::vector{22, 44}));
    compile(axpy).into(result, 1, xs, xs);
    BOOST_TEST(to_host(result) == vector_of({2, 4}));
    BOOST_TEST(run(total, DeviceArray<int, 1>()) == 0);
  });
}

BOOST_AUTO_TEST_CASE(scalars_stay_there) {
  const auto exchange = [](Code<int> a, Code<int> b) { return std::pair(b, a); };
  with_each_target([&](Target) {
    const auto xs = to_device(std::vector{1, 2, 3});
    const DeviceArray<int, 0> six;
    compile(total).into(six, xs);
    BOOST_TEST(to_host(run(axpy, six, xs, xs)) == vector_of({7, 14, 21}));
    BOOST_TEST(to_host(run(rotations, xs, to_device(Index{1}))) == vector_of({2, 3, 1}));

    const auto other = to_device(5);
    compile(exchange).into(std::tie(six, other), six, other);
    BOOST_TEST(to_host(six) == 5);
    BOOST_TEST(to_host(other) == 6);
    const DeviceArray<std::pair<int, int>, 0> both;
    compile(exchange).into(both, 1, other);
    BOOST_TEST((to_host(both) == std::pair(6, 1)));
  });
}

BOOST_AUTO_TEST_CASE(a_view_need_not_be_aligned) {
  with_each_target([](Target) {
    const auto xs = to_device(counting<int>(1002));
    const auto tail = device_view(xs.data() + 1, 1001);
    BOOST_TEST(specialise(total, {1001})(tail) == 1001 * 1002 / 2);
    compile(axpy).into(tail, 1, tail, device_view(xs.data(), 1001));
    const Vector<int> result = to_host(xs);
    BOOST_TEST(result[0] == 0);
    BOOST_TEST(result[1] == 1);
    BOOST_TEST(result[1001] == 2001);
    BOOST_TEST(to_host(device_view(xs.data() + 2)) == 3);
  });
}

BOOST_AUTO_TEST_CASE(a_fault_waits_in_the_results) {
  with_each_target([](Target) {
    const auto xs = to_device(std::vector{10, 20});
    const auto sound = run(look_up, xs, std::vector{1, 0});
    const auto spoiled = run(look_up, sound, std::vector{0, 5});
    const auto derived = run(axpy, 1, sound, spoiled);
    BOOST_CHECK_EXCEPTION(to_host(derived), EvaluationError, says({"programs.hpp", "5"}));
    BOOST_CHECK_THROW(spoiled.wait(), EvaluationError);
    BOOST_CHECK_THROW(run(total, derived), EvaluationError);
    BOOST_CHECK_THROW(run(positives, derived).wait(), EvaluationError);
    BOOST_CHECK_THROW(to_host(to_device(derived)), EvaluationError);
    BOOST_CHECK_THROW(to_host(device_view(derived.data() + 1, 1)), EvaluationError);
    BOOST_TEST(to_host(sound) == vector_of({20, 10}));

    // Only a write to all of an array mends it.
    compile(axpy).into(device_view(spoiled.data(), 1), 1, std::vector{1}, std::vector{1});
    BOOST_CHECK_THROW(spoiled.wait(), EvaluationError);
    compile(axpy).into(spoiled, 1, xs, xs);
    BOOST_TEST(to_host(spoiled) == vector_of({20, 40}));
  });
}

BOOST_AUTO_TEST_CASE(a_long_chain_keeps_its_first_fault) {
  with_each_target([](Target) {
    const auto kernel = compile(look_up);
    const auto indices = to_device(std::vector{1, 0});
    auto xs = kernel(indices, std::vector{0, 9});
    for (int step = 0; step < 600; ++step) xs = kernel(xs, indices);
    BOOST_CHECK_EXCEPTION(xs.wait(), EvaluationError, says({"9"}));
  });
}

BOOST_AUTO_TEST_CASE(streams_wait_for_what_they_need) {
  with_each_target([](Target) {
    const Stream first;
    const Stream second;
    const auto kernel = compile(axpy);
    const auto xs = to_device(std::vector{1, 2}, first);
    const auto doubled = kernel.on(second)(1, xs, xs);
    kernel.on(first).into(xs, 9, xs, xs);  // Only after `second` has read it.
    BOOST_TEST(to_host(xs) == vector_of({10, 20}));
    BOOST_TEST(to_host(kernel(1, doubled, xs)) == vector_of({12, 24}));
  });
}

BOOST_AUTO_TEST_CASE(freed_memory_is_not_reused_under_another_stream) {
  const Stream first(Target::cuda);
  const Stream second(Target::cuda);
  trim_memory();
  const auto pending =
      compile(axpy, {Target::cuda}).on(first)(1, to_device(std::vector{1, 2}, first), std::vector{0, 0});
  const auto later = to_device(std::pair(std::vector{7, 7}, std::vector{8, 8}), second);
  second.wait();
  BOOST_TEST(to_host(pending) == vector_of({1, 2}));
}

BOOST_AUTO_TEST_CASE(data_crosses_between_targets) {
  for (const auto& [home, away] : {std::pair(Target::cpu, Target::cuda), std::pair(Target::cuda, Target::cpu)}) {
    const auto xs = to_device(std::vector{1, 2}, home);
    const auto scalar = to_device(3, home);
    const auto kernel = compile(axpy, {away}).on(Stream(home));
    BOOST_TEST(to_host(kernel(scalar, xs, xs)) == vector_of({4, 8}));
    kernel.into(xs, 1, xs, xs);
    compile(total, {away}).into(scalar, xs);
    BOOST_TEST(to_host(scalar) == 6);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
