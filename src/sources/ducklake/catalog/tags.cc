#include "sources/ducklake/catalog/tags.h"

#include <algorithm>

#include "base/text.h"
#include "sources/ducklake/catalog/commit.h"
#include "sources/ducklake/catalog/own_table.h"

namespace skipstone::ducklake {
namespace {

constexpr OwnTable kTagTable = {
    "skipstone_tag",
    "tag_name VARCHAR NOT NULL, snapshot_id BIGINT NOT NULL, PRIMARY KEY (lake_uuid, tag_name)"};

}  // namespace

Result<std::map<std::string, int64_t>> LoadTags(const Catalog& catalog,
                                                sql::Transaction& transaction) {
  ARROW_ASSIGN_OR_RAISE(const auto rows,
                        kTagTable.Select(catalog, transaction,
                                         {{"tag_name", SqlType::kText}, {"snapshot_id"}}, "", {}));
  std::map<std::string, int64_t> tags;
  for (int64_t row = 0; rows && row < rows->size(); ++row) {
    tags.emplace(rows->Text(row, 0), rows->Int(row, 1));
  }
  return tags;
}

Result<int64_t> SnapshotOfTag(const Catalog& catalog, sql::Transaction& transaction,
                              const std::string& name) {
  ARROW_ASSIGN_OR_RAISE(const auto tags, LoadTags(catalog, transaction));
  if (const auto found = tags.find(name); found != tags.end()) return found->second;
  return Error(ErrorKind::kArgument, catalog.address(), " has no tag ", QuoteExcerpt(name, '\''));
}

Result<int64_t> CreateTag(const Catalog& catalog, const std::string& name,
                          std::optional<int64_t> snapshot) {
  if (name.empty()) return Error(ErrorKind::kArgument, "a tag needs a name");
  ARROW_RETURN_NOT_OK(CheckKeyText("a tag's name", name));
  // Under the lock, no expiry can take the snapshot away meanwhile.
  ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, BeginExclusive(catalog));
  ARROW_ASSIGN_OR_RAISE(const int64_t id, ResolveSnapshot(transaction, snapshot));
  ARROW_ASSIGN_OR_RAISE(const auto tags, LoadTags(catalog, transaction));
  if (const auto found = tags.find(name); found != tags.end()) {
    if (found->second == id) return id;
    return Error(ErrorKind::kArgument, "the tag ", QuoteExcerpt(name, '\''), " names snapshot ",
                 found->second, " already; drop it first");
  }
  ARROW_RETURN_NOT_OK(
      kTagTable.Insert(catalog, transaction, {"tag_name", "snapshot_id"}, {name, id}));
  ARROW_RETURN_NOT_OK(transaction.Commit());
  return id;
}

Status DropTag(const Catalog& catalog, const std::string& name) {
  ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, BeginExclusive(catalog));
  ARROW_RETURN_NOT_OK(SnapshotOfTag(catalog, transaction, name));
  ARROW_RETURN_NOT_OK(transaction.Execute(
      Concat("DELETE FROM ", kTagTable.name, " WHERE lake_uuid = $1 AND tag_name = $2"),
      {catalog.identity(), name}));
  return transaction.Commit();
}

Result<int64_t> SnapshotCurrentAt(const Catalog& catalog, sql::Transaction& transaction,
                                  int64_t micros) {
  ARROW_ASSIGN_OR_RAISE(const int64_t id, SnapshotAtTime(transaction, micros));
  const Status next = SnapshotSinceTime(transaction, micros).status();
  if (next.ok()) return id;
  if (KindOf(next) != ErrorKind::kSnapshotExpired) return next;
  ARROW_ASSIGN_OR_RAISE(const auto tags, LoadTags(catalog, transaction));
  if (std::ranges::none_of(tags, [&](const auto& tag) { return tag.second == id; })) return id;
  return Error(ErrorKind::kSnapshotExpired, "the snapshots around the time asked for have ",
               "expired; the last one before it that remains is ", id, ", which has a tag");
}

}  // namespace skipstone::ducklake
