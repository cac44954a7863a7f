// What a segment holds about one file: making it from batches, and reading it back.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "index/segment.h"
#include "prune/evidence.h"

namespace skipstone::types {
class CellReader;
}

namespace skipstone::index {

// Takes all the values of one column of one file, in order.
class RecordBuilder {
 public:
  // REQUIRES: `domain` is the column's, and not Domain::kNone.
  RecordBuilder(const IndexDefinition& definition, types::Domain domain);

  void Add(const arrow::ArrayData& values);
  // Sets the record's rows, and its zones or filters.
  FileRecord Finish();

 private:
  struct Zone {
    int64_t rows = 0;
    int64_t nulls = 0;
    int64_t nans = 0;
    int64_t ordinary = 0;
    types::Int128 min_key = 0;
    types::Int128 max_key = 0;
    std::string min_bytes;
    std::string max_bytes;
  };

  void AddValue(const types::CellReader& cells, int64_t row);
  void EndZone();

  bool is_bloom_;
  int64_t zone_rows_;
  double keys_per_block_;
  types::Domain domain_;
  Zone zone_;
  std::vector<uint64_t> hashes_;
  FileRecord record_;
};

// Sets the entries of `out` from `first` on to the zones of a zone map's entry. If those are
// malformed, it leaves them unknown. REQUIRES: entry.zones is not empty, and `out` has room.
void ReadZones(const IndexDefinition& definition, const Segment::Entry& entry, prune::Evidence& out,
               int64_t first);

// The hash under which a Bloom index holds `value`.
uint64_t BloomHash(const types::ValueView& value);

}  // namespace skipstone::index
