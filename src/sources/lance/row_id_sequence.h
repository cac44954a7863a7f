// Decoding a fragment's stable row ids.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "table/data_file.h"

namespace skipstone::lance {

// Both ends are inside.
struct IdBounds {
  int64_t min = 0;
  int64_t max = 0;
};

struct FoundId {
  size_t index = 0;  // Among the ids that were looked for.
  int64_t position = 0;
};

// Immutable.
class RowIdSequence {
 public:
  // Refuses a sequence that has not one id for each of `rows` rows.
  static Result<RowIdSequence> Decode(std::string_view encoded, int64_t rows);
  // Bounds that between them enclose the ids. It costs less than decoding.
  static Result<std::vector<IdBounds>> Bounds(std::string_view encoded);

  const std::vector<table::IdRun>& runs() const { return runs_; }
  // Then ids cannot be looked for.
  bool repeats_an_id() const { return repeats_an_id_; }
  // The position of the row with this id.
  std::optional<int64_t> Find(int64_t id) const;
  // Those of `ids`, which ascend, that a row has.
  std::vector<FoundId> FindAll(std::span<const int64_t> ids) const;
  int64_t memory_bytes() const;

 private:
  class Decoder;

  int64_t SizeOf(size_t run) const;

  std::vector<table::IdRun> runs_;
  std::vector<uint32_t> by_id_;  // Indices into runs_.
  int64_t rows_ = 0;
  bool repeats_an_id_ = false;
};

}  // namespace skipstone::lance
