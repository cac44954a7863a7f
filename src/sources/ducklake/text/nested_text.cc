#include "sources/ducklake/text/nested_text.h"

#include <arrow/array/array_nested.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/scalar.h>
#include <arrow/util/bitmap_builders.h>

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "sources/ducklake/catalog/columns.h"
#include "sources/ducklake/text/struct_literal.h"
#include "sources/ducklake/text/text_value.h"
#include "types/cast.h"
#include "types/cast_text.h"
#include "types/fixed_lists.h"

namespace skipstone::ducklake {
namespace {

using arrow::Type;

constexpr std::string_view kOpening = "[{(";
constexpr std::string_view kClosing = "]})";

// The values of a stored column, split up as Arrow will hold them.
struct Parts {
  explicit Parts(const table::Column& stored)
      : column(stored), children(stored.children.begin(), stored.children.end()) {}

  Type::type kind() const { return column.field->type()->id(); }
  bool is_leaf() const { return children.empty(); }
  bool is_json() const { return column.field->type()->Equals(*CatalogType("json")); }
  int64_t size() const { return static_cast<int64_t>(is_leaf() ? texts.size() : valid.size()); }

  void EndNested(bool is_valid) {
    valid.push_back(is_valid ? 1 : 0);
    offsets.push_back(static_cast<int32_t>(children[0].size()));
  }
  void AddNull() {
    if (is_leaf()) {
      texts.emplace_back();
      return;
    }
    if (kind() == Type::STRUCT) {
      for (Parts& child : children) child.AddNull();
    }
    EndNested(false);
  }

  const table::Column& column;
  std::vector<Parts> children;
  std::vector<std::optional<std::string>> texts;  // Of a leaf.
  std::vector<uint8_t> valid;
  std::vector<int32_t> offsets = {0};
};

bool IsQuote(char c) { return c == '\'' || c == '"'; }

// Past the quoted text, the escaped quote or the other character at `at`. Npos if a quote is open.
size_t PastPiece(std::string_view text, size_t at) {
  if (text[at] == '\\' && at + 1 < text.size() && IsQuote(text[at + 1])) return at + 2;
  if (!IsQuote(text[at])) return at + 1;
  for (size_t i = at + 1; i < text.size(); i += text[i] == '\\' ? 2 : 1) {
    if (text[i] == text[at]) return i + 1;
  }
  return std::string_view::npos;
}

// Without its quotes and escapes, except those inside brackets. REQUIRES: none of them is open.
std::string Unquoted(std::string_view item) {
  std::string text;
  for (size_t at = 0; at < item.size();) {
    size_t end = PastPiece(item, at);
    if (const size_t kind = kOpening.find(item[at]); kind != std::string_view::npos) {
      end += FindOutsideValues(item.substr(end), kClosing.substr(kind, 1)) + 1;
      text += item.substr(at, end - at);
    } else if (IsQuote(item[at])) {
      for (size_t i = at + 1; i + 1 < end; ++i) text += item[item[i] == '\\' ? ++i : i];
    } else {
      text += item[end - 1];
    }
    at = end;
  }
  return text;
}

// What stands between the commas of `text`, which is in the given brackets.
std::optional<std::vector<std::string_view>> SplitItems(std::string_view text, char open,
                                                        char close) {
  if (text.size() < 2 || text.front() != open || text.back() != close) return std::nullopt;
  text = TrimSpaces(text.substr(1, text.size() - 2));
  std::vector<std::string_view> items;
  for (bool more = !text.empty(); more;) {
    const size_t end = FindOutsideValues(text, std::string{',', close});
    if (end > text.size() || (end < text.size() && text[end] == close)) return std::nullopt;
    items.push_back(TrimSpaces(text.substr(0, end)));
    more = end < text.size();
    if (more) text.remove_prefix(end + 1);
  }
  return items;
}

// The two sides of the item's first `separator`.
std::optional<std::pair<std::string_view, std::string_view>> SplitEntry(
    std::string_view item, std::string_view separator) {
  const size_t at = FindOutsideValues(item, separator);
  if (at >= item.size()) return std::nullopt;
  return std::pair(TrimSpaces(item.substr(0, at)), TrimSpaces(item.substr(at + 1)));
}

// Each of these returns false if the text is malformed.
bool AddNested(std::string_view text, Parts& out);

bool AddItem(std::string_view item, Parts& out) {
  // JSON may stand as it is, with quotes and a null of its own.
  const bool is_plain_json = out.is_json() && !item.starts_with('\'');
  if (is_plain_json ? item == "NULL" : SameIgnoringCase(item, "NULL")) {
    out.AddNull();
    return true;
  }
  if (!out.is_leaf()) {
    return !item.empty() && IsQuote(item[0]) ? AddNested(Unquoted(item), out)
                                             : AddNested(item, out);
  }
  out.texts.emplace_back(is_plain_json ? std::string(item) : Unquoted(item));
  if (out.column.variant == table::Variant::kNullIsMissing && out.texts.back() == "null") {
    out.texts.back().reset();
  }
  return true;
}

// By name as {a: 1, 'b': 2}, or by position as (1, 2). A field that is left out is null.
bool AddFields(std::string_view text, Parts& out) {
  const bool by_name = text.starts_with('{');
  const auto items = by_name ? SplitItems(text, '{', '}') : SplitItems(text, '(', ')');
  if (!items) return false;
  std::vector<std::string_view> values(out.children.size(), "NULL");
  for (size_t i = 0; i < items->size(); ++i) {
    std::string_view value = (*items)[i];
    size_t field = i;
    if (by_name) {
      const auto entry = SplitEntry(value, ":");
      if (!entry) return false;
      value = entry->second;
      field = std::ranges::find(out.children, Unquoted(entry->first),
                                [](const Parts& child) { return child.column.field->name(); }) -
              out.children.begin();
    }
    if (field >= values.size()) return false;
    values[field] = value;
  }
  for (size_t i = 0; i < values.size(); ++i) {
    if (!AddItem(values[i], out.children[i])) return false;
  }
  return true;
}

bool AddElements(std::string_view text, Parts& out) {
  const bool is_map = out.kind() == Type::MAP;
  const auto items = is_map ? SplitItems(text, '{', '}') : SplitItems(text, '[', ']');
  const int32_t size = types::FixedSizeOf(*out.column.field->type());
  if (items && size >= 0 && std::ssize(*items) != size) return false;
  return items && std::ranges::all_of(*items, [&](std::string_view item) {
           if (!is_map) return AddItem(item, out.children[0]);
           const auto entry = SplitEntry(item, "=");
           return entry && AddItem(entry->first, out.children[0]) &&
                  AddItem(entry->second, out.children[1]);
         });
}

bool AddNested(std::string_view text, Parts& out) {
  text = TrimSpaces(text);
  const bool added = out.kind() == Type::STRUCT ? AddFields(text, out) : AddElements(text, out);
  out.EndNested(true);
  return added;
}

Status AddValue(std::string_view text, Parts& out) {
  if (out.is_leaf()) {
    out.texts.emplace_back(text);
  } else if (!AddNested(text, out)) {
    return Error(ErrorKind::kCatalog, QuoteExcerpt(text, '\''), " is not a value of the type ",
                 *out.column.field->type());
  }
  return Status::OK();
}

// Whole inlined values are nearly always spelled as DuckDB shows them, and then need no cast.
Result<std::shared_ptr<arrow::Array>> ParseLeaves(std::vector<std::optional<std::string>> texts,
                                                  const std::shared_ptr<arrow::DataType>& type,
                                                  BlobText blobs) {
  if (blobs == BlobText::kRaw) {
    auto values = ParseValues(texts, type, blobs);
    if (values.ok() || values.status().IsOutOfMemory()) return values;
  }
  const types::ValueKind kind = types::ValueTypeOf(*type).kind;
  // A time may have an offset, which ParseValues() applies and a cast would drop.
  if (types::DomainOf(*type) != types::Domain::kNone && kind != types::ValueKind::kString &&
      kind != types::ValueKind::kTime) {
    types::TextCaster caster(*type);
    for (auto& text : texts) {
      const std::optional<types::ValueView> value = text ? caster.Cast(*text) : std::nullopt;
      if (value) text = types::FormatValue(*value, *type, BlobText::kEscaped);
    }
  }
  return ParseValues(texts, type, blobs);
}

Result<std::shared_ptr<arrow::Array>> Assemble(const Parts& parts, const table::Column& wanted,
                                               BlobText blobs) {
  const auto& type = wanted.field->type();
  if (!wanted.refusal.empty() || parts.kind() == Type::NA) {
    return arrow::MakeArrayOfNull(type, parts.size());
  }
  if (parts.is_leaf() && wanted.children.empty()) {
    // A type that we do not write, such as int128, is parsed as whatever it is read as.
    const auto& stored = parts.column.refusal.empty() ? parts.column.field->type() : type;
    ARROW_ASSIGN_OR_RAISE(const auto values, ParseLeaves(parts.texts, stored, blobs));
    return types::Cast(*values, type, types::CastPolicy::kPromote);
  }
  if (parts.kind() != type->id()) {
    return Error(ErrorKind::kCatalog, "it changed from ", *parts.column.field->type(), " to ",
                 *type);
  }
  const int64_t child_rows = type->id() == Type::STRUCT ? parts.size() : parts.offsets.back();
  arrow::ArrayDataVector children;
  for (const table::Column& child : wanted.children) {
    const auto found = std::ranges::find(parts.children, child.field_id,
                                         [](const Parts& part) { return part.column.field_id; });
    ARROW_ASSIGN_OR_RAISE(const auto values, found == parts.children.end()
                                                 ? DefaultValues(child, child_rows)
                                                 : Assemble(*found, child, BlobText::kEscaped));
    children.push_back(values->data());
  }
  if (type->id() == Type::MAP) {
    if (children[0]->GetNullCount() > 0) return Error(ErrorKind::kCatalog, "a map has a null key");
    children = {arrow::ArrayData::Make(type->field(0)->type(), child_rows, {nullptr}, children, 0)};
  }
  ARROW_ASSIGN_OR_RAISE(auto validity, arrow::internal::BytesToBits(parts.valid));
  arrow::BufferVector buffers = {std::move(validity)};
  if (type->id() != Type::STRUCT) buffers.push_back(arrow::Buffer::FromVector(parts.offsets));
  const TypePtr plain = types::FixedSizeOf(*type) < 0 ? type : arrow::list(type->field(0));
  return types::CastExactly(
             arrow::ArrayData::Make(plain, parts.size(), std::move(buffers), std::move(children)),
             type)
      .Map(arrow::MakeArray);
}

}  // namespace

Result<std::shared_ptr<arrow::Array>> ParseColumn(const sql::SqlRows& rows, int column,
                                                  Spelling spelling, const table::Column& stored,
                                                  const table::Column& wanted, int id_column) {
  Parts parts(stored);
  for (int64_t row = 0; row < rows.size(); ++row) {
    if (rows.IsNull(row, column)) {
      parts.AddNull();
      continue;
    }
    const std::string_view text = rows.Text(row, column);
    const std::optional<std::string> respelled =
        spelling == Spelling::kSql && parts.kind() == Type::STRUCT
            ? StructLiteralAsDisplay(text, stored)
            : std::nullopt;
    const Status added = AddValue(respelled ? *respelled : text, parts);
    if (added.ok()) continue;
    if (id_column < 0) return added;
    return added.WithMessage(added.message(), ", in the row with rowid ", rows.Int(row, id_column));
  }
  return Assemble(parts, wanted, BlobText::kRaw);
}

Result<std::shared_ptr<arrow::Array>> ParseDefault(std::string_view text,
                                                   const table::Column& column) {
  Parts parts(column);
  ARROW_RETURN_NOT_OK(AddValue(text, parts));
  return Assemble(parts, column, BlobText::kEscaped);
}

size_t FindOutsideValues(std::string_view text, std::string_view stops) {
  std::string awaited;
  size_t at = 0;
  for (; at < text.size(); at = PastPiece(text, at)) {
    if (awaited.empty() && stops.find(text[at]) != std::string_view::npos) return at;
    if (const size_t kind = kOpening.find(text[at]); kind != std::string_view::npos) {
      awaited += kClosing[kind];
    } else if (awaited.ends_with(text[at])) {
      awaited.pop_back();
    }
  }
  return awaited.empty() ? at : std::string_view::npos;
}

Result<std::shared_ptr<arrow::Array>> DefaultValues(const table::Column& column, int64_t rows) {
  if (!column.initial_default) return arrow::MakeArrayOfNull(column.field->type(), rows);
  ARROW_ASSIGN_OR_RAISE(const auto value, column.initial_default->GetScalar(0));
  return arrow::MakeArrayFromScalar(*value, rows);
}

}  // namespace skipstone::ducklake
