// WITH and RETURN. An item is computed as late as it can be: only keys are computed before the rows
// are grouped, sorted or limited.
#include <algorithm>
#include <optional>
#include <utility>

#include "base/text.h"
#include "graph/bind/binder.h"
#include "graph/values/arrays.h"

namespace skipstone::graph {

class ScopeBinder::Projection {
 public:
  Projection(ScopeBinder& binder, const Clause& clause)
      : binder_(binder), values_(binder.values_), query_(binder.query_), clause_(clause) {}

  Status Bind() {
    ARROW_RETURN_NOT_OK(ListItems());
    const bool groups = std::ranges::any_of(written_, HasAggregate, &NamedItem::value);
    const bool returns = clause_.kind == Clause::Kind::kReturn;
    // A subquery drops the repeats of what it returns itself.
    const bool distinct = clause_.distinct && !(returns && binder_.subquery_ != nullptr);
    const bool ends = distinct || !clause_.order.empty() || clause_.skip || clause_.limit;
    if (binder_.subquery_ != nullptr && (groups || ends)) {
      return Refuse(
          "an aggregate, WITH DISTINCT, ORDER BY, SKIP or LIMIT inside a subquery is not "
          "supported");
    }
    ARROW_RETURN_NOT_OK(BindPlainItems());
    ARROW_RETURN_NOT_OK(BindCounts());
    // A subquery's WITH keeps the view of the clause around the subquery.
    if (binder_.subquery_ == nullptr) binder_.projected_ = Projected{binder_.scope_};
    if (groups) {
      ARROW_RETURN_NOT_OK(Group());
    } else if (distinct) {
      ARROW_RETURN_NOT_OK(KeepDistinct());
    } else {
      Publish(items_);
      ARROW_RETURN_NOT_OK(BindOrder());
    }
    if (ends || (returns && binder_.subquery_ == nullptr)) Collect();
    if (!returns) ARROW_RETURN_NOT_OK(PassOn());
    if (binder_.subquery_ == nullptr) {
      binder_.projected_.reset();
      binder_.returned_names_.clear();
      for (const NamedItem& item : written_) binder_.returned_names_.push_back(item.name);
    }
    if (returns) binder_.returned_ = std::move(items_);
    return Status::OK();
  }

 private:
  Status ListItems() {
    if (clause_.star) {
      if (binder_.scope_.empty() && clause_.kind == Clause::Kind::kReturn) {
        return Refuse("RETURN * needs a variable to return");
      }
      for (const auto& [name, value] : binder_.scope_) {
        written_.push_back({Expr::Column({name}).At(nullptr, clause_.position), name});
      }
    }
    for (const NamedItem& item : clause_.items) {
      if (std::ranges::count(written_, item.name, &NamedItem::name) > 0) {
        return binder_.Fail(item.value.position(),
                            "two columns are called " + QuoteExcerpt(item.name, '"'));
      }
      written_.push_back(item);
    }
    return Status::OK();
  }

  // Leaves those with aggregates unset.
  Status BindPlainItems() {
    for (const auto& [syntax, name] : written_) {
      Value& item = items_.emplace_back();
      if (HasAggregate(syntax)) continue;
      if (syntax.is_call("subquery") && binder_.SubqueryOf(syntax).is_bare_pattern &&
          binder_.SubqueryOf(syntax).kind == SubqueryKind::kExists) {
        return binder_.Fail(syntax.position(), "a pattern is not a value; write EXISTS { ... }");
      }
      ARROW_ASSIGN_OR_RAISE(item, binder_.BindValue(syntax));
      if (query_.IsRandom(item)) item = binder_.Store(item, name);
    }
    return Status::OK();
  }

  Status BindCounts() {
    for (const bool skips : {true, false}) {
      const std::optional<Expr>& syntax = skips ? clause_.skip : clause_.limit;
      if (!syntax) continue;
      ARROW_ASSIGN_OR_RAISE(const Value given, binder_.BindValue(*syntax));
      const Result<Value> count = values_.AsInteger(given);
      if (!count.ok() || !count->is_constant() || count->expr->value->IsNull(0) ||
          count->expr->value->GetValues<int64_t>(1)[0] < 0) {
        return binder_.Fail(
            syntax->position(),
            Concat(skips ? "SKIP" : "LIMIT", " takes a constant whole number, at least 0"));
      }
      (skips ? ending_.skip : ending_.limit.emplace()) =
          count->expr->value->GetValues<int64_t>(1)[0];
    }
    return Status::OK();
  }

  // From now on each item's name, and its text, mean these values.
  void Publish(const Values& items, bool with_names = true) {
    if (binder_.subquery_ == nullptr) binder_.projected_->items.clear();
    for (size_t i = 0; i < items.size(); ++i) {
      if (!items[i].expr) continue;
      if (with_names) binder_.scope_[written_[i].name] = items[i];
      if (binder_.subquery_ == nullptr) {
        binder_.projected_->items.emplace_back(&written_[i].value, items[i]);
      }
    }
  }

  bool IsStored(const Value& value) const {
    return value.variable() >= 0 &&
           query_.variables[value.variable()].kind == Variable::Kind::kStored;
  }

  // The place of the value among the columns of `ending`.
  int Hold(const Value& value, Ending& ending) {
    const auto known = std::ranges::find_if(ending.columns, [&](const Assignment& column) {
      return expr::AreSame(*column.value.expr, *value.expr) && column.value.type == value.type;
    });
    const auto place = static_cast<int>(known - ending.columns.begin());
    if (known == ending.columns.end()) {
      ending.columns.push_back(
          {IsStored(value) ? value.variable() : values_.AddStored(value.type), value});
    }
    return place;
  }

  // Makes the keys the first columns of `ending`, and gives the items as they are after it. An item
  // that depends only on elements among the keys need not be a key, and so is fetched after LIMIT.
  Result<Values> HoldKeys(Ending& ending) {
    Projected& projected = *binder_.projected_;
    projected.first_new = static_cast<int>(query_.variables.size());
    std::vector<int> pinned;
    for (const Value& item : items_) {
      const Value identity = item.expr ? values_.AsIdentity(item) : item;
      if (!identity.type.is_element() || !IsStored(identity)) continue;
      Hold(identity, ending);
      AddAll({identity.variable()}, pinned);
    }
    Values after = items_;
    for (size_t i = 0; i < after.size(); ++i) {
      Value& item = after[i];
      if (!item.expr || (!pinned.empty() && std::ranges::includes(pinned, query_.Needs(item)))) {
        continue;
      }
      ARROW_RETURN_NOT_OK(
          binder_.Placed(written_[i].value.position(), ValueBuilder::CheckComparable(item.type)));
      const int place = Hold(item, ending);
      if (!IsStored(item)) item = values_.Read(ending.columns[place].variable);
    }
    for (const Assignment& key : ending.columns) AddAll({key.variable}, projected.survivors);
    return after;
  }

  Status Group() {
    Ending grouping;
    ARROW_ASSIGN_OR_RAISE(items_, HoldKeys(grouping));
    grouping.num_keys = static_cast<int>(grouping.columns.size());
    Publish(items_, /*with_names=*/false);
    binder_.grouping_ = &grouping;
    binder_.projected_->is_beside_aggregate = true;
    for (size_t i = 0; i < items_.size(); ++i) {
      if (items_[i].expr) continue;
      ARROW_ASSIGN_OR_RAISE(items_[i], binder_.BindValue(written_[i].value));
    }
    Publish(items_);
    binder_.projected_->has_all_aggregates = true;
    ARROW_RETURN_NOT_OK(BindOrder());
    binder_.projected_->is_beside_aggregate = false;
    binder_.grouping_ = nullptr;
    // Groups differ in the keys, which are all among the items, so DISTINCT has nothing to do.
    binder_.EndStage(std::move(grouping));
    return Status::OK();
  }

  // The rows are sorted as they are made distinct, so the sort keys see them as they were before.
  Status KeepDistinct() {
    ARROW_ASSIGN_OR_RAISE(Values after, HoldKeys(ending_));
    for (int i = 0; i < std::ssize(ending_.columns); ++i) ending_.distinct_on.push_back(i);
    if (after.empty())
      ending_.limit = std::min<int64_t>(ending_.limit.value_or(1), ending_.skip == 0);
    Publish(after);
    for (const SortItem& item : clause_.order) {
      ARROW_RETURN_NOT_OK(binder_.BindValue(item.value).status());
    }
    const int first_new = std::exchange(binder_.projected_->first_new, 0);
    Publish(items_);
    ARROW_RETURN_NOT_OK(BindOrder());
    binder_.projected_->first_new = first_new;
    items_ = std::move(after);
    return Status::OK();
  }

  Status BindOrder() {
    for (const auto& [syntax, descending] : clause_.order) {
      binder_.projected_->is_beside_aggregate = HasAggregate(syntax);
      ARROW_ASSIGN_OR_RAISE(const Value key, binder_.BindValue(syntax));
      ARROW_RETURN_NOT_OK(binder_.Placed(syntax.position(), CheckSortable(key.type)));
      ending_.order.push_back({Hold(key, ending_), descending, descending});
    }
    return Status::OK();
  }

  static Status CheckSortable(const CypherType& type) {
    if (type.Contains([](const CypherType& part) { return part.is_map(); })) {
      return Refuse("sorting by a map is not supported");
    }
    return ValueBuilder::CheckComparable(type);
  }

  void Collect() {
    for (Value& item : items_) {
      for (const auto& [variable, value] : ending_.columns) {
        if (!IsStored(item) && !item.is_constant() && expr::AreSame(*value.expr, *item.expr)) {
          item = {values_.Read(variable).expr, item.type};
        }
      }
    }
    binder_.EndStage(std::move(ending_));
  }

  Status PassOn() {
    for (size_t i = 0; i < items_.size(); ++i) {
      const int variable = items_[i].variable();
      const bool is_cheap =
          items_[i].is_constant() || IsStored(items_[i]) ||
          (variable >= 0 && query_.variables[variable].kind == Variable::Kind::kProperty);
      if (!is_cheap) items_[i] = binder_.Store(items_[i], written_[i].name);
    }
    Publish(items_);
    if (clause_.where) {
      ARROW_ASSIGN_OR_RAISE(const Value condition, binder_.BindCondition(*clause_.where));
      binder_.actions_.push_back({.kind = Action::Kind::kFilter, .assignments = {{-1, condition}}});
    }
    binder_.scope_ = binder_.imported_;
    for (size_t i = 0; i < items_.size(); ++i) binder_.scope_[written_[i].name] = items_[i];
    return Status::OK();
  }

  ScopeBinder& binder_;
  ValueBuilder& values_;
  BoundQuery& query_;
  const Clause& clause_;
  std::vector<NamedItem> written_;
  Values items_;
  Ending ending_;  // That sorts and limits.
};

Status ScopeBinder::BindProjection(const Clause& clause) {
  return Projection(*this, clause).Bind();
}

}  // namespace skipstone::graph
