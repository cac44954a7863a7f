// Making existing Parquet files part of a table. Each is read once, since DuckDB answers queries
// from the statistics that we record, and a footer's may be missing or wrong.
#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/chunked_array.h>
#include <arrow/util/string.h>
#include <arrow/util/uri.h>

#include <algorithm>
#include <set>
#include <utility>

#include "ducklake/expiry.h"
#include "filter/text.h"
#include "io/listing.h"
#include "table/opened_file.h"
#include "table/widen.h"
#include "write/data_writer.h"
#include "write/fit.h"
#include "write/operations.h"
#include "write/read_rows.h"
#include "write/speller.h"

namespace skipstone {
namespace {

// Reading casts without asking, so a type must fit whatever its values are.
bool Holds(const arrow::DataType& table, const arrow::Field& stored) {
  if (stored.type()->id() == arrow::Type::NA || CanWiden(*stored.type(), table)) return true;
  const auto own = LakeColumn(*stored.WithName("own"));
  return own.ok() && own->field->type()->Equals(table) &&
         ValueTypeOf(*stored.type()).tick_nanos >= ValueTypeOf(table).tick_nanos;
}

// Maps `stored` to `column`, and all below them.
Result<MappedField> MapField(const FileField& stored, const Column& column, int64_t parent,
                             std::vector<MappingEntry>& entries) {
  const arrow::Type::type wanted = column.field->type()->id();
  const TypePtr type = WithoutExtension(stored.field->type());
  const bool fits = column.children.empty()
                        ? stored.is_leaf() && Holds(*column.field->type(), *stored.field)
                        : (wanted == arrow::Type::LIST ? IsList(*type) : type->id() == wanted);
  if (!fits) {
    return Error(ErrorKind::kSchema, "\"", stored.field->name(), "\" is ", *stored.field->type(),
                 " here, which the table's ", *column.field->type(), " cannot hold without loss");
  }
  MappedField mapped = {stored.field->name(), column.field_id};
  const int64_t own = std::ssize(entries);
  entries.push_back({mapped.source_name, column.field_id, parent});
  const auto& children = wanted == arrow::Type::MAP ? stored.children[0].children : stored.children;
  for (size_t i = 0; i < children.size(); ++i) {
    auto child = column.children.begin() + (wanted == arrow::Type::STRUCT ? 0 : i);
    if (wanted == arrow::Type::STRUCT) {
      child = std::ranges::find_if(column.children, [&](const Column& each) {
        return SameIgnoringCase(each.field->name(), children[i].field->name());
      });
    }
    if (child == column.children.end() ||
        std::ranges::count(mapped.children, child->field_id, &MappedField::field_id) > 0) {
      return Error(ErrorKind::kSchema, "the table has no place for the field \"",
                   children[i].field->name(), "\" of \"", mapped.source_name, "\"");
    }
    const size_t entry = entries.size();
    ARROW_ASSIGN_OR_RAISE(mapped.children.emplace_back(),
                          MapField(children[i], *child, own, entries));
    // DuckDB knows the parts of a list or map by its own names, whatever the file calls them.
    if (wanted != arrow::Type::STRUCT) entries[entry].source_name = child->field->name();
  }
  return mapped;
}

// The key of a key=value folder of `path` that names the column.
std::optional<std::string> FolderKey(std::string_view path, const Column& column) {
  auto folders = arrow::internal::SplitString(path, '/');
  folders.pop_back();
  for (const std::string_view folder : folders) {
    const size_t equals = folder.find('=');
    if (equals == std::string_view::npos) continue;
    std::string key = arrow::util::UriUnescape(folder.substr(0, equals));
    if (SameIgnoringCase(key, column.field->name())) return key;
  }
  return std::nullopt;
}

// Fills in what `data` and `file` say about the columns.
Status MapColumns(const TableDefinition& table, const TableSchema& schema, const FileSchema& stored,
                  DataFile& data, NewDataFile& file) {
  ARROW_ASSIGN_OR_RAISE(const auto fitter, BatchFitter::Make(table, *stored.ToArrow()));
  auto fields = std::make_shared<std::vector<MappedField>>();
  for (const FileField& field : stored.fields()) {
    if (field.field_id == kRowIdFieldId || field.field_id == kSnapshotIdFieldId) {
      return Error(ErrorKind::kSchema, "it embeds the ids of another table; append it instead");
    }
    ARROW_ASSIGN_OR_RAISE(fields->emplace_back(),
                          MapField(field, *table.Find(field.field->name()), -1, file.mapping));
  }
  NameMapping from_path;
  for (size_t i = 0; i < table.columns.size(); ++i) {
    const Column& column = table.columns[i];
    const auto key = FolderKey(data.identity.path, column);
    if (fitter.supplies(i) || !key || !column.children.empty()) continue;
    from_path.path_keys[column.field_id] = *key;
    file.mapping.push_back({*key, column.field_id, -1, /*is_partition=*/true});
  }
  data.mapping = std::move(fields);
  return from_path.Constants(data.identity.path, schema).Value(&data.constants);
}

Status AddRows(const TableDefinition& table, const arrow::ArrayDataVector& columns, bool are_first,
               NewDataFile& file) {
  for (size_t i = 0; i < columns.size(); ++i) {
    const Column& column = table.columns[i];
    ARROW_RETURN_NOT_OK(CheckNulls(*columns[i], table.rules.at(column.field_id)));
    ARROW_ASSIGN_OR_RAISE(const auto leaves,
                          SplitIntoLeaves(arrow::ChunkedArray(arrow::MakeArray(columns[i]))));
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

Result<NewDataFile> Examine(const TableDefinition& table, const Query& query, FileIdentity identity,
                            Operation& operation) {
  InputFile input(identity, operation);
  ARROW_ASSIGN_OR_RAISE(const auto footer, ReadFooter(input));
  NewDataFile file = {
      .file = {identity.path, footer->num_rows(), identity.size, std::ssize(footer->bytes())}};
  DataFile data = {.identity = std::move(identity), .num_rows = footer->num_rows()};
  ARROW_RETURN_NOT_OK(MapColumns(table, *query.table, footer->schema(), data, file));
  ARROW_RETURN_NOT_OK(ReadPositions(query, data, RowSelection({0, data.num_rows}), operation,
                                    [&](const arrow::ArrayDataVector& columns, const Rows& rows) {
                                      return AddRows(table, columns, rows[0] == 0, file);
                                    }));
  return file;
}

Status RefuseKnownFiles(Transaction& transaction, const Catalog& catalog,
                        const TableDefinition& table, const std::set<std::string>& paths,
                        const TableWrite& write) {
  ARROW_ASSIGN_OR_RAISE(
      const SqlRows known,
      transaction.Select({{"path", SqlType::kText}},
                         "ducklake_data_file WHERE table_id = $1 AND end_snapshot IS NULL",
                         {table.entry.id}));
  Speller spell;
  for (int64_t row = 0; row < known.size(); ++row) {
    const std::string path = write.Absolute(std::string(known.Text(row, 0)));
    if (paths.contains(spell(path))) {
      return Error(ErrorKind::kArgument, path, " is part of ", table.entry.name(), " already");
    }
  }
  // The catalog does not say which table such a file has left, or whether its rows live on.
  ARROW_ASSIGN_OR_RAISE(const auto scheduled, ScheduledFiles(transaction, catalog));
  for (const ScheduledFile& file : scheduled) {
    if (!paths.contains(spell(file.path))) continue;
    write.operation().Warn("registered before",
                           Concat(file.path,
                                  " has been part of this lake before; if it was compacted "
                                  "into ",
                                  table.entry.name(), ", its rows are now there twice"));
  }
  return Status::OK();
}

}  // namespace

Result<RowChanges> ExamineFiles(const TableWrite& write, const std::vector<std::string>& sources) {
  Operation& operation = write.operation();
  TableDefinition definition = write.table();
  ARROW_RETURN_NOT_OK(CheckWritable(definition));
  definition.sort_keys.clear();
  ARROW_ASSIGN_OR_RAISE(const std::string base, WorkingDirectory());
  ARROW_ASSIGN_OR_RAISE(auto files, ListFiles(sources, base, operation));
  std::set<std::string> paths;
  Speller spell;
  std::erase_if(files, [&](FileIdentity& file) {
    file.path = spell(std::exchange(file.base, {}) + file.path);
    return !paths.insert(file.path).second;
  });
  ARROW_ASSIGN_OR_RAISE(
      const auto query,
      Query::Make(std::make_shared<TableSchema>(TableKind::kLake, definition.columns), {}));

  RowChanges changes;
  changes.added.resize(files.size());
  ARROW_RETURN_NOT_OK(operation.ParallelFor(Pool::kCpu, std::ssize(files), 0, [&](int64_t i) {
    ARROW_ASSIGN_OR_RAISE(changes.added[i],
                          InFile(files[i].path, Examine(definition, *query, files[i], operation)));
    return IsRemote(files[i].path) ? Status::OK() : SyncToDisk(files[i].path);
  }));
  std::erase_if(changes.added, [](const NewDataFile& file) { return file.file.rows == 0; });
  return changes;
}

Result<Written> RegisterFiles(const LakeState& table, const std::vector<std::string>& sources,
                              Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(const TableDefinition definition, LoadDefinition(table, std::nullopt));
  TableWrite write(table.rows().catalog, definition, operation);
  ARROW_ASSIGN_OR_RAISE(const RowChanges changes, ExamineFiles(write, sources));
  std::set<std::string> paths;
  for (const NewDataFile& file : changes.added) paths.insert(file.file.path);
  ARROW_ASSIGN_OR_RAISE(const WriteResult result,
                        write.Commit(changes, nullptr, [&](Transaction& transaction, NewSnapshot&) {
                          return RefuseKnownFiles(transaction, table.rows().catalog, definition,
                                                  paths, write);
                        }));
  return Conclude(table, result, operation);
}

}  // namespace skipstone
