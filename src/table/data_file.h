// All that it takes to read one file of a table, without asking the table again.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "format/file_reader.h"
#include "io/file.h"
#include "table/row_mask.h"

namespace skipstone::prune {
class RowSelection;
}

namespace skipstone::io {
class WireReader;
class WireWriter;
}  // namespace skipstone::io

namespace skipstone::table {

// The field ids under which a lake's file may embed its rows' ids and snapshots.
inline constexpr int32_t kRowIdFieldId = 2147483540;
inline constexpr int32_t kSnapshotIdFieldId = 2147483539;

// Values of a top-level column that come from outside the file.
struct GivenColumn {
  // What happens if the file stores a column of that name too.
  enum class IfStored : uint8_t { kIgnore, kRead, kRefuse };

  int column = 0;
  std::shared_ptr<arrow::Array> values;  // Of the column's type.
  IfStored if_stored = IfStored::kIgnore;
};

// What a leaf holds in every row if the file lacks it, in place of its default. It may lie in
// structs.
struct GivenField {
  int32_t field_id = -1;
  std::shared_ptr<arrow::Array> value;  // Of the leaf's type.
};

// Which table field a file's column of a certain name holds.
struct MappedField {
  std::string source_name;
  int32_t field_id = -1;
  std::vector<MappedField> children;
};

// The only rows of a file that a change feed shows, with values that the file does not hold.
struct PickedRows {
  std::vector<int64_t> positions;              // Strictly ascending.
  std::shared_ptr<arrow::Array> snapshot_ids;  // One int64 per position.
  std::vector<GivenColumn> columns;            // One value per position.
};

// The rows from `position` up to the next run have the ids from `id` up.
struct IdRun {
  int64_t position = 0;
  int64_t id = 0;
};

struct DataFile;

// What a catalog knows of its files' columns, for telling a column that a file never had from one
// that damage hides. Thread-safe.
class HeldColumns {
 public:
  virtual ~HeldColumns() = default;

  // True only on proof that `file` was written with values in the leaf `field_id`.
  virtual Result<bool> Holds(const DataFile& file, int32_t field_id) const = 0;
  // Those of the leaves that Holds() has been asked about which `file` may lack.
  virtual std::vector<int64_t> Excused(const DataFile& file) const = 0;
};

struct DataFile {
  io::FileIdentity identity;
  format::FormatPtr format;  // For rows that are in no file, identity.path is only a name.
  int64_t num_rows = -1;     // Deleted ones included. -1: only the footer knows.
  // Unless the file embeds its row ids, they count up from this one, or else in `id_runs`.
  int64_t first_row_id = -1;
  std::shared_ptr<const std::vector<IdRun>> id_runs;  // Ascending by position, from 0.
  std::vector<GivenColumn> constants;  // One value for all rows, such as a partition key.
  std::vector<GivenField> given_fields;

  // Set by a plan, for its own filter: the positions that the table's indexes leave possible.
  std::shared_ptr<const prune::RowSelection> indexed_rows;

  int64_t footer_size = 0;   // A hint. 0: unknown.
  int64_t snapshot_id = -1;  // Of every row, unless the file embeds them.
  std::shared_ptr<const std::vector<MappedField>> mapping;
  // May be null. In another process, the file must have all that it had when it was planned.
  std::shared_ptr<const HeldColumns> held_columns;

  std::vector<RowMask> masks;
  int64_t live_rows = -1;  // Set only if it is exact. It lets a count open nothing.

  // If set, these are the live rows, whatever the masks say.
  std::shared_ptr<const PickedRows> picked;

  void Write(io::WireWriter& out) const;
  static DataFile Read(io::WireReader& in, format::ReadFormat read_format);
};

}  // namespace skipstone::table
