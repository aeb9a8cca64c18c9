// The search for the fastest choices. It knows neither devices nor compilers, so tests can give it made-up times.
//
// A *move* sets one knob to one of the values that its row in the table calls worth trying. The search keeps a *best*
// plan, at first the default, and tries each move on it: first those that concern the whole plan, and then those of
// each kernel, from the kernel that takes longest down. A move is kept if its plan
//
//   1. has other code than the plans before it,
//   2. gives the default's results,
//   3. beats the best in a short race, and
//   4. does so again in a longer one.
//
// In a *race* two plans take turns, and each pair of turns gives a ratio. So a machine whose speed drifts favours
// neither. Of many equal candidates some will win a race by luck, which is why step 4 takes fresh times, and why the
// last best must beat the default in one more race.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <kiln/tune.hpp>

#include "specialise/kernels/knobs.hpp"
#include "specialise/tuning/choices.hpp"

namespace kiln::tuning {

/// A function as it is planned under some choices. `compile` comes before `check`, and that before any timing.
class Candidate {
 public:
  struct Outline {
    std::string code;  ///< The same for plans that do the same.
    std::vector<std::string> kernel_names;
    std::vector<std::vector<std::string>> kernel_shapes;  ///< The names of each kernel's shapes.
  };

  explicit Candidate(Outline outline) : outline_(std::move(outline)) {}
  Candidate(const Candidate&) = delete;
  Candidate& operator=(const Candidate&) = delete;
  virtual ~Candidate() = default;

  [[nodiscard]] const Outline& outline() const { return outline_; }

  /// Several candidates may do this at once, on different threads.
  virtual void compile() = 0;
  /// Runs it, and throws an `Error` unless its results are the default's.
  virtual void check() = 0;
  /// Times it, and gives the seconds for one call.
  virtual double time() = 0;
  /// The part of a call's time that each kernel takes, from 0 to 1.
  virtual std::vector<double> shares() = 0;

 private:
  Outline outline_;
};

struct SearchSetup {
  std::function<std::shared_ptr<Candidate>(const Choices&)> plan;  ///< Throws an `Error` for choices that cannot be.
  std::span<const kernels::Knob> knobs;                            ///< Those of this target.
  Schedule schedule = {};                                          ///< What the choices are applied to.
  std::function<double()> clock;                                   ///< The seconds that have been used.
  double budget = 0;
  double race_seconds = 0;
  double compile_seconds = 0;  ///< What compiling is expected to take.
  std::size_t compilers = 1;   ///< How many candidates to compile at once.
  std::function<void(const TuneTrial&, std::size_t moves_left)> on_trial;
};

struct SearchOutcome {
  std::shared_ptr<Candidate> best;
  Choices choices;  ///< They list all of its kernels.
  double speedup = 1;
  std::size_t tried = 0;
  std::size_t failed = 0;  ///< Of those, the ones that gave an error or other results.
  bool out_of_time = false;
};

/// `usual` is the plan with no choices, ready to be timed.
SearchOutcome search(const SearchSetup& setup, std::shared_ptr<Candidate> usual);

}  // namespace kiln::tuning
