#include "table/shared_deletes.h"

#include <arrow/type.h>

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "base/sort_unique.h"
#include "runtime/cached.h"
#include "table/column_source.h"
#include "types/cell_reader.h"

namespace skipstone::table {

Status ReadDeleteRows(const TableSchema& schema, const DataFile& file, Operation& operation,
                      const BatchConsumer& consume) {
  const std::string& path = file.identity.path;
  ARROW_ASSIGN_OR_RAISE(
      const auto reader,
      file.format->Open(file.identity, {.counter = runtime::Counter::kDeleteFilesOpened},
                        operation));
  const std::vector<filter::ColumnPath> columns = LeafColumns(schema);
  for (const filter::ColumnPath& column : columns) {
    ARROW_ASSIGN_OR_RAISE(const ColumnSource source,
                          InFile(path, ColumnSource::Find(schema, column, file, *reader)));
    if (source.kind != ColumnSource::Kind::kStored) {
      return Corrupt(path, ": this delete file lacks the column \"", column.name, "\"");
    }
  }
  return ReadColumns(schema, file, *reader, columns, {0, reader->num_rows()}, consume);
}

Status CheckDeletesFit(int64_t bytes, const Operation& operation) {
  if (bytes <= operation.runtime().budget.limit()) return Status::OK();
  return Status::OutOfMemory("the rows of this delete file do not fit the memory budget");
}

namespace {

struct PositionsByPath {
  std::map<std::string, std::vector<int64_t>, std::less<>> positions;
  int64_t memory_bytes = 0;
};

Result<std::shared_ptr<const PositionsByPath>> ReadPositionsByPath(const DeleteFile& deletes,
                                                                   Operation& operation) {
  const auto column = [](const char* name, TypePtr type, int32_t field_id) {
    return Column{
        .field = arrow::field(name, std::move(type)), .field_id = field_id, .stored_names = {name}};
  };
  const TableSchema schema({.matching = ColumnMatching::kFieldIdOrStoredName},
                           {column("file_path", arrow::utf8(), kDeletedPathFieldId),
                            column("pos", arrow::int64(), kDeletedPositionFieldId)});
  auto all = std::make_shared<PositionsByPath>();
  auto last = all->positions.end();
  const auto add = [&](std::span<const ArrayPtr> columns, int64_t /*position*/) {
    if (columns[0]->GetNullCount() > 0 || columns[1]->GetNullCount() > 0) {
      return Corrupt("this delete file holds a null");
    }
    const types::CellReader paths(*columns[0]);
    const auto* const positions = columns[1]->GetValues<int64_t>(1);
    for (int64_t row = 0; row < columns[0]->length; ++row) {
      if (last == all->positions.end() || last->first != paths.Bytes(row)) {
        const auto [place, is_new] = all->positions.try_emplace(std::string(paths.Bytes(row)));
        last = place;
        if (is_new) all->memory_bytes += std::ssize(last->first) + int64_t{sizeof(*last)};
      }
      last->second.push_back(positions[row]);
    }
    all->memory_bytes += columns[0]->length * int64_t{sizeof(int64_t)};
    return CheckDeletesFit(all->memory_bytes, operation);
  };
  ARROW_RETURN_NOT_OK(ReadDeleteRows(
      schema, {.identity = deletes.identity, .format = deletes.format}, operation, add));
  for (auto& [path, positions] : all->positions) {
    SortUnique(positions);
  }
  return all;
}

}  // namespace

Result<std::vector<int64_t>> PositionsForPath(const DeleteFile& deletes, Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(
      const auto all,
      runtime::Cached<PositionsByPath>(operation, "positions " + deletes.identity.Key('X'),
                                       [&] { return ReadPositionsByPath(deletes, operation); }));
  const auto found = all->positions.find(deletes.data_path);
  return found == all->positions.end() ? std::vector<int64_t>() : found->second;
}

}  // namespace skipstone::table
