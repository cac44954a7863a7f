// A table's columns, and how files' columns are matched to them.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace skipstone::io {
class WireReader;
class WireWriter;
}  // namespace skipstone::io

namespace skipstone::table {

// Whether a column of JSON is stored as variants, and what becomes of one that is just a null.
enum class Variant : uint8_t { kNo, kKeepsNull, kNullIsMissing };

struct Column {
  std::shared_ptr<arrow::Field> field;
  int32_t field_id = -1;
  // One value, read wherever a file lacks the column. Unset: null.
  std::shared_ptr<arrow::Array> initial_default;
  // A struct's fields, a list's element, or a map's key and value.
  std::vector<Column> children;
  // If not empty, reading or filtering this column is an error with this message.
  std::string refusal;
  Variant variant = Variant::kNo;
  // What files call it, under a matching by stored names.
  std::vector<std::string> stored_names;

  // With children for all that `field` nests, and no ids or defaults.
  static Column FromField(std::shared_ptr<arrow::Field> field);
};

// WKB, with the metadata by which GeoArrow's readers know it. An empty `crs` is unknown, and empty
// `edges` are straight.
std::shared_ptr<arrow::Field> GeometryField(std::string name, std::string_view crs = {},
                                            std::string_view edges = {});
bool IsGeometry(const Column& column);

enum class MetaColumn : uint8_t { kRowId, kSnapshotId, kFilename };

enum class ColumnMatching : uint8_t {
  kName,
  kFieldId,     // By a file's name mapping if it has one, else by field id, else by position.
  kStoredName,  // By the one stored name, or failing that by the same in another case.
  kFieldIdOrStoredName,  // By any stored name, among fields none of which has an id.
  kFieldIdOnly,          // Such fields are an error.
};

// What becomes of a column that a file stores in another type than the table's.
enum class CastRule : uint8_t {
  kLossless,  // It must widen to the table's type without loss.
  kPromote,   // The table's type was changed after the file was written, and it is cast.
};

// How a source's files make up its table.
struct TableRules {
  ColumnMatching matching = ColumnMatching::kName;
  CastRule cast = CastRule::kLossless;
  bool has_snapshot_id = false;  // The meta column. Every table has `rowid` and `filename`.
  bool files_embed_ids = false;  // Files may hold their rows' ids and snapshot ids as columns.
  bool shows_meta_columns =
      false;                 // `snapshot_id` and `rowid` come first unless columns are named.
  int unstored_columns = 0;  // So many first columns have no position in any file.
  // A file may have a column of the ids that its rows had before. Where that is null, or absent,
  // the id follows from the position. It has this name, or if that is empty, kRowIdFieldId.
  bool files_keep_ids = false;
  std::string kept_ids_name;
  // If row ids are positions that hold only in one version of the table: what tells it from others.
  std::string numbering_id;
};

// What is known of a table that is only a listing of files, and has no schema but theirs.
struct ListingFacts {
  std::string id;
  // The columns are the first file's, so later files may have more.
  bool from_first_file = false;
};

// Immutable.
class TableSchema {
 public:
  TableSchema(TableRules rules, std::vector<Column> columns,
              std::shared_ptr<const arrow::KeyValueMetadata> metadata = {},
              ListingFacts listing = {});

  const TableRules& rules() const { return rules_; }
  const std::vector<Column>& columns() const { return columns_; }
  const ListingFacts& listing() const { return listing_; }
  bool is_listing() const { return !listing_.id.empty(); }
  // What row ids carry in their field's metadata. Empty if they hold in every version.
  const std::string& listing_id() const { return is_listing() ? listing_.id : rules_.numbering_id; }
  // The real columns.
  const std::shared_ptr<arrow::Schema>& arrow_schema() const { return arrow_schema_; }
  // What names resolve against: the real columns, then each meta column under every name of its
  // own that no real column has.
  const arrow::Schema& name_schema() const { return *name_schema_; }
  // Which meta column the field at `index` of name_schema() is, if any.
  std::optional<MetaColumn> meta_column(int index) const;
  // Whether the column or struct field at these indices of name_schema() is stored as variants.
  bool IsVariant(std::span<const int> path) const;

  void Write(io::WireWriter& out) const;
  static std::shared_ptr<const TableSchema> Read(io::WireReader& in);

 private:
  TableRules rules_;
  std::vector<Column> columns_;
  ListingFacts listing_;
  std::vector<MetaColumn> meta_columns_;
  std::shared_ptr<arrow::Schema> arrow_schema_;
  std::shared_ptr<arrow::Schema> name_schema_;
};

}  // namespace skipstone::table
