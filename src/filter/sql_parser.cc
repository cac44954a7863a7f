#include "filter/sql_parser.h"

#include <arrow/array/array_base.h>
#include <arrow/type.h>

#include <array>
#include <charconv>
#include <utility>

#include "base/text.h"
#include "filter/sql_lexer.h"
#include "types/cell_reader.h"
#include "types/literal_cast.h"

namespace skipstone::filter {
namespace {

using TokenKind = SqlToken::Kind;

constexpr auto kComparisons = std::to_array<std::pair<std::string_view, Relation>>({
    {"=", kIsEqual},
    {"==", kIsEqual},
    {"<>", kIsNotEqual},
    {"!=", kIsNotEqual},
    {"<", kIsLess},
    {"<=", kIsAtMost},
    {">", kIsGreater},
    {">=", kIsAtLeast},
});

bool IsAnyOf(const SqlToken& token, std::initializer_list<std::string_view> spellings) {
  return std::ranges::any_of(spellings, [&](auto spelling) { return token.Is(spelling); });
}

// As in DuckDB, a number is exact unless it has an exponent or is too long for a DECIMAL.
types::ValueKind KindOfNumber(std::string_view text) {
  const bool too_long = text.size() > 39 && text.find('.') != std::string_view::npos &&
                        std::ranges::count_if(text, IsAsciiDigit) > 38;
  const bool exponent = std::ranges::any_of(text, IsAsciiLetter);
  return too_long || exponent ? types::ValueKind::kDouble : types::ValueKind::kExact;
}

// Recursive descent that binds as it goes, so that a long list never exists as a syntax tree.
// From the loosest binding to the tightest: OR, AND, NOT, IS, comparisons, signs, casts.
class SqlParser {
 public:
  SqlParser(const Filter& filter, const arrow::Schema& schema, ColumnRegistry& columns)
      : filter_(filter), schema_(schema), columns_(columns), token_(ReadSqlToken(filter.sql, 0)) {}

  Result<Node> Parse() {
    if (token_.kind == TokenKind::kEnd) {
      return Fail(0, "the filter is blank; leave it out to match every row");
    }
    const size_t start = token_.position;
    ARROW_ASSIGN_OR_RAISE(Operand root, ParseExpression());
    if (token_.kind != TokenKind::kEnd) return Unexpected("AND, OR or the end of the filter");
    return At(start, BindCondition(std::move(root)));
  }

  Result<types::Literal> ParseLoneLiteral() {
    ARROW_ASSIGN_OR_RAISE(Operand value, ParseValue());
    if (token_.kind != TokenKind::kEnd) return Unexpected("the end of the value");
    auto* literal = std::get_if<types::Literal>(&value);
    if (literal == nullptr) return Fail(0, "expected a value, found a condition");
    return std::move(*literal);
  }

 private:
  using Rule = Result<Operand> (SqlParser::*)();

  SqlToken Peek() const { return ReadSqlToken(filter_.sql, token_.end()); }
  SqlToken Advance() { return std::exchange(token_, Peek()); }

  bool Accept(std::string_view spelling) {
    if (!token_.Is(spelling)) return false;
    Advance();
    return true;
  }

  Status Expect(std::string_view spelling) {
    return Accept(spelling) ? Status() : Unexpected(QuoteExcerpt(spelling, '"'));
  }

  Status Fail(size_t position, std::string_view message) const {
    return ErrorInSql(filter_.sql, position, message);
  }

  Status At(size_t position, const Status& status) const {
    return status.ok() ? status : Fail(position, status.message());
  }

  template <typename T>
  Result<T> At(size_t position, Result<T> result) const {
    if (result.ok()) return result;
    return At(position, result.status());
  }

  Status Unexpected(std::string_view wanted) const {
    const std::string found = QuoteExcerpt(token_.text, '"');
    std::string message = Concat("expected ", wanted, ", found ", found);
    if (token_.kind == TokenKind::kEnd) {
      message = Concat("expected ", wanted, ", but the filter ends");
    } else if (token_.kind == TokenKind::kUnclosed) {
      message =
          token_.text[0] == '/' ? "this comment is never closed" : "this quote is never closed";
    } else if (IsAnyOf(token_, {"+", "-", "*", "/", "%", "^"})) {
      message = "arithmetic (" + found + ") is not supported in a filter";
    } else if (IsAnyOf(token_, {"&", "&&", "|", "||", "!", "~"})) {
      message = "the operator " + found + " is not supported; conditions take AND, OR and NOT";
    } else if (IsAnyOf(token_, {"ILIKE", "GLOB", "SIMILAR", "COLLATE", "CASE", "SELECT"})) {
      message = found + " is not supported in a filter";
    }
    return Fail(token_.position, message);
  }

  // Every recursion passes through here.
  Result<Operand> Nested(Rule rule) {
    ARROW_RETURN_NOT_OK(Deepen());
    Result<Operand> operand = (this->*rule)();
    --depth_;
    return operand;
  }

  Status Deepen() {
    if (++depth_ <= kMaxSqlDepth) return {};
    return Fail(token_.position, Concat("the filter nests more than ", kMaxSqlDepth, " deep"));
  }

  Result<Operand> ParseExpression() { return ParseChain("OR", &SqlParser::ParseAnd, AnyOf); }
  Result<Operand> ParseAnd() { return ParseChain("AND", &SqlParser::ParseNot, AllOf); }

  Result<Operand> ParseChain(std::string_view keyword, Rule rule, Node (*join)(std::vector<Node>)) {
    std::vector<Node> operands;
    do {
      const size_t start = token_.position;
      ARROW_ASSIGN_OR_RAISE(Operand operand, (this->*rule)());
      if (operands.empty() && !token_.Is(keyword)) return operand;
      ARROW_ASSIGN_OR_RAISE(operands.emplace_back(), At(start, BindCondition(std::move(operand))));
    } while (Accept(keyword));
    return join(std::move(operands));
  }

  Result<Operand> ParseNot() {
    if (!Accept("NOT")) return ParseTests();
    const size_t start = token_.position;
    ARROW_ASSIGN_OR_RAISE(Operand operand, Nested(&SqlParser::ParseNot));
    return Negated(true, At(start, BindCondition(std::move(operand))));
  }

  static Result<Operand> Negated(bool negate, Result<Node> node) {
    ARROW_RETURN_NOT_OK(node.status());
    return negate ? MapNode(kLogicalNot, std::move(*node)) : std::move(*node);
  }

  // A comparison followed by any number of IS tests, each of which may deepen the tree.
  Result<Operand> ParseTests() {
    Result<Operand> operand = ParseComparison();
    const int depth = depth_;
    while (operand.ok() && (IsAnyOf(token_, {"IS", "ISNULL", "NOTNULL"}) ||
                            (token_.Is("NOT") && Peek().Is("NULL")))) {
      operand = ParseIs(std::move(*operand));
      if (token_.Is("IS")) ARROW_RETURN_NOT_OK(Deepen());
    }
    depth_ = depth;
    return operand;
  }

  Result<Operand> ParseIs(Operand subject) {
    const size_t start = token_.position;
    const bool is = Accept("IS");
    bool negate = Accept("NOT") || token_.Is("NOTNULL");
    Operand other;
    if (!is || IsAnyOf(token_, {"NULL", "UNKNOWN"})) {
      Advance();
    } else if (IsAnyOf(token_, {"TRUE", "FALSE"})) {
      other = types::Literal::Boolean(Advance().Is("TRUE"));
      ARROW_ASSIGN_OR_RAISE(subject, At(start, BindCondition(std::move(subject))));
    } else if (Accept("DISTINCT")) {
      ARROW_RETURN_NOT_OK(Expect("FROM"));
      ARROW_ASSIGN_OR_RAISE(other, ParseComparison());
      negate = !negate;
    } else {
      return Unexpected("NULL, TRUE, FALSE or DISTINCT FROM");
    }
    return Negated(negate,
                   At(start, BindComparison(std::move(subject), kIsNotDistinct, std::move(other))));
  }

  Result<Operand> ParseComparison() {
    ARROW_ASSIGN_OR_RAISE(Operand left, ParseValue());
    for (const auto& [symbol, relation] : kComparisons) {
      if (!Accept(symbol)) continue;
      const size_t start = token_.position;
      ARROW_ASSIGN_OR_RAISE(Operand right, ParseValue());
      return Negated(false, At(start, BindComparison(std::move(left), relation, std::move(right))));
    }
    const bool negate = token_.Is("NOT") && !Peek().Is("NULL");
    if (negate) Advance();
    if (Accept("IN")) return Negated(negate, ParseIn(std::move(left)));
    if (Accept("BETWEEN")) return Negated(negate, ParseBetween(std::move(left)));
    if (Accept("LIKE")) return Negated(negate, ParseLike(left));
    if (negate) return Unexpected("IN, BETWEEN or LIKE");
    return left;
  }

  Result<Node> ParseBetween(Operand subject) {
    const size_t start = token_.position;
    ARROW_ASSIGN_OR_RAISE(Operand low, ParseValue());
    ARROW_RETURN_NOT_OK(Expect("AND"));
    ARROW_ASSIGN_OR_RAISE(Operand high, ParseValue());
    return At(start, BindBetween(std::move(subject), std::move(low), std::move(high)));
  }

  Result<Node> ParseLike(const Operand& subject) {
    const size_t start = token_.position;
    ARROW_ASSIGN_OR_RAISE(const Operand pattern, ParseValue());
    Operand escape = types::Literal{.kind = types::ValueKind::kString};
    if (Accept("ESCAPE")) {
      ARROW_ASSIGN_OR_RAISE(escape, ParseValue());
    }
    return At(start, BindLike(subject, pattern, escape));
  }

  Result<Node> ParseIn(Operand subject) {
    ARROW_ASSIGN_OR_RAISE(InList list,
                          At(token_.position, InList::Make(std::move(subject), token_.Is("("))));
    if (token_.kind == TokenKind::kParam) {
      ARROW_ASSIGN_OR_RAISE(const Param* param, FindParam());
      if (!param->is_list) return ParamError("is one value, but IN needs a list");
      ARROW_RETURN_NOT_OK(ParseItem(list));
      return std::move(list).Finish();
    }
    const std::string_view close = token_.Is("[") ? "]" : ")";
    if (!Accept("(") && !Accept("[")) return Unexpected("a list in parentheses, or a $parameter");
    while (!Accept(close)) {
      ARROW_RETURN_NOT_OK(ParseItem(list));
      if (!Accept(",") && !token_.Is(close)) return Unexpected(Concat("a comma or \"", close, '"'));
    }
    return std::move(list).Finish();
  }

  Status ParseItem(InList& list) {
    const size_t start = token_.position;
    if (token_.kind == TokenKind::kParam) {
      ARROW_ASSIGN_OR_RAISE(const Param* param, FindParam());
      if (param->is_list) {
        Advance();
        return At(start, list.AddAll(*param->values->data()));
      }
    }
    ARROW_ASSIGN_OR_RAISE(Operand item, ParseValue());
    return At(start, list.Add(std::move(item)));
  }

  Result<Operand> ParseValue() {
    if (token_.Is("-") || token_.Is("+")) return ParseSigned();
    ARROW_ASSIGN_OR_RAISE(Operand value, ParsePrimary());
    while (Accept("::")) {
      ARROW_ASSIGN_OR_RAISE(value, ParseCastOf(std::move(value)));
    }
    return value;
  }

  Result<Operand> ParseSigned() {
    const SqlToken sign = Advance();
    ARROW_ASSIGN_OR_RAISE(Operand value, Nested(&SqlParser::ParseValue));
    auto* literal = std::get_if<types::Literal>(&value);
    if (literal == nullptr ||
        !(types::IsFloating(literal->kind) || literal->kind == types::ValueKind::kExact ||
          literal->kind == types::ValueKind::kDuration ||
          literal->kind == types::ValueKind::kNull)) {
      return Fail(sign.position, "a sign must stand before a number; arithmetic is not supported");
    }
    if (sign.Is("-")) {
      literal->exact.Negate();
      literal->floating = -literal->floating;
      literal->nanos = -literal->nanos;
    }
    return value;
  }

  Result<Operand> ParsePrimary() {
    const SqlToken first = token_;
    if (first.kind == TokenKind::kNumber) {
      Advance();
      return At(first.position, types::Literal::FromText(first.text, KindOfNumber(first.text)));
    }
    if (first.kind == TokenKind::kString) return ParseString();
    if (first.kind == TokenKind::kParam) return ParseParam();
    if (first.kind == TokenKind::kQuotedName) return ParseColumn();
    if (first.kind == TokenKind::kWord) return ParseWord();
    if (!Accept("(")) return Unexpected("a column or a value");
    ARROW_ASSIGN_OR_RAISE(Operand inner, Nested(&SqlParser::ParseExpression));
    ARROW_RETURN_NOT_OK(Expect(")"));
    return inner;
  }

  types::Literal ParseString() {
    return {.kind = types::ValueKind::kString, .bytes = Advance().Value()};
  }

  Result<Operand> ParseWord() {
    if (Accept("NULL")) return types::Literal();
    if (IsAnyOf(token_, {"TRUE", "FALSE"})) return types::Literal::Boolean(Advance().Is("TRUE"));
    if (IsAnyOf(token_, {"AND", "OR", "NOT", "IN", "IS", "BETWEEN", "LIKE", "CASE", "SELECT"})) {
      return Unexpected("a column or a value");
    }
    const SqlToken next = Peek();
    if (next.Is("(")) {
      if (token_.Is("CAST")) return ParseCastCall();
      return Fail(token_.position, "functions such as " + QuoteExcerpt(token_.text, '"') +
                                       " are not supported in a filter; search text with LIKE, "
                                       "and give a computed value as a $parameter");
    }
    if (token_.Is("INTERVAL") &&
        (next.kind == TokenKind::kNumber || next.kind == TokenKind::kString)) {
      return ParseIntervalLiteral();
    }
    const bool typed =
        next.kind == TokenKind::kString || IsAnyOf(next, {"WITH", "WITHOUT", "PRECISION"});
    if (!typed || !types::FindSqlType(token_.text)) return ParseColumn();
    ARROW_ASSIGN_OR_RAISE(const types::CastType type, ParseType());
    if (token_.kind != TokenKind::kString) return Unexpected("a value in single quotes");
    const size_t start = token_.position;
    return At(start, types::CastLiteral(ParseString(), type));
  }

  // INTERVAL '2 hours', INTERVAL '2' HOUR or INTERVAL 2 HOUR.
  Result<Operand> ParseIntervalLiteral() {
    Advance();
    const size_t start = token_.position;
    std::string text = Advance().Value();
    if (token_.kind == TokenKind::kWord && types::ExactNumber::Parse(text))
      text += ' ' + Advance().Value();
    return At(start, types::Literal::FromText(text, types::ValueKind::kDuration));
  }

  Result<Operand> ParseColumn() {
    ColumnPath path;
    do {
      if (!token_.is_name()) return Unexpected("the name of a field");
      const Status found = DescendByName(schema_, token_.Value(), path);
      if (!found.ok()) {
        const bool maybe_string = token_.kind == TokenKind::kQuotedName && path.indices.empty();
        return Fail(token_.position,
                    found.message() + (maybe_string ? " (a string takes single quotes)" : ""));
      }
      Advance();
    } while (Accept("."));
    if (types::StorageOf(*path.type).id() == arrow::Type::NA) return types::Literal();
    return columns_.Use(path);
  }

  Result<Operand> ParseCastCall() {
    Advance();
    Advance();
    ARROW_ASSIGN_OR_RAISE(Operand value, Nested(&SqlParser::ParseValue));
    ARROW_RETURN_NOT_OK(Expect("AS"));
    ARROW_ASSIGN_OR_RAISE(value, ParseCastOf(std::move(value)));
    ARROW_RETURN_NOT_OK(Expect(")"));
    return value;
  }

  Result<Operand> ParseCastOf(Operand value) {
    const size_t start = token_.position;
    auto* literal = std::get_if<types::Literal>(&value);
    if (literal == nullptr) {
      return Fail(start,
                  "only a literal can be cast, not a column; compare the column with a range");
    }
    ARROW_ASSIGN_OR_RAISE(const types::CastType type, ParseType());
    return At(start, types::CastLiteral(std::move(*literal), type));
  }

  Result<types::CastType> ParseType() {
    std::optional<types::CastType> type = types::FindSqlType(token_.text);
    if (!type) return Unexpected("a type, such as BIGINT, DOUBLE, DATE or TIMESTAMP");
    const size_t start = Advance().position;
    if (type->kind == types::ValueKind::kDouble) Accept("PRECISION");
    if (type->name == "TIMESTAMP" && IsAnyOf(token_, {"WITH", "WITHOUT"})) {
      if (Advance().Is("WITH")) type->kind = types::ValueKind::kTimestampTz;
      ARROW_RETURN_NOT_OK(Expect("TIME"));
      ARROW_RETURN_NOT_OK(Expect("ZONE"));
    }
    if (type->is_decimal() && Accept("(")) {
      ARROW_ASSIGN_OR_RAISE(type->precision, ParseSmallInteger());
      ARROW_ASSIGN_OR_RAISE(type->scale, Accept(",") ? ParseSmallInteger() : 0);
      ARROW_RETURN_NOT_OK(Expect(")"));
      if (type->precision < 1 || type->precision > 76 || type->scale > type->precision) {
        return Fail(start, "a DECIMAL has 1 to 76 digits, and its scale cannot exceed them");
      }
    }
    return *type;
  }

  Result<int> ParseSmallInteger() {
    uint8_t value = 0;
    const char* end = token_.text.data() + token_.text.size();
    const auto [stop, error] = std::from_chars(token_.text.data(), end, value);
    if (error != std::errc{} || stop != end) return Unexpected("a number of digits");
    Advance();
    return value;
  }

  Status ParamError(std::string_view problem) const {
    return Fail(token_.position,
                Concat("the parameter ", QuoteExcerpt(token_.text, '"'), ' ', problem));
  }

  Result<const Param*> FindParam() const {
    const auto found = filter_.params.find(token_.Value());
    if (found == filter_.params.end() || !found->second.values) {
      return ParamError("has no value; give it one in params");
    }
    return &found->second;
  }

  Result<Operand> ParseParam() {
    ARROW_ASSIGN_OR_RAISE(const Param* param, FindParam());
    const arrow::ArrayData& values = *param->values->data();
    if (param->is_list || values.length != 1) return ParamError("is a list, which only IN takes");
    const types::ValueType type = types::ValueTypeOf(*values.type);
    if (type.kind == types::ValueKind::kOther) {
      return ParamError("has the type " + PrintableLine(values.type->ToString()) +
                        ", which cannot be compared");
    }
    Advance();
    return types::Literal::FromCell(types::CellReader(values), type, 0);
  }

  const Filter& filter_;
  const arrow::Schema& schema_;
  ColumnRegistry& columns_;
  SqlToken token_;
  int depth_ = 0;
};

}  // namespace

Result<Node> ParseSql(const Filter& filter, const arrow::Schema& schema, ColumnRegistry& columns) {
  if (filter.sql.size() > kMaxSqlBytes) {
    return Error(ErrorKind::kFilter, "the filter has ", filter.sql.size(),
                 " bytes, and the limit is ", kMaxSqlBytes, "; pass long lists as parameters");
  }
  return SqlParser(filter, schema, columns).Parse();
}

Result<types::Literal> ParseSqlLiteral(std::string_view sql) {
  const Filter filter{.sql = std::string(sql)};
  const auto no_columns = arrow::schema(arrow::FieldVector());
  ColumnRegistry columns;
  return SqlParser(filter, *no_columns, columns).ParseLoneLiteral();
}

}  // namespace skipstone::filter
