// Deciding which of a file's statistics may be trusted, and turning those into evidence.
#pragma once

#include <cstdint>

#include "format/parquet/file_schema.h"
#include "format/parquet/footer.h"
#include "prune/evidence.h"

namespace skipstone::parquet {

// Interprets the statistics of one leaf that is not inside a list or map. The bounds of an INT96
// are in nanoseconds, whatever its unit.
class StatisticsReader {
 public:
  StatisticsReader(const FileSchema& schema, const FileField& leaf);

  types::Domain domain() const { return domain_; }

  // Records what `statistics` prove about a zone of `rows` rows. If they contradict themselves or
  // the schema, they prove nothing.
  void Read(const RawStatistics& statistics, int64_t rows, int64_t zone,
            prune::Evidence& out) const;

 private:
  enum class Form : uint8_t {
    kUnusable,
    kBoolean,
    kSigned,
    kUnsigned,
    kBigEndian,
    kInt96,
    kFloat,
    kBytes,
  };

  Form ChooseForm(const FileSchema& schema, const FileField& leaf) const;
  std::optional<types::ValueView> Decode(std::string_view bound) const;

  types::Domain domain_;
  ColumnOrder order_;
  bool required_;
  bool counts_nulls_;
  size_t width_ = 0;    // Of a stored value. 0: any.
  int value_bits_ = 0;  // Of the Arrow type, which may be narrower.
  Form form_;
  std::optional<types::Int128> least_gregorian_;
};

// One zone per row group, about values of the type that `field` has in the file. Of a struct it
// can show only that there are no nulls, and of a list or map nothing.
// REQUIRES: `field` is not inside a list or map.
Result<prune::Evidence> RowGroupEvidence(const Footer& footer, const FileField& field,
                                         int first_group, int num_groups);

}  // namespace skipstone::parquet
