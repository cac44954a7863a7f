#include "sources/iceberg/deletes.h"

#include <arrow/type.h>

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "format/parquet/parquet.h"
#include "sources/iceberg/evidence.h"
#include "sources/iceberg/schema.h"

namespace skipstone::iceberg {

struct Deletes::Found {
  const Entry& entry() const { return manifest->entries[index]; }
  const DeleteEntry& details() const { return manifest->deletes[index]; }

  const Manifest* manifest;
  size_t index;
};

std::shared_ptr<const std::vector<int64_t>> Deletes::ManifestsFor(int64_t manifest) const {
  return by_manifest_[manifest].GetOrSet([&] {
    const std::span<const ListedManifest> all = manifests_.all();
    const ListedManifest& data = all[manifest];
    std::vector<int64_t> found;
    for (int64_t i = std::ssize(manifests_.of_data()); i < std::ssize(all); ++i) {
      if (all[i].sequence >= data.least_sequence &&
          (all[i].spec_id != data.spec_id ||
           MaySharePartitions(all[i], data, manifests_.metadata()))) {
        found.push_back(i);
      }
    }
    return found;
  });
}

Result<std::vector<Deletes::Found>> Deletes::Find(EntryAddress address,
                                                  Operation& operation) const {
  const Manifest& data = *manifests_.Loaded(address.manifest);
  const Entry& entry = data.entries[address.entry];
  const std::string path = data.Path(address.entry);
  std::vector<Found> found;
  const auto candidates = ManifestsFor(address.manifest);
  for (const int64_t index : *candidates) {
    if (manifests_.all()[index].sequence < entry.sequence) continue;
    ARROW_ASSIGN_OR_RAISE(const Manifests::Ptr deletes, manifests_.Load(index, operation));
    const auto add = [&](const Manifest::Index& files, std::string_view key) {
      for (auto [at, end] = files.equal_range(key); at != end; ++at) {
        const Found each = {deletes.get(), at->second};
        const DeleteEntry& details = each.details();
        // A row that is written in the commit which deletes its key stays.
        if (details.equality_ids.empty()
                ? entry.sequence <= each.entry().sequence && path >= details.least_path &&
                      (!details.greatest_path || path <= *details.greatest_path)
                : entry.sequence < each.entry().sequence) {
          found.push_back(each);
        }
      }
    };
    add(deletes->deletes_by_path, path);
    if (IsUnpartitioned(manifests_.SpecOf(index))) {
      add(deletes->deletes_by_partition, "");
    } else if (deletes->spec_id == data.spec_id) {
      add(deletes->deletes_by_partition, data.partitions[entry.partition].key);
    }
  }
  return found;
}

Result<std::shared_ptr<const table::Column>> Deletes::KeyColumn(int32_t id) const {
  return key_columns_[id].GetOrMake([&]() -> Result<std::shared_ptr<const table::Column>> {
    auto column = manifests_.metadata().FindField(id);
    if (column) return std::make_shared<const table::Column>(*std::move(column));
    return Corrupt("it deletes by the field id ", id,
                   ", which no plain column of the table has had");
  });
}

Status Deletes::AddEqualityMasks(EntryAddress address, std::span<const Found> deletes,
                                 table::DataFile& file, Operation& operation) const {
  const Manifest& data = *manifests_.Loaded(address.manifest);
  const Entry& entry = data.entries[address.entry];
  const auto statistics = manifests_.CachedStatistics(address.manifest, operation);
  std::map<std::vector<int32_t>, std::vector<io::FileIdentity>> by_columns;
  for (const Found& each : deletes) {
    const io::FileIdentity identity = manifests_.IdentityOf(*each.manifest, each.index);
    bool may_apply = true;
    for (const int32_t id : each.details().equality_ids) {
      ARROW_ASSIGN_OR_RAISE(const auto column, InFile(identity.path, KeyColumn(id)));
      const table::Column& key = InnermostField(*column);
      if (!statistics || !may_apply || !HasTrustedStatistics(key)) continue;
      const arrow::DataType& type = *key.field->type();
      const bool is_nested = &key != column.get();
      prune::Evidence both(types::DomainOf(type), 2);
      ApplyStatistics(data.Find((*statistics)[address.entry], id), entry.rows, type, is_nested,
                      both, 0);
      ApplyStatistics(each.manifest->Find(each.details().statistics, id), each.entry().rows, type,
                      is_nested, both, 1);
      may_apply = MayShareValues(both, 0, 1);
    }
    if (!may_apply) continue;
    ARROW_RETURN_NOT_OK(CheckStorage(each.entry().storage, Storage::kParquet, identity.path));
    by_columns[each.details().equality_ids].push_back(
        manifests_.ReadableIdentity(*each.manifest, each.index, operation));
  }
  for (auto& [ids, files] : by_columns) {
    std::vector<table::Column> columns;
    for (const int32_t id : ids) {
      ARROW_ASSIGN_OR_RAISE(const auto column, KeyColumn(id));
      columns.push_back(*column);
      ARROW_ASSIGN_OR_RAISE(
          auto value,
          InFile(file.identity.path, IdentityValue(data.partitions[entry.partition],
                                                   manifests_.SpecOf(address.manifest), *column)));
      if (value) columns.back().initial_default = std::move(value);
    }
    const table::TableRules rules = {.matching = manifests_.metadata().matching,
                                     .cast = table::CastRule::kPromote};
    file.masks.emplace_back(
        table::EqualityDeletes{std::make_shared<table::TableSchema>(rules, std::move(columns)),
                               std::move(files), parquet::Format()});
    file.live_rows = -1;
  }
  return Status::OK();
}

Status Deletes::Apply(EntryAddress address, table::DataFile& file, Operation& operation) const {
  using Encoding = table::DeleteFile::Encoding;
  if (manifests_.of_data().size() == manifests_.all().size()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const std::vector<Found> found, Find(address, operation));
  const auto is_vector = [](const Found& each) {
    return each.entry().storage == Storage::kPuffin && each.details().equality_ids.empty();
  };
  const auto vectors = std::ranges::count_if(found, is_vector);
  std::vector<Found> by_equality;
  for (const Found& each : found) {
    if (!each.details().equality_ids.empty()) {
      by_equality.push_back(each);
      continue;
    }
    // A vector holds all that was deleted by position before it.
    if (vectors > 0 && !is_vector(each)) continue;
    table::DeleteFile mask = {
        .identity = manifests_.ReadableIdentity(*each.manifest, each.index, operation)};
    if (is_vector(each)) {
      mask.encoding = Encoding::kVector;
      mask.part = each.details().vector;
      mask.count = each.entry().rows;
    } else {
      ARROW_RETURN_NOT_OK(
          CheckStorage(each.entry().storage, Storage::kParquet, mask.identity.path));
      mask.encoding = Encoding::kRowsOfFiles;
      mask.format = parquet::Format();
      mask.data_path = manifests_.Loaded(address.manifest)->Path(address.entry);
    }
    file.live_rows = vectors == 1 && mask.count <= file.num_rows ? file.num_rows - mask.count : -1;
    file.masks.emplace_back(std::move(mask));
  }
  return by_equality.empty() ? Status::OK()
                             : AddEqualityMasks(address, by_equality, file, operation);
}

}  // namespace skipstone::iceberg
