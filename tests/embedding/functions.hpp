// Staged functions that between them use every kind of operation.
#pragma once

#include <kiln/debug.hpp>
#include <kiln/kiln.hpp>
#include <kiln/slices.hpp>

#include "tests/embedding/particle.hpp"

namespace functions {

using namespace kiln;
using physics::Beam;
using physics::Particle;
using Ints = Code<Vector<int>>;
using Grid = Code<Matrix<int>>;

constexpr auto index_space = [](Grid m, Ints xs) {
  const auto [rows, columns] = m.shape();
  const auto places = map(iota(rows), [&](Code<Index> i) { return i % xs.size(); });
  return std::tuple(
      transpose(m) + reshape(m, shape(columns, rows)), concat(reverse(take(xs, 3)), drop(xs, 5)),
      zip(slice(replicate(xs, 2, all), 1, all), gather(xs, places), use(Vector<int>({3}, std::array{7, 8, 9}))),
      stencil<3, 3>(m, boundary::mirror, [](auto w) { return w(-1, 0) - 2 * w(1, 1); }));
};

constexpr auto folds = [](Grid m, Ints xs) {
  const auto last_odd = [](Code<int> a, Code<int> b) { return select(b % 2 != 0, b, a); };
  const auto times_xs =
      generate(m.extent(0), [&](Code<Index> i) { return sum(zip_with(slice(m, i, all), xs, std::multiplies{})); });
  return std::tuple(fold(xs, 0, last_odd), argmax(m), minimum(m, 0), times_xs, matmul(transpose(m), m));
};

constexpr auto scans = [](Ints xs, Ints lengths) {
  return std::tuple(scanr(xs, 1, std::plus{}), fold_segments(xs, lengths, 0, std::plus{}),
                    scan_segments(xs, lengths, ops::max));
};

constexpr auto reorderings = [](Ints xs) {
  const auto bin = [&](Code<Index> i) { return select(xs[i] < 0, ignore, xs[i] % 8); };
  return std::tuple(sort_by(filter(xs, [](Code<int> x) { return x % 3 != 0; }), [](Code<int> x) { return x + 1; }),
                    permute(fill(8, 0), xs, bin, std::plus{}));
};

constexpr auto control = [](Ints xs, Code<int> steps) {
  const auto halvings = subroutine([](Code<int> x) {
    return get<1>(while_loop(
        std::pair(x, 0), [](Code<int> rest, Code<int> /*count*/) { return rest > 1; },
        [](Code<int> rest, Code<int> count) { return std::pair(rest / 2, count + 1); }));
  });
  const auto twice =
      foreign("twice", "__device__ int twice(int x) { return 2 * x; }", [](Code<int> x) { return 2 * x; });
  const auto shortened = for_loop(steps, xs, [](Code<Index> /*i*/, Ints now) { return drop(now, 1) - 1; });
  return cond(steps % 2 == 0, [&] { return map(shortened, halvings); }, [&] { return map(shortened, twice); });
};

constexpr auto drift = [](Code<Vector<Particle>> particles, Code<std::pair<short, double>> push) {
  const auto moved = map(particles, [&](Code<Particle> p) {
    const auto [x, y] = p[&Particle::position];
    return with(p, &Particle::position, make<std::array<double, 2>>(x + get<1>(push), exp(y)));
  });
  return std::pair(moved, sum(map(particles, [&](Code<Particle> p) {
                     return make<std::complex<float>>(p[&Particle::mass], cast<float>(get<0>(push)));
                   })));
};

constexpr auto turn = [](Code<Beam> beam) {
  const auto [positions, turns, speeds] = beam;
  return make<Beam>(positions + speeds, turns + 1, speeds);
};

constexpr auto remaining = [](Ints xs) {
  const auto [negated, bits] = unzip(zip(-xs, popcount(rotl(xs, 3) ^ xs)));
  const auto pairs = backpermute(bits, shape(xs.size() / 2, 2), [](Code<Index> i, Code<Index> j) { return 2 * i + j; });
  const auto less = [](auto v, auto w) { return v(-1) - w(1); };
  const Library<Vector<int>(Vector<int>)> doubling(
      {.name = "doubling", .fallback = reify([](Ints ys) { return 2 * ys; })});
  return std::tuple(flatten(inclusive_scan(pairs, 0, std::plus{})), scanl(negated, 0, std::plus{}),
                    stencil2<3>(xs, boundary::wrap, bits, boundary::constant(5), less),
                    library_call(doubling, xs.size(), xs));
};

constexpr auto updates = [](Grid m) {
  debug::require(m.extent(0) > 1, "{} row is too few for {:.1f}", m.extent(0), 1.5F);
  const auto add_above = [](Code<Index> i, Grid now) {
    now.at(i + 1, slices::range(1, slices::end)) += now(i, slices::range(0, -1));
    return now;
  };
  return for_loop(m.extent(0) - 1, vmap(m, [](Ints row) { return inclusive_scan(row, ops::max); }), add_above);
};

constexpr auto square = [](Code<Matrix<float>> m) { return matmul(m, m); };
constexpr auto row_sums = [](Grid m) { return sum(m, 1); };
constexpr auto pick = [](Ints xs, Code<Index> i) { return xs[i]; };
inline constexpr int line_of_pick = __LINE__ - 1;

}  // namespace functions
