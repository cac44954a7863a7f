// Any bitmap, behind a right checksum, gives an error or ascending positions inside the file.
#include <algorithm>
#include <cstdlib>
#include <functional>

#include "../../cpp/deletion_vectors.h"
#include "table/deletion_vector.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  constexpr int64_t kRows = 300'000;
  const auto positions = skipstone::table::DecodeDeletionVector(
      skipstone::FrameDeletionVector({reinterpret_cast<const char*>(data), size}), kRows);
  if (!positions.ok() || positions->empty()) return 0;
  if (positions->front() < 0 || positions->back() >= kRows ||
      std::ranges::adjacent_find(*positions, std::greater_equal()) != positions->end()) {
    std::abort();
  }
  return 0;
}
