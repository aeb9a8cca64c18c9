// Makes a `Shape` from a staged function of one matrix.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <utility>

#include <kiln/detail/difference.hpp>
#include <kiln/kiln.hpp>

#include "specialise/doctor/doctor.hpp"

namespace kiln::doctor {

using Grid = Code<Matrix<float>>;

/// Whole numbers from 0 to 15 in no obvious order. Their sums are exact however they are grouped, so every target must
/// give exactly the interpreter's result.
inline Grid small_numbers(Code<Index> rows, Code<Index> columns) {
  return generate(shape(rows, columns), [&](Code<Index> i, Code<Index> j) {
    const auto mixed = cast<std::uint32_t>(i * columns + j) * 0x9e3779b1U;
    return cast<float>((mixed ^ (mixed >> 15U)) * 0x85ebca6bU >> 28U);
  });
}

/// The extents of a shape's argument. The small ones divide nothing, where the shape allows, so that edges are tried.
struct Layout {
  std::array<Index, 2> small = {67, 301};
  Index timed_columns = 4096;
};

template <class Result>
Shape make_shape(std::string name, const Program<Result(Matrix<float>)>& program, Layout layout = {}) {
  const auto check = [=](Target target) {
    const Matrix<float> xs = evaluate(small_numbers, layout.small[0], layout.small[1]);
    Options options = {.target = target};
    options.schedule.cuda.many_rows =
        1000;  // By default a tiled fold needs more rows than the interpreter has time for.
    const auto kernel = specialise(program, sizes_of(xs), options);
    const std::string wrong = detail::difference(kernel(xs), evaluate(program, xs));
    if (!wrong.empty()) throw Error("it differs from the interpreter: " + wrong);
    return kernel.source();
  };
  const auto compile_large = [=](Target target, Index elements) -> std::function<Workload()> {
    const Index rows = elements / layout.timed_columns;
    const auto kernel = specialise(program, {{rows, layout.timed_columns}}, {.target = target});
    const auto make_argument = compile(small_numbers, {.target = target});
    return [=] {
      const DeviceMatrix<float> xs({rows, layout.timed_columns}, target);
      make_argument.into(xs, rows, layout.timed_columns);
      const auto result = kernel(xs);
      return Workload{.run = [=] { kernel.into(result, xs); },
                      .wait = [=] { result.wait(); },
                      .bytes = static_cast<double>((xs.size() + result.size()) * sizeof(float))};
    };
  };
  return {std::move(name), check, compile_large};
}

}  // namespace kiln::doctor
