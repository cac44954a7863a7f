#include "sources/ducklake/write/evolve.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "base/text.h"
#include "sources/ducklake/catalog/column_changes.h"
#include "sources/ducklake/catalog/columns.h"
#include "sources/ducklake/write/fit.h"
#include "sources/ducklake/write/fit_values.h"
#include "types/fixed_lists.h"
#include "types/widen.h"

namespace skipstone::ducklake {
namespace {

class ColumnGrower {
 public:
  // Unless it `widens`, it only adds fields, and leaves it to the write to refuse what differs.
  ColumnGrower(bool widens, int32_t& next_id, TableDefinition& table)
      : widens_(widens), next_id_(next_id), table_(table) {}

  Status Grow(const table::Column& of_table, const TypePtr& wanted) {
    table::Column& column = table_.columns[&of_table - table_.columns.data()];
    if (!column.refusal.empty()) return widens_ ? Misfit(column.refusal) : Status::OK();
    return GrowField(column, wanted, column.field->name());
  }

 private:
  Status GrowField(table::Column& column, const TypePtr& given, const std::string& path) {
    const TypePtr type = column.field->type();
    const TypePtr wanted = types::WithoutExtension(given);
    if (column.children.empty()) return widens_ ? WidenLeaf(column, given, path) : Status::OK();
    const bool is_list = types::IsList(*type);
    if (is_list ? !types::IsList(*wanted) : type->id() != wanted->id()) {
      return widens_ ? CannotWiden(path, *type, *wanted) : Status::OK();
    }
    if (widens_ && types::FixedSizeOf(*type) != types::FixedSizeOf(*wanted)) {
      return CannotWiden(path, *type, *wanted);
    }
    const bool is_map = type->id() == arrow::Type::MAP;
    const arrow::FieldVector& fields = (is_map ? wanted->field(0)->type() : wanted)->fields();
    for (size_t i = 0; i < fields.size(); ++i) {
      const auto is_named = [&](const table::Column& each) {
        return SameIgnoringCase(each.field->name(), fields[i]->name());
      };
      const auto child = is_list || is_map ? column.children.begin() + i
                                           : std::ranges::find_if(column.children, is_named);
      if (child != column.children.end()) {
        ARROW_RETURN_NOT_OK(
            GrowField(*child, fields[i]->type(), Concat(path, ".", child->field->name())));
        continue;
      }
      ARROW_ASSIGN_OR_RAISE(column.children.emplace_back(), LakeColumn(*fields[i]));
      NumberFields(column.children.back(), next_id_, table_);
    }
    column.field = column.field->WithType(WithChildren(*type, column.children));
    return Status::OK();
  }

  Status WidenLeaf(table::Column& column, const TypePtr& given, const std::string& path) {
    ARROW_ASSIGN_OR_RAISE(const table::Column wanted, LakeColumn(arrow::Field("leaf", given)));
    const arrow::DataType& from = *column.field->type();
    const arrow::DataType& to = *wanted.field->type();
    if (from.Equals(to)) return Status::OK();
    const auto is_number = [](const arrow::DataType& type) {
      return arrow::is_numeric(type.id()) || arrow::is_decimal(type.id());
    };
    if (!is_number(from) || !is_number(to) || !types::CanWiden(from, to)) {
      return CannotWiden(path, from, to);
    }
    // Only between these does every value keep its text, and its bucket.
    const bool keeps_partitions =
        arrow::is_signed_integer(from.id())
            ? arrow::is_signed_integer(to.id())
            : arrow::is_unsigned_integer(from.id()) && arrow::is_unsigned_integer(to.id());
    if (!keeps_partitions &&
        std::ranges::count(table_.partition_keys, column.field_id, &PartitionKey::field_id) > 0) {
      return Misfit("table ", table_.entry.name(), " is partitioned by the column \"", path,
                    "\", so that cannot become ", to, "; change the partitioning first");
    }
    column.field = column.field->WithType(wanted.field->type());
    table_.rules.at(column.field_id).type = CatalogTypeName(to);
    return Status::OK();
  }

  static Status CannotWiden(const std::string& path, const arrow::DataType& from,
                            const arrow::DataType& to) {
    return Misfit("column \"", path, "\": ", from, " cannot be widened to ", to,
                  "; a number can get a type that holds all its values, and a struct more fields");
  }

  bool widens_;
  int32_t& next_id_;
  TableDefinition& table_;
};

// Whether `now` has every column of `planned` that differs from `before`, just as it was planned.
bool HasPlannedColumns(const TableDefinition& now, const TableDefinition& before,
                       const TableDefinition& planned) {
  for (const auto& [field_id, rule] : planned.rules) {
    const auto found = now.rules.find(field_id);
    if (!before.rules.contains(field_id) && (found == now.rules.end() || found->second != rule)) {
      return false;
    }
  }
  for (size_t i = 0; i < planned.columns.size(); ++i) {
    const table::Column& column = planned.columns[i];
    if (i < before.columns.size() && before.columns[i].field->Equals(column.field)) continue;
    const auto found = std::ranges::find(now.columns, column.field_id, &table::Column::field_id);
    if (found == now.columns.end() || !found->field->Equals(column.field)) return false;
  }
  return true;
}

Status PlanGrowth(TableWrite& write, TableDefinition& table,
                  const std::function<Status(int32_t& next_id)>& grow) {
  const TableDefinition before = table;
  int32_t first_id = 0;
  {
    ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, write.catalog().BeginRead());
    ARROW_ASSIGN_OR_RAISE(first_id, NextFieldId(transaction, table.entry.id));
  }
  int32_t next_id = first_id;
  ARROW_RETURN_NOT_OK(grow(next_id));
  if (next_id == first_id) return Status::OK();
  write.AlterFirst(
      before,
      [before, first_id, &table](sql::Transaction& transaction, NewSnapshot& snapshot) -> Status {
        ARROW_ASSIGN_OR_RAISE(
            const auto now, TableDefinition::Load(transaction, before.entry, snapshot.previous()));
        if (HasPlannedColumns(now, before, table)) return Status::OK();
        ARROW_ASSIGN_OR_RAISE(const int32_t free_id, NextFieldId(transaction, before.entry.id));
        if (now.rules != before.rules || free_id != first_id) {
          return Conflict(before.entry,
                          Concat("has been altered since snapshot ", before.snapshot));
        }
        return RedefineColumns(transaction, snapshot, before, table);
      });
  return Status::OK();
}

Status AppendField(const arrow::Field& field, int32_t& next_id, TableDefinition& table) {
  ARROW_ASSIGN_OR_RAISE(table::Column column, LakeColumn(field));
  return AppendColumn(std::move(column), /*nullable=*/true, next_id, table);
}

}  // namespace

Status Widen(const arrow::Field& wanted, int32_t& next_id, TableDefinition& table) {
  ARROW_ASSIGN_OR_RAISE(const table::Column* const column, table.Get(wanted.name()));
  return ColumnGrower(/*widens=*/true, next_id, table).Grow(*column, wanted.type());
}

Status PlanNewColumns(TableWrite& write, TableDefinition& table, const arrow::Schema& data) {
  if (write.options().new_columns != NewColumns::kAdd) return Status::OK();
  return PlanGrowth(write, table, [&](int32_t& next_id) {
    for (const auto& field : data.fields()) {
      const table::Column* const column = table.Find(field->name());
      ARROW_RETURN_NOT_OK(
          column == nullptr
              ? AppendField(*field, next_id, table)
              : ColumnGrower(/*widens=*/false, next_id, table).Grow(*column, field->type()));
    }
    return Status::OK();
  });
}

Status PlanColumn(TableWrite& write, TableDefinition& table, const arrow::Field& field) {
  return PlanGrowth(write, table,
                    [&](int32_t& next_id) { return AppendField(field, next_id, table); });
}

}  // namespace skipstone::ducklake
