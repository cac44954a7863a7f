#include "sources/directory/directory_schema.h"

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "format/parquet/parquet.h"
#include "format/parquet/schema_reading.h"
#include "sources/directory/not_parquet.h"
#include "table/file_columns.h"
#include "types/domain.h"
#include "types/widen.h"

namespace skipstone::directory {
namespace {

using SchemaPtr = std::shared_ptr<arrow::Schema>;

struct FileShape {
  const io::FileIdentity* file = nullptr;
  SchemaPtr schema;  // Neighbours with the same schema share it.
  bool has_rows = false;
};

// Of the files from `begin` up to `end`.
Result<std::vector<FileShape>> ReadShapes(std::span<const io::FileIdentity> files, int64_t begin,
                                          int64_t end, const index::IndexView& indexes,
                                          Operation& operation) {
  auto schemas = indexes.SchemasOf(end, parquet::UnpackSchema, operation);
  std::vector<FileShape> shapes(end - begin);
  for (int64_t file = begin; file < end; ++file) {
    const bool has_rows = schemas[file] && indexes.RowsOf(file, operation) != 0;
    shapes[file - begin] = {.file = &files[file], .has_rows = has_rows};
  }
  ARROW_RETURN_NOT_OK(operation.ParallelFor(runtime::Pool::kIo, end - begin, 0, [&](int64_t i) {
    if (schemas[begin + i]) return Status::OK();
    io::InputFile input(files[begin + i], operation);
    ARROW_ASSIGN_OR_RAISE(const auto summary, SummarizeOrNameFormat(input));
    schemas[begin + i] = summary.schema;
    shapes[i].has_rows = summary.num_rows > 0;
    return Status::OK();
  }));
  ARROW_ASSIGN_OR_RAISE(
      const auto reading,
      parquet::SchemaReading::Of(files, std::span(schemas).subspan(begin), operation));
  for (int64_t i = 0; i < end - begin; ++i) {
    const bool same = i > 0 && schemas[begin + i] == schemas[begin + i - 1];
    shapes[i].schema = same ? shapes[i - 1].schema : reading.ToArrow(*schemas[begin + i]);
  }
  return shapes;
}

// The columns whose types differ by more than width, so that it matters which files have values.
std::set<std::string> DisputedColumns(std::span<const FileShape> shapes) {
  std::set<std::string> disputed;
  std::unordered_map<std::string_view, const arrow::DataType*> first_types;
  for (const arrow::Schema* last = nullptr; const FileShape& shape : shapes) {
    if (std::exchange(last, shape.schema.get()) == shape.schema.get()) continue;
    for (const auto& field : shape.schema->fields()) {
      const arrow::DataType& type = *field->type();
      if (type.id() == arrow::Type::NA) continue;
      const arrow::DataType& first = *first_types.try_emplace(field->name(), &type).first->second;
      if (type.num_fields() > 0 && first.num_fields() > 0) continue;
      if (!types::CanWiden(type, first) && !types::CanWiden(first, type))
        disputed.insert(field->name());
    }
  }
  return disputed;
}

// Gives the null type to each of those columns that has no values in the file.
Status ForgetGuessedTypes(const std::set<std::string>& disputed, FileShape& shape,
                          Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(const auto file, parquet::Format()->Open(*shape.file, {}, operation));
  arrow::FieldVector fields = shape.schema->fields();
  for (auto& field : fields) {
    if (disputed.contains(field->name()) && table::HoldsNoValues(*file, field->name())) {
      field = field->WithType(arrow::null());
    }
  }
  shape.schema = arrow::schema(std::move(fields), shape.schema->metadata());
  return Status::OK();
}

// What pandas noted in the file that has most of the joined columns. It restores nullable integers
// exactly, but would also force a number back into a type that has been widened since.
std::shared_ptr<const arrow::KeyValueMetadata> PandasMetadata(std::span<const FileShape> shapes,
                                                              const arrow::Schema& joined) {
  const auto still_holds = [&](const std::shared_ptr<arrow::Field>& field) {
    const auto now = joined.GetFieldByName(field->name());
    return field->type()->id() == arrow::Type::NA ||
           types::DomainOf(*field->type()) == types::Domain::kBytes ||
           (now && now->type()->Equals(*field->type()));
  };
  const arrow::Schema* best = nullptr;
  for (const FileShape& shape : shapes) {
    const arrow::Schema& schema = *shape.schema;
    if (best != nullptr && schema.num_fields() <= best->num_fields()) continue;
    if (!schema.metadata() || !schema.metadata()->Contains("pandas")) continue;
    if (std::ranges::all_of(schema.fields(), still_holds)) best = &schema;
  }
  if (best == nullptr) return nullptr;
  return arrow::key_value_metadata({"pandas"}, {best->metadata()->Get("pandas").ValueOr("")});
}

}  // namespace

Result<SchemaPtr> SchemaOfFirstFile(std::span<const io::FileIdentity> files,
                                    const index::IndexView& indexes, Operation& operation) {
  FileShape first;
  const auto is_settled = [&] {
    return first.has_rows && std::ranges::none_of(first.schema->fields(), [](const auto& field) {
             return types::HasNullType(*field->type());
           });
  };
  for (int64_t begin = 0; begin < std::ssize(files) && !is_settled();) {
    const int64_t end = std::clamp<int64_t>(2 * begin, 1, std::ssize(files));
    ARROW_ASSIGN_OR_RAISE(const auto shapes,
                          ReadShapes(files, std::exchange(begin, end), end, indexes, operation));
    for (const FileShape& shape : shapes) {
      if (!first.schema || (shape.has_rows && !first.has_rows)) {
        first = shape;
      } else if (shape.has_rows) {
        first.schema =
            arrow::schema(types::FillNullTypes(first.schema->fields(), shape.schema->fields()),
                          first.schema->metadata());
      }
    }
  }
  if (files.size() == 1) return first.schema;
  return arrow::schema(types::AllowNulls(first.schema->fields()), first.schema->metadata());
}

Result<SchemaPtr> SchemaOfAllFiles(std::span<const io::FileIdentity> files,
                                   const index::IndexView& indexes, Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(auto shapes, ReadShapes(files, 0, std::ssize(files), indexes, operation));
  const auto rowless = std::ranges::stable_partition(shapes, &FileShape::has_rows);
  const std::span<FileShape> full(shapes.begin(), rowless.begin());
  if (const std::set<std::string> disputed = DisputedColumns(full); !disputed.empty()) {
    ARROW_RETURN_NOT_OK(operation.ParallelFor(
        runtime::Pool::kIo, std::ssize(full), 0,
        [&](int64_t i) { return ForgetGuessedTypes(disputed, full[i], operation); }));
  }

  SchemaPtr joined = shapes[0].schema;
  for (size_t i = 1; i < shapes.size(); ++i) {
    const arrow::Schema& next = *shapes[i].schema;
    if (shapes[i].schema == shapes[i - 1].schema || next.Equals(*joined)) continue;
    arrow::FieldVector fields = joined->fields();
    if (shapes[i].has_rows) {
      ARROW_ASSIGN_OR_RAISE(fields,
                            InFile(shapes[i].file->path, types::JoinFields(fields, next.fields())));
    } else {
      fields = types::FillNullTypes(std::move(fields), next.fields());
      for (const auto& field : next.fields()) {
        if (!joined->GetAllFieldIndices(field->name()).empty()) continue;
        fields.push_back(field->WithNullable(true));
      }
    }
    joined = arrow::schema(std::move(fields));
  }
  if (joined == shapes[0].schema) return joined;
  return joined->WithMetadata(PandasMetadata(full, *joined));
}

}  // namespace skipstone::directory
