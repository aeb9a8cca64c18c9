// Recurrences that go forwards and then backwards along one axis, for all lines at once.
#pragma once

#include "common.hpp"

namespace npbench {

/// The heat equation by alternating directions: a tridiagonal solve down each column, and then one along each row.
inline constexpr auto adi = [](Count steps, Count n, Plane u) {
  auto low = range(0, -2), mid = range(1, -1);
  auto high = range(2, end);
  auto rate = cast<double>(n * n) / cast<double>(steps);
  auto a = -rate, b = 1 + rate, d = -rate / 2;
  for_in(steps, u, [&](auto) {
    auto v = np::ones_like(u), p = np::zeros_like(u), q = v;
    for_in(range(1, n - 1), p, q, [&](auto j) {
      auto pivot = a * p(mid, j - 1) + b;
      p.at(mid, j) = -a / pivot;
      q.at(mid, j) = (-d * u(j, low) + (1 + 2 * d) * u(j, mid) - d * u(j, high) - a * q(mid, j - 1)) / pivot;
    });
    for_in(range(n - 2, 0, -1), v, [&](auto j) { v.at(j, mid) = p(mid, j) * v(j + 1, mid) + q(mid, j); });
    for_in(range(1, n - 1), p, q, [&](auto j) {
      auto pivot = d * p(mid, j - 1) + b;
      p.at(mid, j) = -d / pivot;
      q.at(mid, j) = (-a * v(low, j) + (1 + 2 * a) * v(mid, j) - a * v(high, j) - d * q(mid, j - 1)) / pivot;
    });
    u.at(mid, 0) = 1;
    u.at(mid, end - 1) = 1;
    for_in(range(n - 2, 0, -1), u, [&](auto j) { u.at(mid, j) = p(mid, j) * u(mid, j + 1) + q(mid, j); });
  });
  return u;
};

/// Deriche's recursive smoothing filter: both ways along the rows, and then both ways down the columns.
inline constexpr auto deriche = [](Real alpha, Plane image) {
  auto rows = image.extent(0), columns = image.extent(1);
  auto decay = exp(-alpha);
  auto a1 = np::square(1 - decay) / (1 + alpha * decay - exp(2 * alpha));
  auto a2 = a1 * decay * (alpha - 1), a3 = a1 * decay * (alpha + 1);
  auto b1 = exp2(-alpha), b2 = -exp(-2 * alpha), a4 = a1 * b2;

  auto ahead = np::zeros_like(image), back = ahead;
  ahead.at(all, 0) = a1 * image(all, 0);
  ahead.at(all, 1) = a1 * image(all, 1) + a2 * image(all, 0) + b1 * ahead(all, 0);
  for_in(range(2, columns), ahead, [&](auto j) {
    ahead.at(all, j) = a1 * image(all, j) + a2 * image(all, j - 1) + b1 * ahead(all, j - 1) + b2 * ahead(all, j - 2);
  });
  back.at(all, end - 2) = a3 * image(all, end - 1);
  for_in(range(columns - 3, -1, -1), back, [&](auto j) {
    back.at(all, j) = a3 * image(all, j + 1) + a4 * image(all, j + 2) + b1 * back(all, j + 1) + b2 * back(all, j + 2);
  });
  image = ahead + back;

  ahead.at(0) = a1 * image(0);
  ahead.at(1) = a1 * image(1) + a2 * image(0) + b1 * ahead(0);
  for_in(range(2, rows), ahead,
         [&](auto i) { ahead.at(i) = a1 * image(i) + a2 * image(i - 1) + b1 * ahead(i - 1) + b2 * ahead(i - 2); });
  back.at(end - 1) = 0;
  back.at(end - 2) = a3 * image(end - 1);
  for_in(range(rows - 3, -1, -1), back,
         [&](auto i) { back.at(i) = a3 * image(i + 1) + a4 * image(i + 2) + b1 * back(i + 1) + b2 * back(i + 2); });
  return ahead + back;
};

/// Vertical advection in a weather model: a tridiagonal solve in each column of air, which gives the new `tendency`.
inline constexpr auto vadv = [](Volume tendency, Volume stage, Volume wind, Volume position, Volume forcing,
                                Real rate) {
  auto top = tendency.extent(2) - 1;
  auto flow = [&](auto k) { return 0.125 * (wind(range(1, end), all, k) + wind(range(-1), all, k)); };
  auto source = [&](auto k) { return rate * position(all, all, k) + forcing(all, all, k) + tendency(all, all, k); };
  auto rise = [&](auto k) { return stage(all, all, k + 1) - stage(all, all, k); };

  auto c = np::zeros_like(tendency), d = c;
  c.at(all, all, 0) = flow(1) / (rate - flow(1));
  d.at(all, all, 0) = (source(0) - flow(1) * rise(0)) / (rate - flow(1));
  for_in(top - 1, c, d, [&](auto k) {
    auto below = flow(k + 1), above = flow(k + 2);
    auto pivot = rate + below - above + c(all, all, k) * below;
    c.at(all, all, k + 1) = above / pivot;
    d.at(all, all, k + 1) = (source(k + 1) - below * (rise(k) - d(all, all, k)) - above * rise(k + 1)) / pivot;
  });
  d.at(all, all, top) = (source(top) - flow(top) * (rise(top - 1) - d(all, all, top - 1))) /
                        (rate + flow(top) + c(all, all, top - 1) * flow(top));
  for_in(range(top - 1, -1, -1), d, [&](auto k) { d.at(all, all, k) -= c(all, all, k) * d(all, all, k + 1); });
  return rate * (d - position);
};

}  // namespace npbench
