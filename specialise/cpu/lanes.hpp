// Computes values for a *strip* of neighbouring elements, as loops that the host compiler turns into vector code. Each
// element of the strip is a *lane*.
//
// A compiler vectorises only innermost loops without calls. So an element's own folds and loops are turned inside out:
//
//   for each lane { s = 0;  for k { s += m[k, lane] } }
//
// becomes
//
//   s[] = 0;  for k { for each lane { s[lane] += m[k, lane] } }
//
// A value that passes from one loop over the lanes to the next is *held* in a short array. What cannot be turned runs
// lane by lane, in a loop of its own. A vectorised loop only notes that it met a fault, and is then run again without
// vectors to report it. No lane is padding: each holds one of the user's elements.
#pragma once

#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "specialise/cpu/writer.hpp"

namespace kiln::cpu {

class Lanes {
 public:
  /// The counter runs from `first`, over `count` lanes.
  Lanes(Writer& writer, Value counter, std::string first, std::string count, Index width);

  /// Whether `run` would hold these values in arrays, so that `count` must not exceed the width.
  static bool need_arrays(const Writer& writer, Span values);

  /// Within a loop, the lane's number and the counter's value.
  [[nodiscard]] const std::string& lane() const { return lane_; }
  [[nodiscard]] std::string position() const;

  /// Says that a value is available, within a loop, as this expression.
  void hold(Value value, std::string expression);

  /// Keeps loops from being vectorised.
  void stay_scalar() { scalar_ = true; }

  /// Computes `values` and then writes `action`, in each lane. An action that `overwrites` what the values are made
  /// from waits until their faults are reported, as stores do.
  void run(Span values, const std::function<void()>& action, bool overwrites = false);

 private:
  [[nodiscard]] bool given(Value value) const;
  [[nodiscard]] bool varies(Value value) const;
  [[nodiscard]] bool reports(Span values) const;

  void loop(Span values, bool vectorised, const std::function<void()>& body);
  void enter(Span values, bool scalar, const std::function<void()>& body);
  void each(Span values, const std::function<void()>& action);
  std::vector<std::string> declare(Span like);
  std::vector<std::string> copy(Span values);
  void keep(Span values);

  void write_loops(Span values);
  void write_fold(Value value);
  void write_steps(const ir::Region& element, std::size_t fields, std::string_view totals, std::string_view combine);
  void write_for(Value value);
  void write_while(Value value);
  void write_steps_of_while(Value value, const std::vector<std::string>& state, std::size_t steps,
                            std::string_view running);
  void write_search(Value value);
  void write_both_branches(Value value);
  void write_one_by_one(Value value);

  Writer* writer_;
  Value counter_;
  std::string first_;
  std::string count_;
  Index width_;
  std::string lane_;
  bool scalar_ = false;
  std::unordered_map<Value, std::vector<std::string>> held_;  ///< An expression for each result.
};

}  // namespace kiln::cpu
