#include "plan/aggregation.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>

#include "expr/bind.h"
#include "expr/sql/parser.h"
#include "expr/tokens.h"
#include "ops/encoding.h"
#include "types/array_writer.h"

namespace skipstone::plan {
namespace {

using expr::BoundExprPtr;

constexpr auto kMicros = arrow::TimeUnit::MICRO;

std::optional<ops::AggregateKind> AggregateKindOf(const Expr& call) {
  using enum ops::AggregateKind;
  constexpr std::array<std::pair<std::string_view, ops::AggregateKind>, 7> kKinds = {
      {{"count_star", kCountRows},
       {"count", kCount},
       {"sum", kSum},
       {"avg", kAverage},
       {"mean", kAverage},
       {"min", kMinimum},
       {"max", kMaximum}}};
  for (const auto& [name, kind] : kKinds) {
    if (call.is_call(name)) return kind;
  }
  return std::nullopt;
}

Result<ArrayPtr> LengthsOfIntervals(std::span<const expr::Vector> args, int64_t rows) {
  ARROW_ASSIGN_OR_RAISE(auto out, types::FixedWriter::Make(arrow::duration(kMicros), rows));
  const types::CellReader cells(*args[0].values());
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t at = args[0].Position(row);
    const types::Int128 micros = ops::NanosOfInterval(args[0].type()->id(), cells.Bytes(at)) / 1000;
    out.SetKey(row, micros);
    if (cells.IsNull(at)) {
      out.SetNull(row);
    } else if (micros != static_cast<int64_t>(micros)) {
      return Error(ErrorKind::kFilter, "overflow: an interval is too long for avg");
    }
  }
  return out.Finish();
}

// A time as avg takes it: in microseconds, as in DuckDB. Null for a value of another type.
Result<BoundExprPtr> TimeInMicros(const BoundExprPtr& value) {
  using enum types::ValueKind;
  if (arrow::is_interval(value->type->id())) {
    return expr::MakeCall(
        "avg", {value},
        {.type = arrow::duration(kMicros), .kernel = LengthsOfIntervals, .can_fail = true});
  }
  switch (types::ValueTypeOf(*value->type).kind) {
    case kDate:
    case kTimestamp:
      return expr::MakeCast(value, arrow::timestamp(kMicros));
    case kTimestampTz:
      return expr::MakeCast(value, arrow::timestamp(kMicros, "UTC"));
    case kTime:
      return expr::MakeCast(value, arrow::time64(kMicros));
    case kDuration:
      return expr::MakeCast(value, arrow::duration(kMicros));
    default:
      return nullptr;
  }
}

bool HasAggregate(const Expr& value) {
  return AggregateKindOf(value) || std::ranges::any_of(value.args(), HasAggregate);
}

// `value`, in which each call that is one of `earlier` is read as a column, from `first` on.
BoundExprPtr Reusing(const BoundExprPtr& value, std::span<const BoundExprPtr> earlier, int first) {
  if (!value->is_call()) return value;
  for (int i = 0; i < std::ssize(earlier); ++i) {
    if (expr::AreSame(*value, *earlier[i])) return expr::MakeColumn(first + i, value->type);
  }
  auto copy = std::make_shared<expr::BoundExpr>(*value);
  for (BoundExprPtr& arg : copy->args) arg = Reusing(arg, earlier, first);
  return copy;
}

class AggregationBinder {
 public:
  explicit AggregationBinder(const Query& scan)
      : scan_(scan),
        params_(scan.options.where.params),
        rows_(
            scan.table->name_schema(), params_,
            [this](const Expr& value) { return ResolveComputed(value); },
            [this](const expr::ColumnPath& column) { return IsStoredVariant(column); }),
        groups_(scan.table->name_schema(), params_,
                [this](const Expr& value) { return Resolve(value); }) {
    expr::FixNow(params_);
  }

  Status AddKey(const ComputedColumn& key) {
    BoundExprPtr value;
    if (!key.sql.empty()) {
      ARROW_ASSIGN_OR_RAISE(const Expr parsed, expr::ParseSql(key.sql, "group key"));
      ARROW_ASSIGN_OR_RAISE(value, BindOverRows(parsed));
    } else if (scan_.ExprOf(key.name)) {
      ARROW_ASSIGN_OR_RAISE(value, BindOverRows(Expr::Column({key.name})));
    } else {
      ARROW_ASSIGN_OR_RAISE(const auto path,
                            expr::FindColumn(scan_.table->name_schema(), key.name));
      value = rows_.Use(path);
    }
    ARROW_RETURN_NOT_OK(ops::CheckHoldable(*value->type));
    out_.values.push_back(value);
    return AddResult(key.name, expr::MakeColumn(out_.grouping.num_keys++, value->type));
  }

  // REQUIRES: all the keys have been added.
  Status AddAggregate(const ComputedColumn& aggregate) {
    ARROW_ASSIGN_OR_RAISE(const Expr parsed, expr::ParseSql(aggregate.sql, "aggregate"));
    ARROW_ASSIGN_OR_RAISE(BoundExprPtr result, groups_.Bind(parsed));
    return AddResult(aggregate.name, std::move(result));
  }

  Result<Aggregation> Finish() && {
    ARROW_ASSIGN_OR_RAISE(out_.query, InputQuery());
    for (const BoundExprPtr& value : out_.values) out_.grouping.types.push_back(value->type);
    for (size_t i = out_.values.size(); i-- > 0;) {
      out_.values[i] = Reusing(out_.values[i], std::span(out_.values).first(i), out_.num_inputs());
    }
    out_.schema = arrow::schema(std::move(fields_));
    return std::move(out_);
  }

 private:
  Status AddResult(const std::string& name, BoundExprPtr value) {
    if (!names_.insert(name).second) {
      return Error(ErrorKind::kArgument, "the result would have two columns named \"", name, "\"");
    }
    fields_.push_back(arrow::field(name, value->type));
    out_.results.push_back(std::move(value));
    return Status::OK();
  }

  Result<BoundExprPtr> BindOverRows(const Expr& value) {
    if (HasAggregate(value)) {
      return expr::ErrorAt(value, "an aggregate cannot be in a group key or another aggregate");
    }
    return rows_.Bind(value);
  }

  // A computed column's own expression names only the table's columns.
  Result<BoundExprPtr> ResolveComputed(const Expr& value) {
    if (value.kind() != Expr::Kind::kColumn || in_computed_) return nullptr;
    std::optional<Expr> computed = scan_.ExprOf(value.path()[0]);
    if (!computed) return nullptr;
    for (const std::string& field : std::span(value.path()).subspan(1)) {
      computed = Expr::Call("struct_extract", {*computed, Expr::Text(field)});
    }
    in_computed_ = true;
    Result<BoundExprPtr> bound = rows_.Bind(*computed);
    in_computed_ = false;
    return bound;
  }

  // A computed column of the same name hides it.
  bool IsStoredVariant(const expr::ColumnPath& column) const {
    const table::TableSchema& table = *scan_.table;
    return table.IsVariant(column.indices) &&
           (in_computed_ || !scan_.ExprOf(table.name_schema().field(column.indices[0])->name()));
  }

  // What a part of an aggregate's expression is among the grouper's columns, if anything.
  Result<BoundExprPtr> Resolve(const Expr& value) {
    if (const auto kind = AggregateKindOf(value)) return BindAggregate(*kind, value);
    if (value.is_call("distinct") || HasAggregate(value)) return nullptr;
    const bool is_column = value.kind() == Expr::Kind::kColumn;
    const int num_keys = out_.grouping.num_keys;
    Result<BoundExprPtr> bound = BindOverRows(value);
    for (int i = 0; i < num_keys && bound.ok() && !(*bound)->is_constant(); ++i) {
      if (expr::AreSame(**bound, *out_.values[i])) return out_.results[i];
    }
    if (!is_column) {
      // An unknown aggregate is reported as such, and not by its argument.
      const auto binds = [&](const Expr& arg) { return BindOverRows(arg).ok(); };
      const bool unknown = !bound.ok() && expr::FindFunction(value.name()) == nullptr &&
                           std::ranges::all_of(value.args(), binds);
      return unknown ? bound : BoundExprPtr();
    }
    for (int i = 0; i < num_keys; ++i) {
      if (value.path() == std::vector{fields_[i]->name()}) return out_.results[i];
    }
    if (!bound.ok() || (*bound)->is_constant()) return bound;
    return expr::ErrorAt(value,
                         Concat("\"", value.path().back(),
                                "\" must be in group_by, or inside count, sum, avg, min or max"));
  }

  Result<BoundExprPtr> BindAggregate(ops::AggregateKind kind, const Expr& call) {
    ops::Aggregate aggregate{kind};
    TypePtr argument_type;
    if (call.args().size() != (kind == ops::AggregateKind::kCountRows ? 0 : 1)) {
      return expr::ErrorAt(call, Concat(call.name(), " takes one argument"));
    }
    for (const Expr& written : call.args()) {
      aggregate.distinct = written.is_call("distinct");
      if (aggregate.distinct && written.args().size() != 1) {
        return expr::ErrorAt(written, "DISTINCT takes one argument");
      }
      ARROW_ASSIGN_OR_RAISE(BoundExprPtr argument,
                            BindOverRows(aggregate.distinct ? written.args()[0] : written));
      if (kind == ops::AggregateKind::kCount && !aggregate.distinct && argument->is_constant() &&
          argument->type->id() != arrow::Type::NA && !argument->value->IsNull(0)) {
        aggregate.kind = ops::AggregateKind::kCountRows;
        break;
      }
      if (kind == ops::AggregateKind::kAverage) {
        ARROW_ASSIGN_OR_RAISE(const BoundExprPtr time, TimeInMicros(argument));
        if (time)
          std::tie(aggregate.kind, argument) = std::pair(ops::AggregateKind::kAverageTime, time);
      }
      aggregate.column = PlaceIn(out_.values, argument, [&](const BoundExprPtr& value) {
        return expr::AreSame(*value, *argument);
      });
      argument_type = argument->type;
    }
    const Result<TypePtr> type = ops::ResultTypeOf(aggregate.kind, argument_type);
    if (!type.ok()) return expr::ErrorAt(call, type.status().message());
    const int place = PlaceIn(out_.grouping.aggregates, aggregate,
                              [&](const ops::Aggregate& other) { return other == aggregate; });
    return expr::MakeColumn(out_.grouping.num_keys + place, *type);
  }

  // Adds `item` unless the list has its like.
  template <typename T, typename IsLike>
  static int PlaceIn(std::vector<T>& list, const T& item, const IsLike& is_like) {
    const auto place = std::ranges::find_if(list, is_like) - list.begin();
    if (place == std::ssize(list)) list.push_back(item);
    return static_cast<int>(place);
  }

  // Order matters only in that it decides which rows a limit keeps.
  Result<std::shared_ptr<const Query>> InputQuery() const {
    auto query = std::make_shared<Query>(*scan_.WithOutput(rows_.columns()));
    ARROW_RETURN_NOT_OK(query->CheckReadable());
    query->gives_codes = !scan_.options.limit;
    if (scan_.options.limit) {
      query->options = scan_.options;
      if (!query->output.empty()) query->order = scan_.order;
    }
    return query;
  }

  const Query& scan_;
  expr::Params params_;
  bool in_computed_ = false;
  expr::Binder rows_;
  expr::Binder groups_;
  Aggregation out_;
  arrow::FieldVector fields_;
  std::set<std::string> names_;
};

}  // namespace

Result<Aggregation> Aggregation::Make(const Query& scan, const AggregateOptions& options) {
  if (options.aggregates.empty() && options.group_by.empty()) {
    return Error(ErrorKind::kArgument, "give an aggregate, such as count(*), or a group key");
  }
  AggregationBinder binder(scan);
  for (const ComputedColumn& key : options.group_by) ARROW_RETURN_NOT_OK(binder.AddKey(key));
  for (const ComputedColumn& aggregate : options.aggregates) {
    ARROW_RETURN_NOT_OK(binder.AddAggregate(aggregate));
  }
  ARROW_ASSIGN_OR_RAISE(Aggregation aggregation, std::move(binder).Finish());
  aggregation.sorted = options.sorted;
  return aggregation;
}

}  // namespace skipstone::plan
