#include "plan/file_keys.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/util.h>
#include <arrow/type.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "table/opened_file.h"
#include "table/table_indexes.h"

namespace skipstone::plan {
namespace {

// Bounds enclose the values, so two that are equal leave room for only one value.
std::optional<ShardKey> KeyOfPart(const prune::Evidence& evidence, int64_t part) {
  constexpr uint8_t kNeeded = prune::Evidence::kHasBounds | prune::Evidence::kNoNulls;
  const uint8_t facts = evidence.facts[part];
  if ((facts & prune::Evidence::kNoOrdinary) != 0) return ShardKey();
  if ((facts & kNeeded) != kNeeded) return std::nullopt;
  const auto only = [&](const auto& bounds) {
    return bounds.min[part] == bounds.max[part] ? std::optional<ShardKey>(bounds.min[part])
                                                : std::nullopt;
  };
  return evidence.domain == types::Domain::kInteger ? only(evidence.integers)
                                                    : only(evidence.bytes);
}

std::optional<ShardKey> KeyOfZone(const prune::Evidence& evidence, int64_t zone) {
  if (evidence.first_part.empty()) return KeyOfPart(evidence, zone);
  auto key = KeyOfPart(evidence, evidence.first_part[zone]);
  for (int64_t part = evidence.first_part[zone] + 1; part < evidence.first_part[zone + 1]; ++part) {
    if (KeyOfPart(evidence, part) != key) return std::nullopt;
  }
  return key;
}

// The values of a file's zones, without their rows. Empty unless each zone has just one.
KeyedRows ValuesOfZones(const prune::Evidence& evidence, int64_t file) {
  // Finding the rows costs a pass over the zones for each value.
  constexpr size_t kMostValues = 256;
  KeyedRows values;
  for (int64_t part = evidence.FirstPart(file); part < evidence.FirstPart(file + 1); ++part) {
    const auto key = KeyOfPart(evidence, part);
    if (!key || values.size() > kMostValues) return {};
    values.try_emplace(*key);
  }
  return values;
}

Result<filter::BoundFilter> HasValue(const arrow::Schema& schema, const filter::ColumnPath& column,
                                     const ShardKey& value) {
  std::vector<std::string> names;
  const arrow::FieldVector* fields = &schema.fields();
  for (const int index : column.indices) {
    names.push_back((*fields)[index]->name());
    fields = &(*fields)[index]->type()->fields();
  }
  const Expr subject = Expr::Column(std::move(names));
  if (value == ShardKey()) return filter::Bind({.tree = Expr::Call("is_null", {subject})}, schema);
  ARROW_ASSIGN_OR_RAISE(auto literal, KeysToArray({&value, 1}, *column.type));
  return filter::Bind({.tree = Expr::Call("equal", {subject, Expr::Literal(std::move(literal))})},
                      schema);
}

// Gives each of `values` its rows. False unless the indexes prove the value of all `rows` rows.
bool LocateValues(const table::TableState& table, const filter::ColumnPath& column, int64_t file,
                  int64_t rows, KeyedRows& values, Operation& operation) {
  for (auto& [value, its_rows] : values) {
    const auto filter = HasValue(table.schema()->name_schema(), column, value);
    const auto found = filter.ok() ? table.indexes().SelectRows(*filter, file, operation) : nullptr;
    if (!found) return false;
    for (const prune::RowRange& range : found->ranges()) {
      if (!range.matched) return false;
      its_rows.Append({range.begin, range.end});
      rows -= range.size();
    }
  }
  return !values.empty() && rows == 0;
}

}  // namespace

Status FileKeys::AskSources(const table::TableState& table, const filter::ColumnPath& column,
                            std::span<const int64_t> files, Operation& operation, KeyUnit unit) {
  for (const table::EvidenceSource* source : table.evidence_sources()) {
    ARROW_ASSIGN_OR_RAISE(const auto known, source->FileEvidence(column, files, operation));
    if (!known || known->domain != types::DomainOf(*type_)) continue;
    const auto* const buckets = known->may_contain.target<table::FileBuckets>();
    if (buckets != nullptr) bucket_of_ = buckets->bucket_of;
    for (size_t i = 0; i < files.size(); ++i) {
      Entry& entry = entries_[i];
      if (!entry.value) entry.value = KeyOfZone(*known, files[i]);
      if (unit == KeyUnit::kZone && !entry.value && entry.zones.empty()) {
        entry.zones = ValuesOfZones(*known, files[i]);
      }
      if (buckets != nullptr) entry.bucket = buckets->files[files[i]];
    }
  }
  return Status::OK();
}

Result<FileKeys::Entry> FileKeys::AskFile(const table::TableState& table,
                                          const filter::ColumnPath& column, int64_t file,
                                          KeyedRows values, Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(table::DataFile data, table.File(file, operation));
  if (data.live_rows == 0) return Entry{.empty = true};
  ARROW_ASSIGN_OR_RAISE(
      const auto opened,
      table::OpenedFile::Open(*table.schema(), std::make_shared<table::DataFile>(std::move(data)),
                              {&column, 1}, operation));
  if (LocateValues(table, column, file, opened->reader().num_rows(), values, operation)) {
    return Entry{.zones = std::move(values)};
  }
  const std::span<const format::RowGroup> groups = opened->row_groups();
  ARROW_ASSIGN_OR_RAISE(const auto known,
                        opened->GroupEvidence(0, 0, static_cast<int>(groups.size())));

  KeyedRows zones;
  for (int64_t group = 0; group < std::ssize(groups); ++group) {
    const auto [first, rows] = groups[group];
    if (rows == 0) continue;
    const auto key = known ? KeyOfZone(*known, group) : std::nullopt;
    if (!key) return Entry();
    zones[*key].Append({first, first + rows});
  }
  if (zones.size() == 1) return Entry{.value = zones.begin()->first};
  return Entry{.empty = zones.empty(), .zones = std::move(zones)};
}

Result<FileKeys> FileKeys::Find(const table::TableState& table, const filter::ColumnPath& column,
                                std::span<const int64_t> files, Operation& operation,
                                KeyUnit unit) {
  FileKeys keys;
  keys.type_ = column.type;
  const types::Domain domain = types::DomainOf(*column.type);
  if (domain != types::Domain::kInteger && domain != types::Domain::kBytes) {
    keys.reason_ = Concat("column \"", column.name, "\" is ", *column.type,
                          ", and bounds cannot prove that a file holds one such value");
    return keys;
  }
  if (table.schema()->meta_column(column.indices[0]) == table::MetaColumn::kRowId) {
    ARROW_RETURN_NOT_OK(table.LearnRowIds(table.num_files(), operation));
  }
  keys.entries_.resize(files.size());
  ARROW_RETURN_NOT_OK(keys.AskSources(table, column, files, operation, unit));

  // The first file without a key ends the loop, in the guise of an error.
  const Status found =
      operation.ParallelFor(runtime::Pool::kIo, std::ssize(files), 0, [&](int64_t i) {
        Entry& entry = keys.entries_[i];
        KeyedRows values = std::exchange(entry.zones, {});
        if (entry.value || entry.bucket.count > 0) return Status::OK();
        ARROW_ASSIGN_OR_RAISE(entry,
                              AskFile(table, column, files[i], std::move(values), operation));
        const bool by_zones = unit == KeyUnit::kZone && !entry.zones.empty();
        if (entry.value || entry.empty || by_zones) return Status::OK();
        return Status::IndexError(table.identity(files[i]).path,
                                  " is not proven to hold just one value, "
                                  "one bucket or only nulls in column \"",
                                  column.name, "\"");
      });
  if (found.IsIndexError()) keys.reason_ = found.message();
  if (!found.IsIndexError()) ARROW_RETURN_NOT_OK(found);

  for (const Entry& entry : keys.entries_) {
    if (!entry.value) keys.buckets_ = std::gcd(keys.buckets_, entry.bucket.count);
  }
  return keys;
}

void FileKeys::ShareBuckets(FileKeys& other) {
  buckets_ = other.buckets_ = std::gcd(buckets_, other.buckets_);
  bucket_of_ = other.bucket_of_ = bucket_of_ != nullptr ? bucket_of_ : other.bucket_of_;
}

void FileKeys::PreferBuckets() {
  for (const Entry& entry : entries_) buckets_ = std::gcd(buckets_, entry.bucket.count);
}

Result<std::optional<ShardKey>> FileKeys::KeyOf(size_t i) const {
  const Entry& entry = entries_[i];
  if (entry.empty) return std::nullopt;
  if (entry.value && (buckets_ == 0 || entry.value == ShardKey())) return entry.value;
  if (entry.bucket.count > 0 && entry.bucket.count % buckets_ == 0) {
    return ShardKey(entry.bucket.number % buckets_);
  }
  return GroupOf(entry.value.value_or(0));
}

Result<KeyedRows> FileKeys::RowsOf(size_t i) const {
  KeyedRows by_key;
  if (entries_[i].zones.empty()) {
    ARROW_ASSIGN_OR_RAISE(const auto key, KeyOf(i));
    if (key) by_key[*key].Append({0, INT64_MAX});
    return by_key;
  }
  // Several values may share a bucket, and ranges must be added in order.
  std::map<int64_t, std::pair<int64_t, ShardKey>> by_position;
  for (const auto& [value, rows] : entries_[i].zones) {
    ARROW_ASSIGN_OR_RAISE(const ShardKey key, GroupOf(value));
    for (const prune::RowRange& range : rows.ranges()) by_position[range.begin] = {range.end, key};
  }
  for (const auto& [begin, run] : by_position) by_key[run.second].Append({begin, run.first});
  return by_key;
}

Result<ShardKey> FileKeys::GroupOf(const ShardKey& key) const {
  if (buckets_ == 0 || key == ShardKey()) return key;
  const auto* const bytes = std::get_if<std::string>(&key);
  const types::ValueView value =
      bytes != nullptr ? types::ValueView(*bytes) : types::ValueView(std::get<types::Int128>(key));
  if (const auto number = bucket_of_(value, *type_, buckets_)) return ShardKey(*number);
  return Error(ErrorKind::kSchema, "only some files are in buckets, and the bucket of a value of ",
               *type_, " is not known");
}

Result<std::shared_ptr<arrow::Array>> KeysToArray(std::span<const ShardKey> keys,
                                                  const arrow::DataType& type) {
  const TypePtr storage = types::StorageOf(type).GetSharedPtr();
  const bool integers = types::DomainOf(type) == types::Domain::kInteger;
  const int width = std::max(storage->byte_width(), 1);
  // A number goes by way of its bytes, and a boolean by way of a one-byte number.
  arrow::BinaryBuilder builder;
  for (const ShardKey& key : keys) {
    if (const auto* const number = std::get_if<types::Int128>(&key)) {
      ARROW_RETURN_NOT_OK(builder.Append(reinterpret_cast<const char*>(number), width));
    } else if (const auto* const bytes = std::get_if<std::string>(&key)) {
      ARROW_RETURN_NOT_OK(builder.Append(*bytes));
    } else {
      ARROW_RETURN_NOT_OK(builder.AppendNull());
    }
  }
  ARROW_ASSIGN_OR_RAISE(const auto built, builder.Finish());
  ArrayPtr array = built->data();
  if (integers) {
    ARROW_ASSIGN_OR_RAISE(array, types::CastExactly(array, arrow::fixed_size_binary(width)));
    array = types::WithType(array, storage->id() == arrow::Type::BOOL ? arrow::uint8() : storage);
  }
  ARROW_ASSIGN_OR_RAISE(array, types::CastExactly(array, storage));
  return arrow::MakeArray(array);
}

}  // namespace skipstone::plan
