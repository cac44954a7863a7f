// Functions of lists, maps and structs. Positions count from 1, and negative ones from the end.

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "expr/column_path.h"
#include "expr/functions/kinds.h"
#include "expr/functions/order.h"
#include "expr/functions/signature.h"
#include "types/json_text.h"
#include "types/type_names.h"
#include "types/widen.h"

namespace skipstone::expr {
namespace {

bool IsListArg(const BoundExpr& arg) { return types::IsList(types::StorageOf(*arg.type)); }
bool IsMapArg(const BoundExpr& arg) { return arg.type->id() == arrow::Type::MAP; }

const TypePtr& ElementTypeOf(const BoundExpr& list) {
  return types::StorageOf(*list.type).field(0)->type();
}

// The type of a vector that holds values of `type`.
TypePtr WithoutDictionary(const TypePtr& type) { return MakeColumn(0, type)->type; }

// Takes from `values` the row that `find(row)` gives, or null where that is negative.
template <typename Find>
Result<ArrayPtr> TakeFound(const ArrayPtr& values, Args args, int64_t rows, const Find& find) {
  const auto write = [&](int64_t row, FixedWriter& out) {
    const int64_t found = find(row);
    found < 0 ? out.SetNull(row) : out.SetKey(row, found);
  };
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr indices, MapFixed(arrow::int64(), args, rows, write));
  if (values->length == 0) return types::MakeNulls(WithoutDictionary(values->type), rows);
  return types::TakeValues(values, indices);
}

Result<Overload> ResolveListExtract(const BoundExprs& args) {
  if (IsText(*args[0])) return SameAs(MakeCall("text_slice", args));
  if (!IsListArg(*args[0])) return Overload();
  const auto kernel = [](Args in, int64_t rows) {
    const Lists lists(in[0]);
    const Stored<int64_t> positions(in[1]);
    return TakeFound(lists.elements(), in, rows, [&](int64_t row) -> int64_t {
      const auto range = lists[row];
      const int64_t position = positions[row];
      if (position == 0 || position > range.size() || position < -range.size()) return -1;
      return position < 0 ? range.end + position : range.begin + position - 1;
    });
  };
  return Taking(args, {nullptr, arrow::int64()},
                {.type = WithoutDictionary(ElementTypeOf(*args[0])), .kernel = kernel});
}

// Both ends are included.
Result<Overload> ResolveListSlice(const BoundExprs& args) {
  if (IsText(*args[0])) return SameAs(MakeCall("text_slice", args));
  if (!IsListArg(*args[0])) return Overload();
  const auto kernel = [](Args in, int64_t rows) {
    const Lists lists(in[0]);
    const Stored<int64_t> firsts(in[1]);
    const Stored<int64_t> lasts(in[2]);
    types::ListWriter out(rows);
    AddNulls(in, out);
    for (int64_t row = 0; row < rows; out.EndRow(), ++row) {
      if (out.IsNull(row)) continue;
      const auto range = lists[row];
      const auto place = [&](int64_t position) {
        return std::clamp<int64_t>(position < 0 ? range.size() + position + 1 : position, 0,
                                   range.size() + 1);
      };
      out.Pick({range.begin + std::max<int64_t>(place(firsts[row]) - 1, 0),
                std::min(range.begin + place(lasts[row]), range.end)});
    }
    return out.Finish(lists.elements());
  };
  return Taking(args, {nullptr, arrow::int64()},
                {.type = arrow::list(ElementTypeOf(*args[0])), .kernel = kernel});
}

Overload CountingElements(const TypePtr& type) {
  return {.type = type, .kernel = [type](Args in, int64_t rows) {
            const Lists lists(in[0]);
            return MapFixed(type, in, rows, [&](int64_t row, FixedWriter& out) {
              out.SetKey(row, lists[row].size());
            });
          }};
}

Result<Overload> ResolveListLength(const BoundExprs& args) {
  return IsListArg(*args[0]) ? CountingElements(arrow::int64()) : Overload();
}
Result<Overload> ResolveCardinality(const BoundExprs& args) {
  return IsMapArg(*args[0]) ? CountingElements(arrow::uint64()) : Overload();
}

Result<Overload> ResolveListValue(const BoundExprs& args) {
  ARROW_ASSIGN_OR_RAISE(const TypePtr element, CommonType(args));
  const auto kernel = [element](Args in, int64_t rows) -> Result<ArrayPtr> {
    arrow::ArrayDataVector arrays;
    for (const Vector& arg : in) arrays.push_back(arg.values());
    types::ListWriter out(rows);
    for (int64_t row = 0; row < rows; out.EndRow(), ++row) {
      int64_t first = 0;
      for (const Vector& arg : in) {
        out.Pick(first + arg.Position(row));
        first += arg.values()->length;
      }
    }
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr all,
                          in.empty() ? types::MakeNulls(element, 0) : types::Concatenate(arrays));
    return out.Finish(all);
  };
  return Overload{.type = arrow::list(element),
                  .casts = std::vector(args.size(), element),
                  .kernel = kernel,
                  .strict = false};
}

// Unless it is strict, a null counts as an empty list.
Result<ArrayPtr> ConcatenateLists(Args args, int64_t rows, bool strict) {
  const std::vector<Lists> lists(args.begin(), args.end());
  types::ListWriter out(rows);
  if (strict) AddNulls(args, out);
  for (int64_t row = 0; row < rows; out.EndRow(), ++row) {
    int64_t first = 0;
    for (size_t i = 0; i < args.size() && !out.IsNull(row); ++i) {
      if (!args[i].IsNull(row)) out.Pick({first + lists[i][row].begin, first + lists[i][row].end});
      first += lists[i].elements()->length;
    }
  }
  arrow::ArrayDataVector elements;
  for (const Lists& each : lists) elements.push_back(each.elements());
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr all, types::Concatenate(elements));
  return out.Finish(all);
}

template <bool kStrict>
Result<Overload> ResolveListConcat(const BoundExprs& args) {
  ARROW_ASSIGN_OR_RAISE(const TypePtr common, CommonType(args));
  if (!types::IsList(*common)) return Overload();
  const TypePtr type = arrow::list(common->field(0)->type());
  return Overload{
      .type = type,
      .casts = std::vector(args.size(), type),
      .kernel = [](Args in, int64_t rows) { return ConcatenateLists(in, rows, kStrict); },
      .strict = kStrict};
}

// The keys (0) or the values (1) of maps, as lists.
Result<Overload> PartOfMaps(const BoundExprs& args, int part) {
  if (!IsMapArg(*args[0])) return Overload();
  const TypePtr type = arrow::list(ElementTypeOf(*args[0])->field(part)->type());
  return Overload{.type = type, .kernel = [=](Args in, int64_t) {
                    ArrayPtr lists = types::WithType(in[0].values(), type);
                    ArrayPtr& entries = lists->child_data[0];
                    entries = entries->child_data[part]->Slice(entries->offset, entries->length);
                    return lists;
                  }};
}

Result<Overload> ResolveMapKeys(const BoundExprs& args) { return PartOfMaps(args, 0); }
Result<Overload> ResolveMapValues(const BoundExprs& args) { return PartOfMaps(args, 1); }

Result<Overload> ResolveMapContains(const BoundExprs& args) {
  if (!IsMapArg(*args[0])) return Overload();
  ARROW_ASSIGN_OR_RAISE(BoundExprPtr keys, MakeCall("map_keys", {args[0]}));
  return SameAs(MakeCall("list_contains", {std::move(keys), args[1]}));
}

Result<Overload> ResolveMapValue(const BoundExprs& args) {
  if (!IsMapArg(*args[0])) return Overload();
  const arrow::DataType& entry = *ElementTypeOf(*args[0]);
  const TypePtr key = WithoutDictionary(entry.field(0)->type());
  const bool reads_text = ConstantText(*args[1]).has_value();
  if (!reads_text) ARROW_RETURN_NOT_OK(CheckComparable(*key, *args[1]->type));
  const auto kernel = [](Args in, int64_t rows) {
    const Lists maps(in[0]);
    const arrow::ArrayData& entries = *maps.elements();
    const RowOrder order(*entries.child_data[0], *in[1].values(), NanRule::kHighest);
    return TakeFound(entries.child_data[1], in, rows, [&](int64_t row) -> int64_t {
      const auto [begin, end] = maps[row];
      for (int64_t i = entries.offset + begin; i < entries.offset + end; ++i) {
        if (order(i, row & RowMaskOf(in[1])) == Order::kEqual) return i;
      }
      return -1;
    });
  };
  return Overload{.type = WithoutDictionary(entry.field(1)->type()),
                  .casts = {nullptr, reads_text ? key : nullptr},
                  .kernel = kernel};
}

// Also the dot after a map or JSON.
Result<Overload> ResolveStructExtract(const BoundExprs& args) {
  if (IsMapArg(*args[0])) return SameAs(MakeCall("map_extract_value", args));
  if (types::IsJsonType(*args[0]->type)) return SameAs(MakeCall("json_extract", args));
  const auto name = ConstantText(*args[1]);
  if (args[0]->type->id() != arrow::Type::STRUCT || !name) return Overload();
  ColumnPath path;
  ARROW_RETURN_NOT_OK(DescendByName(arrow::Schema(args[0]->type->fields()), *name, path));
  return Overload{.type = WithoutDictionary(path.type),
                  .kernel = [index = path.indices[0]](Args in, int64_t) {
                    return types::StructField(in[0].values(), index);
                  }};
}

Result<Overload> ResolveSubscript(const BoundExprs& args) {
  const bool by_position =
      IsListArg(*args[0]) || (IsText(*args[0]) && !types::IsJsonType(*args[0]->type));
  if (by_position) return SameAs(MakeCall("list_extract", args));
  const bool by_name = IsText(*args[0]) || args[0]->type->num_fields() > 0;
  return by_name ? SameAs(MakeCall("struct_extract", args)) : Overload();
}

}  // namespace

std::span<const Function> NestedFunctions() {
  static constexpr Function kFunctions[] = {
      {"subscript []", 2, 2, ResolveSubscript},
      {"list_extract list_element array_extract", 2, 2, ResolveListExtract},
      {"list_slice array_slice", 3, 3, ResolveListSlice},
      {"array_length", 1, 1, ResolveListLength},
      {"list_value list_pack", 0, Function::kAny, ResolveListValue},
      {"list_concat list_cat array_concat array_cat", 1, Function::kAny, ResolveListConcat<false>},
      {"list_concat_op", 2, 2, ResolveListConcat<true>},
      {"map_extract_value", 2, 2, ResolveMapValue},
      {"map_contains", 2, 2, ResolveMapContains},
      {"map_keys", 1, 1, ResolveMapKeys},
      {"map_values", 1, 1, ResolveMapValues},
      {"cardinality", 1, 1, ResolveCardinality},
      {"struct_extract", 2, 2, ResolveStructExtract},
  };
  return kFunctions;
}

}  // namespace skipstone::expr
