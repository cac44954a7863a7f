#include "format/parquet/page_header.h"

#include <algorithm>
#include <initializer_list>

#include "format/parquet/size_limits.h"
#include "format/parquet/thrift.h"

namespace skipstone::parquet {
namespace {

// Reads a struct's field with id i into the i-th of `targets`, where that is not null.
void ReadDetails(ThriftReader& in, ThriftType type, std::initializer_list<int64_t*> targets,
                 PageHeader& header) {
  in.Struct(type, [&](int id, ThriftType field) {
    if (id == 7) header.compressed = field != ThriftType::kFalse;
    int64_t* const target =
        id >= 1 && id <= std::ssize(targets) ? targets.begin()[id - 1] : nullptr;
    if (target != nullptr) *target = in.Int(field);
    return target != nullptr;
  });
}

Status Check(const PageHeader& header) {
  const int64_t smaller = std::min(header.stored_bytes, header.uncompressed_bytes);
  const int64_t larger = std::max(header.stored_bytes, header.uncompressed_bytes);
  if (larger > kMaxPageBytes) {
    return Corrupt("a page claims ", larger, " bytes, and the limit is ", kMaxPageBytes);
  }
  if (header.num_values > kMaxPageValues) {
    return Corrupt("a page claims ", header.num_values, " values, and the limit is ",
                   kMaxPageValues);
  }
  const bool holds_values = IsDataPage(header.type) || header.type == kDictionaryPage;
  if (header.type < 0 || smaller < 0 || (holds_values && header.num_values < 0) ||
      header.definition_bytes < 0 || header.repetition_bytes < 0 ||
      header.definition_bytes > smaller - header.repetition_bytes) {
    return Corrupt("a page header is corrupt");
  }
  return Status::OK();
}

}  // namespace

Result<std::optional<PageHeader>> ParsePageHeader(std::string_view bytes) {
  PageHeader header;
  ThriftReader in(bytes);
  in.Struct(ThriftType::kStruct, [&](int id, ThriftType field) {
    switch (id) {
      case 1:
        header.type = in.Int(field);
        return true;
      case 2:
        header.uncompressed_bytes = in.Int(field);
        return true;
      case 3:
        header.stored_bytes = in.Int(field);
        return true;
      case 4:
        header.checksum = static_cast<uint32_t>(in.Int(field));
        return true;
      case 5:
        ReadDetails(in, field,
                    {&header.num_values, &header.encoding, &header.definition_encoding,
                     &header.repetition_encoding},
                    header);
        return true;
      case 7:
        ReadDetails(in, field, {&header.num_values, &header.encoding}, header);
        return true;
      case 8:
        ReadDetails(in, field,
                    {&header.num_values, nullptr, nullptr, &header.encoding,
                     &header.definition_bytes, &header.repetition_bytes},
                    header);
        return true;
      default:
        return false;
    }
  });
  if (!in.ok()) return std::nullopt;
  header.header_bytes = in.position() - bytes.data();
  ARROW_RETURN_NOT_OK(Check(header));
  return header;
}

}  // namespace skipstone::parquet
