// Where the values of one of a query's columns come from, in one file.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "filter/bound_filter.h"
#include "format/file_reader.h"
#include "prune/evidence.h"
#include "table/field_match.h"
#include "table/variant_part.h"

namespace skipstone::table {

// A row's position in its file, as a column that no name reaches.
inline constexpr int kPositionIndex = -1;
filter::ColumnPath PositionColumn();

// Points into the table's schema, the DataFile and the file's schema.
struct ColumnSource {
  enum class Kind : uint8_t {
    kStored,    // Read from the file.
    kConstant,  // The one value in `values`.
    kSequence,  // `first` plus the row's position, or else as `runs` say.
    kListed,    // `values` has one value per entry of `positions`.
  };

  static Result<ColumnSource> Find(const TableSchema& table, const filter::ColumnPath& column,
                                   const DataFile& file, const format::FileReader& reader);

  // The file's field, if the column's values are that field's, at most cast. Then the field's
  // statistics describe the column.
  const format::FileField* described_field() const {
    return descend.empty() && !match.spells_json && keys.empty() ? match.stored : nullptr;
  }
  // The field that is read for it, if any.
  const format::FileField* read_field() const { return part ? part->stored() : match.stored; }
  // Restates evidence about described_field() for the column's type.
  std::shared_ptr<const prune::Evidence> Restate(
      std::shared_ptr<const prune::Evidence> evidence) const;

  // One zone for each of `zones`. Null if the column is stored, or nothing is known.
  std::shared_ptr<const prune::Evidence> UnstoredEvidence(
      std::span<const format::RowGroup> zones) const;

  // `input` is that of `group`.
  Result<std::unique_ptr<format::ColumnReader>> MakeReader(const format::RowGroup& group,
                                                           format::GroupInput& input) const;

  Kind kind = Kind::kConstant;
  const TableSchema* table = nullptr;
  const DataFile* file = nullptr;
  const format::FileReader* reader = nullptr;
  TypePtr type;
  FieldMatch match;
  std::vector<int> descend;  // From the struct that `match` reads, to the field that is wanted.
  // For ColumnPath::keys: they are looked up in the stored variant, or else in the JSON that is
  // read.
  std::optional<VariantPart> part;
  std::vector<std::string> keys;
  ArrayPtr values;
  const std::vector<int64_t>* positions = nullptr;
  int64_t first = 0;
  std::span<const IdRun> runs;
  bool fills_nulls = false;  // With kStored: a null stands for `first` plus the position.
};

}  // namespace skipstone::table
