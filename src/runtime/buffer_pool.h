// Memory for pages and decoded values, which is used again without the kernel clearing it first.
#pragma once

#include <arrow/memory_pool.h>

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>

namespace skipstone::runtime {

// Clearing fresh pages takes longer than decoding into them, and Arrow's allocator returns freed
// pages within a second. This pool only offers them: the kernel takes them when it runs short.
//
// It cuts buffers of middling size from slabs of huge pages, and leaves all others to Arrow's
// default pool. Its figures are for the former. Thread-safe, also across fork() and under a
// ShortLock.
class SlabPool final : public arrow::MemoryPool {
 public:
  static constexpr int64_t kSlabBytes = 32 << 20;
  static constexpr int64_t kSmallest = 128 << 10;
  static constexpr int64_t kLargest = kSlabBytes / 2;

  // Empty slabs are unmapped while more than `most_idle_bytes` are unused.
  explicit SlabPool(int64_t most_idle_bytes) : most_idle_bytes_(most_idle_bytes) {}
  // REQUIRES: every buffer has been freed.
  ~SlabPool() override;

  using MemoryPool::Allocate;
  using MemoryPool::Free;
  using MemoryPool::Reallocate;
  arrow::Status Allocate(int64_t size, int64_t alignment, uint8_t** out) override;
  arrow::Status Reallocate(int64_t old_size, int64_t new_size, int64_t alignment,
                           uint8_t** buffer) override;
  void Free(uint8_t* buffer, int64_t size, int64_t alignment) override;
  // Unmaps the empty slabs.
  void ReleaseUnused() override;

  int64_t bytes_allocated() const override { return stats_.bytes_allocated(); }
  int64_t total_bytes_allocated() const override { return stats_.total_bytes_allocated(); }
  int64_t num_allocations() const override { return stats_.num_allocations(); }
  std::string backend_name() const override { return "skipstone"; }
  int64_t mapped_bytes() const;

 private:
  // These REQUIRE the lock.
  void AddGap(uint8_t* start, int64_t size);
  void RemoveGap(uint8_t* start, int64_t size);
  void GiveBack(uint8_t* start, int64_t size);
  void UnmapEmptySlabs(int64_t most_idle_bytes);
  void OfferGaps();

  arrow::internal::MemoryPoolStats stats_;
  int64_t most_idle_bytes_;
  int64_t mapped_bytes_ = 0;
  int64_t peak_since_offer_ = 0;
  // The unused stretches. None touches another of its slab.
  std::map<uint8_t*, int64_t> gaps_by_start_;
  std::set<std::pair<int64_t, uint8_t*>> gaps_by_size_;
  std::set<uint8_t*> unoffered_;  // The huge pages that were used since they were last offered.
};

// The process's SlabPool, which keeps at most an eighth of the machine's memory in empty slabs. If
// the user has chosen an allocator with ARROW_DEFAULT_MEMORY_POOL, it is that one instead.
arrow::MemoryPool* BufferPool();

}  // namespace skipstone::runtime
