#include "specialise/jit/interpreted.hpp"

#include <algorithm>

#include "specialise/runtime/call.hpp"
#include "specialise/runtime/profile.hpp"
#include "staging/ir/operations.hpp"
#include "staging/ir/printer.hpp"
#include "staging/reference/interpreter.hpp"

namespace kiln::jit {
namespace {

/// One call, between the runtime's loose scalars and the interpreter's whole elements.
class Interpretation {
 public:
  Interpretation(const ir::Program& program, runtime::Call& call)
      : program_(program), call_(call), results_(program.signature.results.size()) {}

  void take_arguments(const passes::Sizes& sizes) {
    auto expected = sizes.begin();
    auto scalar = call_.scalars().begin();
    for (const ir::Port& port : program_.signature.parameters) {
      if (port.rank > 0) {
        const std::span<const Index> shape = call_.shape(inputs_.size(), *expected++);
        shapes_.emplace_back(shape.begin(), shape.end());
        inputs_.push_back({call_.array(inputs_.size()), shape});
        continue;
      }
      std::byte* const element = call_.temporary(port.stride);
      for (const auto [type, offset] : port.fields) {
        const auto [bits, address] = *scalar++;
        ir::store_scalar(type, address != nullptr ? ir::load_scalar(type, address) : bits, element + offset);
      }
      inputs_.push_back({element, {}});
    }
  }

  void run() {
    const runtime::profile::Span span({.category = "kernel", .name = "interpret"});
    try {
      reference::interpret(program_, inputs_, [&](std::size_t port, auto extents) { return allocate(port, extents); });
    } catch (const Error& error) {
      const bool is_fault = dynamic_cast<const EvaluationError*>(&error) != nullptr;
      if (is_fault && call_.defers_faults() && allocate_zeros()) {
        call_.defer(std::current_exception());
        return;
      }
      call_.fetch({});  // A spoiled argument is the true cause.
      throw;
    }
  }

  void give_results() {
    for (std::size_t position = 0; position < results_.size(); ++position) {
      const ir::Port& port = program_.signature.results[position];
      const Result& result = results_[position];
      if (port.rank > 0) {
        call_.give_array(position, result.data, result.extents);
        continue;
      }
      for (const auto [type, offset] : port.fields) call_.give_scalar({ir::load_scalar(type, result.data + offset)});
    }
  }

 private:
  struct Result {
    std::byte* data = nullptr;
    std::vector<Index> extents;
  };

  std::byte* allocate(std::size_t position, std::span<const Index> extents) {
    const ir::Port& port = program_.signature.results[position];
    results_[position] = {port.rank > 0 ? call_.allocate_result(position, extents, true) : call_.temporary(port.stride),
                          {extents.begin(), extents.end()}};
    return results_[position].data;
  }

  /// Results to carry a fault. False if data decides their sizes.
  bool allocate_zeros() {
    const passes::Sizes sizes = passes::result_sizes(program_, shapes_);
    if (std::ranges::any_of(sizes, [](const auto& shape) { return std::ranges::count(shape, dynamic) > 0; })) {
      return false;
    }
    auto next = sizes.begin();
    for (std::size_t position = 0; position < results_.size(); ++position) {
      const ir::Port& port = program_.signature.results[position];
      const auto extents = port.rank > 0 ? std::span<const Index>(*next++) : std::span<const Index>();
      call_.queue().zero(allocate(position, extents), detail::count_bytes("call", extents, port.stride));
    }
    return true;
  }

  const ir::Program& program_;
  runtime::Call& call_;
  std::vector<reference::Input> inputs_;
  passes::Sizes shapes_;
  std::vector<Result> results_;
};

class Interpreted final : public runtime::Executable {
 public:
  Interpreted(std::shared_ptr<const ir::Program> program, passes::Sizes sizes)
      : program_(std::move(program)), sizes_(std::move(sizes)) {}

  void call(const runtime::Invocation& invocation) const override {
    runtime::Call call(program_->signature, invocation, runtime::choose_queue(Target::reference, invocation));
    Interpretation interpretation(*program_, call);
    interpretation.take_arguments(sizes_);
    interpretation.run();
    interpretation.give_results();
    call.finish();
  }

  [[nodiscard]] std::string source() const override { return ir::print(*program_); }
  [[nodiscard]] Target target() const override { return Target::reference; }

  [[nodiscard]] Report report() const override {
    Report report;
    report.result_shapes = passes::result_sizes(*program_, sizes_);
    return report;
  }

 private:
  std::shared_ptr<const ir::Program> program_;
  passes::Sizes sizes_;
};

}  // namespace

std::shared_ptr<const runtime::Executable> make_interpreted(std::shared_ptr<const ir::Program> program,
                                                            passes::Sizes sizes) {
  return std::make_shared<Interpreted>(std::move(program), std::move(sizes));
}

}  // namespace kiln::jit
