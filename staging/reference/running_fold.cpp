#include "staging/reference/running_fold.hpp"

namespace kiln::reference {

void RunningFold::append(std::span<const Scalar> element) {
  const bool run_is_full = rounds_ && count_ > 0 && count_ % run_length == 0;
  if (run_is_full) close_run();
  if (run_is_full || count_ == 0) {
    run_.assign(element.begin(), element.end());
  } else {
    (*combine_)(run_.data(), element.data(), run_.data());
  }
  ++count_;
}

void RunningFold::close_run() {
  for (Index runs = count_ / run_length; runs % 2 == 0; runs /= 2) {
    (*combine_)(levels_.back().own.data(), run_.data(), run_.data());
    levels_.pop_back();
  }
  levels_.push_back({run_, total()});
}

const RunningFold::Fields& RunningFold::total() {
  if (levels_.empty()) return run_;
  total_.resize(run_.size());
  (*combine_)(levels_.back().up_to.data(), run_.data(), total_.data());
  return total_;
}

}  // namespace kiln::reference
