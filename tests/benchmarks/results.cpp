#include "tests/benchmarks/results.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace kiln::bench {
namespace {

constexpr std::uint32_t nan_word = 0xffffffffU;

Index word_count(const Data& data) { return static_cast<Index>(data.bytes() / 4); }

DeviceVector<std::uint32_t> words_of(const Data& data, Target target) {
  auto* const words = data.operand.as<std::uint32_t>();
  return data.on_host ? to_device(view(words, word_count(data)), target) : device_view(words, word_count(data));
}

/// It counts agreements and not differences, so that a sum which wrongly gives 0 cannot pass a result.
Index count_agreeing(const Data& expected, const Data& actual, float allowed, Target target) {
  const auto count = [](Code<Words> xs, Code<Words> ys, Code<bool> are_floats, Code<float> most) {
    return sum(zip_with(xs, ys, [&](Code<std::uint32_t> x, Code<std::uint32_t> y) {
      return cast<Index>(select(are_floats, abs(bit_cast<float>(x) - bit_cast<float>(y)) <= most, x == y));
    }));
  };
  return to_host(compile(count, {.target = target})(words_of(expected, target), words_of(actual, target),
                                                    expected.type == ir::ScalarType::f32, allowed));
}

double value_of(std::uint32_t word, ir::ScalarType type) {
  if (type == ir::ScalarType::f32) return std::bit_cast<float>(word);
  if (type == ir::ScalarType::i32) return std::bit_cast<std::int32_t>(word);
  return word;
}

}  // namespace

Room::Room(const std::vector<Data>& like, Target target) : target_(target), outputs_(like) {
  constexpr Index spare_words = 1024;
  for (Data& output : outputs_) {
    const Index words = word_count(output) + spare_words;
    output.operand.data =
        output.on_host ? host_.emplace_back(words).data() : device_.emplace_back(std::array{words}, target).data();
  }
}

void Room::spoil() {
  for (std::vector<std::uint32_t>& words : host_) std::ranges::fill(words, nan_word);
  const auto garbage = compile([](Code<Index> count) { return fill(count, nan_word); }, {.target = target_});
  for (const DeviceVector<std::uint32_t>& words : device_) {
    garbage.into(words, words.size());
    words.wait();
  }
}

float allowed_error(const Workload& workload, const Data& result, Target target) {
  if (result.type != ir::ScalarType::f32) return 0;
  const auto largest = [](Code<Words> xs) {
    return maximum(map(xs, [](Code<std::uint32_t> x) { return abs(bit_cast<float>(x)); }));
  };
  return static_cast<float>(workload.tolerance) *
         to_host(compile(largest, {.target = target})(words_of(result, target)));
}

std::string compare(const Workload& workload, const std::vector<Data>& expected, const std::vector<Data>& actual,
                    Target target) {
  for (std::size_t k = 0; k < expected.size(); ++k) {
    if (expected[k].bytes() != actual[k].bytes()) return fmt::format("the size of result {} is not kiln's", k);
    const Index count = word_count(expected[k]);
    const Index wrong =
        count - count_agreeing(expected[k], actual[k], allowed_error(workload, expected[k], target), target);
    if (wrong < 0 || static_cast<double>(wrong) > workload.outliers * static_cast<double>(count)) {
      return fmt::format("{} of the {} numbers of result {} are not kiln's", wrong, count, k);
    }
  }
  return {};
}

Sample sample_of(const Data& result, Target target) {
  constexpr Index most = 4096;
  constexpr Index prime = 2654435761;  // Its multiples reach every position before they repeat one.
  const Index count = word_count(result);
  Sample sample = {.positions = {count - 1}, .values = {}};
  for (Index k = 0; k < std::min(count, most); ++k) sample.positions.push_back(k * prime % count);
  const auto pick = compile([](Code<Words> xs, Code<Vector<Index>> at) { return gather(xs, at); }, {.target = target});
  for (const std::uint32_t word : to_host(pick(words_of(result, target), to_device(sample.positions, target)))) {
    sample.values.push_back(value_of(word, result.type));
  }
  return sample;
}

}  // namespace kiln::bench
