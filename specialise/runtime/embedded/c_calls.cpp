// Behind each function of a generated C header.
#include <fmt/format.h>

#include <boost/container/small_vector.hpp>

#include <kiln/detail/embedding.hpp>

#include "specialise/runtime/embedded/embedded.hpp"

namespace kiln::detail {
namespace {

/// A fixed buffer, so that reporting a lack of memory needs none.
thread_local std::array<char, 2048> last_message = {};

int finish(CStatus status, std::string_view message) {
  last_message[message.copy(last_message.data(), last_message.size() - 1)] = '\0';
  return static_cast<int>(status);
}

/// The operands of a call's arguments, or of its results.
class Operands {
 public:
  /// If `extents_suffice`, no array's elements will be touched.
  Operands(std::string_view prefix, std::span<const ir::Port> ports, std::span<const CPort> given, bool extents_suffice)
      : layouts_(ports.size()) {
    for (std::size_t k = 0; k < ports.size(); ++k) {
      layouts_[k] = {ports[k].stride, ports[k].fields};
      Operand operand = {.layout = &layouts_[k], .rank = ports[k].rank, .extents = given[k].extents};
      operand.data = static_cast<std::byte*>(const_cast<void*>(given[k].data));
      const bool is_empty = count_bytes("call", operand.shape(), ports[k].stride) == 0;
      if (extents_suffice && operand.rank > 0) operand.data = &untouched_;
      if (operand.data == nullptr && !is_empty) throw Error(fmt::format("{}{} is a null pointer", prefix, k));
      operands_.push_back(operand);
    }
  }

  [[nodiscard]] std::span<const Operand> all() const { return {operands_.data(), operands_.size()}; }

 private:
  boost::container::small_vector<Layout, 8> layouts_;
  boost::container::small_vector<Operand, 8> operands_;
  std::byte untouched_ = {};
};

void call_with_ports(const ErasedKernel& kernel, std::span<const CPort> arguments, std::span<const CPort> results) {
  const auto& embedded = dynamic_cast<const runtime::Embedded&>(*kernel.executable);
  const ir::Signature& signature = embedded.signature();
  const bool extents_suffice = embedded.needs_only_extents();
  const Operands inputs("in", signature.parameters, arguments, extents_suffice);
  const Operands outputs("out", signature.results, results, false);
  embedded.call({.arguments = inputs.all(),
                 .outputs = outputs.all(),
                 .target = extents_suffice ? Target::cpu : Target::automatic});
}

}  // namespace

int call_from_c(EmbeddedLoader load, std::initializer_list<CPort> arguments,
                std::initializer_list<CPort> results) noexcept {
  try {
    call_with_ports(load(), arguments, results);
    return finish(CStatus::ok, "");
  } catch (const ShapeError& error) {
    return finish(CStatus::shape_error, error.what());
  } catch (const EvaluationError& error) {
    return finish(CStatus::evaluation_error, error.what());
  } catch (const DeviceError& error) {
    return finish(CStatus::device_error, error.what());
  } catch (const std::exception& error) {
    return finish(CStatus::other_error, error.what());
  }
}

const char* last_c_error() noexcept { return last_message.data(); }

}  // namespace kiln::detail
