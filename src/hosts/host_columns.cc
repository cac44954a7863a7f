#include "hosts/host_columns.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <span>
#include <utility>

#include "expr/bind.h"
#include "expr/column_path.h"

namespace skipstone::hosts {
namespace {

// Null if there is none.
TypePtr TypeAt(const arrow::Schema& schema, std::span<const std::string> path) {
  auto field = schema.GetFieldByName(path[0]);
  for (const std::string& name : path.subspan(1)) {
    if (!field || field->type()->id() != arrow::Type::STRUCT) return nullptr;
    field = static_cast<const arrow::StructType&>(*field->type()).GetFieldByName(name);
  }
  if (!field) return nullptr;
  if (field->type()->id() != arrow::Type::DICTIONARY) return field->type();
  return static_cast<const arrow::DictionaryType&>(*field->type()).value_type();
}

}  // namespace

std::optional<arrow::TimeUnit::type> UnitOf(const arrow::DataType& type) {
  if (type.id() == arrow::Type::TIMESTAMP) {
    return static_cast<const arrow::TimestampType&>(type).unit();
  }
  if (type.id() == arrow::Type::DURATION) {
    return static_cast<const arrow::DurationType&>(type).unit();
  }
  if (arrow::is_time(type.id())) return static_cast<const arrow::TimeType&>(type).unit();
  return std::nullopt;
}

HostColumns::HostColumns(const arrow::Schema& table, const arrow::Schema& scanned,
                         const arrow::Schema& host)
    : scanned_(scanned), host_(host) {
  arrow::FieldVector fields = table.fields();
  for (const auto& field : scanned.fields()) {
    const bool is_meta =
        table.GetFieldIndex(field->name()) < 0 && field->name().find('.') == std::string::npos;
    if (is_meta) fields.push_back(field);
  }
  table_ = arrow::schema(std::move(fields));
}

std::optional<HostColumn> HostColumns::Find(const std::vector<std::string>& path) const {
  if (path.empty()) return std::nullopt;
  const TypePtr ours = TypeAt(scanned_, path);
  const TypePtr theirs = TypeAt(host_, path);
  const Result<expr::ColumnPath> first = expr::FindColumn(*table_, path[0]);
  if (!ours || !theirs || !first.ok()) return std::nullopt;
  std::vector<std::string> names;
  const arrow::FieldVector* fields = &table_->fields();
  for (const int index : first->indices) {
    names.push_back((*fields)[index]->name());
    fields = &(*fields)[index]->type()->fields();
  }
  names.insert(names.end(), path.begin() + 1, path.end());
  constexpr auto kNano = arrow::TimeUnit::NANO;
  const bool truncated = UnitOf(*ours) == kNano && UnitOf(*theirs).value_or(kNano) != kNano;
  return HostColumn{Expr::Column(std::move(names)), ours, truncated};
}

bool HostColumns::Binds(const Expr& condition) const {
  const expr::Params none;
  return expr::Binder(*table_, none).BindCondition(condition).ok();
}

}  // namespace skipstone::hosts
