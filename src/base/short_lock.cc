#include "base/short_lock.h"

#include <pthread.h>

#include <array>
#include <cstdint>

namespace skipstone {
namespace {

constexpr int kStripeBits = 4;

struct alignas(64) Stripe {
  std::mutex mutex;
};

std::array<Stripe, 1 << kStripeBits> stripes;

void LockAll() {
  for (Stripe& stripe : stripes) stripe.mutex.lock();
}

void UnlockAll() {
  for (Stripe& stripe : stripes) stripe.mutex.unlock();
}

std::mutex& MutexFor(const void* object) {
  [[maybe_unused]] static const int registered = pthread_atfork(LockAll, UnlockAll, UnlockAll);
  const uint64_t hash = reinterpret_cast<uintptr_t>(object) * 0x9E3779B97F4A7C15ULL;
  return stripes[hash >> (64 - kStripeBits)].mutex;
}

}  // namespace

ShortLock::ShortLock(const void* object) : guard_(MutexFor(object)) {}

}  // namespace skipstone
