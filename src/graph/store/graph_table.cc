#include "graph/store/graph_table.h"

#include <arrow/record_batch.h>
#include <arrow/table.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/text.h"
#include "graph/run/chunk.h"

namespace skipstone::graph {
namespace {

constexpr int64_t kBlockRows = 16 << 10;

std::string ShowKey(const Values& keys, int64_t row) {
  return keys.is_text ? QuoteExcerpt(keys.texts[row], '\'') : std::to_string(keys.words[row]);
}

class Loader {
 public:
  Loader(const GraphTable& table, Operation& operation)
      : table_(table),
        operation_(operation),
        budget_(operation.runtime().budget),
        loaded_(std::make_shared<LoadedTable>(LoadedTable{Allowance(budget_, table.Describe())})) {}

  Result<std::shared_ptr<const LoadedTable>> Load(GraphMode mode, bool wide_ids,
                                                  std::array<const LoadedTable*, 2> ends) {
    if (table_.source.rows) {
      ARROW_RETURN_NOT_OK(Adopt(*table_.source.rows));
    } else {
      ARROW_RETURN_NOT_OK(mode == GraphMode::kMemory ? ReadAll() : ReadKeys());
    }
    loaded_->wide_ids = wide_ids || loaded_->size > int64_t{UINT32_MAX};
    if (table_.is_nodes()) {
      ARROW_RETURN_NOT_OK(IndexNodes());
    } else {
      loaded_->wide_ids |= ends[0]->wide_ids || ends[1]->wide_ids;
      ARROW_RETURN_NOT_OK(loaded_->wide_ids ? Link<uint64_t>(ends) : Link<uint32_t>(ends));
    }
    return loaded_;
  }

 private:
  int64_t FreeBytes() const { return budget_.limit() - budget_.used(); }
  Status HoldMore(int64_t bytes) {
    return loaded_->allowance.Hold(loaded_->allowance.bytes() + bytes);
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
    if (!batches) return OverBudget(table_.Describe() + " in memory mode", budget_);
    const int64_t bytes = charge.bytes();
    charge = runtime::Reservation();
    ARROW_RETURN_NOT_OK(HoldMore(bytes));
    ARROW_ASSIGN_OR_RAISE(const auto rows,
                          arrow::Table::FromRecordBatches(source.schema(), *batches));
    return Adopt(*rows);
  }

  Status ReadKeys() {
    const RowSource& source = table_.source;
    std::vector<std::string> columns;
    columns.reserve(table_.keys.size() + 1);
    for (const int key : table_.keys) columns.push_back(source.schema()->field(key)->name());
    columns.push_back(scan::RowIdName(*source.query->table));
    ARROW_ASSIGN_OR_RAISE(const auto query, plan::Query::Make(source.query->table,
                                                              {.where = source.query->options.where,
                                                               .columns = std::move(columns)}));
    ARROW_ASSIGN_OR_RAISE(scanned_, scan::ScanRows(source.state, query, FreeBytes(), operation_));
    if (!scanned_) return OverBudget("the keys of " + table_.Describe(), budget_);
    const scan::RowIdSet& ids = scanned_->row_ids;
    loaded_->size = ids.size();
    if (!ids.is_range()) {
      ARROW_RETURN_NOT_OK(HoldMore(ids.memory_bytes() + (ids.size() * int64_t{sizeof(int64_t)})));
      loaded_->row_id_list = ids.Members();
    }
    loaded_->row_ids = ids;
    return Status::OK();
  }

  // The values of table_.keys[key] for one block of elements, from `begin`.
  Result<Values> Keys(int key, int64_t begin) const {
    const int64_t count = std::min(kBlockRows, loaded_->size - begin);
    const CypherType type = table_.TypeOf(table_.keys[key]);
    std::vector<scan::Slot> slots = Sequence<scan::Slot>(begin, begin + count);
    if (!scanned_) return ReadValues(*loaded_->store, table_.keys[key], slots, type);
    for (scan::Slot& slot : slots) slot = scanned_->slots[slot];
    return ReadValues(*scanned_->store, key, slots, type);
  }

  Status IndexNodes() {
    KeyTable& index = loaded_->keys;
    if (loaded_->wide_ids) index = KeyTable(/*most_tagged=*/0);
    const int64_t others = loaded_->allowance.bytes();
    ARROW_RETURN_NOT_OK(HoldMore(loaded_->size * 2 * int64_t{sizeof(uint64_t)}));
    index.Reserve(loaded_->size);
    for (int64_t begin = 0; begin < loaded_->size; begin += kBlockRows) {
      ARROW_RETURN_NOT_OK(operation_.Poll());
      ARROW_ASSIGN_OR_RAISE(const Values keys, Keys(0, begin));
      const std::vector<uint64_t> numbers = index.Insert({{&keys}});
      for (int64_t i = 0; i < keys.size(); ++i) {
        if (keys.nulls[i] != 0) {
          return Error(ErrorKind::kSchema, "one of the ", table_.Describe(), " has a null key");
        }
        if (std::cmp_not_equal(numbers[i], begin + i)) {
          return Error(ErrorKind::kSchema, "two of the ", table_.Describe(), " have the key ",
                       ShowKey(keys, i), "; each node needs a key of its own");
        }
      }
      ARROW_RETURN_NOT_OK(loaded_->allowance.Hold(others + index.memory_bytes()));
    }
    return Status::OK();
  }

  template <typename Id>
  Status Link(std::array<const LoadedTable*, 2> ends) {
    using Lists = NeighbourLists<Id>;
    const int64_t size = loaded_->size;
    Allowance scratch(budget_, table_.Describe());
    ARROW_RETURN_NOT_OK(scratch.Hold(2 * size * int64_t{sizeof(Id)}));
    std::array nodes = {std::vector<Id>(size), std::vector<Id>(size)};
    std::atomic<int64_t> null_ends = 0;
    std::atomic<int64_t> unmatched = 0;
    const int64_t blocks = (size + kBlockRows - 1) / kBlockRows;
    ARROW_RETURN_NOT_OK(
        operation_.ParallelFor(runtime::Pool::kCpu, blocks, 0, [&](int64_t block) -> Status {
          const int64_t begin = block * kBlockRows;
          std::array<Values, 2> keys;
          for (const int end : {0, 1}) {
            ARROW_ASSIGN_OR_RAISE(keys[end], Keys(end, begin));
            std::ranges::transform(ends[end]->keys.Find({{&keys[end]}}), nodes[end].begin() + begin,
                                   [](ElementId node) { return static_cast<Id>(node); });
          }
          for (int64_t i = 0; i < keys[0].size(); ++i) {
            if (nodes[0][begin + i] != Lists::kNone && nodes[1][begin + i] != Lists::kNone)
              continue;
            ++unmatched;
            null_ends += keys[0].nulls[i] | keys[1].nulls[i];
          }
          return Status::OK();
        }));
    scanned_.reset();
    loaded_->null_ends = null_ends;
    loaded_->dangling_ends = unmatched - null_ends;
    if (unmatched > 0) {
      operation_.Warn(table_.Describe(),
                      Concat(unmatched.load(), " of the ", size, " ", table_.Describe(),
                             " match nothing: ", loaded_->null_ends, " with a null end, and ",
                             loaded_->dangling_ends, " with an end that is no node's key"));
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
  Operation& operation_;
  runtime::MemoryBudget& budget_;
  std::shared_ptr<LoadedTable> loaded_;
  std::shared_ptr<const scan::ScannedRows>
      scanned_;  // The key columns, if the rest stays in the files.
};

}  // namespace

const std::shared_ptr<arrow::Schema>& RowSource::schema() const {
  return rows ? rows->schema() : query->schema;
}

std::string GraphTable::Describe() const {
  return (is_nodes() ? "nodes " : "relationships ") + QuoteExcerpt(name, '"');
}

CypherType GraphTable::TypeOf(int column) const {
  return CypherType::Of(source.schema()->field(column)->type());
}

Result<std::shared_ptr<const LoadedTable>> LoadTable(const GraphTable& table, GraphMode mode,
                                                     bool wide_ids,
                                                     std::array<const LoadedTable*, 2> ends,
                                                     Operation& operation) {
  return Loader(table, operation).Load(mode, wide_ids, ends);
}

}  // namespace skipstone::graph
