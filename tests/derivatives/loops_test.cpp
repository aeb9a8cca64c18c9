// The rules of branches and loops, outside element functions and within them.
#include "tests/derivatives/checks.hpp"

namespace kiln::test {
namespace {

using namespace slices;

BOOST_AUTO_TEST_SUITE(loops)

BOOST_AUTO_TEST_CASE(branches_of_arrays_and_of_elements) {
  check_rule([](Grid m, Numbers v) {
    const auto first = cond(v[0] > 0, [&] { return take(v * v, 3); }, [&] { return m(0) * v[99]; });
    const auto second = cond(v[0] < 0, [&] { return sqrt(-v); }, [&] { return concat(first, m(1)); });
    return map(second,
               [&](Number x) { return cond(x < 0.8, [&] { return x * sum(v * x); }, [&] { return m(2, 2) / x; }); });
  });
}

BOOST_AUTO_TEST_CASE(loops_of_a_few_scalars) {
  check_rule([](Grid m, Numbers v) {
    const Number rate = v[0];
    return map(m, [&](Number x) {
      const auto swing = [&](auto t, auto a, auto b) {
        return std::pair{a + 0.1 * b * rate, b - sin(a * x) / cast<double>(t + 5)};
      };
      const auto far_off = [&](Number root) { return abs(root * root - x) > 1e-14; };
      return get<0>(for_loop(6, std::pair{x, rate}, swing)) *
             while_loop(x + 1, far_off, [&](Number root) { return (root + x / root) / 2; });
    });
  });
}

BOOST_AUTO_TEST_CASE(a_value_that_only_a_branch_in_a_loop_uses) {
  check_rule([](Grid m, Numbers v) {
    return for_loop(3, m(0, 0), [&](auto t, auto s) {
      return cond(t == 1, [&] { return s * exp(v[2]); }, [&] { return sin(s); });
    });
  });
}

BOOST_AUTO_TEST_CASE(a_result_that_only_a_branch_uses) {
  check_rule([](Grid m, Numbers v) {
    const auto [prefixes, total] = scanl(v, m(0, 0), std::multiplies{});
    const auto step = [&, prefixes = prefixes](auto t, auto x) {
      return cond(t == 1, [&] { return x * prefixes; }, [&] { return sin(x); });
    };
    return for_loop(3, v * total, step);
  });
}

BOOST_AUTO_TEST_CASE(a_loop_in_a_branch_that_decides_the_number_of_steps) {
  check_rule([](Grid m, Numbers v) {
    const auto inner = for_loop(2, v, [&](auto t, auto x) { return sin(x) + m(t); });
    const auto step = [&](auto x) {
      const auto total = sum(x * x);
      return cond(total > 0.0, [&] { return x + inner * inner * (1 + 1 / total); }, [&] { return x + 1.0; });
    };
    return while_loop(v, [](auto x) { return sum(x) < 40.0; }, step);
  });
}

BOOST_AUTO_TEST_CASE(a_step_that_chooses_and_ignores_its_state) {
  check_rule(
      [](Grid m, Numbers v) { return for_loop(2, v, [&](auto t, auto) { return select(v > 0.8, m(t), v * v); }); });
}

BOOST_AUTO_TEST_CASE(loops_that_read_arrays) {
  check_rule([](Grid m, Numbers v) {
    return for_loop(v.size(), v[3], [&](auto i, auto s) { return sin(s * v[i]) + m(i % 5, i) * v[0]; });
  });
  check_rule([](Grid m, Numbers v) {
    return generate(5, [&](auto i) {
      return for_loop(i + 1, v[i], [&](auto t, auto s) { return sin(s * v[t]) + m(i, t) * sum(v * s); });
    });
  });
  check_rule([](Grid m, Numbers v) {
    return vmap(m, [&](Numbers row) {
      const auto step = [&](auto k, auto s) { return std::pair{k + 1, s + row[k] * v[k] + 0.1 * s}; };
      return get<1>(while_loop(std::pair{Index{0}, 0.0}, [](auto k, auto s) { return k < 7 && s < 2; }, step));
    });
  });
}

BOOST_AUTO_TEST_CASE(loops_over_arrays) {
  check_rule([](Grid m, Numbers v) {
    return for_loop(4, v,
                    [&](auto t, auto x) { return tanh(np::matmul(m(t) * x, np::outer(v, x)) / 5) + np::roll(x, 1); });
  });
  check_rule([](Grid m, Numbers v) {
    return while_loop(m, [](auto x) { return maximum(x) > 0.3; }, [&](auto x) { return sin(x * v) / 2; });
  });
  check_rule([](Grid m, Numbers v) {
    const auto [last, outputs] =
        scan_loop(m, v, [&](auto state, auto row) { return std::pair{sin(state * row), state * sum(row)}; });
    return outputs + last;
  });
  check_rule([](Grid m, Numbers v) {
    return vmap(m, [&](Numbers row) {
      return for_loop(3, row, [&](auto t, auto x) { return sin(x * v[t]) + reverse(x) * v; });
    });
  });
}

BOOST_AUTO_TEST_CASE(loops_whose_arrays_change_shape) {
  check_rule([](Grid m, Numbers v) {
    return for_loop(3, v, [&](auto t, auto x) { return concat(x * x[t], take(m(t), 2)); });
  });
  check_rule([](Grid m, Numbers v) {
    return for_loop(3, v, [&](auto, auto x) { return drop(x, 1) * take(x, x.size() - 1) + m(0, 0); });
  });
}

BOOST_AUTO_TEST_CASE(loops_that_update_in_place) {
  check_rule([](Grid l, Numbers b) {
    return for_loop(5, b, [&](auto i, auto x) {
      x.at(i) -= np::dot(l(i, range(0, i)), x(range(0, i)));
      x.at(i) /= l(i, i) + 1;
      return x;
    });
  });
  check_rule([](Grid m, Numbers v) {
    for_in(4, m, v, [&](auto i) {
      for_in(range(i, 6), m, [&](auto j) { m.at(i + 1, j) = sin(m(i, j) * m(i + 1, j + 1)) + v[j]; });
      v.at(argmin(v)) *= 1 + m(i, i);
      v.at(range(i, end)) += m(i, range(i, end)) * v[0] / 4;
    });
    return m * v;
  });
}

BOOST_AUTO_TEST_CASE(loops_under_checkpoint) {
  check_rule([](Grid m, Numbers v) {
    const auto step = [&](Numbers x) { return sin(x * m(0)) + reverse(x) / 2; };
    const auto whole =
        checkpoint([&](Numbers x) { return for_loop(11, x, [&](auto t, auto y) { return step(y) * v[t % 7]; }); });
    const auto counted = [&](auto k, auto y) { return std::pair{k + 1, checkpoint(step)(y)}; };
    return get<1>(while_loop(std::pair{0, whole(v)}, [](auto k, auto) { return k < 5; }, counted));
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
