#include "specialise/tuning/choices.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include <kiln/error.hpp>

#include "specialise/kernels/knobs.hpp"

namespace kiln::tuning {

bool Choices::change_nothing() const {
  return plan.empty() && std::ranges::all_of(kernels, std::ranges::empty, &KernelChoices::values);
}

Schedule overridden(Schedule schedule, const KnobValues& values) {
  for (const auto& [name, value] : values) {
    const kernels::Knob* knob = kernels::find_knob(name);
    if (knob == nullptr) throw Error(fmt::format("there is no knob \"{}\"", name));
    knob->set(schedule, value);
  }
  if (!values.empty()) kernels::validate(schedule);
  return schedule;
}

std::string kind_of(std::string_view kernel_name) {
  return std::string(kernel_name.substr(0, kernel_name.find_first_of("0123456789")));
}

bool suit(const Choices& choices, const std::vector<std::string>& kernel_names) {
  return choices.kernels.empty() ||
         std::ranges::equal(choices.kernels, kernel_names, {}, &KernelChoices::kind, kind_of);
}

std::vector<std::string> describe(const Choices& choices, const std::vector<std::string>& kernel_names) {
  std::vector<std::string> sentences;
  const auto add = [&](std::string_view owner, const KnobValues& values) {
    std::vector<std::string> settings;
    for (const auto& [name, value] : values) settings.push_back(fmt::format("{} = {}", name, value));
    if (!settings.empty()) sentences.push_back(fmt::format("{} has {}", owner, fmt::join(settings, ", ")));
  };
  add("the whole plan", choices.plan);
  for (std::size_t k = 0; k < choices.kernels.size(); ++k) add(kernel_names[k], choices.kernels[k].values);
  return sentences;
}

}  // namespace kiln::tuning
