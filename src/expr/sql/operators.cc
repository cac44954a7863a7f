#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "base/text.h"
#include "expr/sql/grammar.h"
#include "expr/sql/literals.h"
#include "expr/sql/parser.h"
#include "runtime/operation.h"

namespace skipstone::expr {
namespace {

struct InfixOperator {
  std::string_view spelling;
  Precedence precedence;
  std::string_view function;  // Empty if the operator has a rule of its own.
};

constexpr auto kInfixOperators = std::to_array<InfixOperator>({
    {"OR", Precedence::kOr},
    {"AND", Precedence::kAnd},
    {"IS", Precedence::kIs},
    {"ISNULL", Precedence::kIs},
    {"NOTNULL", Precedence::kIs},
    {"=", Precedence::kComparison, "equal"},
    {"==", Precedence::kComparison, "equal"},
    {"<>", Precedence::kComparison, "not_equal"},
    {"!=", Precedence::kComparison, "not_equal"},
    {"<", Precedence::kComparison, "less"},
    {"<=", Precedence::kComparison, "less_equal"},
    {">", Precedence::kComparison, "greater"},
    {">=", Precedence::kComparison, "greater_equal"},
    {"NOT", Precedence::kMembership},
    {"IN", Precedence::kMembership},
    {"BETWEEN", Precedence::kMembership},
    {"LIKE", Precedence::kMembership},
    {"ILIKE", Precedence::kMembership},
    {"||", Precedence::kOther, "||"},
    {"->", Precedence::kOther, "->"},
    {"->>", Precedence::kOther, "->>"},
    {"^@", Precedence::kOther, "starts_with"},
    {"~", Precedence::kOther, "regexp_full_match"},
    {"<->", Precedence::kOther, "list_distance"},
    {"<=>", Precedence::kOther, "list_cosine_distance"},
    {"+", Precedence::kSum, "+"},
    {"-", Precedence::kSum, "-"},
    {"*", Precedence::kProduct, "*"},
    {"/", Precedence::kProduct, "/"},
    {"//", Precedence::kProduct, "//"},
    {"%", Precedence::kProduct, "%"},
    {"^", Precedence::kPower, "pow"},
    {"**", Precedence::kPower, "pow"},
});

std::optional<InfixOperator> NextInfix(const TokenCursor& tokens) {
  const Token& token = tokens.Peek();
  if (token.Is("NOT") && tokens.Peek(1).Is("NULL")) return InfixOperator{"NOT", Precedence::kIs};
  const auto* const found = std::ranges::find_if(
      kInfixOperators, [&](const InfixOperator& infix) { return token.Is(infix.spelling); });
  return found == kInfixOperators.end() ? std::nullopt : std::optional(*found);
}

Precedence Above(Precedence precedence) {
  return static_cast<Precedence>(static_cast<int>(precedence) + 1);
}

}  // namespace

Status SqlGrammar::Unexpected(std::string_view wanted) const {
  const Token& token = tokens_.Peek();
  const std::string found = QuoteExcerpt(token.text, '"');
  if (token.IsAnyOf({"&", "&&", "|", "!", "!~", "~", "<<", ">>"})) {
    return tokens_.Fail(token.position, "the operator " + found +
                                            " is not supported; conditions take AND, OR and NOT");
  }
  if (token.IsAnyOf({"GLOB", "SIMILAR", "COLLATE", "SELECT", "OVER", "FILTER", "AT", "{"})) {
    return tokens_.Fail(token.position, found + " is not supported in an expression");
  }
  if (token.Is("@")) return tokens_.Fail(token.position, "a name with @ takes double quotes");
  return tokens_.Unexpected(wanted);
}

Expr SqlGrammar::Placed(Expr expr, size_t position) const {
  return std::move(expr).At(tokens_.source(), position);
}

Result<Expr> SqlGrammar::CallAt(size_t position, std::string function,
                                std::vector<Expr> args) const {
  Expr call = Expr::Call(std::move(function), std::move(args));
  if (call.height() <= Expr::kMaxHeight) return Placed(std::move(call), position);
  return tokens_.Fail(position, Concat("the ", tokens_.source()->noun, " nests more than ",
                                       Expr::kMaxHeight, " operators deep"));
}

Result<Expr> SqlGrammar::Nested(Precedence least) {
  if (depth_ == kMaxSqlDepth) {
    return tokens_.Fail(
        tokens_.Peek().position,
        Concat("the ", tokens_.source()->noun, " nests more than ", kMaxSqlDepth, " deep"));
  }
  ++depth_;
  Result<Expr> inner = Expression(least);
  --depth_;
  return inner;
}

Result<Expr> SqlGrammar::Expression(Precedence least) {
  Result<Expr> left = Prefixed();
  bool compared = false;  // `a < b < c` is an error.
  while (left.ok()) {
    const std::optional<InfixOperator> infix = NextInfix(tokens_);
    if (!infix || infix->precedence < least) break;
    const Precedence precedence = infix->precedence;
    if (std::exchange(compared, precedence == Precedence::kComparison) && compared) {
      return tokens_.Unexpected("AND, OR or the end of the comparison");
    }
    if (precedence <= Precedence::kAnd) {
      left = Chain(*std::move(left), precedence);
    } else if (precedence == Precedence::kIs) {
      left = Is(*std::move(left));
    } else if (precedence == Precedence::kMembership) {
      left = Membership(*std::move(left));
    } else {
      const size_t position = tokens_.Next().position;
      ARROW_ASSIGN_OR_RAISE(Expr right, Expression(Above(precedence)));
      left = CallAt(position, std::string(infix->function), {*std::move(left), std::move(right)});
    }
  }
  return left;
}

Result<Expr> SqlGrammar::Prefixed() {
  if (!tokens_.Peek().IsAnyOf({"NOT", "-", "+"})) return Operand();
  const Token prefix = tokens_.Next();
  if (!prefix.Is("NOT") && tokens_.Peek().kind == Token::Kind::kNumber &&
      !tokens_.Peek(1).Is("::")) {
    const Token digits = tokens_.Next();
    Result<Expr> number = NumberLiteral(digits.text, prefix.Is("-"));
    if (!number.ok()) return tokens_.Fail(digits.position, number.status().message());
    return Placed(*std::move(number), prefix.position);
  }
  ARROW_ASSIGN_OR_RAISE(Expr operand,
                        Nested(prefix.Is("NOT") ? Precedence::kNot : Precedence::kSign));
  return CallAt(prefix.position, prefix.Is("NOT") ? "not" : prefix.value, {std::move(operand)});
}

Result<Expr> SqlGrammar::Chain(Expr first, Precedence precedence) {
  const std::string keyword = precedence == Precedence::kOr ? "or" : "and";
  const size_t position = tokens_.Peek().position;
  std::vector<Expr> operands = {std::move(first)};
  while (tokens_.Accept(keyword)) {
    ARROW_ASSIGN_OR_RAISE(Expr operand, Expression(Above(precedence)));
    operands.push_back(std::move(operand));
  }
  return CallAt(position, keyword, std::move(operands));
}

Result<Expr> SqlGrammar::Is(Expr subject) {
  const size_t position = tokens_.Peek().position;
  const bool spelled_out = tokens_.Accept("IS");
  const bool negate = tokens_.Accept("NOT") || tokens_.Peek().Is("NOTNULL");
  if (!spelled_out || tokens_.Peek().IsAnyOf({"NULL", "UNKNOWN"})) {
    tokens_.Next();
    return CallAt(position, negate ? "is_not_null" : "is_null", {std::move(subject)});
  }
  if (tokens_.Peek().IsAnyOf({"TRUE", "FALSE"})) {
    const char* const test = tokens_.Next().Is("TRUE") ? "is_true" : "is_false";
    ARROW_ASSIGN_OR_RAISE(Expr holds, CallAt(position, test, {std::move(subject)}));
    return negate ? CallAt(position, "not", {std::move(holds)}) : holds;
  }
  if (!tokens_.Accept("DISTINCT")) return Unexpected("NULL, TRUE, FALSE or DISTINCT FROM");
  ARROW_RETURN_NOT_OK(tokens_.Expect("FROM"));
  ARROW_ASSIGN_OR_RAISE(Expr other, Expression(Above(Precedence::kIs)));
  return CallAt(position, negate ? "is_not_distinct_from" : "is_distinct_from",
                {std::move(subject), std::move(other)});
}

Result<Expr> SqlGrammar::Membership(Expr subject) {
  const size_t position = tokens_.Peek().position;
  if (tokens_.Accept("NOT")) {
    if (!tokens_.Peek().IsAnyOf({"IN", "BETWEEN", "LIKE", "ILIKE"})) {
      return Unexpected("IN, BETWEEN, LIKE or ILIKE");
    }
    ARROW_ASSIGN_OR_RAISE(Expr holds, Membership(std::move(subject)));
    return CallAt(position, "not", {std::move(holds)});
  }
  if (tokens_.Peek().Is("IN")) return In(std::move(subject));
  const Token keyword = tokens_.Next();
  const bool between = keyword.Is("BETWEEN");
  ARROW_ASSIGN_OR_RAISE(Expr second, Expression(Precedence::kOther));
  std::vector<Expr> args = {std::move(subject), std::move(second)};
  if (between) ARROW_RETURN_NOT_OK(tokens_.Expect("AND"));
  if (between || tokens_.Accept("ESCAPE")) {
    ARROW_ASSIGN_OR_RAISE(Expr third, Expression(Precedence::kOther));
    args.push_back(std::move(third));
  }
  if (between) return CallAt(position, "between", std::move(args));
  return CallAt(position, keyword.Is("LIKE") ? "like" : "ilike", std::move(args));
}

Result<Expr> SqlGrammar::In(Expr subject) {
  constexpr int64_t kPollItems = 64 << 10;
  const size_t position = tokens_.Next().position;
  if (!tokens_.Peek().IsAnyOf({"(", "["})) {
    ARROW_ASSIGN_OR_RAISE(Expr list, Operand());
    // A parameter that is one string by mistake must not become a search within that string.
    const bool is_parameter = list.kind() == Expr::Kind::kParameter;
    return CallAt(position, is_parameter ? "list_contains" : "contains",
                  {std::move(list), std::move(subject)});
  }
  const std::string_view close = tokens_.Next().Is("(") ? ")" : "]";
  ItemPacker packer(tokens_.source());
  for (int64_t count = 1; !tokens_.Accept(close); ++count) {
    if (count % kPollItems == 0) ARROW_RETURN_NOT_OK(runtime::PollThisThread());
    ARROW_ASSIGN_OR_RAISE(const bool added, tokens_.Peek(1).IsAnyOf({",", close})
                                                ? packer.AddToken(tokens_.Peek())
                                                : false);
    if (added) {
      tokens_.Next();
    } else {
      ARROW_ASSIGN_OR_RAISE(Expr item, Nested());
      ARROW_RETURN_NOT_OK(packer.Add(std::move(item)));
    }
    if (!tokens_.Accept(",") && !tokens_.Peek().Is(close)) {
      return Unexpected(Concat("a comma or \"", close, '"'));
    }
  }
  std::vector<Expr> args = {std::move(subject)};
  ARROW_RETURN_NOT_OK(std::move(packer).AppendTo(args));
  return CallAt(position, close == ")" ? "in" : "in_list", std::move(args));
}

}  // namespace skipstone::expr
