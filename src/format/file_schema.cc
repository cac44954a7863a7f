#include "format/file_schema.h"

#include <arrow/type.h>

#include <utility>

namespace skipstone::format {

FileSchema::FileSchema(std::vector<FileField> fields,
                       std::shared_ptr<const arrow::KeyValueMetadata> metadata) {
  SetFields(std::move(fields), std::move(metadata));
}

void FileSchema::SetFields(std::vector<FileField> fields,
                           std::shared_ptr<const arrow::KeyValueMetadata> metadata) {
  fields_ = std::move(fields);
  metadata_ = std::move(metadata);
  for (int index = 0; index < std::ssize(fields_); ++index) {
    const FileField& field = fields_[index];
    by_name_.emplace(field.field->name(), index);
    if (field.field_id >= 0) by_id_.emplace(field.field_id, index);
  }
}

int FileSchema::FindName(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? -1 : found->second;
}

int FileSchema::FindId(int32_t field_id) const {
  const auto found = by_id_.find(field_id);
  return found == by_id_.end() ? -1 : found->second;
}

std::shared_ptr<arrow::Schema> FileSchema::ToArrow() const {
  arrow::FieldVector fields;
  for (const FileField& field : fields_) fields.push_back(field.field);
  return arrow::schema(std::move(fields), metadata_);
}

}  // namespace skipstone::format
