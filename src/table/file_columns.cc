#include "table/file_columns.h"

#include <arrow/type.h>

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "format/variant.h"

namespace skipstone::table {
namespace {

std::string FindExtraBelow(const Column& column, const format::FileField& stored);

// `named` is false inside a list or map, whose parts match by position.
std::string FindExtra(const std::vector<Column>& table, const std::vector<format::FileField>& file,
                      bool named) {
  const auto name_of = [](const Column& column) -> const std::string& {
    return column.field->name();
  };
  for (size_t i = 0; i < file.size(); ++i) {
    const std::string& name = file[i].field->name();
    const Column* match = i < table.size() ? &table[i] : nullptr;
    if (named && (match == nullptr || name_of(*match) != name)) {
      const auto found = std::ranges::find(table, name, name_of);
      if (found == table.end()) return name.empty() ? "(unnamed)" : name;
      match = &*found;
    }
    if (match == nullptr) continue;
    const std::string inner = FindExtraBelow(*match, file[i]);
    if (!inner.empty()) return Concat(name, ".", inner);
  }
  return "";
}

std::string FindExtraBelow(const Column& column, const format::FileField& stored) {
  if (stored.is_leaf() || column.children.empty()) return "";
  // How a file shreds a variant is no part of the table's schema.
  if (format::IsShreddedVariant(*stored.field->type()) && format::IsVariant(*column.field->type()))
    return "";
  const arrow::Type::type type = types::WithoutExtension(stored.field->type())->id();
  const format::FileField& parts = type == arrow::Type::MAP ? stored.children[0] : stored;
  return FindExtra(column.children, parts.children, type == arrow::Type::STRUCT);
}

}  // namespace

std::string FindExtraColumn(const TableSchema& table, const format::FileSchema& file) {
  return FindExtra(table.columns(), file.fields(), /*named=*/true);
}

std::string FindExtraField(const TableSchema& table, std::span<const int> path,
                           const format::FileSchema& file) {
  const Column* column = &table.columns()[path[0]];
  if (column->children.empty()) return "";
  std::string name = column->field->name();
  const int index = file.FindName(name);
  if (index < 0) return "";
  const format::FileField* stored = &file.fields()[index];
  for (const int step : path.subspan(1)) {
    column = &column->children[step];
    const auto found = std::ranges::find_if(stored->children, [&](const format::FileField& child) {
      return child.field->name() == column->field->name();
    });
    if (found == stored->children.end()) return "";
    stored = &*found;
    name += "." + column->field->name();
  }
  const std::string inner = FindExtraBelow(*column, *stored);
  return inner.empty() ? inner : Concat(name, ".", inner);
}

std::string FindOtherCase(const TableSchema& table, std::span<const int> path,
                          const format::FileSchema& file) {
  if (path.size() == 1 && file.FindName(table.columns()[path[0]].field->name()) >= 0) return "";
  const auto name_of = [](const auto& each) -> const std::string& { return each.field->name(); };
  const std::vector<Column>* ours = &table.columns();
  const std::vector<format::FileField>* stored = &file.fields();
  std::string above;
  for (const int step : path) {
    const Column& column = (*ours)[step];
    const auto found = std::ranges::find(*stored, name_of(column), name_of);
    if (found == stored->end()) {
      const auto other = std::ranges::find_if(*stored, [&](const format::FileField& each) {
        return SameIgnoringCase(name_of(each), name_of(column)) &&
               std::ranges::find(*ours, name_of(each), name_of) == ours->end();
      });
      return other == stored->end() ? "" : above + name_of(*other);
    }
    above += name_of(column) + ".";
    ours = &column.children;
    stored = &found->children;
  }
  return "";
}

bool HoldsNoValues(const format::FileReader& file, std::string_view name) {
  if (file.num_rows() == 0) return true;
  const format::FileSchema& schema = *file.schema();
  const int index = schema.FindName(name);
  if (index < 0 || !schema.fields()[index].is_leaf()) return false;
  const auto groups =
      file.GroupEvidence(schema.fields()[index], 0, static_cast<int>(file.groups().size()));
  return groups.ok() && std::ranges::all_of(groups->facts, [](uint8_t facts) {
           return (facts & prune::Evidence::kAllNull) == prune::Evidence::kAllNull;
         });
}

}  // namespace skipstone::table
