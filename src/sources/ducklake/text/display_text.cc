#include "sources/ducklake/text/display_text.h"

#include <arrow/array/data.h>
#include <arrow/type.h>

#include "base/text.h"
#include "sources/ducklake/text/value_text.h"

namespace skipstone::ducklake {
namespace {

std::string LeafText(const arrow::ArrayData& values, int64_t row) {
  const arrow::DataType& type = *values.type;
  // A CellReader has one value for both zeros, and one for all NaNs.
  const types::ValueView value =
      type.id() == arrow::Type::DOUBLE ? values.GetValues<double>(1)[row]
      : type.id() == arrow::Type::FLOAT
          ? double{values.GetValues<float>(1)[row]}
          : ValueAt(types::CellReader(values), types::DomainOf(type), row);
  return FormatValue(value, type, BlobText::kEscaped);
}

std::string InnerText(const arrow::ArrayData& values, int64_t row) {
  const std::optional<std::string> text = DisplayText(values, row);
  if (!text) return "NULL";
  return values.child_data.empty() && NeedsQuotes(*text) ? InDisplayQuotes(*text) : *text;
}

}  // namespace

bool NeedsQuotes(std::string_view text) {
  return text.empty() || TrimSpaces(text).size() != text.size() || SameIgnoringCase(text, "null") ||
         text.find_first_of("\"'(),:=[]{}") != std::string_view::npos;
}

std::string InDisplayQuotes(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) {
    if (c == '\'' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + "'";
}

std::optional<std::string> DisplayText(const arrow::ArrayData& values, int64_t row) {
  const arrow::Type::type kind = values.type->id();
  if (kind == arrow::Type::NA || values.IsNull(row)) return std::nullopt;
  if (values.child_data.empty()) return LeafText(values, row);
  std::string text;
  if (kind == arrow::Type::STRUCT) {
    for (int i = 0; i < values.type->num_fields(); ++i) {
      text += Concat(i == 0 ? "" : ", ", InDisplayQuotes(values.type->field(i)->name()), ": ",
                     InnerText(*values.child_data[i], values.offset + row));
    }
    return "{" + text + "}";
  }
  const auto* const offsets = values.GetValues<int32_t>(1);
  const arrow::ArrayData& items = *values.child_data[0];
  for (int64_t item = offsets[row]; item < offsets[row + 1]; ++item) {
    if (item > offsets[row]) text += ", ";
    text += kind == arrow::Type::LIST
                ? InnerText(items, item)
                : Concat(InnerText(*items.child_data[0], items.offset + item), "=",
                         InnerText(*items.child_data[1], items.offset + item));
  }
  return kind == arrow::Type::LIST ? "[" + text + "]" : "{" + text + "}";
}

}  // namespace skipstone::ducklake
