#include "format/parquet/hybrid_calendar.h"

#include <arrow/array/data.h>
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/metadata.h>
#include <parquet/schema.h>

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "format/parquet/int96.h"
#include "format/parquet/trusted_statistics.h"
#include "types/cell_reader.h"
#include "types/value_type.h"

namespace skipstone::parquet {
namespace {

constexpr std::string_view kSparkVersionKey = "org.apache.spark.version";
constexpr std::string_view kLegacyIntegersKey = "org.apache.spark.legacyDateTime";
constexpr std::string_view kLegacyInt96Key = "org.apache.spark.legacyINT96";

constexpr int64_t kFirstGregorianDay = -141'427;  // 1582-10-15
// Until 1900, Spark's two calendars also disagree on the offsets of time zones.
constexpr int64_t kFirstDayOf1900 = -25'567;

bool IsShiftedUntil1900(const FileSchema& schema, const FileField& leaf) {
  return schema.calendar().is_local &&
         types::ValueTypeOf(*leaf.field->type()).kind != types::ValueKind::kDate;
}

bool MayHoldJulian(const FileSchema& schema, const FileField& field) {
  if (field.is_leaf()) return LeastGregorian(schema, field).has_value();
  return std::ranges::any_of(field.children,
                             [&](const FileField& child) { return MayHoldJulian(schema, child); });
}

bool HasValueBelow(const arrow::ArrayData& values, bool is_int96, types::Int128 least) {
  const types::CellReader cells(values);
  for (int64_t row = 0; row < values.length; ++row) {
    if (cells.IsNull(row)) continue;
    if ((is_int96 ? Int96Nanoseconds(cells.Bytes(row).data()) : cells.Key(row)) < least)
      return true;
  }
  return false;
}

class GregorianReader final : public ColumnReader {
 public:
  GregorianReader(std::unique_ptr<ColumnReader> stored, const FileSchema& schema,
                  const FileField& field)
      : stored_(std::move(stored)), schema_(schema), field_(field) {}

  Status Expect(const Rows& rows) override { return stored_->Expect(rows); }
  Result<int64_t> BytesPerRow() override { return stored_->BytesPerRow(); }

  Result<ArrayPtr> Read(const Rows& rows, Form /*form*/) override {
    ARROW_ASSIGN_OR_RAISE(ArrayPtr values, stored_->Read(rows, Form::kPlain));
    ARROW_RETURN_NOT_OK(Check(field_, values));
    return values;
  }

 private:
  Status Check(const FileField& field, const ArrayPtr& values) const {
    if (field.is_leaf()) {
      const std::optional<types::Int128> least = LeastGregorian(schema_, field);
      if (!least || !HasValueBelow(*values, IsInt96(field), *least)) return Status::OK();
      return Error(
          ErrorKind::kSchema, "column \"",
          schema_.descriptor(field.first_leaf).path()->ToDotString(), "\" has a value before ",
          IsShiftedUntil1900(schema_, field) ? "1900" : "1582-10-15",
          " in Spark's legacy Julian calendar, which would read as another time; leave the "
          "column out, or rewrite the file in Spark with spark.sql.parquet.",
          IsInt96(field) ? "int96" : "datetime", "RebaseModeInWrite=CORRECTED");
    }
    const ArrayPtr storage = types::WithType(values, types::WithoutExtension(values->type));
    if (storage->type->id() != arrow::Type::STRUCT) {
      return Check(field.children[0], storage->child_data[0]);
    }
    for (int i = 0; i < std::ssize(field.children); ++i) {
      if (!MayHoldJulian(schema_, field.children[i])) continue;
      ARROW_ASSIGN_OR_RAISE(const ArrayPtr child, types::StructField(storage, i));
      ARROW_RETURN_NOT_OK(Check(field.children[i], child));
    }
    return Status::OK();
  }

  std::unique_ptr<ColumnReader> stored_;
  const FileSchema& schema_;
  const FileField& field_;
};

}  // namespace

HybridCalendar HybridCalendarOf(const ::parquet::FileMetaData& metadata) {
  const auto& keys = metadata.key_value_metadata();
  if (!keys) return {};
  const std::string version = keys->Get(kSparkVersionKey).ValueOr("");
  // Early releases gave no version. Their parquet-mr is older than that of any Spark 3.
  const bool is_early = version.empty() &&
                        keys->Contains("org.apache.spark.sql.parquet.row.metadata") &&
                        metadata.writer_version().VersionLt({"parquet-mr", 1, 10, 1});
  const auto is_before = [&](int major, int minor) {
    const ::parquet::ApplicationVersion spark("spark version " + version);
    return is_early || (!version.empty() && spark.VersionLt({"spark", major, minor, 0}));
  };
  constexpr auto kUtcNames =
      std::to_array<std::string_view>({"UTC", "Etc/UTC", "GMT", "Etc/GMT", "Z", "+00:00"});
  const std::string zone = keys->Get("org.apache.spark.timeZone").ValueOr("UTC");
  return {.in_integers = is_before(3, 0) || keys->Contains(kLegacyIntegersKey),
          .in_int96 = is_before(3, 1) || keys->Contains(kLegacyInt96Key),
          .is_local = std::ranges::count(kUtcNames, zone) == 0};
}

std::shared_ptr<const arrow::KeyValueMetadata> WithoutCalendarKeys(
    const arrow::KeyValueMetadata& keys) {
  auto kept = std::make_shared<arrow::KeyValueMetadata>();
  for (int64_t i = 0; i < keys.size(); ++i) {
    const std::string& key = keys.key(i);
    if (key == kSparkVersionKey || key == kLegacyIntegersKey || key == kLegacyInt96Key) continue;
    kept->Append(key, keys.value(i));
  }
  return kept;
}

std::optional<types::Int128> LeastGregorian(const FileSchema& schema, const FileField& leaf) {
  const HybridCalendar& calendar = schema.calendar();
  if (!(IsInt96(leaf) ? calendar.in_int96 : calendar.in_integers)) return std::nullopt;
  const types::ValueType type = types::ValueTypeOf(*leaf.field->type());
  if (!types::IsInstant(type.kind)) return std::nullopt;
  // Spark's timestamps without a zone are always Gregorian.
  const ::parquet::LogicalType& logical = *schema.descriptor(leaf.first_leaf).logical_type();
  if (logical.is_timestamp() &&
      !static_cast<const ::parquet::TimestampLogicalType&>(logical).is_adjusted_to_utc()) {
    return std::nullopt;
  }
  const types::Int128 day = IsShiftedUntil1900(schema, leaf) ? kFirstDayOf1900 : kFirstGregorianDay;
  return day * types::kNanosPerDay / (IsInt96(leaf) ? 1 : type.tick_nanos);
}

Result<std::unique_ptr<ColumnReader>> RefuseJulianValues(std::unique_ptr<ColumnReader> reader,
                                                         const RowGroupInput& input,
                                                         const FileField& field) {
  const FileSchema& schema = input.footer.schema();
  if (!MayHoldJulian(schema, field)) return reader;
  // A min is evidence only if it is Gregorian.
  ARROW_ASSIGN_OR_RAISE(const prune::Evidence known,
                        RowGroupEvidence(input.footer, field, input.row_group, 1));
  if ((known.facts[0] & prune::Evidence::kHasMin) != 0) return reader;
  return std::make_unique<GregorianReader>(std::move(reader), schema, field);
}

}  // namespace skipstone::parquet
