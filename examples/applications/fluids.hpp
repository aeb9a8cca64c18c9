// Stam's stable fluids, on a grid whose opposite edges meet. Lengths are in cells, and times in steps.
#pragma once

#include <numbers>

#include <kiln/kiln.hpp>

#include "palette.hpp"

namespace examples::fluids {

using kiln::Code, kiln::Index;
using kiln::boundary::wrap;
using Field = kiln::Matrix<float>;

/// The velocity to the right and downwards, the pressure, and the dye.
using Fluid = std::tuple<Field, Field, Field, Field>;

/// The value between cells, by bilinear interpolation.
inline Code<float> sample(Code<Field> field, Code<float> y, Code<float> x) {
  const auto corner = [&](int down, int right) {
    return field(floor_mod(kiln::cast<Index>(floor(y)) + down, field.extent(0)),
                 floor_mod(kiln::cast<Index>(floor(x)) + right, field.extent(1)));
  };
  const auto mix = [](Code<float> a, Code<float> b, Code<float> at) { return a + (b - a) * (at - floor(at)); };
  return mix(mix(corner(0, 0), corner(0, 1), x), mix(corner(1, 0), corner(1, 1), x), y);
}

/// Each cell takes the value from where its fluid was a step ago. No new extreme can arise, which makes it stable.
inline Code<Field> advect(Code<Field> field, Code<Field> u, Code<Field> v) {
  return kiln::generate(field.shape(), [&](Code<Index> i, Code<Index> j) {
    return sample(field, kiln::cast<float>(i) - v(i, j), kiln::cast<float>(j) - u(i, j));
  });
}

/// Finds the pressure that leaves the flow without sources or sinks, from a guess, and gives all three.
inline auto project(Code<Field> u, Code<Field> v, Code<Field> guess, int sweeps) {
  const auto divergence = kiln::stencil2<3, 3>(
      u, wrap, v, wrap, [](auto right, auto down) { return right(0, 0) - right(0, -1) + down(0, 0) - down(-1, 0); });
  // Jacobi's method. Without the centre's share, a chequered error would never fade.
  const auto pressure = kiln::for_loop(sweeps, guess, [&](Code<Index> /*sweep*/, Code<Field> before) {
    const auto around = [](auto p) { return p(-1, 0) + p(0, -1) + p(0, 0) + p(0, 1) + p(1, 0); };
    return (kiln::stencil<3, 3>(before, wrap, around) - divergence) * 0.2F;
  });
  return std::tuple(u - kiln::stencil<1, 3>(pressure, wrap, [](auto p) { return p(0, 1) - p(0, 0); }),
                    v - kiln::stencil<3, 1>(pressure, wrap, [](auto p) { return p(1, 0) - p(0, 0); }), pressure);
}

inline Code<Fluid> step(Code<Fluid> fluid) {
  const auto [u, v, pressure, dye] = fluid;
  const auto [new_u, new_v, new_pressure] = project(advect(u, u, v), advect(v, u, v), pressure, 30);
  return {new_u, new_v, new_pressure, advect(dye, u, v)};
}

/// A dyed stream that runs against the fluid on both its sides. A slight ripple is enough to roll it up.
inline Code<Fluid> shear_layers(Code<int> size) {
  const auto field = [&](auto f) {
    const auto share = [&](Code<Index> k) { return kiln::cast<float>(k) / kiln::cast<float>(size); };
    return kiln::generate(kiln::shape(size, size), [&](Code<Index> i, Code<Index> j) { return f(share(i), share(j)); });
  };
  constexpr float turn = 2 * std::numbers::pi_v<float>;
  const auto stream = field([](auto y, auto /*x*/) { return tanh(120 * (0.25F - abs(y - 0.5F))); });
  const auto ripple = field([&](auto y, auto x) { return sin(turn * (3 * x + y)) + 0.4F * sin(turn * 2 * x); });
  return {2 * stream, 0.04F * ripple, kiln::fill(kiln::shape(size, size), 0.0F), stream};
}

inline Code<kiln::Matrix<Rgb>> picture(Code<Field> dye) { return map(0.41F + 0.33F * dye, palette); }

}  // namespace examples::fluids
