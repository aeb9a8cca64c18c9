// Makes a failing program small.
#pragma once

#include <chrono>
#include <functional>

#include "tests/fuzz/trial.hpp"

namespace kiln::fuzz {

/// The position of the first of these cases that still fails, if any does.
using Test = std::function<std::optional<std::size_t>(std::span<Case> candidates)>;

/// Cuts the recipe for as long as it still fails, until no cut is left or the time is up.
Recipe shrink(Recipe failing, const Test& test, std::chrono::seconds time);

}  // namespace kiln::fuzz
