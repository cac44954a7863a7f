#include "hosts/host_filter.h"

#include <arrow/array/array_nested.h>
#include <arrow/compute/api_vector.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "expr/bound_expr.h"
#include "hosts/host_values.h"

namespace skipstone::hosts {
namespace {

bool IsNullTest(const Expr& test) {
  return test.args().size() == 1 && (test.is_call("is_null") || test.is_call("is_not_null"));
}

Expr NotIf(bool negated, Expr condition) {
  return negated ? Expr::Call("not", {std::move(condition)}) : std::move(condition);
}

// REQUIRES: there is at least one part.
Expr Chain(const char* connective, std::vector<Expr> parts) {
  return parts.size() == 1 ? parts[0] : Expr::Call(connective, std::move(parts));
}

// The comparison of a column of nanoseconds, as a host makes it that sees only their microseconds.
std::optional<Expr> CompareTruncated(const Expr& column, std::string_view relation,
                                     const Expr& literal) {
  const auto& value = literal.value();
  if (!value || value->IsNull(0) || value->type()->byte_width() != 8) return std::nullopt;
  const arrow::Type::type id = value->type_id();
  if (!arrow::is_temporal(id) && id != arrow::Type::DURATION) return std::nullopt;
  const int64_t micros = value->data()->GetValues<int64_t>(1)[0];
  const auto compare = [&](const char* function, int64_t step) {
    const int64_t near = std::clamp<int64_t>(micros, INT64_MIN + 1, INT64_MAX - 1) + step;
    return Expr::Call(function, {column, step == 0 ? literal : StoredLiteral(value->type(), near)});
  };
  // The nanoseconds that become `micros` pass both of these.
  Expr start = micros > 0 ? compare("greater_equal", 0) : compare("greater", -1);
  Expr end = micros < 0 ? compare("less_equal", 0) : compare("less", 1);
  if (relation == "greater_equal" || relation == "less") return NotIf(relation == "less", start);
  if (relation == "less_equal" || relation == "greater") return NotIf(relation == "greater", end);
  if (relation != "equal" && relation != "not_equal") return std::nullopt;
  return NotIf(relation == "not_equal", Expr::Call("and", {std::move(start), std::move(end)}));
}

// A host may tell floats apart by their bits. REQUIRES: there are no nulls.
bool HasZeroOrNan(const arrow::Array& values) {
  if (!arrow::is_floating(values.type_id())) return false;
  for (int64_t row = 0; row < values.length(); ++row) {
    const double value = expr::LiteralAt(*values.data(), row).floating;
    if (value == 0 || std::isnan(value)) return true;
  }
  return false;
}

// Each of its answers is true at least wherever a condition is true, or if `negated`, wherever it
// is false. Unset stands for true everywhere.
class FilterTranslator {
 public:
  explicit FilterTranslator(const HostColumns& columns) : columns_(columns) {}

  std::optional<Expr> MayBe(const Expr& condition, bool negated) {
    const std::span<const Expr> args = condition.args();
    if (condition.is_call("not") && args.size() == 1) return MayBe(args[0], !negated);
    if (condition.is_call("and") || condition.is_call("or")) {
      return Connect(args, condition.is_call("and") != negated, negated);
    }
    ValueTranslator values(columns_);
    std::optional<Expr> test = Test(condition, negated, values);
    if (test && !values.doubts().empty()) {
      exact_ = false;
      std::vector<Expr> parts = values.doubts();
      parts.push_back(*test);
      test = Expr::Call("or", std::move(parts));
    }
    if (test && columns_.Binds(*test)) return test;
    exact_ = false;
    return std::nullopt;
  }

  bool exact() const { return exact_; }

 private:
  std::optional<Expr> Connect(std::span<const Expr> conditions, bool needs_all, bool negated) {
    std::vector<Expr> parts;
    for (const Expr& condition : conditions) {
      const std::optional<Expr> part = MayBe(condition, negated);
      if (!part && !needs_all) return std::nullopt;
      if (part) parts.push_back(*part);
    }
    if (parts.empty()) return std::nullopt;
    return Chain(needs_all ? "and" : "or", std::move(parts));
  }

  std::optional<Expr> Test(const Expr& test, bool negated, ValueTranslator& values) {
    if (test.is_call("arrow_in") || test.is_call("loose_in")) return In(test, negated, values);
    const std::optional<Expr> exact =
        IsComparison(test.name()) || IsNullTest(test) || test.is_call("in")
            ? Relation(test, values)
            : values.Translate(test);
    return exact ? std::optional(NotIf(negated, *exact)) : std::nullopt;
  }

  // These mean the same in every host, on all values of a column.
  std::optional<Expr> Relation(const Expr& test, ValueTranslator& values) const {
    const std::span<const Expr> args = test.args();
    const auto column = args.empty() ? std::nullopt : columns_.Find(args[0].path());
    if (column && IsNullTest(test)) return Expr::Call(test.name(), {column->expr});
    if (column && column->truncated && IsComparison(test.name()) && args.size() == 2) {
      return CompareTruncated(column->expr, test.name(), args[1]);
    }
    std::vector<Expr> operands;
    for (const Expr& arg : args) {
      const std::optional<Expr> operand = values.Translate(arg);
      if (!operand) return std::nullopt;
      operands.push_back(*operand);
    }
    return Expr::Call(test.name(), std::move(operands));
  }

  std::optional<Expr> In(const Expr& test, bool negated, ValueTranslator& values) {
    if (test.args().size() != 2 || !test.args()[1].value()) return std::nullopt;
    const std::optional<Expr> subject = values.Translate(test.args()[0]);
    const auto all = ElementsOf(*test.args()[1].value());
    if (!subject || !all || arrow::is_nested(all->type_id())) return std::nullopt;
    const auto present = arrow::compute::DropNull(*all);
    if (!present.ok()) return std::nullopt;

    const bool is_unsure = HasZeroOrNan(**present);
    const bool is_loose = is_unsure || test.is_call("loose_in");
    if (is_loose) exact_ = false;
    if (is_unsure && negated) return std::nullopt;
    Expr found = NotIf(negated, Expr::Call("in", {*subject, Expr::List(*present)}));
    const bool has_null = all->null_count() > 0;
    if (is_loose ? negated || has_null : negated != has_null) {
      return Expr::Call("or", {std::move(found), Expr::Call("is_null", {*subject})});
    }
    // A null is neither in nor out of a list, unless that is empty.
    if ((*present)->length() > 0) return found;
    return Expr::Call("and", {std::move(found), Expr::Call("is_not_null", {*subject})});
  }

  static std::shared_ptr<arrow::Array> ElementsOf(const arrow::Array& list) {
    if (list.type_id() == arrow::Type::LIST) {
      return static_cast<const arrow::ListArray&>(list).value_slice(0);
    }
    if (list.type_id() != arrow::Type::LARGE_LIST) return nullptr;
    return static_cast<const arrow::LargeListArray&>(list).value_slice(0);
  }

  const HostColumns& columns_;
  bool exact_ = true;
};

}  // namespace

bool IsComparison(std::string_view function) {
  constexpr std::array<std::string_view, 6> kNames = {
      "equal", "not_equal", "less", "less_equal", "greater", "greater_equal",
  };
  if (function.starts_with("ieee_")) function.remove_prefix(5);
  return std::ranges::count(kNames, function) > 0;
}

HostFilter TranslateFilter(const HostColumns& columns, const Expr& filter) {
  // The translation adds levels of its own.
  if (filter.height() > Expr::kMaxHeight / 4) return {};
  FilterTranslator translator(columns);
  const std::optional<Expr> condition = translator.MayBe(filter, /*negated=*/false);
  return {condition, condition && translator.exact()};
}

}  // namespace skipstone::hosts
