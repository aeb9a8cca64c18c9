// `np::fft`. A library transforms only the last axes of a whole array, and scales nothing. Maps do the rest:
//
//   ifft(m, n, 0)     becomes     rows = generate (j, i < n) { m[i, j], or 0 beyond its end }
//                                 spectra = "ifft_f32" (rows) if that is usable, else staged_fourier(rows)
//                                 generate (i, j) { spectra[j, i] / n }
//
// The maps fuse with their neighbours, and one that would change nothing is left out.
#include "staging/fft/transforms.hpp"

#include <algorithm>

#include <kiln/detail/trace_fft.hpp>

#include "staging/fft/fallback.hpp"
#include "staging/trace/complex.hpp"
#include "staging/trace/shapes.hpp"

namespace kiln::trace::fft {
namespace {

/// For each axis of a rearranged array, the axis of the original that it is.
using AxisOrder = std::vector<std::size_t>;

Values in_order(const Values& values, const AxisOrder& order) {
  return each(order, [&](std::size_t axis) { return values[axis]; });
}

Values out_of_order(const Values& values, const AxisOrder& order) {
  Values original(values.size());
  for (std::size_t k = 0; k < order.size(); ++k) original[order[k]] = values[k];
  return original;
}

/// All axes in their order, but with `last` at the end.
AxisOrder ending_in(const AxisOrder& last, std::size_t rank) {
  AxisOrder order;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (std::ranges::count(last, axis) == 0) order.push_back(axis);
  }
  append(order, last);
  return order;
}

/// The extents of the real or complex signal, given those of the array that the user has passed.
Values signal_extents(const Builder& b, const ir::FourierRoutine& routine, const PortValues& xs,
                      std::span<const FourierAxis> axes) {
  Values extents = xs.extents;
  for (const auto& [number, length] : axes) {
    Value& n = extents[axis_of(b, xs, number)];
    if (length) {
      n = b.to_index(b.open_scalar(*length));
    } else if (routine.gives_real()) {
      n = b.times(b.minus(n, b.index(1)), b.index(2));
    }
  }
  Value has_points = b.boolean(true);
  for (const FourierAxis& axis : axes) {
    has_points = b.both(has_points, b.less(b.index(0), extents[axis_of(b, xs, axis.axis)]));
  }
  const Values checked =
      constrain(b, has_points, extents, "the signal would have shape {}, but a transform needs a length of at least 1",
                {extents});
  return extents == xs.extents ? checked : validate(b, checked);
}

/// The same extents, with the last cut to what a real routine keeps of a spectrum.
Values halved(const Builder& b, Values extents) {
  const Value n = extents.back();
  extents.back() = b.min(b.plus(b.apply(Op::divide, {n, b.index(2)}), b.index(1)), n);  // n is 0 after a failed check.
  return extents;
}

/// The library's results wherever it can be used, and else `staged`.
PortValues from_library_or(const Builder& b, const ir::FourierRoutine& routine, const PortValues& rows,
                           const PortValues& staged) {
  if (b.scope().in_element) return staged;
  const ir::LibraryCall call = {{routine.name()}, routine.signature(static_cast<int>(rows.extents.size())), true};
  const PortValues results = b.project(b.library_call(call, {{rows}, {staged.extents}}), staged.fields, staged.extents);
  const Value usable = b.add({ir::Usable{call.library}, {ScalarType::boolean}});
  return b.project(b.cond(usable, results.fields, staged.fields), staged.fields, staged.extents);
}

PortValues with_last_axes_swapped(const Builder& b, const PortValues& xs) {
  const auto swapped = [](Values values) {
    std::iter_swap(values.rbegin(), values.rbegin() + 1);
    return values;
  };
  return b.generate(swapped(xs.extents), [&](const Values& at) { return b.read(xs, swapped(at)); });
}

/// The array that the routine takes: `xs` with its axes in this order, cut or padded, and of the right kind of number.
PortValues rows_for(const Builder& b, const ir::FourierRoutine& routine, const PortValues& xs, const AxisOrder& order,
                    const Values& signal) {
  return b.generate(routine.gives_real() ? halved(b, signal) : signal, [&](const Values& at) {
    Value is_inside = b.boolean(true);
    for (std::size_t k = at.size() - routine.axes; k < at.size(); ++k) {
      is_inside = b.both(is_inside, b.less(at[k], xs.extents[order[k]]));
    }
    Values z = b.read(xs, out_of_order(at, order), is_inside);
    if (!routine.takes_real()) z = as_complex(b, z);
    if (routine.gives_real()) {
      // Like NumPy, this ignores the imaginary part of a number that must be its own conjugate.
      const Value twice = b.times(at.back(), b.index(2));
      z[1] = b.zero_unless(b.both(b.less(b.index(0), twice), b.less(twice, signal.back())), z[1]);
    }
    return z;
  });
}

/// What each result is multiplied by, if anything.
std::optional<Value> fourier_scale(const Builder& b, const ir::FourierRoutine& routine, FourierNorm norm,
                                   const Values& signal) {
  if (norm == (routine.is_inverse ? FourierNorm::forward : FourierNorm::backward)) return std::nullopt;
  Value divisor = b.cast(ScalarType::f64, b.product(Span(signal).last(routine.axes)));
  if (norm == FourierNorm::ortho) divisor = b.apply(Op::sqrt, {divisor});
  return b.cast(routine.type, b.apply(Op::divide, {b.number(divisor, 1), divisor}));
}

PortValues transformed(const Builder& b, ir::FourierRoutine routine, const PortValues& xs,
                       std::span<const FourierAxis> axes, FourierNorm norm) {
  AxisOrder along = each(axes, [&](const FourierAxis& axis) { return axis_of(b, xs, axis.axis); });
  std::ranges::sort(along);
  if (along.size() == 2 && along[0] == along[1]) {
    routine.axes = 1;
    return transformed(b, routine, transformed(b, routine, xs, axes.last(1), norm), axes.first(1), norm);
  }
  const AxisOrder order = ending_in(along, xs.extents.size());
  const bool stays_in_order = std::ranges::is_sorted(order);
  const Values signal = in_order(signal_extents(b, routine, xs, axes), order);

  const bool suits_as_it_is =
      stays_in_order && !routine.gives_real() && routine.takes_real() == (xs.fields.size() == 1) &&
      std::ranges::none_of(axes, [](const FourierAxis& axis) { return axis.length.has_value(); });
  const PortValues rows = suits_as_it_is ? PortValues{signal, xs.fields} : rows_for(b, routine, xs, order, signal);
  PortValues results = routine_of(b, routine, rows, signal);

  const std::optional<Value> scale = fourier_scale(b, routine, norm, signal);
  if (stays_in_order && !scale) return results;
  return b.generate(out_of_order(results.extents, order), [&](const Values& at) {
    const Values z = b.read(results, in_order(at, order));
    return scale ? b.plain_product({*scale}, z) : z;
  });
}

}  // namespace

PortValues routine_of(const Builder& b, const ir::FourierRoutine& routine, const PortValues& rows,
                      const Values& signal) {
  if (routine.axes == 1) {
    const Values extents = routine.takes_real() ? halved(b, signal) : signal;
    return from_library_or(b, routine, rows, staged_fourier(b, routine, rows, signal.back(), extents));
  }
  PortValues staged = rows;
  for (int pass = 0; pass < 2; ++pass) {
    staged = with_last_axes_swapped(b, staged_fourier(b, routine, staged, staged.extents.back(), staged.extents));
  }
  return from_library_or(b, routine, rows, staged);
}

// The transpose of a transform is the one in the other direction. A real routine's spectrum stands for one twice as
// long, in which each number but those at the ends occurs again as its conjugate.
PortValues transposed_routine_of(const Builder& b, ir::FourierRoutine routine, const PortValues& rows,
                                 const Values& signal) {
  const auto weighted = [&](const PortValues& spectrum, double weight) {
    return b.generate(spectrum.extents, [&](const Values& at) {
      const Value twice = b.times(at.back(), b.index(2));
      const Value is_paired = b.both(b.less(b.index(0), twice), b.less(twice, signal.back()));
      const Values z = b.read(spectrum, at);
      return b.select(is_paired, b.plain_product(z, {b.number(z[0], weight)}), {z[0], b.number(z[0], 0)});
    });
  };
  routine.is_inverse = !routine.is_inverse;
  if (routine.takes_real()) return weighted(routine_of(b, routine, rows, signal), 2);
  return routine_of(b, routine, routine.gives_real() ? weighted(rows, 0.5) : rows, signal);
}

Staged fourier(Fourier kind, const Staged& xs, const std::vector<FourierAxis>& axes, FourierNorm norm, Location where) {
  if (ir::is_half(xs.field_types().front())) return fourier(kind, cast(xs, ScalarType::f32, where), axes, norm, where);
  const ir::FourierRoutine routine = {.type = xs.field_types().front(),
                                      .is_real = kind == Fourier::rfft || kind == Fourier::irfft,
                                      .is_inverse = kind == Fourier::ifft || kind == Fourier::irfft,
                                      .axes = axes.size()};
  const std::string name = routine.function();
  const Builder b(name, where);
  return b.wrap(transformed(b, routine, b.open(xs), axes, norm));
}

}  // namespace kiln::trace::fft
