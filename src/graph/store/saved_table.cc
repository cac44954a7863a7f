#include "graph/store/saved_table.h"

#include <arrow/type.h>

#include <algorithm>
#include <string>
#include <unordered_set>
#include <utility>

#include "expr/clock.h"
#include "plan/filter_wire.h"
#include "table/file_digests.h"
#include "table/table_indexes.h"

namespace skipstone::graph {
namespace {

// After the count of elements, nodes have the digest of their keys.
enum SavedFact : uint8_t {
  kSavedRows,
  kSavedKeyDigest,
  kSavedIdBytes = 1,
  kSavedNullEnds,
  kSavedDanglingEnds,
  kSavedEnds,  // For each, the count of its nodes and the digest of their keys.
  kSavedFacts = kSavedEnds + 4,
};

// Those that decide the keys, and which rows there are.
std::vector<filter::ColumnPath> DecidingColumns(const GraphTable& table) {
  const plan::Query& query = *table.source.query;
  std::vector<filter::ColumnPath> columns = query.filter.columns;
  for (const int key : table.stored_keys) columns.push_back(query.columns[query.output[key]]);
  return columns;
}

Result<std::string> SavedName(const GraphTable& table, const index::IndexPlace& place) {
  const table::TableSchema& schema = *table.source.query->table;
  io::WireWriter out("definition");
  out.String(table.signature);
  out.String(place.selection);
  out.Int(table.source.distinct != nullptr);
  Filter where = table.source.query->options.where;
  if (!where.empty()) {
    ARROW_ASSIGN_OR_RAISE(const Expr tree, filter::TreeOf(where));
    expr::ForgetUnusedNow(tree, where.params);
  }
  plan::WriteFilter(where, out);
  for (const filter::ColumnPath& column : DecidingColumns(table)) {
    out.String(column.name);
    if (schema.meta_column(column.indices[0])) continue;
    const index::IndexedColumn indexed = table::IdentifyColumn(schema, column);
    for (const std::string& step : indexed.steps) out.String(step);
    out.String(indexed.reading);
  }
  ARROW_ASSIGN_OR_RAISE(const uint64_t definition, table::DigestOf(out));
  return index::SectionFileName(place, definition);
}

Result<std::vector<index::DescribedFile>> DescribeSource(const GraphTable& table,
                                                         Operation& operation) {
  const bool reads_paths = std::ranges::any_of(DecidingColumns(table), [&](const auto& column) {
    return table.source.query->table->meta_column(column.indices[0]) ==
           table::MetaColumn::kFilename;
  });
  return table::DescribeFiles(*table.source.state, reads_paths, operation);
}

template <typename Id>
Status AdoptLists(std::span<index::Section> sections, LoadedTable& loaded,
                  const std::array<uint64_t, 2>& nodes) {
  for (const int end : {0, 1}) {
    ARROW_ASSIGN_OR_RAISE(auto lists,
                          NeighbourLists<Id>::Adopt(sections[2 * end], sections[(2 * end) + 1],
                                                    {nodes[end], nodes[1 - end]}, loaded.size,
                                                    loaded.ends[end]->size));
    loaded.from_end[end] = Adjacency(std::move(lists));
  }
  return Status::OK();
}

Status AdoptRelationships(std::span<index::Section> sections, std::span<const uint64_t> facts,
                          LoadedTable& loaded, Operation& operation) {
  const uint64_t rows = facts[kSavedRows];
  if (facts.size() != kSavedFacts || sections.size() != 4 || facts[kSavedNullEnds] > rows ||
      facts[kSavedDanglingEnds] > rows) {
    return Corrupt("it is damaged");
  }
  loaded.null_ends = static_cast<int64_t>(facts[kSavedNullEnds]);
  loaded.dangling_ends = static_cast<int64_t>(facts[kSavedDanglingEnds]);
  const std::array nodes = {facts[kSavedEnds], facts[kSavedEnds + 2]};
  for (const int end : {0, 1}) {
    const auto now = static_cast<uint64_t>(loaded.ends[end]->size);
    // A new node may be the one that a dangling end names.
    bool holds = nodes[end] == now || (nodes[end] < now && loaded.dangling_ends == 0);
    if (holds) {
      ARROW_ASSIGN_OR_RAISE(const uint64_t digest,
                            loaded.ends[end]->keys.Digest(nodes[end], operation));
      holds = digest == facts[kSavedEnds + (2 * end) + 1];
    }
    if (!holds) return Status::Invalid("their nodes have changed");
  }
  return facts[kSavedIdBytes] == sizeof(uint32_t) ? AdoptLists<uint32_t>(sections, loaded, nodes)
                                                  : AdoptLists<uint64_t>(sections, loaded, nodes);
}

// The contents of a saved index. REQUIRES: `loaded` was loaded in lazy mode.
Status WriteSaved(const LoadedTable& loaded, std::span<const index::DescribedFile> files,
                  const io::AppendBytes& append, Operation& operation) {
  index::SectionWriter out(
      [&](std::string_view bytes) { return operation.Poll() & append(bytes); });
  loaded.row_ids.Write(out);
  std::vector<uint64_t> facts;
  facts.reserve(kSavedFacts);
  facts.push_back(loaded.size);
  if (loaded.ends[0] == nullptr) {
    ARROW_RETURN_NOT_OK(loaded.keys.Write(out, loaded.allowance.Another(), operation));
    ARROW_ASSIGN_OR_RAISE(facts.emplace_back(), loaded.keys.Digest(loaded.size, operation));
  } else {
    facts.push_back(loaded.from_end[0].id_bytes());
    facts.push_back(loaded.null_ends);
    facts.push_back(loaded.dangling_ends);
    for (const int end : {0, 1}) {
      loaded.from_end[end].Visit([&](const auto& lists) { lists.Write(out); });
      const LoadedTable& nodes = *loaded.ends[end];
      facts.push_back(nodes.size);
      ARROW_ASSIGN_OR_RAISE(facts.emplace_back(), nodes.keys.Digest(nodes.size, operation));
    }
  }
  for (const LoadedTable* read : {&loaded, loaded.ends[0], loaded.ends[1]}) {
    if (read != nullptr && read->saved) read->saved->CheckUnchanged();
  }
  if (!loaded.is_sound()) return Corrupt("a saved index was changed while it was being extended");
  return out.Finish(files, facts);
}

}  // namespace

void WarnOfDamage(std::string_view problem, Operation& operation) {
  operation.Warn("saved index", Concat("ignoring the graph's saved index ", problem,
                                       "; save the index again to replace it"));
}

Result<std::shared_ptr<index::SectionFile>> FindSaved(const GraphTable& table,
                                                      Operation& operation) {
  const index::IndexPlace place = table.source.state->index_place();
  const Result<std::string> name = SavedName(table, place);
  if (!name.ok()) return nullptr;  // Its filter cannot be written, so it was never saved.
  // The spare folder is written to only by one who cannot replace what is in the other.
  for (const std::string& folder : {place.spare, place.folder}) {
    if (folder.empty()) continue;
    auto mapped = io::MappedFile::Open(folder + *name, operation);
    if (mapped.ok() && !*mapped) continue;
    const bool opened = mapped.ok();
    auto file = opened ? index::SectionFile::Of(**std::move(mapped)) : mapped.status();
    if (file.ok() || KindOf(file.status()) == ErrorKind::kCancelled) return file;
    // One who may read a table need have no rights outside it.
    if (opened || !index::IsForbidden(folder, file.status())) {
      WarnOfDamage(InFile(folder + *name, file.status()).message(), operation);
    }
  }
  return nullptr;
}

Result<std::vector<int64_t>> FilesSince(const index::SectionFile& file, const GraphTable& table,
                                        Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(const auto now, DescribeSource(table, operation));
  std::unordered_multiset<uint64_t> saved;
  for (const index::DescribedFile& each : file.files()) saved.insert(each.digest);
  std::vector<int64_t> since;
  for (int64_t i = 0; i < std::ssize(now); ++i) {
    if (saved.extract(now[i].digest).empty()) since.push_back(i);
  }
  if (!saved.empty()) return Status::Invalid("files have changed, or rows have been deleted");
  return since;
}

Status AdoptSaved(std::shared_ptr<index::SectionFile> file, LoadedTable& loaded,
                  Operation& operation) {
  const std::span<index::Section> sections = file->sections();
  const std::span<const uint64_t> facts = file->facts();
  loaded.saved = std::move(file);
  if (sections.empty() || facts.size() <= kSavedKeyDigest || facts[kSavedRows] >= FirstOf(1)) {
    return Corrupt("it is damaged");
  }
  loaded.size = loaded.saved_rows = static_cast<int64_t>(facts[kSavedRows]);
  if (loaded.has_rows) ARROW_RETURN_NOT_OK(loaded.row_ids.Adopt(sections[0], loaded.size));
  if (loaded.ends[0] != nullptr) {
    return AdoptRelationships(sections.subspan(1), facts, loaded, operation);
  }
  return loaded.keys.Adopt(sections.subspan(1), loaded.size, facts[kSavedKeyDigest]);
}

Status Save(const GraphTable& table, const LoadedTable& loaded, Operation& operation) {
  const index::IndexPlace place = table.source.state->index_place();
  if (!place.refusal.empty()) return Error(ErrorKind::kArgument, place.refusal);
  ARROW_ASSIGN_OR_RAISE(const std::string name, SavedName(table, place));
  ARROW_ASSIGN_OR_RAISE(const auto files, DescribeSource(table, operation));
  const auto publish = [&](const std::string& folder) -> Status {
    ARROW_RETURN_NOT_OK(io::PublishFile(
        folder + name,
        [&](const io::AppendBytes& append) { return WriteSaved(loaded, files, append, operation); },
        operation));
    return index::SweepSectionFiles(place, folder, operation).status();
  };
  Status status = Corrupt(table.Describe(), " have no folder for their indexes");
  if (!place.folder.empty()) {
    status = publish(place.folder);
    if (status.ok() && !place.spare.empty() && io::MayExist(place.spare + name, operation)) {
      return io::RemoveFile(place.spare + name, operation);
    }
    if (status.ok() || !index::IsForbidden(place.folder, status)) return status;
  }
  return place.spare.empty() ? status : publish(place.spare);
}

}  // namespace skipstone::graph
