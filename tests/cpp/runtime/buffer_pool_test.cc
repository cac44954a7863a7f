#include "runtime/buffer_pool.h"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "check.h"

namespace skipstone::runtime {
namespace {

constexpr int64_t kMiB = 1 << 20;

// Every 4 KiB and the last byte hold `mark`, so an overlap or a lost page shows.
struct Marked {
  void Mark() const {
    for (int64_t at = 0; at < size; at += 4096) data[at] = mark;
    data[size - 1] = mark;
  }
  bool Intact(int64_t bytes) const {
    for (int64_t at = 0; at < bytes; at += 4096) {
      if (data[at] != mark) return false;
    }
    return bytes < size || data[size - 1] == mark;
  }

  uint8_t* data = nullptr;
  int64_t size = 0;
  uint8_t mark = 0;
};

void Churn(SlabPool& pool, unsigned seed) {
  std::mt19937 random(seed);
  const auto draw_size = [&] {
    return 1 + static_cast<int64_t>(random() % (kMiB * 24 >> (random() % 9)));
  };
  std::vector<Marked> held;
  for (int step = 0; step < 600 || !held.empty(); ++step) {
    if (step < 600 && (held.empty() || (held.size() < 30 && random() % 2 == 0))) {
      Marked& buffer = held.emplace_back(
          Marked{.size = draw_size(), .mark = static_cast<uint8_t>(1 + (random() % 255))});
      Must(pool.Allocate(buffer.size, &buffer.data));
      ASSERT_EQ(reinterpret_cast<uintptr_t>(buffer.data) % 64, 0U);
      buffer.Mark();
      continue;
    }
    std::swap(held[random() % held.size()], held.back());
    Marked& buffer = held.back();
    ASSERT_TRUE(buffer.Intact(buffer.size));
    if (random() % 4 == 0) {
      const int64_t size = draw_size();
      Must(pool.Reallocate(buffer.size, size, &buffer.data));
      ASSERT_TRUE(buffer.Intact(std::min(size, buffer.size)));
      buffer.size = size;
      buffer.Mark();
    } else {
      pool.Free(buffer.data, buffer.size);
      held.pop_back();
    }
  }
}

TEST(SlabPool, KeepsBuffersApartAndJoinsTheirGaps) {
  SlabPool pool(64 * kMiB);
  {
    const std::jthread other(Churn, std::ref(pool), 1);
    Churn(pool, 2);
  }
  EXPECT_EQ(pool.bytes_allocated(), 0);
  EXPECT_GT(pool.num_allocations(), 200);
  EXPECT_EQ(pool.mapped_bytes(), 64 * kMiB);
  pool.ReleaseUnused();
  EXPECT_EQ(pool.mapped_bytes(), 0);
}

// Of this process's memory, what the kernel cannot take without swapping.
int64_t HeldBytes() {
  std::ifstream file("/proc/self/smaps_rollup");
  int64_t held = 0;
  for (std::string word; file >> word;) {
    int64_t kib = 0;
    if (word == "Anonymous:" && file >> kib) held += kib << 10;
    if (word == "LazyFree:" && file >> kib) held -= kib << 10;
  }
  return held;
}

TEST(SlabPool, UsesFreedMemoryAgainAndMeanwhileOffersItToTheKernel) {
  SlabPool pool(INT64_MAX);
  std::vector<uint8_t*> buffers(40);
  for (int round = 0; round < 2; ++round) {
    for (uint8_t*& buffer : buffers) {
      Must(pool.Allocate(4 * kMiB, &buffer));
      std::memset(buffer, 1, 4 * kMiB);
    }
    const int64_t full = HeldBytes();
    for (uint8_t* const buffer : buffers) pool.Free(buffer, 4 * kMiB);
    EXPECT_EQ(pool.mapped_bytes(), 160 * kMiB);
    EXPECT_GT(full - HeldBytes(), 120 * kMiB);
  }
}

}  // namespace
}  // namespace skipstone::runtime
