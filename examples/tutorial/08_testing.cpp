// Lesson 8: testing your functions with Boost.Test. Link with -lboost_unit_test_framework.
#define BOOST_TEST_MODULE softmax
#ifndef BOOST_TEST_DYN_LINK
#define BOOST_TEST_DYN_LINK
#endif
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <vector>

#include <kiln/kiln.hpp>
#include <kiln/testing.hpp>

using kiln::Code, kiln::Vector;

Code<Vector<float>> softmax(Code<Vector<float>> xs) {
  const auto weights = exp(xs - maximum(xs));
  return weights / sum(weights);
}

// First hold the function to an answer that you know. The interpreter does so without waiting for a compiler.
BOOST_AUTO_TEST_CASE(gives_shares) {
  const Vector<float> shares = kiln::evaluate(softmax, std::vector{0.0F, std::log(3.0F)});
  BOOST_TEST(kiln::testing::agrees(shares, Vector<float>({2}, {0.25, 0.75}), 1e-6));
}

// Then one line holds each target of this machine to the interpreter. A failure names the target and the first element
// that differs. Compiled code may round otherwise, hence the tolerance, which is 1e-5 if you leave it out.
BOOST_AUTO_TEST_CASE(is_the_same_on_every_target) {
  const std::vector<float> scores = {1000, 999, -3, 1001.5};
  BOOST_TEST(kiln::testing::matches_interpreter(kiln::testing::Tolerance{1e-6}, softmax, scores));
}
