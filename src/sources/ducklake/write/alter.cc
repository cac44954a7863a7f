// Changing a table's name, columns, partitioning or order.
#include <arrow/array/array_base.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "sources/ducklake/catalog/column_changes.h"
#include "sources/ducklake/catalog/schema_changes.h"
#include "sources/ducklake/text/text_value.h"
#include "sources/ducklake/write/duckdb_readable.h"
#include "sources/ducklake/write/evolve.h"
#include "sources/ducklake/write/fit.h"
#include "sources/ducklake/write/operations.h"
#include "sources/ducklake/write/partition_keys.h"
#include "sources/ducklake/write/rewrite_table.h"
#include "types/cell_reader.h"
#include "types/value_text.h"

namespace skipstone::ducklake {
namespace {

using Alteration = std::function<Status(sql::Transaction&, NewSnapshot&, const TableDefinition&)>;

Status CheckUnaltered(const TableDefinition& seen, const TableDefinition& now) {
  if (now.rules == seen.rules) return Status::OK();
  return Conflict(now.entry, Concat("has been altered since snapshot ", seen.snapshot));
}

Result<Written> Alter(const LakeState& table, const WriteOptions& options, Operation& operation,
                      const Alteration& alter) {
  ARROW_ASSIGN_OR_RAISE(const auto seen, LoadDefinition(table, table.files().list.snapshot()));
  const Catalog& catalog = table.rows().catalog;
  const auto body = [&](sql::Transaction& transaction, NewSnapshot& snapshot) -> Status {
    ARROW_ASSIGN_OR_RAISE(const TableEntry entry,
                          FindAgain(catalog, transaction, seen.entry, snapshot.previous()));
    ARROW_ASSIGN_OR_RAISE(const auto now,
                          TableDefinition::Load(transaction, entry, snapshot.previous()));
    ARROW_RETURN_NOT_OK(CheckUnaltered(seen, now));
    return alter(transaction, snapshot, now);
  };
  ARROW_ASSIGN_OR_RAISE(const int64_t id,
                        Committer(seen.entry, options).Commit(catalog, operation, body));
  return Conclude(table, {.snapshot_id = id}, operation);
}

Result<std::optional<std::string>> DefaultText(const std::shared_ptr<arrow::Array>& value,
                                               const table::Column& column) {
  if (!value) return std::nullopt;
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr fitted, FitLiteral(value, column));
  if (fitted->GetNullCount() > 0) return std::nullopt;
  if (column.children.empty()) {
    std::string text = types::FormatValue(
        types::ValueAt(types::CellReader(*fitted), types::DomainOf(*fitted->type), 0),
        *fitted->type, BlobText::kEscaped);
    // To DuckDB the text NULL means that there is no default.
    if (text != "NULL" && text.find('\0') == std::string::npos &&
        ParseConstant(text, fitted->type).ok()) {
      return text;
    }
  }
  return Error(ErrorKind::kArgument, "a catalog cannot hold this default for the column \"",
               column.field->name(), "\"");
}

Result<Written> NothingToAlter(const LakeState& table, const TableDefinition& seen,
                               const WriteOptions& options, Operation& operation) {
  TableWrite write(table.rows().catalog, seen, operation, options);
  ARROW_ASSIGN_OR_RAISE(const WriteResult result, write.Commit({}, nullptr));
  return Conclude(table, result, operation);
}

// Widens a column in a write that also gives its rows the new type.
Status PlanWidening(const arrow::Field& field, TableWrite& write, TableDefinition& table) {
  const TableDefinition before = table;
  int32_t first_id = 0;
  {
    ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, write.catalog().BeginRead());
    ARROW_ASSIGN_OR_RAISE(first_id, NextFieldId(transaction, table.entry.id));
  }
  int32_t next_id = first_id;
  ARROW_RETURN_NOT_OK(Widen(field, next_id, table));
  write.AlterFirst(
      before,
      [before, first_id, &table](sql::Transaction& transaction, NewSnapshot& snapshot) -> Status {
        ARROW_ASSIGN_OR_RAISE(const int32_t free_id, NextFieldId(transaction, table.entry.id));
        if (free_id != first_id) return Conflict(table.entry, "has been altered");
        return RedefineColumns(transaction, snapshot, before, table);
      });
  return Status::OK();
}

bool SamePartitionKey(const PartitionKey& a, const PartitionKey& b) {
  return a.field_id == b.field_id && a.transform == b.transform;
}

bool SameSortKey(const SortKey& a, const SortKey& b) {
  return std::tie(a.expression, a.descending, a.nulls_first) ==
         std::tie(b.expression, b.descending, b.nulls_first);
}

}  // namespace

Result<Written> AddColumn(const LakeState& table, const arrow::Field& field,
                          const std::shared_ptr<arrow::Array>& default_value,
                          const WriteOptions& options, Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(const table::Column column, LakeColumn(field));
  ARROW_ASSIGN_OR_RAISE(const auto text, DefaultText(default_value, column));
  return Alter(table, options, operation,
               [&](auto& transaction, auto& snapshot, const auto& now) -> Status {
                 TableDefinition after = now;
                 ARROW_ASSIGN_OR_RAISE(int32_t next_id, NextFieldId(transaction, now.entry.id));
                 ARROW_RETURN_NOT_OK(AppendColumn(column, /*nullable=*/true, next_id, after));
                 after.rules[after.columns.back().field_id].default_text = text;
                 return RedefineColumns(transaction, snapshot, now, after);
               });
}

Result<Written> RenameColumn(const LakeState& table, std::string_view name,
                             const std::string& new_name, const WriteOptions& options,
                             Operation& operation) {
  ARROW_RETURN_NOT_OK(CheckColumnName(new_name));
  return Alter(table, options, operation, [&](auto& transaction, auto& snapshot, const auto& now) {
    return RenameColumn(transaction, snapshot, now, name, new_name);
  });
}

Result<Written> DropColumn(const LakeState& table, std::string_view name,
                           const WriteOptions& options, Operation& operation) {
  return Alter(table, options, operation, [&](auto& transaction, auto& snapshot, const auto& now) {
    return EndColumn(transaction, snapshot, now, name);
  });
}

Result<Written> WidenColumn(const LakeState& table, const arrow::Field& field,
                            const WriteOptions& options, Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(const auto seen, LoadDefinition(table, table.files().list.snapshot()));
  TableDefinition widened = seen;
  int32_t unused_id = seen.rules.rbegin()->first + 1;
  ARROW_RETURN_NOT_OK(Widen(field, unused_id, widened));
  if (widened.rules == seen.rules) return NothingToAlter(table, seen, options, operation);
  if (DuckDbRoundsFilters(*seen.Find(field.name())->field->type(),
                          *widened.Find(field.name())->field->type())) {
    const auto redefine = [&](TableWrite& write, TableDefinition& now) {
      ARROW_RETURN_NOT_OK(CheckUnaltered(seen, now));
      return PlanWidening(field, write, now);
    };
    return RewriteTable(table, redefine, field.name(), options, operation);
  }
  return Alter(table, options, operation,
               [&](auto& transaction, auto& snapshot, const auto& now) -> Status {
                 TableDefinition after = now;
                 ARROW_ASSIGN_OR_RAISE(int32_t next_id, NextFieldId(transaction, now.entry.id));
                 ARROW_RETURN_NOT_OK(Widen(field, next_id, after));
                 return RedefineColumns(transaction, snapshot, now, after);
               });
}

Result<Written> RenameTable(const LakeState& table, std::string_view new_name,
                            const WriteOptions& options, Operation& operation) {
  return Alter(table, options, operation, [&](auto& transaction, auto& snapshot, const auto& now) {
    return RenameTable(transaction, snapshot, now.entry, new_name);
  });
}

Result<Written> SetSorting(const LakeState& table, const std::vector<std::string>& keys,
                           const WriteOptions& options, Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(const auto newest, LoadDefinition(table, std::nullopt));
  TableDefinition sorted = newest;
  sorted.sort_keys.clear();
  for (const std::string& key : keys) {
    ARROW_ASSIGN_OR_RAISE(sorted.sort_keys.emplace_back(), ParseSortKey(key, newest));
  }
  if (std::ranges::equal(sorted.sort_keys, newest.sort_keys, SameSortKey)) {
    return NothingToAlter(table, newest, options, operation);
  }
  return Alter(table, options, operation, [&](auto& transaction, auto& snapshot, const auto& now) {
    ++snapshot.schema_version;
    snapshot.Log("altered_table", now.entry.id);
    return ReplaceSortKeys(transaction, snapshot, sorted);
  });
}

Result<Written> SetPartitioning(const LakeState& table, const std::vector<std::string>& keys,
                                const WriteOptions& options, Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(const auto newest, LoadDefinition(table, std::nullopt));
  TableDefinition after = newest;
  after.partition_id = -1;
  after.partition_keys.clear();
  bool has_buckets = false;
  for (const std::string& key : keys) {
    ARROW_ASSIGN_OR_RAISE(PartitionKey parsed, ParsePartitionKey(key, after));
    has_buckets |= parsed.transform.starts_with("bucket");
    after.partition_keys.push_back(std::move(parsed));
  }
  if (std::ranges::equal(after.partition_keys, newest.partition_keys, SamePartitionKey)) {
    return NothingToAlter(table, newest, options, operation);
  }
  if (!has_buckets) {
    return Alter(table, options, operation, [&](auto& transaction, auto& snapshot, const auto&) {
      return ReplacePartitionKeys(transaction, snapshot, after);
    });
  }
  // DuckDB's filters skip every file that has no value for the table's present buckets.
  const auto redefine = [&](TableWrite& write, TableDefinition& now) {
    ARROW_RETURN_NOT_OK(CheckUnaltered(newest, now));
    write.AlterFirst(now, [&now](sql::Transaction& transaction, NewSnapshot& snapshot) {
      return ReplacePartitionKeys(transaction, snapshot, now);
    });
    now.partition_id = -1;
    now.partition_keys = after.partition_keys;
    return Status::OK();
  };
  return RewriteTable(table, redefine, std::nullopt, options, operation);
}

}  // namespace skipstone::ducklake
