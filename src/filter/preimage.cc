#include "filter/preimage.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/utf8.h>

#include <algorithm>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "expr/evaluator.h"
#include "runtime/operation.h"
#include "types/cell_reader.h"
#include "types/keys.h"
#include "types/numbers.h"

namespace skipstone::filter {
namespace {

using types::Int128;
using types::KeyRange;

// Each cut takes about 64 calls of the function, so a longer list would cost more than it saves.
constexpr size_t kMaxCutsToBisect = 256 << 10;

Int128 Midpoint(Int128 a, Int128 b) { return (a >> 1) + (b >> 1) + (a & b & 1); }

// Whether the result rises with the column. Unset unless each call on the way is monotone.
std::optional<bool> RisesWithColumn(const expr::BoundExpr& function) {
  bool rises = true;
  for (const expr::BoundExpr* at = &function; !at->is_column();) {
    if (at->overload.monotony == expr::Monotony::kNone) return std::nullopt;
    rises = rises == (at->overload.monotony == expr::Monotony::kRising);
    at = std::ranges::find_if_not(at->args, &expr::BoundExpr::is_constant)->get();
  }
  return rises;
}

// The keys that functions are monotone on: all that the type holds but NaN and the infinities.
KeyRange MonotoneKeys(const arrow::DataType& storage, const types::ValueType& type) {
  if (type.kind == types::ValueKind::kTime) return {0, types::kNanosPerDay / type.tick_nanos};
  if (type.domain != types::Domain::kFloat) return types::FiniteKeysOf(storage);
  constexpr double kMostHalfFloat = 65504;
  const Int128 most =
      types::FloatKey(storage.id() == arrow::Type::DOUBLE  ? std::numeric_limits<double>::max()
                      : storage.id() == arrow::Type::FLOAT ? std::numeric_limits<float>::max()
                                                           : kMostHalfFloat);
  return {-most, most};
}

class PreimageSearch {
 public:
  PreimageSearch(const expr::BoundExpr& function, const ExprTest::Input& input,
                 const ValueTest& on_result, bool rises)
      : function_(function),
        input_(input),
        on_result_(on_result),
        result_steps_(std::get<IntegerSteps>(on_result.steps)),
        rises_(rises),
        columns_(input.slot + 1) {}

  // Any error but cancellation only means that there is no preimage.
  Result<Preimage> Run() {
    const types::ValueType& type = input_.column.type;
    const KeyRange finite = MonotoneKeys(types::StorageOf(*input_.type), type);
    ARROW_ASSIGN_OR_RAISE(const KeyRange defined, FindDefinedKeys(finite));
    const bool floating = type.domain == types::Domain::kFloat;
    const bool instant = types::IsInstant(type.kind);

    if (floating || instant) AppendAlone(type.lowest);
    if (instant) AppendAlone(-type.highest);
    if (finite.lowest < defined.lowest)
      Append(finite.lowest, on_result_.on_null, !function_.can_fail);
    ARROW_RETURN_NOT_OK(AppendDefined(defined));
    if (defined.highest < finite.highest)
      Append(defined.highest + 1, on_result_.on_null, !function_.can_fail);
    if (floating) AppendAlone(types::kInfinityKey);
    if (floating || instant) AppendAlone(type.highest);
    if (instant && type.tick_nanos == 1) {
      // A file may store what nanoseconds cannot hold. See ZoneFacts: it must be read, and refused.
      Append(type.highest + 1, Outcome::kTrue, true);
      Append(type.highest + 2, Outcome::kFalse, true);
    }

    ARROW_ASSIGN_OR_RAISE(ArrayPtr null, types::MakeNulls(input_.type, 1));
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr of_null, Apply(std::move(null)));
    Preimage preimage{
        {input_.column, *std::move(steps_), OutcomeOfResult(*of_null), on_result_.names_values}};
    if (!certain_->cuts.empty()) {
      preimage.certain = ValueTest{input_.column, *std::move(certain_), Outcome::kTrue};
    }
    return preimage;
  }

 private:
  Result<ArrayPtr> Apply(ArrayPtr values) {
    const int64_t rows = values->length;
    columns_[input_.slot] = expr::Vector::Flat(std::move(values));
    ARROW_ASSIGN_OR_RAISE(const expr::Vector results, expr::Evaluate(function_, {columns_, rows}));
    return results.Flatten();
  }

  Result<ArrayPtr> ApplyToKeys(std::span<const Int128> keys) {
    ARROW_ASSIGN_OR_RAISE(ArrayPtr values, types::ArrayOfKeys(input_.type, keys));
    return Apply(std::move(values));
  }

  Outcome OutcomeOfResult(const arrow::ArrayData& result) const {
    const types::CellReader cell(result);
    return cell.IsNull(0) ? on_result_.on_null : result_steps_.At(cell.Key(0));
  }

  bool IsDefinedAt(Int128 key) {
    const Result<ArrayPtr> result = ApplyToKeys({&key, 1});
    return result.ok() && !types::CellReader(**result).IsNull(0);
  }

  // The keys on which the function gives a value. They are one range, which may be a narrow one.
  Result<KeyRange> FindDefinedKeys(KeyRange finite) {
    std::vector<Int128> guesses = {0, finite.highest, finite.lowest};
    for (Int128 size = 1; size <= finite.highest / 2; size *= 2) {
      guesses.insert(guesses.end(), {size, std::max(-size, finite.lowest)});
    }
    const auto found = std::ranges::find_if(guesses, [&](Int128 key) { return IsDefinedAt(key); });
    if (found == guesses.end()) return Status::Invalid("no key was found that has a result");
    const Int128 inside = *found;
    const auto edge = [&](Int128 outside) {
      if (IsDefinedAt(outside)) return outside;
      // Adding a small number fails only near the end.
      const Int128 near = outside + ((inside >> 48) - (outside >> 48));
      Int128 good = IsDefinedAt(near) ? near : inside;
      while (std::min(good, outside) + 1 < std::max(good, outside)) {
        const Int128 middle = Midpoint(good, outside);
        (IsDefinedAt(middle) ? good : outside) = middle;
      }
      return good;
    };
    return KeyRange{edge(finite.lowest), edge(finite.highest)};
  }

  // For each cut of the result, the first key whose result lies past it, or keys.highest + 1.
  Result<std::vector<Int128>> BisectCuts(KeyRange keys) {
    const std::vector<Int128>& cuts = result_steps_.cuts;
    const bool floating = on_result_.column.type.domain == types::Domain::kFloat;
    std::vector<Int128> low(cuts.size(), keys.lowest);
    std::vector<Int128> high(cuts.size(), keys.highest + 1);
    std::vector<Int128> middles(cuts.size() + 2);
    middles[cuts.size()] = keys.lowest;  // NaN, which has no place in the order, would show here.
    middles.back() = keys.highest;
    do {
      ARROW_RETURN_NOT_OK(runtime::PollThisThread());
      for (size_t i = 0; i < cuts.size(); ++i) {
        middles[i] = std::min(Midpoint(low[i], high[i]), keys.highest);
      }
      ARROW_ASSIGN_OR_RAISE(const ArrayPtr results, ApplyToKeys(middles));
      const types::CellReader cells(*results);
      for (int64_t i = 0; i < results->length; ++i) {
        if (cells.IsNull(i) || (floating && cells.Key(i) == types::kNaNKey)) {
          return Status::Invalid("the function is not monotone");
        }
        if (i >= std::ssize(cuts) || low[i] == high[i]) continue;
        if ((cells.Key(i) >= cuts[i]) == rises_) {
          high[i] = middles[i];
        } else {
          low[i] = middles[i] + 1;
        }
      }
    } while (low != high);
    return low;
  }

  Status AppendDefined(KeyRange keys) {
    ARROW_ASSIGN_OR_RAISE(const std::vector<Int128> starts, BisectCuts(keys));
    const std::vector<Outcome>& outcomes = result_steps_.outcomes;
    const size_t count = starts.size();
    Append(keys.lowest, rises_ ? outcomes.front() : outcomes.back(), true);
    for (size_t passed = 1; passed <= count; ++passed) {
      const Int128 start = starts[rises_ ? passed - 1 : count - passed];
      if (start > keys.highest) break;
      if (start < last_start_) return Status::Invalid("the function is not monotone");
      Append(start, outcomes[rises_ ? passed : count - passed], true);
    }
    return {};
  }

  void AppendAlone(Int128 key) {
    const Result<ArrayPtr> result = ApplyToKeys({&key, 1});
    Append(key, result.ok() ? OutcomeOfResult(**result) : on_result_.on_null, result.ok());
  }

  // The first step reaches down without end. REQUIRES: keys do not descend.
  void Append(Int128 key, Outcome outcome, bool is_certain) {
    if (!steps_ || (steps_->cuts.empty() && key == first_start_)) {
      first_start_ = key;
      steps_.emplace(outcome);
      certain_.emplace(OutcomeOf(is_certain));
    }
    last_start_ = key;
    steps_->Append(key, outcome);
    certain_->Append(key, OutcomeOf(is_certain));
  }

  const expr::BoundExpr& function_;
  const ExprTest::Input& input_;
  const ValueTest& on_result_;
  const IntegerSteps& result_steps_;
  bool rises_;
  std::vector<expr::Vector> columns_;
  std::optional<IntegerSteps> steps_;
  std::optional<IntegerSteps> certain_;
  Int128 first_start_ = 0;
  Int128 last_start_ = 0;
};

// The n of `left(column, n)` or `substr(column, 1, n)`, if it is positive.
std::optional<Int128> LeadingCharacters(const expr::BoundExpr& function) {
  const auto number = [&](size_t arg) {
    const expr::BoundExpr& value = *function.args[arg];
    return value.is_constant() ? expr::LiteralOf(value).exact.Place(0).ceiling : 0;
  };
  const bool leads = function.is_call("left") ||
                     (function.is_call("substr") && function.args.size() == 3 && number(1) == 1);
  if (!leads || !function.args[0]->is_column()) return std::nullopt;
  const Int128 count = number(function.args.size() - 1);
  return count > 0 ? std::optional(count) : std::nullopt;
}

// The start of a text reaches a cut that is no longer than it just when the text does. It reaches a
// longer one only by being above the start of that cut.
std::optional<Preimage> PreimageOfStart(Int128 characters, const BoundColumn& column,
                                        const ValueTest& on_result) {
  arrow::util::InitializeUTF8();
  const auto& of_start = std::get<ByteSteps>(on_result.steps);
  ByteSteps steps(of_start.outcomes[0]);
  for (size_t i = 0; i < of_start.cuts.size(); ++i) {
    const std::string& cut = of_start.cuts[i];
    if (!arrow::util::ValidateUTF8(cut)) return std::nullopt;
    size_t end = 0;
    for (Int128 left = characters; left > 0 && end < cut.size(); --left)
      end = NextCharacter(cut, end);
    steps.Append(end == cut.size() ? cut : types::PastPrefix(cut.substr(0, end)),
                 of_start.outcomes[i + 1]);
  }
  return Preimage{{column, std::move(steps), on_result.on_null}};
}

bool HasIntegerKeys(const types::ValueType& type) {
  return type.domain == types::Domain::kInteger || type.domain == types::Domain::kFloat;
}

}  // namespace

Result<std::optional<Preimage>> FindPreimage(const expr::BoundExpr& function,
                                             const ExprTest::Input& input,
                                             const ValueTest& on_result) {
  if (const auto characters = LeadingCharacters(function)) {
    return PreimageOfStart(*characters, input.column, on_result);
  }
  const std::optional<bool> rises = RisesWithColumn(function);
  if (!rises || !HasIntegerKeys(input.column.type) || !HasIntegerKeys(on_result.column.type) ||
      std::get<IntegerSteps>(on_result.steps).cuts.size() > kMaxCutsToBisect) {
    return std::nullopt;
  }
  Result<Preimage> preimage = PreimageSearch(function, input, on_result, *rises).Run();
  if (preimage.ok()) return *std::move(preimage);
  if (KindOf(preimage.status()) == ErrorKind::kCancelled) return preimage.status();
  return std::nullopt;
}

}  // namespace skipstone::filter
