// Compares other contenders' results with kiln's. It works on the device, since the results may fill gigabytes.
#pragma once

#include <cstdint>
#include <vector>

#include "tests/benchmarks/trial.hpp"

namespace kiln::bench {

/// Room for the peers' results, as large as kiln's and a little more.
class Room {
 public:
  Room(const std::vector<Data>& like, Target target);

  /// Fills it with NaNs, so that what a peer leaves unwritten cannot pass.
  void spoil();

  [[nodiscard]] const std::vector<Data>& outputs() const { return outputs_; }

 private:
  Target target_;
  std::vector<Data> outputs_;
  std::vector<std::vector<std::uint32_t>> host_;
  std::vector<DeviceVector<std::uint32_t>> device_;
};

/// How far a number may be from this result's: the workload's share of the largest float, and 0 for integers.
float allowed_error(const Workload& workload, const Data& result, Target target);

/// Says where the two sets of results differ by more than the workload allows. Empty if they agree.
std::string compare(const Workload& workload, const std::vector<Data>& expected, const std::vector<Data>& actual,
                    Target target);

/// Some numbers of a result, by which another process can check its own.
struct Sample {
  std::vector<Index> positions;
  std::vector<double> values;
};

/// All numbers of a small result. Of a large one, the first, the last and a few thousand scattered between them.
Sample sample_of(const Data& result, Target target);

}  // namespace kiln::bench
