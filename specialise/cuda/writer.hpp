// Writes the body of one `__global__` function: the lambdas that an algorithm of the prelude takes, and its call.
#pragma once

#include <map>
#include <set>
#include <unordered_set>

#include "specialise/cuda/joins.hpp"
#include "specialise/cuda/packing.hpp"
#include "specialise/embedded_preludes.hpp"
#include "specialise/emit/writer.hpp"
#include "specialise/kernels/operators.hpp"

namespace kiln::cuda {

using emit::call;
using emit::field;
using emit::instance;

/// What a source gives for each element: the first `fields` results as a `record`, with the next as its tag if there is
/// a `tag_type`. Without a record it gives nothing. Any other results are stores.
struct Yield {
  std::optional<std::string> record = {};
  std::size_t fields = 0;
  std::optional<std::string_view> tag_type = {};

  [[nodiscard]] std::string type() const;
};

/// Expressions that must all be true. If there are none, that is certain.
using Conditions = std::vector<std::string>;

inline std::string all_hold(const Conditions& all) { return all.empty() ? "true" : emit::listed(all, " && "); }

class Writer : public emit::Writer {
 public:
  /// A number that the host computes for each launch.
  struct Extra {
    std::string name;
    Value value = {};
  };

  using Body = std::function<void()>;

  Writer(const Sizing& sizing, emit::Preludes& preludes);

  /// A size as an expression of this type: a constant if it is known, and else an argument of the kernel.
  std::string pass(std::string_view stem, const Size& size, std::string_view type = "i32");

  /// The count of points of these axes, in the type that an algorithm should count them in.
  std::string pass_count(Span axes);

  /// An argument of the kernel, even for a constant.
  std::string extra(std::string_view stem, const Size& size);

  [[nodiscard]] const std::vector<Extra>& extras() const { return extras_; }

  /// Declares a lambda, and gives its name.
  std::string lambda(std::string_view stem, std::string_view parameters, const Body& body);

  /// The same with a parameter for each counter, and then `more`.
  std::string lambda(std::string_view stem, Span counters, std::string_view more, const Body& body);

  /// Declares a name for the record of these values' types.
  std::string declare_record(Span fields, std::string_view stem = "Element");

  /// Defines counters from their row-major position, a variable that this uses up.
  void split(Span counters, std::string_view position, std::string_view type);

  /// Declares the `Operator` of a combine region, and gives its name.
  std::string declare_operator(const ir::Region& combine, const kernels::Laws& laws, std::string_view element);

  /// A lambda from a region's counters, and the record of its other parameters, to its stores.
  std::string declare_stores(std::string_view stem, const ir::Region& region, std::string_view element);

  /// Declares the `Source` of prelude/source.cuh for some elements. It is aligned only if all earlier joins are too.
  std::string declare_source(const Elements& elements, const Packing& packing, const Yield& yield = {});

  /// Writes `if (conditions) return expression`. Gives whether the code after that can be reached.
  bool return_if(const Conditions& conditions, std::string_view expression);

  /// Joins neighbouring accesses in what `body` writes. That code is valid only under `take_alignment`.
  void joining(const Body& body);

  /// Adds to the conditions of `take_alignment`.
  void require(const Size& condition);

  /// What all joins since the last call need.
  Conditions take_alignment();

 private:
  void preview(Span nodes) override;
  bool intercept(Value value) override;
  std::string declare_stage(std::string_view stem, const Elements& pack, Index width, const Yield& yield);
  bool inline_offset(Value value);
  void write_loads(const Join& join, Value first_met);
  void write_stores(const Join& join);
  [[nodiscard]] std::string address(Value access) const;

  const Sizing& sizing_;
  std::vector<Extra> extras_;
  bool joining_ = false;
  std::map<Value, std::shared_ptr<const Join>> pending_joins_;
  std::unordered_set<Value> joined_offsets_;
  std::map<std::size_t, Index> buffer_alignments_;
  std::set<Value> conditions_;
};

}  // namespace kiln::cuda
