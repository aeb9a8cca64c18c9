// Stencils, written with shifted ranges. On each axis `mid` is the interior, and `low` and `high` are its neighbours.
#pragma once

#include "common.hpp"

namespace npbench {

/// Replaces each interior cell by the mean of five, going back and forth between two grids.
inline constexpr auto jacobi_2d = [](Count steps, Plane a, Plane b) {
  auto low = range(0, -2), mid = range(1, -1);
  auto high = range(2, end);
  for_in(steps - 1, a, b, [&](auto) {
    b.at(mid, mid) = 0.2 * (a(mid, mid) + a(mid, low) + a(mid, high) + a(high, mid) + a(low, mid));
    a.at(mid, mid) = 0.2 * (b(mid, mid) + b(mid, low) + b(mid, high) + b(high, mid) + b(low, mid));
  });
  return std::pair{a, b};
};

/// The heat equation in a cube, likewise.
inline constexpr auto heat_3d = [](Count steps, Volume a, Volume b) {
  auto low = range(0, -2), mid = range(1, -1);
  auto high = range(2, end);
  auto diffused = [&](auto u) {
    auto centre = u(mid, mid, mid);
    return 0.125 * (u(high, mid, mid) - 2 * centre + u(low, mid, mid)) +
           0.125 * (u(mid, high, mid) - 2 * centre + u(mid, low, mid)) +
           0.125 * (u(mid, mid, high) - 2 * centre + u(mid, mid, low)) + centre;
  };
  for_in(steps - 1, a, b, [&](auto) {
    b.at(mid, mid, mid) = diffused(a);
    a.at(mid, mid, mid) = diffused(b);
  });
  return std::pair{a, b};
};

/// The mean of nine cells, where those above and to the left have their new values already.
inline constexpr auto seidel_2d = [](Count steps, Count n, Plane a) {
  auto low = range(0, -2), mid = range(1, -1);
  auto high = range(2, end);
  for_in(steps - 1, a, [&](auto) {
    for_in(range(1, n - 1), a, [&](auto i) {
      a.at(i, mid) +=
          a(i - 1, low) + a(i - 1, mid) + a(i - 1, high) + a(i, high) + a(i + 1, low) + a(i + 1, mid) + a(i + 1, high);
      for_in(range(1, n - 1), a, [&](auto j) { a.at(i, j) = (a(i, j) + a(i, j - 1)) / 9; });
    });
  });
  return a;
};

/// Maxwell's equations in a plane, with a source along the first row.
inline constexpr auto fdtd_2d = [](Count steps, Plane ex, Plane ey, Plane hz, Line source) {
  auto head = range(-1);
  auto tail = range(1, end);
  for_in(steps, ex, ey, hz, [&](auto t) {
    ey.at(0) = source[t];
    ey.at(tail) -= 0.5 * (hz(tail) - hz(head));
    ex.at(all, tail) -= 0.5 * (hz(all, tail) - hz(all, head));
    hz.at(head, head) -= 0.7 * (ex(head, tail) - ex(head, head) + ey(tail, head) - ey(head, head));
  });
  return std::tuple{ex, ey, hz};
};

/// Horizontal diffusion in a weather model, of fourth order and with limited fluxes. `field` has a margin of two cells.
inline constexpr auto hdiff = [](Volume field, Volume coefficients) {
  auto low = range(0, -2), mid = range(1, -1), core = range(2, -2);
  auto high = range(2, end);
  auto laplacian = 4 * field(mid, mid) - (field(high, mid) + field(low, mid) + field(mid, high) + field(mid, low));
  auto flux_x = np::diff(laplacian(all, mid), 1, 0);
  flux_x = np::where(flux_x * np::diff(field(mid, core), 1, 0) > 0, 0, flux_x);
  auto flux_y = np::diff(laplacian(mid), 1, 1);
  flux_y = np::where(flux_y * np::diff(field(core, mid), 1, 1) > 0, 0, flux_y);
  return field(core, core) - coefficients * (np::diff(flux_x, 1, 0) + np::diff(flux_y, 1, 1));
};

}  // namespace npbench
