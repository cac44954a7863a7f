#include "sources/iceberg/avro.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "base/text.h"
#include "runtime/operation.h"
#include "sources/iceberg/compression.h"
#include "sources/logged/json.h"

namespace skipstone::iceberg {
namespace {

using logged::Json;
using Kind = AvroType::Kind;

constexpr size_t kMarkerBytes = 16;

Status MalformedAvro() { return Corrupt("it is no Avro file, or is corrupt or cut short"); }

bool IsKeyAndValue(const AvroType& item) {
  return item.kind == Kind::kRecord && item.parts.size() == 2;
}

// A name counts only once its type is complete, so no type holds itself.
class AvroSchemaParser {
 public:
  AvroSchemaParser(std::deque<AvroType>& types, const AvroFile::Ids& usual_ids)
      : types_(types), usual_ids_(usual_ids) {}

  Result<const AvroType*> Parse(const Json& json) {
    if (json.is_string()) return Named(json.Text());
    AvroType type = {.kind = Kind::kUnion};
    if (json.is_array()) {
      for (const Json& branch : json.elements()) {
        ARROW_RETURN_NOT_OK(AddPart(type, branch));
        if (type.parts.back().type->kind == Kind::kUnion) return Faulty();
      }
      return &types_.emplace_back(std::move(type));
    }
    if (!json.is_object()) return Faulty();
    Json::Object members = json.members();
    const std::string kind = members["type"].is_string() ? members["type"].Text() : "";
    if (kind == "record") {
      type.kind = Kind::kRecord;
      for (const Json& field : members["fields"].elements()) {
        ARROW_RETURN_NOT_OK(AddField(type, field.members()));
      }
    } else if (kind == "array" || kind == "map") {
      type.kind = kind == "map" ? Kind::kMap : Kind::kArray;
      ARROW_RETURN_NOT_OK(AddPart(type, members[kind == "map" ? "values" : "items"]));
      if (kind == "array") type.keyed_values = KeyedValues(*type.parts[0].type);
    } else if (kind == "fixed") {
      type = {.kind = Kind::kFixed, .size = members["size"].Int().value_or(-1)};
      if (type.size < 0) return Faulty();
    } else if (kind == "enum") {
      type.kind = Kind::kLong;
    } else {
      ARROW_ASSIGN_OR_RAISE(const AvroType* const inner, Parse(members["type"]));
      if (inner->kind != Kind::kBytes) return inner;
      type.kind = Kind::kBytes;
    }
    type.is_decimal = members["logicalType"].Text() == "decimal";
    const AvroType* const made = &types_.emplace_back(std::move(type));
    if (members["name"].is_string()) named_[Unqualified(members["name"].Text())] = made;
    return made;
  }

 private:
  static Status Faulty() { return Corrupt("its Avro schema is malformed"); }
  static std::string Unqualified(const std::string& name) {
    return name.substr(name.rfind('.') + 1);
  }

  static Kind KeyedValues(const AvroType& item) {
    if (!IsKeyAndValue(item) || item.parts[0].type->kind != Kind::kLong) return Kind::kNull;
    const Kind value = item.parts[1].type->kind;
    return value == Kind::kLong || value == Kind::kBytes ? value : Kind::kNull;
  }

  Result<const AvroType*> Named(const std::string& name) {
    static const std::map<std::string_view, AvroType> kPrimitives = {
        {"null", {Kind::kNull}},   {"boolean", {Kind::kBoolean}}, {"int", {Kind::kLong}},
        {"long", {Kind::kLong}},   {"float", {Kind::kFloat}},     {"double", {Kind::kDouble}},
        {"bytes", {Kind::kBytes}}, {"string", {Kind::kBytes}}};
    if (const auto found = kPrimitives.find(name); found != kPrimitives.end()) {
      return &found->second;
    }
    if (const auto found = named_.find(Unqualified(name)); found != named_.end()) {
      return found->second;
    }
    return Corrupt("its Avro schema has the unknown type ", QuoteExcerpt(name, '"'));
  }

  // The weight bounds both the depth of a value and the work of stepping over one without bytes.
  Status AddPart(AvroType& type, const Json& json, int32_t id = -1) {
    constexpr int64_t kMostWeight = 2048;
    ARROW_ASSIGN_OR_RAISE(const AvroType* const part, Parse(json));
    type.parts.push_back({part, id});
    type.weight += part->weight;
    return type.weight <= kMostWeight ? Status::OK() : Corrupt("its Avro schema is too large");
  }

  Status AddField(AvroType& record, Json::Object field) {
    const auto usual = usual_ids_.find(field["name"].Text());
    const int64_t id =
        field["field-id"].Int().value_or(usual == usual_ids_.end() ? -1 : usual->second);
    return AddPart(record, field["type"], id > INT32_MAX ? -1 : std::max<int64_t>(id, -1));
  }

  std::deque<AvroType>& types_;
  const AvroFile::Ids& usual_ids_;
  std::map<std::string, const AvroType*> named_;
};

}  // namespace

std::optional<types::Int128> DecodeUnscaled(std::string_view bytes) {
  if (bytes.empty() || bytes.size() > sizeof(types::Int128)) return std::nullopt;
  types::Int128 value = static_cast<uint8_t>(bytes[0]) >= 0x80 ? -1 : 0;
  for (const char byte : bytes) value = (value * 256) + static_cast<uint8_t>(byte);
  return value;
}

const AvroType& AvroCursor::ChosenBranch(const AvroType& type) {
  const auto index = static_cast<uint64_t>(Long());
  if (index < type.parts.size()) return *type.parts[index].type;
  in_.Fail();
  static const AvroType kNothing;
  return kNothing;
}

// Manifests have no items that take no bytes.
int64_t AvroCursor::BlockCount() {
  const int64_t count = Long();
  const uint64_t items = count < 0 ? 0 - static_cast<uint64_t>(count) : count;
  if (count < 0) Long();
  if (items <= in_.left()) return static_cast<int64_t>(items);
  in_.Fail();
  return 0;
}

// Most of a manifest is statistics in such maps. The copy of the cursor stays in registers.
[[gnu::flatten]] void AvroCursor::SkipKeyedValues(bool are_bytes) {
  AvroCursor in = *this;
  in.Blocks([&] {
    in.Long();
    const int64_t number = in.Long();
    if (are_bytes) in.Fixed(number);
  });
  *this = in;
}

void AvroCursor::SkipValue(const AvroType& type) {
  switch (type.kind) {
    case Kind::kNull:
      break;
    case Kind::kBoolean:
      in_.Bytes(1);
      break;
    case Kind::kLong:
      in_.Varint();
      break;
    case Kind::kFloat:
      in_.Bytes(sizeof(float));
      break;
    case Kind::kDouble:
      in_.Bytes(sizeof(double));
      break;
    case Kind::kBytes:
      Bytes();
      break;
    case Kind::kFixed:
      in_.Bytes(type.size);
      break;
    case Kind::kRecord:
      for (const AvroType::Part& field : type.parts) {
        if (field.type->kind == Kind::kLong) {
          in_.Varint();
        } else {
          SkipValue(*field.type);
        }
      }
      break;
    case Kind::kArray:
    case Kind::kMap:
      if (type.keyed_values != Kind::kNull)
        return SkipKeyedValues(type.keyed_values == Kind::kBytes);
      Blocks([&] {
        if (type.kind == Kind::kMap) Bytes();
        if (in_.ok()) SkipValue(*type.parts[0].type);
      });
      break;
    case Kind::kUnion:
      SkipValue(Branch(type));
      break;
  }
}

std::string_view AvroCursor::Skip(const AvroType& type) {
  const char* const start = in_.position();
  SkipValue(type);
  return {start, in_.position()};
}

std::optional<types::ValueView> AvroCursor::Scalar(const AvroType& type) {
  const AvroType& branch = Branch(type);
  if (branch.kind == Kind::kLong) return types::Int128{Long()};
  if (branch.kind == Kind::kBoolean) return types::Int128{in_.Fixed<uint8_t>() != 0};
  if (branch.kind == Kind::kFloat) return double{in_.Fixed<float>()};
  if (branch.kind == Kind::kDouble) return in_.Fixed<double>();
  if (branch.kind != Kind::kBytes && branch.kind != Kind::kFixed) {
    SkipValue(branch);
    return std::nullopt;
  }
  const std::string_view bytes = branch.kind == Kind::kBytes ? Bytes() : in_.Bytes(branch.size);
  if (const auto unscaled = branch.is_decimal ? DecodeUnscaled(bytes) : std::nullopt) {
    return *unscaled;
  }
  return bytes;
}

int64_t AvroCursor::Int(const AvroType& type, int64_t otherwise) {
  const AvroType& branch = Branch(type);
  if (branch.kind == Kind::kLong) return Long();
  if (branch.kind == Kind::kNull) return otherwise;
  const auto value = Scalar(branch);
  const auto* const integer = value ? std::get_if<types::Int128>(&*value) : nullptr;
  return integer == nullptr ? otherwise : static_cast<int64_t>(*integer);
}

std::optional<std::string_view> AvroCursor::Text(const AvroType& type) {
  const AvroType& branch = Branch(type);
  if (branch.kind == Kind::kBytes && !branch.is_decimal) return Bytes();
  if (branch.kind == Kind::kNull) return std::nullopt;
  const auto value = Scalar(branch);
  const auto* const bytes = value ? std::get_if<std::string_view>(&*value) : nullptr;
  return bytes == nullptr ? std::nullopt : std::optional(*bytes);
}

std::optional<types::ValueView> AvroCursor::LookUp(const AvroType& type, int64_t key) {
  const AvroType& array = Branch(type);
  if (array.kind != Kind::kArray || !IsKeyAndValue(*array.parts[0].type)) return std::nullopt;
  const AvroType& keys = *array.parts[0].type->parts[0].type;
  const AvroType& values = *array.parts[0].type->parts[1].type;
  while (int64_t count = BlockCount()) {
    for (; count > 0; --count) {
      if (Int(keys) == key) return Scalar(values);
      SkipValue(values);
    }
  }
  return std::nullopt;
}

Result<AvroFile> AvroFile::Open(std::string_view bytes, const Ids& usual_ids) {
  constexpr std::string_view kMagic = "Obj\x01";
  AvroCursor in(bytes);
  if (in.Fixed(kMagic.size()) != kMagic) return MalformedAvro();
  AvroFile file;
  in.Blocks([&] {
    const std::string_view key = in.Bytes();
    file.properties_[key] = in.Bytes();
  });
  file.marker_ = in.Fixed(kMarkerBytes);
  if (!in.ok()) return MalformedAvro();
  file.blocks_ = in.Fixed(in.left());
  ARROW_ASSIGN_OR_RAISE(const Json schema, Json::Parse(file.Property("avro.schema")));
  const auto types = std::make_shared<std::deque<AvroType>>();
  ARROW_ASSIGN_OR_RAISE(const AvroType* const root,
                        AvroSchemaParser(*types, usual_ids).Parse(schema));
  file.type_ = {types, root};
  return file;
}

std::string_view AvroFile::Property(std::string_view key) const {
  const auto found = properties_.find(key);
  return found == properties_.end() ? std::string_view() : found->second;
}

Status AvroFile::ForEachRecord(int64_t most_bytes,
                               const std::function<Status(AvroCursor&)>& visit) const {
  const std::string_view name = Property("avro.codec");
  ARROW_ASSIGN_OR_RAISE(BlockCodec codec,
                        BlockCodec::Named(name.empty() ? "null" : name, most_bytes));
  for (AvroCursor blocks(blocks_); !blocks.finished();) {
    ARROW_RETURN_NOT_OK(runtime::PollThisThread());
    const int64_t count = blocks.Long();
    const std::string_view stored = blocks.Bytes();
    if (blocks.Fixed(kMarkerBytes) != marker_ || count < 0) return MalformedAvro();
    if (count == 0) continue;
    ARROW_ASSIGN_OR_RAISE(const std::string_view block, codec.Decompress(stored));
    if (count > std::ssize(block)) return MalformedAvro();
    AvroCursor records(block);
    for (int64_t record = 0; record < count; ++record) {
      const Status status = visit(records);
      if (!records.ok()) return MalformedAvro();
      ARROW_RETURN_NOT_OK(status);
    }
    if (!records.finished()) return MalformedAvro();
  }
  return Status::OK();
}

}  // namespace skipstone::iceberg
