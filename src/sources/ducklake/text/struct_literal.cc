#include "sources/ducklake/text/struct_literal.h"

#include <arrow/type.h>

#include <utility>

#include "sources/ducklake/text/nested_text.h"
#include "types/value_text.h"
#include "types/value_type.h"

namespace skipstone::ducklake {
namespace {

// Each step returns false if the text is no such literal.
class LiteralReader {
 public:
  explicit LiteralReader(std::string_view text) : rest_(text) {}

  std::optional<std::string> Whole(const table::Column& column) && {
    if (!Struct(column) || !rest_.empty() || !only_sql_) return std::nullopt;
    return std::move(out_);
  }

 private:
  bool Take(std::string_view word) {
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  bool Struct(const table::Column& column) {
    std::string_view before = "{";
    for (const table::Column& child : column.children) {
      std::string name;
      if (!Take(before) || !Quoted(name) || name != child.field->name() || !Take(": ")) {
        return false;
      }
      out_ += Concat(std::exchange(before, ", "), types::InDisplayQuotes(name), ": ");
      if (!Value(child)) return false;
    }
    out_ += '}';
    return Take("}");
  }

  bool Value(const table::Column& column) {
    if (Take("NULL")) {
      out_ += "NULL";
      return true;
    }
    if (column.field->type()->id() == arrow::Type::STRUCT) return Struct(column);
    std::string text;
    if (rest_.starts_with('\'')) {
      if (!Quoted(text)) return false;
      only_sql_ |= !types::NeedsQuotes(text);
    } else if (Take("CAST(")) {
      if (!Quoted(text) || !Take(" AS ") || !Bare(")") || !Take(")")) return false;
      only_sql_ = true;
    } else if (Take("CONCAT(")) {
      if (!Concatenation(text)) return false;
      only_sql_ = true;
    } else {
      const auto bare = Bare(",}");
      out_ += bare.value_or("");
      return bare && types::ValueTypeOf(*column.field->type()).kind != types::ValueKind::kString;
    }
    out_ += types::InDisplayQuotes(text);
    return true;
  }

  bool Concatenation(std::string& text) {
    do {
      if (Take("chr(0)")) {
        text += '\0';
      } else if (!Quoted(text)) {
        return false;
      }
    } while (Take(", "));
    return Take(")");
  }

  // Appends the text between single quotes.
  bool Quoted(std::string& text) {
    if (!Take("'")) return false;
    while (!rest_.empty()) {
      if (Take("''")) {
        text += '\'';
        only_sql_ = true;
      } else if (Take("'")) {
        return true;
      } else if (Take("\\\\")) {
        text += "\\\\";
      } else {
        only_sql_ |= rest_[0] == '\\';
        text += rest_[0];
        rest_.remove_prefix(1);
      }
    }
    return false;
  }

  std::optional<std::string_view> Bare(std::string_view stops) {
    const size_t end = FindOutsideValues(rest_, stops);
    if (end >= rest_.size()) return std::nullopt;
    return std::exchange(rest_, rest_.substr(end)).substr(0, end);
  }

  std::string_view rest_;
  std::string out_;
  bool only_sql_ = false;  // Something has been seen that no display form holds.
};

}  // namespace

std::optional<std::string> StructLiteralAsDisplay(std::string_view text,
                                                  const table::Column& column) {
  return LiteralReader(text).Whole(column);
}

}  // namespace skipstone::ducklake
