// Whole simulations, each a loop over steps.
#pragma once

#include "common.hpp"

namespace npbench {

/// The last value at each point of a grid in the complex plane, and the last step at which it was within the horizon.
inline constexpr auto mandelbrot1 = [](Real left, Real right, Real bottom, Real top, Count columns, Count rows,
                                       Count steps, Real horizon) {
  auto c =
      np::linspace(left, right, columns) + cast<Complex>(np::linspace(bottom, top, rows))(all, newaxis) * Complex(0, 1);
  auto z = np::zeros_like(c);
  auto stay = np::zeros_like<Index>(c);
  for_in(steps, z, stay, [&](auto i) {
    auto inside = abs(z) < horizon;
    stay.at(inside) = i;
    z = np::where(inside, z * z + c, z);
  });
  stay.at(stay == steps - 1) = 0;
  return std::pair{z, stay};
};

/// For each pair of bodies, how far the second lies from the first along one axis.
inline constexpr auto offsets = [](Plane positions, int axis) {
  return positions(all, axis) - positions(all, axis, newaxis);
};

inline constexpr auto accelerations = [](Plane positions, Line masses, Real g, Real softening) {
  auto dx = offsets(positions, 0), dy = offsets(positions, 1), dz = offsets(positions, 2);
  auto squared = dx * dx + dy * dy + dz * dz + softening * softening;
  auto pull = np::where(squared > 0, pow(squared, -1.5), 0);
  return g * np::stack(dot(dx * pull, masses), dot(dy * pull, masses), dot(dz * pull, masses), 1);
};

/// The kinetic and the potential energy.
inline constexpr auto energies = [](Plane positions, Plane velocities, Line masses, Real g) {
  auto dx = offsets(positions, 0), dy = offsets(positions, 1), dz = offsets(positions, 2);
  auto distances = sqrt(dx * dx + dy * dy + dz * dz);
  auto pairs = np::where(distances > 0, np::outer(masses, masses) / distances, 0);
  return np::stack(0.5 * np::sum(masses(all, newaxis) * velocities * velocities), -g * np::sum(np::triu(pairs, 1)));
};

/// Bodies under gravity, by leapfrog steps. Each row of the result has the energies after one more step.
inline constexpr auto nbody = [](Line masses, Plane x, Plane v, Count steps, Real dt, Real g, Real softening) {
  v -= np::mean(masses(all, newaxis) * v, 0) / np::mean(masses);
  auto history = np::zeros({steps + 1, 2});
  history.at(0) = energies(x, v, masses, g);
  auto a = accelerations(x, masses, g, softening);
  for_in(steps, history, x, v, a, [&](auto i) {
    v += a * dt / 2;
    x += v * dt;
    a = accelerations(x, masses, g, softening);
    v += a * dt / 2;
    history.at(i + 1) = energies(x, v, masses, g);
  });
  return history;
};

/// A fluid in a square box whose lid slides: its velocities and its pressure, by the Navier-Stokes equations.
inline constexpr auto cavity_flow = [](Count steps, Count sweeps, Plane u, Plane v, Plane p, Real dt, Real dx, Real dy,
                                       Real rho, Real nu) {
  auto low = range(0, -2), mid = range(1, -1);
  auto high = range(2, end);
  auto by_x = [&](auto f) { return (f(mid, high) - f(mid, low)) / (2 * dx); };
  auto by_y = [&](auto f) { return (f(high, mid) - f(low, mid)) / (2 * dy); };
  auto advanced = [&](auto f, auto push, auto lid) {
    auto centre = f(mid, mid);
    auto carried = u(mid, mid) * (centre - f(mid, low)) / dx + v(mid, mid) * (centre - f(low, mid)) / dy;
    auto spread =
        (f(mid, high) - 2 * centre + f(mid, low)) / (dx * dx) + (f(high, mid) - 2 * centre + f(low, mid)) / (dy * dy);
    f.at(mid, mid) += dt * (nu * spread - carried - push / rho);
    f.at(0) = 0;
    f.at(all, 0) = 0;
    f.at(all, end - 1) = 0;
    f.at(end - 1) = lid;
    return f;
  };
  for_in(steps, u, v, p, [&](auto) {
    auto b = rho * ((by_x(u) + by_y(v)) / dt - np::square(by_x(u)) - 2 * by_y(u) * by_x(v) - np::square(by_y(v)));
    for_in(sweeps, p, [&](auto) {
      p.at(mid, mid) =
          ((p(mid, high) + p(mid, low)) * dy * dy + (p(high, mid) + p(low, mid)) * dx * dx - dx * dx * dy * dy * b) /
          (2 * (dx * dx + dy * dy));
      p.at(all, end - 1) = p(all, end - 2);
      p.at(0) = p(1);
      p.at(all, 0) = p(all, 1);
      p.at(end - 1) = 0;
    });
    std::tie(u, v) = std::pair{advanced(u, by_x(p), 1), advanced(v, by_y(p), 0)};
  });
  return std::tuple{u, v, p};
};

}  // namespace npbench
