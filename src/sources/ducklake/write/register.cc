// Making existing Parquet files part of a table. Each is read once, since DuckDB answers queries
// from the statistics that we record, and a footer's may be missing or wrong.
#include <arrow/array/array_primitive.h>
#include <arrow/array/util.h>
#include <arrow/chunked_array.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "io/listing.h"
#include "sources/directory/not_parquet.h"
#include "sources/ducklake/write/data_writer.h"
#include "sources/ducklake/write/duckdb_readable.h"
#include "sources/ducklake/write/fit.h"
#include "sources/ducklake/write/fit_values.h"
#include "sources/ducklake/write/operations.h"
#include "sources/ducklake/write/read_rows.h"
#include "sources/ducklake/write/registered_files.h"
#include "sources/ducklake/write/speller.h"
#include "table/file_columns.h"
#include "table/opened_file.h"
#include "types/widen.h"

namespace skipstone::ducklake {
namespace {

// Reading casts without asking, so a type must fit whatever its values are.
bool Holds(const arrow::DataType& table, const arrow::Field& stored) {
  if (stored.type()->id() == arrow::Type::NA || types::CanWiden(*stored.type(), table)) return true;
  const auto own = LakeColumn(*stored.WithName("own"));
  return own.ok() && own->field->type()->Equals(table) &&
         types::ValueTypeOf(*stored.type()).tick_nanos >= types::ValueTypeOf(table).tick_nanos;
}

// Whether the types may differ because Examine() reads every value, and fails on one that would
// change: INT96, and the numbers of files that pandas wrote with and without gaps.
bool IsCheckedByValue(const arrow::DataType& table, const format::FileField& stored,
                      bool top_level) {
  if (stored.to_timestamps != nullptr) return table.id() == arrow::Type::TIMESTAMP;
  const arrow::DataType& type = *stored.field->type();
  if (arrow::is_integer(type.id())) return top_level && table.id() == arrow::Type::DOUBLE;
  return arrow::is_floating(type.id()) && arrow::is_integer(table.id()) &&
         types::CanTryCast(type, table);
}

Status CheckJsonBelow(const table::Column& column, const ArrayPtr& values) {
  if (column.children.empty()) return CheckJson(*values);
  const ArrayPtr& parts = values->type->id() == arrow::Type::MAP ? values->child_data[0] : values;
  for (size_t i = 0; i < column.children.size(); ++i) {
    ARROW_RETURN_NOT_OK(CheckJsonBelow(column.children[i], parts->child_data[i]));
  }
  return Status::OK();
}

// `values` were integers in the file.
Status CheckNotRounded(const table::Column& column, const ArrayPtr& values) {
  constexpr double kMostExact = 0x1p53;
  for (const std::optional<double> value : arrow::DoubleArray(values)) {
    if (!value || std::abs(*value) < kMostExact) continue;
    return Error(ErrorKind::kSchema, "\"", column.field->name(),
                 "\" has integers here that the table's double cannot hold without loss");
  }
  return Status::OK();
}

// Maps `stored` to `column`, and all below them.
Result<table::MappedField> MapField(const format::FileField& stored, const table::Column& column,
                                    int64_t parent, std::vector<MappingEntry>& entries) {
  const arrow::Type::type wanted = column.field->type()->id();
  const TypePtr type = types::WithoutExtension(stored.field->type());
  const arrow::DataType& table = *column.field->type();
  const bool fits = column.children.empty()
                        ? stored.is_leaf() && (Holds(table, *stored.field) ||
                                               IsCheckedByValue(table, stored, parent < 0))
                        : (types::IsList(table) ? types::IsList(*type) : type->id() == wanted);
  if (!fits) {
    return Error(ErrorKind::kSchema, "\"", stored.field->name(), "\" is ", *stored.field->type(),
                 " here, which the table's ", *column.field->type(), " cannot hold without loss");
  }
  table::MappedField mapped = {stored.field->name(), column.field_id};
  const int64_t own = std::ssize(entries);
  entries.push_back({mapped.source_name, column.field_id, parent});
  const auto& children = wanted == arrow::Type::MAP ? stored.children[0].children : stored.children;
  for (size_t i = 0; i < children.size(); ++i) {
    auto child = column.children.begin() + (wanted == arrow::Type::STRUCT ? 0 : i);
    if (wanted == arrow::Type::STRUCT) {
      child = std::ranges::find_if(column.children, [&](const table::Column& each) {
        return SameIgnoringCase(each.field->name(), children[i].field->name());
      });
    }
    if (child == column.children.end() ||
        std::ranges::count(mapped.children, child->field_id, &table::MappedField::field_id) > 0) {
      return Error(ErrorKind::kSchema, "the table has no place for the field \"",
                   children[i].field->name(), "\" of \"", mapped.source_name, "\"");
    }
    const size_t entry = entries.size();
    ARROW_ASSIGN_OR_RAISE(mapped.children.emplace_back(),
                          MapField(children[i], *child, own, entries));
    // DuckDB knows the parts of a list or map by its own names.
    if (wanted != arrow::Type::STRUCT) entries[entry].source_name = child->field->name();
  }
  return mapped;
}

// Fills in what `data` and `file` say about the columns.
Status MapColumns(const TableDefinition& table, const table::TableSchema& schema,
                  const format::FileReader& reader, std::string_view listed_path,
                  table::DataFile& data, NewDataFile& file) {
  const format::FileSchema& stored = *reader.schema();
  for (const format::FileField& field : stored.fields()) {
    if (field.field_id == table::kRowIdFieldId || field.field_id == table::kSnapshotIdFieldId) {
      return Error(ErrorKind::kSchema, "it embeds the ids of another table; append it instead");
    }
    if (table.Find(field.field->name()) != nullptr) continue;
    return Error(
        ErrorKind::kSchema, "it has a column \"", field.field->name(),
        "\" that the table lacks; add the column, or take the table's schema from the files "
        "opened with union_by_name");
  }
  ARROW_ASSIGN_OR_RAISE(const auto fitter, BatchFitter::Make(table, *stored.ToArrow()));
  auto fields = std::make_shared<std::vector<table::MappedField>>();
  for (const format::FileField& field : stored.fields()) {
    const table::Column& column = *table.Find(field.field->name());
    auto mapped = MapField(field, column, -1, file.mapping);
    // The type of a column without values is a guess. Left out of the mapping, it reads as null.
    if (!mapped.ok() && !column.initial_default &&
        table::HoldsNoValues(reader, field.field->name())) {
      continue;
    }
    ARROW_ASSIGN_OR_RAISE(fields->emplace_back(), std::move(mapped));
  }
  NameMapping from_path;
  for (size_t i = 0; i < table.columns.size(); ++i) {
    const table::Column& column = table.columns[i];
    if (fitter.supplies(i) || !column.children.empty()) continue;
    ARROW_ASSIGN_OR_RAISE(const auto key, FolderKeyFor(column, data.identity.path, listed_path));
    if (!key) continue;
    from_path.path_keys[column.field_id] = *key;
    file.mapping.push_back({*key, column.field_id, -1, /*is_partition=*/true});
  }
  data.mapping = std::move(fields);
  return from_path.Constants(data.identity.path, schema).Value(&data.constants);
}

Status AddRows(const TableDefinition& table, const arrow::ArrayDataVector& columns, bool are_first,
               NewDataFile& file) {
  for (size_t i = 0; i < columns.size(); ++i) {
    const table::Column& column = table.columns[i];
    ARROW_RETURN_NOT_OK(CheckNulls(*columns[i], table.rules.at(column.field_id)));
    if (const Status json = CheckJsonBelow(column, columns[i]); !json.ok()) {
      return Misfit("column \"", column.field->name(), "\": ", json.message());
    }
    ARROW_ASSIGN_OR_RAISE(
        const auto leaves,
        parquet::SplitIntoLeaves(arrow::ChunkedArray(arrow::MakeArray(columns[i]))));
    AddStatistics(column, leaves, file.statistics);
  }
  ARROW_ASSIGN_OR_RAISE(const Arrangement arranged, Arrange(table, columns));
  if (are_first) file.partition_values = arranged.partitions[0].values;
  if (std::ranges::all_of(arranged.partitions, [&](const Partition& partition) {
        return partition.values == file.partition_values;
      })) {
    return Status::OK();
  }
  return Error(ErrorKind::kSchema, "its rows belong to several partitions; append it instead");
}

// The table's double columns that the file stores as integers.
std::vector<size_t> IntegersReadAsDoubles(const TableDefinition& table,
                                          const format::FileSchema& stored) {
  std::vector<size_t> columns;
  for (const format::FileField& field : stored.fields()) {
    const table::Column* const column = table.Find(field.field->name());
    if (column->field->type()->id() == arrow::Type::DOUBLE &&
        arrow::is_integer(types::StorageOf(*field.field->type()).id())) {
      columns.push_back(column - table.columns.data());
    }
  }
  return columns;
}

// A file in which DuckDB's filters would miss rows is copied, in the table's types.
bool NeedsCopy(const TableDefinition& table, const format::FileSchema& stored) {
  return std::ranges::any_of(stored.fields(), [&](const format::FileField& field) {
    return DuckDbRoundsFilters(*field.field->type(),
                               *table.Find(field.field->name())->field->type());
  });
}

// Also completes `offered`.
Result<NewDataFile> Examine(TableWrite& write, const TableDefinition& table,
                            const plan::Query& query, std::string_view listed_path,
                            OfferedFile& offered) {
  Operation& operation = write.operation();
  const io::FileIdentity& identity = offered.identity;
  io::InputFile input(identity, operation);
  ARROW_ASSIGN_OR_RAISE(const auto summary, directory::SummarizeOrNameFormat(input));
  offered.rows = summary.num_rows;
  offered.footer_hash = HashFooter(summary);
  NewDataFile file = {
      .file = {identity.path, summary.num_rows, identity.size, summary.metadata->size()}};
  if (offered.rows == 0) return file;

  ARROW_RETURN_NOT_OK(CheckDuckDbReads(summary));
  table::DataFile data = {
      .identity = identity, .format = parquet::Format(), .num_rows = summary.num_rows};
  ARROW_ASSIGN_OR_RAISE(const auto reader, data.format->Open(identity, {}, operation));
  ARROW_RETURN_NOT_OK(MapColumns(table, *query.table, *reader, listed_path, data, file));
  const std::vector<size_t> integers = IntegersReadAsDoubles(table, *summary.schema);
  std::optional<DataWriter> copy;
  if (NeedsCopy(table, *summary.schema)) {
    TableDefinition one_file = table;
    one_file.target_file_bytes = INT64_MAX;
    copy.emplace(write, std::move(one_file));
  }
  const auto add = [&](const arrow::ArrayDataVector& columns, const Rows& rows) {
    for (const size_t i : integers) {
      ARROW_RETURN_NOT_OK(CheckNotRounded(table.columns[i], columns[i]));
    }
    ARROW_RETURN_NOT_OK(AddRows(table, columns, rows[0] == 0, file));
    return copy ? copy->Add(columns) : Status::OK();
  };
  Status added;
  const Status read = ReadPositions(query, data, prune::RowSelection({0, data.num_rows}), operation,
                                    [&](const arrow::ArrayDataVector& columns, const Rows& rows) {
                                      return added = add(columns, rows);
                                    });
  if (!read.ok() && added.ok() && KindOf(read) == ErrorKind::kSchema) {
    return Misfit(read.message(), "; the table cannot hold the file's values without loss");
  }
  ARROW_RETURN_NOT_OK(read);
  if (!copy) return file;
  std::vector<NewDataFile> copies;
  ARROW_RETURN_NOT_OK(copy->Finish(copies));
  if (copies.size() != 1) return Corrupt("copying it would lose rows");
  return std::move(copies[0]);
}

// Of the files that have rows.
struct Registration {
  RowChanges changes;
  std::vector<OfferedFile> files;
};

// Reads the files, and has the commit record them.
Result<Registration> PrepareRegistration(TableWrite& write,
                                         const std::vector<std::string>& sources) {
  if (write.options().new_columns == NewColumns::kAdd) {
    return Error(ErrorKind::kArgument,
                 "new_columns does not apply to registering files; add the columns first");
  }
  Operation& operation = write.operation();
  TableDefinition definition = write.table();
  ARROW_RETURN_NOT_OK(CheckWritable(definition));
  definition.sort_keys.clear();
  ARROW_ASSIGN_OR_RAISE(const std::string base, io::WorkingDirectory());
  ARROW_ASSIGN_OR_RAISE(const io::ListedSources listed,
                        io::ListSources(sources, base, io::LoneFile::kCheck, operation));
  std::vector<OfferedFile> files;
  files.reserve(listed.files.size());
  Speller spell;
  for (io::FileIdentity file : listed.files) {
    file.path = spell(std::exchange(file.base, {}) + file.path);
    files.push_back({std::move(file)});
  }
  ARROW_ASSIGN_OR_RAISE(
      const auto query,
      plan::Query::Make(std::make_shared<table::TableSchema>(kLakeRules, definition.columns), {}));

  RowChanges changes;
  changes.added.resize(files.size());
  ARROW_RETURN_NOT_OK(
      operation.ParallelFor(runtime::Pool::kCpu, std::ssize(files), 0, [&](int64_t i) {
        const std::string& path = files[i].identity.path;
        const std::string listed_path = listed.origins.Resolve(i, listed.files[i].path);
        ARROW_ASSIGN_OR_RAISE(changes.added[i], InFile(path, Examine(write, definition, *query,
                                                                     listed_path, files[i])));
        return io::IsRemote(path) ? Status::OK() : io::SyncToDisk(path);
      }));
  std::erase_if(changes.added, [](const NewDataFile& file) { return file.file.rows == 0; });
  std::erase_if(files, [](const OfferedFile& file) { return file.rows == 0; });
  write.AfterChanges([files, &write](sql::Transaction& transaction, NewSnapshot& snapshot) {
    return RecordRegistration(transaction, snapshot.id, files, write);
  });
  return Registration{std::move(changes), std::move(files)};
}

}  // namespace

Result<RowChanges> ExamineFiles(TableWrite& write, const std::vector<std::string>& sources) {
  ARROW_ASSIGN_OR_RAISE(Registration registration, PrepareRegistration(write, sources));
  return std::move(registration.changes);
}

Result<Written> RegisterFiles(const LakeState& table, const std::vector<std::string>& sources,
                              const WriteOptions& options, Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(const TableDefinition definition, LoadDefinition(table, std::nullopt));
  TableWrite write(table.rows().catalog, definition, operation, options);
  ARROW_ASSIGN_OR_RAISE(const Registration registration, PrepareRegistration(write, sources));
  ARROW_RETURN_NOT_OK(RefuseRepeats(table, registration.files, write));
  const auto check_again = [&](sql::Transaction& transaction, NewSnapshot&) {
    return RefuseRecentRepeats(transaction, registration.files, write);
  };
  ARROW_ASSIGN_OR_RAISE(const WriteResult result,
                        write.Commit(registration.changes, nullptr, check_again));
  return Conclude(table, result, operation);
}

}  // namespace skipstone::ducklake
