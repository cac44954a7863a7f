#include "sources/ducklake/read/replaced_table.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "table/field_match.h"
#include "table/opened_file.h"
#include "types/promote.h"
#include "types/widen.h"

namespace skipstone {
namespace {

// Or -1.
int IndexOfNamesake(const TableSchema& table, const Column& wanted) {
  const auto found = std::ranges::find_if(table.columns(), [&](const Column& column) {
    return SameIgnoringCase(column.field->name(), wanted.field->name());
  });
  return found == table.columns().end() ? -1 : static_cast<int>(found - table.columns().begin());
}

// The child of `then` that stands for child `index` of `now`, or -1.
int IndexOfChild(const Column& then, const Column& now, int index) {
  if (now.field->type()->id() != arrow::Type::STRUCT) return index;
  return static_cast<const arrow::StructType&>(*then.field->type())
      .GetFieldIndex(now.children[index].field->name());
}

// Whether each value either stays what it is or fails to be read.
bool KeepsValues(const Column& then, const Column& now) {
  const arrow::DataType& from = *then.field->type();
  const arrow::DataType& to = *now.field->type();
  if (then.children.empty() && now.children.empty()) {
    const auto is_exact = [](const arrow::DataType& type) {
      return arrow::is_integer(type.id()) || arrow::is_decimal(type.id());
    };
    return from.Equals(to) || CanWiden(from, to) || (is_exact(from) && is_exact(to));
  }
  if (from.id() != to.id()) return false;
  for (int i = 0; i < std::ssize(now.children); ++i) {
    const int child = IndexOfChild(then, now, i);
    if (child >= 0 && !KeepsValues(then.children[child], now.children[i])) return false;
  }
  return true;
}

Result<std::shared_ptr<arrow::Array>> InTypeOf(const Column& column, const ArrayPtr& values) {
  const auto cast = [&]() -> Result<std::shared_ptr<arrow::Array>> {
    if (column.children.empty()) return Promote(arrow::MakeArray(values), column.field->type());
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr nested, CastExactly(values, column.field->type()));
    return arrow::MakeArray(nested);
  }();
  if (cast.ok() || cast.status().IsOutOfMemory()) return cast;
  return Error(ErrorKind::kSchema, "column \"", column.field->name(),
               "\" of the table that was replaced does not fit ", *column.field->type(), ": ",
               cast.status().message());
}

MappedField MapStored(const FieldMatch& then, const Column& now) {
  MappedField mapped = {then.stored->field->name(), now.field_id};
  for (int i = 0; i < std::ssize(now.children) && !then.children.empty(); ++i) {
    const int child = IndexOfChild(*then.column, now, i);
    if (child < 0 || then.children[child].stored == nullptr) continue;
    mapped.children.push_back(MapStored(then.children[child], now.children[i]));
  }
  return mapped;
}

Status MoveInlined(const TableSchema& replaced, const std::vector<Column>& columns,
                   DataFile& file) {
  const arrow::RecordBatch& rows = *file.inlined;
  arrow::FieldVector fields;
  arrow::ArrayVector arrays;
  for (const Column& column : columns) {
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
  file.inlined = arrow::RecordBatch::Make(arrow::schema(std::move(fields)), rows.num_rows(),
                                          std::move(arrays));
  return Status::OK();
}

}  // namespace

void RefuseMisfits(const TableSchema& replaced, int64_t snapshot, std::vector<Column>& columns) {
  for (Column& column : columns) {
    const int index = IndexOfNamesake(replaced, column);
    if (index < 0 || !column.refusal.empty()) continue;
    const Column& then = replaced.columns()[index];
    column.refusal = then.refusal;
    if (!then.refusal.empty() || KeepsValues(then, column)) continue;
    column.refusal =
        Concat("the column ", column.field->name(), " is ", *column.field->type(), ", and was ",
               *then.field->type(), " in the table of that name up to ", "snapshot ", snapshot,
               "; leave the column out, or start the changes at ", snapshot + 1,
               " with a new copy of the table");
  }
}

Status MoveToColumns(const TableSchema& replaced, const std::vector<Column>& columns,
                     DataFile& file, Operation& operation) {
  if (file.inlined) return MoveInlined(replaced, columns, file);
  InputFile input(file.identity, operation);
  ARROW_ASSIGN_OR_RAISE(const auto footer, ReadFooter(file, input));
  auto mapping = std::make_shared<std::vector<MappedField>>();
  std::vector<GivenColumn> constants;
  for (int i = 0; i < std::ssize(columns); ++i) {
    const Column& column = columns[i];
    if (!column.refusal.empty()) continue;
    const int index = IndexOfNamesake(replaced, column);
    const auto given = std::ranges::find(file.constants, index, &GivenColumn::column);
    ArrayPtr value;
    if (index < 0) {
      ARROW_ASSIGN_OR_RAISE(value, MakeNulls(column.field->type(), 1));
    } else if (given != file.constants.end()) {
      value = given->values->data();
    } else {
      ARROW_ASSIGN_OR_RAISE(
          const FieldMatch match,
          InFile(file.identity.path, MatchColumn(replaced, index, file, footer->schema())));
      if (match.stored != nullptr) {
        mapping->push_back(MapStored(match, column));
        continue;
      }
      ARROW_ASSIGN_OR_RAISE(value, AbsentValue(*match.column));
    }
    ARROW_ASSIGN_OR_RAISE(auto constant, InTypeOf(column, value));
    constants.push_back({i, std::move(constant)});
  }
  file.mapping = std::move(mapping);
  file.constants = std::move(constants);
  return Status::OK();
}

}  // namespace skipstone
