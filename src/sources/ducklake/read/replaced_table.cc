#include "sources/ducklake/read/replaced_table.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "format/memory/memory.h"
#include "sources/ducklake/read/file_list.h"
#include "table/field_match.h"
#include "table/opened_file.h"
#include "types/cast.h"
#include "types/widen.h"

namespace skipstone::ducklake {
namespace {

// Or -1.
int IndexOfNamesake(const table::TableSchema& table, const table::Column& wanted) {
  const auto found = std::ranges::find_if(table.columns(), [&](const table::Column& column) {
    return SameIgnoringCase(column.field->name(), wanted.field->name());
  });
  return found == table.columns().end() ? -1 : static_cast<int>(found - table.columns().begin());
}

// The child of `then` that stands for child `index` of `now`, or -1.
int IndexOfChild(const table::Column& then, const table::Column& now, int index) {
  if (now.field->type()->id() != arrow::Type::STRUCT) return index;
  return static_cast<const arrow::StructType&>(*then.field->type())
      .GetFieldIndex(now.children[index].field->name());
}

// Whether each value either stays what it is or fails to be read.
bool KeepsValues(const table::Column& then, const table::Column& now) {
  const arrow::DataType& from = *then.field->type();
  const arrow::DataType& to = *now.field->type();
  if (then.children.empty() && now.children.empty()) {
    const auto is_exact = [](const arrow::DataType& type) {
      return arrow::is_integer(type.id()) || arrow::is_decimal(type.id());
    };
    return from.Equals(to) || types::CanWiden(from, to) || (is_exact(from) && is_exact(to));
  }
  if (from.id() != to.id()) return false;
  for (int i = 0; i < std::ssize(now.children); ++i) {
    const int child = IndexOfChild(then, now, i);
    if (child >= 0 && !KeepsValues(then.children[child], now.children[i])) return false;
  }
  return true;
}

Result<std::shared_ptr<arrow::Array>> InTypeOf(const table::Column& column,
                                               const ArrayPtr& values) {
  const auto policy =
      column.children.empty() ? types::CastPolicy::kPromote : types::CastPolicy::kExact;
  auto cast = types::Cast(values, column.field->type(), policy).Map(arrow::MakeArray);
  if (cast.ok() || cast.status().IsOutOfMemory()) return cast;
  return Error(ErrorKind::kSchema, "column \"", column.field->name(),
               "\" of the table that was replaced does not fit ", *column.field->type(), ": ",
               cast.status().message());
}

table::MappedField MapStored(const table::FieldMatch& then, const table::Column& now) {
  table::MappedField mapped = {then.stored->field->name(), now.field_id};
  for (int i = 0; i < std::ssize(now.children) && !then.children.empty(); ++i) {
    const int child = IndexOfChild(*then.column, now, i);
    if (child < 0 || then.children[child].stored == nullptr) continue;
    mapped.children.push_back(MapStored(then.children[child], now.children[i]));
  }
  return mapped;
}

Status MoveInlined(const table::TableSchema& replaced, const std::vector<table::Column>& columns,
                   const arrow::RecordBatch& rows, table::DataFile& file) {
  arrow::FieldVector fields;
  arrow::ArrayVector arrays;
  for (const table::Column& column : columns) {
    const int index = column.refusal.empty() ? IndexOfNamesake(replaced, column) : -1;
    fields.push_back(column.field);
    ARROW_ASSIGN_OR_RAISE(arrays.emplace_back(),
                          index < 0 ? arrow::MakeArrayOfNull(column.field->type(), rows.num_rows())
                                    : InTypeOf(column, rows.column_data(index)));
  }
  for (auto meta = static_cast<int>(replaced.columns().size()); meta < rows.num_columns(); ++meta) {
    fields.push_back(rows.schema()->field(meta));
    arrays.push_back(rows.column(meta));
  }
  file.format = InlinedFormat(arrow::RecordBatch::Make(arrow::schema(std::move(fields)),
                                                       rows.num_rows(), std::move(arrays)));
  return Status::OK();
}

}  // namespace

void RefuseMisfits(const table::TableSchema& replaced, int64_t snapshot,
                   std::vector<table::Column>& columns) {
  for (table::Column& column : columns) {
    const int index = IndexOfNamesake(replaced, column);
    if (index < 0 || !column.refusal.empty()) continue;
    const table::Column& then = replaced.columns()[index];
    column.refusal = then.refusal;
    if (!then.refusal.empty() || KeepsValues(then, column)) continue;
    column.refusal =
        Concat("the column ", column.field->name(), " is ", *column.field->type(), ", and was ",
               *then.field->type(), " in the table of that name up to ", "snapshot ", snapshot,
               "; leave the column out, or start the changes at ", snapshot + 1,
               " with a new copy of the table");
  }
}

Status MoveToColumns(const table::TableSchema& replaced, const std::vector<table::Column>& columns,
                     table::DataFile& file, Operation& operation) {
  if (const auto rows = memory::RowsOf(*file.format))
    return MoveInlined(replaced, columns, *rows, file);
  ARROW_ASSIGN_OR_RAISE(const auto reader, OpenReader(file, operation));
  auto mapping = std::make_shared<std::vector<table::MappedField>>();
  std::vector<table::GivenColumn> constants;
  for (int i = 0; i < std::ssize(columns); ++i) {
    const table::Column& column = columns[i];
    if (!column.refusal.empty()) continue;
    const int index = IndexOfNamesake(replaced, column);
    const auto given = std::ranges::find(file.constants, index, &table::GivenColumn::column);
    ArrayPtr value;
    if (index < 0) {
      ARROW_ASSIGN_OR_RAISE(value, types::MakeNulls(column.field->type(), 1));
    } else if (given != file.constants.end()) {
      value = given->values->data();
    } else {
      ARROW_ASSIGN_OR_RAISE(
          const table::FieldMatch match,
          InFile(file.identity.path, table::MatchColumn(replaced, index, file, *reader->schema())));
      if (match.stored != nullptr) {
        mapping->push_back(MapStored(match, column));
        continue;
      }
      ARROW_ASSIGN_OR_RAISE(value, table::AbsentValue(*match.column));
    }
    ARROW_ASSIGN_OR_RAISE(auto constant, InTypeOf(column, value));
    constants.push_back({i, std::move(constant)});
  }
  file.mapping = std::move(mapping);
  file.constants = std::move(constants);
  return Status::OK();
}

}  // namespace skipstone::ducklake
