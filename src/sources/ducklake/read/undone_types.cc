#include "sources/ducklake/read/undone_types.h"

#include <arrow/type.h>

#include <algorithm>
#include <span>
#include <utility>

#include "types/cast.h"
#include "types/widen.h"

namespace skipstone::ducklake {
namespace {

bool HasRoomFor(const arrow::DataType& type, const arrow::DataType& values) {
  return types::CanWiden(values, type) ||
         (values.id() == arrow::Type::DATE32 && type.id() == arrow::Type::TIMESTAMP);
}

// Null if none is exact.
TypePtr TypeForBoth(const TypePtr& one, const TypePtr& other) {
  const auto joined = types::JoinFields({arrow::field("", one)}, {arrow::field("", other)});
  if (!joined.ok()) return nullptr;
  const TypePtr& type = (*joined)[0]->type();
  return HasRoomFor(*type, *one) && HasRoomFor(*type, *other) ? type : nullptr;
}

class Retyper {
 public:
  // Unless it `joins` a field's two types, it takes the earlier one.
  Retyper(const ColumnHistory& history, bool joins) : history_(history), joins_(joins) {}

  Result<OtherColumns> Run(int64_t snapshot, std::span<const int64_t> earlier) {
    ARROW_ASSIGN_OR_RAISE(std::vector<table::Column> columns, history_.ReadableAt(snapshot));
    if (!AnyCameBack(columns)) return std::nullopt;
    for (const int64_t each : earlier) {
      ARROW_ASSIGN_OR_RAISE(const auto then, history_.ReadableAt(each));
      ARROW_RETURN_NOT_OK(MakeRoom(columns, then));
    }
    return changes_ > 0 ? OtherColumns(std::move(columns)) : std::nullopt;
  }

 private:
  bool AnyCameBack(const std::vector<table::Column>& columns) const {
    return std::ranges::any_of(columns, [&](const table::Column& column) {
      return history_.TypeCameBack(column.field_id) || AnyCameBack(column.children);
    });
  }

  Status MakeRoom(std::vector<table::Column>& columns, const std::vector<table::Column>& then) {
    for (table::Column& column : columns) {
      const auto old = std::ranges::find(then, column.field_id, &table::Column::field_id);
      if (old == then.end() || !column.refusal.empty() || !old->refusal.empty()) continue;
      const TypePtr type = column.field->type();
      if (column.children.empty()) {
        ARROW_RETURN_NOT_OK(MakeRoomInLeaf(column, old->field->type()));
        continue;
      }
      const int before = changes_;
      ARROW_RETURN_NOT_OK(MakeRoom(column.children, old->children));
      if (changes_ > before)
        ARROW_RETURN_NOT_OK(Retype(column, WithChildren(*type, column.children)));
    }
    return Status::OK();
  }

  Status MakeRoomInLeaf(table::Column& column, const TypePtr& old) {
    const TypePtr type = column.field->type();
    if (HasRoomFor(*type, *old) || !history_.TypeCameBack(column.field_id)) return Status::OK();
    ++changes_;
    if (const TypePtr wanted = joins_ ? TypeForBoth(type, old) : old) return Retype(column, wanted);
    column.refusal = Concat("the column ", column.field->name(), " has been both ", *type, " and ",
                            *old, " in these snapshots, and no type holds both; leave the column ",
                            "out, or start the changes after the restore");
    return Status::OK();
  }

  static Status Retype(table::Column& column, const TypePtr& type) {
    column.field = column.field->WithType(type);
    if (!column.initial_default) return Status::OK();
    return types::Cast(*column.initial_default, type, types::CastPolicy::kPromote)
        .Value(&column.initial_default);
  }

  const ColumnHistory& history_;
  bool joins_;
  int changes_ = 0;
};

}  // namespace

Result<OtherColumns> ColumnsForRange(const ColumnHistory& history, Interval snapshots) {
  std::vector<int64_t> earlier;  // The last snapshot of each earlier set of columns.
  const int64_t first = std::max(snapshots.first, history.AddedAt());
  for (const int64_t altered : history.Changes()) {
    if (altered > first && altered <= snapshots.last) earlier.push_back(altered - 1);
  }
  if (earlier.empty()) return std::nullopt;
  return Retyper(history, /*joins=*/true).Run(snapshots.last, earlier);
}

Result<OtherColumns> ColumnsForRowsOf(const ColumnHistory& history, int64_t snapshot,
                                      int64_t written) {
  return Retyper(history, /*joins=*/false).Run(snapshot, {&written, 1});
}

}  // namespace skipstone::ducklake
