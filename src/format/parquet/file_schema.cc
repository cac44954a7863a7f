#include "format/parquet/file_schema.h"

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/schema.h>
#include <parquet/metadata.h>
#include <parquet/properties.h>

#include <charconv>
#include <optional>
#include <tuple>
#include <utility>

#include "base/byte_cursor.h"
#include "base/text.h"
#include "format/parquet/hybrid_calendar.h"
#include "format/parquet/int96.h"
#include "format/parquet/schema_checks.h"
#include "format/parquet/thrift.h"
#include "types/domain.h"

namespace skipstone::parquet {
namespace {

// A footer with the same schema and no row groups. Field ids are in the protocol's long form.
std::string FooterWithoutRows(const EncodedSchema& encoded) {
  std::string footer;
  const auto add = [&](int id, ThriftType type, std::string_view value) {
    if (value.empty()) return;
    footer.push_back(static_cast<char>(type));
    footer.push_back(static_cast<char>(id * 2));
    footer.append(value);
  };
  const std::string_view zero("\0", 1);
  add(1, ThriftType::kI32, "\x02");
  add(2, ThriftType::kList, encoded.elements);
  add(3, ThriftType::kI64, zero);
  add(4, ThriftType::kList, "\x0c");
  add(5, ThriftType::kList, encoded.key_values);
  add(6, ThriftType::kBinary, encoded.created_by);
  return footer.append(zero);
}

int32_t FieldIdOf(const arrow::Field& field) {
  int32_t id = -1;
  if (field.metadata()) {
    const std::string text = field.metadata()->Get("PARQUET:field_id").ValueOr("");
    std::from_chars(text.data(), text.data() + text.size(), id);
  }
  return id;
}

FileField Describe(const ::parquet::arrow::SchemaField& source, int& next_leaf,
                   std::vector<NodeDetails>& details) {
  FileField field{.field = source.field,
                  .decoded_type = source.field->type(),
                  .field_id = FieldIdOf(*source.field),
                  .first_leaf = next_leaf,
                  .node = static_cast<int>(details.size())};
  details.push_back({.present_level = source.level_info.def_level,
                     .element_level = source.level_info.repeated_ancestor_def_level});
  if (source.is_leaf()) {
    field.first_leaf = source.column_index;
    next_leaf = source.column_index + 1;
  }
  for (const auto& child : source.children)
    field.children.push_back(Describe(child, next_leaf, details));
  field.end_leaf = next_leaf;
  if (field.is_leaf()) return field;
  // libparquet gives a list the level of its elements. An empty list has the one below.
  const int inner = details[field.children[0].node].element_level;
  if (inner != details[field.node].element_level) details[field.node].present_level = inner - 1;
  return field;
}

void CollectLeafTypes(const arrow::FieldVector& fields, std::vector<const arrow::DataType*>& out) {
  for (const auto& field : fields) {
    const arrow::DataType& type = types::StorageOf(*field->type());
    if (type.num_fields() == 0) out.push_back(&type);
    CollectLeafTypes(type.fields(), out);
  }
}

using WriterUnits = std::vector<std::optional<arrow::TimeUnit::type>>;  // By leaf.

// The finest unit that the writer can have had: Spark's one, or what the stored Arrow schema says.
WriterUnits UnitsOfWriter(const ::parquet::FileMetaData& metadata, const arrow::Schema* origin) {
  WriterUnits units(metadata.num_columns());
  const auto& key_values = metadata.key_value_metadata();
  if (metadata.writer_version().application_ == "parquet-mr" && key_values &&
      key_values->Contains("org.apache.spark.sql.parquet.row.metadata")) {
    units.assign(units.size(), arrow::TimeUnit::MICRO);
  }
  std::vector<const arrow::DataType*> types;
  if (origin != nullptr) CollectLeafTypes(origin->fields(), types);
  for (size_t leaf = 0; leaf < units.size() && types.size() == units.size(); ++leaf) {
    if (types[leaf]->id() != arrow::Type::TIMESTAMP) continue;
    units[leaf] = std::max(static_cast<const arrow::TimestampType&>(*types[leaf]).unit(),
                           arrow::TimeUnit::MICRO);
  }
  return units;
}

void DescribeInt96(const ::parquet::SchemaDescriptor& schema, const WriterUnits& units,
                   FileField& field, std::vector<NodeDetails>& details) {
  for (FileField& child : field.children) DescribeInt96(schema, units, child, details);
  TypePtr type;
  if (!field.is_leaf()) {
    field.decoded_type =
        WithChildTypes(field, [](const FileField& child) { return child.decoded_type; });
    type = WithChildTypes(field, [](const FileField& child) { return child.field->type(); });
  } else if (field.first_leaf < field.end_leaf && field.decoded_type->id() != arrow::Type::NA &&
             schema.Column(field.first_leaf)->physical_type() == ::parquet::Type::INT96) {
    field.to_timestamps = Int96ToTimestamps;
    details[field.node].unit_is_assumed = !units[field.first_leaf];
    field.decoded_type = arrow::fixed_size_binary(kInt96Bytes);
    type = arrow::timestamp(units[field.first_leaf].value_or(arrow::TimeUnit::MICRO));
  }
  if (type) field.field = field.field->WithType(type);
}

WriterFaults FaultsOf(const ::parquet::ApplicationVersion& writer) {
  const auto before = [&](std::string_view name, int major, int minor, int patch = 0) {
    return writer.application_ == name &&
           std::tie(writer.version.major, writer.version.minor, writer.version.patch) <
               std::tie(major, minor, patch);
  };
  const bool old_java = before("parquet-mr", 1, 10);
  const bool old_cpp = writer.application_ == "parquet-cpp";
  return {.signed_order_only = old_java || before("parquet-cpp", 1, 3),
          .signed_byte_decimals = old_java || old_cpp || before("parquet-cpp-arrow", 4, 0),
          .short_chunk_length = before("parquet-mr", 1, 2, 9),
          .always_compresses_v2 = before("parquet-cpp", 2, 0),
          .dictionary_null_counts = old_cpp || before("parquet-cpp-arrow", 11, 0),
          .dictionary_bounds =
              before("parquet-cpp-arrow", 11, 0) && !before("parquet-cpp-arrow", 6, 0)};
}

std::vector<ColumnOrder> ReadOrders(std::string_view encoded, size_t leaves) {
  std::vector<ColumnOrder> orders;
  if (encoded.empty()) {
    orders.resize(leaves, ColumnOrder::kAbsent);
    return orders;
  }
  ThriftReader reader(encoded);
  reader.List(ThriftType::kList, [&](ThriftType type) {
    const int member = reader.UnionMember(type);
    orders.push_back(member >= 1 && member <= 3 ? static_cast<ColumnOrder>(member)
                                                : ColumnOrder::kUnknown);
  });
  if (!reader.ok() || orders.size() != leaves) orders.assign(leaves, ColumnOrder::kUnknown);
  return orders;
}

}  // namespace

TypePtr WithChildTypes(const FileField& field,
                       const std::function<TypePtr(const FileField&)>& type_of_child) {
  const TypePtr type = types::WithoutExtension(field.field->type());
  arrow::FieldVector children = type->fields();
  bool same = true;
  for (size_t i = 0; i < std::min(children.size(), field.children.size()); ++i) {
    const TypePtr child = type_of_child(field.children[i]);
    same &= child->Equals(*children[i]->type());
    children[i] = children[i]->WithType(child);
  }
  if (same) return field.field->type();
  if (type->id() == arrow::Type::STRUCT) return arrow::struct_(children);
  if (type->id() == arrow::Type::MAP) {
    return std::make_shared<arrow::MapType>(
        children[0], static_cast<const arrow::MapType&>(*type).keys_sorted());
  }
  if (type->id() == arrow::Type::LARGE_LIST) return arrow::large_list(children[0]);
  if (type->id() != arrow::Type::FIXED_SIZE_LIST) return arrow::list(children[0]);
  return arrow::fixed_size_list(children[0],
                                static_cast<const arrow::FixedSizeListType&>(*type).list_size());
}

int PhysicalWidth(const ::parquet::ColumnDescriptor& column) {
  switch (column.physical_type()) {
    case ::parquet::Type::BYTE_ARRAY:
      return 0;
    case ::parquet::Type::FIXED_LEN_BYTE_ARRAY:
      return column.type_length();
    default:
      return ::parquet::GetTypeByteSize(column.physical_type());
  }
}

::parquet::ArrowReaderProperties FileSchema::ArrowProperties() {
  ::parquet::ArrowReaderProperties properties(/*use_threads=*/false);
  properties.set_pre_buffer(false);
  properties.set_arrow_extensions_enabled(true);
  return properties;
}

Result<std::shared_ptr<const FileSchema>> FileSchema::Intern(const EncodedSchema& encoded,
                                                             runtime::Cache& cache,
                                                             std::string_view chunks) {
  std::string key = "S";
  for (const std::string_view part :
       {encoded.elements, encoded.key_values, encoded.created_by, encoded.column_orders}) {
    key.append(std::to_string(part.size())).append(":").append(part);
  }
  if (auto known = cache.Find<FileSchema>(key)) return known;

  auto schema = std::make_shared<FileSchema>();
  const Status parsed = CatchExceptions([&] { return schema->Parse(encoded, chunks); });
  if (!parsed.ok()) return Corrupt("its schema cannot be read: ", PrintableLine(parsed.message()));
  constexpr int64_t kBytesPerLeaf = 1000;
  const auto bytes = static_cast<int64_t>(3 * key.size()) + (kBytesPerLeaf * schema->num_leaves());
  cache.Insert(std::move(key), schema, bytes);
  return schema;
}

Status FileSchema::Parse(const EncodedSchema& encoded, std::string_view chunks) {
  ARROW_RETURN_NOT_OK(CheckSchemaElements(encoded.elements));
  encoded_ = {std::string(encoded.elements), std::string(encoded.key_values),
              std::string(encoded.created_by), std::string(encoded.column_orders)};
  const std::string footer = FooterWithoutRows(encoded);
  ::parquet::ReaderProperties limits;
  // A list cannot be longer than its bytes, so this bounds what Thrift allocates.
  limits.set_thrift_container_size_limit(static_cast<int32_t>(footer.size()));
  limits.set_thrift_string_size_limit(static_cast<int32_t>(footer.size()));
  metadata_ =
      ::parquet::FileMetaData::Make(footer.data(), static_cast<int64_t>(footer.size()), limits);
  ARROW_RETURN_NOT_OK(CheckTypesAgree(encoded.elements, *metadata_));
  ARROW_RETURN_NOT_OK(CheckChunksAgree(chunks, *metadata_));

  ::parquet::arrow::SchemaManifest manifest;
  ARROW_RETURN_NOT_OK(::parquet::arrow::SchemaManifest::Make(
      metadata_->schema(), metadata_->key_value_metadata(), ArrowProperties(), &manifest));
  auto key_values =
      manifest.origin_schema ? manifest.origin_schema->metadata() : metadata_->key_value_metadata();
  has_arrow_schema_ = manifest.origin_schema != nullptr;
  for (int leaf = 0; leaf < metadata_->num_columns(); ++leaf) {
    has_int96_ |= descriptor(leaf).physical_type() == ::parquet::Type::INT96;
  }
  const auto units =
      has_int96_ ? UnitsOfWriter(*metadata_, manifest.origin_schema.get()) : WriterUnits();
  int next_leaf = 0;
  std::vector<FileField> fields;
  for (const auto& source : manifest.schema_fields) {
    FileField& field = fields.emplace_back(Describe(source, next_leaf, details_));
    if (has_int96_) DescribeInt96(*metadata_->schema(), units, field, details_);
  }
  orders_ = ReadOrders(encoded.column_orders, metadata_->num_columns());
  created_by_ = PrintableLine(metadata_->created_by());
  faults_ = FaultsOf(metadata_->writer_version());
  calendar_ = HybridCalendarOf(*metadata_);
  if (key_values && (calendar_.in_integers || calendar_.in_int96)) {
    key_values = WithoutCalendarKeys(*key_values);
  }
  SetFields(std::move(fields), std::move(key_values));
  return Status::OK();
}

// Indexes keep this form: each part after the zigzag varint of its size.
std::string FileSchema::Pack() const {
  std::string packed;
  for (const std::string& part : encoded_) {
    AppendVarint(packed, ToZigzag<uint64_t>(part.size()));
    packed.append(part);
  }
  return packed;
}

Result<std::shared_ptr<const FileSchema>> FileSchema::Unpack(std::string_view packed,
                                                             runtime::Cache& cache) {
  ByteCursor in(packed);
  const auto part = [&] { return in.Bytes(FromZigzag(in.Varint())); };
  const EncodedSchema encoded = {part(), part(), part(), part()};
  if (!in.finished()) return Corrupt("a schema in it is malformed");
  return Intern(encoded, cache);
}

const ::parquet::ColumnDescriptor& FileSchema::descriptor(int leaf) const {
  return *metadata_->schema()->Column(leaf);
}

}  // namespace skipstone::parquet
