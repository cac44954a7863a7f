// Expressions as trees, for programs that would otherwise have to print SQL.
#pragma once

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "skipstone/error.h"

namespace arrow::compute {
class Expression;
}

namespace skipstone {

// The text that an expression was parsed from, for errors to point at.
struct SourceText {
  std::string text;
  std::string noun = "filter";  // What messages call it.
  ErrorKind kind = ErrorKind::kFilter;
};

// A tree whose names and types are checked only when it meets a table. Immutable, thread-safe and
// cheap to copy. Its calls are those of docs/reference/functions.md, and SQL's syntax is spelled as
// calls:
//
//   and, or                 one or more conditions
//   not, is_null            one operand; also is_not_null, is_true and is_false
//   equal, less             also not_equal, less_equal, greater, greater_equal, is_distinct_from
//   and
//                           is_not_distinct_from. NaN equals NaN, and is above all else
//   ieee_equal, ieee_less   and the other four, for which NaN equals nothing and has no order
//   between                 x, low, high
//   in, ieee_in             x, then the items; a list among them stands for its values
//   contains                list, x: `x IN list`, which ignores the nulls of the list
//   like, ilike             text, pattern, and optionally an escape character
//   case                    pairs of a condition and a value, and optionally the value otherwise
//   +, -, *, /, //, %, ||   as they are written
//   list_value              `[a, b]`
//   subscript               x, key: `x[key]` on a list, a map or a struct
//   struct_extract          struct, the field's name
class Expr {
 public:
  enum class Kind : uint8_t { kColumn, kLiteral, kParameter, kCall, kOpaque };

  // The most levels that a tree may have when it is used. Chains of AND or OR can be one call.
  static constexpr int kMaxHeight = 1000;

  // A column, and then any fields of structs. A name ignores case unless some name equals it.
  static Expr Column(std::vector<std::string> path);
  // REQUIRES: the array holds one value.
  static Expr Literal(std::shared_ptr<arrow::Array> value);
  static Expr Null();
  static Expr Boolean(bool value);
  static Expr Integer(int64_t value);
  static Expr Text(std::string_view value);
  // A literal whose one value is a list of all `values`, which are not copied.
  static Expr List(const std::shared_ptr<arrow::Array>& values);
  // `$name`, without the dollar sign.
  static Expr Parameter(std::string name);
  static Expr Call(std::string function, std::vector<Expr> args = {});
  // A call of "cast", or of "try_cast" if `or_null`, with `value` and a null literal of `type`.
  static Expr Cast(Expr value, const std::shared_ptr<arrow::DataType>& type, bool or_null = false);
  // Keeps Arrow's meaning.
  static Expr Opaque(arrow::compute::Expression expression);

  // The same expression, as written at a byte of `source`.
  Expr At(std::shared_ptr<const SourceText> source, size_t position) const&;
  Expr At(std::shared_ptr<const SourceText> source, size_t position) &&;

  Kind kind() const;
  bool is_call(std::string_view function) const;
  // These are empty or null for the other kinds.
  const std::vector<std::string>& path() const;        // Of a column.
  const std::shared_ptr<arrow::Array>& value() const;  // Of a literal.
  const std::string& name() const;                     // Of a parameter or a call.
  std::span<const Expr> args() const;                  // Of a call.
  const arrow::compute::Expression* opaque() const;

  int height() const;  // 1 without arguments.
  const std::shared_ptr<const SourceText>& source() const { return source_; }  // May be null.
  size_t position() const { return position_; }

  // Positions do not count. REQUIRES: height() <= kMaxHeight.
  bool Equals(const Expr& other) const;

  // For another process of the same version, without the positions. Not a storage format.
  arrow::Result<std::string> Serialize() const;
  static arrow::Result<Expr> Deserialize(std::string_view bytes);

 private:
  struct Node;
  explicit Expr(Node node);

  std::shared_ptr<Node> node_;
  std::shared_ptr<const SourceText> source_;
  size_t position_ = 0;
};

}  // namespace skipstone
