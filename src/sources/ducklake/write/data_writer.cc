#include "sources/ducklake/write/data_writer.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/chunked_array.h>
#include <arrow/memory_pool.h>
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "format/parquet/column_encoder.h"
#include "sources/ducklake/write/fit.h"
#include "sources/ducklake/write/sort_rows.h"
#include "types/cast.h"
#include "types/fixed_lists.h"
#include "types/plain_bytes.h"

namespace skipstone::ducklake {
namespace {

constexpr int64_t kGroupRows = 512 << 10;
constexpr int64_t kGroupBytes = 32 << 20;
// Arranging joins each column into one array, and Arrow's offsets reach only 2 GiB.
constexpr int64_t kMostRunBytes = 1 << 30;
// These bound a footer, and the row ids that are read to learn a file's ranges.
constexpr int64_t kFileGroups = 1024;
constexpr int64_t kFileRows = 32 << 20;

bool IsInSeconds(const arrow::DataType& type) {
  return type.Equals(arrow::TimestampType(arrow::TimeUnit::SECOND));
}

// Parquet has no timestamps in seconds, and libparquet's own conversion fails on infinity.
// Nor has it lists of a fixed size.
Result<ArrayPtr> AsStored(const ArrayPtr& values, const TypePtr& stored) {
  if (IsInSeconds(*values->type)) return types::Cast(values, stored, types::CastPolicy::kPromote);
  if (values->child_data.empty()) return values;
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr plain, types::WithoutFixedSize(values));
  ArrayPtr result = types::WithType(plain, stored);
  for (int i = 0; i < stored->num_fields(); ++i) {
    ARROW_ASSIGN_OR_RAISE(result->child_data[i],
                          AsStored(plain->child_data[i], stored->field(i)->type()));
  }
  return result;
}

std::shared_ptr<arrow::Field> WithIds(const table::Column& column, bool nullable) {
  TypePtr type = column.field->type();
  arrow::FieldVector children;
  for (const table::Column& child : column.children) {
    children.push_back(WithIds(child, type->id() != arrow::Type::MAP || !children.empty()));
  }
  if (type->id() == arrow::Type::MAP) {
    type = std::make_shared<arrow::MapType>(children[0], children[1]);
  } else if (!children.empty()) {
    type = type->id() == arrow::Type::STRUCT ? arrow::struct_(children) : arrow::list(children[0]);
  } else if (IsInSeconds(*type)) {
    type = arrow::timestamp(arrow::TimeUnit::MILLI);
  }
  return arrow::field(
      column.field->name(), std::move(type), nullable,
      arrow::key_value_metadata({"PARQUET:field_id"}, {std::to_string(column.field_id)}));
}

// The bytes of each row in a stretch that is far above the mean, and 0 for other rows. Empty if
// there is no such stretch.
std::vector<int64_t> UnevenRowSizes(const std::vector<arrow::ArrayDataVector>& run, int64_t rows,
                                    int64_t mean_bytes) {
  constexpr int64_t kStretch = 1024;
  std::vector<int64_t> sizes;
  arrow::ArrayDataVector piece(run.size());
  for (int64_t index = 0, start = 0; start < rows; start += run[0][index++]->length) {
    for (size_t column = 0; column < run.size(); ++column) piece[column] = run[column][index];
    for (int64_t first = 0; first < piece[0]->length; first += kStretch) {
      const int64_t count = std::min(kStretch, piece[0]->length - first);
      if (types::PlainBytes(piece, first, count) <= (2 * count * mean_bytes) + (1 << 20)) continue;
      sizes.resize(rows);
      for (int64_t row = first; row < first + count; ++row) {
        sizes[start + row] = types::PlainBytes(piece, row, 1);
      }
    }
  }
  return sizes;
}

}  // namespace

table::Column EmbeddedColumn(int32_t field_id) {
  return {arrow::field(field_id == table::kRowIdFieldId ? "_ducklake_internal_row_id"
                                                        : "_ducklake_internal_snapshot_id",
                       arrow::int64()),
          field_id};
}

TableDefinition WithRowIds(TableDefinition table) {
  table.columns.push_back(EmbeddedColumn(table::kRowIdFieldId));
  return table;
}

void AddStatistics(const table::Column& column, std::span<const parquet::Leaf> leaves,
                   StatisticsByField& out) {
  std::vector<const table::Column*> described;
  CollectLeaves(column, described);
  for (size_t i = 0; i < leaves.size(); ++i) {
    out.try_emplace(described[i]->field_id, described[i]->field->type())
        .first->second.summary.Add(leaves[i].summary);
  }
}

// A row group on its way to a file. Its columns are encoded apart.
struct DataWriter::Group {
  const Partition* partition = nullptr;
  int64_t first = 0;
  int64_t rows = 0;
  std::vector<std::vector<parquet::ChunkBytes>> encoded;
  std::vector<std::vector<parquet::Leaf>> leaves;
  size_t columns_done = 0;
  std::vector<GroupColumn> given;  // Only from AddGroup().
};

DataWriter::DataWriter(TableWrite& write, TableDefinition form, std::string folder,
                       std::string_view suffix)
    : write_(write),
      form_(std::move(form)),
      folder_(std::move(folder)),
      suffix_(suffix),
      rearranges_(!form_.partition_keys.empty() || !form_.sort_keys.empty()),
      run_(form_.columns.size()) {
  for (const table::Column& column : form_.columns) fields_.push_back(WithIds(column, true));
  // A run is held twice while it is joined, and once more as it is encoded.
  const runtime::Runtime& runtime = write.operation().runtime();
  most_run_bytes_ = std::min({runtime.budget.limit() / 4, kMostRunBytes,
                              rearranges_ ? kMostRunBytes : 8 * kGroupBytes * runtime.cpu.size()});
}

Status DataWriter::Add(const arrow::ArrayDataVector& columns) {
  if (columns[0]->length == 0) return Status::OK();
  const int64_t bytes = BytesOf(columns) + (rearranges_ ? 24 * columns[0]->length : 0);
  if (run_bytes_.bytes() + bytes > most_run_bytes_) ARROW_RETURN_NOT_OK(WriteRun());
  for (size_t i = 0; i < run_.size(); ++i) run_[i].push_back(columns[i]);
  run_rows_ += columns[0]->length;
  run_bytes_.Reset(write_.operation().runtime().budget, run_bytes_.bytes() + bytes);
  return Status::OK();
}

Result<std::vector<DataWriter::Group>> DataWriter::CutRun(Arrangement& arrangement,
                                                          arrow::ArrayDataVector& joined) {
  const int64_t most_bytes = std::clamp<int64_t>(form_.target_file_bytes, 1, kGroupBytes);
  const int64_t mean_bytes = (run_bytes_.bytes() / run_rows_) + 1;
  const int64_t most_rows = std::clamp<int64_t>(most_bytes / mean_bytes, 1, kGroupRows);
  const std::vector<int64_t> sizes = UnevenRowSizes(run_, run_rows_, mean_bytes);
  arrangement.partitions = {{.rows = run_rows_}};
  if (rearranges_) {
    ARROW_RETURN_NOT_OK(
        write_.operation().ParallelFor(runtime::Pool::kCpu, std::ssize(run_), 0, [&](int64_t i) {
          return types::Concatenate(std::exchange(run_[i], {})).Value(&joined[i]);
        }));
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr sorted, SortedRows(form_, joined, write_.operation()));
    const Operation::Scope scope(write_.operation());
    ARROW_ASSIGN_OR_RAISE(arrangement, Arrange(form_, joined, sorted));
  }
  const int64_t* const order =
      arrangement.order ? arrangement.order->GetValues<int64_t>(1) : nullptr;
  std::vector<Group> groups;
  for (const Partition& partition : arrangement.partitions) {
    const int64_t count = (partition.rows + most_rows - 1) / most_rows;
    for (int64_t i = 0; i < count; ++i) {
      int64_t first = partition.first + (partition.rows * i / count);
      const int64_t end = partition.first + (partition.rows * (i + 1) / count);
      for (int64_t at = first, bytes = 0; at < end && !sizes.empty(); ++at) {
        const int64_t size = sizes[order != nullptr ? order[at] : at];
        bytes += size;
        if (bytes <= most_bytes || at == first) continue;
        groups.push_back({&partition, first, at - first});
        first = at;
        bytes = size;
      }
      groups.push_back({&partition, first, end - first});
    }
  }
  return groups;
}

Status DataWriter::Encode(Group& group, size_t column, const ArrayPtr& order,
                          const ArrayPtr& joined, std::mutex& huge_turn) const {
  arrow::ArrayVector chunks;
  if (order) {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr taken,
                          types::TakeValues(joined, order->Slice(group.first, group.rows)));
    chunks.push_back(arrow::MakeArray(taken));
  } else {
    int64_t skip = group.first;
    int64_t left = group.rows;
    for (const ArrayPtr& piece : joined ? std::span(&joined, 1) : std::span(run_[column])) {
      if (skip < piece->length && left > 0) {
        left -= chunks.emplace_back(arrow::MakeArray(piece->Slice(skip, left)))->length();
      }
      skip = std::max<int64_t>(0, skip - piece->length);
    }
  }
  const arrow::ChunkedArray values(std::move(chunks));
  auto leaves = parquet::SplitIntoLeaves(values);
  if (!leaves.ok() && !leaves.status().IsOutOfMemory()) {
    return Error(ErrorKind::kSchema, "column \"", fields_[column]->name(),
                 "\": ", leaves.status().message());
  }
  ARROW_ASSIGN_OR_RAISE(group.leaves[column], std::move(leaves));
  arrow::ArrayVector stored;
  for (const auto& chunk : values.chunks()) {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr data, AsStored(chunk->data(), fields_[column]->type()));
    stored.push_back(arrow::MakeArray(data));
  }

  // Huge values take turns where the budget has no room for each thread's copies.
  const bool is_huge = std::ranges::any_of(group.leaves[column], parquet::HasHugeValue);
  const runtime::Runtime& runtime = write_.operation().runtime();
  std::unique_lock turn(huge_turn, std::defer_lock);
  if (is_huge && !runtime.budget.Fits(6 * kGroupBytes * runtime.cpu.size())) turn.lock();
  ARROW_RETURN_NOT_OK(write_.operation().Poll());
  ARROW_ASSIGN_OR_RAISE(
      const auto encoded,
      parquet::EncodeColumn(fields_[column], arrow::ChunkedArray(std::move(stored)),
                            group.leaves[column], form_.layout));
  ARROW_ASSIGN_OR_RAISE(group.encoded[column], parquet::ChunksOf(encoded));
  if (turn) arrow::default_memory_pool()->ReleaseUnused();
  for (parquet::Leaf& leaf : group.leaves[column]) leaf.chunks.clear();
  return Status::OK();
}

Result<std::shared_ptr<arrow::Buffer>> DataWriter::EncodedSchema() {
  if (!encoded_schema_) {
    ARROW_ASSIGN_OR_RAISE(encoded_schema_,
                          parquet::EncodeSchema(arrow::Schema(fields_), form_.layout));
  }
  return encoded_schema_;
}

Status DataWriter::AddGroup(const Partition& partition, int64_t rows,
                            std::vector<GroupColumn> columns) {
  const size_t width = run_.size();
  Group group = {.partition = &partition, .rows = rows, .given = std::move(columns)};
  group.encoded.resize(width);
  group.leaves.resize(width);
  std::mutex huge_turn;
  ARROW_RETURN_NOT_OK(
      write_.operation().ParallelFor(runtime::Pool::kCpu, std::ssize(run_), 0, [&](int64_t i) {
        GroupColumn& column = group.given[i];
        run_[i] = std::move(column.values);
        if (!column.copied) return Encode(group, i, nullptr, nullptr, huge_turn);
        group.encoded[i] = std::move(column.copied->chunks);
        return Status::OK();
      }));
  run_.assign(width, {});
  return Store(group);
}

Status DataWriter::WriteRun() {
  if (run_rows_ == 0) return Status::OK();
  Operation& operation = write_.operation();
  const runtime::Reservation working(operation.runtime().budget, run_bytes_.bytes());
  const size_t width = run_.size();
  Arrangement arrangement;
  arrow::ArrayDataVector joined(width);
  ARROW_ASSIGN_OR_RAISE(std::vector<Group> groups, CutRun(arrangement, joined));

  // Whoever completes the oldest group stores it, and any after it, while the others encode on.
  std::mutex mutex;
  std::mutex huge_turn;
  size_t stored = 0;
  bool storing = false;
  const auto count = static_cast<int64_t>(groups.size() * width);
  ARROW_RETURN_NOT_OK(
      operation.ParallelFor(runtime::Pool::kCpu, count, 0, [&](int64_t task) -> Status {
        Group& group = groups[task / width];
        const size_t column = task % width;
        std::unique_lock lock(mutex);
        group.encoded.resize(width);
        group.leaves.resize(width);
        lock.unlock();
        ARROW_RETURN_NOT_OK(Encode(group, column, arrangement.order, joined[column], huge_turn));
        lock.lock();
        ++group.columns_done;
        if (std::exchange(storing, true)) return Status::OK();
        for (; stored < groups.size() && groups[stored].columns_done == width; ++stored) {
          lock.unlock();
          ARROW_RETURN_NOT_OK(Store(groups[stored]));
          lock.lock();
        }
        storing = false;
        return Status::OK();
      }));
  run_.assign(width, {});
  run_rows_ = 0;
  run_bytes_ = {};
  return Status::OK();
}

Status DataWriter::Store(Group& group) {
  const PartitionValueList& values = group.partition->values;
  auto open = open_.find(values);
  if (open == open_.end()) {
    ARROW_ASSIGN_OR_RAISE(std::string name,
                          write_.NameFile(folder_ + group.partition->folder, suffix_));
    ARROW_ASSIGN_OR_RAISE(auto schema, EncodedSchema());
    parquet::FileSplicer splicer(write_.LocalPath(name), std::move(schema));
    NewDataFile file = {.partition_values = values};
    file.file.path = std::move(name);
    open = open_.emplace(values, OpenFile{std::move(splicer), std::move(file)}).first;
  }
  parquet::FileSplicer& splicer = open->second.splicer;
  std::vector<parquet::ChunkBytes> chunks;
  for (auto& column : std::exchange(group.encoded, {})) {
    std::ranges::move(column, std::back_inserter(chunks));
  }
  ARROW_RETURN_NOT_OK(splicer.AddRowGroup(chunks, group.rows));
  for (size_t i = 0; i < group.given.size(); ++i) {
    const auto& copied = group.given[i].copied;
    if (copied) AddCopiedStatistics(form_.columns[i], *copied, open->second);
  }
  for (size_t i = 0; const auto& leaves : std::exchange(group.leaves, {})) {
    AddStatistics(form_.columns[i++], leaves, open->second.file.statistics);
  }
  if (form_.target_file_bytes == INT64_MAX ||
      (splicer.bytes() < form_.target_file_bytes && splicer.row_groups() < kFileGroups &&
       splicer.rows() < kFileRows)) {
    return Status::OK();
  }
  return Close(open_.extract(open).mapped());
}

void DataWriter::AddCopiedStatistics(const table::Column& column,
                                     const parquet::CopiedColumn& copied, OpenFile& open) {
  std::vector<const table::Column*> leaves;
  CollectLeaves(column, leaves);
  for (size_t i = 0; i < leaves.size(); ++i) {
    const TypePtr& type = leaves[i]->field->type();
    const auto& known = copied.summaries[i];
    if (known && types::WithoutExtension(known->type)->Equals(types::WithoutExtension(type))) {
      open.file.statistics.try_emplace(leaves[i]->field_id, type)
          .first->second.summary.Add(known->values);
    } else {
      open.unsummarized.insert(leaves[i]->field_id);
    }
  }
}

Status DataWriter::Close(OpenFile& open) {
  NewDataFile& file = finished_.emplace_back(std::move(open.file));
  for (const int32_t field_id : open.unsummarized) file.statistics.erase(field_id);
  ARROW_ASSIGN_OR_RAISE(file.file.footer_bytes, open.splicer.Finish());
  file.file.rows = open.splicer.rows();
  file.file.bytes = open.splicer.bytes();
  if (const auto snapshots = file.statistics.extract(table::kSnapshotIdFieldId)) {
    const parquet::LeafSummary& ids = snapshots.mapped().summary;
    file.ids.embeds_snapshot_ids = true;
    file.snapshots = {static_cast<int64_t>(std::get<types::Int128>(*ids.min)),
                      static_cast<int64_t>(std::get<types::Int128>(*ids.max))};
  }
  if (file.statistics.erase(table::kRowIdFieldId) > 0) ARROW_RETURN_NOT_OK(write_.ExamineIds(file));
  return write_.FinishFile(file.file);
}

Status DataWriter::Finish(std::vector<NewDataFile>& out) {
  ARROW_RETURN_NOT_OK(WriteRun());
  for (auto& [values, open] : open_) ARROW_RETURN_NOT_OK(Close(open));
  std::ranges::move(finished_, std::back_inserter(out));
  return Status::OK();
}

}  // namespace skipstone::ducklake
