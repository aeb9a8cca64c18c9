#include "specialise/runtime/storage.hpp"

#include <algorithm>
#include <map>

#include <kiln/error.hpp>

#include "specialise/runtime/devices.hpp"

namespace kiln::runtime {
namespace {

constexpr std::size_t many_readers = 8;

/// The storages whose addresses the user has. Never destroyed, as static arrays leave it late.
struct Exposed {
  ForkSafeMutex mutex;
  std::map<const std::byte*, std::weak_ptr<Storage>> by_address;
};

Exposed& exposed() {
  static auto* const instance = new Exposed;
  return *instance;
}

std::shared_ptr<Storage> exposed_at_or_before(const std::byte* address) {
  const std::scoped_lock lock(exposed().mutex);
  const auto after = exposed().by_address.upper_bound(address);
  return after == exposed().by_address.begin() ? nullptr : std::prev(after)->second.lock();
}

}  // namespace

Storage::Storage(Queue& queue, Block block, std::size_t bytes)
    : device_(queue.device()), block_(std::move(block)), bytes_(bytes), borrowed_(false) {
  if (!device_.is_host()) writer_ = queue.shared_from_this();
}

Storage::Storage(Device& device, std::byte* address, std::size_t bytes)
    : device_(device), block_(nullptr, address, bytes), bytes_(bytes), borrowed_(true) {}

Storage::~Storage() {
  if (!exposed_ || borrowed_) return;
  const std::scoped_lock lock(exposed().mutex);
  exposed().by_address.erase(address());
}

std::shared_ptr<Storage> Storage::holding(const std::byte* address, std::size_t bytes) {
  if (auto known = exposed_at_or_before(address)) {
    const std::size_t offset = address - known->address();
    if (offset <= known->bytes_ && bytes <= known->bytes_ - offset) return known;
  }
  auto borrowed = std::make_shared<Storage>(owner_of(address), const_cast<std::byte*>(address), bytes);
  borrowed->expose();
  return borrowed;
}

void Storage::expose() {
  if (!borrowed_ && !exposed_) {
    const std::scoped_lock lock(exposed().mutex);
    exposed().by_address.emplace(address(), weak_from_this());
  }
  exposed_ = true;
}

void Storage::require_writable() const {
  if (read_only_) throw Error("this array came from a read-only DLPack tensor, so it cannot be an output; use a copy");
}

// kiln's own streams do not wait for the legacy one by themselves. On that one, `follow` does nothing.
void Storage::follow_other_code(Queue& queue) const {
  if (exposed_ && !device_.is_host()) queue.follow(device_.default_queue());
}

Verdict::Pointer Storage::read_on(Queue& queue) {
  follow_other_code(queue);
  const std::scoped_lock lock(mutex_);
  Queues& users = block_.users();
  if (!device_.is_host() && std::ranges::none_of(users, [&](const auto& user) { return user.get() == &queue; })) {
    if (writer_) queue.follow(*writer_);
    // A constant array must not keep alive every stream that has ever read it.
    if (users.size() >= many_readers) {
      const auto is_over = [&](const auto& user) { return user != writer_ && !user->is_open() && user->finished(); };
      users.erase(std::remove_if(users.begin(), users.end(), is_over), users.end());
    }
    users.push_back(queue.shared_from_this());
  }
  return verdict_;
}

void Storage::write_on(Queue& queue) {
  if (device_.is_host()) return;
  follow_other_code(queue);
  const std::scoped_lock lock(mutex_);
  Queues& users = block_.users();
  if (writer_.get() == &queue && users.size() == 1) return;
  for (const auto& user : users) queue.follow(*user);
  writer_ = queue.shared_from_this();
  users.assign(1, writer_);
}

void Storage::judge(Verdict::Pointer verdict, std::size_t bytes) {
  if (!verdict && !has_verdict_) return;
  const std::scoped_lock lock(mutex_);
  verdict_ = bytes == bytes_ ? std::move(verdict) : Verdict::combine(std::array{verdict_, std::move(verdict)}, nullptr);
  has_verdict_ = verdict_ != nullptr;
}

void Storage::download(std::span<const Transfer> transfers) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Queue> writer = writer_;
  const Verdict::Pointer verdict = verdict_;
  lock.unlock();
  if (verdict) verdict->require_sound();
  Queue& queue = writer ? *writer : device_.default_queue();
  if (transfers.empty()) {
    queue.wait();
  } else {
    Queue& copier = queue.successor();
    follow_other_code(copier);
    copier.download(transfers);
  }
}

}  // namespace kiln::runtime
