#include "table/read_columns.h"

#include <arrow/type.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "table/column_source.h"

namespace skipstone::table {
namespace {

void AddLeaves(const std::vector<Column>& siblings, const filter::ColumnPath& parent,
               std::vector<filter::ColumnPath>& leaves) {
  for (int index = 0; const Column& column : siblings) {
    filter::ColumnPath path = parent;
    path.name += (path.indices.empty() ? "" : ".") + column.field->name();
    path.indices.push_back(index++);
    path.type = column.field->type();
    if (path.type->id() == arrow::Type::STRUCT) {
      AddLeaves(column.children, path, leaves);
    } else {
      leaves.push_back(std::move(path));
    }
  }
}

Status ReadInGroup(const format::FileReader& reader, int index,
                   std::span<const ColumnSource> sources, prune::RowRange rows,
                   const BatchConsumer& consume) {
  constexpr int64_t kBatchRows = 16 << 10;
  const format::RowGroup& group = reader.groups()[index];
  const int64_t begin = std::max<int64_t>(rows.begin - group.first_row, 0);
  const int64_t end = std::min(rows.end - group.first_row, group.num_rows);
  if (begin >= end) return Status::OK();
  const auto reach = end - begin == group.num_rows ? format::Reach::kAll : format::Reach::kFew;
  const auto input = reader.OpenGroup(index, reach, Decoder::kTuned);
  std::vector<std::unique_ptr<format::ColumnReader>> readers;
  for (const ColumnSource& source : sources) {
    ARROW_ASSIGN_OR_RAISE(readers.emplace_back(), source.MakeReader(group, *input));
  }
  std::vector<ArrayPtr> arrays(readers.size());
  for (Rows batch = {begin}; batch.base < end; batch.base += batch.count) {
    ARROW_RETURN_NOT_OK(reader.operation().Poll());
    batch.count = std::min(kBatchRows, end - batch.base);
    for (const auto& column : readers) ARROW_RETURN_NOT_OK(column->Expect(batch));
    input->Announce();
    for (size_t i = 0; i < readers.size(); ++i) {
      ARROW_ASSIGN_OR_RAISE(arrays[i], readers[i]->Read(batch, format::Form::kPlain));
    }
    ARROW_RETURN_NOT_OK(consume(arrays, group.first_row + batch.base));
  }
  return Status::OK();
}

}  // namespace

std::vector<filter::ColumnPath> LeafColumns(const TableSchema& schema) {
  std::vector<filter::ColumnPath> leaves;
  AddLeaves(schema.columns(), {}, leaves);
  return leaves;
}

Status ReadColumns(const TableSchema& schema, const DataFile& file,
                   const format::FileReader& reader, std::span<const filter::ColumnPath> columns,
                   prune::RowRange rows, const BatchConsumer& consume) {
  const auto read = [&] {
    std::vector<ColumnSource> sources;
    for (const filter::ColumnPath& column : columns) {
      ARROW_ASSIGN_OR_RAISE(sources.emplace_back(),
                            ColumnSource::Find(schema, column, file, reader));
    }
    for (int group = 0; group < std::ssize(reader.groups()); ++group) {
      ARROW_RETURN_NOT_OK(ReadInGroup(reader, group, sources, rows, consume));
    }
    return reader.CheckUnchanged();
  };
  return InFile(file.identity.path, CatchExceptions(read));
}

}  // namespace skipstone::table
