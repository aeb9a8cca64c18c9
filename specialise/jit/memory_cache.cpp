#include "specialise/jit/memory_cache.hpp"

#include <algorithm>

namespace kiln::jit {

MemoryCache::Found MemoryCache::find_or_make(const Key& key, const std::function<Kernel()>& make) {
  const std::shared_ptr<Entry> entry = entry_for(key);
  const std::scoped_lock lock(entry->making);
  if (entry->kernel) return {entry->kernel, true};
  try {
    entry->kernel = make();
  } catch (...) {
    account(*entry, 0);
    throw;
  }
  account(*entry, entry->kernel->plan().literal_bytes.size() + entry->kernel->source().size());
  return {entry->kernel, false};
}

std::shared_ptr<MemoryCache::Entry> MemoryCache::entry_for(const Key& key) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find_if(entries_, [&](const auto& entry) { return entry->key == key; });
  if (found == entries_.end()) {
    entries_.emplace_front(new Entry{key});
  } else {
    entries_.splice(entries_.begin(), entries_, found);
  }
  return entries_.front();
}

void MemoryCache::account(Entry& entry, std::size_t bytes) {
  decltype(entries_) evicted;  // Outlives the lock, since unloading a module may wait for a GPU.
  const std::scoped_lock lock(mutex_);
  entry.bytes = bytes;
  std::size_t count = 0;
  std::size_t total = 0;
  const auto surplus = std::ranges::find_if(entries_, [&](const auto& kept) {
    total += kept->bytes;
    ++count;
    return count > most_kernels_ || (count > 1 && total > most_bytes_);
  });
  evicted.splice(evicted.end(), entries_, surplus, entries_.end());
}

void MemoryCache::clear() {
  decltype(entries_) evicted;
  const std::scoped_lock lock(mutex_);
  evicted.swap(entries_);
}

MemoryCache& memory_cache() {
  static auto* const instance = new MemoryCache(256, std::size_t{1} << 28);  // Its kernels outlive the driver.
  return *instance;
}

}  // namespace kiln::jit
