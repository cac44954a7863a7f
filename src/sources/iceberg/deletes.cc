#include "sources/iceberg/deletes.h"

#include <arrow/type.h>

#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "format/parquet/parquet.h"
#include "sources/iceberg/evidence.h"
#include "sources/iceberg/schema.h"

namespace skipstone::iceberg {

struct Deletes::Found {
  const Entry& entry() const { return manifest->entries[index]; }
  const DeleteEntry& details() const { return manifest->deletes[index]; }

  const Manifest* manifest;
  int64_t listed;  // The manifest's place in the list.
  size_t index;
};

// A file of equality deletes, as far as it is the same for all data files.
struct Deletes::Keys {
  std::shared_ptr<const table::KeyFile> file;
  std::shared_ptr<const table::TableSchema> schema;
  std::vector<prune::Evidence> bounds;  // Of each column of the schema.
};

namespace {

prune::Evidence KeyBounds(const table::Column& isolated, const Manifest& manifest,
                          std::string_view statistics, int64_t rows) {
  const table::Column& key = InnermostField(isolated);
  prune::Evidence bounds(types::DomainOf(*key.field->type()), 1);
  if (HasTrustedStatistics(key)) {
    ApplyStatistics(manifest.Find(statistics, key.field_id), rows, *key.field->type(),
                    &key != &isolated, bounds, 0);
  }
  return bounds;
}

}  // namespace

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
        const Found each = {deletes.get(), index, at->second};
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

Result<std::shared_ptr<const table::TableSchema>> Deletes::KeySchema(
    const std::vector<int32_t>& ids) const {
  return key_schemas_[ids].GetOrMake([&]() -> Result<std::shared_ptr<const table::TableSchema>> {
    std::vector<table::Column> columns;
    for (const int32_t id : ids) {
      auto column = manifests_.metadata().FindField(id);
      if (!column) {
        return Corrupt("it deletes by the field id ", id,
                       ", which no plain column of the table has had");
      }
      columns.push_back(*std::move(column));
    }
    const table::TableRules rules = {.matching = manifests_.metadata().matching,
                                     .cast = table::CastRule::kPromote};
    return std::make_shared<table::TableSchema>(rules, std::move(columns));
  });
}

Result<std::shared_ptr<const Deletes::Keys>> Deletes::KeysOf(const Found& deletes,
                                                             Operation& operation) const {
  return keys_[{deletes.listed, deletes.index}].GetOrMake(
      [&]() -> Result<std::shared_ptr<const Keys>> {
        auto keys = std::make_shared<Keys>();
        keys->file = std::make_shared<table::KeyFile>(
            manifests_.ReadableIdentity(*deletes.manifest, deletes.index, operation),
            deletes.entry().sequence);
        ARROW_ASSIGN_OR_RAISE(keys->schema, InFile(keys->file->identity.path,
                                                   KeySchema(deletes.details().equality_ids)));
        for (const table::Column& column : keys->schema->columns()) {
          keys->bounds.push_back(KeyBounds(column, *deletes.manifest, deletes.details().statistics,
                                           deletes.entry().rows));
        }
        return keys;
      });
}

Status Deletes::AddEqualityMasks(EntryAddress address, std::span<const Found> deletes,
                                 table::DataFile& file, Operation& operation) const {
  const Manifest& data = *manifests_.Loaded(address.manifest);
  const Entry& entry = data.entries[address.entry];
  const Partition& partition = data.partitions[entry.partition];
  const auto statistics = manifests_.CachedStatistics(address.manifest, operation);
  struct Group {
    std::vector<prune::Evidence> bounds;  // Of the data file. Empty if they are not at hand.
    table::EqualityDeletes mask;
  };
  // By their columns, and by whether they delete from all partitions.
  std::map<std::pair<std::vector<int32_t>, bool>, Group> groups;
  for (const Found& each : deletes) {
    ARROW_ASSIGN_OR_RAISE(const auto keys, KeysOf(each, operation));
    Group& group =
        groups[{each.details().equality_ids, IsUnpartitioned(manifests_.SpecOf(each.listed))}];
    if (!group.mask.keys && statistics) {
      for (const table::Column& column : keys->schema->columns()) {
        group.bounds.push_back(KeyBounds(column, data, (*statistics)[address.entry], entry.rows));
      }
    }
    group.mask.keys = keys->schema;
    if (!group.bounds.empty() && !std::ranges::equal(group.bounds, keys->bounds, MayShareValues)) {
      continue;
    }
    ARROW_RETURN_NOT_OK(
        CheckStorage(each.entry().storage, Storage::kParquet, keys->file->identity.path));
    group.mask.files.push_back(keys->file);
  }
  for (auto& [kind, group] : groups) {
    const auto& [ids, is_global] = kind;
    table::EqualityDeletes& mask = group.mask;
    if (mask.files.empty()) continue;
    mask.format = parquet::Format();
    mask.sequence = entry.sequence;
    mask.scope = manifests_.ListPath() + '\0';
    for (const int32_t id : ids) mask.scope += std::to_string(id) + ' ';
    if (!is_global) mask.scope += Concat("in ", data.spec_id, ' ', partition.key);
    // The table may have dropped these columns since.
    for (const table::Column& column : mask.keys->columns()) {
      ARROW_RETURN_NOT_OK(
          GiveIdentityValues(partition, manifests_.SpecOf(address.manifest), column, file));
    }
    file.masks.emplace_back(std::move(mask));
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
