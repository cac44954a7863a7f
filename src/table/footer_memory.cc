#include "table/footer_memory.h"

#include <atomic>
#include <optional>
#include <utility>
#include <vector>

#include "base/short_lock.h"
#include "io/wire.h"
#include "table/file_digests.h"
#include "table/foreign_indexes.h"
#include "table/table_indexes.h"

namespace skipstone::table {
namespace {

struct Noted {
  prune::Evidence evidence;
  std::vector<bool> is_noted;
  int64_t count = 0;
  std::shared_ptr<const prune::Evidence> given;  // Null if a file was noted since.
};

struct CacheEntry {
  mutable Noted noted;  // Under a ShortLock.
};

std::string NameInCache(const TableState& table) {
  if (table.remembers_values()) {
    io::WireWriter state("table");
    table.Write(state);
    if (const auto digest = DigestOf(state); digest.ok()) return "M=" + std::to_string(*digest);
  }
  static std::atomic<uint64_t> next = 0;
  return "M" + std::to_string(next++);
}

}  // namespace

FooterMemory::FooterMemory(const TableState& table) : table_(table) {}

std::string FooterMemory::KeyOf(const filter::ColumnPath& column) const {
  std::string key = *name_.GetOrSet([&] { return NameInCache(table_); });
  for (const int index : column.indices) key.append(".").append(std::to_string(index));
  return key;
}

void FooterMemory::Note(const filter::ColumnPath& column, int64_t file,
                        const prune::Evidence& groups, Operation& operation) const {
  if (!column.keys.empty()) return;
  runtime::Runtime& runtime = operation.runtime();
  const std::string key = KeyOf(column);
  auto entry = runtime.cache.Find<CacheEntry>(key);
  if (!entry) {
    const int64_t files = table_.num_files();
    const int64_t bytes = files * (groups.domain == types::Domain::kBytes ? 256 : 72);
    if (bytes > runtime.budget.limit() / 16) return;
    runtime.cache.Insert(key,
                         std::make_shared<CacheEntry>(CacheEntry{
                             {prune::Evidence(groups.domain, files), std::vector<bool>(files)}}),
                         bytes);
    entry = runtime.cache.Find<CacheEntry>(key);  // Another thread's may have come first.
    if (!entry) return;
  }
  const ShortLock lock(entry.get());
  Noted& noted = entry->noted;
  if (noted.is_noted[file] || noted.evidence.domain != groups.domain) return;
  noted.evidence.Enclose(file, groups, 0, groups.size());
  noted.is_noted[file] = true;
  ++noted.count;
  noted.given = nullptr;
}

Result<std::shared_ptr<const prune::Evidence>> FooterMemory::FileEvidence(
    const filter::ColumnPath& column, std::span<const int64_t> undecided,
    Operation& operation) const {
  const auto entry = operation.runtime().cache.Find<CacheEntry>(KeyOf(column));
  if (!entry) return nullptr;
  std::optional<Noted> copy;
  {
    const ShortLock lock(entry.get());
    if (entry->noted.given) return entry->noted.given;
    copy = entry->noted;
  }
  auto evidence = std::make_shared<prune::Evidence>(std::move(copy->evidence));
  const ForeignIndexes* const foreign = table_.foreign_indexes();
  for (const EvidenceSource* const zone_maps :
       {&table_.indexes().zone_maps(), foreign != nullptr ? foreign->evidence()[0] : nullptr}) {
    if (zone_maps == nullptr) continue;
    ARROW_ASSIGN_OR_RAISE(const auto indexed,
                          zone_maps->FileEvidence(column, undecided, operation));
    if (!indexed || indexed->domain != evidence->domain) continue;
    for (int64_t file = 0; file < evidence->size(); ++file) {
      if (evidence->facts[file] != 0) continue;
      evidence->Enclose(file, *indexed, indexed->FirstPart(file), indexed->FirstPart(file + 1));
    }
  }
  evidence->Summarize();

  const ShortLock lock(entry.get());
  if (entry->noted.count == copy->count) entry->noted.given = evidence;
  return evidence;
}

}  // namespace skipstone::table
