// Finding a table's column in a file, and giving what is read there the table's type.
#pragma once

#include <vector>

#include "format/file_schema.h"
#include "table/data_file.h"
#include "table/table_schema.h"
#include "types/arrays.h"

namespace skipstone::table {

struct FieldMatch {
  const Column* column = nullptr;
  const format::FileField* stored = nullptr;  // Null if the file lacks the column.
  int stored_index = -1;                      // Among its siblings in the file.
  std::vector<FieldMatch> children;           // Parallel to column->children, or else empty.
  bool identical = false;                     // What is read needs no conversion.
  bool unshreds = false;     // It is a variant to put together, and has no `children`.
  bool spells_json = false;  // It is a variant to make JSON of, and has none either.
  ArrayPtr given;  // If the file lacks the column, and DataFile::given_fields change its value.
};

// Matches the top-level column at `index`, by the table's rules. A stored type that does
// not fit is an ErrorKind::kSchema, and a lake's file that has lost the column an ErrorKind::kFile.
// The result points into `table` and `schema`.
Result<FieldMatch> MatchColumn(const TableSchema& table, int index, const DataFile& file,
                               const format::FileSchema& schema);

// `stored`, as read from match.stored, in the type of match.column.
Result<ArrayPtr> Conform(const ArrayPtr& stored, const FieldMatch& match, CastRule rule);

// The one value that a file which lacks `column` has in it.
Result<ArrayPtr> AbsentValue(const Column& column);
// The same for the file that `match` is of.
Result<ArrayPtr> AbsentValue(const FieldMatch& match);

}  // namespace skipstone::table
