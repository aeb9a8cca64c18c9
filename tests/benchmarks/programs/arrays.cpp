#include "tests/benchmarks/programs/arrays.hpp"

#include <cstring>
#include <numeric>

#include "staging/ir/operations.hpp"
#include "tests/benchmarks/inputs.hpp"

namespace kiln::bench {
namespace {

/// Calls `f` with a zero of the type.
template <class F>
auto with_type(ir::ScalarType type, const F& f) {
  if (type == ir::ScalarType::i8) return f(std::int8_t{});
  if (type == ir::ScalarType::i32) return f(std::int32_t{});
  if (type == ir::ScalarType::i64) return f(std::int64_t{});
  if (type == ir::ScalarType::f32) return f(float{});
  if (type == ir::ScalarType::f64) return f(double{});
  throw std::runtime_error("the benchmarks have no arrays of " + std::string(ir::name_of(type)));
}

template <class E>
void fill_array(const AnyArray& array, const ArgumentRecipe& recipe, Target target) {
  using Real = Code<double>;
  const auto numbers = [&](Code<Index> count, Code<std::uint32_t> seed, Real low, Real width, Real slope, Real diagonal,
                           Code<Index> columns) {
    return generate(count, [&](Code<Index> i) {
      const auto bits = scramble(cast<std::uint32_t>(i) + seed, 0xffffffffU, 16);
      auto x = low + width * 0x1p-32 * cast<double>(bits) + slope * cast<double>(i);
      if (recipe.diagonal != 0) x += diagonal * cast<double>(i % (columns + 1) == 0);
      return cast<E>(x);
    });
  };
  const DeviceVector<E> elements(array.storage, nullptr, {array.size()});
  compile(numbers, {.target = target})
      .into(elements, array.size(), recipe.seed, recipe.low, recipe.width, recipe.slope, recipe.diagonal,
            recipe.shape.back());
  elements.wait();
}

}  // namespace

ir::Port ArgumentRecipe::port() const {
  return {.rank = static_cast<int>(shape.size()), .stride = ir::size_of(type), .fields = {{type, 0}}};
}

Index AnyArray::size() const { return std::reduce(shape.begin(), shape.end(), Index{1}, std::multiplies()); }

AnyArray make_array(const ArgumentRecipe& recipe, Target target) {
  AnyArray array = {.port = recipe.port(), .shape = recipe.shape, .storage = nullptr};
  with_type(recipe.type, [&]<class E>(E /*zero*/) {
    if (recipe.shape.empty()) {
      const auto number = static_cast<E>(recipe.low);
      std::memcpy(&array.number, &number, sizeof number);
    } else {
      array.storage = detail::device_zeros(detail::default_queue(target), recipe.shape, sizeof(E));
      fill_array<E>(array, recipe, target);
    }
  });
  return array;
}

std::vector<Index> sampled_positions(const AnyArray& array) {
  constexpr Index most = 4096;
  constexpr Index prime = 2654435761;  // Its multiples reach every position before they repeat one.
  const Index count = array.size();
  std::vector<Index> positions;
  for (Index k = 0; k < std::min(count, most); ++k) positions.push_back(k * prime % count);
  if (count > most) positions.push_back(count - 1);
  return positions;
}

std::vector<double> numbers_at(const AnyArray& array, const std::vector<Index>& positions, Target target) {
  const auto stride = static_cast<Index>(array.port.stride);
  const auto pick = [](Code<Matrix<std::uint8_t>> bytes, Code<Vector<Index>> at) { return bytes(at); };
  const DeviceMatrix<std::uint8_t> bytes(array.storage, nullptr, {array.size(), stride});
  const auto picked = to_host(compile(pick, {.target = target})(bytes, to_device(positions, target)));
  std::vector<double> numbers;
  for (Index start = 0; start < picked.size(); start += stride) {
    for (const ir::Field& field : array.port.fields) {
      numbers.push_back(with_type(field.type, [&](auto number) {
        std::memcpy(&number, picked.data() + start + field.offset, sizeof number);
        return static_cast<double>(number);
      }));
    }
  }
  return numbers;
}

}  // namespace kiln::bench
