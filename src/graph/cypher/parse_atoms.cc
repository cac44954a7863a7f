#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include "base/text.h"
#include "graph/cypher/parser.h"
#include "graph/values/arrays.h"

namespace skipstone::graph {

Result<Expr> Parser::Atom() {
  const Token& token = Peek();
  const size_t position = token.position;
  if (token.kind == Token::Kind::kNumber) return Number(position, false);
  if (token.kind == Token::Kind::kString) return At(Expr::Text(tokens_.Next().value), position);
  if (token.kind == Token::Kind::kParameter) {
    return At(Expr::Parameter(tokens_.Next().value), position);
  }
  if (token.Is("{")) return Map(nullptr);
  if (token.Is("[")) return List();
  if (StartsPattern(0)) return PatternPredicate();
  if (tokens_.Accept("(")) {
    ARROW_ASSIGN_OR_RAISE(Expr inner, Expression());
    ARROW_RETURN_NOT_OK(tokens_.Expect(")"));
    return inner;
  }
  if (tokens_.Accept("NULL")) return At(Expr::Null(), position);
  if (token.IsAnyOf({"TRUE", "FALSE"})) {
    return At(Expr::Boolean(tokens_.Next().Is("TRUE")), position);
  }
  if (token.Is("CASE")) return Case();
  if (!token.is_name() ||
      token.IsAnyOf({"AND", "AS", "CONTAINS", "DISTINCT", "ELSE", "IN", "IS", "LIMIT", "MATCH",
                     "NOT", "ORDER", "OR", "RETURN", "SKIP", "THEN", "WHEN", "WHERE", "XOR"})) {
    return tokens_.Unexpected("an expression");
  }
  if (Peek(1).Is("{")) {
    if (token.Is("EXISTS")) return BracedSubquery(SubqueryKind::kExists);
    if (token.Is("COUNT")) return BracedSubquery(SubqueryKind::kCount);
    if (token.Is("COLLECT")) return BracedSubquery(SubqueryKind::kCollect);
  }
  size_t name_tokens = 1;
  while (Peek(name_tokens).Is(".") && Peek(name_tokens + 1).is_name()) name_tokens += 2;
  return Peek(name_tokens).Is("(") ? Function(name_tokens) : Variable();
}

Result<Expr> Parser::Number(size_t position, bool negative) {
  const std::string written = tokens_.Next().value;
  const int base = written.starts_with("0x") ? 16 : written.starts_with("0o") ? 8 : 10;
  const std::string digits = (negative ? "-" : "") + written.substr(base == 10 ? 0 : 2);
  const auto read = [&](auto number, const TypePtr& type, auto... format) -> Result<Expr> {
    const char* const last = digits.data() + digits.size();
    const auto [end, error] = std::from_chars(digits.data(), last, number, format...);
    if (end != last || digits.empty()) return tokens_.Fail(position, "this is not a number");
    if (error != std::errc()) return tokens_.Fail(position, "this number is out of range");
    return At(Expr::Literal(arrow::MakeArray(ArrayOf(type, std::vector{number}))), position);
  };
  if (base == 10 && digits.find_first_of(".eE") != std::string::npos) {
    return read(0.0, arrow::float64());
  }
  if (base == 10 && written.size() > 1 && written[0] == '0') {
    return tokens_.Fail(position, "an integer cannot start with 0; write 0o before an octal one");
  }
  return read(int64_t{0}, arrow::int64(), base);
}

Result<Expr> Parser::Key() {
  const size_t position = Peek().position;
  ARROW_ASSIGN_OR_RAISE(const std::string name, tokens_.Name("a property's name"));
  return At(Expr::Text(name), position);
}

Result<Expr> Parser::Variable() {
  const size_t position = Peek().position;
  ARROW_ASSIGN_OR_RAISE(std::string name, tokens_.Name("a variable"));
  return At(Expr::Column({std::move(name)}), position);
}

Status Parser::Operands(std::string_view close, std::vector<Expr>& operands) {
  if (tokens_.Accept(close)) return Status::OK();
  do {
    ARROW_ASSIGN_OR_RAISE(Expr operand, Expression());
    operands.push_back(std::move(operand));
  } while (tokens_.Accept(","));
  return tokens_.Expect(close);
}

Result<Expr> Parser::List() {
  const size_t position = tokens_.Next().position;
  const bool named = Peek().is_name() && !Peek().IsAnyOf({"NULL", "TRUE", "FALSE"});
  if (StartsPattern(named && Peek(1).Is("=") ? 2 : 0)) return PatternComprehension(position);
  if (named && Peek(1).Is("IN")) {
    // A comma makes it a list whose first item is a test.
    size_t ahead = 2;
    while (!Peek(ahead).IsAnyOf({",", "]", "|", "WHERE"}) && &Peek(ahead) != &Peek(ahead + 1)) {
      ahead = PastBrackets(ahead);
    }
    if (!Peek(ahead).Is(",")) return Comprehension(position, false);
  }
  std::vector<Expr> items;
  ARROW_RETURN_NOT_OK(Operands("]", items));
  return Call("list_value", std::move(items), position);
}

Result<Expr> Parser::Comprehension(size_t position, bool of_conditions) {
  ARROW_ASSIGN_OR_RAISE(const Expr variable, Variable());
  ARROW_RETURN_NOT_OK(tokens_.Expect("IN"));
  ARROW_ASSIGN_OR_RAISE(Expr list, Expression(/*bar_ends_it=*/true));
  Expr condition = At(Expr::Boolean(true), position);
  Expr value = variable;
  if (of_conditions) {
    ARROW_RETURN_NOT_OK(tokens_.Expect("WHERE"));
    ARROW_ASSIGN_OR_RAISE(value, Expression());
  } else {
    if (tokens_.Accept("WHERE")) {
      ARROW_ASSIGN_OR_RAISE(condition, Expression(/*bar_ends_it=*/true));
    }
    if (tokens_.Accept("|")) {
      ARROW_ASSIGN_OR_RAISE(value, Expression());
    }
  }
  ARROW_RETURN_NOT_OK(tokens_.Expect(of_conditions ? ")" : "]"));
  return Call("comprehension", {variable, std::move(list), condition, value}, position);
}

Result<Expr> Parser::Map(const Expr* projected) {
  const size_t position = tokens_.Next().position;
  std::vector<Expr> entries;
  bool star = false;
  while (!tokens_.Accept("}")) {
    if (!entries.empty() || star) ARROW_RETURN_NOT_OK(tokens_.Expect(","));
    const bool dotted = projected != nullptr && tokens_.Accept(".");
    if (dotted && tokens_.Accept("*")) {
      star = true;
      continue;
    }
    const std::string name = Peek().value;
    ARROW_ASSIGN_OR_RAISE(const Expr key, Key());
    Expr value = At(Expr::Column({name}), key.position());
    if (dotted) {
      ARROW_ASSIGN_OR_RAISE(value, Call(".", {*projected, key}, key.position()));
    } else if (projected == nullptr || Peek().Is(":")) {
      ARROW_RETURN_NOT_OK(tokens_.Expect(":"));
      ARROW_ASSIGN_OR_RAISE(value, Expression());
    }
    entries.insert(entries.end(), {key, value});
  }
  ARROW_ASSIGN_OR_RAISE(Expr map, Call("map", std::move(entries), position));
  if (projected == nullptr) return map;
  std::vector<Expr> args = {*projected, std::move(map)};
  if (star) args.push_back(At(Expr::Null(), position));
  return Call("map_projection", std::move(args), position);
}

Result<Expr> Parser::Case() {
  const size_t position = tokens_.Next().position;
  std::optional<Expr> subject;
  if (!Peek().Is("WHEN")) {
    ARROW_ASSIGN_OR_RAISE(subject, Expression());
  }
  std::vector<Expr> args;
  do {
    ARROW_RETURN_NOT_OK(tokens_.Expect("WHEN"));
    ARROW_ASSIGN_OR_RAISE(Expr condition, Expression());
    if (subject) {
      ARROW_ASSIGN_OR_RAISE(condition,
                            Call("ieee_equal", {*subject, condition}, condition.position()));
    }
    ARROW_RETURN_NOT_OK(tokens_.Expect("THEN"));
    ARROW_ASSIGN_OR_RAISE(const Expr value, Expression());
    args.insert(args.end(), {condition, value});
  } while (Peek().Is("WHEN"));
  std::optional<Expr> otherwise;
  ARROW_RETURN_NOT_OK(ExpressionAfter("ELSE", otherwise));
  args.push_back(otherwise.value_or(At(Expr::Null(), position)));
  ARROW_RETURN_NOT_OK(tokens_.Expect("END"));
  return Call("case", std::move(args), position);
}

Result<Expr> Parser::Function(size_t name_tokens) {
  const size_t position = Peek().position;
  if (Peek().IsAnyOf({"shortestPath", "allShortestPaths"})) return ShortestPaths();
  std::string name;
  while (name_tokens-- > 0) name += tokens_.Next().value;
  std::ranges::transform(name, name.begin(), AsciiLower);
  tokens_.Next();
  if (name == "reduce") return Reduce(position);
  if (name == "all" || name == "any" || name == "none" || name == "single") {
    ARROW_ASSIGN_OR_RAISE(Expr conditions, Comprehension(position, true));
    return Call(name, {std::move(conditions)}, position);
  }
  std::vector<Expr> args;
  if (name == "count" && tokens_.Accept("*")) {
    ARROW_RETURN_NOT_OK(tokens_.Expect(")"));
    return Call("count()", {}, position);
  }
  const bool distinct = tokens_.Accept("DISTINCT");
  if ((distinct || name == "count") && Peek().Is(")")) return tokens_.Unexpected("an argument");
  ARROW_RETURN_NOT_OK(Operands(")", args));
  if (distinct) {
    ARROW_ASSIGN_OR_RAISE(args[0], Call("distinct", {args[0]}, position));
  }
  return Call(name + "()", std::move(args), position);
}

Result<Expr> Parser::Reduce(size_t position) {
  std::vector<Expr> args;
  for (const auto& [before, after] : Spellings{{"=", ","}, {"IN", "|"}}) {
    ARROW_ASSIGN_OR_RAISE(const Expr variable, Variable());
    ARROW_RETURN_NOT_OK(tokens_.Expect(before));
    ARROW_ASSIGN_OR_RAISE(const Expr value, Expression(/*bar_ends_it=*/true));
    ARROW_RETURN_NOT_OK(tokens_.Expect(after));
    args.insert(args.end(), {variable, value});
  }
  ARROW_ASSIGN_OR_RAISE(Expr next, Expression());
  args.push_back(std::move(next));
  ARROW_RETURN_NOT_OK(tokens_.Expect(")"));
  return Call("reduce", std::move(args), position);
}

}  // namespace skipstone::graph
