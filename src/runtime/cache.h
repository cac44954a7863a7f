// Keeps footers, page indexes and dictionaries warm.
#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

#include "runtime/memory_budget.h"

namespace skipstone::runtime {

// Evicts the least recently used entry. Thread-safe, also across fork().
class Cache {
 public:
  Cache(MemoryBudget& budget, int64_t capacity) : budget_(budget), capacity_(capacity) {}

  // Null if absent. REQUIRES: whatever is stored under `key` is a T.
  template <typename T>
  std::shared_ptr<const T> Find(std::string_view key) {
    return std::static_pointer_cast<const T>(FindAny(key));
  }
  // Keeps an entry that is already there, and ignores one that would crowd out most others.
  void Insert(std::string key, std::shared_ptr<const void> value, int64_t bytes);
  void Clear();

 private:
  struct Entry {
    std::string key;
    std::shared_ptr<const void> value;
    Reservation charge;
  };

  std::shared_ptr<const void> FindAny(std::string_view key);

  MemoryBudget& budget_;
  int64_t capacity_;
  int64_t bytes_ = 0;
  std::list<Entry> entries_;  // Most recently used first.
  std::unordered_map<std::string_view, std::list<Entry>::iterator> by_key_;
};

}  // namespace skipstone::runtime
