#include "graph/store/graph_table.h"

#include <arrow/record_batch.h>
#include <arrow/table.h>

#include <algorithm>
#include <atomic>
#include <span>
#include <type_traits>
#include <utility>

#include "base/text.h"
#include "graph/store/stored_values.h"
#include "graph/values/arrays.h"
#include "types/cast.h"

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

class Loader {
 public:
  Loader(const GraphTable& table, Operation& operation)
      : table_(table),
        operation_(operation),
        budget_(operation.runtime().budget),
        loaded_(
            std::make_shared<LoadedTable>(LoadedTable{ops::Allowance(budget_, table.Describe())})) {
  }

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
    if (!batches) return ops::OverBudget(table_.Describe() + " in memory mode", budget_);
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
    if (!scanned_) return ops::OverBudget("the keys of " + table_.Describe(), budget_);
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
  Result<ArrayPtr> Keys(int key, int64_t begin) const {
    const int64_t count = std::min(kBlockRows, loaded_->size - begin);
    std::vector<scan::Slot> slots = Sequence<scan::Slot>(begin, begin + count);
    if (!scanned_) return StoredValues(*loaded_->store, table_.keys[key], slots);
    for (scan::Slot& slot : slots) slot = scanned_->slots[slot];
    return StoredValues(*scanned_->store, key, slots);
  }

  Status IndexNodes() {
    loaded_->key_type = table_.TypeOf(table_.keys[0]).arrow;
    ops::KeyTable& index = loaded_->keys;
    if (loaded_->wide_ids) index = ops::KeyTable(/*most_tagged=*/0);
    const int64_t others = loaded_->allowance.bytes();
    ARROW_RETURN_NOT_OK(HoldMore(loaded_->size * 2 * int64_t{sizeof(uint64_t)}));
    index.Reserve(loaded_->size);
    for (int64_t begin = 0; begin < loaded_->size; begin += kBlockRows) {
      ARROW_RETURN_NOT_OK(operation_.Poll());
      ARROW_ASSIGN_OR_RAISE(const ArrayPtr keys, Keys(0, begin));
      const std::vector<uint64_t> numbers = index.Insert({{expr::Vector::Flat(keys)}});
      for (int64_t i = 0; i < keys->length; ++i) {
        if (keys->IsNull(i)) {
          return Error(ErrorKind::kSchema, "one of the ", table_.Describe(), " has a null key");
        }
        if (std::cmp_not_equal(numbers[i], begin + i)) {
          return Error(ErrorKind::kSchema, "two of the ", table_.Describe(), " have the key ",
                       ShowKey(*keys, i), "; each node needs a key of its own");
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

bool RowSource::IsPlainColumn(int column) const {
  return !query || query->columns[query->output[column]].indices.size() == 1;
}

Result<std::vector<uint64_t>> LoadedTable::FindNodes(const expr::Vector& sought) const {
  const ops::Form form = ops::FormOf(*key_type);
  const CypherType type = CypherType::Of(sought.type());
  if (ops::FormOf(*type.arrow) == form && (type.is_integer() || form == ops::Form::kText)) {
    return keys.Find({&sought, 1});
  }
  ARROW_ASSIGN_OR_RAISE(ArrayPtr values, sought.Flatten());
  ARROW_ASSIGN_OR_RAISE(values, types::Cast(values, key_type, types::CastPolicy::kSqlOrNull));
  return keys.Find({{expr::Vector::Flat(values)}});
}

Result<ArrayPtr> LoadedTable::KeysOf(std::span<const uint64_t> nodes) const {
  const ops::Cells& all = keys.column(0);
  const auto pick = [&](const auto* from) {
    std::vector<std::remove_cvref_t<decltype(*from)>> picked(nodes.size());
    std::ranges::transform(nodes, picked.begin(), [from](uint64_t node) { return from[node]; });
    return picked;
  };
  if (all.form == ops::Form::kText) {
    return ops::ToArray({.form = all.form, .texts = pick(all.texts).data()}, std::ssize(nodes),
                        key_type);
  }
  if (key_type->bit_width() == 64) return ArrayOf(key_type, pick(all.words));
  return ops::ToArray({.form = all.form, .words = pick(all.words).data()}, std::ssize(nodes),
                      key_type);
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
