// The parts of a footer that the files of a table tend to share: schema, column orders and writer.
#pragma once

#include <arrow/type_fwd.h>

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "format/file_schema.h"
#include "runtime/cache.h"
#include "types/arrays.h"

namespace parquet {
class ArrowReaderProperties;
class ColumnDescriptor;
class FileMetaData;
}  // namespace parquet

namespace skipstone::parquet {

using format::FileField;

// What Parquet adds to a FileField.
struct NodeDetails {
  // The least definition level at which this node is not null.
  int present_level = 0;
  // The least one at which the nearest list around it has an element. 0 outside lists.
  int element_level = 0;
  // The unit of an INT96's timestamp is the writer's if the footer tells it, and else microseconds.
  bool unit_is_assumed = false;
};

// A ColumnReader gives 12 bytes for each.
inline bool IsInt96(const FileField& field) { return field.to_timestamps != nullptr; }

// The type of a nested `field` with other types for its children. It is the same object if they
// are.
TypePtr WithChildTypes(const FileField& field,
                       const std::function<TypePtr(const FileField&)>& type_of_child);

// The bytes of one stored value: 1 for a boolean, and 0 if it varies.
int PhysicalWidth(const ::parquet::ColumnDescriptor& column);

enum class ColumnOrder : uint8_t { kAbsent, kTypeDefined, kTotalFloat, kInt96Timestamp, kUnknown };

// The faults of the program that wrote a file, from its `created_by`.
struct WriterFaults {
  bool signed_order_only = false;     // Ordered strings and unsigned integers as signed.
  bool signed_byte_decimals = false;  // Ordered byte-array decimals by signed bytes.
  bool short_chunk_length = false;    // Left the dictionary's header out of a chunk's length.
  bool always_compresses_v2 = false;  // Compressed V2 pages that it marked as uncompressed.
  // Where it was given an Arrow dictionary array:
  bool dictionary_null_counts = false;  // Counted too few nulls.
  bool dictionary_bounds = false;       // Took the bounds of the first batch for all.
};

// Which of a file's dates and timestamps are in Spark's hybrid Julian and Gregorian calendar.
struct HybridCalendar {
  bool in_integers = false;
  bool in_int96 = false;
  bool is_local = false;  // The footer names the writer's time zone, and it is not UTC.
};

// Views of a footer's encoded fields. An absent one is empty.
struct EncodedSchema {
  std::string_view elements;
  std::string_view key_values;
  std::string_view created_by;
  std::string_view column_orders;
};

// Immutable. libparquet interprets the schema, so the types are those that pyarrow gives, but for
// the unit of an INT96.
class FileSchema final : public format::FileSchema {
 public:
  // Equal input gives the same object, for as long as `cache` keeps it. A new schema is held
  // against `chunks`, the encoded column chunks of a row group, if there are any.
  static Result<std::shared_ptr<const FileSchema>> Intern(const EncodedSchema& encoded,
                                                          runtime::Cache& cache,
                                                          std::string_view chunks = {});

  static Result<std::shared_ptr<const FileSchema>> Unpack(std::string_view packed,
                                                          runtime::Cache& cache);
  std::string Pack() const override;

  const NodeDetails& details(const FileField& field) const { return details_[field.node]; }
  int num_leaves() const { return static_cast<int>(orders_.size()); }
  const ::parquet::ColumnDescriptor& descriptor(int leaf) const;
  ColumnOrder order(int leaf) const { return orders_[leaf]; }

  bool has_int96() const { return has_int96_; }
  bool has_arrow_schema() const { return has_arrow_schema_; }

  // As printable text.
  const std::string& created_by() const { return created_by_; }
  const WriterFaults& faults() const { return faults_; }
  const HybridCalendar& calendar() const { return calendar_; }

  // The settings under which libparquet gives these types.
  static ::parquet::ArrowReaderProperties ArrowProperties();

 private:
  Status Parse(const EncodedSchema& encoded, std::string_view chunks);

  std::array<std::string, 4> encoded_;
  std::shared_ptr<::parquet::FileMetaData> metadata_;  // Without row groups.
  std::vector<NodeDetails> details_;
  std::vector<ColumnOrder> orders_;
  bool has_int96_ = false;
  bool has_arrow_schema_ = false;
  std::string created_by_;
  WriterFaults faults_;
  HybridCalendar calendar_;
};

}  // namespace skipstone::parquet
