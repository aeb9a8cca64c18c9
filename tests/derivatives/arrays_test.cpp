// The rules of the operations on arrays, and through them those of `kiln::np`.
#include "tests/derivatives/checks.hpp"

namespace kiln::test {
namespace {

using namespace slices;

/// Associative, and neither commutative nor linear: it composes the maps x -> ax + b.
constexpr auto compose_lines = [](auto f, auto g) {
  return std::pair{get<0>(f) * get<0>(g), get<1>(f) * get<0>(g) + get<1>(g)};
};

Numbers end_to_end(const auto&... arrays) { return np::concatenate(flatten(arrays)...); }
Code<Vector<int>> listed(std::vector<int> numbers) { return use(numbers); }

BOOST_AUTO_TEST_SUITE(arrays)

BOOST_AUTO_TEST_CASE(broadcasts_and_views) {
  check_rule([](Grid m, Numbers v) { return m * v / sum(m, 1)(all, newaxis) + v[2]; });
  check_rule([](Grid m, Numbers v) {
    return end_to_end(transpose(m), reshape(m, shape(7, 5))(range(1, end)), reverse(v),
                      m(range(-1, end, -2), range(1, 6, 3)), m(2), np::diagonal(m), concat(drop(v, 4), take(v, 2)),
                      replicate(v, 2, all));
  });
  check_rule([](Grid m, Numbers v) {
    return end_to_end(np::roll(v, 3), np::tile(v, 2), np::repeat(m, 3, 1), np::tril(m), np::diff(v),
                      np::pad(v, 2, np::edge), np::pad(m, 1), np::pad(v, 3, np::wrap), np::pad(v, 9, np::reflect));
  });
}

BOOST_AUTO_TEST_CASE(reads_at_any_index) {
  check_rule([](Grid m, Numbers v) { return end_to_end(v[listed({1, 1, 6, 0})], m(listed({4, 0, 4})), m[m > 0.9]); });
  check_rule([](Grid m, Numbers v) {
    const auto cells = flatten(m);
    return end_to_end(
        generate(shape(4, 3), [&](auto i, auto k) { return cells[3 * i + k + 1] * cells[2 * i + k] * v[i - k + 2]; }),
        generate(6, [&](auto i) { return v[i * i % 7] * m(i / 2, i % 2); }));
  });
  check_rule([](Grid m, Numbers v) {
    return generate(5, [&](auto i) {
      return sum(m(i, range(0, i)) * v(range(1, i + 1))) + sum(v[iota(i) * i % 7]) * product(take(v, i));
    });
  });
}

BOOST_AUTO_TEST_CASE(a_counter_of_varying_length_in_two_indices) {
  check_rule([](Grid m, Numbers) {
    return generate(
        5, [&](auto i) { return sum(generate(i, [&](auto k) { return m(k + 1, min(k + 4, 6)) * m(k, k); })); });
  });
}

BOOST_AUTO_TEST_CASE(stencils_with_each_boundary) {
  const auto line = [](auto w) { return w(-2) * w(1) + sin(w(0) * w(2)); };
  const auto cross = [](auto w) { return w(-1, 1) * w(0, 0) - 2 * w(1, 0) + w(0, -1); };
  check_rule([&](Grid m, Numbers v) {
    return end_to_end(stencil<5>(v, boundary::clamp, line), stencil<5>(v, boundary::mirror, line),
                      stencil<5>(v, boundary::wrap, line), stencil<5>(take(v, 2), boundary::wrap, line),
                      stencil<5>(v, boundary::constant(m(0, 0)), line));
  });
  check_rule([&](Grid m, Numbers v) {
    const auto both = [](auto a, auto b) { return a(1, 1) * b(-1, 1); };
    return end_to_end(stencil<3, 3>(m * v, boundary::mirror, cross),
                      stencil2<3, 3>(m, boundary::clamp, transpose(m), boundary::wrap, both));
  });
}

BOOST_AUTO_TEST_CASE(built_in_folds) {
  check_rule([](Grid m, Numbers v) {
    return end_to_end(sum(m, 0), product(m, 1), maximum(m, 0), minimum(m * v, 1), fold(m, 1, v[0], std::plus{}),
                      fold(m, 0, v[1], ops::max), fill(1, product(m) + maximum(m)));
  });
  check_rule([](Grid m, Numbers v) {
    return end_to_end(np::mean(m, 0), np::var(m, 1), np::std(m, 0), np::logsumexp(m * v, 1), np::softmax(m, 0),
                      np::norm(m, 1));
  });
  check_rule([](Grid m, Numbers v) { return end_to_end(np::median(m, 0), np::quantile(m, v[0] / 2, 1)); });
}

BOOST_AUTO_TEST_CASE(folds_and_scans_with_own_operators) {
  check_rule([](Grid m, Numbers v) {
    const auto [slope, offset] = unzip(fold(zip(m, m * v), 1, std::pair{v[0], v[1]}, compose_lines));
    return slope * offset;
  });
  check_rule([](Grid m, Numbers v) {
    const auto op = [&](Number a, Number b) { return a + b - v[3] * a * b; };
    const auto [before, total] = scanl(v, m(0, 0), op);
    const auto [after, whole] = scanr(zip(v, m(1)), std::pair{v[0], 1.0}, compose_lines);
    return end_to_end(before * total, get<1>(after) * get<1>(whole), inclusive_scan(m, 0, op));
  });
  check_rule([](Grid m, Numbers v) {
    const auto [before, total] = scanr(v, m(0, 0), std::plus{});
    return end_to_end(np::cumsum(m, 1), np::cumprod(m, 0), inclusive_scan(v, ops::max), before * total);
  });
}

BOOST_AUTO_TEST_CASE(segments_of_any_length) {
  check_rule([](Grid m, Numbers v) {
    const auto lengths = listed({0, 3, 0, 0, 1, 3, 0});
    return end_to_end(fold_segments(v, lengths, m(0, 0), std::plus{}), scan_segments(v, lengths, std::multiplies{}),
                      get<1>(fold_segments(zip(v, m(1)), lengths, std::pair{m(2, 2), m(3, 3)}, compose_lines)));
  });
}

BOOST_AUTO_TEST_CASE(permutes_with_repeated_places) {
  const auto place = [](auto i, auto j) { return select(i == j, ignore, (i * j + 1) % 6); };
  check_rule([&](Grid m, Numbers v) {
    return end_to_end(permute(v, m, place, std::plus{}), permute(v * 1.1, m, place, ops::max));
  });
  check_rule([&](Grid m, Numbers v) { return permute(v, m, place, std::multiplies{}); });
}

BOOST_AUTO_TEST_CASE(updates_of_parts) {
  check_rule([](Grid m, Numbers v) {
    m.at(1) = v * m(2);
    m.at(all, range(0, end, 3)) *= v[1];
    m.at(m > 1.2) = v[0];
    v.at(listed({1, 4, 1})) += m(3, range(3));
    v.at(listed({5, 2})) = m(4, range(2)) * v[5];
    v.at(argmax(v)) /= m(0, 0);
    return m * v;
  });
}

BOOST_AUTO_TEST_CASE(filters_and_sorts) {
  check_rule([](Grid m, Numbers v) {
    return end_to_end(filter(v * m(0), [](auto x) { return x > 0.5; }), sort(v),
                      sort_by(v, [](auto x) { return sin(9 * x); }));
  });
  check_rule([](Grid m, Numbers v) {
    return end_to_end(np::sort(m * v, 0), get<0>(np::top_k(m, 2)), np::interp(m(0), np::sort(v), m(1)));
  });
}

BOOST_AUTO_TEST_CASE(products_of_matrices) {
  check_rule([](Grid m, Numbers v) {
    const auto square = np::matmul(transpose(m), m * v) / 5;
    return end_to_end(np::matmul(square, v), np::where(square > 1, np::matmul(square, square), 0), np::outer(v, m(0)),
                      np::einsum<"ij,ik,k->jk">(m, m, v), np::convolve(flatten(m), v), np::correlate(take(v, 3), v));
  });
  check_rule([](Grid m, Numbers v) {
    const auto z = zip_with(m, m * v, [](auto x, auto y) { return make<std::complex<double>>(x, y); });
    const auto w = matmul(z, transpose(z));
    return real(w) / 5 + imag(w) / 7;
  });
}

BOOST_AUTO_TEST_CASE(fourier_transforms) {
  check_rule([](Grid m, Numbers v) {
    const auto spectrum = np::fft::rfft(m * v, 6);
    return end_to_end(np::fft::irfft(spectrum * spectrum, 7) / 9, imag(np::fft::ifft2(np::fft::fft(m))),
                      np::fft::irfft(np::fft::rfft(v)));
  });
}

BOOST_AUTO_TEST_CASE(functions_of_slices) {
  check_rule([](Grid m, Numbers v) {
    return vmap(m, [&](Numbers row) {
      auto own = np::softmax(row * v) + np::cumsum(sort(row));
      own.at(2) = product(row) + sum(filter(row, [](auto x) { return x > 0.7; }));
      return own * np::matmul(np::matmul(m, own), m) / 99;
    });
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
