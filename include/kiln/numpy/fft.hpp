// Discrete Fourier transforms of any length, as in `numpy.fft`. cuFFT or FFTW computes them where it is installed, and
// staged code elsewhere.
//
//   np::fft::irfft(np::fft::rfft(xs) * gains, xs.size())
//   np::fft::fft(m, {}, 0)                                  // Down the columns, at their own length
#pragma once

#include <kiln/detail/trace_fft.hpp>
#include <kiln/index_space.hpp>
#include <kiln/math.hpp>
#include <kiln/numpy/arguments.hpp>

namespace kiln {
namespace detail {

/// NumPy's `n`: a plain or staged integer, or for its `None` either `{}` or `std::nullopt`.
struct FourierLength {
  FourierLength() = default;
  FourierLength(std::nullopt_t /*none*/) {}

  template <Liftable X>
  FourierLength(const X& n, Location where = here()) : staged(integer(n, where)) {}

  std::optional<Staged> staged;
};

/// NumPy's `s`: `{m, n}`, `shape(m, n)`, `xs.shape()`, or none.
struct FourierLengths {
  FourierLengths() = default;
  FourierLengths(std::nullopt_t /*none*/) {}
  FourierLengths(FourierLength m, FourierLength n) : first(std::move(m)), second(std::move(n)) {}

  template <Liftable Shape>
  FourierLengths(const Shape& shape, Location where = here()) {
    static_assert(axis_count<Lifted<Shape>>() == 2, "kiln: fft2 takes a length for each of two axes, as in {m, n}");
    first.staged = trace::fields(erased(shape, where), 0, 1);
    second.staged = trace::fields(erased(shape, where), 1, 1);
  }

  FourierLength first;
  FourierLength second;
};

/// `{0, 1}` or `np::axes(0, 1)`.
struct FourierAxes {
  FourierAxes(Axis one, Axis other) : first(one.number()), second(other.number()) {}
  FourierAxes(AxisNumbers<2> axes) : first(axes.numbers[0]), second(axes.numbers[1]) {}

  int first;
  int second;
};

template <trace::fft::Fourier Kind, class X>
auto fourier(const X& xs, const std::vector<trace::fft::FourierAxis>& axes, trace::fft::FourierNorm norm,
             Location where) {
  using Real = std::conditional_t<is_half<LiftedElement<X>>, float, RealOf<Lifted<X>>>;
  require_domain<Domain::floating, Real>();
  static_assert(Kind != trace::fft::Fourier::rfft || !Complex<Lifted<X>>,
                "kiln: rfft takes real numbers; use np::fft::fft, or take real(xs)");
  using E = std::conditional_t<Kind == trace::fft::Fourier::irfft || !Floating<Real>, Real, std::complex<Real>>;
  return array_of<E, zip_rank<X>()>(trace::fft::fourier(Kind, detail::array(xs, where), axes, norm, where));
}

template <trace::fft::Fourier Kind, class X>
auto fourier2(const X& xs, const FourierLengths& s, FourierAxes axes, trace::fft::FourierNorm norm, Location where) {
  static_assert(lifted_rank<X> != 1, "kiln: wrong rank; fft2 and ifft2 need two axes, so use fft or ifft on a vector");
  return detail::fourier<Kind>(xs, {{axes.first, s.first.staged}, {axes.second, s.second.staged}}, norm, where);
}

}  // namespace detail

namespace np::fft {

/// NumPy's `norm`: the direction that divides by the length. With `ortho`, both divide by its square root.
using Norm = trace::fft::FourierNorm;
inline constexpr Norm backward = Norm::backward, ortho = Norm::ortho, forward = Norm::forward;

#define KILN_TRANSFORM(name)                                                                                \
  template <detail::Liftable X>                                                                             \
  auto name(const X& xs, const detail::FourierLength& n = {}, detail::Axis axis = -1, Norm norm = backward, \
            trace::Location where = trace::here()) {                                                        \
    return detail::fourier<trace::fft::Fourier::name>(xs, {{axis.number(), n.staged}}, norm, where);        \
  }

/// `fft(xs, n, axis, norm)`: the spectrum of real or complex numbers, once they have been cut or padded with zeros to
/// `n`. A length of 0 is a `ShapeError`.
KILN_TRANSFORM(fft)
KILN_TRANSFORM(ifft)

/// The first `n / 2 + 1` numbers of the spectrum of real numbers. The others are their conjugates.
KILN_TRANSFORM(rfft)

/// The `n` real numbers with this `rfft`. By default `n` is even, so give it to undo the transform of an odd count.
KILN_TRANSFORM(irfft)
#undef KILN_TRANSFORM

/// The transform along two axes, with a length for each in `s`.
template <detail::Liftable X>
auto fft2(const X& xs, const detail::FourierLengths& s = {}, detail::FourierAxes axes = {-2, -1}, Norm norm = backward,
          trace::Location where = trace::here()) {
  return detail::fourier2<trace::fft::Fourier::fft>(xs, s, axes, norm, where);
}

template <detail::Liftable X>
auto ifft2(const X& xs, const detail::FourierLengths& s = {}, detail::FourierAxes axes = {-2, -1}, Norm norm = backward,
           trace::Location where = trace::here()) {
  return detail::fourier2<trace::fft::Fourier::ifft>(xs, s, axes, norm, where);
}

}  // namespace np::fft
}  // namespace kiln
