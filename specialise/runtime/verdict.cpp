#include "specialise/runtime/verdict.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <unordered_set>
#include <vector>

#include <kiln/error.hpp>

#include "specialise/runtime/device.hpp"
#include "specialise/runtime/fork.hpp"

namespace kiln::runtime {
namespace {

/// Guards the links of all verdicts. No one waits for a device while holding it.
constinit ForkSafeMutex links;

}  // namespace

std::exception_ptr error_of(const FaultRecord& record, const Plan& plan) {
  if (record.site == 0) return nullptr;
  try {
    if (record.site > plan.sites.size()) throw InternalError("a kernel reported a fault at no known site");
    ir::raise(plan.sites[record.site - 1], record.details);
  } catch (const Error&) {
    return std::current_exception();
  }
}

/// The unsettled verdicts that one depends on, each after those that it inherits from.
struct Verdict::Pending {
  struct Item {
    Pointer verdict;
    std::shared_ptr<Record> record;
    FaultRecord contents = {};
  };

  std::vector<Item> items;
  std::unordered_set<const Verdict*> seen;
};

Verdict::Verdict(std::exception_ptr error) : settled_(true) { error_ = std::move(error); }

Verdict::Verdict(std::span<const Pointer> inherited, std::shared_ptr<Record> record)
    : inherited_(inherited.begin(), inherited.end()), record_(std::move(record)) {
  for (const Pointer& parent : inherited) depth_ = std::max(depth_, parent->depth_ + 1);
}

Verdict::Pointer Verdict::combine(std::span<const Pointer> inherited, std::shared_ptr<Record> record) {
  Few<Pointer> open;
  for (const Pointer& parent : inherited) {
    if (!parent) continue;
    if (parent->depth_ >= most_depth) parent->settle();
    if (!parent->settled_) {
      if (std::ranges::find(open, parent) == open.end()) open.push_back(parent);
    } else if (parent->error_) {
      return parent;
    }
  }
  if (!record && open.size() <= 1) return open.empty() ? nullptr : open.front();
  return std::make_shared<Verdict>(std::span(open.data(), open.size()), std::move(record));
}

void Verdict::require_sound() {
  settle();
  if (error_) std::rethrow_exception(error_);
}

void Verdict::collect(Pending& pending) {
  if (settled_ || !pending.seen.insert(this).second) return;
  for (const Pointer& parent : inherited_) parent->collect(pending);
  pending.items.push_back({shared_from_this(), record_});
}

void Verdict::settle() {
  if (settled_) return;
  Pending pending;
  {
    const std::scoped_lock lock(links);
    collect(pending);
  }

  std::map<Queue*, std::vector<Transfer>> reads;
  for (auto& [verdict, record, contents] : pending.items) {
    if (!record) continue;
    reads[record->block.users().front().get()].push_back({&contents, record->block.address(), sizeof contents});
  }
  for (const auto& [queue, transfers] : reads) queue->successor().download(transfers);

  const std::scoped_lock lock(links);
  for (const auto& [verdict, record, contents] : pending.items) {
    if (verdict->settled_) continue;
    for (const Pointer& parent : verdict->inherited_) {
      if (!verdict->error_) verdict->error_ = parent->error_;
    }
    if (!verdict->error_ && record) verdict->error_ = error_of(contents, *record->plan);
    verdict->inherited_.clear();
    verdict->record_.reset();
    verdict->settled_ = true;
  }
}

}  // namespace kiln::runtime
