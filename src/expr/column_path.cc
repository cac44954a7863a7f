#include "expr/column_path.h"

#include <arrow/type.h>

#include <algorithm>
#include <numeric>
#include <string>

#include "base/text.h"
#include "expr/sql/lexer.h"

namespace skipstone::expr {
namespace {

std::string QuotedName(std::string_view name) { return QuoteExcerpt(name, '"'); }

// Levenshtein's, ignoring case, on the first bytes of each name.
size_t EditDistance(std::string_view a, std::string_view b) {
  constexpr size_t kMaxBytes = 128;
  a = a.substr(0, kMaxBytes);
  b = b.substr(0, kMaxBytes);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replace = diagonal + (AsciiLower(letter) == AsciiLower(b[j - 1]) ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replace, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

bool LooksAlike(std::string_view a, std::string_view b) {
  return EditDistance(a, b) <= std::max<size_t>(1, std::max(a.size(), b.size()) / 2);
}

Status UnknownName(const arrow::FieldVector& fields, std::string_view name,
                   const ColumnPath& parent) {
  std::string message = parent.indices.empty() ? "there is no column " + QuotedName(name)
                                               : "column " + QuotedName(parent.name) +
                                                     " has no field " + QuotedName(name);
  const auto nearest = std::ranges::min_element(
      fields, {}, [&](const auto& field) { return EditDistance(name, field->name()); });
  if (nearest != fields.end() && LooksAlike(name, (*nearest)->name())) {
    message += "; did you mean " + QuotedName((*nearest)->name()) + "?";
  } else if (!fields.empty()) {
    constexpr size_t kMostListed = 8;
    for (size_t i = 0; i < std::min(fields.size(), kMostListed); ++i) {
      message += (i == 0 ? "; the names are " : ", ") + QuotedName(fields[i]->name());
    }
    if (fields.size() > kMostListed) message += ", ...";
  }
  return MakeError(ErrorKind::kSchema, std::move(message));
}

Result<const arrow::FieldVector*> FieldsBelow(const arrow::Schema& schema, const ColumnPath& path) {
  if (path.indices.empty()) return &schema.fields();
  if (path.type->id() == arrow::Type::STRUCT) return &path.type->fields();
  return Error(ErrorKind::kSchema, "column ", QuotedName(path.name), " of type ",
               PrintableLine(path.type->ToString()), " is not a struct, so it has no fields");
}

}  // namespace

Status DescendByIndex(const arrow::Schema& schema, int index, ColumnPath& path) {
  ARROW_ASSIGN_OR_RAISE(const arrow::FieldVector* fields, FieldsBelow(schema, path));
  if (index < 0 || index >= std::ssize(*fields)) {
    return Error(ErrorKind::kSchema, "there is no column or field number ", index);
  }
  const arrow::Field& field = *(*fields)[index];
  if (!path.indices.empty()) path.name += '.';
  path.name += field.name();
  path.indices.push_back(index);
  path.type = field.type();
  return {};
}

Status DescendByName(const arrow::Schema& schema, std::string_view name, ColumnPath& path) {
  ARROW_ASSIGN_OR_RAISE(const arrow::FieldVector* fields, FieldsBelow(schema, path));
  std::vector<int> matches =
      path.indices.empty()
          ? schema.GetAllFieldIndices(name)
          : static_cast<const arrow::StructType&>(*path.type).GetAllFieldIndices(std::string(name));
  if (matches.empty()) {
    for (int i = 0; i < std::ssize(*fields); ++i) {
      if (SameIgnoringCase((*fields)[i]->name(), name)) matches.push_back(i);
    }
  }
  if (matches.empty()) return UnknownName(*fields, name, path);
  if (matches.size() > 1) {
    return Error(ErrorKind::kSchema, "the name ", QuotedName(name), " is ambiguous: it fits both ",
                 QuotedName((*fields)[matches[0]]->name()), " and ",
                 QuotedName((*fields)[matches[1]]->name()));
  }
  return DescendByIndex(schema, matches[0], path);
}

Result<ColumnPath> FindColumn(const arrow::Schema& schema, std::string_view name) {
  std::vector<std::string> parts;
  Token token;
  do {
    token = ReadSqlToken(name, token.end());
    if (!token.is_name()) {
      parts.clear();
      break;
    }
    parts.push_back(token.value);
    token = ReadSqlToken(name, token.end());
  } while (token.Is("."));
  // What a filter could not spell, such as `unit price`, is taken as one name.
  if (parts.empty() || token.kind != Token::Kind::kEnd ||
      !schema.GetAllFieldIndices(name).empty()) {
    parts.assign(1, std::string(name));
  }
  ColumnPath path;
  for (const std::string& part : parts) ARROW_RETURN_NOT_OK(DescendByName(schema, part, path));
  return path;
}

}  // namespace skipstone::expr
