#include "sources/directory/partitions.h"

#include <arrow/array/array_base.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/util.h>
#include <arrow/type.h>

#include <algorithm>
#include <charconv>

#include "io/address.h"
#include "types/arrays.h"
#include "types/domain.h"

namespace skipstone::directory {
namespace {

// How DuckDB wrote a null before it took up Hive's spelling. In a text column it is the word.
constexpr std::string_view kNullWord = "NULL";

bool IsPlainInteger(const std::string& text) {
  int64_t value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return std::to_string(value) == text;
}

void AddKeys(std::string_view path, PathKey::Place place, size_t file, size_t files,
             std::vector<PathKey>& keys) {
  if (path.find('=') == std::string_view::npos) return;
  for (size_t slash = path.find('/'); slash != std::string_view::npos; slash = path.find('/')) {
    const std::string_view segment = path.substr(0, slash);
    path.remove_prefix(slash + 1);
    const size_t equals = segment.find('=');
    if (equals == 0 || equals == std::string_view::npos) continue;

    const std::string name = io::PercentDecode(segment.substr(0, equals));
    auto key = std::ranges::find(keys, name, &PathKey::name);
    if (key == keys.end()) {
      key = keys.insert(key, {.name = name});
      key->places.resize(files);
      key->values.resize(files);
    }
    const std::string_view value = segment.substr(equals + 1);
    key->places[file] = place;
    key->values[file].reset();
    if (value != "__HIVE_DEFAULT_PARTITION__") key->values[file] = io::PercentDecode(value);
  }
}

// Spark leaves out the offset. That is taken for UTC only where the column's zone says so.
Result<ArrayPtr> ParseInstants(const ArrayPtr& texts, const TypePtr& type) {
  auto with_offsets = types::CastExactly(texts, type);
  const auto& instant = static_cast<const arrow::TimestampType&>(*type);
  const std::string& zone = instant.timezone();
  if (with_offsets.ok() || (zone != "UTC" && zone != "Etc/UTC" && zone != "+00:00")) {
    return with_offsets;
  }
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr times,
                        types::CastExactly(texts, arrow::timestamp(instant.unit())));
  return types::WithType(times, type);
}

}  // namespace

std::vector<PathKey> FindPartitionKeys(const io::ListedSources& listed) {
  std::vector<PathKey> keys;
  const size_t files = listed.files.size();
  for (size_t file = 0; file < files; ++file) {
    const io::SourceRoots::Root& root = listed.origins.RootOf(file);
    const auto below = std::string_view(listed.files[file].path).substr(root.spelled.size());
    AddKeys(root.resolved, PathKey::Place::kAboveSource, file, files, keys);
    AddKeys(below, PathKey::Place::kBelowSource, file, files, keys);
  }
  return keys;
}

Result<std::shared_ptr<arrow::Array>> ParsePartitionValues(const PathKey& key,
                                                           const TypePtr& type) {
  const bool keeps_words = types::DomainOf(*type) == types::Domain::kBytes;
  arrow::BinaryBuilder builder;
  for (const auto& value : key.values) {
    const bool is_null = !value || (!keeps_words && *value == kNullWord);
    ARROW_RETURN_NOT_OK(is_null ? builder.AppendNull() : builder.Append(*value));
  }
  ARROW_ASSIGN_OR_RAISE(const auto bytes, builder.Finish());
  ArrayPtr values = bytes->data();
  if (!arrow::is_binary(type->id())) {
    ARROW_ASSIGN_OR_RAISE(values, types::CastExactly(values, arrow::utf8()));
  }
  ARROW_ASSIGN_OR_RAISE(values, type->id() == arrow::Type::TIMESTAMP
                                    ? ParseInstants(values, type)
                                    : types::CastExactly(values, type));
  return arrow::MakeArray(values);
}

TypePtr InferPartitionType(const PathKey& key) {
  const auto is_null = [](const auto& value) { return !value || *value == kNullWord; };
  if (std::ranges::all_of(key.values, is_null)) return arrow::utf8();
  if (std::ranges::all_of(key.values,
                          [&](const auto& v) { return is_null(v) || IsPlainInteger(*v); })) {
    return arrow::int64();
  }
  if (ParsePartitionValues(key, arrow::date32()).ok()) return arrow::date32();
  return ParsePartitionValues(key, arrow::utf8()).ok() ? arrow::utf8() : arrow::binary();
}

}  // namespace skipstone::directory
