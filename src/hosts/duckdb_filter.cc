#include "hosts/duckdb_filter.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/compute/api_scalar.h>
#include <arrow/compute/expression.h>
#include <arrow/scalar.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "expr/bound_expr.h"
#include "hosts/host_filter.h"
#include "types/time_text.h"

namespace skipstone::hosts {
namespace {

using arrow::compute::Expression;

std::string_view FunctionOf(const Expression& node) {
  return node.call() != nullptr ? node.call()->function_name : std::string_view();
}

// Of a chain of calls, which may be too long for recursion.
std::vector<const Expression*> OperandsOf(const Expression& root, std::string_view function) {
  std::vector<const Expression*> operands;
  for (std::vector pending = {&root}; !pending.empty();) {
    const Expression* node = pending.back();
    pending.pop_back();
    if (FunctionOf(*node) != function) {
      operands.push_back(node);
      continue;
    }
    const std::vector<Expression>& args = node->call()->arguments;
    for (size_t i = args.size(); i-- > 0;) pending.push_back(&args[i]);
  }
  return operands;
}

// Of a call's first argument. Empty unless that is a column.
std::vector<std::string> SubjectOf(const Expression& node) {
  const bool has_argument = node.call() != nullptr && !node.call()->arguments.empty();
  const arrow::FieldRef* ref = has_argument ? node.call()->arguments[0].field_ref() : nullptr;
  if (ref == nullptr || !ref->IsNameSequence()) return {};
  if (!ref->IsNested()) return {*ref->name()};
  std::vector<std::string> path;
  for (const arrow::FieldRef& part : *ref->nested_refs()) path.push_back(*part.name());
  return path;
}

std::optional<Expr> ScalarLiteral(const arrow::Datum* datum) {
  if (datum == nullptr || !datum->is_scalar()) return std::nullopt;
  const auto value = arrow::MakeArrayFromScalar(*datum->scalar(), 1);
  return value.ok() ? std::optional(Expr::Literal(*value)) : std::nullopt;
}

// What an `is_in` looks for. Null for any other node.
std::shared_ptr<arrow::Array> ValueSetOf(const Expression& node) {
  using Options = arrow::compute::SetLookupOptions;
  const auto* options = FunctionOf(node) == "is_in" ? node.call()->options.get() : nullptr;
  if (options == nullptr || std::string_view(options->type_name()) != Options::kTypeName) return {};
  const arrow::Datum& set = static_cast<const Options*>(options)->value_set;
  return set.is_array() ? set.make_array() : nullptr;
}

// DuckDB 1.5's IN list was in Python, whose times lack nanoseconds, infinity and far years.
bool SurvivedPython(const arrow::Array& values, const arrow::DataType& column) {
  const auto is_time = [](arrow::Type::type id) {
    return arrow::is_temporal(id) || arrow::is_interval(id) || id == arrow::Type::DURATION;
  };
  if (!is_time(column.id())) return true;
  if (UnitOf(column) == arrow::TimeUnit::NANO || !is_time(values.type_id())) return false;
  // In days since 1970, and with a day to spare for time zones.
  constexpr int64_t kYear2 = -718'796;
  constexpr int64_t kYear9999 = 2'932'531;
  for (int64_t row = 0; row < values.length(); ++row) {
    const types::Int128 days =
        expr::LiteralAt(*values.data(), row).nanos / types::kNanosPerSecond / 86'400;
    if (days < kYear2 || days >= kYear9999) return false;
  }
  return true;
}

// Gives trees for TranslateFilter(), and nothing for what no tested release of DuckDB sends.
class DuckDbReader {
 public:
  explicit DuckDbReader(const HostColumns& columns) : columns_(columns) {}

  std::optional<Expr> Read(const Expression& node, int depth = 0) const {
    if (node.call() == nullptr) return ScalarLiteral(node.literal());
    if (depth > Expr::kMaxHeight / 8) return std::nullopt;
    const std::string_view function = FunctionOf(node);
    const std::vector<Expression>& args = node.call()->arguments;
    if (function == "and_kleene" || function == "or_kleene") {
      std::vector<Expr> parts;
      for (const Expression* operand : OperandsOf(node, function)) {
        const std::optional<Expr> part = Read(*operand, depth + 1);
        if (!part) return std::nullopt;
        parts.push_back(*part);
      }
      return Expr::Call(function == "or_kleene" ? "or" : "and", std::move(parts));
    }
    if (function == "invert" && args.size() == 1) {
      const std::string_view inner = FunctionOf(args[0]);
      const bool known = inner == "if_else" || (inner.starts_with("is_") && inner != "is_in");
      const auto operand = known ? Read(args[0], depth + 1) : std::nullopt;
      return operand ? std::optional(Expr::Call("not", {*operand})) : std::nullopt;
    }
    return function == "if_else" && args.size() == 3 ? Membership(args) : Test(node);
  }

 private:
  std::optional<Expr> Test(const Expression& node) const {
    const std::vector<std::string> path = SubjectOf(node);
    const std::optional<HostColumn> column = columns_.Find(path);
    if (!column) return std::nullopt;
    const Expr subject = Expr::Column(path);
    const std::string_view function = FunctionOf(node);
    if (function == "is_valid") return Expr::Call("is_not_null", {subject});
    if (function == "is_null") return Expr::Call("is_null", {subject});
    if (function == "is_nan") {
      const arrow::Datum nan(std::nan(""));
      return Expr::Call("equal", {subject, *ScalarLiteral(&nan)});
    }
    if (const auto values = ValueSetOf(node)) {
      if (!SurvivedPython(*values, *column->type)) return Expr::Call("unknown");
      return Expr::Call("loose_in", {subject, Expr::List(values)});
    }
    const std::vector<Expression>& args = node.call()->arguments;
    const auto value = args.size() == 2 ? ScalarLiteral(args[1].literal()) : std::nullopt;
    if (!value || !IsComparison(function)) return std::nullopt;
    return Expr::Call(std::string(function), {subject, *value});
  }

  // DuckDB 2's IN is `if_else(is_valid(x), is_in(x), null)`, with `x == 0` apart for a float.
  std::optional<Expr> Membership(const std::vector<Expression>& args) const {
    const std::vector<std::string> path = SubjectOf(args[0]);
    if (FunctionOf(args[0]) != "is_valid" || !columns_.Find(path) || !args[2].IsNullLiteral()) {
      return std::nullopt;
    }
    std::vector<Expr> parts;
    for (const Expression* operand : OperandsOf(args[1], "or_kleene")) {
      const auto values = ValueSetOf(*operand);
      std::optional<Expr> part = FunctionOf(*operand) == "equal" ? Test(*operand) : std::nullopt;
      if (values && values->null_count() == 0) {
        part = Expr::Call("in", {Expr::Column(path), Expr::List(values)});
      }
      if (!part || SubjectOf(*operand) != path) return std::nullopt;
      // An empty list finds nothing, and would be false for a null.
      if (!values || values->length() > 0) parts.push_back(*part);
    }
    return parts.empty() ? std::nullopt : std::optional(Expr::Call("or", std::move(parts)));
  }

  const HostColumns& columns_;
};

// Whether DuckDB 1.5 tests the rows of this tree again, as it does for any that has an IN.
bool IsTestedAgain(const Expr& tree) {
  return tree.is_call("loose_in") || tree.is_call("unknown") ||
         std::ranges::any_of(tree.args(), IsTestedAgain);
}

}  // namespace

DuckDbFilter ReadDuckDbFilter(const HostColumns& columns, const Expression& filter) {
  DuckDbFilter result;
  std::vector<Expr> known;
  std::vector<Expression> unknown;
  for (const Expression* part : OperandsOf(filter, "and_kleene")) {
    result.has_bare_true |= *part == arrow::compute::literal(true);
    const std::optional<Expr> tree = DuckDbReader(columns).Read(*part);
    const HostFilter translated = TranslateFilter(columns, tree.value_or(Expr::Call("unknown")));
    if (translated.exact || (tree && IsTestedAgain(*tree))) {
      if (translated.condition) known.push_back(*translated.condition);
    } else {
      unknown.push_back(*part);
    }
  }
  if (!known.empty()) result.filter.tree = Expr::Call("and", std::move(known));
  if (!unknown.empty()) {
    result.filter.expression = std::make_shared<Expression>(arrow::compute::and_(unknown));
  }
  return result;
}

}  // namespace skipstone::hosts
