#include "sources/directory/partition_column.h"

#include <arrow/array/array_base.h>
#include <arrow/type.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "io/wire.h"

namespace skipstone::directory {

Result<std::vector<PartitionColumn>> PartitionColumn::Bind(const std::vector<PathKey>& keys,
                                                           const arrow::Schema& schema,
                                                           const IsStored& is_stored) {
  using Place = PathKey::Place;
  std::vector<PartitionColumn> partitions;
  for (const PathKey& key : keys) {
    PartitionColumn partition;
    partition.column_ = schema.GetFieldIndex(key.name);
    if (partition.column_ < 0) continue;
    const auto& type = schema.field(partition.column_)->type();
    const Status fits = ParsePartitionValues(key, type).Value(&partition.values_);
    // A day or an hour is a valid timestamp, but not that of the rows in its folder.
    const bool may_be_rounded = type->id() == arrow::Type::TIMESTAMP;
    const auto has = [&](Place place) { return std::ranges::count(key.places, place) > 0; };
    bool stored = false;
    if (!fits.ok() || may_be_rounded || has(Place::kAboveSource)) {
      ARROW_ASSIGN_OR_RAISE(stored, is_stored(key.name));
    }
    if (!fits.ok()) {
      if (stored) continue;
      return Error(ErrorKind::kSchema, "the directories named \"", key.name,
                   "=...\" do not fit the schema's ", *type, ": ", fits.message());
    }

    // Skipping by a folder above the source rests on no file storing the column. That is worth an
    // error in the rare file that does only if the folders can tell files apart.
    const bool differ =
        std::ranges::adjacent_find(key.values, std::not_equal_to()) != key.values.end();
    const Claim above = !stored && differ ? kExpected : kFallback;
    const Claim below = stored && may_be_rounded ? kFallback : kFinal;
    for (const Place place : key.places) {
      partition.claims_.push_back(place == Place::kNowhere       ? kNone
                                  : place == Place::kAboveSource ? above
                                                                 : below);
    }
    for (size_t i = 0; i < key.places.size(); ++i) {
      const bool same =
          i > 0 && key.places[i] == key.places[i - 1] && key.values[i] == key.values[i - 1];
      partition.changes_.push_back(same ? 0 : 1);
    }
    partition.is_shadowed_ = stored && partition.claims_.find(kFinal) == std::string::npos;
    partitions.push_back(std::move(partition));
  }
  return partitions;
}

std::optional<table::GivenColumn> PartitionColumn::ValueFor(int64_t file) const {
  if (claims_[file] == kNone) return std::nullopt;
  table::GivenColumn given = {column_, values_->Slice(file, 1)};
  if (claims_[file] == kFallback) given.if_stored = table::GivenColumn::IfStored::kRead;
  if (claims_[file] == kExpected) given.if_stored = table::GivenColumn::IfStored::kRefuse;
  return given;
}

prune::Evidence PartitionColumn::MakeEvidence(std::span<const int64_t> files) const {
  prune::Evidence evidence(types::DomainOf(*values_->type()), std::ssize(files));
  for (int64_t zone = 0; zone < evidence.size(); ++zone) {
    const char claim = claims_[files[zone]];
    if (claim == kFinal || claim == kExpected) evidence.SetConstant(zone, *values_, files[zone]);
  }
  evidence.Summarize();
  return evidence;
}

void PartitionColumn::Write(io::WireWriter& out) const {
  out.Int(column_);
  out.Int(is_shadowed_);
  out.String(claims_);
  out.String(changes_);
  out.Array(values_);
}

PartitionColumn PartitionColumn::Read(io::WireReader& in, int64_t files) {
  PartitionColumn partition;
  partition.column_ = static_cast<int>(in.Int());
  partition.is_shadowed_ = in.Int() != 0;
  partition.claims_ = in.String();
  partition.changes_ = in.String();
  partition.values_ = in.Array();
  if (std::ssize(partition.claims_) != files || std::ssize(partition.changes_) != files ||
      !partition.values_ || partition.values_->length() != files) {
    in.Fail(Status::Invalid("a partition column is malformed"));
  }
  return partition;
}

}  // namespace skipstone::directory
