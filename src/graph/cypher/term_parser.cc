#include "graph/cypher/term_parser.h"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "base/text.h"

namespace skipstone::graph {
namespace {

constexpr int kMaxNesting = 64;
constexpr int kMaxHeight = 200;

using enum Operator;
using Token = CypherToken::Kind;
using Spelling = std::pair<std::string_view, Operator>;

// Loosest first.
constexpr std::array<Spelling, 3> kJunctions = {{{"OR", kOr}, {"XOR", kXor}, {"AND", kAnd}}};
constexpr std::array<Spelling, 6> kComparisons = {{{"=", kEqual},
                                                   {"<>", kNotEqual},
                                                   {"<", kLess},
                                                   {"<=", kLessOrEqual},
                                                   {">", kGreater},
                                                   {">=", kGreaterOrEqual}}};
constexpr std::array<Spelling, 4> kTests = {
    {{"STARTS", kStartsWith}, {"ENDS", kEndsWith}, {"CONTAINS", kContains}, {"IN", kIn}}};
constexpr std::array<Spelling, 2> kSums = {{{"+", kAdd}, {"-", kSubtract}}};
constexpr std::array<Spelling, 3> kProducts = {{{"*", kMultiply}, {"/", kDivide}, {"%", kModulo}}};

constexpr std::array<std::string_view, 9> kFunctions = {
    "avg", "coalesce", "count", "date", "datetime", "localdatetime", "max", "min", "sum"};
constexpr std::array<std::string_view, 14> kReserved = {
    "AND",   "AS",    "CONTAINS", "DISTINCT", "IN",   "IS",    "LIMIT",
    "MATCH", "ORDER", "OR",       "RETURN",   "SKIP", "WHERE", "XOR"};

class TermParser {
 public:
  explicit TermParser(CypherTokens& tokens) : tokens_(tokens) {}

  Result<Term> Expression() {
    return Nested([&] { return Junction(0); });
  }

 private:
  template <typename Parse>
  Result<Term> Nested(const Parse& parse) {
    if (++nesting_ > kMaxNesting) return TooDeep(tokens_.Peek().position);
    Result<Term> term = parse();
    --nesting_;
    return term;
  }

  Status TooDeep(size_t position) const {
    return tokens_.Fail(position, "this expression is nested too deeply");
  }

  Status Add(Term& parent, Result<Term> operand) const {
    ARROW_RETURN_NOT_OK(operand.status());
    parent.height = std::max(parent.height, operand->height + 1);
    parent.operands.push_back(*std::move(operand));
    return parent.height > kMaxHeight ? TooDeep(parent.position) : Status::OK();
  }

  Result<Term> Apply(Operator op, size_t position, Result<Term> operand) const {
    Term term{.kind = Term::Kind::kOperator, .op = op, .position = position};
    ARROW_RETURN_NOT_OK(Add(term, std::move(operand)));
    return term;
  }

  const Spelling* Find(std::span<const Spelling> spellings) const {
    for (const Spelling& spelling : spellings) {
      if (tokens_.Peek().Is(spelling.first)) return &spelling;
    }
    return nullptr;
  }

  Result<Term> Junction(size_t level) {
    if (level == kJunctions.size()) return Negation();
    const auto [keyword, op] = kJunctions[level];
    ARROW_ASSIGN_OR_RAISE(Term term, Junction(level + 1));
    if (!tokens_.Peek().Is(keyword)) return term;
    ARROW_ASSIGN_OR_RAISE(term, Apply(op, tokens_.Peek().position, std::move(term)));
    while (tokens_.Accept(keyword)) ARROW_RETURN_NOT_OK(Add(term, Junction(level + 1)));
    return term;
  }

  Result<Term> Negation() {
    if (!tokens_.Peek().Is("NOT")) return Comparison();
    const size_t position = tokens_.Next().position;
    return Apply(kNot, position, Nested([&] { return Negation(); }));
  }

  // `a < b <= c` stays one kAnd of comparisons, each with its own copy of the shared operand.
  Result<Term> Comparison() {
    ARROW_ASSIGN_OR_RAISE(Term left, Test());
    Term chain{.kind = Term::Kind::kOperator, .op = kAnd, .position = tokens_.Peek().position};
    while (const Spelling* found = Find(kComparisons)) {
      const CypherToken& next = tokens_.Peek(1);
      if (found->second == kLess && next.Is("-") && StartsRelationship(2)) return PatternInTerm();
      ARROW_ASSIGN_OR_RAISE(Term link,
                            Apply(found->second, tokens_.Next().position, std::move(left)));
      ARROW_RETURN_NOT_OK(Add(link, Test()));
      if (Find(kComparisons) != nullptr) {
        // Copies of copies would double at each level.
        if (link.operands[1].height > 2) {
          return tokens_.Unsupported("a chain of comparisons around a compound expression");
        }
        left = link.operands[1];
      } else {
        left = {};
      }
      ARROW_RETURN_NOT_OK(Add(chain, std::move(link)));
    }
    if (tokens_.Peek().Is("!=")) return tokens_.Unexpected("\"<>\"");
    if (chain.operands.empty()) return left;
    return chain.operands.size() == 1 ? std::move(chain.operands[0]) : std::move(chain);
  }

  Result<Term> Test() {
    ARROW_ASSIGN_OR_RAISE(Term term, Arithmetic(kSums));
    for (;;) {
      const size_t position = tokens_.Peek().position;
      if (tokens_.Accept("IS")) {
        const bool negated = tokens_.Accept("NOT");
        ARROW_RETURN_NOT_OK(tokens_.Expect("NULL"));
        ARROW_ASSIGN_OR_RAISE(term, Apply(kIsNull, position, std::move(term)));
        if (negated) {
          ARROW_ASSIGN_OR_RAISE(term, Apply(kNot, position, std::move(term)));
        }
      } else if (const Spelling* found = Find(kTests)) {
        tokens_.Next();
        const Operator op = found->second;
        if (op == kStartsWith || op == kEndsWith) ARROW_RETURN_NOT_OK(tokens_.Expect("WITH"));
        ARROW_ASSIGN_OR_RAISE(term, Apply(op, position, std::move(term)));
        ARROW_RETURN_NOT_OK(Add(term, Arithmetic(kSums)));
      } else if (tokens_.Peek().Is("=~")) {
        return tokens_.Unsupported("matching a regular expression with =~");
      } else {
        return term;
      }
    }
  }

  Result<Term> Arithmetic(std::span<const Spelling> operators) {
    const auto operand = [&] {
      return operators.data() == kSums.data() ? Arithmetic(kProducts) : Signed();
    };
    ARROW_ASSIGN_OR_RAISE(Term term, operand());
    while (const Spelling* found = Find(operators)) {
      if (found->second == kSubtract && StartsRelationship(1)) return PatternInTerm();
      ARROW_ASSIGN_OR_RAISE(term, Apply(found->second, tokens_.Next().position, std::move(term)));
      ARROW_RETURN_NOT_OK(Add(term, operand()));
    }
    return term;
  }

  // Whether what follows a dash is the rest of a relationship.
  bool StartsRelationship(size_t ahead) const {
    const CypherToken& after = tokens_.Peek(ahead + 1);
    return tokens_.Peek(ahead).Is("[") ||
           (tokens_.Peek(ahead).Is("-") && (after.Is("(") || after.Is(">")));
  }

  Status PatternInTerm() const { return tokens_.Unsupported("a pattern inside an expression"); }

  Result<Term> Signed() {
    const size_t position = tokens_.Peek().position;
    if (tokens_.Accept("-")) {
      if (tokens_.Peek().kind != Token::kNumber) {
        return Apply(kNegate, position, Nested([&] { return Signed(); }));
      }
      // The most negative integer has no positive twin.
      return Term{
          .kind = Term::Kind::kNumber, .text = "-" + tokens_.Next().value, .position = position};
    }
    ARROW_ASSIGN_OR_RAISE(Term term, Atom());
    while (tokens_.Accept(".")) {
      Term property{.kind = Term::Kind::kProperty, .position = tokens_.Peek().position};
      ARROW_ASSIGN_OR_RAISE(property.text, tokens_.Name("a property's name"));
      if (tokens_.Peek().Is("(")) return UnknownFunction(position, tokens_.TextFrom(position));
      ARROW_RETURN_NOT_OK(Add(property, std::move(term)));
      term = std::move(property);
    }
    if (tokens_.Peek().Is("[")) return tokens_.Unsupported("indexing with [...]");
    if (tokens_.Peek().Is(":")) return tokens_.Unsupported("a label test inside an expression");
    if (tokens_.Peek().Is("^")) return tokens_.Unsupported("the operator ^");
    if (tokens_.Peek().Is("{")) return tokens_.Unsupported("a map projection");
    return term;
  }

  Result<Term> Atom() {
    const CypherToken& token = tokens_.Peek();
    const auto leaf = [&](Term::Kind kind, std::string text) {
      return Term{.kind = kind, .text = std::move(text), .position = tokens_.Next().position};
    };
    if (token.kind == Token::kNumber) return leaf(Term::Kind::kNumber, token.value);
    if (token.kind == Token::kString) return leaf(Term::Kind::kString, token.value);
    if (token.kind == Token::kParameter) return leaf(Term::Kind::kParameter, token.value);
    if (token.Is("NULL")) return leaf(Term::Kind::kNull, "");
    if (token.Is("TRUE")) return leaf(Term::Kind::kBoolean, "true");
    if (token.Is("FALSE")) return leaf(Term::Kind::kBoolean, "false");
    if (token.Is("CASE")) return tokens_.Unsupported("CASE");
    if (token.Is("{")) return tokens_.Unsupported("a map");
    if (tokens_.Peek(1).Is("{") && (token.Is("EXISTS") || token.Is("COUNT"))) {
      return tokens_.Unsupported(token.value + " { ... }");
    }
    if (token.Is("[")) {
      if (tokens_.Peek(1).is_name() && tokens_.Peek(2).Is("IN")) {
        return tokens_.Unsupported("a list comprehension");
      }
      return Operands(leaf(Term::Kind::kList, ""), "]");
    }
    if (token.Is("(")) {
      if (tokens_.Peek(1).Is(":") || tokens_.Peek(1).Is(")")) return PatternInTerm();
      tokens_.Next();
      ARROW_ASSIGN_OR_RAISE(Term inner, Expression());
      ARROW_RETURN_NOT_OK(tokens_.Expect(")"));
      return inner;
    }
    const auto is_token = [&](std::string_view word) { return token.Is(word); };
    if (!token.is_name() || std::ranges::any_of(kReserved, is_token)) {
      return tokens_.Unexpected("an expression");
    }
    if (!tokens_.Peek(1).Is("(")) return leaf(Term::Kind::kVariable, token.value);
    const auto* const function = std::ranges::find_if(kFunctions, is_token);
    if (function == kFunctions.end()) return UnknownFunction(token.position, token.value);
    return Arguments(leaf(Term::Kind::kCall, std::string(*function)));
  }

  Status UnknownFunction(size_t position, std::string_view name) const {
    return tokens_.Fail(position,
                        Concat("the function ", QuoteExcerpt(name, '"'), " is not supported"));
  }

  Result<Term> Arguments(Term call) {
    tokens_.Next();
    if (call.text == "count" && tokens_.Accept("*")) {
      ARROW_RETURN_NOT_OK(tokens_.Expect(")"));
      return call;
    }
    call.distinct = tokens_.Accept("DISTINCT");
    if (tokens_.Peek().Is(")")) return tokens_.Unexpected("an argument");
    return Operands(std::move(call), ")");
  }

  Result<Term> Operands(Term term, std::string_view close) {
    if (tokens_.Accept(close)) return term;
    do {
      ARROW_RETURN_NOT_OK(Add(term, Expression()));
    } while (tokens_.Accept(","));
    ARROW_RETURN_NOT_OK(tokens_.Expect(close));
    return term;
  }

  CypherTokens& tokens_;
  int nesting_ = 0;
};

}  // namespace

Result<Term> ParseTerm(CypherTokens& tokens) { return TermParser(tokens).Expression(); }

}  // namespace skipstone::graph
