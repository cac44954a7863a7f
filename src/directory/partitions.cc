#include "directory/partitions.h"

#include <arrow/array/array_base.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/util.h>

#include <algorithm>
#include <charconv>

#include "io/address.h"
#include "parquet/arrays.h"

namespace skipstone {
namespace {

bool IsDecimalInteger(const std::string& text) {
  int64_t value = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  return error == std::errc() && stop == end;
}

}  // namespace

std::vector<PathKey> FindPartitionKeys(std::span<const FileIdentity> files) {
  std::vector<PathKey> keys;
  for (size_t file = 0; file < files.size(); ++file) {
    std::string_view rest = files[file].path;
    for (size_t slash = rest.find('/'); slash != std::string_view::npos; slash = rest.find('/')) {
      const std::string_view segment = rest.substr(0, slash);
      rest.remove_prefix(slash + 1);
      const size_t equals = segment.find('=');
      if (equals == 0 || equals == std::string_view::npos) continue;

      const std::string name = PercentDecode(segment.substr(0, equals));
      auto key = std::ranges::find(keys, name, &PathKey::name);
      if (key == keys.end()) {
        key = keys.insert(key, {.name = name});
        key->in_path.resize(files.size());
        key->values.resize(files.size());
      }
      const std::string_view value = segment.substr(equals + 1);
      key->in_path[file] = true;
      key->values[file].reset();
      if (value != "__HIVE_DEFAULT_PARTITION__") key->values[file] = PercentDecode(value);
    }
  }
  return keys;
}

Result<std::shared_ptr<arrow::Array>> ParsePartitionValues(const PathKey& key,
                                                           const TypePtr& type) {
  arrow::BinaryBuilder builder;
  for (const auto& value : key.values) {
    ARROW_RETURN_NOT_OK(value ? builder.Append(*value) : builder.AppendNull());
  }
  ARROW_ASSIGN_OR_RAISE(const auto bytes, builder.Finish());
  ArrayPtr values = bytes->data();
  if (!arrow::is_binary(type->id())) {
    ARROW_ASSIGN_OR_RAISE(values, CastExactly(values, arrow::utf8()));
  }
  ARROW_ASSIGN_OR_RAISE(values, CastExactly(values, type));
  return arrow::MakeArray(values);
}

TypePtr InferPartitionType(const PathKey& key) {
  const auto is_null = [](const auto& value) { return !value; };
  if (std::ranges::all_of(key.values, is_null)) return arrow::utf8();
  if (std::ranges::all_of(key.values, [](const auto& v) { return !v || IsDecimalInteger(*v); })) {
    return arrow::int64();
  }
  if (ParsePartitionValues(key, arrow::date32()).ok()) return arrow::date32();
  return ParsePartitionValues(key, arrow::utf8()).ok() ? arrow::utf8() : arrow::binary();
}

}  // namespace skipstone
