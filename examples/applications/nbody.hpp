// Gravity between all pairs of bodies, on plain structs. The constant of gravitation is 1.
#pragma once

#include <kiln/kiln.hpp>

namespace examples::nbody {

using kiln::Code, kiln::Vector;

struct Vec3 {
  BOOST_HANA_DEFINE_STRUCT(Vec3, (float, x), (float, y), (float, z));
};

struct Body {
  BOOST_HANA_DEFINE_STRUCT(Body, (float, mass), (Vec3, position), (Vec3, velocity));
};

/// a + scale × b.
inline Code<Vec3> add(Code<Vec3> a, Code<float> scale, Code<Vec3> b) {
  const auto part = [&](float Vec3::* axis) { return a[axis] + scale * b[axis]; };
  return {part(&Vec3::x), part(&Vec3::y), part(&Vec3::z)};
}

inline Code<float> squared_length(Code<Vec3> a) {
  const auto [x, y, z] = a;
  return x * x + y * y + z * z;
}

/// The way from one body to another, and one over its length. Softening keeps that finite, also for a body itself.
inline auto separation(Code<Body> from, Code<Body> to, Code<float> softening) {
  const auto way = add(to[&Body::position], -1, from[&Body::position]);
  return std::pair(way, rsqrt(squared_length(way) + softening * softening));
}

inline Code<Vec3> acceleration(Code<Body> body, Code<Vector<Body>> bodies, Code<float> softening) {
  const auto pulls = map(bodies, [&](Code<Body> other) -> Code<Vec3> {
    const auto [way, nearness] = separation(body, other, softening);
    const auto [x, y, z] = way;
    const auto strength = other[&Body::mass] * nearness * nearness * nearness;
    return {strength * x, strength * y, strength * z};
  });
  return fold(pulls, Vec3{}, [](Code<Vec3> a, Code<Vec3> b) { return add(a, 1, b); });
}

/// One leapfrog step: drift for half the time, kick, and drift again.
inline Code<Vector<Body>> step(Code<Vector<Body>> bodies, Code<float> time, Code<float> softening) {
  const auto drift = [&](Code<Body> body) {
    return with(body, &Body::position, add(body[&Body::position], time / 2, body[&Body::velocity]));
  };
  const auto halfway = map(bodies, drift);
  return map(halfway, [&](Code<Body> body) {
    return drift(with(body, &Body::velocity, add(body[&Body::velocity], time, acceleration(body, halfway, softening))));
  });
}

/// Kinetic plus potential energy, which an exact simulation would keep.
inline Code<double> energy(Code<Vector<Body>> bodies, Code<float> softening) {
  return sum(kiln::generate(bodies.size(), [&](Code<kiln::Index> i) {
    const auto depth = sum(kiln::generate(bodies.size(), [&](Code<kiln::Index> j) {
      return select(i == j, 0, bodies[j][&Body::mass] * separation(bodies[i], bodies[j], softening).second);
    }));
    const auto [mass, position, velocity] = bodies[i];
    return kiln::cast<double>(mass * (squared_length(velocity) - depth) / 2);
  }));
}

}  // namespace examples::nbody
