#include "tests/fuzz/sample.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include <kiln/error.hpp>

#include "specialise/kernels/knobs.hpp"
#include "specialise/runtime/shapes.hpp"
#include "staging/ir/printer.hpp"
#include "tests/fuzz/grammar.hpp"

namespace kiln::fuzz {
namespace {

constexpr int expression_depth = 4;
constexpr Index most_printed = 40;

std::span<const Index> shape_of(const Data& data) { return std::span(data.extents).first(data.port.rank); }
Index count_of(const Data& data) { return detail::count_elements("fuzz", shape_of(data)); }

/// As a struct of these types, or backwards as a tuple.
ir::Port layout(int rank, const Types& types, bool backwards) {
  ir::Port port = {rank, 0, std::vector<ir::Field>(types.size())};
  std::size_t alignment = 1;
  const auto align = [&](std::size_t unit) { port.stride = (port.stride + unit - 1) / unit * unit; };
  for (std::size_t step = 0; step < types.size(); ++step) {
    const std::size_t k = backwards ? types.size() - 1 - step : step;
    align(ir::size_of(types[k]));
    port.fields[k] = {types[k], port.stride};
    port.stride += ir::size_of(types[k]);
    alignment = std::max(alignment, ir::size_of(types[k]));
  }
  align(alignment);
  return port;
}

Data any_argument(Dice dice, int rank) {
  const Types types = any_types(dice);
  Data data = {layout(rank, types, dice.one_in(2))};
  Index left = dice.pick<Index>({8, 70, 300, 300, 1100, most_elements});
  for (int axis = 0; axis < rank; ++axis) {
    Dice own = dice.part();
    data.extents[axis] = any_length(own, left);
    left /= std::max<Index>(data.extents[axis], 1);
  }
  std::rotate(data.extents.begin(), data.extents.begin() + dice.below(std::max(rank, 1)), data.extents.begin() + rank);
  data.start = dice.one_in(4) ? data.port.stride : 0;
  data.memory = detail::HostMemory(data.start + count_of(data) * data.port.stride + 1);

  std::mt19937_64 random(dice.below(1000));
  std::byte* element = static_cast<std::byte*>(data.memory.data()) + data.start;
  for (Index k = 0; k < count_of(data); ++k, element += data.port.stride) {
    for (const auto [type, offset] : data.port.fields)
      ir::store_scalar(type, any_bits(type, random()), element + offset);
  }
  return data;
}

Context context_of(const Sample& sample, const List& parameters) {
  Context context;
  for (std::size_t k = 0; k < parameters.size(); ++k) {
    if (parameters[k].rank() == 0) {
      std::ranges::copy(fields_of(parameters[k]), std::back_inserter(context.scalars));
      continue;
    }
    Array& xs = context.arrays.emplace_back(Array{parameters[k], {}});
    for (const Index extent : shape_of(sample.arguments[k])) xs.ranges.push_back({extent, extent});
  }
  return context;
}

/// A few statements, each of which may use those before it. The last is a result, and so are some others, and at times
/// a law.
Staged any_body(Dice dice, const Sample& sample, const List& parameters) {
  Context context = context_of(sample, parameters);
  context.may_fail = sample.may_fail;
  List results;
  for (Index left = dice.between(1, 3); left > 0; --left) {
    Dice own = dice.part();
    const bool is_result = own.one_in(2) || left == 1;
    Staged value;
    if (own.one_in(4)) {
      value = own.one_in(2) ? any_scalar(own.scalar(), context) : any_fold(own.part(), context);
      context.scalars.push_back(fields_of(value).back());
    } else {
      const Array xs = any_array(own.array(), context);
      context.arrays.push_back(xs);
      value = xs.value;
    }
    if (is_result) results.push_back(value);
  }
  if (Dice own = dice.part(); own.one_in(3)) results.push_back(any_law(own, context_of(sample, parameters)));
  return trace::join_ports(results, nowhere);
}

/// In half of the chains each step's array is also joined with the one before, which thus has a reader more.
Staged any_chain(Dice dice, Context context, Index steps) {
  const Array start = convert(context.arrays.front(), {any_type(dice, ir::Domain::number)});
  const Op join = dice.pick({Op::subtract, Op::max});
  const bool replaces = dice.one_in(2);
  const Dice step = dice.child(Sort::array, -2);
  context.arrays = {start};
  for (Array& state = context.arrays.back(); steps > 0; --steps) {
    Array next = convert(any_array(step, context, state.rank()), state.types());
    if (!replaces) {
      next.value = trace::zip_with({state.value, next.value}, [&](const List& x) { return compute(join, x); }, nowhere);
      for (int axis = 0; axis < next.rank(); ++axis) next.ranges[axis] = {0, state.ranges[axis].high};
    }
    state = next;
  }
  return context.arrays.back().value;
}

/// `body` takes the sample so far, and its staged parameters.
Sample any_sample(Dice& dice, const std::function<Staged(const Sample&, const List&)>& body) {
  Sample sample;
  sample.may_fail = dice.one_in(6);
  sample.checks = !dice.one_in(8) || sample.may_fail;
  const Index dynamic_share = dice.below(3);
  ir::Signature signature;
  Dice arguments = dice.part();
  for (Index left = arguments.between(1, 4); left > 0; --left) {
    Dice own = arguments.part();
    const int rank = std::max(own.pick({1, 1, 1, 2, 2, 2, 3, most_axes, 0, 0}), sample.sizes.empty() ? 1 : 0);
    const Data& data = sample.arguments.emplace_back(any_argument(own.part(), rank));
    signature.parameters.push_back(data.port);
    if (rank > 0) sample.sizes.emplace_back();
    for (const Index extent : shape_of(data))
      sample.sizes.back().push_back(own.below(2) < dynamic_share ? dynamic : extent);
  }
  try {
    const auto f = [&](const List& parameters) { return body(sample, parameters); };
    sample.program = trace::reify(signature, f, ir::Location("fuzz", 1));
  } catch (const ShapeError&) {
    if (!sample.may_fail) throw;
  }
  return sample;
}

}  // namespace

Sample make_sample(Recipe& recipe, std::mt19937_64* random) {
  Dice dice(recipe, random, expression_depth);
  return any_sample(dice, [&](const Sample& sample, const List& xs) { return any_body(dice.part(), sample, xs); });
}

Sample make_chain(Recipe& recipe, std::mt19937_64& random, Index steps) {
  Dice dice(recipe, &random, expression_depth);
  return any_sample(dice, [&](const Sample& sample, const List& xs) {
    return any_chain(dice.part(), context_of(sample, xs), steps);
  });
}

Build make_build(std::uint64_t batch) {
  std::mt19937_64 random(batch);
  Build build = {.schedule = {}, .optimised = batch % 16 == 5, .summary = fmt::format("batch {}:", batch)};
  const bool usual = batch % 8 == 0;
  for (const kernels::Knob& knob : kernels::knobs()) {
    const std::size_t choice = random() % (knob.for_tests.size() + 1);
    if (usual || choice == knob.for_tests.size()) continue;
    knob.set(build.schedule, knob.for_tests[choice]);
    build.summary += fmt::format(" {}={}", knob.name, knob.for_tests[choice]);
  }
  if (build.optimised) build.summary += " optimised";
  return build;
}

std::string describe(const Sample& sample) {
  std::ostringstream text;
  auto sizes = sample.sizes.begin();
  for (const Data& data : sample.arguments) {
    text << "argument " << runtime::shape_text(shape_of(data));
    if (data.port.rank > 0) text << ", compiled for " << runtime::shape_text(*sizes++, true);
    if (data.start != 0) text << ", not aligned";
    if (count_of(data) <= most_printed) {
      const std::array count = {count_of(data)};
      detail::print_array(text << ": ", static_cast<const std::byte*>(data.memory.data()) + data.start, count,
                          {data.port.stride, data.port.fields});
    }
    text << '\n';
  }
  if (!sample.checks) text << "without checks\n";
  if (sample.program) text << ir::print(*sample.program);
  return text.str();
}

}  // namespace kiln::fuzz
