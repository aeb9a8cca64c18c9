// The memory behind a `DeviceArray`, with what orders its uses and what may have spoiled it.
#pragma once

#include <memory>

#include "specialise/runtime/device.hpp"
#include "specialise/runtime/fork.hpp"
#include "specialise/runtime/verdict.hpp"

namespace kiln::runtime {

class Storage : public std::enable_shared_from_this<Storage> {
 public:
  /// Takes a block that `queue` is writing.
  Storage(Queue& queue, Block block, std::size_t bytes);
  /// Borrows the user's memory.
  Storage(Device& device, std::byte* address, std::size_t bytes);
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage();

  /// The exposed storage that holds all of these bytes, else a borrowed one.
  static std::shared_ptr<Storage> holding(const std::byte* address, std::size_t bytes);

  /// Notes that other code has the address. From now on, each use comes after the work on CUDA's legacy default stream,
  /// where that code may be writing. And `holding` finds kiln's own memory, so a view shares its order and its faults.
  void expose();

  /// For memory that was lent only to be read.
  void forbid_writes() { read_only_ = true; }
  [[nodiscard]] bool is_read_only() const { return read_only_; }

  /// Throws an `Error` if it is read-only.
  void require_writable() const;

  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] std::byte* address() const { return block_.address(); }
  [[nodiscard]] bool is_borrowed() const { return borrowed_; }

  /// Whether the contents have a fault, or may turn out to have one. Unlike `read_on`, it takes no lock.
  [[nodiscard]] bool has_verdict() const { return has_verdict_; }

  /// Orders the queue, which is of the same device, after the last write. Gives the verdict on the contents.
  Verdict::Pointer read_on(Queue& queue);

  /// Orders the queue after the last write and all reads since.
  void write_on(Queue& queue);

  /// Gives the verdict on so many bytes that have been written. Unless they are all, the earlier one holds too.
  void judge(Verdict::Pointer verdict, std::size_t bytes);

  /// Waits for the last write, throws its fault, and then copies to the host.
  void download(std::span<const Transfer> transfers);

 private:
  void follow_other_code(Queue& queue) const;

  Device& device_;
  Block block_;  ///< Its users are the last writer and those who have read since.
  std::size_t bytes_;
  bool borrowed_;
  bool read_only_ = false;
  std::atomic<bool> exposed_ = false;

  ForkSafeMutex mutex_;
  std::shared_ptr<Queue> writer_;
  Verdict::Pointer verdict_;
  std::atomic<bool> has_verdict_ = false;
};

}  // namespace kiln::runtime
