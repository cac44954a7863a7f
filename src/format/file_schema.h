// The columns of one file, as Arrow sees them, whatever the file's format.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/error.h"
#include "types/arrays.h"

namespace skipstone::format {

// A node of a file's schema. A list has one child, and so has a map: its entries.
struct FileField {
  using ToTimestamps = Result<ArrayPtr> (*)(const arrow::ArrayData& decoded,
                                            arrow::TimeUnit::type unit, bool nullable);

  std::shared_ptr<arrow::Field> field;
  // What a ColumnReader gives: the field's type, except at the leaves that have `to_timestamps`.
  TypePtr decoded_type;
  int32_t field_id = -1;
  std::vector<FileField> children;
  // The leaves at and below this node are [first_leaf, end_leaf), in the order of the schema. The
  // range is empty if reading the node takes nothing from storage.
  int first_leaf = 0;
  int end_leaf = 0;
  // The format's own number for the node.
  int node = 0;
  // Set for a timestamp with more range and precision than any Arrow unit. Readers hand on its
  // bytes, and whoever knows the wanted unit converts them. Its bounds are in nanoseconds.
  ToTimestamps to_timestamps = nullptr;

  bool is_leaf() const { return children.empty(); }
};

// Immutable, so files with the same columns may share one. A format may derive from it.
class FileSchema {
 public:
  explicit FileSchema(std::vector<FileField> fields,
                      std::shared_ptr<const arrow::KeyValueMetadata> metadata = nullptr);
  FileSchema(const FileSchema&) = delete;
  FileSchema& operator=(const FileSchema&) = delete;
  virtual ~FileSchema() = default;

  const std::vector<FileField>& fields() const { return fields_; }
  // The index of the first top-level field with this name or id, or -1.
  int FindName(std::string_view name) const;
  int FindId(int32_t field_id) const;
  // Whether every top-level field has an id.
  bool has_field_ids() const { return by_id_.size() == fields_.size(); }
  bool has_any_field_id() const { return !by_id_.empty(); }
  std::shared_ptr<arrow::Schema> ToArrow() const;

  // Whether field i is the table's column i, in the table's type, so that nothing needs matching.
  virtual bool mirrors_table() const { return false; }
  // Bytes from which the format can make it again, for an index to keep. Empty if it cannot.
  virtual std::string Pack() const { return ""; }

 protected:
  FileSchema() = default;
  void SetFields(std::vector<FileField> fields,
                 std::shared_ptr<const arrow::KeyValueMetadata> metadata);

 private:
  std::vector<FileField> fields_;
  std::shared_ptr<const arrow::KeyValueMetadata> metadata_;
  std::unordered_map<std::string_view, int> by_name_;
  std::unordered_map<int32_t, int> by_id_;
};

}  // namespace skipstone::format
