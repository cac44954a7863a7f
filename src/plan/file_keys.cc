#include "plan/file_keys.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/util.h>
#include <arrow/type.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "table/opened_file.h"

namespace skipstone::plan {
namespace {

// Bounds enclose the values, so two that are equal leave room for only one value.
std::optional<ShardKey> KeyOfPart(const prune::Evidence& evidence, int64_t part) {
  constexpr uint8_t kNeeded =
      prune::Evidence::kHasMin | prune::Evidence::kHasMax | prune::Evidence::kNoNulls;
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

}  // namespace

Status FileKeys::AskSources(const table::TableState& table, const filter::ColumnPath& column,
                            std::span<const int64_t> files, Operation& operation) {
  for (const table::EvidenceSource* source : table.evidence_sources()) {
    ARROW_ASSIGN_OR_RAISE(const auto known, source->FileEvidence(column, files, operation));
    if (!known || known->domain != types::DomainOf(*type_)) continue;
    const auto* const buckets = known->may_contain.target<table::FileBuckets>();
    if (buckets != nullptr) bucket_of_ = buckets->bucket_of;
    for (size_t i = 0; i < files.size(); ++i) {
      Entry& entry = entries_[i];
      if (!entry.value) entry.value = KeyOfZone(*known, files[i]);
      if (buckets != nullptr) entry.bucket = buckets->files[files[i]];
    }
  }
  return Status::OK();
}

Result<FileKeys::Entry> FileKeys::AskFile(const table::TableState& table,
                                          const filter::ColumnPath& column, int64_t file,
                                          Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(table::DataFile data, table.File(file, operation));
  if (data.live_rows == 0) return Entry{.empty = true};
  ARROW_ASSIGN_OR_RAISE(
      const auto opened,
      table::OpenedFile::Open(*table.schema(), std::make_shared<table::DataFile>(std::move(data)),
                              {&column, 1}, operation));
  const std::span<const format::RowGroup> groups = opened->row_groups();
  ARROW_ASSIGN_OR_RAISE(const auto known,
                        opened->GroupEvidence(0, 0, static_cast<int>(groups.size())));

  Entry entry{.empty = true};
  for (int64_t group = 0; group < std::ssize(groups); ++group) {
    if (groups[group].num_rows == 0) continue;
    const auto key = known ? KeyOfZone(*known, group) : std::nullopt;
    if (!key || (!entry.empty && key != entry.value)) return Entry();
    entry = {.value = key};
  }
  return entry;
}

Result<FileKeys> FileKeys::Find(const table::TableState& table, const filter::ColumnPath& column,
                                std::span<const int64_t> files, Operation& operation) {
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
  ARROW_RETURN_NOT_OK(keys.AskSources(table, column, files, operation));

  // The first file without a key ends the loop, in the guise of an error.
  const Status found =
      operation.ParallelFor(runtime::Pool::kIo, std::ssize(files), 0, [&](int64_t i) {
        Entry& entry = keys.entries_[i];
        if (entry.value || entry.bucket.count > 0) return Status::OK();
        ARROW_ASSIGN_OR_RAISE(entry, AskFile(table, column, files[i], operation));
        if (entry.value || entry.empty) return Status::OK();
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

Result<std::optional<ShardKey>> FileKeys::KeyOf(size_t i) const {
  const Entry& entry = entries_[i];
  if (entry.empty) return std::nullopt;
  if (entry.value && (buckets_ == 0 || entry.value == ShardKey())) return entry.value;
  if (entry.bucket.count > 0 && entry.bucket.count % buckets_ == 0) {
    return ShardKey(entry.bucket.number % buckets_);
  }
  const auto* const bytes = entry.value ? std::get_if<std::string>(&*entry.value) : nullptr;
  const types::ValueView value =
      bytes != nullptr ? types::ValueView(*bytes)
                       : types::ValueView(std::get<types::Int128>(entry.value.value_or(0)));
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
