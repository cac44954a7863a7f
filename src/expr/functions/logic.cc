// AND, OR, tests for null, and the functions that choose among their arguments. Those compute an
// argument only for the rows that reach it, so `x <> 0 AND ln(x) > 1` cannot fail on a zero.

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "expr/evaluator.h"
#include "expr/functions/kernel.h"
#include "expr/functions/kinds.h"
#include "expr/functions/signature.h"

namespace skipstone::expr {
namespace {

using RowList = std::vector<uint32_t>;

RowList EveryRow(const Batch& batch) {
  RowList rows(batch.rows);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

Result<Vector> EvaluateOn(const BoundExpr& expr, const Batch& batch, const RowList& rows) {
  if (expr.is_constant()) return Vector::Constant(expr.value, std::ssize(rows));
  if (std::ssize(rows) == batch.rows) return Evaluate(expr, batch);
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr selection, MakeSelection(rows));
  ARROW_ASSIGN_OR_RAISE(const Batch narrowed, batch.Narrow(selection));
  return Evaluate(expr, narrowed);
}

Result<Vector> VectorOfTruths(std::span<const Truth> truths) {
  ARROW_ASSIGN_OR_RAISE(FixedWriter out, FixedWriter::Make(arrow::boolean(), std::ssize(truths)));
  std::ranges::transform(truths, out.values<bool>(), [](Truth t) { return t == Truth::kTrue; });
  const ArrayPtr booleans = out.Finish();
  if (const int64_t nulls = std::ranges::count(truths, Truth::kNull); nulls > 0) {
    ARROW_ASSIGN_OR_RAISE(FixedWriter valid, FixedWriter::Make(arrow::boolean(), booleans->length));
    std::ranges::transform(truths, valid.values<bool>(), [](Truth t) { return t != Truth::kNull; });
    booleans->buffers[0] = valid.Finish()->buffers[1];
    booleans->null_count = nulls;
  }
  return Vector::Flat(booleans);
}

// `decisive` is the value of an operand that settles the result.
Result<Vector> EvaluateJunction(const BoundExpr& call, const Batch& batch, Truth decisive) {
  const auto merge = [is_or = decisive == Truth::kTrue](Truth a, Truth b) {
    return is_or ? std::max(a, b) : std::min(a, b);
  };
  std::vector<Truth> result(batch.rows, decisive == Truth::kTrue ? Truth::kFalse : Truth::kTrue);
  std::vector<Truth> truths(batch.rows);
  for (const BoundExprPtr& operand : call.args) {
    const int64_t open = batch.rows - std::ranges::count(result, decisive);
    if (open == 0) break;
    // Picking rows out costs more than it saves while most are still open.
    if (open == batch.rows || (!operand->can_fail && open * 2 > batch.rows)) {
      ARROW_ASSIGN_OR_RAISE(const Vector values, Evaluate(*operand, batch));
      ReadTruths(values, truths);
      std::ranges::transform(result, truths, result.begin(), merge);
      continue;
    }
    RowList rows = EveryRow(batch);
    std::erase_if(rows, [&](uint32_t row) { return result[row] == decisive; });
    ARROW_ASSIGN_OR_RAISE(const Vector values, EvaluateOn(*operand, batch, rows));
    ReadTruths(values, std::span(truths).first(open));
    for (int64_t i = 0; i < open; ++i) result[rows[i]] = merge(result[rows[i]], truths[i]);
  }
  return VectorOfTruths(result);
}

// Puts a result together from the values of different expressions for different rows. It is a
// selected vector, so a CASE that chooses among constants makes a dictionary.
class Patchwork {
 public:
  explicit Patchwork(int64_t rows) : positions_(rows) {}

  // A later patch covers an earlier one.
  void Add(const Vector& values, const RowList& rows) {
    if (values.size() == std::ssize(positions_) && pieces_.empty()) whole_ = values;
    // Values that the rows share, which may be long lists, are not copied for each.
    const bool are_shared =
        values.is_constant() || (values.is_selected() && values.values()->length < values.size() &&
                                 values.indices()->GetNullCount() == 0);
    if (are_shared) {
      for (int64_t i = 0; i < std::ssize(rows); ++i) {
        positions_[rows[i]] = size_ + values.Position(i);
      }
    } else {
      for (int64_t i = 0; i < std::ssize(rows); ++i) positions_[rows[i]] = size_ + i;
    }
    size_ += pieces_.emplace_back(are_shared ? Vector::Flat(values.values()) : values).size();
  }

  // REQUIRES: every row has been covered.
  Result<Vector> Finish() const {
    if (pieces_.size() == 1) return whole_;
    arrow::ArrayDataVector arrays;
    for (const Vector& piece : pieces_) {
      ARROW_ASSIGN_OR_RAISE(arrays.emplace_back(), piece.Flatten());
    }
    ARROW_ASSIGN_OR_RAISE(ArrayPtr values, types::Concatenate(arrays));
    ARROW_ASSIGN_OR_RAISE(ArrayPtr indices, MakeSelection(positions_));
    return Vector::Selected(std::move(values), std::move(indices));
  }

 private:
  RowList positions_;
  std::vector<Vector> pieces_;
  Vector whole_;
  int64_t size_ = 0;
};

Result<Vector> EvaluateCase(const BoundExpr& call, const Batch& batch) {
  Patchwork result(batch.rows);
  RowList open = EveryRow(batch);
  std::vector<Truth> truths;
  for (size_t i = 0; !open.empty(); i += 2) {
    RowList chosen;
    if (i + 1 == call.args.size()) {
      chosen.swap(open);
    } else {
      ARROW_ASSIGN_OR_RAISE(const Vector condition, EvaluateOn(*call.args[i], batch, open));
      truths.resize(open.size());
      ReadTruths(condition, truths);
      RowList rest;
      for (size_t k = 0; k < open.size(); ++k) {
        (truths[k] == Truth::kTrue ? chosen : rest).push_back(open[k]);
      }
      open.swap(rest);
    }
    if (chosen.empty()) continue;
    const BoundExpr& branch = *call.args[std::min(i + 1, call.args.size() - 1)];
    ARROW_ASSIGN_OR_RAISE(const Vector values, EvaluateOn(branch, batch, chosen));
    result.Add(values, chosen);
  }
  return result.Finish();
}

Result<Vector> EvaluateCoalesce(const BoundExpr& call, const Batch& batch) {
  Patchwork result(batch.rows);
  RowList open = EveryRow(batch);
  for (size_t i = 0; i < call.args.size() && !open.empty(); ++i) {
    ARROW_ASSIGN_OR_RAISE(const Vector values, EvaluateOn(*call.args[i], batch, open));
    result.Add(values, open);
    size_t kept = 0;
    for (int64_t k = 0; k < values.size(); ++k) {
      if (values.IsNull(k)) open[kept++] = open[k];
    }
    open.resize(kept);
  }
  return result.Finish();
}

// A number is a condition too, which is true unless it is zero.
bool IsCondition(const BoundExprPtr& arg) {
  return IsUntypedNull(*arg) || types::IsNumeric(ValueKindOf(*arg)) || arg->adapts;
}

Overload OfConditions(const BoundExprs& args, Overload overload) {
  if (!std::ranges::all_of(args, IsCondition)) return {.strict = false};
  overload.type = arrow::boolean();
  overload.casts.assign(args.size(), arrow::boolean());
  return overload;
}

template <Truth kDecisive>
Result<Overload> ResolveJunction(const BoundExprs& args) {
  const auto lazy = [](const BoundExpr& call, const Batch& batch) {
    return EvaluateJunction(call, batch, kDecisive);
  };
  return OfConditions(args, {.lazy = lazy, .strict = false});
}

// A function of one condition, by what it gives for false, null and true.
template <Truth kOnFalse, Truth kOnNull, Truth kOnTrue>
Result<Overload> ResolveTruthTable(const BoundExprs& args) {
  const auto lazy = [](const BoundExpr& call, const Batch& batch) -> Result<Vector> {
    ARROW_ASSIGN_OR_RAISE(const Vector operand, Evaluate(*call.args[0], batch));
    std::vector<Truth> truths(batch.rows);
    ReadTruths(operand, truths);
    for (Truth& truth : truths) {
      truth = truth == Truth::kFalse ? kOnFalse : truth == Truth::kTrue ? kOnTrue : kOnNull;
    }
    return VectorOfTruths(truths);
  };
  return OfConditions(args, {.lazy = lazy, .strict = kOnNull == Truth::kNull});
}

Result<Overload> ResolveXor(const BoundExprs& args) {
  const auto kernel = [](Args in, int64_t rows) {
    const Cells a(in[0]);
    const Cells b(in[1]);
    return MapAll(arrow::boolean(), in, rows,
                  [&](int64_t row) { return a.Key(row) != b.Key(row); });
  };
  return Taking(args, {arrow::boolean()}, {.type = arrow::boolean(), .kernel = kernel});
}

// Lazy only so that a selected argument is not flattened.
template <bool kIsNull>
Result<Overload> ResolveNullTest(const BoundExprs& /*args*/) {
  const auto lazy = [](const BoundExpr& call, const Batch& batch) -> Result<Vector> {
    ARROW_ASSIGN_OR_RAISE(const Vector values, Evaluate(*call.args[0], batch));
    return MapAll(arrow::boolean(), {}, batch.rows,
                  [&](int64_t row) { return values.IsNull(row) == kIsNull; })
        .Map(Vector::Flat);
  };
  return Overload{.type = arrow::boolean(), .lazy = lazy, .strict = false};
}

// Conditions and their values take turns, and the value for all other rows comes last.
Result<Overload> ResolveCase(const BoundExprs& args) {
  if (args.size() % 2 == 0) {
    BoundExprs with_else = args;
    ARROW_ASSIGN_OR_RAISE(ArrayPtr null, types::MakeNulls(arrow::null(), 1));
    with_else.push_back(MakeConstant(std::move(null)));
    return SameAs(MakeCall("case", std::move(with_else)));
  }
  BoundExprs branches = {args.back()};
  for (size_t i = 0; i + 1 < args.size(); i += 2) {
    if (!IsCondition(args[i])) return Overload{.strict = false};
    branches.push_back(args[i + 1]);
  }
  ARROW_ASSIGN_OR_RAISE(const TypePtr type, CommonType(branches));
  std::vector<TypePtr> casts(args.size(), type);
  for (size_t i = 0; i + 1 < args.size(); i += 2) casts[i] = arrow::boolean();
  return Overload{.type = type, .casts = std::move(casts), .lazy = EvaluateCase, .strict = false};
}

Result<Overload> ResolveCoalesce(const BoundExprs& args) {
  ARROW_ASSIGN_OR_RAISE(const TypePtr type, CommonType(args));
  return Overload{.type = type,
                  .casts = std::vector(args.size(), type),
                  .lazy = EvaluateCoalesce,
                  .strict = false};
}

}  // namespace

std::span<const Function> LogicFunctions() {
  using enum Truth;
  static constexpr Function kFunctions[] = {
      {"and", 1, Function::kAny, ResolveJunction<kFalse>},
      {"or", 1, Function::kAny, ResolveJunction<kTrue>},
      {"xor", 2, 2, ResolveXor},
      {"not", 1, 1, ResolveTruthTable<kTrue, kNull, kFalse>},
      {"is_true", 1, 1, ResolveTruthTable<kFalse, kFalse, kTrue>},
      {"is_false", 1, 1, ResolveTruthTable<kTrue, kFalse, kFalse>},
      {"is_null", 1, 1, ResolveNullTest<true>},
      {"is_not_null", 1, 1, ResolveNullTest<false>},
      {"case", 2, Function::kAny, ResolveCase},
      {"if", 3, 3, ResolveCase},
      {"coalesce ifnull", 1, Function::kAny, ResolveCoalesce},
  };
  return kFunctions;
}

}  // namespace skipstone::expr
