#include "graph/store/load_table.h"

#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <atomic>
#include <span>
#include <utility>

#include "base/text.h"
#include "graph/store/saved_table.h"
#include "graph/store/stored_values.h"
#include "graph/values/arrays.h"
#include "table/some_files.h"

namespace skipstone::graph {
namespace {

constexpr int64_t kBlockRows = 16 << 10;

std::string ShowKey(const arrow::ArrayData& keys, int64_t row) {
  const types::CellReader cells(keys);
  if (CypherType::Of(keys.type).is_integer()) {
    const types::Int128 key = cells.Key(row);
    return key < 0 ? std::to_string(static_cast<int64_t>(key))
                   : std::to_string(static_cast<uint64_t>(key));
  }
  return QuoteExcerpt(cells.Bytes(row), '\'');
}

// Loading is extending: by all the rows, or by those that a saved index lacks.
class Loader {
 public:
  Loader(const GraphTable& table, const LoadOptions& options, Operation& operation)
      : table_(table),
        options_(options),
        operation_(operation),
        budget_(operation.runtime().budget),
        loaded_(
            std::make_shared<LoadedTable>(LoadedTable{ops::Allowance(budget_, table.Describe())})) {
    loaded_->ends = options.ends;
    loaded_->has_rows = table.source.distinct == nullptr;
    if (table.is_nodes())
      loaded_->keys = NodeKeys(table.TypeOf(table.keys[0]).arrow, options.wide_ids);
  }

  Result<std::shared_ptr<const LoadedTable>> LoadAll() {
    ARROW_RETURN_NOT_OK(Extend(table_.source.state));
    return Finish();
  }

  Result<std::shared_ptr<const LoadedTable>> LoadFrom(std::shared_ptr<index::SectionFile> file) {
    ARROW_ASSIGN_OR_RAISE(const std::vector<int64_t> since, FilesSince(*file, table_, operation_));
    ARROW_RETURN_NOT_OK(HoldMore(file->memory_bytes()));
    ARROW_RETURN_NOT_OK(AdoptSaved(std::move(file), *loaded_, operation_));
    loaded_->is_all_saved = since.empty();
    if (!since.empty()) {
      ARROW_ASSIGN_OR_RAISE(const auto rest,
                            table::SomeFiles(*table_.source.state, since, operation_));
      ARROW_RETURN_NOT_OK(Extend(rest));
    }
    if (loaded_->saved->is_damaged()) return Corrupt("it is damaged");
    return Finish();
  }

 private:
  int64_t FreeBytes() const { return budget_.limit() - budget_.used(); }
  Status HoldMore(int64_t bytes) {
    return loaded_->allowance.Hold(loaded_->allowance.bytes() + bytes);
  }
  int64_t NewRows() const { return loaded_->size - loaded_->saved_rows; }
  bool NeedsWideIds() const {
    return options_.wide_ids || loaded_->size > int64_t{UINT32_MAX} ||
           (!table_.is_nodes() && (loaded_->ends[0]->wide_ids || loaded_->ends[1]->wide_ids));
  }

  // `files` is null for rows in memory.
  Status Extend(const table::TableState::Ptr& files) {
    if (table_.source.distinct) return CollectKeys(files);
    if (!files) {
      ARROW_RETURN_NOT_OK(Adopt(*table_.source.rows));
    } else {
      ARROW_RETURN_NOT_OK(options_.mode == GraphMode::kMemory ? ReadAll() : ReadKeys(files));
    }
    if (table_.is_nodes()) return IndexNodes();
    if (loaded_->saved && loaded_->from_end[0].id_bytes() == sizeof(uint64_t))
      return Link<uint64_t>();
    if (!NeedsWideIds()) return Link<uint32_t>();
    return loaded_->saved ? Status::Invalid("they need wider ids") : Link<uint64_t>();
  }

  std::shared_ptr<const LoadedTable> Finish() {
    loaded_->wide_ids = NeedsWideIds();
    const int64_t unmatched = loaded_->null_ends + loaded_->dangling_ends;
    if (unmatched > 0 && loaded_->is_sound()) {
      operation_.Warn(table_.Describe(),
                      Concat(unmatched, " of the ", loaded_->size, " ", table_.Describe(),
                             " match nothing: ", loaded_->null_ends, " with a null end, and ",
                             loaded_->dangling_ends, " with an end that is no node's key"));
    }
    return loaded_;
  }

  Status Adopt(const arrow::Table& rows) {
    loaded_->size = rows.num_rows();
    return scan::RowStore::Of(rows).Value(&loaded_->store);
  }

  Status ReadAll() {
    const RowSource& source = table_.source;
    runtime::Reservation charge;
    ARROW_ASSIGN_OR_RAISE(const auto batches, scan::ScanWithin(source.state, source.query,
                                                               FreeBytes(), charge, operation_));
    if (!batches) return ops::OverBudget(table_.Describe() + " in memory mode", budget_);
    ARROW_ASSIGN_OR_RAISE(auto rows, arrow::Table::FromRecordBatches(source.schema(), *batches));
    ARROW_ASSIGN_OR_RAISE(rows, WithDictionaries(rows, operation_));
    charge = runtime::Reservation();
    ARROW_RETURN_NOT_OK(HoldMore(arrow::util::TotalBufferSize(*rows)));
    return Adopt(*rows);
  }

  Result<std::shared_ptr<const plan::Query>> KeyQuery() const {
    const plan::Query& whole = *table_.source.query;
    std::vector<std::string> columns;
    columns.reserve(table_.stored_keys.size() + 1);
    for (const int key : table_.stored_keys) columns.push_back(whole.schema->field(key)->name());
    if (loaded_->has_rows) columns.push_back(scan::RowIdName(*whole.table));
    // Distinct values are numbered as they come, which should be the same every time.
    return plan::Query::Make(whole.table, {.where = whole.options.where,
                                           .columns = std::move(columns),
                                           .ordered = !loaded_->has_rows});
  }

  Status ReadKeys(const table::TableState::Ptr& files) {
    ARROW_ASSIGN_OR_RAISE(const auto query, KeyQuery());
    ARROW_ASSIGN_OR_RAISE(scanned_, scan::ScanRows(files, query, FreeBytes(), operation_));
    if (!scanned_) return ops::OverBudget("the keys of " + table_.Describe(), budget_);
    ARROW_RETURN_NOT_OK(HoldMore(ElementRows::BytesFor(scanned_->row_ids)));
    if (!loaded_->row_ids.Add(scanned_->row_ids)) {
      return Status::Invalid("new rows have ids among the old ones");
    }
    loaded_->size += scanned_->row_ids.size();
    return Status::OK();
  }

  // Holds only the distinct values, however many rows have them.
  Status CollectKeys(const table::TableState::Ptr& files) {
    NodeKeys& keys = loaded_->keys;
    const int64_t others = loaded_->allowance.bytes();
    const auto add = [&](const arrow::Array& values) -> Status {
      for (int64_t begin = 0; begin < values.length(); begin += kBlockRows) {
        ARROW_RETURN_NOT_OK(operation_.Poll());
        ARROW_ASSIGN_OR_RAISE(const auto some,
                              expr::Vector::Of(values.Slice(begin, kBlockRows)->data()));
        keys.Insert(some);
        loaded_->size = keys.size();
        ARROW_RETURN_NOT_OK(loaded_->allowance.Hold(others + keys.memory_bytes()));
      }
      return Status::OK();
    };
    if (!files) {
      for (const int column : table_.stored_keys) {
        for (const auto& chunk : table_.source.rows->column(column)->chunks()) {
          ARROW_RETURN_NOT_OK(add(*chunk));
        }
      }
      return Status::OK();
    }
    ARROW_ASSIGN_OR_RAISE(const auto query, KeyQuery());
    return scan::ScanEach(files, query, operation_, [&](const arrow::RecordBatch& batch) {
      for (const auto& column : batch.columns()) ARROW_RETURN_NOT_OK(add(*column));
      return Status::OK();
    });
  }

  // The values of table_.keys[key] for one block of the new rows, from `begin`.
  Result<ArrayPtr> Keys(int key, int64_t begin) const {
    const int64_t count = std::min(kBlockRows, NewRows() - begin);
    std::vector<scan::Slot> slots = Sequence<scan::Slot>(begin, begin + count);
    if (!scanned_) return StoredValues(*loaded_->store, table_.keys[key], slots);
    for (scan::Slot& slot : slots) slot = scanned_->slots[slot];
    return StoredValues(*scanned_->store, key, slots);
  }

  Status IndexNodes() {
    NodeKeys& index = loaded_->keys;
    const int64_t others = loaded_->allowance.bytes();
    ARROW_RETURN_NOT_OK(HoldMore(NewRows() * 2 * int64_t{sizeof(uint64_t)}));
    index.Reserve(NewRows());
    for (int64_t begin = 0; begin < NewRows(); begin += kBlockRows) {
      ARROW_RETURN_NOT_OK(operation_.Poll());
      ARROW_ASSIGN_OR_RAISE(const ArrayPtr keys, Keys(0, begin));
      const std::vector<uint64_t> numbers = index.Insert(expr::Vector::Flat(keys));
      for (int64_t i = 0; i < keys->length; ++i) {
        if (numbers[i] == kNoElement) {
          return Error(ErrorKind::kSchema, "one of the ", table_.Describe(), " has a null key");
        }
        if (std::cmp_not_equal(numbers[i], loaded_->saved_rows + begin + i)) {
          return Error(ErrorKind::kSchema, "two of the ", table_.Describe(), " have the key ",
                       ShowKey(*keys, i), "; each node needs a key of its own");
        }
      }
      ARROW_RETURN_NOT_OK(loaded_->allowance.Hold(others + index.memory_bytes()));
    }
    return Status::OK();
  }

  template <typename Id>
  Status Link() {
    using Lists = NeighbourLists<Id>;
    const std::array<const LoadedTable*, 2> ends = loaded_->ends;
    const int64_t size = NewRows();
    ops::Allowance scratch(budget_, table_.Describe());
    ARROW_RETURN_NOT_OK(scratch.Hold(2 * size * int64_t{sizeof(Id)}));
    std::array nodes = {std::vector<Id>(size), std::vector<Id>(size)};
    std::atomic<int64_t> null_ends = 0;
    std::atomic<int64_t> unmatched = 0;
    const int64_t blocks = (size + kBlockRows - 1) / kBlockRows;
    ARROW_RETURN_NOT_OK(
        operation_.ParallelFor(runtime::Pool::kCpu, blocks, 0, [&](int64_t block) -> Status {
          const int64_t begin = block * kBlockRows;
          std::array<ArrayPtr, 2> keys;
          for (const int end : {0, 1}) {
            ARROW_ASSIGN_OR_RAISE(keys[end], Keys(end, begin));
            ARROW_ASSIGN_OR_RAISE(const auto found,
                                  ends[end]->FindNodes(expr::Vector::Flat(keys[end])));
            std::ranges::transform(found, nodes[end].begin() + begin,
                                   [](ElementId node) { return static_cast<Id>(node); });
          }
          for (int64_t i = 0; i < keys[0]->length; ++i) {
            if (nodes[0][begin + i] != Lists::kNone && nodes[1][begin + i] != Lists::kNone)
              continue;
            ++unmatched;
            null_ends += keys[0]->IsNull(i) || keys[1]->IsNull(i);
          }
          return Status::OK();
        }));
    scanned_.reset();
    loaded_->null_ends += null_ends;
    loaded_->dangling_ends += unmatched - null_ends;
    if (loaded_->saved) {
      for (const int end : {0, 1}) {
        ARROW_RETURN_NOT_OK(loaded_->from_end[end].template lists<Id>().Extend(
            nodes[end], nodes[1 - end], loaded_->saved_rows, loaded_->allowance, operation_));
      }
      return Status::OK();
    }
    ARROW_RETURN_NOT_OK(HoldMore(Lists::BytesFor(ends[0]->size, size - unmatched) +
                                 Lists::BytesFor(ends[1]->size, size - unmatched)));
    return operation_.ParallelFor(
        runtime::Pool::kCpu, 2, blocks > 1 ? 1 : 0, [&](int64_t end) -> Status {
          ARROW_ASSIGN_OR_RAISE(
              auto lists, Lists::Build(ends[end]->size, nodes[end], nodes[1 - end], operation_));
          loaded_->from_end[end] = Adjacency(std::move(lists));
          return Status::OK();
        });
  }

  const GraphTable& table_;
  const LoadOptions& options_;
  Operation& operation_;
  runtime::MemoryBudget& budget_;
  std::shared_ptr<LoadedTable> loaded_;
  // The key columns, if the rest stays in the files.
  std::shared_ptr<const scan::ScannedRows> scanned_;
};

}  // namespace

Result<std::shared_ptr<const LoadedTable>> LoadTable(const GraphTable& table,
                                                     const LoadOptions& options,
                                                     Operation& operation) {
  std::shared_ptr<index::SectionFile> file;
  if (options.use_saved && options.mode == GraphMode::kLazy && table.source.state) {
    ARROW_ASSIGN_OR_RAISE(file, FindSaved(table, operation));
  }
  if (file) {
    auto loaded = Loader(table, options, operation).LoadFrom(file);
    if (loaded.ok() || KindOf(loaded.status()) == ErrorKind::kCancelled) return loaded;
    if (file->is_damaged()) {
      WarnOfDamage(file->path() + ": it is damaged", operation);
    } else {
      operation.Log(Concat("the saved index of the ", table.Describe(),
                           " is not used: ", loaded.status().message()));
    }
    file.reset();
  }
  return Loader(table, options, operation).LoadAll();
}

}  // namespace skipstone::graph
