// Maps with folds along their rows, whole-array folds among them. See prelude/team.cuh.
//
// A row makes several *passes*: one for each fold, and one for the stores along it. They stream the row from memory,
// or for a short row of known length keep it in registers, or share the loads of an array that all rows fold.
#include <algorithm>
#include <limits>

#include "specialise/cuda/shapes.hpp"
#include "staging/passes/algebra.hpp"

namespace kiln::cuda {
namespace {

using ir::Value;
using ir::Values;

constexpr Index warp = 32;

struct Pass {
  Elements elements;
  Size count;
  std::optional<Value> fold = {};
  plan::Algebra algebra = {.commutative = true, .operations = {}, .identity = {}};
  Packing packing = {};
};

struct Team {
  bool across = false;
  Index threads = 0;
  Size size;
  Size parts;
  bool roomy = false;
};

class RowLowering {
 public:
  RowLowering(Lowering& lowering, const plan::Rows& rows, const Values& stores)
      : lowering_(lowering),
        graph_(lowering.graph()),
        schedule_(lowering.schedule()),
        rows_(rows),
        stores_(stores),
        row_count_(lowering.count(rows.axes)) {
    for (const Value fold : rows.folds) {
      const ir::Region& element = graph_[fold].regions[0];
      const Value count = passes::product(graph_, std::span(graph_[fold].operands).first(element.parameters.size()));
      passes_.push_back(
          {{element.parameters, element.results}, lowering.size(count), fold, plan::algebra_of(graph_, graph_[fold])});
      words_ += words_of(graph_, graph_[fold].regions[1].results);
    }
    if (!rows.columns.empty()) passes_.push_back({{rows.columns, stores}, lowering.count(rows.columns)});
    Size largest = row_count_;
    for (const Pass& pass : passes_) largest = largest.at_least(pass.count);
    index_ = lowering.index_type(largest);
    lowering.use(Prelude::team);
  }

  void lower() {
    const bool across = reads_across_rows();
    if (!across && lower_resident()) return;
    const Size tiled = across ? lower_tiled() : !lowering_.always();
    if (tiled.known() != 1) lower_streaming(across, !tiled);
  }

 private:
  // ---- What all three shapes share ----

  /// Whether neighbouring rows read neighbouring memory, more than a row's neighbouring elements do.
  [[nodiscard]] bool reads_across_rows() const {
    if (rows_.axes.empty() || !rows_.columns.empty()) return false;
    constexpr Index far = std::numeric_limits<Index>::max();
    Index votes = 0;
    for (const Pass& pass : passes_) {
      for (const Value value : graph_.reachable(pass.elements.results)) {
        if (!is_load_of_row(value, pass) || !graph_.depends_on(value, rows_.axes.back())) continue;
        const Index between_rows = step_of(graph_, value, rows_.axes.back()).value_or(far);
        const Index within_row = step_of(graph_, value, pass.elements.axes.back()).value_or(far);
        votes += between_rows < far && between_rows <= within_row ? 1 : -1;
      }
    }
    return votes >= 0;
  }

  [[nodiscard]] bool is_load_of_row(Value value, const Pass& pass) const {
    return graph_[value].is<ir::Load>() && graph_.depends_on(value, pass.elements.axes) &&
           graph_.depends_on(value, rows_.axes);
  }

  /// Warps exchange their totals through shared memory: one for each warp, or `across` rows one for each thread.
  [[nodiscard]] Index most_threads(bool across) const {
    const Index bytes = (4 * words_) + (8 * std::ssize(rows_.folds));
    const Index each = across ? bytes : (bytes + warp - 1) / warp;
    return lowering_.threads_for(std::min(each, shared_bytes / warp), schedule_.threads);
  }

  /// A block needs no more teams than there are rows.
  [[nodiscard]] Index threads_for(const Size& team_size, Index threads) const {
    while (threads > warp && (row_count_ * team_size).most() <= threads / 2) threads /= 2;
    return threads;
  }

  void launch(std::string_view shape, const Team& team, const Size& when, const std::function<void(Writer&)>& write) {
    const Size teams = lowering_.size(team.threads) / team.size;
    const Size groups = row_count_.pieces_of(teams);
    const Size split = team.parts > 1;
    const Size phases = lowering_.size(std::ssize(passes_)).only_if(split).at_least(1);
    const Size blocks = (groups * team.parts * phases).only_if(lowering_.count(rows_.columns) > 0);
    const std::string statuses =
        lowering_.statuses((groups * team.parts * teams * words_ + ticket_words).only_if(split && when));
    lowering_.launch({shape, blocks, team.threads, when, team.roomy}, [&](Writer& writer) {
      const std::string rows = writer.pass("rows", row_count_, index_);
      const std::string size = writer.pass("team_size", team.size);
      writer.print("kiln::Team<{}, {}, {}> team({}, {}, {}, {});", team.threads, team.across, index_, rows, size,
                   writer.pass("parts", team.parts), statuses);
      if (!rows_.axes.empty()) writer.print("{} row = team.row();", index_);
      writer.split(rows_.axes, "row", index_);
      write(writer);
    });
  }

  struct Accumulator {
    std::string element;
    std::string op;
    std::string result;
  };

  /// Declares a fold's operator and its result, which starts as the initial value.
  Accumulator declare_fold(Writer& writer, const Pass& pass) const {
    const ir::Node& fold = graph_[*pass.fold];
    Accumulator names = {writer.declare_record(fold.regions[1].results), {}, writer.fresh("total")};
    names.op = writer.declare_operator(fold.regions[1], pass.algebra, names.element);
    const std::string initial = writer.record(std::span(fold.operands).last(fold.field_count()));
    writer.print("{} {} = {};", names.element, names.result, initial);
    std::vector<std::string> fields;
    for (std::size_t k = 0; k < fold.field_count(); ++k)
      fields.push_back(fmt::format("kiln::get<{}>({})", k, names.result));
    writer.bind_results(*pass.fold, std::move(fields));
    return names;
  }

  void write_row_stores(Writer& writer) const {
    writer.line("if (!team.leads()) return;");
    writer.compute(stores_);
  }

  // ---- Streaming ----

  /// The longest pass, with a guess for one whose length the host does not know.
  [[nodiscard]] Size longest_pass() const {
    Size longest = lowering_.size(0);
    for (const Pass& pass : passes_) {
      const Size count = lowering_.count(pass.elements.axes);
      const auto guess = static_cast<Index>(std::clamp<ir::Wide>(count.most(), 0, warp * per_thread() / 2));
      longest = longest.at_least(is_on_host(lowering_.kernel(), count.value()) ? count : lowering_.size(guess));
    }
    return longest;
  }

  [[nodiscard]] Index per_thread() const {
    Index least = std::numeric_limits<Index>::max();
    for (const Pass& pass : passes_) least = std::min(least, pass.packing.per_thread());
    return least;
  }

  /// The threads that share a row in one block.
  [[nodiscard]] Size team_size(bool across, Index threads) const {
    const Size length = longest_pass();
    const Size enough = (length / per_thread()).power_below();
    // A few lanes side by side use whole cache lines, which one thread for each short row would not.
    if (!across) return enough.at_least((length / 8).power_below().at_most(8)).at_most(threads);
    const Size width = (row_count_ / warp).power_below().at_most(power_below(schedule_.column_width));
    const Size side_by_side = width.at_least(row_count_.power_above().at_most(warp));
    return enough.at_most((lowering_.size(threads) / side_by_side).at_least(1));
  }

  /// The blocks that share a row.
  [[nodiscard]] Size parts_for(const Size& size, Index threads) const {
    // The block that finishes a row folds all of its parts, and should not take long over it.
    constexpr Index parts_per_thread = 32;
    constexpr Index most_workers = 256;
    const Size groups = row_count_.pieces_of(lowering_.size(threads) / size).at_least(1);
    // With enough rows for any GPU, the code for parts is left out.
    if (2 * groups.known().value_or(0) > most_workers * schedule_.fold_blocks) return lowering_.size(1);
    const Size wanted = (lowering_.workers() * schedule_.fold_blocks / groups).at_most(size * parts_per_thread);
    const Size possible = longest_pass() / (size * (per_thread() * schedule_.block_rounds));
    return wanted.at_least(1).at_most(possible.at_least(1));
  }

  [[nodiscard]] Packing streaming_packing(const Pass& pass, bool across) const {
    if (!pass.fold) return choose_packing(lowering_, pass.elements, schedule_.map_bytes);
    // In order, a thread's packs are neighbours, and a longer run would outgrow the first-level cache.
    const Index bytes = pass.algebra.commutative || across ? schedule_.fold_bytes : schedule_.fold_bytes / 2;
    Packing packing = choose_packing(lowering_, pass.elements, bytes);
    const ir::Region& combine = graph_[*pass.fold].regions[1];
    const Index affordable = lowering_.most_copies(cost_of(graph_, {combine.parameters, combine.results}));
    packing.depth = std::min(packing.depth, power_below(affordable / packing.width));
    return packing;
  }

  void lower_streaming(bool across, const Size& when) {
    for (Pass& pass : passes_) pass.packing = shallower_for(streaming_packing(pass, across), pass.count, 1);
    const Index most = most_threads(across);
    const Size size = team_size(across, most);
    const Index threads = threads_for(size, most);
    // The loads in flight along a row take all the registers that the compiler would allow itself.
    launch(across ? "columns" : "rows", {across, threads, size, parts_for(size, threads), !across}, when,
           [&](Writer& writer) { write_streaming(writer); });
  }

  void write_streaming(Writer& writer) const {
    for (std::size_t k = 0; k < passes_.size(); ++k) {
      const Pass& pass = passes_[k];
      const std::string count = fmt::format("{}({})", index_, writer(pass.count.value()));
      if (!pass.fold) {
        writer.line("if (!team.active()) return;");
        const std::string source = declare_source(lowering_, writer, pass.elements, pass.packing, {});
        return writer.print("kiln::map({}, {}, team.share());", source, count);
      }
      const Accumulator fold = declare_fold(writer, pass);
      const std::string source = declare_source(lowering_, writer, pass.elements, pass.packing,
                                                {fold.element, graph_[*pass.fold].field_count()});
      writer.print("if (!team.fold<{}, {}>({}, {}, {}, {})) return;", k, k + 1 == passes_.size(), fold.op, source,
                   count, fold.result);
    }
    write_row_stores(writer);
  }

  // ---- In registers ----

  /// All passes over one counter, if they are equally long and may be dealt out to threads.
  [[nodiscard]] std::optional<Elements> common_pass() const {
    const Index length = passes_[0].count.known().value_or(0);
    const auto fits = [&](const Pass& pass) {
      return pass.elements.axes.size() == 1 && pass.count.known() == length && pass.algebra.commutative;
    };
    if (length == 0 || length > schedule_.resident_bytes || !std::ranges::all_of(passes_, fits)) return std::nullopt;
    Elements all = {{graph_.counter(graph_.index(length))}, {}};
    for (const Pass& pass : passes_) {
      const Values copy = plan::substitute(graph_, pass.elements.results, pass.elements.axes, all.axes);
      all.results.insert(all.results.end(), copy.begin(), copy.end());
    }
    return all;
  }

  bool lower_resident() {
    const std::optional<Elements> all = common_pass();
    if (!all) return false;
    const Index length = *passes_[0].count.known();
    Index bytes = 0;
    for (const Value load : leading_loads(graph_, *all)) bytes += bytes_of(graph_, load);
    bytes = std::max<Index>(bytes, 4);
    Packing packing = choose_width(lowering_, *all);
    if (length % packing.width != 0) packing = choose_width(lowering_, *all, length & -length);
    const Index packs = length / packing.width;
    const Index affordable = 2 * lowering_.most_copies(cost_of(graph_, *all));
    const Index wanted = std::max<Index>(std::min(schedule_.map_bytes / bytes, affordable) / packing.width, 1);
    const Index threads = most_threads(false);
    const Index size = std::min(power_below((2 * ((packs + wanted - 1) / wanted)) - 1), threads);
    packing.depth = (packs + size - 1) / size;
    if (length * bytes > schedule_.resident_bytes || packing.depth > 2 * wanted) return false;

    const Team team = {false, threads_for(lowering_.size(size), threads), lowering_.size(size), lowering_.size(1)};
    launch("resident", team, lowering_.always(), [&](Writer& writer) {
      const std::string resident =
          writer.lambda("resident", "", [&] { writer.joining([&] { write_resident(writer, packing, size, packs); }); });
      const std::string aligned = writer.take_alignment();
      if (aligned == "true") return writer.print("{}();", resident);
      writer.print("if ({}) return {}();", aligned, resident);
      for (Pass& pass : passes_) pass.packing = {1, power_below(std::min<Index>(packing.per_thread(), 4)), false};
      write_streaming(writer);
    });
    return true;
  }

  /// Every pass is unrolled at the same positions, so what they have in common merges. In its last round, a thread
  /// past the row's end loads the last pack again, and does not use it.
  void write_resident(Writer& writer, const Packing& packing, Index size, Index packs) const {
    const Size rank = lowering_.size(graph_.counter(graph_.index(size)));
    writer.define(rank.value(), "team.rank()");
    const auto unrolled = [&](const Pass& pass, Index first_round, Index end_round) {
      Values results;
      for (Index k = first_round * packing.width; k < end_round * packing.width; ++k) {
        const Size position =
            (rank + (k / packing.width * size)).at_most(packs - 1) * packing.width + (k % packing.width);
        const Values copy = plan::substitute(graph_, pass.elements.results, pass.elements.axes, {{position.value()}});
        results.insert(results.end(), copy.begin(), copy.end());
      }
      return results;
    };
    const Index whole_rounds = packs / size;
    const std::string in_last_round = fmt::format("if (team.rank() < {})", packs % size);
    for (const Pass& pass : passes_) {
      if (!pass.fold) {
        writer.line("if (!team.active()) return;");
        writer.compute(unrolled(pass, 0, whole_rounds));
        if (whole_rounds == packing.depth) return;
        return writer.block(in_last_round, [&] { writer.compute(unrolled(pass, whole_rounds, packing.depth)); });
      }
      const Values results = unrolled(pass, 0, packing.depth);
      writer.compute(results);
      const Accumulator fold = declare_fold(writer, pass);
      const std::string own = writer.fresh("own");
      writer.print("auto {} = {}.nothing();", own, fold.op);
      for (Index k = 0; k < packing.per_thread(); ++k) {
        const auto fields =
            std::span(results).subspan(k * pass.elements.results.size(), graph_[*pass.fold].field_count());
        writer.print("{}{} = {}.merge({}, {}{});", k < whole_rounds * packing.width ? "" : in_last_round + " ", own,
                     fold.op, own, fold.element, writer.record(fields));
      }
      writer.print("{0} = {1}.after({0}, team.combine({1}, {2}));", fold.result, fold.op, own);
    }
    write_row_stores(writer);
  }

  // ---- Through shared memory ----

  /// A thread for each row, where a fold reads the same memory in all rows. Gives the condition for that.
  Size lower_tiled() {
    const Pass& pass = passes_[0];
    const auto is_own_load = [&](Value value) { return is_load_of_row(value, pass); };
    if (passes_.size() > 1 || pass.elements.axes.size() > 1 || !is_on_host(lowering_.kernel(), pass.count.value()) ||
        std::ranges::any_of(graph_.reachable(pass.elements.results), is_own_load)) {
      return !lowering_.always();
    }
    const Values loads = leading_loads(graph_, pass.elements);
    const Index threads = schedule_.threads;
    if (loads.empty() || 4 * words_of(graph_, loads) * threads > shared_bytes) return !lowering_.always();

    const Size when = row_count_ >= schedule_.many_rows;
    launch("tiled", {false, threads, lowering_.size(1), lowering_.size(1), true}, when, [&](Writer& writer) {
      lowering_.use(Prelude::tiles);
      writer.hoist(pass.elements.results);
      const Accumulator fold = declare_fold(writer, pass);
      const std::string fetched = writer.declare_record(loads, "Fetched");
      const std::string fetch = writer.lambda("fetch", pass.elements.axes, "",
                                              [&] { writer.print("return {}{};", fetched, writer.record(loads)); });
      const std::string parameters = fmt::format("{} fetched, {} total", fetched, fold.element);
      const std::string step = writer.lambda("step", pass.elements.axes, parameters, [&] {
        const ir::Region& combine = graph_[*pass.fold].regions[1];
        writer.open(loads, "fetched");
        writer.open(std::span(combine.parameters).first(combine.results.size()), "total");
        writer.combine_next(graph_[*pass.fold]);
        writer.print("return {}{};", fold.element, writer.record(combine.results));
      });
      const Index unrolled = std::min<Index>(power_below(lowering_.most_copies(cost_of(graph_, pass.elements))), 16);
      writer.print("kiln::fold_through_tiles<{}, {}>({}, {}, {}, {}, {});", threads, unrolled, fold.op,
                   writer.pass("count", pass.count, index_), fetch, step, fold.result);
      write_row_stores(writer);
    });
    return when;
  }

  Lowering& lowering_;
  ir::Graph& graph_;
  const CudaSchedule& schedule_;
  const plan::Rows& rows_;
  const Values& stores_;
  Size row_count_;
  std::vector<Pass> passes_;
  Index words_ = 0;  ///< In the results of all folds.
  std::string_view index_;
};

}  // namespace

void lower_rows(Lowering& lowering, const plan::Rows& rows, const Values& stores) {
  RowLowering(lowering, rows, stores).lower();
}

}  // namespace kiln::cuda
