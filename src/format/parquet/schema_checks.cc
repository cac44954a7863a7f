#include "format/parquet/schema_checks.h"

#include <arrow/util/utf8.h>
#include <parquet/metadata.h>
#include <parquet/schema.h>

#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "format/parquet/thrift.h"

namespace skipstone::parquet {
namespace {

struct SchemaElement {
  std::optional<int64_t> type;
  std::optional<int64_t> repetition;
  std::optional<std::string_view> name;
  std::optional<int64_t> children;
  std::optional<int64_t> converted_type;
  std::optional<int64_t> scale;
};

// Empty if the list is malformed.
std::vector<SchemaElement> ReadSchemaElements(std::string_view encoded) {
  std::vector<SchemaElement> elements;
  ThriftReader in(encoded);
  in.List(ThriftType::kList, [&](ThriftType item) {
    SchemaElement element;
    in.Struct(item, [&](int id, ThriftType field) {
      // libparquet would pass over a number of another width, and take the default.
      if (IsInteger(field) && field != ThriftType::kI32 && id <= 9) in.Fail();
      if (id == 1) element.type = in.Int(field);
      if (id == 3) element.repetition = in.Int(field);
      if (id == 4) element.name = in.Binary(field);
      if (id == 5) element.children = in.Int(field);
      if (id == 6) element.converted_type = in.Int(field);
      if (id == 7) element.scale = in.Int(field);
      return id == 1 || (id >= 3 && id <= 7);
    });
    if (!element.name) in.Fail();
    elements.push_back(element);
  });
  if (!in.ok()) elements.clear();
  return elements;
}

Status CheckElement(const SchemaElement& element) {
  const auto undefined = [&](std::string_view what, int64_t number) {
    return Corrupt("column ", QuoteExcerpt(*element.name, '"'), " has the ", what, " ", number,
                   ", which Parquet does not define");
  };
  if (!arrow::util::ValidateUTF8(*element.name)) {
    return Corrupt("the column name ", QuoteExcerpt(*element.name, '"'), " is not UTF-8");
  }
  if (!element.repetition) {
    return Corrupt("column ", QuoteExcerpt(*element.name, '"'), " has no repetition");
  }
  if (*element.repetition < 0 || *element.repetition > ::parquet::Repetition::REPEATED) {
    return undefined("repetition", *element.repetition);
  }
  if (element.children > 0) return Status::OK();
  if (element.type &&
      (*element.type < 0 || *element.type > ::parquet::Type::FIXED_LEN_BYTE_ARRAY)) {
    return undefined("type", *element.type);
  }
  // Old versions of Arrow gave a column of nulls the number 24.
  constexpr int64_t kLastConvertedType = 21;
  const int64_t converted = element.converted_type.value_or(0);
  if (converted < 0 || (converted > kLastConvertedType && converted != 24)) {
    return undefined("converted type", converted);
  }
  return Status::OK();
}

template <typename WithUnit>
bool HasTimeUnit(const ::parquet::LogicalType& type, bool millis, bool strict) {
  using Unit = ::parquet::LogicalType::TimeUnit;
  const auto unit = static_cast<const WithUnit&>(type).time_unit();
  return unit == (millis ? Unit::MILLIS : Unit::MICROS) || (unit == Unit::NANOS && !strict);
}

// Only what changes a value counts. The old form has no nanoseconds, and unless `strict` a writer
// may have put another unit for them.
bool TypesAgree(const SchemaElement& element, const ::parquet::LogicalType& type, bool strict) {
  using Old = ::parquet::ConvertedType;
  if (!element.converted_type || type.is_null()) return true;
  const int64_t old = *element.converted_type + 1;  // libparquet's numbers start with NONE.
  if (old == Old::DECIMAL) {
    if (!type.is_decimal()) return false;
    const int64_t scale = static_cast<const ::parquet::DecimalLogicalType&>(type).scale();
    return element.scale.value_or(scale) == scale;
  }
  if (old == Old::DATE) return type.is_date();
  if (old == Old::TIME_MILLIS || old == Old::TIME_MICROS) {
    return type.is_time() &&
           HasTimeUnit<::parquet::TimeLogicalType>(type, old == Old::TIME_MILLIS, strict);
  }
  if (old == Old::TIMESTAMP_MILLIS || old == Old::TIMESTAMP_MICROS) {
    return type.is_timestamp() &&
           HasTimeUnit<::parquet::TimestampLogicalType>(type, old == Old::TIMESTAMP_MILLIS, strict);
  }
  if (old < Old::UINT_8 || old > Old::INT_64) return true;
  if (!type.is_int()) return old >= Old::INT_8;
  return static_cast<const ::parquet::IntLogicalType&>(type).is_signed() == (old >= Old::INT_8);
}

}  // namespace

Status CheckSchemaElements(std::string_view encoded) {
  arrow::util::InitializeUTF8();
  const std::vector<SchemaElement> elements = ReadSchemaElements(encoded);
  if (elements.empty()) return Corrupt("it is malformed");
  int64_t awaited = 1;
  for (const SchemaElement& element : elements) {
    if (&element != elements.data()) ARROW_RETURN_NOT_OK(CheckElement(element));
    const int64_t children = element.children.value_or(0);
    if (awaited == 0 || children < 0 || children > std::ssize(elements)) {
      return Corrupt("its columns do not form a tree");
    }
    awaited += children - 1;
  }
  return awaited == 0 ? Status::OK() : Corrupt("its columns do not form a tree");
}

Status CheckTypesAgree(std::string_view elements, const ::parquet::FileMetaData& parsed) {
  const bool strict = parsed.created_by().starts_with("parquet-cpp-arrow") ||
                      parsed.created_by().starts_with("skipstone");
  std::vector<SchemaElement> leaves = ReadSchemaElements(elements);
  leaves.erase(leaves.begin());
  std::erase_if(leaves, [](const SchemaElement& each) { return each.children > 0 || !each.type; });
  if (std::ssize(leaves) != parsed.num_columns()) return Corrupt("its columns do not form a tree");
  for (int leaf = 0; leaf < parsed.num_columns(); ++leaf) {
    if (!TypesAgree(leaves[leaf], *parsed.schema()->Column(leaf)->logical_type(), strict)) {
      return Corrupt("column ", QuoteExcerpt(*leaves[leaf].name, '"'),
                     " has two types that contradict each other");
    }
  }
  return Status::OK();
}

Status CheckChunksAgree(std::string_view chunks, const ::parquet::FileMetaData& parsed) {
  constexpr int kMetaData = 3;
  constexpr int kType = 1;
  constexpr int kPath = 3;
  ThriftReader in(chunks);
  Status status;
  int leaf = 0;
  in.List(ThriftType::kList, [&](ThriftType chunk) {
    std::string path;  // With dots, since some writers split a name at its own.
    int64_t steps = 0;
    std::optional<int64_t> type;
    in.Struct(chunk, [&](int id, ThriftType metadata) {
      if (id != kMetaData) return false;
      in.Struct(metadata, [&](int inner, ThriftType field) {
        if (inner == kType) type = in.Int(field);
        if (inner != kPath) return inner == kType;
        steps = in.List(field, [&](ThriftType step) { path.append(in.Binary(step)) += '.'; });
        return true;
      });
      return true;
    });
    if (leaf++ >= parsed.num_columns() || !status.ok()) return;
    const ::parquet::ColumnDescriptor& column = *parsed.schema()->Column(leaf - 1);
    if (type && *type != column.physical_type()) {
      status = Corrupt("column ", QuoteExcerpt(column.name(), '"'),
                       " has another type in its row groups");
    }
    if (steps == 0) return;
    path.pop_back();
    // Writers have disagreed with themselves about the inner names of lists.
    const bool in_list = column.max_repetition_level() > 0;
    const auto own = column.path();
    const std::string name = in_list ? own->ToDotVector()[0] : own->ToDotString();
    if (path == name || (in_list && path.starts_with(name + '.'))) return;
    status = Corrupt("its schema has a column ", QuoteExcerpt(name, '"'),
                     " where its row groups have ", QuoteExcerpt(path, '"'));
  });
  return status;
}

}  // namespace skipstone::parquet
