#include "scan/take.h"

#include <arrow/array/builder_primitive.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <arrow/type_traits.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>
#include <string_view>
#include <tuple>
#include <utility>

#include "runtime/key_sort.h"
#include "scan/group_reader.h"
#include "types/domain.h"

namespace skipstone::scan {
namespace {

constexpr int64_t kAbsent = -1;
constexpr int64_t kBatchBytes = 64 << 20;
// Reordering joins each column into one array, and Arrow's offsets reach only 2 GiB.
constexpr int64_t kMaxReorderBytes = 1 << 30;

// Ascending positions of one row group.
struct Fetch {
  std::shared_ptr<const table::DataFile> file;
  int group = 0;
  prune::RowSelection rows;
  arrow::RecordBatchVector batches;
};

// REQUIRES: `addresses` are all of one file, and ascend.
Result<std::vector<Fetch>> SplitByGroup(const table::TableState& table,
                                        std::span<const table::RowAddress> addresses,
                                        Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(table::DataFile data, table.File(addresses[0].file, operation));
  const auto file = std::make_shared<const table::DataFile>(std::move(data));
  ARROW_ASSIGN_OR_RAISE(const auto opened,
                        table::OpenedFile::Open(*table.schema(), file, {}, operation));
  const std::span<const format::RowGroup> groups = opened->row_groups();

  std::vector<Fetch> fetches;
  int group = 0;
  for (const table::RowAddress& address : addresses) {
    while (group < std::ssize(groups) &&
           address.position >= groups[group].first_row + groups[group].num_rows) {
      ++group;
    }
    if (group == std::ssize(groups)) return Corrupt(opened->path(), ": it has too few rows");
    if (fetches.empty() || fetches.back().group != group) fetches.push_back({file, group});
    const int64_t row = address.position - groups[group].first_row;
    fetches.back().rows.Append({row, row + 1, /*matched=*/true});
  }
  return fetches;
}

Status Read(const plan::Query& query, Fetch& fetch, bool parallel, Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(
      const auto file, table::OpenedFile::Open(*query.table, fetch.file, query.columns, operation));
  ARROW_RETURN_NOT_OK(InFile(file->path(), query.CheckNothingLeftOut(file->reader())));
  GroupReader reader(query, *file, fetch.group, std::move(fetch.rows), {});
  while (!reader.done()) {
    ARROW_RETURN_NOT_OK(operation.Poll());
    ARROW_ASSIGN_OR_RAISE(fetch.batches.emplace_back(),
                          reader.Next({.bytes = kBatchBytes, .parallel = parallel}));
  }
  return Status::OK();
}

// REQUIRES: `addresses` ascend by file and position.
Result<arrow::RecordBatchVector> ReadAddresses(const table::TableState& table,
                                               const plan::Query& query,
                                               std::span<const table::RowAddress> addresses,
                                               Operation& operation) {
  std::vector<std::span<const table::RowAddress>> by_file;
  while (!addresses.empty()) {
    const auto end =
        std::ranges::upper_bound(addresses, addresses[0].file, {}, &table::RowAddress::file);
    by_file.emplace_back(addresses.begin(), end);
    addresses = {end, addresses.end()};
  }
  std::vector<std::vector<Fetch>> of_files(by_file.size());
  ARROW_RETURN_NOT_OK(operation.ParallelFor(
      runtime::Pool::kIo, std::ssize(by_file), 0,
      [&](int64_t i) { return SplitByGroup(table, by_file[i], operation).Value(&of_files[i]); }));
  std::vector<Fetch> fetches;
  for (auto& of_file : of_files) std::ranges::move(of_file, std::back_inserter(fetches));

  const int64_t count = std::ssize(fetches);
  const bool by_column = count < operation.runtime().cpu.size();
  ARROW_RETURN_NOT_OK(operation.ParallelFor(runtime::Pool::kCpu, count, count, [&](int64_t i) {
    return Read(query, fetches[i], by_column, operation);
  }));
  arrow::RecordBatchVector batches;
  for (Fetch& fetch : fetches) std::ranges::move(fetch.batches, std::back_inserter(batches));
  return batches;
}

// The bytes of each row of `pieces`, if they are vectors of numbers without nulls. Otherwise none.
std::vector<std::string_view> BytesOfVectors(const arrow::ArrayDataVector& pieces) {
  const arrow::DataType& type = types::StorageOf(*pieces[0]->type);
  if (type.id() != arrow::Type::FIXED_SIZE_LIST || !arrow::is_numeric(*type.field(0)->type())) {
    return {};
  }
  const int64_t item = type.field(0)->type()->byte_width();
  const int64_t width = item * static_cast<const arrow::FixedSizeListType&>(type).list_size();
  std::vector<std::string_view> rows;
  for (const ArrayPtr& piece : pieces) {
    const arrow::ArrayData& items = *piece->child_data[0];
    if (width == 0 || piece->MayHaveNulls() || items.MayHaveNulls()) return {};
    const char* const first = items.GetValues<char>(1, items.offset * item);
    for (int64_t row = piece->offset; row < piece->offset + piece->length; ++row) {
      rows.emplace_back(first + (row * width), width);
    }
  }
  return rows;
}

// Embeddings are so wide that joining the pieces first would cost as much as reading them did.
Result<ArrayPtr> ReorderColumn(const arrow::ArrayDataVector& pieces, const ArrayPtr& order) {
  const std::vector<std::string_view> rows = BytesOfVectors(pieces);
  if (rows.empty() || order->GetNullCount() > 0) {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr values, types::Concatenate(pieces));
    return types::TakeValues(values, order);
  }
  ARROW_ASSIGN_OR_RAISE(const auto bytes, io::AllocatePadded(order->length * std::ssize(rows[0])));
  char* out = bytes->mutable_data_as<char>();
  for (const int64_t row : std::span(order->GetValues<int64_t>(1), order->length)) {
    out = std::ranges::copy(rows[row], out).out;
  }
  const TypePtr& item = pieces[0]->child_data[0]->type;
  return arrow::ArrayData::Make(
      pieces[0]->type, order->length, {nullptr},
      {arrow::ArrayData::Make(item, bytes->size() / item->byte_width(), {nullptr, bytes}, 0)}, 0);
}

// Row i of the result is row order[i] of `batches`, or null where that is kAbsent.
Result<std::shared_ptr<arrow::RecordBatch>> Reorder(const std::shared_ptr<arrow::Schema>& schema,
                                                    const arrow::RecordBatchVector& batches,
                                                    std::span<const int64_t> order,
                                                    Operation& operation) {
  arrow::Int64Builder builder;
  ARROW_RETURN_NOT_OK(builder.Reserve(std::ssize(order)));
  for (const int64_t row : order) {
    row == kAbsent ? builder.UnsafeAppendNull() : builder.UnsafeAppend(row);
  }
  ARROW_ASSIGN_OR_RAISE(const auto indices, builder.Finish());

  arrow::ArrayDataVector columns(schema->num_fields());
  ARROW_RETURN_NOT_OK(
      operation.ParallelFor(runtime::Pool::kCpu, std::ssize(columns), 0, [&](int64_t i) {
        const auto column = static_cast<int>(i);
        if (batches.empty()) {
          return types::MakeNulls(schema->field(column)->type(), indices->length())
              .Value(&columns[i]);
        }
        arrow::ArrayDataVector pieces;
        for (const auto& batch : batches) pieces.push_back(batch->column_data(column));
        return ReorderColumn(pieces, indices->data()).Value(&columns[i]);
      }));
  return arrow::RecordBatch::Make(schema, indices->length(), std::move(columns));
}

struct Located {
  std::vector<table::RowAddress> addresses;  // Each once, ascending by file and position.
  std::vector<int64_t> order;                // For each row of the result: its address, or kAbsent.
};

// The numbers below `count`, by their keys, which are arrays of int64_t.
template <typename KeyOf>
Result<std::vector<int64_t>> OrderBy(int64_t count, const KeyOf& key_of, Operation& operation) {
  std::vector<int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  if (std::ranges::is_sorted(order, {}, key_of)) return order;
  const runtime::KeyWords words = [&](int64_t i, int64_t depth) -> std::optional<uint64_t> {
    const auto key = key_of(i);
    if (depth >= std::ssize(key)) return std::nullopt;
    return static_cast<uint64_t>(key[depth]) ^ (uint64_t{1} << 63);
  };
  return runtime::SortByKeys(count, words, operation);
}

// A loop over millions of scattered rows takes seconds.
template <typename Body>
Status ForEachPolling(std::span<const int64_t> numbers, Operation& operation, const Body& body) {
  constexpr size_t kPollRows = 256 << 10;
  for (size_t i = 0; i < numbers.size(); ++i) {
    if (i % kPollRows == kPollRows - 1) ARROW_RETURN_NOT_OK(operation.Poll());
    body(numbers[i]);
  }
  return Status::OK();
}

Result<Located> Locate(const table::RowLocator& locator, std::span<const int64_t> row_ids,
                       Missing missing, Operation& operation) {
  const auto id_of = [&](int64_t i) { return std::array{row_ids[i]}; };
  ARROW_ASSIGN_OR_RAISE(const auto by_id, OrderBy(std::ssize(row_ids), id_of, operation));
  Located located{.order = std::vector<int64_t>(row_ids.size())};
  std::vector<int64_t> distinct;
  ARROW_RETURN_NOT_OK(ForEachPolling(by_id, operation, [&](int64_t where) {
    if (distinct.empty() || distinct.back() != row_ids[where]) distinct.push_back(row_ids[where]);
    located.order[where] = std::ssize(distinct) - 1;
  }));
  ARROW_ASSIGN_OR_RAISE(const std::vector<table::RowAddress> found,
                        locator.Locate(distinct, operation));

  const auto place = [&](int64_t i) { return std::array{found[i].file, found[i].position}; };
  ARROW_ASSIGN_OR_RAISE(const auto by_address, OrderBy(std::ssize(found), place, operation));
  std::vector<int64_t> rank(found.size(), kAbsent);
  ARROW_RETURN_NOT_OK(ForEachPolling(by_address, operation, [&](int64_t i) {
    if (found[i].file < 0) return;
    rank[i] = std::ssize(located.addresses);
    located.addresses.push_back(found[i]);
  }));
  int64_t* next = located.order.data();
  ARROW_RETURN_NOT_OK(
      ForEachPolling(located.order, operation, [&](int64_t i) { *next++ = rank[i]; }));

  const auto absent = std::ranges::find(located.order, kAbsent);
  if (absent != located.order.end() && missing == Missing::kError) {
    return Error(ErrorKind::kRowId, "the table has no row with id ",
                 row_ids[absent - located.order.begin()],
                 "; to allow such ids, set missing to \"skip\" or \"null\"");
  }
  if (missing == Missing::kSkip) std::erase(located.order, kAbsent);
  return located;
}

bool FitsOneBatch(const arrow::RecordBatchVector& batches, const Located& located) {
  int64_t bytes = 0;
  for (const auto& batch : batches) bytes += arrow::util::TotalBufferSize(*batch);
  return bytes <= kMaxReorderBytes || located.order.size() == 1;
}

Status TakeInto(const table::TableState& table, const table::RowLocator& locator,
                const plan::Query& query, const std::shared_ptr<arrow::Schema>& schema,
                std::span<const int64_t> row_ids, Missing missing, Operation& operation,
                arrow::RecordBatchVector& out) {
  ARROW_ASSIGN_OR_RAISE(const Located located, Locate(locator, row_ids, missing, operation));
  ARROW_ASSIGN_OR_RAISE(auto batches, ReadAddresses(table, query, located.addresses, operation));
  const std::vector<int64_t>& order = located.order;
  const bool as_read = order.size() == located.addresses.size() &&
                       std::ranges::adjacent_find(order, std::greater_equal()) == order.end();
  if (as_read) {
    for (const auto& batch : batches) {
      out.push_back(arrow::RecordBatch::Make(schema, batch->num_rows(), batch->column_data()));
    }
    return Status::OK();
  }
  if (FitsOneBatch(batches, located)) {
    auto batch = Reorder(schema, batches, order, operation);
    // Repeats can still make it too large, which Arrow reports in several ways.
    const bool too_large = batch.status().IsCapacityError() || batch.status().IsInvalid();
    if (!too_large || row_ids.size() == 1) return std::move(batch).Value(&out.emplace_back());
  }
  batches.clear();
  const size_t half = row_ids.size() / 2;
  ARROW_RETURN_NOT_OK(
      TakeInto(table, locator, query, schema, row_ids.first(half), missing, operation, out));
  return TakeInto(table, locator, query, schema, row_ids.subspan(half), missing, operation, out);
}

// The id of a row is the index of its address.
class ListedAddresses final : public table::RowLocator {
 public:
  explicit ListedAddresses(std::span<const table::RowAddress> addresses) : addresses_(addresses) {}

  Result<std::vector<table::RowAddress>> Locate(std::span<const int64_t> row_ids,
                                                Operation& /*operation*/) const override {
    std::vector<table::RowAddress> found;
    found.reserve(row_ids.size());
    for (const int64_t id : row_ids) found.push_back(addresses_[id]);
    return found;
  }

 private:
  std::span<const table::RowAddress> addresses_;
};

}  // namespace

Result<std::shared_ptr<arrow::Table>> TakeAddresses(const table::TableState& table,
                                                    const plan::Query& query,
                                                    std::span<const table::RowAddress> addresses,
                                                    Operation& operation) {
  std::vector<int64_t> ids(addresses.size());
  std::iota(ids.begin(), ids.end(), 0);
  arrow::RecordBatchVector batches;
  ARROW_RETURN_NOT_OK(TakeInto(table, ListedAddresses(addresses), query, query.schema, ids,
                               Missing::kError, operation, batches));
  return arrow::Table::FromRecordBatches(query.schema, batches);
}

Result<std::shared_ptr<arrow::Table>> TakeRowIds(const table::TableState& table,
                                                 const plan::Query& query,
                                                 std::span<const int64_t> row_ids, Missing missing,
                                                 Operation& operation) {
  std::shared_ptr<arrow::Schema> schema = query.schema;
  if (missing == Missing::kNull) {
    arrow::FieldVector fields;
    for (const auto& field : schema->fields()) fields.push_back(field->WithNullable(true));
    schema = arrow::schema(std::move(fields), schema->metadata());
  }
  arrow::RecordBatchVector batches;
  ARROW_RETURN_NOT_OK(
      TakeInto(table, *table.locator(), query, schema, row_ids, missing, operation, batches));
  return arrow::Table::FromRecordBatches(std::move(schema), batches);
}

}  // namespace skipstone::scan
