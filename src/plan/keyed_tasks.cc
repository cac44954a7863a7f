#include "plan/keyed_tasks.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "plan/file_keys.h"
#include "plan/packer.h"

namespace skipstone::plan {
namespace {

using KeyTuple = std::vector<ShardKey>;
using RowsByKey = std::map<KeyTuple, prune::RowSelection>;

struct KeyColumn {
  const filter::ColumnPath* path = nullptr;
  FileKeys keys;
};

// The hashes of other types differ between table formats, or between types that a host shows alike.
bool IsHashedAlike(const arrow::DataType& type) {
  if (type.id() == arrow::Type::TIMESTAMP) {
    return static_cast<const arrow::TimestampType&>(type).unit() == arrow::TimeUnit::MICRO;
  }
  return arrow::is_signed_integer(type.id()) || arrow::is_string(type.id()) ||
         type.id() == arrow::Type::DATE32;
}

Result<std::vector<KeyColumn>> ProvenColumns(const table::TableState& table,
                                             std::span<const filter::ColumnPath> columns,
                                             std::span<const FilePlan> files,
                                             Operation& operation) {
  std::vector<int64_t> indices(files.size());
  std::ranges::transform(files, indices.begin(), &FilePlan::index);
  // A file that is only counted cannot be cut.
  const KeyUnit unit =
      std::ranges::all_of(files, &FilePlan::opened) ? KeyUnit::kZone : KeyUnit::kFile;
  std::vector<KeyColumn> proven;
  for (const filter::ColumnPath& column : columns) {
    ARROW_ASSIGN_OR_RAISE(FileKeys keys, FileKeys::Find(table, column, indices, operation, unit));
    if (!keys.reason().empty()) continue;
    const bool hashed_alike = IsHashedAlike(*column.type);
    if (hashed_alike) keys.PreferBuckets();
    if (keys.buckets() == 0 || (keys.buckets() > 1 && hashed_alike)) {
      proven.push_back({&column, std::move(keys)});
    }
  }
  return proven;
}

Result<RowsByKey> SplitByKeys(std::span<const KeyColumn> columns, size_t file) {
  RowsByKey parts = {{KeyTuple(), prune::RowSelection({0, INT64_MAX})}};
  for (const KeyColumn& column : columns) {
    ARROW_ASSIGN_OR_RAISE(const KeyedRows by_key, column.keys.RowsOf(file));
    RowsByKey finer;
    for (const auto& [tuple, rows] : parts) {
      for (const auto& [key, its_rows] : by_key) {
        prune::RowSelection both = prune::Intersect(rows, its_rows);
        if (both.empty()) continue;
        KeyTuple longer = tuple;
        longer.push_back(key);
        finer.emplace(std::move(longer), std::move(both));
      }
    }
    parts = std::move(finer);
  }
  return parts;
}

// The plan for only some `rows` of a file. A row group that they cut is read as if it were
// undecided, since only then does its reader heed `indexed_rows`.
FilePlan PartOfFile(FilePlan plan, const prune::RowSelection& rows,
                    std::span<const format::RowGroup> extents) {
  table::DataFile data = *plan.file;
  data.indexed_rows = std::make_shared<prune::RowSelection>(
      data.indexed_rows ? prune::Intersect(*data.indexed_rows, rows) : rows);
  for (size_t index = 0; index < extents.size(); ++index) {
    GroupPlan& group = plan.groups[index];
    const auto [first, size] = extents[index];
    const int64_t inside = prune::Slice(*data.indexed_rows, first, first + size).num_rows();
    if (inside == size) continue;
    group.verdict = prune::Verdict::kSome;
    group.rows = group.wanted = std::min(group.wanted, inside);
    group.bytes = static_cast<int64_t>(static_cast<double>(group.bytes) * inside / size);
  }
  plan.file = std::make_shared<table::DataFile>(std::move(data));
  return plan;
}

Result<std::shared_ptr<arrow::RecordBatch>> KeysToBatch(std::span<const KeyColumn> columns,
                                                        std::span<const KeyTuple> tuples) {
  arrow::FieldVector fields;
  arrow::ArrayVector arrays;
  for (const KeyColumn& column : columns) {
    std::vector<ShardKey> keys;
    keys.reserve(tuples.size());
    for (const KeyTuple& tuple : tuples) keys.push_back(tuple[arrays.size()]);
    const int32_t buckets = column.keys.buckets();
    ARROW_ASSIGN_OR_RAISE(auto array,
                          KeysToArray(keys, buckets > 0 ? *arrow::int32() : *column.path->type));
    fields.push_back(arrow::field(
        column.path->name, array->type(),
        buckets > 0 ? arrow::key_value_metadata({"skipstone.buckets"}, {std::to_string(buckets)})
                    : nullptr));
    arrays.push_back(std::move(array));
  }
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), std::ssize(tuples),
                                  std::move(arrays));
}

}  // namespace

Result<KeyedTasks> PackByKey(const table::TableState& table,
                             std::span<const filter::ColumnPath> columns,
                             std::span<const FilePlan> files, int64_t target_bytes,
                             Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(const auto proven, ProvenColumns(table, columns, files, operation));
  KeyedTasks result;
  if (proven.empty()) return result;

  std::map<KeyTuple, Packer> packers;
  const auto add = [&](const KeyTuple& key, const FilePlan& file) {
    packers.try_emplace(key, target_bytes, /*ordered=*/true).first->second.Add(file);
  };
  for (size_t i = 0; i < files.size(); ++i) {
    ARROW_RETURN_NOT_OK(operation.Poll());
    ARROW_ASSIGN_OR_RAISE(const RowsByKey parts, SplitByKeys(proven, i));
    if (parts.size() == 1) add(parts.begin()->first, files[i]);
    if (parts.size() <= 1) continue;
    ARROW_ASSIGN_OR_RAISE(const auto reader, table::OpenReader(*files[i].file, operation));
    for (const auto& [key, rows] : parts) add(key, PartOfFile(files[i], rows, reader->groups()));
  }

  std::vector<KeyTuple> tuples;
  for (auto& [key, packer] : packers) {
    packer.Flush();
    for (ReadTask& task : packer.TakeClosed()) {
      result.tasks.push_back(std::move(task));
      tuples.push_back(key);
    }
  }
  ARROW_ASSIGN_OR_RAISE(result.keys, KeysToBatch(proven, tuples));
  return result;
}

}  // namespace skipstone::plan
