#include "sources/ducklake/read/embedded_runs.h"

#include <algorithm>
#include <atomic>
#include <string>
#include <utility>
#include <vector>

#include "sources/ducklake/catalog/row_id_record.h"
#include "table/embedded_ids.h"

namespace skipstone::ducklake {
namespace {

// Lookups read only the pages that may hold their ids, until they have read this part of the file's
// ids between them. Then all are read and kept, which makes later lookups free.
constexpr int64_t kPartBeforeKeeping = 8;
// Fewer ids than this are read as quickly as their page index.
constexpr int64_t kFewRows = 16 << 10;

struct RowsRead {
  mutable std::atomic<int64_t> count = 0;
};

// Null if it is time to read all the ids.
Result<std::shared_ptr<const IntervalIndex>> RunsInSomePages(
    const table::DataFile& file, std::span<const std::span<const int64_t>> wanted,
    Operation& operation) {
  if (file.num_rows < kFewRows) return nullptr;
  std::vector<int64_t> sought;
  for (const auto part : wanted) sought.insert(sought.end(), part.begin(), part.end());
  if (wanted.size() > 1) std::ranges::sort(sought);
  ARROW_ASSIGN_OR_RAISE(const auto rows, table::RowsThatMayHaveIds(file, sought, operation));
  if (!rows) return nullptr;

  runtime::Cache& cache = operation.runtime().cache;
  std::string key = file.identity.Key('r');
  auto read = cache.Find<RowsRead>(key);
  if (!read) {
    read = std::make_shared<RowsRead>();
    cache.Insert(std::move(key), read, sizeof(RowsRead));
  }
  const int64_t read_so_far = read->count += rows->num_rows();
  if (read_so_far > file.num_rows / kPartBeforeKeeping) return nullptr;

  ARROW_ASSIGN_OR_RAISE(const auto ids,
                        table::ReadEmbeddedIds(file, table::kRowIdFieldId, operation, &*rows));
  if (!ids) return nullptr;
  std::vector<IntervalIndex::Entry> runs;
  std::span<const int64_t> rest = *ids;
  for (const prune::RowRange& range : rows->ranges()) {
    table::AddRuns(rest.first(range.size()), range.begin, runs);
    rest = rest.subspan(range.size());
  }
  return std::make_shared<const IntervalIndex>(std::move(runs));
}

}  // namespace

IntervalIndex IndexRuns(std::span<const int64_t> ids) {
  std::vector<IntervalIndex::Entry> runs;
  table::AddRuns(ids, 0, runs);
  return IntervalIndex(std::move(runs));
}

// They are cached under the file's identity, so they end with it.
Result<std::shared_ptr<const IntervalIndex>> EmbeddedRuns(
    const table::DataFile& file, std::span<const std::span<const int64_t>> wanted,
    Operation& operation) {
  runtime::Cache& cache = operation.runtime().cache;
  std::string key = file.identity.Key('R');
  if (auto cached = cache.Find<IntervalIndex>(key)) return cached;
  ARROW_ASSIGN_OR_RAISE(auto runs, RunsInSomePages(file, wanted, operation));
  if (runs) return runs;
  ARROW_ASSIGN_OR_RAISE(const auto ids, ReadRowIds(file, operation));
  runs = std::make_shared<const IntervalIndex>(IndexRuns(ids));
  cache.Insert(std::move(key), runs, runs->memory_bytes());
  return runs;
}

}  // namespace skipstone::ducklake
