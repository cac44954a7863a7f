// A table's columns at every snapshot, and their types in Arrow.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "sources/ducklake/sql/database.h"
#include "table/table_schema.h"

namespace skipstone::ducklake {

inline const table::TableRules kLakeRules = {.matching = table::ColumnMatching::kFieldId,
                                             .cast = table::CastRule::kPromote,
                                             .has_snapshot_id = true,
                                             .files_embed_ids = true};

// The type of a leaf whose `column_type` is `name`, in lower case. Null for one that we do not
// write, such as int128, which DuckDB rounds to a double when it writes a file.
std::shared_ptr<arrow::DataType> CatalogType(const std::string& name);
// The `column_type` of a column that is read as `type`. Empty if there is none.
std::string CatalogTypeName(const arrow::DataType& type);

// DuckLake has only plain lists. The size of a fixed-size one is an option of its table, whose key
// is this and the list's field id.
inline constexpr const char* kListSizeOption = "skipstone_list_size_v1_";
// Even a null takes that many elements of memory, so a longer list has no fixed size in a lake.
inline constexpr int32_t kMostListSize = 1 << 24;

// A struct, list or map like `type`, of the fields of `children`.
std::shared_ptr<arrow::DataType> WithChildren(const arrow::DataType& type,
                                              const std::vector<table::Column>& children);

// A view of a table's rows in ducklake_column.
class ColumnHistory {
 public:
  static Result<sql::SqlRows> Load(sql::Transaction& transaction, int64_t table_id);
  // Such rows with only plain lists, for moving values whatever length another writer gave them.
  static Result<sql::SqlRows> WithoutListSizes(const sql::SqlRows& rows);
  // REQUIRES: `rows` came from Load(), and outlive this.
  explicit ColumnHistory(const sql::SqlRows& rows) : rows_(rows) {}

  // A column or field of a type that we do not write has a refusal, and an opaque type in its
  // place.
  Result<std::vector<table::Column>> At(int64_t snapshot) const;
  // The same for a reader, to whom variants, geometries and 128-bit integers are not refused.
  Result<std::vector<table::Column>> ReadableAt(int64_t snapshot) const;
  // Whether the field has had one of those types, whose statistics do not describe what we read.
  bool WasEverReadOnly(int32_t field_id) const;
  // If so, the text that the catalog holds about a file may be of another type than the column's.
  bool TypeEverChanged(int32_t field_id) const;
  // Whether the field has returned to a type that it had before another, as a restore has it do.
  bool TypeCameBack(int32_t field_id) const;
  // The snapshot that added the field, or without one, the first of the table's fields.
  int64_t AddedAt(std::optional<int32_t> field_id = {}) const;
  // The snapshots that added, changed or dropped a column, ascending.
  std::vector<int64_t> Changes() const;

 private:
  Result<std::vector<table::Column>> Build(int64_t snapshot, bool for_reading) const;

  const sql::SqlRows& rows_;
};

}  // namespace skipstone::ducklake
