#include "runtime/buffer_pool.h"

#include <arrow/status.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <iterator>
#include <mutex>

namespace skipstone::runtime {
namespace {

constexpr int64_t kSlabBytes = SlabPool::kSlabBytes;
constexpr int64_t kAlignment = 64;
constexpr int64_t kHugePage = 2 << 20;

// AddressSanitizer sees no bounds inside a slab.
#ifdef __SANITIZE_ADDRESS__
constexpr bool kChecksBounds = true;
#elif defined(__has_feature)
constexpr bool kChecksBounds = __has_feature(address_sanitizer);
#else
constexpr bool kChecksBounds = false;
#endif

// Buffers are freed under ShortLocks, so fork() must take this mutex after those. It calls the
// handlers that were registered first last, and these are registered as the library loads.
std::mutex mutex;
void Lock() { mutex.lock(); }
void Unlock() { mutex.unlock(); }
[[maybe_unused]] const int registered = pthread_atfork(Lock, Unlock, Unlock);

bool FromSlab(int64_t size, int64_t alignment) {
  return size >= SlabPool::kSmallest && size <= SlabPool::kLargest && alignment <= kAlignment;
}

int64_t Rounded(int64_t size) { return (size + kAlignment - 1) / kAlignment * kAlignment; }

// How far `address` is below the next multiple of `unit`.
int64_t ShortOf(const uint8_t* address, int64_t unit) {
  return static_cast<int64_t>(-reinterpret_cast<uintptr_t>(address) % unit);
}

// A slab starts at a multiple of its size. Null if there is no memory.
uint8_t* MapSlab(bool is_first) {
  void* const mapped =
      mmap(nullptr, 2 * kSlabBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  const int64_t before = ShortOf(static_cast<uint8_t*>(mapped), kSlabBytes);
  uint8_t* const slab = static_cast<uint8_t*>(mapped) + before;
  if (before > 0) munmap(mapped, before);
  munmap(slab + kSlabBytes, kSlabBytes - before);
  // Clearing a whole huge page would be much of the time of a small first query.
  const int64_t small_pages = is_first ? 2 * kHugePage : 0;
  madvise(slab + small_pages, kSlabBytes - small_pages, MADV_HUGEPAGE);  // Only a wish.
  return slab;
}

}  // namespace

SlabPool::~SlabPool() { SlabPool::ReleaseUnused(); }

arrow::Status SlabPool::Allocate(int64_t size, int64_t alignment, uint8_t** out) {
  if (!FromSlab(size, alignment)) {
    return arrow::default_memory_pool()->Allocate(size, alignment, out);
  }
  size = Rounded(size);
  const std::scoped_lock lock(mutex);
  int64_t room = kSlabBytes;
  if (const auto best = gaps_by_size_.lower_bound({size, nullptr}); best != gaps_by_size_.end()) {
    room = best->first;
    *out = best->second;
    RemoveGap(*out, room);
  } else {
    *out = MapSlab(/*is_first=*/mapped_bytes_ == 0);
    if (*out == nullptr) return arrow::Status::OutOfMemory("no memory for ", size, " more bytes");
    mapped_bytes_ += kSlabBytes;
  }
  if (room > size) AddGap(*out + size, room - size);
  const int64_t into_page = (kHugePage - ShortOf(*out, kHugePage)) % kHugePage;
  for (int64_t at = -into_page; at < size; at += kHugePage) unoffered_.insert(*out + at);
  stats_.DidAllocateBytes(size);
  peak_since_offer_ = std::max(peak_since_offer_, bytes_allocated());
  return arrow::Status::OK();
}

arrow::Status SlabPool::Reallocate(int64_t old_size, int64_t new_size, int64_t alignment,
                                   uint8_t** buffer) {
  if (!FromSlab(old_size, alignment) && !FromSlab(new_size, alignment)) {
    return arrow::default_memory_pool()->Reallocate(old_size, new_size, alignment, buffer);
  }
  uint8_t* moved = nullptr;
  ARROW_RETURN_NOT_OK(Allocate(new_size, alignment, &moved));
  std::memcpy(moved, *buffer, std::min(old_size, new_size));
  Free(std::exchange(*buffer, moved), old_size, alignment);
  return arrow::Status::OK();
}

void SlabPool::Free(uint8_t* buffer, int64_t size, int64_t alignment) {
  if (!FromSlab(size, alignment)) {
    arrow::default_memory_pool()->Free(buffer, size, alignment);
    return;
  }
  const std::scoped_lock lock(mutex);
  GiveBack(buffer, Rounded(size));
  stats_.DidFreeBytes(Rounded(size));
  UnmapEmptySlabs(most_idle_bytes_);
  // The buffers that a running scan frees and takes again do not lower the total by this much.
  if (peak_since_offer_ - bytes_allocated() > std::max(kSlabBytes, peak_since_offer_ / 8)) {
    OfferGaps();
  }
}

void SlabPool::ReleaseUnused() {
  const std::scoped_lock lock(mutex);
  UnmapEmptySlabs(0);
}

int64_t SlabPool::mapped_bytes() const {
  const std::scoped_lock lock(mutex);
  return mapped_bytes_;
}

void SlabPool::AddGap(uint8_t* start, int64_t size) {
  gaps_by_start_.emplace(start, size);
  gaps_by_size_.emplace(size, start);
}

void SlabPool::RemoveGap(uint8_t* start, int64_t size) {
  gaps_by_start_.erase(start);
  gaps_by_size_.erase({size, start});
}

void SlabPool::GiveBack(uint8_t* start, int64_t size) {
  if (const auto after = gaps_by_start_.find(start + size);
      after != gaps_by_start_.end() && ShortOf(after->first, kSlabBytes) != 0) {
    size += after->second;
    RemoveGap(after->first, after->second);
  }
  if (const auto next = gaps_by_start_.lower_bound(start);
      next != gaps_by_start_.begin() && ShortOf(start, kSlabBytes) != 0) {
    if (const auto [before, length] = *std::prev(next); before + length == start) {
      RemoveGap(before, length);
      start = before;
      size += length;
    }
  }
  AddGap(start, size);
}

void SlabPool::UnmapEmptySlabs(int64_t most_idle_bytes) {
  while (mapped_bytes_ - bytes_allocated() > most_idle_bytes &&
         gaps_by_size_.rbegin()->first == kSlabBytes) {
    uint8_t* const slab = gaps_by_size_.rbegin()->second;
    RemoveGap(slab, kSlabBytes);
    unoffered_.erase(unoffered_.lower_bound(slab), unoffered_.lower_bound(slab + kSlabBytes));
    munmap(slab, kSlabBytes);
    mapped_bytes_ -= kSlabBytes;
  }
}

// Writing to an offered page withdraws the offer. Offering a page in use would lose its data, so
// this must not overlap with Allocate(). A part of a huge page is not offered: that would split it.
void SlabPool::OfferGaps() {
  for (auto gap = gaps_by_size_.lower_bound({kHugePage, nullptr}); gap != gaps_by_size_.end();
       ++gap) {
    const auto [size, start] = *gap;
    const auto first = unoffered_.lower_bound(start);
    const auto end = unoffered_.upper_bound(start + size - kHugePage);
    for (auto page = first; page != end; ++page) {
      if (madvise(*page, kHugePage, MADV_FREE) != 0) madvise(*page, kHugePage, MADV_DONTNEED);
    }
    unoffered_.erase(first, end);
  }
  peak_since_offer_ = bytes_allocated();
}

arrow::MemoryPool* BufferPool() {
  // Never destroyed, since results may outlive everything else.
  static arrow::MemoryPool* const pool =
      kChecksBounds || std::getenv("ARROW_DEFAULT_MEMORY_POOL") != nullptr
          ? arrow::default_memory_pool()
          : new SlabPool(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 8);
  return pool;
}

}  // namespace skipstone::runtime
