#include "format/parquet/schema_reading.h"

#include <arrow/array/data.h>
#include <arrow/type.h>

#include <algorithm>
#include <map>
#include <vector>

#include "format/parquet/int96.h"
#include "format/parquet/read_column.h"
#include "format/variant.h"
#include "types/domain.h"

namespace skipstone::parquet {
namespace {

// A writer that has nanoseconds puts them in nearly every value, so a small sample finds them.
constexpr int64_t kSampledFiles = 8;
constexpr int64_t kSampledRows = 64 << 10;

// The inner names of lists and maps differ between writers, so their parts go by position.
std::string PathOfChild(const std::string& path, const FileField& parent, const FileField& child) {
  const bool named = types::StorageOf(*parent.field->type()).id() == arrow::Type::STRUCT;
  return path + '\0' + (named ? child.field->name() : "");
}

bool HoldsInt96(const FileField& field) {
  return IsInt96(field) || std::ranges::any_of(field.children, HoldsInt96);
}

// Nanoseconds hold the values of a file whose writer had them, but maybe not those of the next.
bool NeedsSample(const FileSchema& schema, const FileField& field, bool many_files) {
  const auto needs = [&](const FileField& child) { return NeedsSample(schema, child, many_files); };
  if (!IsInt96(field)) return std::ranges::any_of(field.children, needs);
  return schema.details(field).unit_is_assumed ||
         (many_files && field.field->type()->Equals(arrow::timestamp(arrow::TimeUnit::NANO)));
}

// What the sampled values of each path rule out.
struct Int96Sample {
  std::set<std::string> too_fine;  // For microseconds.
  std::set<std::string> too_far;   // For nanoseconds.

  void Add(const FileField& field, const std::string& path, const arrow::ArrayData& values) {
    if (IsInt96(field) && HasInt96BelowMicroseconds(values)) too_fine.insert(path);
    if (IsInt96(field) && HasInt96BeyondNanoseconds(values)) too_far.insert(path);
    for (size_t i = 0; i < std::min(field.children.size(), values.child_data.size()); ++i) {
      Add(field.children[i], PathOfChild(path, field, field.children[i]), *values.child_data[i]);
    }
  }

  Status Read(io::InputFile& file, int64_t rows) {
    ARROW_ASSIGN_OR_RAISE(const auto footer, ReadFooter(file));

    for (int group = 0; group < std::ssize(footer->row_groups()) && rows > 0; ++group) {
      const int64_t here = std::min(rows, footer->row_groups()[group].num_rows);
      rows -= here;
      RowGroupInput input(file, *footer, group, Reach::kAll);
      for (const FileField& field : footer->schema().fields()) {
        if (here == 0) break;
        ARROW_RETURN_NOT_OK(ReadField(input, field, field.field->name(), here));
      }
    }
    return Status::OK();
  }

  Status ReadField(RowGroupInput& input, const FileField& field, const std::string& path,
                   int64_t rows) {
    if (!HoldsInt96(field)) return Status::OK();
    if (types::StorageOf(*field.field->type()).id() == arrow::Type::STRUCT) {
      for (const FileField& child : field.children) {
        ARROW_RETURN_NOT_OK(ReadField(input, child, PathOfChild(path, field, child), rows));
      }
      return Status::OK();
    }
    constexpr int64_t kSampleBytes = 16 << 20;
    ARROW_ASSIGN_OR_RAISE(const auto reader, input.MakeDecoder(field));
    ARROW_ASSIGN_OR_RAISE(const int64_t row_bytes, reader->BytesPerRow());
    rows = std::clamp<int64_t>(kSampleBytes / std::max<int64_t>(row_bytes, 1), 1, rows);
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr values, reader->Read({0, rows}, Form::kPlain));
    Add(field, path, *values);
    return Status::OK();
  }
};

Result<std::map<std::string, arrow::TimeUnit::type>> SampleUnits(
    std::span<const io::FileIdentity> files, Operation& operation) {
  const int64_t count = std::min(std::ssize(files), kSampledFiles);
  std::vector<Int96Sample> samples(count);
  ARROW_RETURN_NOT_OK(operation.ParallelFor(runtime::Pool::kIo, count, 0, [&](int64_t i) {
    io::InputFile file(files[i * (std::ssize(files) - 1) / std::max<int64_t>(count - 1, 1)],
                       operation);
    // A bad file is an error for the query that needs it.
    const Status read =
        CatchExceptions([&] { return samples[i].Read(file, kSampledRows / count); });
    return read.IsCancelled() ? read : Status::OK();
  }));
  std::map<std::string, arrow::TimeUnit::type> units;
  for (const Int96Sample& sample : samples) {
    for (const std::string& path : sample.too_fine) units.emplace(path, arrow::TimeUnit::NANO);
    for (const std::string& path : sample.too_far) units[path] = arrow::TimeUnit::MICRO;
  }
  return units;
}

// `first` has the first type that was met for each variant.
void CompareVariants(const FileField& field, const std::string& path,
                     std::map<std::string, TypePtr>& first, std::set<std::string>& differing) {
  const TypePtr& type = field.field->type();
  if (format::IsVariant(*type)) {
    const TypePtr& other = first.emplace(path, type).first->second;
    if (format::DifferInShredding(*type, *other)) differing.insert(path);
    return;
  }
  for (const FileField& child : field.children) {
    if (!child.is_leaf()) CompareVariants(child, PathOfChild(path, field, child), first, differing);
  }
}

}  // namespace

Result<SchemaReading> SchemaReading::Of(
    std::span<const io::FileIdentity> files,
    std::span<const std::shared_ptr<const format::FileSchema>> schemas, Operation& operation) {
  SchemaReading reading;
  bool needs_sample = false;
  std::map<std::string, TypePtr> variants;
  for (size_t i = 0; i < schemas.size(); ++i) {
    if (i > 0 && schemas[i] == schemas[i - 1]) continue;
    for (const FileField& field : schemas[i]->fields()) {
      needs_sample |=
          NeedsSample(static_cast<const FileSchema&>(*schemas[i]), field, files.size() > 1);
      if (field.is_leaf() || schemas.size() == 1) continue;
      CompareVariants(field, field.field->name(), variants, reading.unshredded_);
    }
  }
  if (needs_sample) {
    ARROW_ASSIGN_OR_RAISE(reading.units_, SampleUnits(files, operation));
  }
  return reading;
}

TypePtr SchemaReading::TypeOf(const FileField& field, const std::string& path) const {
  if (IsInt96(field) && units_.contains(path)) return arrow::timestamp(units_.at(path));
  if (unshredded_.contains(path) && format::IsVariant(*field.field->type()))
    return format::WholeVariantType();
  return WithChildTypes(field, [&](const FileField& child) {
    return TypeOf(child, PathOfChild(path, field, child));
  });
}

std::shared_ptr<arrow::Schema> SchemaReading::ToArrow(const format::FileSchema& schema) const {
  auto stored = schema.ToArrow();
  if (units_.empty() && unshredded_.empty()) return stored;
  arrow::FieldVector fields;
  for (const FileField& field : schema.fields()) {
    fields.push_back(field.field->WithType(TypeOf(field, field.field->name())));
  }
  return arrow::schema(std::move(fields), stored->metadata());
}

}  // namespace skipstone::parquet
