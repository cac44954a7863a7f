#include "graph/values/kernels.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "graph/values/arrays.h"
#include "ops/key_table.h"

namespace skipstone::graph {
namespace {

using expr::Vector;

// An item's position, and about what its value takes.
constexpr int64_t kBytesPerItem = 16;

bool AnyIsNull(const KernelCall& call, int64_t row) {
  return std::ranges::any_of(call.args, [&](const Vector& arg) { return arg.IsNull(row); });
}

// compute(row) for each row in which no argument is null. It gives a std::optional.
template <typename T, typename Compute>
Result<Vector> ForEachRow(const KernelCall& call, const Compute& compute) {
  ARROW_ASSIGN_OR_RAISE(auto out, types::FixedWriter::Make(call.type, call.rows));
  for (int64_t row = 0; row < call.rows; ++row) {
    const std::optional<T> value = AnyIsNull(call, row) ? std::optional<T>() : compute(row);
    out.values<T>()[row] = value.value_or(0);
    if (!value) out.SetNull(row);
  }
  return Vector::Flat(out.Finish());
}

// Lists of items that are picked from one vector.
class PickedLists {
 public:
  explicit PickedLists(Operation& operation) : operation_(operation) {}

  // Adds the `count` items at first, first + step... to the next list.
  Status Add(int64_t first, int64_t count, int64_t step = 1) {
    const int64_t size = std::ssize(positions_) + count;
    if (std::cmp_greater(size, positions_.capacity())) {
      ARROW_RETURN_NOT_OK(CheckRoom(size, size * kBytesPerItem, operation_));
    }
    for (int64_t i = 0; i < count; ++i)
      positions_.push_back(static_cast<int32_t>(first + (i * step)));
    return Status::OK();
  }
  void Close(bool is_null) { lists_.Cut(std::ssize(positions_), is_null); }

  Result<Vector> Finish(const Vector& items) {
    ARROW_ASSIGN_OR_RAISE(const Vector picked, PickOrNull(items, std::move(positions_)));
    ARROW_ASSIGN_OR_RAISE(ArrayPtr flat, FlattenWithin(picked, operation_));
    return lists_.Finish(Vector::Flat(std::move(flat)));
  }

 private:
  Operation& operation_;
  std::vector<int32_t> positions_;
  ListCutter lists_;
};

// percentile(the positions of the row's items in their order, the items, the share) for each row.
template <typename T, typename Percentile>
Result<Vector> ForEachPercentile(const KernelCall& call, const Percentile& percentile) {
  const ListColumn lists(call.args[0]);
  ARROW_ASSIGN_OR_RAISE(const Vector items, lists.Items());
  bool in_range = true;
  Result<Vector> result = ForEachRow<T>(call, [&](int64_t row) -> std::optional<T> {
    const auto share = ValueAt<double>(call.args[1], row);
    in_range = in_range && share >= 0 && share <= 1;
    const int64_t first = lists[row].begin;
    std::vector<int64_t> order(lists[row].size());
    if (order.empty() || !in_range) return std::nullopt;
    const auto item = [&](int64_t position) { return ValueAt<double>(items, first + position); };
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](int64_t position) { return types::FloatKey(item(position)); });
    return percentile(order, item, share);
  });
  if (!in_range) return Error(ErrorKind::kQuery, "a percentile must lie between 0.0 and 1.0");
  return result;
}

}  // namespace

Result<Vector> MakeLists(const KernelCall& call) {
  PickedLists lists(call.operation);
  for (int64_t row = 0; row < call.rows; ++row) {
    ARROW_RETURN_NOT_OK(lists.Add(row, std::ssize(call.args), call.rows));
    lists.Close(false);
  }
  int64_t bytes = 0;
  for (const Vector& arg : call.args) bytes += BytesToFlatten(arg);
  ARROW_RETURN_NOT_OK(CheckRoom(0, bytes, call.operation));
  ARROW_ASSIGN_OR_RAISE(const Vector items, Join(call.args));
  return lists.Finish(items);
}

Result<Vector> JoinLists(const KernelCall& call) {
  const std::vector<ListColumn> parts(call.args.begin(), call.args.end());
  std::vector<Vector> items;
  for (const ListColumn& part : parts) {
    ARROW_ASSIGN_OR_RAISE(items.emplace_back(), part.Items());
  }
  PickedLists lists(call.operation);
  for (int64_t row = 0; row < call.rows; ++row) {
    const bool is_null = AnyIsNull(call, row);
    for (int64_t i = 0, base = 0; i < std::ssize(parts) && !is_null; base += items[i++].size()) {
      ARROW_RETURN_NOT_OK(lists.Add(base + parts[i][row].begin, parts[i][row].size()));
    }
    lists.Close(is_null);
  }
  ARROW_ASSIGN_OR_RAISE(const Vector all, Join(items));
  ARROW_RETURN_NOT_OK(CheckRoom(all.size(), 0, call.operation));
  return lists.Finish(all);
}

Result<Vector> MakeRanges(const KernelCall& call) {
  std::vector<int64_t> numbers;
  ListCutter lists;
  for (int64_t row = 0; row < call.rows; ++row) {
    const bool is_null = AnyIsNull(call, row);
    if (!is_null) {
      const types::Int128 first = ValueAt<int64_t>(call.args[0], row);
      const types::Int128 span = ValueAt<int64_t>(call.args[1], row) - first;
      const auto step = ValueAt<int64_t>(call.args[2], row);
      if (step == 0) return Error(ErrorKind::kQuery, "the step of range() cannot be 0");
      const bool is_empty = span != 0 && (span < 0) != (step < 0);
      const auto count = static_cast<int64_t>(
          is_empty ? 0 : std::min<types::Int128>((span / step) + 1, 1LL << 40));
      const int64_t size = std::ssize(numbers) + count;
      if (std::cmp_greater(size, numbers.capacity())) {
        ARROW_RETURN_NOT_OK(CheckRoom(size, size * kBytesPerItem, call.operation));
      }
      for (int64_t i = 0; i < count; ++i) {
        numbers.push_back(static_cast<int64_t>(first + (types::Int128{i} * step)));
      }
    }
    lists.Cut(std::ssize(numbers), is_null);
  }
  return lists.Finish(Vector::Flat(ArrayOf(arrow::int64(), std::move(numbers))));
}

Result<Vector> SizesOfLists(const KernelCall& call) {
  const ListColumn lists(call.args[0]);
  return ForEachRow<int64_t>(call, [&](int64_t row) { return std::optional(lists[row].size()); });
}

Result<Vector> ItemsOfLists(const KernelCall& call) {
  const ListColumn lists(call.args[0]);
  std::vector<int32_t> positions(call.rows, -1);
  for (int64_t row = 0; row < call.rows; ++row) {
    if (AnyIsNull(call, row)) continue;
    const auto [begin, end] = lists[row];
    const auto index = ValueAt<int64_t>(call.args[1], row);
    if (index >= end - begin || index < begin - end) continue;
    positions[row] = static_cast<int32_t>((index < 0 ? end : begin) + index);
  }
  ARROW_ASSIGN_OR_RAISE(const Vector items, lists.Items());
  return PickOrNull(items, std::move(positions));
}

Result<Vector> SliceLists(const KernelCall& call) {
  const ListColumn lists(call.args[0]);
  PickedLists slices(call.operation);
  for (int64_t row = 0; row < call.rows; ++row) {
    const bool is_null = AnyIsNull(call, row);
    if (!is_null) {
      const int64_t size = lists[row].size();
      const auto position = [&](const Vector& indices) {
        const auto index = std::clamp(ValueAt<int64_t>(indices, row), -size, size);
        return lists[row].begin + index + (index < 0 ? size : 0);
      };
      const int64_t begin = position(call.args[1]);
      const int64_t end = std::max(begin, position(call.args[2]));
      const auto step = ValueAt<int64_t>(call.args[3], row);
      const int64_t count = (end - begin + std::abs(step) - 1) / std::abs(step);
      ARROW_RETURN_NOT_OK(slices.Add(step < 0 ? end - 1 : begin, count, step));
    }
    slices.Close(is_null);
  }
  ARROW_ASSIGN_OR_RAISE(const Vector items, lists.Items());
  return slices.Finish(items);
}

Result<Vector> CountTruths(const KernelCall& call) {
  const ListColumn lists(call.args[0]);
  ARROW_ASSIGN_OR_RAISE(const Vector items, lists.Items());
  ops::CellBuffer buffer;
  const ops::Cells truths = buffer.Read(items);
  return ForEachRow<uint8_t>(call, [&](int64_t row) -> std::optional<uint8_t> {
    int64_t sure = 0;
    int64_t open = 0;
    for (auto [i, end] = lists[row]; i < end; ++i) {
      open += truths.IsNull(i);
      sure += !truths.IsNull(i) && truths.words[i] != 0;
    }
    const auto least = ValueAt<int64_t>(call.args[1], row);
    const auto most = ValueAt<int64_t>(call.args[2], row);
    if (sure > most || sure + open < least) return 0;
    return sure >= least && sure + open <= most ? std::optional<uint8_t>(1) : std::nullopt;
  });
}

// Rows that come one after the other often share their list, which is then hashed once.
Result<Vector> FindInLists(const KernelCall& call) {
  const ListColumn lists(call.args[1]);
  ARROW_ASSIGN_OR_RAISE(const Vector items, lists.Items());
  ops::CellBuffer sought_buffer;
  ops::CellBuffer item_buffer;
  const ops::Cells sought = sought_buffer.Read(call.args[0]);
  ARROW_ASSIGN_OR_RAISE(auto out, types::FixedWriter::Make(call.type, call.rows));
  std::vector<uint64_t> numbers;
  for (int64_t first = 0, last = 1; first < call.rows; first = last++) {
    const auto [begin, end] = lists[first];
    if (lists.IsNull(first)) out.SetNull(first);
    if (begin == end) continue;
    ARROW_RETURN_NOT_OK(call.operation.Poll());
    while (last < call.rows && lists[last].begin == begin && lists[last].end == end) ++last;
    const ops::Cells members = item_buffer.Read(items, begin, end - begin);
    ops::KeyTable table;
    table.InsertNew({&members, 1}, end - begin);
    const ops::Cells run = sought.From(first);
    numbers.resize(last - first);
    table.Find({&run, 1}, numbers);
    const bool has_null =
        members.nulls != nullptr && std::count(members.nulls, members.nulls + (end - begin), 1) > 0;
    for (int64_t row = first; row < last; ++row) {
      const bool found = numbers[row - first] != ops::KeyTable::kAbsent;
      out.values<bool>()[row] = found;
      if (sought.IsNull(row) || (has_null && !found)) out.SetNull(row);
    }
  }
  return Vector::Flat(out.Finish());
}

Result<Vector> PercentilePositions(const KernelCall& call) {
  return ForEachPercentile<int64_t>(call, [](const auto& order, const auto&, double share) {
    const double rank = std::ceil(share * static_cast<double>(order.size()));
    return order[static_cast<size_t>(std::max(rank, 1.0)) - 1];
  });
}

Result<Vector> InterpolatePercentiles(const KernelCall& call) {
  return ForEachPercentile<double>(call, [](const auto& order, const auto& item, double share) {
    const double rank = share * static_cast<double>(order.size() - 1);
    const double below = item(order[static_cast<size_t>(rank)]);
    const double above = item(order[static_cast<size_t>(std::ceil(rank))]);
    return below == above ? below : std::lerp(below, above, rank - std::floor(rank));
  });
}

Result<Vector> DeviationsOfLists(const KernelCall& call) {
  const ListColumn lists(call.args[0]);
  ARROW_ASSIGN_OR_RAISE(const Vector items, lists.Items());
  return ForEachRow<double>(call, [&](int64_t row) {
    double count = 0;
    double mean = 0;
    double squares = 0;
    for (auto [i, end] = lists[row]; i < end; ++i) {
      const double gap = ValueAt<double>(items, i) - mean;
      mean += gap / ++count;
      squares += gap * (ValueAt<double>(items, i) - mean);
    }
    const double freedom = count - static_cast<double>(ValueAt<int64_t>(call.args[1], row));
    return std::optional(count < 2 ? 0 : std::sqrt(squares / freedom));
  });
}

Result<Vector> MakeMaps(const KernelCall& call) {
  ArrayPtr maps = arrow::ArrayData::Make(call.type, call.rows, {nullptr}, 0);
  for (const Vector& values : call.args) {
    ARROW_ASSIGN_OR_RAISE(maps->child_data.emplace_back(), FlattenWithin(values, call.operation));
  }
  return Vector::Flat(std::move(maps));
}

Result<Vector> FieldsOfMaps(const KernelCall& call) {
  const Vector& maps = call.args[0];
  const arrow::ArrayData& array = *maps.values();
  std::vector<int32_t> positions(call.rows);
  for (int64_t row = 0; row < call.rows; ++row) {
    positions[row] =
        maps.IsNull(row) ? -1 : static_cast<int32_t>(array.offset + maps.Position(row));
  }
  ARROW_ASSIGN_OR_RAISE(const Vector values,
                        Vector::Of(array.child_data[ValueAt<int64_t>(call.args[1], 0)]));
  return PickOrNull(values, std::move(positions));
}

Result<Vector> TablesOfElements(const KernelCall& call) {
  return ForEachRow<int64_t>(call, [&](int64_t row) {
    return std::optional<int64_t>(TableOf(ValueAt<ElementId>(call.args[0], row)));
  });
}

Result<Vector> NumbersOfElements(const KernelCall& call) {
  std::vector<ElementId> ids = IdsOf(call.args[0]);
  for (ElementId& id : ids) id = id == kNoElement ? id : NumberOf(id);
  return VectorOfIds(std::move(ids));
}

}  // namespace skipstone::graph
