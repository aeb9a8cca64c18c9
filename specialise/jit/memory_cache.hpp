// The kernels that this process has compiled lately.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <string>

#include "specialise/runtime/compiled.hpp"
#include "specialise/runtime/fork.hpp"
#include "specialise/tuning/choices.hpp"
#include "staging/ir/identity.hpp"
#include "staging/passes/pipeline.hpp"

namespace kiln::jit {

class MemoryCache {
 public:
  using Kernel = std::shared_ptr<const runtime::Compiled>;

  struct Key {
    ir::Identity program;
    passes::Sizes sizes;
    Options options;
    std::string setting;  ///< Whatever else could change the code, or where it is kept.
    tuning::Advice advice = {};

    bool operator==(const Key&) const = default;
  };

  struct Found {
    Kernel kernel;
    bool was_there = false;
  };

  MemoryCache(std::size_t most_kernels, std::size_t most_bytes)
      : most_kernels_(most_kernels), most_bytes_(most_bytes) {}

  /// Threads that ask for one key at once share one `make`. Those that ask for others do not wait for it.
  Found find_or_make(const Key& key, const std::function<Kernel()>& make);

  void clear();

 private:
  struct Entry {
    Key key;
    runtime::ForkSafeMutex making = {};
    Kernel kernel = {};
    std::size_t bytes = 0;  ///< Guarded by the cache's mutex.
  };

  std::shared_ptr<Entry> entry_for(const Key& key);
  void account(Entry& entry, std::size_t bytes);

  std::size_t most_kernels_;
  std::size_t most_bytes_;
  runtime::ForkSafeMutex mutex_;
  std::list<std::shared_ptr<Entry>> entries_;  ///< The most recently used first.
};

/// The process's own.
MemoryCache& memory_cache();

}  // namespace kiln::jit
