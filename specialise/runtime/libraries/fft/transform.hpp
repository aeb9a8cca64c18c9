// One call of a Fourier routine, and what computes it.
#pragma once

#include <algorithm>
#include <array>
#include <list>
#include <memory>
#include <utility>

#include "specialise/runtime/libraries/library.hpp"
#include "staging/ir/fourier.hpp"

namespace kiln::runtime::fft {

/// The lengths of a signal along its one or two axes. One that it lacks is 1, and comes first.
using Lengths = std::array<Index, 2>;

/// Signals or spectra that lie one after another. There is at least one, and the two arrays do not overlap.
struct Transforms {
  Lengths lengths = {};
  Index count = 0;
  const std::byte* from = nullptr;
  std::byte* to = nullptr;
  std::size_t from_bytes = 0;  ///< Of one transform, like `to_bytes`.
  std::size_t to_bytes = 0;
};

/// Computes one routine on one device, one call at a time.
class Transformer {
 public:
  Transformer() = default;
  Transformer(const Transformer&) = delete;
  Transformer& operator=(const Transformer&) = delete;
  virtual ~Transformer() = default;

  virtual void run(const Transforms& transforms, Queue& queue) = 0;
};

/// FFTW and cuFFT. Each throws `LibraryUnavailable` if it cannot be loaded.
std::unique_ptr<Transformer> cpu_transformer(const ir::FourierRoutine& routine);
std::unique_ptr<Transformer> gpu_transformer(const ir::FourierRoutine& routine, Device& gpu);

/// The library for a routine. It is never destroyed.
std::shared_ptr<Library> library_for(const ir::FourierRoutine& routine);

/// Both libraries first make a *plan* for a size, which takes far longer than a transform, and holds tables as large as
/// a signal. So the plans that were used last are kept, up to a limit.
template <class Key, class Plan>
class PlanCache {
 public:
  static constexpr std::size_t capacity = 16;

  /// The plan for `key`, which is `Plan(key, arguments...)` if it is new. It lasts until `capacity` others are asked
  /// for.
  template <class... Arguments>
  const Plan& get(const Key& key, Arguments&&... arguments) {
    const auto found = std::ranges::find(plans_, key, &std::pair<Key, Plan>::first);
    if (found != plans_.end()) {
      plans_.splice(plans_.begin(), plans_, found);
    } else {
      if (plans_.size() == capacity) plans_.pop_back();
      plans_.emplace_front(std::piecewise_construct, std::tie(key), std::tie(key, arguments...));
    }
    return plans_.front().second;
  }

  void clear() { plans_.clear(); }

 private:
  std::list<std::pair<Key, Plan>> plans_;  ///< The one that was used last comes first.
};

}  // namespace kiln::runtime::fft
