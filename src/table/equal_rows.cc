#include "table/equal_rows.h"

#include <arrow/array/data.h>
#include <arrow/type.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <span>
#include <string>
#include <unordered_set>
#include <utility>

#include "ops/key_table.h"
#include "runtime/cached.h"
#include "table/opened_file.h"
#include "table/read_columns.h"
#include "table/shared_deletes.h"

namespace skipstone::table {
namespace {

// A batch of keys, with floats as their bits, so that the two zeros differ as they do in Java.
class KeyCells {
 public:
  explicit KeyCells(std::span<const ArrayPtr> columns) : bits_(columns.size()) {
    for (const ArrayPtr& column : columns) vectors_.push_back(expr::Vector::Flat(column));
    cells_ = ops::ReadCells(vectors_, buffers_);
    for (size_t i = 0; i < cells_.size(); ++i) {
      if (cells_[i].form != ops::Form::kFloat) continue;
      for (int64_t row = 0; row < columns[i]->length; ++row) {
        constexpr int64_t kAnyNaN = -1;  // These are the bits of one.
        bits_[i].push_back(std::isnan(cells_[i].Float(row)) ? kAnyNaN : cells_[i].words[row]);
      }
      cells_[i].form = ops::Form::kSigned;
      cells_[i].words = bits_[i].data();
    }
  }

  std::span<const ops::Cells> cells() const { return cells_; }

 private:
  std::vector<expr::Vector> vectors_;
  std::vector<ops::CellBuffer> buffers_;
  std::vector<std::vector<int64_t>> bits_;
  std::vector<ops::Cells> cells_;
};

// Those of one delete file.
struct DeletedKeys {
  std::vector<std::vector<ArrayPtr>> batches;
  int64_t memory_bytes = 0;
};

Result<std::shared_ptr<const DeletedKeys>> ReadDeletedKeys(const EqualityDeletes& deletes,
                                                           const io::FileIdentity& file,
                                                           Operation& operation) {
  auto keys = std::make_shared<DeletedKeys>();
  const auto add = [&](std::span<const ArrayPtr> columns, int64_t /*position*/) {
    keys->batches.emplace_back(columns.begin(), columns.end());
    for (const ArrayPtr& each : columns) keys->memory_bytes += arrow::util::TotalBufferSize(*each);
    return CheckDeletesFit(keys->memory_bytes, operation);
  };
  ARROW_RETURN_NOT_OK(
      ReadDeleteRows(*deletes.keys, {.identity = file, .format = deletes.format}, operation, add));
  return keys;
}

// The keys of many delete files, each with the sequence of the last that has it. Thread-safe.
class KeyPool {
 public:
  explicit KeyPool(runtime::MemoryBudget& budget) : budget_(budget) {}

  int64_t memory_bytes() const { return bytes_; }

  std::vector<const KeyFile*> Lacking(const EqualityDeletes& deletes) const {
    const std::shared_lock lock(mutex_);
    std::vector<const KeyFile*> files;
    for (const auto& file : deletes.files) {
      if (!digests_.contains(file->digest)) files.push_back(file.get());
    }
    return files;
  }

  void Add(const KeyFile& file, const DeletedKeys& keys) {
    const std::unique_lock lock(mutex_);
    if (digests_.contains(file.digest)) return;
    for (const std::vector<ArrayPtr>& batch : keys.batches) {
      std::vector<uint64_t> numbers(batch[0]->length);
      table_.Insert(KeyCells(batch).cells(), numbers);
      sequences_.resize(table_.size(), file.sequence);
      for (const uint64_t key : numbers) sequences_[key] = std::max(sequences_[key], file.sequence);
    }
    digests_.insert(file.digest);
    bytes_ = table_.memory_bytes() + ops::BytesWithRoom(sequences_, 0);
    charge_.Reset(budget_, bytes_);
  }

  // Appends the positions of those rows whose keys were deleted after `sequence`.
  void Find(std::span<const ArrayPtr> batch, int64_t position, int64_t sequence,
            std::vector<int64_t>& out) const {
    const KeyCells keys(batch);
    std::vector<uint64_t> numbers(batch[0]->length);
    const std::shared_lock lock(mutex_);
    if (table_.size() == 0) return;
    table_.Find(keys.cells(), numbers);
    for (const uint64_t key : numbers) {
      if (key != ops::KeyTable::kAbsent && sequences_[key] > sequence) out.push_back(position);
      ++position;
    }
  }

 private:
  runtime::MemoryBudget& budget_;
  mutable std::shared_mutex mutex_;
  std::unordered_set<uint64_t> digests_;
  ops::KeyTable table_;
  std::vector<int64_t> sequences_;  // By the number of the key.
  std::atomic<int64_t> bytes_ = 0;
  runtime::Reservation charge_;
};

// An operation's pools, by scope. They are no part of the context, since their locks would not
// survive a fork. Thread-safe.
class KeyPools {
 public:
  static std::shared_ptr<const KeyPools> Of(Operation& operation) {
    constexpr const char* kKey = "key pools";
    if (auto known = operation.overflow().Find<KeyPools>(kKey)) return known;
    const auto made = std::make_shared<const KeyPools>();
    operation.overflow().Insert(kKey, made, sizeof(KeyPools));
    auto first = operation.overflow().Find<KeyPools>(kKey);
    return first ? first : made;
  }

  // All start anew where one would have to grow though they take half of the budget.
  std::shared_ptr<KeyPool> For(const std::string& scope, const EqualityDeletes& deletes,
                               runtime::MemoryBudget& budget) const {
    const std::scoped_lock lock(mutex_);
    const auto known = pools_.find(scope);
    if (known != pools_.end() && known->second->Lacking(deletes).empty()) return known->second;
    if (!budget.Fits(budget.limit() / 2)) {
      int64_t bytes = 0;
      for (const auto& [name, pool] : pools_) bytes += pool->memory_bytes();
      if (bytes > budget.limit() / 2) pools_.clear();
    }
    std::shared_ptr<KeyPool>& pool = pools_[scope];
    if (!pool) pool = std::make_shared<KeyPool>(budget);
    return pool;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::map<std::string, std::shared_ptr<KeyPool>> pools_;
};

}  // namespace

Result<std::vector<int64_t>> PositionsOfEqualRows(const EqualityDeletes& deletes,
                                                  const DataFile& file, Operation& operation) {
  const std::vector<filter::ColumnPath> columns = LeafColumns(*deletes.keys);
  // Another version of the table may give the columns wider types.
  std::string reading = "keys ";
  for (const filter::ColumnPath& column : columns) reading += column.type->ToString() + ' ';
  const std::shared_ptr<KeyPool> pool =
      KeyPools::Of(operation)->For(reading + deletes.scope, deletes, operation.runtime().budget);
  const std::vector<const KeyFile*> lacking = pool->Lacking(deletes);
  ARROW_RETURN_NOT_OK(
      operation.ParallelFor(runtime::Pool::kIo, std::ssize(lacking), 0, [&](int64_t i) {
        const io::FileIdentity& identity = lacking[i]->identity;
        const auto read = [&] { return ReadDeletedKeys(deletes, identity, operation); };
        ARROW_ASSIGN_OR_RAISE(const auto keys, runtime::Cached<DeletedKeys>(
                                                   operation, reading + identity.Key('X'), read));
        pool->Add(*lacking[i], *keys);
        return Status::OK();
      }));

  std::vector<int64_t> positions;
  const auto probe = [&](std::span<const ArrayPtr> batch, int64_t position) {
    pool->Find(batch, position, deletes.sequence, positions);
    return Status::OK();
  };
  const DataFile bare = {.identity = file.identity, .given_fields = file.given_fields};
  ARROW_ASSIGN_OR_RAISE(const auto reader, OpenReader(file, operation));
  ARROW_RETURN_NOT_OK(
      ReadColumns(*deletes.keys, bare, *reader, columns, {0, reader->num_rows()}, probe));
  return positions;
}

}  // namespace skipstone::table
