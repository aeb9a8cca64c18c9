#include "specialise/runtime/call.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "specialise/runtime/devices.hpp"
#include "specialise/runtime/shapes.hpp"
#include "staging/ir/operations.hpp"

namespace kiln::runtime {
namespace {

using detail::Operand;

bool is_new(const Operand& output) { return output.new_extents != nullptr; }

Device& device_holding(const Operand& operand) {
  return operand.storage != nullptr ? operand.storage->device() : host();
}

/// Calls `f(port, operand)` for each array port, with the array operands in their order.
template <class F>
void match_arrays(std::span<const ir::Port> ports, std::span<const Operand> operands, F f) {
  auto next = operands.begin();
  for (std::size_t port = 0; port < ports.size(); ++port) {
    if (ports[port].rank == 0) continue;
    while (next->rank == 0) ++next;
    f(port, *next++);
  }
}

}  // namespace

Verdict::Pointer bring(const Operand& from, Queue& queue, std::byte* to) {
  const std::size_t bytes = bytes_of(from);
  Device& source = device_holding(from);
  if (source.is_host()) {
    queue.upload({to, from.data, bytes});
    return from.storage != nullptr ? from.storage->read_on(source.default_queue()) : nullptr;
  }
  if (&source == &queue.device()) {
    Verdict::Pointer verdict = from.storage->read_on(queue);
    queue.copy({to, from.data, bytes});
    return verdict;
  }
  if (queue.device().is_host()) {
    from.storage->download(std::array{Transfer{to, from.data, bytes}});
  } else {
    const detail::HostMemory halfway(bytes);
    from.storage->download(std::array{Transfer{halfway.data(), from.data, bytes}});
    queue.upload({to, halfway.data(), bytes});
  }
  return nullptr;
}

Queue& choose_queue(Target target, const Invocation& invocation) {
  Queue* const named = invocation.queue;
  if (target != Target::cuda) {
    if (named != nullptr) {
      named->seal();
      named->wait();
    }
    return host().default_queue();
  }
  if (named != nullptr && !named->device().is_host()) return *named;
  for (const auto operands : {invocation.arguments, invocation.outputs}) {
    for (const Operand& operand : operands) {
      if (Device& device = device_holding(operand); !device.is_host()) return device.default_queue();
    }
  }
  return default_gpu().default_queue();
}

Call::Call(const ir::Signature& signature, const Invocation& invocation, Queue& queue)
    : invocation_(invocation),
      queue_(queue),
      arrays_(signature.parameters.size()),
      outputs_(signature.results.size()),
      issuing_(queue) {
  match_arrays(signature.parameters, invocation.arguments,
               [&](std::size_t port, const Operand& operand) { arrays_[port] = &operand; });
  match_arrays(signature.results, invocation.outputs,
               [&](std::size_t port, const Operand& operand) { outputs_[port].operand = &operand; });
  for (const Operand& argument : invocation.arguments) {
    if (argument.rank == 0) take_scalars(argument);
  }
  for (const Operand& output : invocation.outputs) {
    if (output.storage != nullptr) output.storage->require_writable();
    if (output.storage != nullptr && is_here(output)) output.storage->write_on(queue_);
    if (output.rank > 0) continue;
    for (const ir::Field& field : output.layout->fields) scalar_outputs_.push_back({&output, field});
  }
}

bool Call::is_here(const Operand& operand) const { return &device_holding(operand) == &queue_.device(); }

bool Call::overlap_here(const Operand& a, const Operand& b) const { return overlap(a, b) && is_here(a) && is_here(b); }

void Call::inherit(Verdict::Pointer verdict) {
  if (verdict) inherited_.push_back(std::move(verdict));
}

std::byte* Call::temporary(std::size_t bytes) {
  return temporaries_.emplace_back(queue_.device().pool().allocate(bytes, queue_)).address();
}

std::byte* Call::place(const Operand& argument, bool copy) {
  if (!copy && is_here(argument) && argument.data != nullptr) {
    if (argument.storage != nullptr) inherit(argument.storage->read_on(queue_));
    return argument.data;
  }
  std::byte* const address = temporary(bytes_of(argument));
  inherit(bring(argument, queue_, address));
  return address;
}

void Call::take_scalars(const Operand& argument) {
  const auto is_overwritten = [&](const Operand& output) { return overlap_here(argument, output); };
  const bool on_device = argument.storage != nullptr;
  std::byte* const element =
      on_device ? place(argument, std::ranges::any_of(invocation_.outputs, is_overwritten)) : argument.data;
  for (const ir::Field& field : argument.layout->fields) {
    std::byte* const address = element + field.offset;
    scalars_.push_back(on_device ? Scalar{.address = address} : Scalar{.bits = ir::load_scalar(field.type, address)});
  }
}

std::span<const Index> Call::shape(std::size_t port, std::span<const Index> sizes) const {
  const std::span<const Index> actual = arrays_[port]->shape();
  if (fits(actual, sizes)) return actual;
  const auto position = std::count_if(arrays_.begin(), arrays_.begin() + port, [](auto* array) { return array; });
  throw ShapeError(fmt::format("{}call: array argument {} has the shape {}, but the kernel was specialised for {}",
                               prefix_of(invocation_.origin), position + 1, shape_text(actual),
                               shape_text(sizes, true)));
}

std::byte* Call::array(std::size_t port) { return place(*arrays_[port], false); }

void Call::check_output(std::size_t port, std::span<const Index> sizes) const {
  const Operand& output = *outputs_[port].operand;
  if (is_new(output) || fits(output.shape(), sizes)) return;
  throw ShapeError(fmt::format("{}into: the output has the shape {}, but the result has {}",
                               prefix_of(invocation_.origin), shape_text(output.shape()), shape_text(sizes, true)));
}

bool Call::may_write_in_place(const Operand& output, std::span<const std::size_t> may_replace) const {
  if (is_new(output) || !is_here(output) || output.data == nullptr) return false;
  for (std::size_t port = 0; port < arrays_.size(); ++port) {
    const Operand* argument = arrays_[port];
    if (argument == nullptr || !overlap_here(*argument, output)) continue;
    if (argument->data != output.data || std::ranges::find(may_replace, port) == may_replace.end()) return false;
  }
  return true;
}

std::byte* Call::allocate_result(std::size_t port, std::span<const Index> extents, bool exact,
                                 std::span<const std::size_t> may_replace) {
  Output& output = outputs_[port];
  if (exact) check_output(port, extents);
  // What was allocated before may be the source of a copy that is still to come.
  if (output.block.address() != nullptr) temporaries_.push_back(std::move(output.block));
  if (exact && may_write_in_place(*output.operand, may_replace)) return output.address = output.operand->data;
  const std::size_t bytes = detail::count_bytes("call", extents, output.operand->layout->stride);
  output.block = queue_.device().pool().allocate(bytes, queue_);
  return output.address = output.block.address();
}

void Call::give_array(std::size_t port, const std::byte* address, std::span<const Index> extents) {
  check_output(port, extents);
  Output& output = outputs_[port];
  const Operand& operand = *output.operand;
  output.bytes = detail::count_bytes("call", extents, operand.layout->stride);
  if (is_new(operand)) std::ranges::copy(extents, operand.new_extents);
  // A short result must not hold on to all the room that it might have needed.
  const bool kept = operand.new_storage != nullptr || (is_new(operand) && queue_.device().is_host());
  const bool wasteful = kept && output.block.capacity() / 4 > std::max<std::size_t>(output.bytes, 4096);
  if (address == nullptr || address != output.address || wasteful) {
    queue_.copy({allocate_result(port, extents, true), address, output.bytes});
  }
}

void Call::give_scalar(Scalar scalar) { scalar_outputs_[scalars_given_++].value = scalar; }

std::byte* Call::fault_record(const std::shared_ptr<const Plan>& plan) {
  if (!plan_) {
    fault_record_ = queue_.device().pool().allocate(sizeof(FaultRecord), queue_);
    plan_ = plan;
  }
  return fault_record_.address();
}

void Call::fetch(std::span<const Transfer> transfers) {
  FaultRecord record;
  Few<Transfer> all(transfers.begin(), transfers.end());
  if (plan_) all.push_back({&record, fault_record_.address(), sizeof record});
  queue_.download({all.data(), all.size()});
  for (const Verdict::Pointer& verdict : inherited_) verdict->require_sound();
  inherited_.clear();
  if (record.site != 0) std::rethrow_exception(error_of(record, *plan_));
}

// The user reads borrowed host memory directly, and would never see the fault.
bool Call::defers_faults() const {
  return std::ranges::all_of(invocation_.outputs, [&](const Operand& output) {
    if (output.new_storage != nullptr) return true;
    return output.storage != nullptr && is_here(output) &&
           !(queue_.device().is_host() && output.storage->is_borrowed());
  });
}

void Call::defer(std::exception_ptr error) {
  if (error) inherit(std::make_shared<Verdict>(std::move(error)));
}

/// From the call's device to part of an output that exists.
void Call::deliver(const Operand& output, std::size_t offset, const std::byte* from, std::size_t bytes) {
  const Transfer transfer = {output.data + offset, from, bytes};
  if (is_here(output)) {
    queue_.copy(transfer);
  } else if (device_holding(output).is_host()) {
    downloads_.push_back(transfer);
  } else {
    const detail::HostMemory halfway(bytes);
    fetch(std::array{Transfer{halfway.data(), from, bytes}});
    Queue& other = output.storage->device().default_queue();
    output.storage->write_on(other);
    other.upload({transfer.to, halfway.data(), bytes});
  }
}

void Call::deliver_array(Output& output) {
  const Operand& operand = *output.operand;
  if (operand.new_storage != nullptr) {
    *operand.new_storage = std::make_shared<Storage>(queue_, std::move(output.block), output.bytes);
  } else if (!is_new(operand)) {
    if (output.address != operand.data) deliver(operand, 0, output.address, output.bytes);
  } else if (queue_.device().is_host()) {
    *operand.new_memory = detail::HostMemory(output.block.address(), output.block.capacity());
    output.block.disown();
  } else {
    *operand.new_memory = detail::HostMemory(output.bytes);
    downloads_.push_back({operand.new_memory->data(), output.address, output.bytes});
  }
}

void Call::deliver_scalar(const ScalarOutput& output) {
  const auto& [operand, field, value] = output;
  if (value.address != nullptr) {
    deliver(*operand, field.offset, value.address, ir::size_of(field.type));
  } else if (Device& device = device_holding(*operand); device.is_host()) {
    ir::store_scalar(field.type, value.bits, operand->data + field.offset);
  } else {
    Queue& queue = is_here(*operand) ? queue_ : device.default_queue();
    std::array<std::byte, sizeof(ir::Bits)> stored = {};
    ir::store_scalar(field.type, value.bits, stored.data());
    operand->storage->write_on(queue);
    queue.upload({operand->data + field.offset, stored.data(), ir::size_of(field.type)});
  }
}

Verdict::Pointer Call::verdict_without_waiting() {
  std::shared_ptr<Verdict::Record> record;
  if (plan_ && queue_.device().is_host()) {
    defer(error_of(*reinterpret_cast<const FaultRecord*>(fault_record_.address()), *plan_));
  } else if (plan_) {
    queue_.seal();  // The verdict may be dropped at once, and its block with it.
    record = std::make_shared<Verdict::Record>(Verdict::Record{std::move(fault_record_), plan_});
  }
  if (!record && inherited_.empty()) return nullptr;
  return Verdict::combine({inherited_.data(), inherited_.size()}, std::move(record));
}

void Call::finish() {
  for (Output& output : outputs_) {
    if (output.operand != nullptr) deliver_array(output);
  }
  for (const ScalarOutput& output : scalar_outputs_) deliver_scalar(output);

  Verdict::Pointer verdict;
  if (defers_faults() && !invocation_.outputs.empty()) {
    verdict = verdict_without_waiting();
  } else {
    fetch({downloads_.data(), downloads_.size()});
  }
  for (const Output& output : outputs_) {
    if (verdict && output.operand != nullptr && output.operand->new_storage != nullptr) {
      (*output.operand->new_storage)->judge(verdict, output.bytes);
    }
  }
  for (const Operand& output : invocation_.outputs) {
    if (output.storage != nullptr) output.storage->judge(verdict, bytes_of(output));
  }
}

}  // namespace kiln::runtime
