// What tuning decides: values for some knobs, for a whole plan and for each of its kernels.
//
// A kernel is known by its position in the plan and by its kind, such as "fold". Neither changes when the user's source
// moves, as its name does.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <kiln/schedule.hpp>

namespace kiln::tuning {

/// Values by the names of their knobs, such as "cpu.tile".
using KnobValues = std::map<std::string, Index>;

struct KernelChoices {
  std::string kind;
  KnobValues values = {};

  bool operator==(const KernelChoices&) const = default;
};

struct Choices {
  KnobValues plan = {};
  std::vector<KernelChoices> kernels = {};  ///< One for each kernel of the plan, or none at all.

  [[nodiscard]] bool change_nothing() const;
  bool operator==(const Choices&) const = default;
};

/// Choices for the planner to follow, with sentences for the report on where they come from or why there are none.
struct Advice {
  Choices choices = {};
  std::vector<std::string> notes = {};

  bool operator==(const Advice&) const = default;
};

/// The schedule with these values. Throws an `Error` if a knob does not exist, or a value is out of its range.
Schedule overridden(Schedule schedule, const KnobValues& values);

/// "fold" for the kernel "fold0_main_cpp_12".
std::string kind_of(std::string_view kernel_name);

/// Whether the choices were made for a plan with these kernels.
bool suit(const Choices& choices, const std::vector<std::string>& kernel_names);

/// A sentence for the plan and for each kernel that has values. The choices must suit the kernels.
std::vector<std::string> describe(const Choices& choices, const std::vector<std::string>& kernel_names);

}  // namespace kiln::tuning
