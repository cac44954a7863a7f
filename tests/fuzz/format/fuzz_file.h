// A fuzzer's input as a file.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <string>
#include <utility>

#include "io/file.h"
#include "runtime/operation.h"

namespace skipstone {

inline const std::shared_ptr<Context>& FuzzContext() {
  static const auto* const context = [] {
    setenv("ARROW_DEFAULT_MEMORY_POOL", "system", 1);  // ASan cannot see inside Arrow's own pool.
    return new std::shared_ptr(
        Context::Make({.memory_bytes = 16 << 20, .on_warning = [](const std::string&) {}})
            .ValueOrDie());
  }();
  return *context;
}

// Valid until the next call. Each call's file has another identity, so no cache answers for it.
inline io::FileIdentity AsFile(const uint8_t* data, size_t size) {
  static const int descriptor = memfd_create("input", 0);
  static int64_t inputs = 0;
  if (ftruncate(descriptor, 0) != 0 ||
      std::cmp_not_equal(pwrite(descriptor, data, size, 0), size)) {
    std::abort();
  }
  return {.path = "/proc/self/fd/" + std::to_string(descriptor),
          .size = static_cast<int64_t>(size),
          .catalog_id = inputs++};
}

}  // namespace skipstone
