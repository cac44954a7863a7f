#include "format/variant_json.h"

#include <arrow/type.h>
#include <arrow/util/decimal.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "base/hex.h"
#include "format/variant.h"
#include "format/variant_encoding.h"
#include "types/array_writer.h"
#include "types/json_number.h"
#include "types/json_text.h"
#include "types/value_text.h"

namespace skipstone::format {
namespace {

using VariantNames = std::span<const std::string_view>;

// docs/reference/limits.md lists these.
constexpr int kDeepestVariant = 256;
constexpr size_t kLongestVariantJson = 1 << 30;

// The bytes after its header, by VariantPrimitive. Of a string or a blob, those of its length.
constexpr std::array<uint8_t, 21> kPrimitiveBytes = {0, 0, 0, 1, 2, 4, 8, 8, 5, 9, 17,
                                                     4, 8, 8, 4, 4, 4, 8, 8, 8, 16};

// REQUIRES: there are from 1 to 16 bytes.
types::Int128 SignedOf(std::string_view bytes) {
  types::Int128 value = static_cast<int8_t>(bytes.back()) < 0 ? -1 : 0;
  std::memcpy(&value, bytes.data(), bytes.size());
  return value;
}

// REQUIRES: it is a date, a time or a timestamp.
const arrow::DataType& TemporalType(VariantPrimitive primitive) {
  using enum VariantPrimitive;
  using arrow::TimeUnit;
  static const std::array<std::pair<VariantPrimitive, TypePtr>, 6> kTypes = {{
      {kDate, arrow::date32()},
      {kTimeMicros, arrow::time64(TimeUnit::MICRO)},
      {kInstantMicros, arrow::timestamp(TimeUnit::MICRO, "UTC")},
      {kTimestampMicros, arrow::timestamp(TimeUnit::MICRO)},
      {kInstantNanos, arrow::timestamp(TimeUnit::NANO, "UTC")},
      {kTimestampNanos, arrow::timestamp(TimeUnit::NANO)},
  }};
  return *std::ranges::find(kTypes, primitive, &std::pair<VariantPrimitive, TypePtr>::first)
              ->second;
}

// Writes one value after another in the same memory.
class VariantJsonWriter {
 public:
  // The result lasts until the next call.
  Result<std::string_view> Write(VariantNames names, std::string_view value) {
    names_ = names;
    bytes_left_ = std::ssize(value);
    text_.Clear();
    out_.Reset(text_);
    ARROW_RETURN_NOT_OK(WriteValue(value, 0));
    return std::string_view(text_.GetString(), text_.GetSize());
  }

 private:
  // Members could share their bytes, and so spell a huge value in a few. Honest ones never do.
  Status Use(size_t bytes) {
    bytes_left_ -= static_cast<int64_t>(bytes);
    if (bytes_left_ < 0) return MalformedVariant();
    if (text_.GetSize() <= kLongestVariantJson) return Status::OK();
    return Corrupt("the JSON of a variant exceeds ", kLongestVariantJson, " bytes");
  }

  Result<std::string_view> Take(std::string_view& rest, size_t bytes) {
    if (bytes > rest.size()) return MalformedVariant();
    ARROW_RETURN_NOT_OK(Use(bytes));
    return std::exchange(rest, rest.substr(bytes)).substr(0, bytes);
  }

  Status WriteValue(std::string_view value, int depth) {
    std::string_view rest = value;
    ARROW_RETURN_NOT_OK(Take(rest, 1));
    const size_t header = static_cast<uint8_t>(value[0]) >> 2;
    const VariantKind kind = KindOfVariant(value);
    if (kind == VariantKind::kPrimitive) return WritePrimitive(header, rest);
    if (kind == VariantKind::kShortString) {
      ARROW_ASSIGN_OR_RAISE(const std::string_view text, Take(rest, header));
      return WriteString(text);
    }
    if (depth == kDeepestVariant) return Corrupt("a variant nests more than ", depth, " deep");
    ARROW_ASSIGN_OR_RAISE(const auto members, VariantContainer::Parse(value, names_.size()));
    ARROW_RETURN_NOT_OK(Use(members.size()));
    const bool is_object = kind == VariantKind::kObject;
    is_object ? out_.StartObject() : out_.StartArray();
    for (size_t i = 0; i < members.size(); ++i) {
      if (is_object) ARROW_RETURN_NOT_OK(WriteString(names_[members.id(i)]));
      ARROW_RETURN_NOT_OK(WriteValue(members.member(i), depth + 1));
    }
    is_object ? out_.EndObject() : out_.EndArray();
    return Status::OK();
  }

  Status WriteString(std::string_view text) {
    // The writer makes room for six bytes of each, and counts them in 32 bits.
    if (text.size() > kLongestVariantJson / 2) return Corrupt("a variant has too long a string");
    out_.String(text.data(), static_cast<rapidjson::SizeType>(text.size()));
    return Status::OK();
  }

  Status WritePrimitive(size_t number, std::string_view rest) {
    using enum VariantPrimitive;
    using types::BlobText;
    if (number >= kPrimitiveBytes.size()) {
      return Corrupt("a variant holds the type number ", number, ", which is not supported");
    }
    ARROW_ASSIGN_OR_RAISE(std::string_view bytes, Take(rest, kPrimitiveBytes[number]));
    switch (const auto primitive = static_cast<VariantPrimitive>(number)) {
      case kNull:
        out_.Null();
        break;
      case kTrue:
      case kFalse:
        out_.Bool(primitive == kTrue);
        break;
      case kInt8:
      case kInt16:
      case kInt32:
      case kInt64:
        out_.Int64(static_cast<int64_t>(SignedOf(bytes)));
        break;
      case kFloat:
      case kDouble: {
        const std::string text = types::JsonOfDouble(
            primitive == kFloat ? Load<float>(bytes.data()) : Load<double>(bytes.data()));
        out_.RawValue(text.data(), text.size(), rapidjson::kNumberType);
        break;
      }
      case kDecimal4:
      case kDecimal8:
      case kDecimal16:
        return WriteDecimal(SignedOf(bytes.substr(1)), static_cast<uint8_t>(bytes[0]));
      case kUuid:
        return WriteString(FormatUuid(bytes));
      case kBinary:
      case kString: {
        ARROW_ASSIGN_OR_RAISE(bytes, Take(rest, Load<uint32_t>(bytes.data())));
        if (primitive == kString) return WriteString(bytes);
        return WriteString(types::FormatValue(bytes, *arrow::binary(), BlobText::kEscaped));
      }
      default:
        return WriteString(
            types::FormatValue(SignedOf(bytes), TemporalType(primitive), BlobText::kEscaped));
    }
    return Status::OK();
  }

  Status WriteDecimal(types::Int128 unscaled, int scale) {
    if (scale > arrow::Decimal128::kMaxScale) return MalformedVariant();
    std::string text =
        arrow::Decimal128(static_cast<int64_t>(unscaled >> 64), static_cast<uint64_t>(unscaled))
            .ToIntegerString();
    const int sign = unscaled < 0 ? 1 : 0;
    text.insert(sign, std::max<int64_t>(sign + scale + 1 - std::ssize(text), 0), '0');
    if (scale > 0) text.insert(text.size() - scale, 1, '.');
    out_.RawValue(text.data(), text.size(), rapidjson::kNumberType);
    return Status::OK();
  }

  VariantNames names_;
  int64_t bytes_left_ = 0;
  rapidjson::StringBuffer text_;
  rapidjson::Writer<rapidjson::StringBuffer> out_;
};

// Empty if there is none.
Result<std::string_view> FindInVariant(VariantNames names, std::string_view value,
                                       std::span<const std::string> keys) {
  for (const std::string& key : keys) {
    if (value.empty() || KindOfVariant(value) != VariantKind::kObject) return std::string_view();
    ARROW_ASSIGN_OR_RAISE(const auto fields, VariantContainer::Parse(value, names.size()));
    size_t i = 0;
    while (i < fields.size() && names[fields.id(i)] != key) ++i;
    value = i < fields.size() ? fields.member(i) : std::string_view();
  }
  return value;
}

bool IsVariantNull(std::string_view value) { return value[0] == 0; }

}  // namespace

Result<std::string> VariantAsJson(std::string_view bytes) {
  std::vector<std::string_view> names;
  ARROW_ASSIGN_OR_RAISE(const size_t metadata, ReadVariantNames(bytes, names));
  VariantJsonWriter writer;
  ARROW_ASSIGN_OR_RAISE(const std::string_view json, writer.Write(names, bytes.substr(metadata)));
  return std::string(json);
}

Result<ArrayPtr> VariantsAsJson(const ArrayPtr& variants, const TypePtr& type,
                                bool null_is_missing) {
  ARROW_ASSIGN_OR_RAISE(auto out, types::BytesWriter::Make(arrow::utf8(), variants->length));
  VariantJsonWriter writer;
  ARROW_RETURN_NOT_OK(ForEachVariant(
      MetadataOf(variants), variants, [&](int64_t row, VariantNames names, std::string_view value) {
        if (value.empty() || (null_is_missing && IsVariantNull(value))) {
          out.SetNull(row);
        } else {
          ARROW_ASSIGN_OR_RAISE(const std::string_view json, writer.Write(names, value));
          out.Append(json);
        }
        return out.EndRow();
      }));
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr text, out.Finish());
  return types::WithType(text, type);
}

Result<ArrayPtr> TextInVariants(const ArrayPtr& metadata, const ArrayPtr& parts,
                                std::span<const std::string> keys) {
  ARROW_ASSIGN_OR_RAISE(auto out, types::BytesWriter::Make(arrow::utf8(), parts->length));
  VariantJsonWriter writer;
  types::JsonReader reader;
  ARROW_RETURN_NOT_OK(ForEachVariant(
      metadata, parts, [&](int64_t row, VariantNames names, std::string_view value) -> Status {
        ARROW_ASSIGN_OR_RAISE(value, FindInVariant(names, value, keys));
        if (value.empty() || IsVariantNull(value)) {
          out.SetNull(row);
          return out.EndRow();
        }
        ARROW_ASSIGN_OR_RAISE(const std::string_view json, writer.Write(names, value));
        // Anything but an integer is respelled, as it would be if it were taken out of the whole.
        const bool is_integer = json.find_first_not_of("-0123456789") == json.npos;
        if (!is_integer && !reader.Parse(json)) return MalformedVariant();
        out.Append(is_integer ? json : reader.Text());
        return out.EndRow();
      }));
  return out.Finish();
}

}  // namespace skipstone::format
