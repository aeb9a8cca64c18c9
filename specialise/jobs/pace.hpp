// How long some kind of work takes on so many bytes: a guess from the hardware, corrected by what has been measured.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <optional>

namespace kiln::jobs {

/// What the hardware should take to move some bytes.
struct Rating {
  double latency = 0;    ///< In seconds.
  double bandwidth = 0;  ///< In bytes a second.
};

/// The work takes the rating's latency, and then some multiple of the time to move its bytes: its *effort*. That is
/// kept by size, since what holds for a thousand bytes says little of a billion.
class Pace {
 public:
  explicit Pace(Rating rating) : rating_(rating) {}

  /// As it was measured at about this size, if it was.
  [[nodiscard]] std::optional<double> effort(std::size_t bytes) const {
    const std::size_t own = size_class(bytes);
    for (const std::size_t near : {own, own + 1, own - 1}) {
      if (efforts_[near] > 0) return efforts_[near];
    }
    return std::nullopt;
  }

  [[nodiscard]] double seconds(std::size_t bytes, double effort_if_unknown = 1) const {
    return rating_.latency + effort(bytes).value_or(effort_if_unknown) * moving_seconds(bytes);
  }

  /// Moves half way there, in ratio, so that one disturbed run does not banish a device.
  void learn(std::size_t bytes, double seconds) {
    const double sample = std::max(seconds - rating_.latency, seconds / 8) / moving_seconds(bytes);
    double& known = efforts_[size_class(bytes)];
    known = known > 0 ? std::sqrt(known * sample) : sample;
  }

 private:
  static constexpr std::size_t least_bytes = 4096;

  /// Each is four times the one before.
  static std::size_t size_class(std::size_t bytes) { return std::bit_width(std::max(bytes, least_bytes)) / 2; }

  [[nodiscard]] double moving_seconds(std::size_t bytes) const {
    return static_cast<double>(std::max(bytes, least_bytes)) / rating_.bandwidth;
  }

  Rating rating_;
  std::array<double, 34> efforts_ = {};  ///< Zero where nothing has been measured.
};

}  // namespace kiln::jobs
