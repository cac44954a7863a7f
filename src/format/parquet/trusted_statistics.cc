#include "format/parquet/trusted_statistics.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/float16.h>
#include <parquet/schema.h>

#include <cmath>

#include "base/bytes.h"
#include "format/parquet/hybrid_calendar.h"
#include "format/parquet/int96.h"

namespace skipstone::parquet {
namespace {

using Physical = ::parquet::Type;

bool IsNaN(const std::optional<types::ValueView>& value) {
  const double* const number = value ? std::get_if<double>(&*value) : nullptr;
  return number != nullptr && std::isnan(*number);
}

// A leaf below `field` that is reached through structs alone, and so has one value per row.
const FileField* FlatLeaf(const FileField& field) {
  if (field.is_leaf()) return field.end_leaf > field.first_leaf ? &field : nullptr;
  if (types::StorageOf(*field.field->type()).id() != arrow::Type::STRUCT) return nullptr;
  for (const FileField& child : field.children) {
    if (const FileField* leaf = FlatLeaf(child)) return leaf;
  }
  return nullptr;
}

// Arrow wrote an array of codes by a path of its own if its values were strings or binaries.
bool MayHaveBeenCodes(const FileSchema& schema, const FileField& leaf) {
  return schema.descriptor(leaf.first_leaf).physical_type() == Physical::BYTE_ARRAY &&
         (!schema.has_arrow_schema() || leaf.field->type()->id() == arrow::Type::DICTIONARY);
}

bool BothDiffer(const std::optional<std::string_view>& a,
                const std::optional<std::string_view>& b) {
  return a && b && *a != *b;
}

// The type of a column does not bound nanoseconds, but the way in which a file stores them does.
void BoundByInt64(prune::Evidence& evidence, int64_t zone) {
  const uint8_t facts = evidence.facts[zone];
  if ((facts & prune::Evidence::kNoOrdinary) != 0) return;
  if ((facts & prune::Evidence::kHasMin) == 0) evidence.SetMin(zone, types::Int128{INT64_MIN});
  if ((facts & prune::Evidence::kHasMax) == 0) evidence.SetMax(zone, types::Int128{INT64_MAX});
}

}  // namespace

StatisticsReader::StatisticsReader(const FileSchema& schema, const FileField& leaf)
    : domain_(types::DomainOf(*leaf.field->type())),
      order_(schema.order(leaf.first_leaf)),
      required_(schema.descriptor(leaf.first_leaf).max_definition_level() == 0),
      counts_nulls_(!schema.faults().dictionary_null_counts || !MayHaveBeenCodes(schema, leaf)),
      width_(PhysicalWidth(schema.descriptor(leaf.first_leaf))),
      value_bits_(types::StorageOf(*leaf.field->type()).bit_width()),
      form_(ChooseForm(schema, leaf)),
      least_gregorian_(LeastGregorian(schema, leaf)) {}

StatisticsReader::Form StatisticsReader::ChooseForm(const FileSchema& schema,
                                                    const FileField& leaf) const {
  const ::parquet::ColumnDescriptor& column = schema.descriptor(leaf.first_leaf);
  const Physical::type physical = column.physical_type();
  const arrow::Type::type type = types::StorageOf(*leaf.field->type()).id();
  const bool in_bytes =
      physical == Physical::BYTE_ARRAY || physical == Physical::FIXED_LEN_BYTE_ARRAY;

  if (schema.faults().dictionary_bounds && MayHaveBeenCodes(schema, leaf)) return Form::kUnusable;
  if (physical == Physical::INT96) {
    return order_ == ColumnOrder::kInt96Timestamp ? Form::kInt96 : Form::kUnusable;
  }
  if (domain_ == types::Domain::kFloat && order_ == ColumnOrder::kTotalFloat) return Form::kFloat;
  if (domain_ == types::Domain::kNone || column.sort_order() == ::parquet::SortOrder::UNKNOWN) {
    return Form::kUnusable;
  }
  // With no column order, the bounds are the deprecated ones, which compare as signed.
  const bool orders_as_signed =
      !in_bytes && !arrow::is_unsigned_integer(type) &&
      (column.sort_order() == ::parquet::SortOrder::SIGNED || physical == Physical::BOOLEAN);
  if (order_ != ColumnOrder::kTypeDefined && order_ != ColumnOrder::kAbsent) return Form::kUnusable;
  if (!orders_as_signed && (order_ == ColumnOrder::kAbsent || schema.faults().signed_order_only)) {
    return Form::kUnusable;
  }

  if (domain_ == types::Domain::kFloat) return Form::kFloat;
  if (domain_ == types::Domain::kBytes) return Form::kBytes;
  if (physical == Physical::BOOLEAN) return Form::kBoolean;
  if (in_bytes) {
    return arrow::is_decimal(type) && !schema.faults().signed_byte_decimals ? Form::kBigEndian
                                                                            : Form::kUnusable;
  }
  if (orders_as_signed) return Form::kSigned;
  return arrow::is_unsigned_integer(type) ? Form::kUnsigned : Form::kUnusable;
}

// Unset if `bound` cannot be a value of the column.
std::optional<types::ValueView> StatisticsReader::Decode(std::string_view bound) const {
  if (form_ == Form::kBytes) return bound;  // It may have been shortened.
  if (width_ != 0 && bound.size() != width_) return std::nullopt;
  switch (form_) {
    case Form::kBoolean:
      if (Load<uint8_t>(bound.data()) > 1) return std::nullopt;
      return types::Int128{bound[0]};
    case Form::kSigned: {
      const types::Int128 value =
          width_ == 4 ? Load<int32_t>(bound.data()) : Load<int64_t>(bound.data());
      // A narrow type wraps what lies outside it, and the bounds would no longer hold.
      if (value_bits_ < 32 && (value + (1 << (value_bits_ - 1))) >> value_bits_ != 0)
        return std::nullopt;
      return value;
    }
    case Form::kUnsigned: {
      const types::Int128 value =
          width_ == 4 ? Load<uint32_t>(bound.data()) : Load<uint64_t>(bound.data());
      if (value >> value_bits_ != 0) return std::nullopt;
      return value;
    }
    case Form::kBigEndian: {
      if (bound.empty() || bound.size() > sizeof(types::Int128)) return std::nullopt;
      types::Int128 value = Load<uint8_t>(bound.data()) >= 0x80 ? -1 : 0;
      for (const char byte : bound) value = (value * 256) + static_cast<uint8_t>(byte);
      return value;
    }
    case Form::kInt96:
      return Int96Nanoseconds(bound.data());
    case Form::kFloat:
      if (width_ == 2)
        return arrow::util::Float16::FromBits(Load<uint16_t>(bound.data())).ToDouble();
      return width_ == 4 ? double{Load<float>(bound.data())} : Load<double>(bound.data());
    default:
      return std::nullopt;
  }
}

void StatisticsReader::Read(const RawStatistics& statistics, int64_t rows, int64_t zone,
                            prune::Evidence& out) const {
  const uint8_t from_schema = required_ ? prune::Evidence::kNoNulls : 0;
  out.facts[zone] = from_schema;

  const int64_t nulls = counts_nulls_ ? statistics.null_count.value_or(0) : 0;
  const bool counts_nans = domain_ == types::Domain::kFloat && statistics.nan_count;
  const int64_t nans = counts_nans ? *statistics.nan_count : 0;
  if (nulls < 0 || nulls > (required_ ? 0 : rows) || nans < 0 || nans > rows - nulls) return;

  std::optional<types::ValueView> min;
  std::optional<types::ValueView> max;
  if (form_ != Form::kUnusable) {
    const bool deprecated = order_ == ColumnOrder::kAbsent;
    const auto& stored_min = deprecated ? statistics.deprecated_min : statistics.min;
    const auto& stored_max = deprecated ? statistics.deprecated_max : statistics.max;
    // A writer that gives both pairs of bounds gives them alike.
    if (BothDiffer(statistics.min, statistics.deprecated_min) ||
        BothDiffer(statistics.max, statistics.deprecated_max)) {
      return;
    }
    if (stored_min) min = Decode(*stored_min);
    if (stored_max) max = Decode(*stored_max);
    if (min.has_value() != stored_min.has_value() || max.has_value() != stored_max.has_value()) {
      return;
    }
    // A writer that let NaN into one bound cannot be trusted with the other.
    if (IsNaN(min) || IsNaN(max)) {
      if (counts_nans && nans == 0) return;
      min = max = std::nullopt;
    }
    if (min && max && *min > *max) return;
    // A shortened max lies above every value. One that equals the min was not rounded up.
    if (statistics.max_is_exact == false && form_ == Form::kBytes && min == max) max.reset();
  }

  uint8_t facts = from_schema;
  if (counts_nulls_ && statistics.null_count == 0) facts |= prune::Evidence::kNoNulls;
  if (counts_nans && nans == 0) facts |= prune::Evidence::kNoNaNs;
  if (nulls + nans == rows) {
    if (min || max) return;
    facts |= nans == 0 ? prune::Evidence::kAllNull : prune::Evidence::kNoOrdinary;
  }
  if (least_gregorian_ && min < types::ValueView(*least_gregorian_)) min.reset();
  if (least_gregorian_ && max < types::ValueView(*least_gregorian_)) max.reset();
  out.facts[zone] = facts;
  if (min) out.SetMin(zone, *min);
  if (max) out.SetMax(zone, *max);
  if (min && max && statistics.min_is_exact == true && statistics.max_is_exact == true &&
      form_ != Form::kInt96) {
    out.facts[zone] |= prune::Evidence::kExactBounds;
  }
}

Result<prune::Evidence> RowGroupEvidence(const Footer& footer, const FileField& field,
                                         int first_group, int num_groups) {
  const FileField* const leaf = FlatLeaf(field);
  if (leaf == nullptr) return prune::Evidence(types::Domain::kNone, num_groups);
  const StatisticsReader reader(footer.schema(), *leaf);
  prune::Evidence evidence(reader.domain(), num_groups);
  const types::ValueType type = types::ValueTypeOf(*leaf->field->type());
  const bool is_int64_nanoseconds =
      types::IsInstant(type.kind) && type.tick_nanos == 1 && !IsInt96(*leaf);
  for (int zone = 0; zone < num_groups; ++zone) {
    ARROW_ASSIGN_OR_RAISE(const ColumnChunk chunk,
                          footer.Chunk(first_group + zone, leaf->first_leaf));
    const int64_t rows = footer.row_groups()[first_group + zone].num_rows;
    if (chunk.num_values == rows) reader.Read(chunk.statistics, rows, zone, evidence);
    if (is_int64_nanoseconds) BoundByInt64(evidence, zone);
  }
  if (leaf == &field) return evidence;

  // A leaf is null wherever its struct is, and in other rows too.
  prune::Evidence of_struct(types::Domain::kNone, num_groups);
  for (int zone = 0; zone < num_groups; ++zone) {
    of_struct.facts[zone] = evidence.facts[zone] & prune::Evidence::kNoNulls;
  }
  return of_struct;
}

}  // namespace skipstone::parquet
