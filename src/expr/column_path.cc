#include "expr/column_path.h"

#include <arrow/type.h>

#include <algorithm>
#include <string>

#include "base/nearest_name.h"
#include "base/text.h"
#include "expr/sql/lexer.h"

namespace skipstone::expr {
namespace {

std::string QuotedName(std::string_view name) { return QuoteExcerpt(name, '"'); }

Status UnknownName(const arrow::FieldVector& fields, std::string_view name,
                   const ColumnPath& parent) {
  std::string message = parent.indices.empty() ? "there is no column " + QuotedName(name)
                                               : "column " + QuotedName(parent.name) +
                                                     " has no field " + QuotedName(name);
  std::vector<std::string_view> known;
  known.reserve(fields.size());
  for (const auto& field : fields) known.push_back(field->name());
  const std::string with_dot = Concat(name, ".");
  const auto dotted = std::ranges::find_if(
      known, [&](std::string_view other) { return other.starts_with(with_dot); });
  if (dotted != known.end()) {
    message += "; a name with a dot takes double quotes, as in " + QuotedName(*dotted);
  } else if (const auto nearest = NearestName(name, known)) {
    message += "; did you mean " + QuotedName(*nearest) + "?";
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
