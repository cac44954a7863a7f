#include "sources/ducklake/write/fit.h"

#include <arrow/array/array_nested.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/compute/exec.h>
#include <arrow/extension_type.h>
#include <arrow/record_batch.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/byte_size.h>
#include <arrow/util/key_value_metadata.h>
#include <arrow/util/string.h>
#include <arrow/util/utf8.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "expr/functions/arrow_kernel.h"
#include "sources/ducklake/catalog/columns.h"
#include "sources/ducklake/catalog/commit.h"
#include "sources/ducklake/write/defaults.h"
#include "sources/ducklake/write/fit_values.h"
#include "types/cast.h"
#include "types/cell_reader.h"
#include "types/fixed_lists.h"
#include "types/plain_bytes.h"
#include "types/widen.h"

namespace skipstone::ducklake {
namespace {

using arrow::Type;

// How a value may differ from what is stored.
enum class Leeway : uint8_t {
  kNone,
  kRounding,  // A double rounds to a float, as a literal does.
  kLiteral,
};

// Marks a column whose doubles come from a language that has no narrower float.
constexpr std::string_view kUntypedFloats = "skipstone.untyped_floats";

Status Named(std::string_view kind, const std::string& name, const Status& status) {
  if (status.ok() || status.IsOutOfMemory()) return status;
  return Misfit(kind, " \"", name, "\": ", status.message());
}

Status CheckDistinct(const arrow::FieldVector& fields) {
  std::set<std::string> seen;
  for (const auto& field : fields) {
    if (!seen.insert(arrow::internal::AsciiToLower(field->name())).second) {
      return Misfit("the name \"", field->name(), "\" is used twice, if case is ignored");
    }
  }
  return Status::OK();
}

Result<TypePtr> LakeType(const TypePtr& type);

Result<TypePtr> NestedLakeType(const arrow::DataType& type) {
  const bool is_map = type.id() == Type::MAP;
  arrow::FieldVector fields = is_map ? type.field(0)->type()->fields() : type.fields();
  for (auto& field : fields) {
    ARROW_ASSIGN_OR_RAISE(auto inner, LakeType(field->type()));
    field = arrow::field(field->name(), std::move(inner));
  }
  if (is_map) return arrow::map(fields[0]->type(), fields[1]->WithName("value"));
  if (const int32_t size = types::FixedSizeOf(type); size > 0 && size <= kMostListSize) {
    return arrow::fixed_size_list(fields[0]->WithName("element"), size);
  }
  if (type.id() != Type::STRUCT) return arrow::list(fields[0]->WithName("element"));
  for (const auto& field : fields) ARROW_RETURN_NOT_OK(CheckColumnName(field->name()));
  ARROW_RETURN_NOT_OK(CheckDistinct(fields));
  return arrow::struct_(fields);
}

Result<TypePtr> LakeType(const TypePtr& type) {
  if (type->id() == Type::DICTIONARY) {
    return LakeType(static_cast<const arrow::DictionaryType&>(*type).value_type());
  }
  if (type->id() == Type::RUN_END_ENCODED) return LakeType(type->field(1)->type());
  if (type->id() == Type::EXTENSION) {
    const std::string name = static_cast<const arrow::ExtensionType&>(*type).extension_name();
    if (name == "arrow.json") return CatalogType("json");
    return name == "arrow.uuid" ? CatalogType("uuid") : LakeType(types::WithoutExtension(type));
  }
  if (type->num_fields() > 0 &&
      (types::IsList(*type) || type->id() == Type::MAP || type->id() == Type::STRUCT)) {
    return NestedLakeType(*type);
  }
  TypePtr stored;
  switch (types::ValueTypeOf(*type).kind) {
    case types::ValueKind::kString:
      return arrow::utf8();
    case types::ValueKind::kBlob:
      return arrow::binary();
    case types::ValueKind::kFloat:
      return arrow::float32();
    case types::ValueKind::kDate:
      return arrow::date32();
    case types::ValueKind::kTime:
      return CatalogType("time");
    case types::ValueKind::kTimestampTz:
      return CatalogType("timestamptz");
    case types::ValueKind::kNull:
      return Misfit("it holds only nulls, and has no type; cast it to one");
    case types::ValueKind::kOther:
    case types::ValueKind::kDuration:
      break;
    default:
      if (!arrow::is_decimal(type->id())) return type;
      const auto& decimal = static_cast<const arrow::DecimalType&>(*type);
      if (decimal.precision() > arrow::Decimal128Type::kMaxPrecision) {
        return Misfit("the type ", *type,
                      " cannot be stored in a lake, whose decimals have at most 38 digits");
      }
      stored = CatalogType(Concat("decimal(", decimal.precision(), ",", decimal.scale(), ")"));
  }
  if (stored) return stored;
  return Misfit("the type ", *type, " cannot be stored in a lake; cast it to another");
}

Result<ArrayPtr> Fit(ArrayPtr values, const table::Column& column, Leeway leeway);

// For a struct, or the entries of a map, whose fields go by position.
Result<ArrayPtr> FitFields(const ArrayPtr& values, const table::Column& column, const TypePtr& type,
                           Leeway leeway) {
  const arrow::FieldVector& given = values->type->fields();
  const bool by_name = column.field->type()->id() == Type::STRUCT;
  ARROW_RETURN_NOT_OK(CheckDistinct(given));
  ArrayPtr result = types::WithType(values, type);
  result->child_data.assign(column.children.size(), nullptr);
  // The result starts at the input's first row, so that no cast sees a row outside the slice.
  result->offset = 0;
  result->buffers[0] = nullptr;
  if (values->GetNullCount() > 0) {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr valid, expr::CallArrow("is_valid", values));
    ARROW_ASSIGN_OR_RAISE(const auto bits, arrow::Concatenate({arrow::MakeArray(valid)}));
    result->buffers[0] = bits->data()->buffers[1];
  }
  for (int i = 0; i < std::ssize(given); ++i) {
    const auto child = !by_name
                           ? column.children.begin() + i
                           : std::ranges::find_if(column.children, [&](const table::Column& each) {
                               return SameIgnoringCase(each.field->name(), given[i]->name());
                             });
    if (child == column.children.end()) {
      return Misfit("the table's struct has no field \"", given[i]->name(), "\"");
    }
    ARROW_ASSIGN_OR_RAISE(ArrayPtr field, types::StructField(values, i));
    auto fitted = Fit(std::move(field), *child, leeway);
    ARROW_RETURN_NOT_OK(Named("field", child->field->name(), fitted.status()));
    result->child_data[child - column.children.begin()] = *std::move(fitted);
  }
  for (int i = 0; i < type->num_fields(); ++i) {
    if (result->child_data[i]) continue;
    ARROW_ASSIGN_OR_RAISE(result->child_data[i],
                          types::MakeNulls(type->field(i)->type(), values->length));
  }
  return result;
}

Status CheckKeys(const arrow::ArrayData& keys, std::span<const int32_t> offsets) {
  if (keys.GetNullCount() > 0) return Misfit("a map has a null key");
  const types::Domain domain = types::DomainOf(*keys.type);
  if (domain == types::Domain::kNone) return Status::OK();
  const types::CellReader cells(keys);
  std::vector<types::ValueView> seen;
  for (size_t row = 0; row + 1 < offsets.size(); ++row) {
    seen.clear();
    for (int64_t key = offsets[row]; key < offsets[row + 1]; ++key) {
      seen.push_back(domain == types::Domain::kBytes ? types::ValueView(cells.Bytes(key))
                                                     : cells.Key(key));
    }
    std::ranges::sort(seen);
    if (std::ranges::adjacent_find(seen) != seen.end()) return Misfit("a map has a key twice");
  }
  return Status::OK();
}

// Any kind of list, or a map.
Result<ArrayPtr> FitList(ArrayPtr values, const table::Column& column, Leeway leeway) {
  const TypePtr& type = column.field->type();
  const bool is_map = type->id() == Type::MAP;
  ARROW_RETURN_NOT_OK(types::CheckListSizes(*values, *type));
  if (is_map) values = types::WithType(values, arrow::list(values->type->field(0)));
  ARROW_ASSIGN_OR_RAISE(ArrayPtr elements, expr::CallArrow("list_flatten", values));
  if (elements->length > INT32_MAX) return Misfit("its lists are too long");
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr lengths, expr::CallArrow("list_value_length", values));
  const types::CellReader cells(*lengths);
  std::vector<int32_t> offsets(values->length + 1);
  std::vector<uint8_t> valid(arrow::bit_util::BytesForBits(values->length));
  for (int64_t row = 0; row < values->length; ++row) {
    const bool is_null = cells.IsNull(row);
    arrow::bit_util::SetBitTo(valid.data(), row, !is_null);
    offsets[row + 1] = offsets[row] + (is_null ? 0 : static_cast<int32_t>(cells.Key(row)));
  }
  ARROW_ASSIGN_OR_RAISE(elements, is_map
                                      ? FitFields(elements, column, type->field(0)->type(), leeway)
                                      : Fit(elements, column.children[0], leeway));
  if (is_map) ARROW_RETURN_NOT_OK(CheckKeys(*elements->child_data[0], offsets));
  const auto lists = arrow::ArrayData::Make(
      types::FixedSizeOf(*type) < 0 ? type : arrow::list(type->field(0)), values->length,
      {arrow::Buffer::FromVector(std::move(valid)), arrow::Buffer::FromVector(std::move(offsets))},
      {std::move(elements)});
  return types::CastExactly(lists, type);
}

Result<ArrayPtr> Fit(ArrayPtr values, const table::Column& column, Leeway leeway) {
  const TypePtr& type = column.field->type();
  if (!column.children.empty())
    values = types::WithType(values, types::WithoutExtension(values->type));
  if (values->type->id() == Type::RUN_END_ENCODED) {
    ARROW_ASSIGN_OR_RAISE(values, expr::CallArrow("run_end_decode", values));
    return Fit(std::move(values), column, leeway);
  }
  if (values->type->id() == Type::DICTIONARY) {
    const auto& encoded = static_cast<const arrow::DictionaryType&>(*values->type);
    const ArrayPtr codes = types::WithType(values, encoded.index_type());
    codes->dictionary = nullptr;
    ArrayPtr entries = values->dictionary;
    if (arrow::is_binary_view_like(entries->type->id())) {  // Arrow cannot take from views.
      ARROW_ASSIGN_OR_RAISE(entries, Fit(entries, column, leeway));
    }
    ARROW_ASSIGN_OR_RAISE(const auto plain, arrow::compute::CallFunction("take", {entries, codes}));
    return Fit(plain.array(), column, leeway);
  }
  if (values->type->id() == Type::NA || values->GetNullCount() == values->length) {
    return types::MakeNulls(type, values->length);
  }
  if (column.children.empty()) {
    const bool narrows = values->type->id() == Type::DOUBLE && type->id() == Type::FLOAT;
    // Text is how JSON and most programs give a date or a time.
    const bool spells_time = arrow::is_temporal(type->id()) &&
                             types::ValueTypeOf(*values->type).kind == types::ValueKind::kString;
    const bool assigns =
        leeway == Leeway::kLiteral || spells_time || (leeway == Leeway::kRounding && narrows);
    ARROW_ASSIGN_OR_RAISE(
        values, types::Cast(values, type,
                            assigns ? types::CastPolicy::kAssign : types::CastPolicy::kStore));
    ARROW_RETURN_NOT_OK(CheckJson(*values));
    return values;
  }
  if (types::IsList(*type) ? !types::IsList(*values->type) : values->type->id() != type->id()) {
    return Misfit("it is ", *values->type, ", and the table has ", *type);
  }
  return type->id() == Type::STRUCT ? FitFields(values, column, type, leeway)
                                    : FitList(std::move(values), column, leeway);
}

Result<ArrayPtr> FitColumn(const ArrayPtr& values, const table::Column& column, Leeway leeway) {
  auto fitted = Fit(values, column, leeway);
  ARROW_RETURN_NOT_OK(Named("column", column.field->name(), fitted.status()));
  return fitted;
}

}  // namespace

Status CheckColumnName(const std::string& name) {
  arrow::util::InitializeUTF8();
  if (name.empty() || name.find('\0') != std::string::npos || !arrow::util::ValidateUTF8(name) ||
      name.starts_with("_ducklake_internal_")) {
    return Misfit(QuoteExcerpt(name, '"'), " cannot be the name of a column or field in a lake");
  }
  return Status::OK();
}

Result<table::Column> LakeColumn(const arrow::Field& field) {
  ARROW_RETURN_NOT_OK(CheckColumnName(field.name()));
  auto type = LakeType(field.type());
  ARROW_RETURN_NOT_OK(Named("column", field.name(), type.status()));
  return table::Column::FromField(arrow::field(field.name(), *std::move(type)));
}

Status CheckWritable(const TableDefinition& table) {
  for (const table::Column& column : table.columns) {
    std::vector<const table::Column*> leaves;
    CollectLeaves(column, leaves);
    for (const table::Column* leaf : leaves) {
      const std::string& type = table.rules.at(leaf->field_id).type;
      // libparquet cannot write an interval, and Arrow has no time with a zone.
      const arrow::DataType& held = *leaf->field->type();
      if (!column.refusal.empty() ||
          (types::DomainOf(held) == types::Domain::kNone && held.id() != Type::NA) ||
          SameIgnoringCase(type, "timetz")) {
        return Misfit("cannot write rows of ", table.entry.name(), ": the column \"",
                      column.field->name(), "\" holds the type ", type, ", which is not supported");
      }
    }
  }
  return Status::OK();
}

Result<ArrayPtr> FitLiteral(const std::shared_ptr<arrow::Array>& value,
                            const table::Column& column) {
  if (!value || value->length() != 1) {
    return Error(ErrorKind::kArgument, "give exactly one value for \"", column.field->name(), "\"");
  }
  return FitLiterals(value->data(), column);
}

Result<ArrayPtr> FitLiterals(const ArrayPtr& values, const table::Column& column) {
  return FitColumn(values, column, Leeway::kLiteral);
}

Status CheckNulls(const arrow::ArrayData& values, const ColumnRule& rule) {
  if (rule.nullable || values.GetNullCount() == 0) return Status::OK();
  return Misfit("column \"", rule.name, "\": it is NOT NULL, and would hold a null");
}

int64_t BytesOf(const arrow::ArrayDataVector& columns) {
  constexpr int64_t kPerArray = 512;
  int64_t bytes = 0;
  for (const ArrayPtr& column : columns) {
    if (!column) continue;
    const auto used = arrow::util::ReferencedBufferSize(*column);
    bytes += kPerArray + (used.ok() ? *used : arrow::util::TotalBufferSize(*column));
  }
  return bytes;
}

Result<BatchFitter> BatchFitter::Make(const TableDefinition& table, const arrow::Schema& input) {
  ARROW_RETURN_NOT_OK(CheckWritable(table));
  if (input.num_fields() == 0) return Misfit("the data has no columns");
  ARROW_RETURN_NOT_OK(CheckDistinct(input.fields()));
  BatchFitter fitter;
  fitter.table_ = &table;
  fitter.sources_.assign(table.columns.size(), -1);
  for (int i = 0; i < input.num_fields(); ++i) {
    const auto column = table.Get(input.field(i)->name());
    if (!column.ok()) {
      return column.status().WithMessage(column.status().message(),
                                         " (new_columns=\"add\" or --new-columns add adds it)");
    }
    fitter.sources_[*column - table.columns.data()] = i;
  }
  for (size_t i = 0; i < table.columns.size(); ++i) {
    const auto& text = table.rules.at(table.columns[i].field_id).default_text;
    if (text && !fitter.supplies(i)) fitter.default_bytes_ += std::ssize(*text);
    // A null that comes as a plain list, or not at all, grows to the size of a vector.
    const int64_t given =
        fitter.supplies(i) ? types::FixedListBytes(*input.field(fitter.sources_[i])->type()) : 0;
    fitter.default_bytes_ +=
        std::max<int64_t>(0, types::FixedListBytes(*table.columns[i].field->type()) - given);
  }
  fitter.started_ = MicrosNow();
  return fitter;
}

Status BatchFitter::Read(arrow::RecordBatchReader& input, Operation& operation,
                         const Sink& sink) const {
  constexpr int64_t kPieceRows = 64 << 10;
  const int64_t piece_bytes = std::min<int64_t>(16 << 20, operation.runtime().budget.limit() / 16);
  const std::shared_ptr<arrow::Schema> schema = input.schema();
  for (;;) {
    ARROW_ASSIGN_OR_RAISE(const auto batch, input.Next());
    if (!batch) return Status::OK();
    if (!batch->schema()->Equals(*schema)) return Misfit("the data's columns change midway");
    const int64_t rows = batch->num_rows();
    if (rows == 0) continue;
    int64_t step = kPieceRows;
    for (int64_t first = 0; first < rows; first += step) {
      ARROW_RETURN_NOT_OK(operation.Poll());
      const auto bytes_of = [&](int64_t count) {
        return types::PlainBytes(batch->column_data(), first, count) + (count * default_bytes_);
      };
      step = std::min({2 * step, kPieceRows, rows - first});
      while (step > 1 && bytes_of(step) > piece_bytes) step /= 2;
      arrow::ArrayDataVector columns(sources_.size());
      for (size_t i = 0; i < columns.size(); ++i) {
        if (!supplies(i)) continue;
        const table::Column& column = table_->columns[i];
        const auto& notes = schema->field(sources_[i])->metadata();
        const bool rounds = notes && notes->Contains(kUntypedFloats);
        ARROW_ASSIGN_OR_RAISE(columns[i],
                              FitColumn(batch->column_data(sources_[i])->Slice(first, step), column,
                                        rounds ? Leeway::kRounding : Leeway::kNone));
        ARROW_RETURN_NOT_OK(CheckNulls(*columns[i], table_->rules.at(column.field_id)));
      }
      ARROW_RETURN_NOT_OK(sink(columns));
    }
  }
}

Status BatchFitter::Complete(arrow::ArrayDataVector& columns) const {
  const int64_t rows =
      (*std::ranges::find_if(columns, [](const ArrayPtr& each) { return !!each; }))->length;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (supplies(i)) continue;
    const table::Column& column = table_->columns[i];
    const ColumnRule& rule = table_->rules.at(column.field_id);
    ARROW_ASSIGN_OR_RAISE(columns[i], ColumnDefaults(column, rule, rows, started_));
    ARROW_RETURN_NOT_OK(CheckNulls(*columns[i], rule));
  }
  return Status::OK();
}

}  // namespace skipstone::ducklake
