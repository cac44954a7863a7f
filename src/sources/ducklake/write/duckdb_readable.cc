#include "sources/ducklake/write/duckdb_readable.h"

#include <arrow/buffer.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/key_value_metadata.h>
#include <arrow/util/string.h>
#include <parquet/metadata.h>
#include <parquet/properties.h>
#include <parquet/schema.h>

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "io/address.h"
#include "types/numbers.h"

namespace skipstone::ducklake {
namespace {

template <typename... Parts>
Status BeyondDuckDb(const Parts&... parts) {
  return Error(ErrorKind::kSchema, parts..., "; append its rows instead of registering it");
}

// Empty if DuckDB reads the node as libparquet does.
std::string_view TroubleWith(const ::parquet::schema::Node& node) {
  const ::parquet::LogicalType& type = *node.logical_type();
  if (type.is_geometry() || type.is_geography()) return "is a geometry";
  if (type.is_interval()) return "is an interval";
  if (type.is_variant()) return "is a variant";
  if (!node.is_repeated()) return "";

  using Group = ::parquet::schema::GroupNode;
  const Group* const group = node.is_group() ? static_cast<const Group*>(&node) : nullptr;
  const ::parquet::LogicalType& around = *node.parent()->logical_type();
  if (around.is_map()) {
    const bool usual = group != nullptr && group->field_count() == 2 &&
                       group->field(0)->name() == "key" && group->field(1)->name() == "value";
    return usual ? "" : "is a map whose parts are not called key and value";
  }
  const bool wraps_one = group != nullptr && group->field_count() == 1;
  const bool readable = around.is_list() && (!wraps_one || node.name() == "list");
  return readable ? "" : "is a list in an old layout";
}

Status CheckLeafForDuckDb(const ::parquet::FileMetaData& file, int leaf) {
  const ::parquet::ColumnDescriptor& column = *file.schema()->Column(leaf);
  const std::string& name = file.schema()->GetColumnRoot(leaf)->name();
  for (const ::parquet::schema::Node* node = column.schema_node().get(); node->parent() != nullptr;
       node = node->parent()) {
    if (const std::string_view trouble = TroubleWith(*node); !trouble.empty()) {
      return BeyondDuckDb("\"", name, "\" ", trouble,
                          ", which DuckDB could not read in this table");
    }
  }
  const ::parquet::Type::type stored = column.physical_type();
  const auto& notes = file.key_value_metadata();
  if (stored == ::parquet::Type::BYTE_ARRAY && column.logical_type()->is_none() && notes &&
      notes->Get("geo").ValueOr("").find('"' + name + '"') != std::string::npos) {
    return BeyondDuckDb("\"", name, "\" is a geometry, which DuckDB could not read in this table");
  }
  const bool is_float = stored == ::parquet::Type::FLOAT || stored == ::parquet::Type::DOUBLE;
  for (int group = 0; group < file.num_row_groups(); ++group) {
    const auto chunk = file.RowGroup(group)->ColumnChunk(leaf);
    if (chunk->compression() == ::parquet::Compression::LZ4_HADOOP) {
      return BeyondDuckDb("\"", name, "\" has the deprecated codec LZ4, which DuckDB cannot read");
    }
    if (!is_float &&
        std::ranges::count(chunk->encodings(), ::parquet::Encoding::BYTE_STREAM_SPLIT) > 0) {
      return BeyondDuckDb("\"", name, "\" has the encoding BYTE_STREAM_SPLIT, which DuckDB reads ",
                          "only in float and double columns");
    }
  }
  return Status::OK();
}

// The key=value folders of `path` that name the column, outermost first.
std::vector<std::string_view> FoldersNaming(const table::Column& column, std::string_view path) {
  std::vector<std::string_view> folders = arrow::internal::SplitString(path, '/');
  folders.pop_back();
  std::erase_if(folders, [&](std::string_view folder) {
    const size_t equals = folder.find('=');
    return equals == folder.npos ||
           !SameIgnoringCase(io::PercentDecode(folder.substr(0, equals)), column.field->name());
  });
  return folders;
}

}  // namespace

Status CheckDuckDbReads(const parquet::FileSummary& summary) {
  return CatchExceptions([&] {
    const std::string_view bytes(*summary.metadata);
    ::parquet::ReaderProperties limits;
    // A list cannot be longer than its bytes, so this bounds what Thrift allocates.
    limits.set_thrift_container_size_limit(static_cast<int32_t>(bytes.size()));
    limits.set_thrift_string_size_limit(static_cast<int32_t>(bytes.size()));
    const auto file = ::parquet::FileMetaData::Make(bytes.data(), std::ssize(bytes), limits);
    for (int leaf = 0; leaf < file->num_columns(); ++leaf) {
      ARROW_RETURN_NOT_OK(CheckLeafForDuckDb(*file, leaf));
    }
    return Status::OK();
  });
}

bool DuckDbRoundsFilters(const arrow::DataType& stored, const arrow::DataType& table) {
  // It hands no filter on a list or a map to the file's reader.
  if (stored.id() == arrow::Type::STRUCT && table.id() == arrow::Type::STRUCT) {
    return std::ranges::any_of(stored.fields(), [&](const auto& field) {
      return std::ranges::any_of(table.fields(), [&](const auto& wanted) {
        return SameIgnoringCase(field->name(), wanted->name()) &&
               DuckDbRoundsFilters(*field->type(), *wanted->type());
      });
    });
  }
  const auto have = types::DigitsOf(stored);
  if (arrow::is_floating(table.id())) {
    return have || (arrow::is_floating(stored.id()) && table.id() == arrow::Type::DOUBLE &&
                    stored.id() != arrow::Type::DOUBLE);
  }
  const auto wanted = types::DigitsOf(table);
  return have && wanted && have->fraction < wanted->fraction;
}

Result<std::optional<std::string>> FolderKeyFor(const table::Column& column, std::string_view path,
                                                std::string_view listed_path) {
  const auto recorded = FoldersNaming(column, path);
  const auto listed = FoldersNaming(column, listed_path);
  if (recorded.empty() && listed.empty()) return std::nullopt;
  if (recorded.empty()) {
    return BeyondDuckDb("the folder ", listed.back(),
                        " is a link, and a lake records the path that ",
                        "it leads to, which lacks the value");
  }
  const std::string_view folder = recorded.front();
  if (!listed.empty() && listed.back() != folder) {
    return BeyondDuckDb("it is in the folder ", listed.back(), ", but a lake would take \"",
                        column.field->name(), "\" from ", folder);
  }
  const size_t equals = folder.find('=');
  const std::string_view value = folder.substr(equals + 1);
  const bool is_word =
      column.field->type()->id() == arrow::Type::STRING && SameIgnoringCase(value, "null");
  if (is_word || folder.rfind('=') != equals || folder.find_first_of("?\\\n") != folder.npos) {
    return BeyondDuckDb("DuckDB would not take the same value from the folder ", folder);
  }
  return std::string(folder.substr(0, equals));
}

}  // namespace skipstone::ducklake
