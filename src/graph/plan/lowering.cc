#include "graph/plan/lowering.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/type.h>

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "graph/run/operators.h"

namespace skipstone::graph {
namespace {

using Expression = CypherExpression;
using Kind = Expression::Kind;
using Sql = std::optional<std::string>;
using enum Operator;

// A comparison of a property with a constant, which is restated in the property's type.
struct PropertyTest {
  const Expression* property;
  Operator op;
  Values constant;  // Empty if no value of that type equals it.
};

std::optional<PropertyTest> AsPropertyTest(const Expression& expression) {
  if (expression.kind != Kind::kOperator || !IsComparison(expression.op)) return std::nullopt;
  const int mirrored = expression.operands[0].is_constant() ? 1 : 0;
  const Expression& property = expression.operands[mirrored];
  const Expression& constant = expression.operands[1 - mirrored];
  if (property.kind != Kind::kProperty || !constant.is_constant() ||
      !AreOrdered(property.type, constant.type)) {
    return std::nullopt;
  }
  constexpr std::array kMirrors = {kEqual,          kNotEqual, kGreater,
                                   kGreaterOrEqual, kLess,     kLessOrEqual};
  const int index = static_cast<int>(expression.op) - static_cast<int>(kEqual);
  return PropertyTest{&property, mirrored != 0 ? kMirrors[index] : expression.op,
                      Restate(constant.constant->values, constant.type, property.type)};
}

// Each part has the same outcome as in Cypher, null included, so the parts combine freely.
class SqlWriter {
 public:
  SqlWriter(const GraphTable& table, size_t first_param)
      : table_(table), next_param_(first_param) {}

  std::map<std::string, Param> params;

  Sql Write(const Expression& expression) {
    if (expression.kind == Kind::kProperty) {
      return expression.type.kind() == types::ValueKind::kBoolean ? Name(expression) : std::nullopt;
    }
    if (expression.kind != Kind::kOperator) return std::nullopt;
    if (const std::optional<PropertyTest> test = AsPropertyTest(expression)) return Compare(*test);
    if (expression.op == kAnd || expression.op == kOr || expression.op == kNot) {
      return Logic(expression);
    }
    const Sql name = Name(expression.operands[0]);
    if (!name) return std::nullopt;
    if (expression.op == kIsNull) return *name + " IS NULL";
    if (expression.op == kIn) return In(*name, expression);
    return IsStringTest(expression.op) ? Like(*name, expression) : std::nullopt;
  }

 private:
  Sql Name(const Expression& property) const {
    if (property.kind != Kind::kProperty) return std::nullopt;
    const std::string& name = table_.source.schema()->field(property.column)->name();
    const auto& query = table_.source.query;
    // A scan's column may be a struct's field, which quotes would hide.
    if (query && query->columns[query->output[property.column]].indices.size() > 1) return {};
    return Quote(name, '"');
  }

  static std::string Quote(std::string_view text, char quote) {
    std::string quoted(1, quote);
    for (const char c : text) quoted.append(c == quote ? 2 : 1, c);
    return quoted + quote;
  }

  Sql Parameter(const Values& values, const CypherType& type, bool is_list) {
    const Result<ArrayPtr> array = ToArray(values, type.Widest());
    if (values.size() == 0 || !array.ok()) return std::nullopt;
    const std::string name = Concat("cypher_constant_", next_param_++);
    if (table_.source.query && table_.source.query->options.where.params.contains(name)) return {};
    params[name] = {arrow::MakeArray(*array), is_list};
    return "$" + name;
  }

  Sql Logic(const Expression& expression) {
    std::string sql = expression.op == kNot ? "NOT (" : "(";
    for (const Expression& operand : expression.operands) {
      const Sql part = Write(operand);
      if (!part) return std::nullopt;
      if (&operand != expression.operands.data()) sql += expression.op == kAnd ? " AND " : " OR ";
      sql += *part;
    }
    return sql + ")";
  }

  Sql Compare(const PropertyTest& test) {
    constexpr std::array kSymbols = {" = ", " <> ", " < ", " <= ", " > ", " >= "};
    const CypherType& type = test.property->type;
    const Sql name = Name(*test.property);
    const Sql value = Parameter(test.constant, type, false);
    if (!name || !value) return std::nullopt;
    std::string sql =
        *name + kSymbols[static_cast<int>(test.op) - static_cast<int>(kEqual)] + *value;
    // In SQL, NaN is above every number.
    if (!type.is_floating() || test.op < kGreater) return sql;
    return Concat('(', sql, " AND ", *name, " <= 'infinity'::DOUBLE)");
  }

  Sql In(const std::string& name, const Expression& in) {
    if (in.operands.size() > 1 || in.list->members.size() == 0) return std::nullopt;
    const Sql list = Parameter(in.list->members.column(0), in.operands[0].type, true);
    if (!list) return std::nullopt;
    return Concat('(', name, " IN ", *list, in.list->has_null ? " OR NULL)" : ")");
  }

  static Sql Like(const std::string& name, const Expression& test) {
    const Expression& part = test.operands[1];
    if (test.operands[0].type.kind() != types::ValueKind::kString || !part.is_constant() ||
        part.type.kind() != types::ValueKind::kString || part.constant->values.nulls[0] != 0) {
      return std::nullopt;
    }
    std::string pattern = test.op == kStartsWith ? "" : "%";
    for (const char c : part.constant->values.texts[0]) {
      if (c == '%' || c == '_' || c == '!') pattern += '!';
      pattern += c;
    }
    if (test.op != kEndsWith) pattern += '%';
    return name + " LIKE " + Quote(pattern, '\'') + " ESCAPE '!'";
  }

  const GraphTable& table_;
  size_t next_param_;
};

}  // namespace

bool LowerCondition(const Expression& condition, const GraphTable& table, Filter& filter) {
  SqlWriter writer(table, filter.params.size());
  const Sql sql = writer.Write(condition);
  if (!sql) return false;
  filter.sql += (filter.sql.empty() ? "" : " AND ") + *sql;
  filter.params.merge(writer.params);
  return true;
}

std::optional<std::vector<ElementId>> NodesWithKeys(const Expression& condition,
                                                    const GraphTable& table,
                                                    const LoadedTable& loaded) {
  const auto is_key = [&](const Expression& expression) {
    return expression.kind == Kind::kProperty && table.IsNodeKey(expression.column);
  };
  std::vector<ElementId> nodes;
  if (const auto test = AsPropertyTest(condition);
      test && test->op == kEqual && is_key(*test->property)) {
    nodes = loaded.keys.Find({{&test->constant}});
  } else if (condition.Is(kIn) && condition.operands.size() == 1 && is_key(condition.operands[0])) {
    const KeyTable& members = condition.list->members;
    if (members.size() > 0) nodes = loaded.keys.Find({{&members.column(0)}});
  } else {
    return std::nullopt;
  }
  std::erase(nodes, kNoElement);
  std::ranges::sort(nodes);
  return nodes;
}

}  // namespace skipstone::graph
