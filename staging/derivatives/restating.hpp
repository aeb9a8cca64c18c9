// Reverse mode has one rule for a user's own operator: that of a scan. The other collectives that take an operator are
// first restated as scans, with the same results, and those are then differentiated.
#pragma once

#include "staging/derivatives/copying.hpp"

namespace kiln::trace::derivatives {

/// An operator's results for two elements. Where `valid` is false it does no harm.
Values combined(const Builder& b, const Region& combine, const Values& left, const Values& right,
                std::optional<Value> valid = {});

/// The inclusive scan along one axis of an array of these elements.
Values scanned(const Builder& b, const Values& extents, std::size_t axis, const ElementFunction& element,
               const Operator& op);

/// The results of a `Fold`: the total of a scan, or where no scan can be stored, the last state of a loop.
Values restated_fold(const Builder& b, const Node& fold);

/// For each element of a `SegmentedFold`, the number of its segment.
Value segment_numbers(const Builder& b, const Node& fold);

/// The results of a `SegmentedFold`, as the ends of the runs of a scan.
Values restated_segments(const Builder& b, const Node& fold);

/// The results of a `Permute`. Its elements are sorted by their places, which makes a run of each place's.
Values restated_permute(const Builder& b, const Node& permute);

}  // namespace kiln::trace::derivatives
