#include "graph/cypher/cypher_parser.h"

#include <array>
#include <charconv>
#include <utility>

#include "base/text.h"
#include "graph/cypher/cypher_tokens.h"
#include "graph/cypher/term_parser.h"

namespace skipstone::graph {
namespace {

constexpr int kMaxHops = 100;

// Each is known by its first word.
constexpr std::array<std::string_view, 8> kOtherClauses = {
    "WITH", "OPTIONAL MATCH", "UNWIND", "UNION", "CALL", "LOAD CSV", "USE", "EXPLAIN"};
constexpr std::array<std::string_view, 7> kWritingClauses = {
    "CREATE", "MERGE", "SET", "DELETE", "DETACH DELETE", "REMOVE", "FOREACH"};

class StatementParser {
 public:
  explicit StatementParser(CypherTokens tokens) : tokens_(std::move(tokens)) {}

  Result<CypherStatement> Parse() {
    CypherStatement statement;
    while (tokens_.Accept("MATCH")) ARROW_RETURN_NOT_OK(Match(statement.matches.emplace_back()));
    if (!tokens_.Accept("RETURN")) return NotAClause("MATCH or RETURN");
    ARROW_RETURN_NOT_OK(Return(statement.result));
    tokens_.Accept(";");
    if (tokens_.Peek().kind != CypherToken::Kind::kEnd) return NotAClause("the end of the query");
    return statement;
  }

 private:
  Status NotAClause(std::string_view wanted) const {
    const auto starts = [&](std::string_view clause) {
      return tokens_.Peek().Is(clause.substr(0, clause.find(' ')));
    };
    for (const std::string_view clause : kOtherClauses) {
      if (starts(clause)) return tokens_.Unsupported(clause);
    }
    for (const std::string_view clause : kWritingClauses) {
      if (starts(clause)) return tokens_.Unsupported(Concat("graphs are read-only, so ", clause));
    }
    return tokens_.Unexpected(wanted);
  }

  Status Match(MatchClause& match) {
    do {
      ARROW_RETURN_NOT_OK(Path(match.paths.emplace_back()));
    } while (tokens_.Accept(","));
    return TermAfter("WHERE", match.where);
  }

  Status TermAfter(std::string_view keyword, std::optional<Term>& term) {
    if (!tokens_.Accept(keyword)) return Status::OK();
    return ParseTerm(tokens_).Value(&term.emplace());
  }

  Status Path(PathPattern& path) {
    const bool named = tokens_.Peek().is_name() && tokens_.Peek(1).Is("=");
    const CypherToken& first = tokens_.Peek(named ? 2 : 0);
    if (first.Is("shortestPath") || first.Is("allShortestPaths") || first.Is("SHORTEST")) {
      return tokens_.Fail(first.position, first.value + " is not supported");
    }
    if (named) return tokens_.Unsupported("a named path");
    ARROW_RETURN_NOT_OK(NodePattern(path.nodes.emplace_back()));
    while (tokens_.Peek().Is("-") || tokens_.Peek().Is("<")) {
      ARROW_RETURN_NOT_OK(Relationship(path.relationships.emplace_back()));
      ARROW_RETURN_NOT_OK(NodePattern(path.nodes.emplace_back()));
    }
    if (tokens_.Peek().Is("{") || tokens_.Peek().Is("+") || tokens_.Peek().Is("*")) {
      return tokens_.Unsupported("a quantified pattern");
    }
    return Status::OK();
  }

  Status NodePattern(ElementPattern& node) {
    node.position = tokens_.Peek().position;
    ARROW_RETURN_NOT_OK(tokens_.Expect("("));
    if (tokens_.Peek().Is("(")) return tokens_.Unsupported("a parenthesized pattern");
    ARROW_RETURN_NOT_OK(Names(node, "label"));
    ARROW_RETURN_NOT_OK(Properties(node));
    return tokens_.Expect(")");
  }

  Status Relationship(RelationshipPattern& hop) {
    hop.element.position = tokens_.Peek().position;
    const bool left = tokens_.Accept("<");
    ARROW_RETURN_NOT_OK(tokens_.Expect("-"));
    if (tokens_.Accept("[")) {
      ARROW_RETURN_NOT_OK(Names(hop.element, "type"));
      if (tokens_.Peek().Is("*")) ARROW_RETURN_NOT_OK(Length(hop));
      ARROW_RETURN_NOT_OK(Properties(hop.element));
      ARROW_RETURN_NOT_OK(tokens_.Expect("]"));
    }
    ARROW_RETURN_NOT_OK(tokens_.Expect("-"));
    const bool right = tokens_.Accept(">");
    if (left != right) hop.direction = left ? Direction::kLeft : Direction::kRight;
    return Status::OK();
  }

  Status Names(ElementPattern& element, std::string_view noun) {
    if (tokens_.Peek().is_name()) element.variable = tokens_.Next().value;
    if (!tokens_.Accept(":")) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(element.label, tokens_.Name(Concat("a ", noun)));
    if (tokens_.Peek().Is(":") || tokens_.Peek().Is("|") || tokens_.Peek().Is("&")) {
      return tokens_.Unsupported(Concat("more than one ", noun));
    }
    return Status::OK();
  }

  Status Length(RelationshipPattern& hop) {
    const size_t position = tokens_.Next().position;
    hop.variable_length = true;
    ARROW_ASSIGN_OR_RAISE(const std::optional<int> least, Bound());
    std::optional<int> most = least;
    if (tokens_.Accept("..")) {
      ARROW_ASSIGN_OR_RAISE(most, Bound());
    }
    if (!most) {
      return tokens_.Fail(position, "a length with no upper bound is not supported; write *1..5");
    }
    hop.min_hops = least.value_or(1);
    hop.max_hops = *most;
    if (hop.min_hops <= hop.max_hops) return Status::OK();
    return tokens_.Fail(position, "the least length is above the greatest");
  }

  Result<std::optional<int>> Bound() {
    if (tokens_.Peek().kind != CypherToken::Kind::kNumber) return std::nullopt;
    const std::string_view digits = tokens_.Peek().value;
    int bound = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), bound);
    if (error != std::errc() || end != digits.end() || bound > kMaxHops) {
      return tokens_.Unexpected(Concat("a length from 0 to ", kMaxHops));
    }
    tokens_.Next();
    return bound;
  }

  Status Properties(ElementPattern& element) {
    if (tokens_.Peek().kind == CypherToken::Kind::kParameter) {
      return tokens_.Unsupported("a parameter in place of a map of properties");
    }
    if (tokens_.Accept("{") && !tokens_.Accept("}")) {
      do {
        Term property{.kind = Term::Kind::kProperty, .position = tokens_.Peek().position};
        ARROW_ASSIGN_OR_RAISE(property.text, tokens_.Name("a property's name"));
        ARROW_RETURN_NOT_OK(tokens_.Expect(":"));
        ARROW_ASSIGN_OR_RAISE(property.operands.emplace_back(), ParseTerm(tokens_));
        element.properties.push_back(std::move(property));
      } while (tokens_.Accept(","));
      ARROW_RETURN_NOT_OK(tokens_.Expect("}"));
    }
    if (tokens_.Peek().Is("WHERE")) return tokens_.Unsupported("WHERE inside a pattern");
    return Status::OK();
  }

  Status Return(ReturnClause& result) {
    result.distinct = tokens_.Accept("DISTINCT");
    if (tokens_.Peek().Is("*")) return tokens_.Unsupported("RETURN *");
    do {
      ARROW_RETURN_NOT_OK(Item(result.items.emplace_back()));
    } while (tokens_.Accept(","));
    if (tokens_.Accept("ORDER")) {
      ARROW_RETURN_NOT_OK(tokens_.Expect("BY"));
      do {
        SortItem& item = result.order.emplace_back();
        ARROW_ASSIGN_OR_RAISE(item.term, ParseTerm(tokens_));
        item.descending = tokens_.Accept("DESC") || tokens_.Accept("DESCENDING");
        if (!item.descending && !tokens_.Accept("ASC")) tokens_.Accept("ASCENDING");
      } while (tokens_.Accept(","));
    }
    ARROW_RETURN_NOT_OK(TermAfter("SKIP", result.skip));
    return TermAfter("LIMIT", result.limit);
  }

  Status Item(ReturnItem& item) {
    const size_t position = tokens_.Peek().position;
    ARROW_ASSIGN_OR_RAISE(item.term, ParseTerm(tokens_));
    if (tokens_.Accept("AS")) return tokens_.Name("a name").Value(&item.name);
    item.name =
        item.term.kind == Term::Kind::kVariable ? item.term.text : tokens_.TextFrom(position);
    return Status::OK();
  }

  CypherTokens tokens_;
};

}  // namespace

Result<CypherStatement> ParseCypher(std::string_view text) {
  return CatchExceptions([&]() -> Result<CypherStatement> {
    ARROW_ASSIGN_OR_RAISE(CypherTokens tokens, CypherTokens::Read(text));
    return StatementParser(std::move(tokens)).Parse();
  });
}

}  // namespace skipstone::graph
