// Comparisons, and what is built on them. They cast neither argument, so that each value is
// compared as it is, and so that a filter's compiler sees the bare column.

#include <algorithm>
#include <utility>
#include <vector>

#include "base/vectorized.h"
#include "expr/functions/kinds.h"
#include "expr/functions/order.h"
#include "expr/functions/signature.h"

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
  };
  return kFunctions;
}

}  // namespace skipstone::expr
