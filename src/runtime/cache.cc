#include "runtime/cache.h"

#include <utility>

#include "base/short_lock.h"

namespace skipstone::runtime {

std::shared_ptr<const void> Cache::FindAny(std::string_view key) {
  const ShortLock lock(this);
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found->second);
  return found->second->value;
}

void Cache::Insert(std::string key, std::shared_ptr<const void> value, int64_t bytes) {
  constexpr int64_t kBookkeeping = 160;
  bytes += static_cast<int64_t>(key.size()) + kBookkeeping;
  if (bytes > capacity_ / 2) return;

  std::list<Entry> evicted;  // Freed after the lock is released.
  const ShortLock lock(this);
  if (by_key_.contains(key)) return;
  while (bytes_ + bytes > capacity_) {
    Entry& oldest = entries_.back();
    bytes_ -= oldest.charge.bytes();
    oldest.charge = {};
    by_key_.erase(oldest.key);
    evicted.splice(evicted.begin(), entries_, std::prev(entries_.end()));
  }
  entries_.push_front({std::move(key), std::move(value), Reservation(budget_, bytes)});
  by_key_.emplace(entries_.front().key, entries_.begin());
  bytes_ += bytes;
}

void Cache::Clear() {
  std::list<Entry> evicted;
  const ShortLock lock(this);
  by_key_.clear();
  evicted.swap(entries_);
  bytes_ = 0;
}

}  // namespace skipstone::runtime
