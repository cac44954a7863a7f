// Finding a value in a list. As in a comparison, it is found as it is, and not cast.

#include <algorithm>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "expr/functions/kinds.h"
#include "expr/functions/order.h"
#include "expr/functions/signature.h"
#include "types/widen.h"

namespace skipstone::expr {
namespace {

// The values of a constant list, as keys of the type that is looked up in it.
class KeySet {
 public:
  KeySet(ArrayPtr list, const arrow::DataType& type, NanRule nans)
      : list_(std::move(list)), type_(types::ValueTypeOf(type)), nans_(nans) {}

  // Only at the first use, since a filter's compiler makes its own table of a long list.
  Status Build() {
    std::call_once(once_, [&] { built_ = AddAll(); });
    return built_;
  }
  bool has_null() const { return has_null_; }
  bool Contains(const Cells& cells, int64_t row) const {
    if (type_.is_wide_decimal()) {
      std::string key;
      types::WideDecimalKey(cells.Bytes(row), key);
      return std::ranges::binary_search(texts_, key);
    }
    return type_.domain == types::Domain::kBytes
               ? std::ranges::binary_search(texts_, cells.Bytes(row), std::less<>())
               : std::ranges::binary_search(keys_, cells.Key(row));
  }

 private:
  Status AddAll() {
    const types::ListReader lists(*list_);
    for (int64_t i = lists[0].begin; i < lists[0].end; ++i) {
      ARROW_ASSIGN_OR_RAISE(types::Literal literal, LiteralFor(*lists.elements(), i, type_));
      if (literal.kind == types::ValueKind::kNull) {
        has_null_ = true;
      } else if (type_.has_byte_keys()) {
        auto place = types::PlaceLiteral<std::string>(literal, type_);
        if (place.exact) texts_.push_back(std::move(place.ceiling));
      } else if (const auto [key, exact] = types::PlaceLiteral<Int128>(literal, type_); exact) {
        const bool is_nan = types::IsFloating(type_.kind) && key == types::kNaNKey;
        if (!is_nan || nans_ == NanRule::kHighest) keys_.push_back(key);
      }
    }
    std::ranges::sort(keys_);
    std::ranges::sort(texts_);
    return Status::OK();
  }

  ArrayPtr list_;
  types::ValueType type_;
  NanRule nans_;
  std::once_flag once_;
  Status built_;
  std::vector<Int128> keys_;
  std::vector<std::string> texts_;
  bool has_null_ = false;
};

enum class Search : uint8_t {
  kIn,        // (value, list): null if it is not found and the list has a null.
  kContains,  // (list, value)
  kPosition,  // (list, value): from 1, or null. It also finds a null.
};

Result<ArrayPtr> SearchLists(Args args, int64_t rows, Search search, NanRule nans) {
  const Vector& value = args[search == Search::kIn ? 0 : 1];
  const Vector& list = args[search == Search::kIn ? 1 : 0];
  const Lists lists(list);
  const types::CellReader elements(*lists.elements());
  const RowOrder order(*lists.elements(), *value.values(), nans);
  const bool is_position = search == Search::kPosition;
  const auto find = [&](int64_t row, FixedWriter& out) {
    if (is_position && list.IsNull(row)) return out.SetNull(row);
    const auto [begin, end] = lists[row];
    bool has_null = false;
    for (int64_t i = begin; i < end; ++i) {
      if (order.WithNulls(i, row & RowMaskOf(value)) == Order::kEqual) {
        return out.SetKey(row, is_position ? i - begin + 1 : 1);
      }
      has_null = has_null || elements.IsNull(i);
    }
    if (is_position || (has_null && search == Search::kIn)) out.SetNull(row);
  };
  return is_position ? MapFixed(arrow::int32(), {}, rows, find)
                     : MapFixed(arrow::boolean(), args, rows, find);
}

template <Search kSearch, NanRule kNans = NanRule::kHighest>
Result<Overload> ResolveSearch(const BoundExprs& args) {
  constexpr size_t kValue = kSearch == Search::kIn ? 0 : 1;
  const BoundExpr& value = *args[kValue];
  const BoundExpr& list = *args[1 - kValue];
  Overload overload{.type = kSearch == Search::kPosition ? arrow::int32() : arrow::boolean(),
                    .casts = {nullptr, nullptr},
                    .strict = kSearch != Search::kPosition || IsUntypedNull(list)};
  if (IsUntypedNull(list)) return overload;
  if (!types::IsList(*list.type)) return Overload();
  const TypePtr& element = list.type->field(0)->type();
  const bool has_texts = types::ValueTypeOf(*element).kind == types::ValueKind::kString;
  if (ConstantText(value) && !has_texts && element->id() != arrow::Type::NA) {
    overload.casts[kValue] = MakeColumn(0, element)->type;
  } else if (kSearch != Search::kPosition && list.is_constant() &&
             CanPlace(*element, *value.type, kNans)) {
    overload.can_fail = has_texts && !IsText(value);
    overload.kernel = [set = std::make_shared<KeySet>(list.value, *value.type, kNans)](
                          Args in, int64_t rows) -> Result<ArrayPtr> {
      ARROW_RETURN_NOT_OK(set->Build());
      const Cells cells(in[kValue]);
      return MapFixed(arrow::boolean(), in, rows, [&](int64_t row, FixedWriter& out) {
        const bool found = set->Contains(cells, row);
        out.values<bool>()[row] = found;
        if (!found && kSearch == Search::kIn && set->has_null()) out.SetNull(row);
      });
    };
    return overload;
  } else if (has_texts && list.is_constant() && !IsUntypedNull(value)) {
    overload.casts[1 - kValue] = arrow::list(value.type);
  } else {
    ARROW_RETURN_NOT_OK(CheckComparable(*value.type, *element));
  }
  overload.kernel = [](Args in, int64_t rows) { return SearchLists(in, rows, kSearch, kNans); };
  return overload;
}

}  // namespace

std::span<const Function> MembershipFunctions() {
  static constexpr Function kFunctions[] = {
      {"in", 2, 2, ResolveSearch<Search::kIn>},
      {"ieee_in", 2, 2, ResolveSearch<Search::kIn, NanRule::kUnordered>},
      {"list_contains array_contains list_has array_has", 2, 2, ResolveSearch<Search::kContains>},
      {"list_position array_position list_indexof", 2, 2, ResolveSearch<Search::kPosition>},
  };
  return kFunctions;
}

}  // namespace skipstone::expr
