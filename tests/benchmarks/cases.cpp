#include <memory>
#include <tuple>
#include <type_traits>

#include "tests/benchmarks/trial.hpp"
#include "tests/benchmarks/workloads.hpp"

namespace kiln::bench {
namespace {

template <class E>
Data describe_elements(const E* data, std::vector<Index> extents, bool on_host) {
  // Every compound element here is made of floats.
  const ir::ScalarType type = std::is_same_v<E, std::int32_t>    ? ir::ScalarType::i32
                              : std::is_same_v<E, std::uint32_t> ? ir::ScalarType::u32
                                                                 : ir::ScalarType::f32;
  return {{const_cast<E*>(data), std::move(extents)}, type, sizeof(E) / 4, on_host};
}

template <class E, int N>
Data describe(const DeviceArray<E, N>& array) {
  const auto shape = array.shape();
  return describe_elements(array.data(), {shape.begin(), shape.end()}, false);
}

Data describe(const std::vector<float>& vector) { return describe_elements(vector.data(), {std::ssize(vector)}, true); }

Data describe(const float& scalar) { return describe_elements(&scalar, {}, true); }

template <class Tuple>
std::vector<Data> describe_all(const Tuple& parts) {
  return std::apply([](const auto&... part) { return std::vector<Data>{describe(part)...}; }, parts);
}

/// A result, on the device. A scalar stays there too, so that no call has to wait.
template <class T>
auto place_output(const T& result, Target target) {
  if constexpr (detail::is_device_array<T>) {
    return result;
  } else {
    return to_device(result, target);
  }
}

template <class T>
auto place_outputs(const T& results, Target target) {
  if constexpr (detail::is_tuple<T>) {
    return std::apply([&](const auto&... part) { return std::tuple{place_output(part, target)...}; }, results);
  } else {
    return std::tuple{place_output(results, target)};
  }
}

template <class Kernel, class Arguments, class Outputs>
Trial make_trial(const Kernel& kernel, Arguments arguments, Outputs outputs) {
  const auto memory = std::make_shared<std::pair<Arguments, Outputs>>(std::move(arguments), std::move(outputs));
  const auto run = [kernel, memory] {
    const auto call = [&](const auto&... argument) {
      if constexpr (std::tuple_size_v<Outputs> == 1) {
        kernel.into(std::get<0>(memory->second), argument...);
      } else {
        std::apply([&](auto&... output) { kernel.into(std::tie(output...), argument...); }, memory->second);
      }
    };
    std::apply(call, memory->first);
  };
  return {describe_all(memory->first), describe_all(memory->second), kernel.report(), run};
}

template <class F, class... Inputs>
Trial prepare(const Workload& workload, const Options& options, bool specialised, const F& f, const Inputs&... inputs) {
  const auto kernel = specialised ? specialise(f, sizes_of_inputs(inputs...), options) : compile(f, options);
  [[maybe_unused]] Random random = seeds();
  const std::tuple<decltype(make_on_device(inputs, random, options.target))...> arguments{
      make_on_device(inputs, random, options.target)...};
  if constexpr (std::is_same_v<F, std::remove_const_t<decltype(saxpy)>>) {
    if (workload.on_host) {
      const auto as_vector = [](const DeviceVector<float>& on_device) {
        const Vector<float> array = to_host(on_device);
        return std::vector(array.begin(), array.end());
      };
      const auto& [a, xs, ys] = arguments;
      return make_trial(kernel, std::tuple{a, as_vector(xs), as_vector(ys)}, std::tuple{std::vector<float>(xs.size())});
    }
  }
  return make_trial(kernel, arguments, place_outputs(std::apply(kernel, arguments), options.target));
}

template <class... Inputs>
std::vector<Recipe> recipes_of(const Inputs&... inputs) {
  std::vector<Recipe> recipes;
  [[maybe_unused]] const auto add = [&]<class T>(const T& input) {
    if constexpr (!std::is_arithmetic_v<T>) recipes.push_back(input.recipe);
  };
  (add(inputs), ...);
  return recipes;
}

}  // namespace

std::vector<Case> cases(const Scale& scale) {
  std::vector<Case> all;
  for_each_workload(scale, [&](const Workload& workload, const auto& f, const auto&... inputs) {
    all.push_back({workload, recipes_of(inputs...), [=](const Options& options, bool specialised) {
                     return prepare(workload, options, specialised, f, inputs...);
                   }});
  });
  return all;
}

}  // namespace kiln::bench
