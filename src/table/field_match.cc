#include "table/field_match.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>

#include <arrow/datum.h>
#include <arrow/type.h>

#include <algorithm>
#include <span>
#include <utility>

#include "base/text.h"
#include "format/variant.h"
#include "format/variant_json.h"
#include "types/cast.h"
#include "types/fixed_lists.h"
#include "types/widen.h"

namespace skipstone::table {
namespace {

using Mapping = std::vector<MappedField>;

enum class Rule : uint8_t {
  kName,
  kMapping,
  kFieldId,
  kPosition,
  kStoredName,
  kIdOrStoredName,
  kIdOnly
};
enum class Shape : uint8_t { kLeaf, kStruct, kList, kMap };

Shape ShapeOf(const arrow::Field& field) {
  const TypePtr type = types::WithoutExtension(field.type());
  if (type->id() == arrow::Type::STRUCT) return Shape::kStruct;
  if (type->id() == arrow::Type::MAP) return Shape::kMap;
  return types::IsList(*type) ? Shape::kList : Shape::kLeaf;
}

Rule RuleFor(ColumnMatching matching, const DataFile& file, const format::FileSchema& schema) {
  if (matching == ColumnMatching::kName) return Rule::kName;
  if (matching == ColumnMatching::kStoredName) return Rule::kStoredName;
  if (matching == ColumnMatching::kFieldIdOrStoredName) return Rule::kIdOrStoredName;
  if (matching == ColumnMatching::kFieldIdOnly) return Rule::kIdOnly;
  if (file.mapping) return Rule::kMapping;
  return schema.has_field_ids() ? Rule::kFieldId : Rule::kPosition;
}

const MappedField* FindMapped(const Mapping* mapping, const Column& column) {
  if (mapping == nullptr) return nullptr;
  const auto found = std::ranges::find(*mapping, column.field_id, &MappedField::field_id);
  return found == mapping->end() ? nullptr : &*found;
}

// `value`, which is one of `column`, with the given fields in it. The same pointer if that changes
// nothing. A null struct stays null unless one of its fields is given a value.
Result<ArrayPtr> WithGivenFields(const Column& column, ArrayPtr value,
                                 std::span<const GivenField> given) {
  const auto own = std::ranges::find(given, column.field_id, &GivenField::field_id);
  if (own != given.end()) return own->value->data();
  if (ShapeOf(*column.field) != Shape::kStruct) return value;
  const bool is_null = value->IsNull(0);
  bool differs = false;
  arrow::ArrayDataVector fields;
  for (int i = 0; const Column& child : column.children) {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr usual,
                          is_null ? AbsentValue(child) : types::StructField(value, i));
    ARROW_ASSIGN_OR_RAISE(fields.emplace_back(), WithGivenFields(child, usual, given));
    differs |= fields[i] != usual && !(is_null && fields[i]->IsNull(0));
    ++i;
  }
  if (!differs) return value;
  return arrow::ArrayData::Make(column.field->type(), 1, {nullptr}, std::move(fields), 0);
}

class Matcher {
 public:
  Matcher(Rule rule, CastRule cast, const DataFile& file, const format::FileSchema& schema)
      : rule_(rule), cast_(cast), file_(file), schema_(schema) {}

  // Looks for `column`, the `position`-th of its siblings, among `candidates`.
  Result<FieldMatch> MatchAmong(const Column& column, int position,
                                const std::vector<format::FileField>& candidates,
                                const Mapping* mapping) const {
    const MappedField* const mapped = FindMapped(mapping, column);
    int index = -1;
    if (rule_ == Rule::kPosition) {
      index = position < std::ssize(candidates) ? position : -1;
    } else if (rule_ == Rule::kFieldId) {
      index = FindId(candidates, column.field_id);
    } else if (rule_ >= Rule::kStoredName) {
      ARROW_ASSIGN_OR_RAISE(index, FindByIdOrStoredName(column, position, candidates));
    } else if (rule_ == Rule::kName || mapped != nullptr) {
      index = FindName(candidates, mapped ? mapped->source_name : column.field->name(), position);
    }
    if (index >= 0) return Match(column, candidates[index], index, mapped);
    if (rule_ == Rule::kFieldId || mapped != nullptr) {
      ARROW_RETURN_NOT_OK(CheckNeverHeld(column, candidates));
    }
    if (file_.given_fields.empty()) return FieldMatch{.column = &column};
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr usual, AbsentValue(column));
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr given, WithGivenFields(column, usual, file_.given_fields));
    return FieldMatch{.column = &column, .given = given == usual ? nullptr : given};
  }

 private:
  // For a column that is not among `candidates`.
  Status CheckNeverHeld(const Column& column,
                        const std::vector<format::FileField>& candidates) const {
    ARROW_ASSIGN_OR_RAISE(const bool held, CatalogSaysHeld(column));
    // Ids only grow, so a column that has since taken another's name can be older than that one,
    // but then the file would have both.
    const int namesake =
        rule_ == Rule::kFieldId ? FindName(candidates, column.field->name(), 0) : -1;
    if (!held && (namesake < 0 || candidates[namesake].field_id < column.field_id))
      return Status::OK();
    return Corrupt("the catalog says that it holds the column \"", column.field->name(),
                   "\" with the field id ", column.field_id,
                   ", and its footer has none; it is corrupt");
  }

  Result<bool> CatalogSaysHeld(const Column& column) const {
    if (!file_.held_columns) return false;
    if (column.children.empty()) return file_.held_columns->Holds(file_, column.field_id);
    for (const Column& child : column.children) {
      ARROW_ASSIGN_OR_RAISE(const bool held, CatalogSaysHeld(child));
      if (held) return true;
    }
    return false;
  }

  int FindId(const std::vector<format::FileField>& candidates, int32_t id) const {
    if (&candidates == &schema_.fields()) return schema_.FindId(id);
    const auto found = std::ranges::find(candidates, id, &format::FileField::field_id);
    return found == candidates.end() ? -1 : static_cast<int>(found - candidates.begin());
  }

  Result<int> FindByIdOrStoredName(const Column& column, int usual,
                                   const std::vector<format::FileField>& candidates) const {
    const auto has_id = [](const format::FileField& field) { return field.field_id >= 0; };
    if (rule_ != Rule::kStoredName && std::ranges::any_of(candidates, has_id)) {
      return FindId(candidates, column.field_id);
    }
    if (rule_ == Rule::kIdOnly) {
      return Error(ErrorKind::kSchema, "it has no field ids, and the table, whose columns have ",
                   "changed, has no name mapping to find \"", column.field->name(), "\" by");
    }
    for (const std::string& name : column.stored_names) {
      if (const int index = FindName(candidates, name, usual); index >= 0) return index;
    }
    for (int index = 0; rule_ == Rule::kStoredName && index < std::ssize(candidates); ++index) {
      if (SameIgnoringCase(candidates[index].field->name(), column.stored_names[0])) return index;
    }
    return -1;
  }

  // The usual place goes first, which also tells apart two columns of one name.
  int FindName(const std::vector<format::FileField>& candidates, const std::string& name,
               int usual) const {
    const auto named = [&](const format::FileField& field) { return field.field->name() == name; };
    if (usual < std::ssize(candidates) && named(candidates[usual])) return usual;
    if (&candidates == &schema_.fields()) return schema_.FindName(name);
    const auto found = std::ranges::find_if(candidates, named);
    return found == candidates.end() ? -1 : static_cast<int>(found - candidates.begin());
  }

  Result<FieldMatch> Match(const Column& column, const format::FileField& stored, int index,
                           const MappedField* mapped) const {
    if (!column.refusal.empty()) return FieldMatch{.column = &column};
    FieldMatch match{.column = &column, .stored = &stored, .stored_index = index};
    const TypePtr& from = stored.field->type();
    const TypePtr& to = column.field->type();
    match.identical = stored.to_timestamps == nullptr && (from == to || from->Equals(*to));
    if (from->id() == arrow::Type::NA) return match;
    if (column.variant != Variant::kNo) {
      match.spells_json = format::IsVariant(*from);
      if (match.spells_json) return match;
      return Error(ErrorKind::kSchema, "column \"", column.field->name(), "\" is ", *from,
                   " here, and the table has a variant");
    }
    // Whether such a timestamp fits a unit depends on its value.
    if (stored.to_timestamps != nullptr && to->id() == arrow::Type::TIMESTAMP) return match;
    if (cast_ == CastRule::kLossless && !match.identical && format::DifferInShredding(*from, *to)) {
      match.unshreds = !format::IsShreddedVariant(*to);
      if (match.unshreds) return match;
      return Error(ErrorKind::kSchema, "the variant \"", column.field->name(),
                   "\" is shredded in another way here than in the table's schema; open the table "
                   "with union_by_name to get whole variants, or leave it out of columns");
    }

    const Shape shape = ShapeOf(*column.field);
    const bool must_widen =
        cast_ == CastRule::kLossless && shape == Shape::kLeaf && !match.identical;
    if (shape != ShapeOf(*stored.field) || (must_widen && !types::CanTryCast(*from, *to))) {
      return Error(ErrorKind::kSchema, "column \"", column.field->name(), "\" is ", *from,
                   " here, which the table's ", *to, " cannot hold without loss",
                   rule_ == Rule::kName ? "; open the table with union_by_name or a schema" : "");
    }

    const Mapping* const mapping = mapped != nullptr ? &mapped->children : nullptr;
    const auto& candidates = shape == Shape::kMap ? stored.children[0].children : stored.children;
    for (int i = 0; i < std::ssize(column.children); ++i) {
      const Column& child = column.children[i];
      ARROW_ASSIGN_OR_RAISE(FieldMatch found,
                            shape == Shape::kStruct
                                ? MatchAmong(child, i, candidates, mapping)
                                : Match(child, candidates.at(i), i, FindMapped(mapping, child)));
      match.identical &= found.identical && found.stored_index == i;
      match.children.push_back(std::move(found));
    }
    return match;
  }

  Rule rule_;
  CastRule cast_;
  const DataFile& file_;
  const format::FileSchema& schema_;
};

// Goes into structs only, since nothing else is read in part.
FieldMatch Mirror(const Column& column, const format::FileField& stored, int index) {
  FieldMatch match{.column = &column, .stored = &stored, .stored_index = index, .identical = true};
  if (ShapeOf(*column.field) != Shape::kStruct || column.children.size() != stored.children.size())
    return match;
  for (int i = 0; i < std::ssize(column.children); ++i) {
    match.children.push_back(Mirror(column.children[i], stored.children[i], i));
  }
  return match;
}

Result<ArrayPtr> ToTimestamps(const arrow::ArrayData& stored, const FieldMatch& match) {
  const TypePtr& wanted = match.column->field->type();
  const TypePtr& type =
      wanted->id() == arrow::Type::TIMESTAMP ? wanted : match.stored->field->type();
  const auto unit = static_cast<const arrow::TimestampType&>(*type).unit();
  const auto converted = match.stored->to_timestamps(stored, unit, match.stored->field->nullable());
  if (converted.ok()) return types::WithType(*converted, type);
  if (!converted.status().IsInvalid()) return converted.status();
  return Status::Invalid(converted.status().message(), "; try ",
                         unit == arrow::TimeUnit::NANO ? "timestamp[us]" : "timestamp[ns]");
}

Result<ArrayPtr> CastLeaf(const ArrayPtr& stored, const TypePtr& type, CastRule rule) {
  return types::Cast(
      stored, type,
      rule == CastRule::kPromote ? types::CastPolicy::kPromote : types::CastPolicy::kExact);
}

// Also serves a map's entries.
Result<ArrayPtr> ConformStruct(const ArrayPtr& stored, const FieldMatch& match, TypePtr type,
                               CastRule rule) {
  ArrayPtr result = types::WithType(stored, std::move(type));
  result->child_data.clear();
  for (const FieldMatch& child : match.children) {
    ArrayPtr& out = result->child_data.emplace_back();
    if (child.stored != nullptr) {
      ARROW_ASSIGN_OR_RAISE(out, Conform(stored->child_data[child.stored_index], child, rule));
    } else {
      ARROW_ASSIGN_OR_RAISE(const ArrayPtr value, AbsentValue(child));
      ARROW_ASSIGN_OR_RAISE(out, types::Repeat(value, stored->offset + stored->length));
    }
  }
  return result;
}

}  // namespace

Result<FieldMatch> MatchColumn(const TableSchema& table, int index, const DataFile& file,
                               const format::FileSchema& schema) {
  if (schema.mirrors_table()) return Mirror(table.columns()[index], schema.fields()[index], index);
  const int position = std::max(index - table.rules().unstored_columns, 0);
  const Rule rule = RuleFor(table.rules().matching, file, schema);
  if (rule == Rule::kPosition && schema.has_any_field_id()) {
    return Corrupt("some of its columns lack a field id, or share one; it is corrupt");
  }
  const Matcher matcher(rule, table.rules().cast, file, schema);
  const std::vector<Column>& columns = table.columns();
  ARROW_ASSIGN_OR_RAISE(FieldMatch match, matcher.MatchAmong(columns[index], position,
                                                             schema.fields(), file.mapping.get()));
  // Another name is a rename, or else the damaged id of the column that has that name.
  if (rule == Rule::kFieldId && match.stored != nullptr &&
      match.stored->field->name() != columns[index].field->name()) {
    const int owner = table.arrow_schema()->GetFieldIndex(match.stored->field->name());
    if (owner >= 0 && schema.FindId(columns[owner].field_id) < 0) {
      ARROW_RETURN_NOT_OK(matcher.MatchAmong(columns[owner], owner, schema.fields(), nullptr));
    }
  }
  return match;
}

Result<ArrayPtr> Conform(const ArrayPtr& stored, const FieldMatch& match, CastRule rule) {
  const TypePtr& type = match.column->field->type();
  if (match.identical) return stored->type == type ? stored : types::WithType(stored, type);
  if (stored->type->id() == arrow::Type::NA) return types::MakeNulls(type, stored->length);

  const Shape shape = ShapeOf(*match.column->field);
  if (match.stored->to_timestamps != nullptr) {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr timestamps, ToTimestamps(*stored, match));
    return timestamps->type == type ? timestamps : CastLeaf(timestamps, type, rule);
  }
  if (match.spells_json) {
    return format::VariantsAsJson(stored, type, match.column->variant == Variant::kNullIsMissing);
  }
  if (match.unshreds) {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr whole, format::Unshred(stored));
    return types::CastExactly(whole, types::WithoutExtension(type)).Map([&](const ArrayPtr& cast) {
      return types::WithType(cast, type);
    });
  }
  if (shape == Shape::kLeaf) return CastLeaf(stored, type, rule);
  if (shape == Shape::kStruct) return ConformStruct(stored, match, type, rule);

  const TypePtr storage = types::WithoutExtension(type);
  const auto& element = storage->field(0);
  ArrayPtr result = stored->Copy();
  ArrayPtr& values = result->child_data[0];
  if (shape == Shape::kMap) {
    ARROW_ASSIGN_OR_RAISE(values, ConformStruct(values, match, element->type(), rule));
  } else {
    ARROW_ASSIGN_OR_RAISE(values, Conform(values, match.children[0], rule));
    result->type = types::WithElement(*types::WithoutExtension(stored->type), element);
    ARROW_RETURN_NOT_OK(types::CheckListSizes(*result, *storage));
    ARROW_ASSIGN_OR_RAISE(result, types::CastExactly(result, storage));
  }
  return types::WithType(result, type);
}

Result<ArrayPtr> AbsentValue(const Column& column) {
  if (column.initial_default) return column.initial_default->data();
  return types::MakeNulls(column.field->type(), 1);
}

Result<ArrayPtr> AbsentValue(const FieldMatch& match) {
  if (match.given) return match.given;
  return AbsentValue(*match.column);
}

}  // namespace skipstone::table
