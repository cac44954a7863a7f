#include <arrow/type.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "expr/sql/grammar.h"
#include "expr/sql/literals.h"
#include "types/exact_number.h"
#include "types/type_names.h"

namespace skipstone::expr {
namespace {

std::string InLowerCase(std::string text) {
  std::ranges::transform(text, text.begin(), AsciiLower);
  return text;
}

// Whether the word can follow an operand, and so is not the unit of an interval.
bool FollowsOperand(const Token& word) {
  return word.IsAnyOf({"AND", "OR", "NOT", "IS", "ISNULL", "NOTNULL", "IN", "BETWEEN", "WHEN",
                       "THEN", "ELSE", "END", "AS", "ASC", "DESC", "NULLS"});
}

}  // namespace

Result<Expr> SqlGrammar::Operand() {
  Result<Expr> value = Primary();
  while (value.ok()) {
    if (tokens_.Accept("::")) {
      value = CastOf(*std::move(value), false);
    } else if (tokens_.Peek().Is("[")) {
      value = Subscript(*std::move(value));
    } else if (!tokens_.Accept(".")) {
      break;
    } else if (tokens_.Peek().is_name() && tokens_.Peek(1).Is("(")) {
      value = FunctionCall({*std::move(value)});
    } else {
      const size_t position = tokens_.Peek().position;
      ARROW_ASSIGN_OR_RAISE(const std::string field, tokens_.Name("the name of a field"));
      value = CallAt(position, "struct_extract",
                     {*std::move(value), Placed(Expr::Text(field), position)});
    }
  }
  return value;
}

Result<Expr> SqlGrammar::Primary() {
  const size_t position = tokens_.Peek().position;
  switch (tokens_.Peek().kind) {
    case Token::Kind::kNumber: {
      Result<Expr> number = NumberLiteral(tokens_.Next().text, false);
      if (!number.ok()) return tokens_.Fail(position, number.status().message());
      return Placed(*std::move(number), position);
    }
    case Token::Kind::kString:
      return Placed(Expr::Text(tokens_.Next().value), position);
    case Token::Kind::kParameter:
      return Placed(Expr::Parameter(tokens_.Next().value), position);
    case Token::Kind::kQuotedName:
      return ColumnName();
    case Token::Kind::kWord:
      return Word();
    default:
      break;
  }
  if (tokens_.Accept("[")) {
    std::vector<Expr> items;
    ARROW_RETURN_NOT_OK(Items("]", items));
    return CallAt(position, "list_value", std::move(items));
  }
  if (!tokens_.Accept("(")) return Unexpected("a column or a value");
  ARROW_ASSIGN_OR_RAISE(Expr inner, Nested());
  if (!tokens_.Accept(")")) return Unexpected("\")\"");
  return inner;
}

Result<Expr> SqlGrammar::Word() {
  const Token& word = tokens_.Peek();
  const Token& next = tokens_.Peek(1);
  const size_t position = word.position;
  if (tokens_.Accept("NULL")) return Placed(Expr::Null(), position);
  if (word.IsAnyOf({"TRUE", "FALSE"})) {
    return Placed(Expr::Boolean(tokens_.Next().Is("TRUE")), position);
  }
  if (word.Is("CASE")) return Case();
  if (word.IsAnyOf({"AND", "OR", "NOT", "IN", "IS", "BETWEEN", "LIKE", "SELECT"})) {
    return Unexpected("a column or a value");
  }
  if (word.Is("ARRAY") && next.Is("[")) {
    tokens_.Next();
    return Primary();
  }
  if (word.Is("INTERVAL") &&
      (next.Is("(") || next.kind == Token::Kind::kNumber || next.kind == Token::Kind::kString ||
       next.kind == Token::Kind::kParameter)) {
    return Interval();
  }
  if (next.Is("(")) return FunctionCall({});
  const bool typed =
      next.kind == Token::Kind::kString || next.IsAnyOf({"WITH", "WITHOUT", "PRECISION"});
  if (!typed || !types::FindTypeName(word.text)) return ColumnName();
  ARROW_ASSIGN_OR_RAISE(const TypePtr type, Type());
  if (tokens_.Peek().kind != Token::Kind::kString) return Unexpected("a value in single quotes");
  const Token text = tokens_.Next();
  return Placed(Expr::Cast(Expr::Text(text.value), type), text.position);
}

Result<Expr> SqlGrammar::ColumnName() {
  const size_t position = tokens_.Peek().position;
  std::vector<std::string> path = {tokens_.Next().value};
  while (tokens_.Peek().Is(".") && tokens_.Peek(1).is_name() && !tokens_.Peek(2).Is("(")) {
    tokens_.Next();
    path.push_back(tokens_.Next().value);
  }
  return Placed(Expr::Column(std::move(path)), position);
}

// x[i], or x[i:j] with either end left out.
Result<Expr> SqlGrammar::Subscript(Expr subject) {
  const size_t position = tokens_.Next().position;
  if (tokens_.Peek().Is("]")) return Unexpected("an index or a key");
  ARROW_ASSIGN_OR_RAISE(Expr first, tokens_.Peek().Is(":") ? Expr::Integer(1) : Nested());
  std::vector<Expr> args = {std::move(subject), std::move(first)};
  if (tokens_.Accept(":")) {
    ARROW_ASSIGN_OR_RAISE(Expr last, tokens_.Peek().Is("]") ? Expr::Integer(-1) : Nested());
    args.push_back(std::move(last));
  }
  if (!tokens_.Accept("]")) return Unexpected("\"]\"");
  const char* const function = args.size() == 2 ? "subscript" : "list_slice";
  return CallAt(position, function, std::move(args));
}

// With a subject it is a call of "case_of", which the binder spells out as comparisons.
Result<Expr> SqlGrammar::Case() {
  const size_t position = tokens_.Next().position;
  std::vector<Expr> args;
  const auto read = [&]() -> Status {
    ARROW_ASSIGN_OR_RAISE(Expr arg, Nested());
    args.push_back(std::move(arg));
    return {};
  };
  const bool has_subject = !tokens_.Peek().Is("WHEN");
  if (has_subject) ARROW_RETURN_NOT_OK(read());
  do {
    ARROW_RETURN_NOT_OK(tokens_.Expect("WHEN"));
    ARROW_RETURN_NOT_OK(read());
    ARROW_RETURN_NOT_OK(tokens_.Expect("THEN"));
    ARROW_RETURN_NOT_OK(read());
  } while (tokens_.Peek().Is("WHEN"));
  if (tokens_.Accept("ELSE")) ARROW_RETURN_NOT_OK(read());
  if (!tokens_.Accept("END")) return Unexpected("WHEN, ELSE or END");
  return CallAt(position, has_subject ? "case_of" : "case", std::move(args));
}

// INTERVAL '2 hours', INTERVAL '2' HOUR, INTERVAL 2 HOURS, INTERVAL (n) HOUR or INTERVAL $n HOUR.
Result<Expr> SqlGrammar::Interval() {
  tokens_.Next();
  const size_t position = tokens_.Peek().position;
  const auto unit_follows = [&] {
    return tokens_.Peek().kind == Token::Kind::kWord && !FollowsOperand(tokens_.Peek());
  };
  if (tokens_.Peek().Is("(") || tokens_.Peek().kind == Token::Kind::kParameter) {
    ARROW_ASSIGN_OR_RAISE(Expr count, Primary());
    if (!unit_follows()) return Unexpected("a unit, such as DAY");
    const Token unit = tokens_.Next();
    std::string function = "to_" + InLowerCase(unit.value);
    if (function == "to_century") function = "to_centuries";
    if (!function.ends_with('s')) function += 's';
    return CallAt(unit.position, std::move(function), {std::move(count)});
  }
  std::string text = tokens_.Next().value;
  if (unit_follows() && types::ExactNumber::Parse(text)) text += ' ' + tokens_.Next().value;
  return Placed(Expr::Cast(Expr::Text(text), arrow::month_day_nano_interval()), position);
}

Result<Expr> SqlGrammar::CastOf(Expr value, bool or_null) {
  const size_t position = tokens_.Peek().position;
  ARROW_ASSIGN_OR_RAISE(const TypePtr type, Type());
  const Expr cast = Expr::Cast(std::move(value), type, or_null);
  return CallAt(position, cast.name(), {cast.args().begin(), cast.args().end()});
}

Result<TypePtr> SqlGrammar::Type() {
  const size_t position = tokens_.Peek().position;
  if (!tokens_.Peek().is_name() || !types::FindTypeName(tokens_.Peek().value)) {
    return Unexpected("a type, such as BIGINT, DOUBLE, DATE or TIMESTAMP");
  }
  std::string name = tokens_.Next().value;
  const auto copy_brackets = [&](std::string_view close) -> Status {
    do {
      name += tokens_.Next().text;
    } while (tokens_.Peek().kind == Token::Kind::kNumber || tokens_.Peek().Is(","));
    name += close;
    return tokens_.Expect(close);
  };
  if (tokens_.Peek().Is("(")) ARROW_RETURN_NOT_OK(copy_brackets(")"));
  while (tokens_.Peek().IsAnyOf({"PRECISION", "VARYING", "WITH", "WITHOUT", "TIME", "ZONE"})) {
    name += ' ' + tokens_.Next().value;
  }
  while (tokens_.Peek().Is("[")) ARROW_RETURN_NOT_OK(copy_brackets("]"));
  Result<TypePtr> type = types::ParseTypeName(name);
  return type.ok() ? type : tokens_.Fail(position, type.status().message());
}

Result<Expr> SqlGrammar::FunctionCall(std::vector<Expr> args) {
  const size_t position = tokens_.Peek().position;
  std::string function = InLowerCase(tokens_.Next().value);
  tokens_.Next();
  if (function == "cast" || function == "try_cast") {
    if (!args.empty()) return tokens_.Fail(position, "write a cast as CAST(x AS type) or x::type");
    ARROW_ASSIGN_OR_RAISE(Expr value, Nested());
    ARROW_RETURN_NOT_OK(tokens_.Expect("AS"));
    ARROW_ASSIGN_OR_RAISE(value, CastOf(std::move(value), function == "try_cast"));
    ARROW_RETURN_NOT_OK(tokens_.Expect(")"));
    return value;
  }
  if (function == "count" && args.empty() && (tokens_.Accept("*") || tokens_.Peek().Is(")"))) {
    ARROW_RETURN_NOT_OK(tokens_.Expect(")"));
    return CallAt(position, "count_star", {});
  }
  if (tokens_.Peek().Is("DISTINCT") && !tokens_.Peek(1).IsAnyOf({",", ")"})) {
    const size_t keyword = tokens_.Next().position;
    ARROW_RETURN_NOT_OK(Items(")", args));
    ARROW_ASSIGN_OR_RAISE(Expr distinct, CallAt(keyword, "distinct", std::move(args)));
    return CallAt(position, std::move(function), {std::move(distinct)});
  }
  if (args.empty()) ARROW_RETURN_NOT_OK(KeywordArguments(function, args));
  ARROW_RETURN_NOT_OK(Items(")", args));
  return CallAt(position, std::move(function), std::move(args));
}

// Reads the start of the calls that may have keywords in place of commas, and leaves the rest:
// extract(part FROM x), position(a IN b), substring(s FROM i FOR n) and trim(LEADING 'x' FROM s).
Status SqlGrammar::KeywordArguments(std::string& function, std::vector<Expr>& args) {
  const auto read = [&](size_t at, Precedence least = Precedence::kOr) -> Status {
    ARROW_ASSIGN_OR_RAISE(Expr arg, Nested(least));
    args.insert(args.begin() + static_cast<std::ptrdiff_t>(at), std::move(arg));
    return {};
  };
  if (function == "extract") {
    const Token& part = tokens_.Peek();
    if (!part.is_name() && part.kind != Token::Kind::kString) return Unexpected("a part, as YEAR");
    args.push_back(Placed(Expr::Text(part.value), part.position));
    tokens_.Next();
    function = "date_part";
    return tokens_.Expect("FROM");
  }
  if (function == "position") {
    function = "instr";
    ARROW_RETURN_NOT_OK(read(0, Precedence::kOther));
    ARROW_RETURN_NOT_OK(tokens_.Expect("IN"));
    ARROW_RETURN_NOT_OK(read(0));
  } else if (function == "substring") {
    ARROW_RETURN_NOT_OK(read(0));
    if (tokens_.Accept("FROM")) ARROW_RETURN_NOT_OK(read(1));
    if (tokens_.Accept("FOR")) {
      if (args.size() == 1) args.push_back(Expr::Integer(1));
      ARROW_RETURN_NOT_OK(read(2));
    }
  } else if (function == "trim") {
    if (tokens_.Peek().IsAnyOf({"BOTH", "LEADING", "TRAILING"}) &&
        !tokens_.Peek(1).IsAnyOf({",", ")"})) {
      const Token side = tokens_.Next();
      if (!side.Is("BOTH")) function = side.Is("LEADING") ? "ltrim" : "rtrim";
    }
    if (!tokens_.Peek().Is("FROM")) ARROW_RETURN_NOT_OK(read(0));
    if (tokens_.Accept("FROM")) ARROW_RETURN_NOT_OK(read(0));
  } else {
    return {};
  }
  if (tokens_.Accept(",") || tokens_.Peek().Is(")")) return {};
  return Unexpected("a comma or \")\"");
}

Status SqlGrammar::Items(std::string_view close, std::vector<Expr>& items) {
  while (!tokens_.Accept(close)) {
    ARROW_ASSIGN_OR_RAISE(Expr item, Nested());
    items.push_back(std::move(item));
    if (!tokens_.Accept(",") && !tokens_.Peek().Is(close)) {
      return Unexpected(Concat("a comma or \"", close, '"'));
    }
  }
  return {};
}

}  // namespace skipstone::expr
