// Comparisons, and what is built on them. They cast neither argument, so that each value is
// compared as it is, and so that a filter's compiler sees the bare column.

#include <algorithm>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "base/vectorized.h"
#include "expr/functions/kinds.h"
#include "expr/functions/order.h"
#include "expr/functions/signature.h"
#include "types/widen.h"

namespace skipstone::expr {
namespace {

// A relation is the set of orders for which it holds, with a bit for each.
constexpr unsigned kLessBit = 1;
constexpr unsigned kEqualBit = 2;
constexpr unsigned kGreaterBit = 4;
constexpr unsigned kUnequalBits = kLessBit | kGreaterBit | 8;

bool HoldsFor(unsigned relation, Order order) {
  return ((relation >> static_cast<unsigned>(order)) & 1) != 0;
}

unsigned WithSidesSwapped(unsigned relation) {
  return (relation & ~(kLessBit | kGreaterBit)) | ((relation & kLessBit) << 2) |
         ((relation & kGreaterBit) >> 2);
}

// Whether constants of `type` can be placed among the keys of `other`. A string is read as a value
// of the other side.
bool CanPlace(const arrow::DataType& type, const arrow::DataType& other, NanRule nans) {
  const types::ValueKind kind = types::ValueTypeOf(type).kind;
  const types::ValueType wanted = types::ValueTypeOf(other);
  if (wanted.kind == types::ValueKind::kOther || wanted.kind == types::ValueKind::kNull)
    return false;
  if (kind == types::ValueKind::kString) return true;
  if (nans == NanRule::kUnordered && types::IsFloating(kind) != types::IsFloating(wanted.kind)) {
    return false;
  }
  return CheckComparable(type, other).ok();
}

Result<types::Literal> LiteralFor(const arrow::ArrayData& values, int64_t row,
                                  const types::ValueType& other) {
  types::Literal literal = LiteralAt(values, row);
  ARROW_RETURN_NOT_OK(types::AdoptKind(literal, other.kind));
  return literal;
}

// Compares keys with a constant, which is just below `ceiling` unless it is `exact`.
struct KeyTest {
  template <typename KeyAt>
  Result<ArrayPtr> Each(Args args, int64_t rows, const KeyAt& key_at) const {
    const auto limit = static_cast<decltype(key_at(rows))>(place.ceiling);
    const bool below = HoldsFor(relation, Order::kLess);
    const bool at = HoldsFor(relation, place.exact ? Order::kEqual : Order::kGreater);
    const bool above = HoldsFor(relation, Order::kGreater);
    return MapAll(arrow::boolean(), args, rows, [&](int64_t row) -> bool {
      const auto key = key_at(row);
      return (below & (key < limit)) | (at & (key == limit)) | (above & (key > limit));
    });
  }

  Result<ArrayPtr> operator()(Args args, int64_t rows) const {
    const Vector& values = args[side];
    const auto layout = types::LayoutOf(types::StorageOf(*values.type()));
    if (layout == arrow::Type::INT64 && place.ceiling == static_cast<int64_t>(place.ceiling)) {
      return Each(args, rows, [keys = Stored<int64_t>(values)](int64_t row) { return keys[row]; });
    }
    if (layout == arrow::Type::INT32 && place.ceiling == static_cast<int32_t>(place.ceiling)) {
      return Each(args, rows, [keys = Stored<int32_t>(values)](int64_t row) { return keys[row]; });
    }
    return Each(args, rows, [cells = Cells(values)](int64_t row) { return cells.Key(row); });
  }

  size_t side;
  unsigned relation;
  types::Placement<Int128> place;
};

SKIPSTONE_VECTORIZED void CompareWords(const int64_t* a, const int64_t* b, int64_t flip,
                                       unsigned relation, std::span<uint8_t> out) {
  const bool below = HoldsFor(relation, Order::kLess);
  const bool at = HoldsFor(relation, Order::kEqual);
  const bool above = HoldsFor(relation, Order::kGreater);
  uint8_t* __restrict const holds = out.data();
  for (size_t row = 0, rows = out.size(); row < rows; ++row) {
    const int64_t x = Load<int64_t>(a + row) ^ flip;
    const int64_t y = Load<int64_t>(b + row) ^ flip;
    holds[row] = (below & (x < y)) | (at & (x == y)) | (above & (x > y));
  }
}

Result<ArrayPtr> CompareVectors(Args args, int64_t rows, unsigned relation, NanRule nans) {
  const auto both_are = [&](const TypePtr& type) {
    return args[0].type()->id() == type->id() && args[1].type()->id() == type->id();
  };
  if (both_are(arrow::int64()) || both_are(arrow::uint64())) {
    // Flipping the sign bit orders signed integers as unsigned ones.
    const uint64_t flip = both_are(arrow::int64()) ? uint64_t{1} << 63 : 0;
    if (args[0].is_flat() && args[1].is_flat()) {
      ARROW_ASSIGN_OR_RAISE(FixedWriter out, FixedWriter::Make(arrow::boolean(), rows));
      AddNulls(args, out);
      CompareWords(args[0].values()->GetValues<int64_t>(1), args[1].values()->GetValues<int64_t>(1),
                   flip == 0 ? INT64_MIN : 0, relation, std::span(out.values<uint8_t>(), rows));
      return out.Finish();
    }
    const Stored<uint64_t> a(args[0]);
    const Stored<uint64_t> b(args[1]);
    return MapAll(arrow::boolean(), args, rows, [&](int64_t row) {
      return HoldsFor(relation, OrderOf(a[row] ^ flip, b[row] ^ flip));
    });
  }
  // Most texts that differ do so in their length.
  const bool is_equality = HoldsFor(relation, Order::kLess) == HoldsFor(relation, Order::kGreater);
  if (is_equality && both_are(arrow::utf8())) {
    const bool if_equal = HoldsFor(relation, Order::kEqual);
    const Cells a(args[0]);
    const Cells b(args[1]);
    return MapAll(arrow::boolean(), args, rows,
                  [&](int64_t row) { return (a.Bytes(row) == b.Bytes(row)) == if_equal; });
  }
  const RowOrder order(*args[0].values(), *args[1].values(), nans);
  const int64_t a_mask = RowMaskOf(args[0]);
  const int64_t b_mask = RowMaskOf(args[1]);
  return MapFixed(arrow::boolean(), args, rows, [&](int64_t row, FixedWriter& out) {
    out.values<bool>()[row] = HoldsFor(relation, order(row & a_mask, row & b_mask));
  });
}

Result<Overload> ResolveRelation(const BoundExprs& args, unsigned relation, NanRule nans) {
  Overload overload{.type = arrow::boolean(), .casts = {nullptr, nullptr}};
  for (const size_t side : {0, 1}) {
    const BoundExpr& constant = *args[1 - side];
    const TypePtr& other = args[side]->type;
    const bool reads_text = ConstantText(constant) && !IsText(*args[side]);
    // Of two constants, only a string takes the type of the other.
    if (!constant.is_constant() || (args[side]->is_constant() && !reads_text)) continue;
    const types::ValueType type = types::ValueTypeOf(*other);
    if (type.domain == types::Domain::kBytes || !CanPlace(*constant.type, *other, nans)) {
      if (reads_text && !IsUntypedNull(*args[side])) {
        overload.casts[1 - side] = type.kind == types::ValueKind::kBlob ? arrow::binary() : other;
      }
      continue;
    }
    ARROW_ASSIGN_OR_RAISE(const types::Literal literal, LiteralFor(*constant.value, 0, type));
    if (literal.kind == types::ValueKind::kNull) return overload;
    if (nans == NanRule::kUnordered && types::IsFloating(type.kind)) {
      if (reads_text) overload.casts[1 - side] = other;
      continue;
    }
    if (side == 1) relation = WithSidesSwapped(relation);
    if (type.is_wide_decimal()) {
      overload.kernel = [=](Args in, int64_t rows) {
        return MapFixed(arrow::boolean(), in, rows, [&](int64_t row, FixedWriter& out) {
          const auto order = types::CompareLiterals(LiteralAt(*in[side].values(), row), literal);
          out.values<bool>()[row] =
              HoldsFor(relation, OrderOf(std::is_gt(order), std::is_lt(order)));
        });
      };
    } else {
      overload.kernel = KeyTest{side, relation, types::PlaceLiteral<Int128>(literal, type)};
    }
    return overload;
  }
  ARROW_RETURN_NOT_OK(CheckComparable(*(overload.casts[0] ? overload.casts[0] : args[0]->type),
                                      *(overload.casts[1] ? overload.casts[1] : args[1]->type)));
  overload.kernel = [=](Args in, int64_t rows) { return CompareVectors(in, rows, relation, nans); };
  return overload;
}

template <unsigned kRelation, NanRule kNans = NanRule::kHighest>
Result<Overload> ResolveComparison(const BoundExprs& args) {
  return ResolveRelation(args, kRelation, kNans);
}

// Null equals null, and nothing else.
Result<ArrayPtr> FindSame(const Kernel& equal, Args args, int64_t rows) {
  ArrayPtr equals;
  if (std::ranges::none_of(
          args, [](auto& arg) { return arg.values()->GetNullCount() == arg.values()->length; })) {
    ARROW_ASSIGN_OR_RAISE(equals, equal(args, rows));
  }
  return MapAll(arrow::boolean(), {}, rows, [&](int64_t row) {
    if (!equals || equals->IsNull(row)) return args[0].IsNull(row) && args[1].IsNull(row);
    return arrow::bit_util::GetBit(equals->buffers[1]->data(), row);
  });
}

template <bool kSame>
Result<Overload> ResolveDistinct(const BoundExprs& args) {
  ARROW_ASSIGN_OR_RAISE(Overload overload, ResolveComparison<kEqualBit>(args));
  overload.strict = false;
  overload.kernel = [equal = overload.kernel](Args in, int64_t rows) -> Result<ArrayPtr> {
    ARROW_ASSIGN_OR_RAISE(ArrayPtr same, FindSame(equal, in, rows));
    if constexpr (!kSame) {
      for (uint8_t& bits : same->buffers[1]->mutable_span_as<uint8_t>()) bits = ~bits;
    }
    return same;
  };
  return overload;
}

Result<Overload> ResolveNullIf(const BoundExprs& args) {
  ARROW_ASSIGN_OR_RAISE(Overload overload, ResolveComparison<kEqualBit>(args));
  overload.type = overload.casts[0] ? overload.casts[0] : args[0]->type;
  overload.strict = false;
  overload.kernel = [equal = overload.kernel](Args in, int64_t rows) -> Result<ArrayPtr> {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr same, FindSame(equal, in, rows));
    const auto keep = [&](int64_t row, FixedWriter& out) {
      out.values<int64_t>()[row] = row & RowMaskOf(in[0]);
      if (arrow::bit_util::GetBit(same->buffers[1]->data(), row)) out.SetNull(row);
    };
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr kept, MapFixed(arrow::int64(), {}, rows, keep));
    return types::TakeValues(in[0].values(), kept);
  };
  return overload;
}

// Nulls are passed over.
Result<ArrayPtr> PickExtreme(Args args, int64_t rows, Order wanted) {
  arrow::ArrayDataVector arrays;
  for (const Vector& arg : args) arrays.push_back(arg.values());
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr all, types::Concatenate(arrays));
  const RowOrder order(*all, *all, NanRule::kHighest);
  const auto pick = [&](int64_t row) {
    int64_t best = row & RowMaskOf(args[0]);
    int64_t first = 0;
    for (const Vector& arg : args) {
      const int64_t each = first + (row & RowMaskOf(arg));
      if (!all->IsNull(each) && (all->IsNull(best) || order(each, best) == wanted)) best = each;
      first += arg.values()->length;
    }
    return best;
  };
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr picked, MapAll(arrow::int64(), {}, rows, pick));
  return types::TakeValues(all, picked);
}

template <Order kWanted>
Result<Overload> ResolveExtreme(const BoundExprs& args) {
  ARROW_ASSIGN_OR_RAISE(const TypePtr type, CommonType(args));
  ARROW_RETURN_NOT_OK(CheckComparable(*type, *type));
  return Overload{.type = type,
                  .casts = std::vector(args.size(), type),
                  .kernel = [](Args in, int64_t rows) { return PickExtreme(in, rows, kWanted); },
                  .strict = false};
}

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

std::span<const Function> ComparisonFunctions() {
  constexpr NanRule kIeee = NanRule::kUnordered;
  static constexpr Function kFunctions[] = {
      {"equal =", 2, 2, ResolveComparison<kEqualBit>},
      {"not_equal <>", 2, 2, ResolveComparison<kUnequalBits>},
      {"less <", 2, 2, ResolveComparison<kLessBit>},
      {"less_equal <=", 2, 2, ResolveComparison<kLessBit | kEqualBit>},
      {"greater >", 2, 2, ResolveComparison<kGreaterBit>},
      {"greater_equal >=", 2, 2, ResolveComparison<kGreaterBit | kEqualBit>},
      {"ieee_equal", 2, 2, ResolveComparison<kEqualBit, kIeee>},
      {"ieee_not_equal", 2, 2, ResolveComparison<kUnequalBits, kIeee>},
      {"ieee_less", 2, 2, ResolveComparison<kLessBit, kIeee>},
      {"ieee_less_equal", 2, 2, ResolveComparison<kLessBit | kEqualBit, kIeee>},
      {"ieee_greater", 2, 2, ResolveComparison<kGreaterBit, kIeee>},
      {"ieee_greater_equal", 2, 2, ResolveComparison<kGreaterBit | kEqualBit, kIeee>},
      {"is_distinct_from", 2, 2, ResolveDistinct<false>},
      {"is_not_distinct_from", 2, 2, ResolveDistinct<true>},
      {"nullif", 2, 2, ResolveNullIf},
      {"least", 1, Function::kAny, ResolveExtreme<Order::kLess>},
      {"greatest", 1, Function::kAny, ResolveExtreme<Order::kGreater>},
      {"in", 2, 2, ResolveSearch<Search::kIn>},
      {"ieee_in", 2, 2, ResolveSearch<Search::kIn, kIeee>},
      {"list_contains array_contains list_has array_has", 2, 2, ResolveSearch<Search::kContains>},
      {"list_position array_position list_indexof", 2, 2, ResolveSearch<Search::kPosition>},
  };
  return kFunctions;
}

}  // namespace skipstone::expr
