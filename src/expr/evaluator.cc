#include "expr/evaluator.h"

#include <arrow/type.h>
#include <arrow/util/bit_util.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace skipstone::expr {
namespace {

Result<Vector> NullVector(const TypePtr& type, int64_t rows) {
  ARROW_ASSIGN_OR_RAISE(ArrayPtr null, types::MakeNulls(type, 1));
  return Vector::Constant(std::move(null), rows);
}

// Eight bytes of 0 or 1.
uint64_t BytesOfBits(uint8_t bits) {
  const uint64_t spread = (bits * uint64_t{0x0101'0101'0101'0101}) & 0x8040'2010'0804'0201;
  return ((spread + 0x7F7F'7F7F'7F7F'7F7F) >> 7) & 0x0101'0101'0101'0101;
}

// The one of `args` that is not constant, if it is selected and the call can be computed on its
// values alone. Null otherwise.
const Vector* OnlyDictionary(const BoundExpr& call, std::span<const Vector> args) {
  const Vector* only = nullptr;
  for (size_t i = 0; i < args.size(); ++i) {
    if (call.args[i]->is_constant()) continue;
    if (only != nullptr || !args[i].is_selected()) return nullptr;
    only = &args[i];
  }
  if (only == nullptr || only->values()->length == 0 || call.overload.is_volatile) return nullptr;
  return call.overload.strict || only->indices()->GetNullCount() == 0 ? only : nullptr;
}

// The call's result for each entry of the dictionary. Null if it is better computed for each row:
// the entries outnumber the rows that have used them so far, or it fails on one, which may be
// unused.
ArrayPtr ComputeEntries(const BoundExpr& call, std::span<const Vector> args, const Vector& encoded,
                        DictionaryMemo* memo) {
  DictionaryMemo::Entry unkept;
  DictionaryMemo::Entry& entry = memo != nullptr ? memo->entries[&call] : unkept;
  if (entry.dictionary != encoded.values()) entry = {.dictionary = encoded.values()};
  entry.rows_seen += encoded.size();
  const int64_t entries = encoded.values()->length;
  if (entry.results || entry.failed || entry.rows_seen < entries) return entry.results;
  std::vector<Vector> plain;
  plain.reserve(args.size());
  for (const Vector& arg : args) {
    plain.push_back(arg.is_constant() ? Vector::Constant(arg.values(), entries)
                                      : Vector::Flat(arg.values()));
  }
  entry.results = call.overload.kernel(plain, entries).ValueOr(nullptr);
  entry.failed = !entry.results;
  return entry.results;
}

Result<Vector> EvaluateCall(const BoundExpr& call, const Batch& batch) {
  std::vector<Vector> args;
  args.reserve(call.args.size());
  for (const BoundExprPtr& arg : call.args) {
    ARROW_ASSIGN_OR_RAISE(Vector values, Evaluate(*arg, batch));
    if (call.overload.strict && values.is_constant() && values.IsNull(0)) {
      return NullVector(call.type, batch.rows);
    }
    args.push_back(std::move(values));
  }
  if (!call.overload.is_volatile && std::ranges::all_of(args, &Vector::is_constant)) {
    for (Vector& arg : args) arg = Vector::Flat(arg.values());
    ARROW_ASSIGN_OR_RAISE(ArrayPtr value, call.overload.kernel(args, 1));
    return Vector::Constant(std::move(value), batch.rows);
  }
  if (const Vector* const encoded = OnlyDictionary(call, args)) {
    if (ArrayPtr entries = ComputeEntries(call, args, *encoded, batch.memo)) {
      ARROW_ASSIGN_OR_RAISE(const Vector results, Vector::Of(std::move(entries)));
      return results.Select(encoded->indices());
    }
  }
  for (Vector& arg : args) {
    if (!arg.is_selected()) continue;
    ARROW_ASSIGN_OR_RAISE(ArrayPtr flat, arg.Flatten());
    arg = Vector::Flat(std::move(flat));
  }
  ARROW_ASSIGN_OR_RAISE(ArrayPtr values, call.overload.kernel(args, batch.rows));
  return Vector::Of(std::move(values));
}

}  // namespace

Result<Batch> Batch::Narrow(const ArrayPtr& some) const {
  Batch narrowed{columns, some->length, some, memo, source};
  if (selection) {
    ARROW_ASSIGN_OR_RAISE(narrowed.selection, types::TakeValues(selection, some));
  }
  return narrowed;
}

Result<Vector> Evaluate(const BoundExpr& expr, const Batch& batch) {
  if (expr.is_constant()) return Vector::Constant(expr.value, batch.rows);
  if (batch.rows == 0) {
    ARROW_ASSIGN_OR_RAISE(ArrayPtr none, types::MakeNulls(expr.type, 0));
    return Vector::Flat(std::move(none));
  }
  if (expr.is_column()) {
    if (batch.source != nullptr) return batch.source->ReadColumn(expr.column, batch.selection);
    const Vector& column = batch.columns[expr.column];
    return batch.selection ? column.Select(batch.selection) : column;
  }
  return expr.overload.lazy ? expr.overload.lazy(expr, batch) : EvaluateCall(expr, batch);
}

void ReadTruths(const Vector& booleans, std::span<Truth> out) {
  const arrow::ArrayData& values = *booleans.values();
  if (values.type->id() == arrow::Type::NA || values.length == 0) {
    std::ranges::fill(out, Truth::kNull);
    return;
  }
  const uint8_t* const bits = values.buffers[1]->data();
  const uint8_t* const valid = values.MayHaveNulls() ? values.buffers[0]->data() : nullptr;
  const auto truth_at = [&, offset = values.offset](int64_t position) {
    if (valid != nullptr && !arrow::bit_util::GetBit(valid, offset + position)) return Truth::kNull;
    return arrow::bit_util::GetBit(bits, offset + position) ? Truth::kTrue : Truth::kFalse;
  };
  if (booleans.is_constant()) {
    std::ranges::fill(out, truth_at(0));
  } else if (booleans.is_flat()) {
    int64_t row = 0;
    for (; values.offset % 8 == 0 && row + 8 <= std::ssize(out); row += 8) {
      const int64_t byte = (values.offset + row) / 8;
      const uint8_t known = valid != nullptr ? valid[byte] : 0xFF;
      static_assert(static_cast<int>(Truth::kNull) == 1 && static_cast<int>(Truth::kTrue) == 2);
      const uint64_t truths = (2 * BytesOfBits(bits[byte] & known)) + BytesOfBits(~known);
      std::memcpy(&out[row], &truths, sizeof truths);
    }
    for (; row < std::ssize(out); ++row) out[row] = truth_at(row);
  } else {
    const arrow::ArrayData& indices = *booleans.indices();
    const auto* const positions = indices.GetValues<int32_t>(1);
    const bool has_nulls = indices.MayHaveNulls();
    for (int64_t row = 0; row < std::ssize(out); ++row) {
      out[row] = has_nulls && indices.IsNull(row) ? Truth::kNull : truth_at(positions[row]);
    }
  }
}

Status FindTrueRows(const BoundExpr& condition, const Batch& batch, std::vector<uint32_t>& rows) {
  ARROW_ASSIGN_OR_RAISE(const Vector booleans, Evaluate(condition, batch));
  std::vector<Truth> truths(batch.rows);
  ReadTruths(booleans, truths);
  rows.resize(batch.rows);
  size_t count = 0;
  for (uint32_t row = 0; row < truths.size(); ++row) {
    rows[count] = row;
    count += truths[row] == Truth::kTrue ? 1 : 0;
  }
  rows.resize(count);
  return Status::OK();
}

}  // namespace skipstone::expr
