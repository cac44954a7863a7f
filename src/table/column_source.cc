#include "table/column_source.h"

#include <arrow/array/array_base.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <utility>

#include "table/file_columns.h"
#include "types/array_of.h"
#include "types/fixed_lists.h"

namespace skipstone::table {
namespace {

using Kind = ColumnSource::Kind;

ArrayPtr OneInteger(int64_t value) { return ArrayOf(arrow::int64(), std::vector{value}); }

ArrayPtr OneString(const std::string& value) {
  const auto offsets = arrow::Buffer::FromVector<int32_t>({0, static_cast<int32_t>(value.size())});
  return arrow::ArrayData::Make(arrow::utf8(), 1,
                                {nullptr, offsets, arrow::Buffer::FromString(value)}, 0);
}

Result<ArrayPtr> Descend(ArrayPtr array, std::span<const int> path) {
  for (const int index : path) {
    ARROW_ASSIGN_OR_RAISE(array, types::StructField(array, index));
  }
  return array;
}

const GivenColumn* FindGiven(const std::vector<GivenColumn>& columns, int index) {
  const auto found = std::ranges::find(columns, index, &GivenColumn::column);
  return found == columns.end() ? nullptr : &*found;
}

Result<ColumnSource> FindMeta(MetaColumn meta, const TableSchema& table, const DataFile& file,
                              const format::FileReader& reader) {
  if (meta == MetaColumn::kFilename) return ColumnSource{.values = OneString(file.identity.path)};
  const bool row_ids = meta == MetaColumn::kRowId;
  if (!row_ids && file.picked && file.picked->snapshot_ids) {
    return ColumnSource{.kind = Kind::kListed,
                        .values = file.picked->snapshot_ids->data(),
                        .positions = &file.picked->positions};
  }

  const TableRules& rules = table.rules();
  const int index = rules.kept_ids_name.empty()
                        ? reader.schema()->FindId(row_ids ? kRowIdFieldId : kSnapshotIdFieldId)
                        : reader.schema()->FindName(rules.kept_ids_name);
  const bool has_range =
      file.first_row_id >= 0 && file.first_row_id <= INT64_MAX - reader.num_rows();
  if (index >= 0 && (rules.files_embed_ids || (rules.files_keep_ids && has_range))) {
    static const Column kEmbedded = Column::FromField(arrow::field("id", arrow::int64()));
    const format::FileField& stored = reader.schema()->fields()[index];
    if (stored.field->type()->id() != arrow::Type::INT64) {
      return Corrupt("column \"", stored.field->name(), "\" is not a 64-bit integer");
    }
    return ColumnSource{.kind = Kind::kStored,
                        .match = {.column = &kEmbedded, .stored = &stored, .identical = true},
                        .first = file.first_row_id,
                        .fills_nulls = rules.files_keep_ids};
  }
  if (!row_ids) return ColumnSource{.values = OneInteger(file.snapshot_id)};
  if (file.id_runs) return ColumnSource{.kind = Kind::kSequence, .runs = *file.id_runs};
  if (!has_range) return Corrupt("it embeds no row ids, and the catalog gives it none");
  return ColumnSource{.kind = Kind::kSequence, .first = file.first_row_id};
}

// Of the field at `path` under `column`, of a struct around it, or of anything inside it.
Status CheckNotRefused(const Column& column, std::span<const int> path) {
  if (!column.refusal.empty()) return Error(ErrorKind::kSchema, column.refusal);
  if (!path.empty()) return CheckNotRefused(column.children[path[0]], path.subspan(1));
  for (const Column& child : column.children) ARROW_RETURN_NOT_OK(CheckNotRefused(child, {}));
  return Status::OK();
}

// Null if there is none, or what the file stores wins over it.
Result<const GivenColumn*> FindConstant(const TableSchema& table, int index, const DataFile& file,
                                        const format::FileReader& reader) {
  const GivenColumn* const constant = FindGiven(file.constants, index);
  if (constant == nullptr || constant->if_stored == GivenColumn::IfStored::kIgnore) return constant;
  if (table.rules().matching != ColumnMatching::kName) {
    ARROW_ASSIGN_OR_RAISE(const FieldMatch match,
                          MatchColumn(table, index, file, *reader.schema()));
    return match.stored == nullptr ? constant : nullptr;
  }
  const std::string& name = table.columns()[index].field->name();
  if (reader.schema()->FindName(name) < 0) return constant;
  if (constant->if_stored == GivenColumn::IfStored::kRead) return nullptr;
  return Error(ErrorKind::kSchema, "it stores a column \"", name,
               "\" that the first file takes from its folder; open the table with union_by_name");
}

// In a directory, a column without values counts as absent if its type does not fit.
Result<FieldMatch> MatchUnlessEmpty(const TableSchema& table, int index, const DataFile& file,
                                    const format::FileReader& reader) {
  auto match = MatchColumn(table, index, file, *reader.schema());
  if (match.ok() || !table.is_listing()) return match;
  const Column& column = table.columns()[index];
  if (!HoldsNoValues(reader, column.field->name())) return match;
  return FieldMatch{.column = &column};
}

Result<ColumnSource> FindReal(const TableSchema& table, std::span<const int> path,
                              const DataFile& file, const format::FileReader& reader) {
  const int index = path[0];
  path = path.subspan(1);
  ARROW_RETURN_NOT_OK(CheckNotRefused(table.columns()[index], path));
  ARROW_ASSIGN_OR_RAISE(const GivenColumn* const constant,
                        FindConstant(table, index, file, reader));
  ColumnSource source;
  if (const auto* picked = file.picked ? FindGiven(file.picked->columns, index) : nullptr) {
    source = {.kind = Kind::kListed,
              .values = picked->values->data(),
              .positions = &file.picked->positions};
  } else if (constant != nullptr) {
    source.values = constant->values->data();
  } else {
    ARROW_ASSIGN_OR_RAISE(FieldMatch match, MatchUnlessEmpty(table, index, file, reader));
    // Go down as far as the file has the fields. A field that it lacks is null, unless it has a
    // default: that shows only under a struct which is not null, so the struct must be read.
    while (!path.empty() && !match.children.empty()) {
      const FieldMatch& child = match.children[path[0]];
      if (child.stored == nullptr && (child.given || child.column->initial_default)) break;
      match = FieldMatch(std::move(match.children[path[0]]));
      path = path.subspan(1);
    }
    if (match.stored != nullptr) {
      return ColumnSource{
          .kind = Kind::kStored, .match = std::move(match), .descend = {path.begin(), path.end()}};
    }
    ARROW_ASSIGN_OR_RAISE(source.values, AbsentValue(match));
  }
  ARROW_ASSIGN_OR_RAISE(source.values, Descend(source.values, path));
  return source;
}

// Makes the source of a variant that of the text under `keys`.
Status EnterVariant(const std::vector<std::string>& keys, ColumnSource& source) {
  if (source.kind != Kind::kStored) return TextInJson(source.values, keys).Value(&source.values);
  if (!source.match.spells_json || !source.descend.empty()) {
    source.keys = keys;
  } else if (source.part.emplace(*source.match.stored, keys).stored() == nullptr) {
    source = {};
    ARROW_ASSIGN_OR_RAISE(source.values, types::MakeNulls(arrow::utf8(), 1));
  }
  return Status::OK();
}

// The index of the run that has `position`.
size_t RunAt(std::span<const IdRun> runs, int64_t position) {
  return std::ranges::upper_bound(runs, position, {}, &IdRun::position) - runs.begin() - 1;
}

void WriteIds(std::span<const IdRun> runs, const Rows& rows, int64_t* out) {
  size_t run = 0;
  const auto has_ended = [&](int64_t at) {
    return run + 1 < runs.size() && runs[run + 1].position <= at;
  };
  for (int64_t i = 0; i < rows.count; ++i) {
    if (has_ended(rows[i])) ++run;
    if (has_ended(rows[i])) run = RunAt(runs, rows[i]);
    out[i] = runs[run].id + (rows[i] - runs[run].position);
  }
}

// The least and the greatest id of the rows in `zone`, which is not empty.
std::pair<int64_t, int64_t> BoundsOfIds(std::span<const IdRun> runs, format::RowGroup zone) {
  std::pair<int64_t, int64_t> bounds = {INT64_MAX, 0};
  const int64_t end = zone.first_row + zone.num_rows;
  for (size_t i = RunAt(runs, zone.first_row); i < runs.size() && runs[i].position < end; ++i) {
    const int64_t shift = runs[i].id - runs[i].position;
    const int64_t stop = i + 1 < runs.size() ? std::min(end, runs[i + 1].position) : end;
    bounds = {std::min(bounds.first, shift + std::max(zone.first_row, runs[i].position)),
              std::max(bounds.second, shift + stop - 1)};
  }
  return bounds;
}

class UnstoredReader final : public format::ColumnReader {
 public:
  UnstoredReader(const ColumnSource& source, int64_t first_row)
      : source_(source), first_row_(first_row) {}

  Result<int64_t> BytesPerRow() override {
    if (source_.kind == Kind::kSequence) return sizeof(int64_t);
    return arrow::util::TotalBufferSize(*source_.values) /
           std::max<int64_t>(source_.values->length, 1);
  }

  Result<ArrayPtr> Read(const Rows& in_group, format::Form /*form*/) override {
    const Rows rows = in_group.From(-first_row_);
    if (source_.kind == Kind::kConstant) return types::Repeat(source_.values, rows.count);
    ARROW_ASSIGN_OR_RAISE(const auto buffer,
                          io::AllocatePadded(rows.count * int64_t{sizeof(int64_t)}));
    auto* const numbers = buffer->mutable_data_as<int64_t>();
    auto array = arrow::ArrayData::Make(arrow::int64(), rows.count, {nullptr, buffer}, 0);
    if (!source_.runs.empty()) {
      WriteIds(source_.runs, rows, numbers);
      return array;
    }
    if (source_.kind == Kind::kSequence) {
      for (int64_t i = 0; i < rows.count; ++i) numbers[i] = source_.first + rows[i];
      return array;
    }
    const std::vector<int64_t>& positions = *source_.positions;
    for (int64_t i = 0; i < rows.count; ++i) {
      numbers[i] = std::ranges::lower_bound(positions, rows[i]) - positions.begin();
    }
    return types::TakeValues(source_.values, array);
  }

 private:
  const ColumnSource& source_;
  int64_t first_row_;
};

class FillingReader final : public format::ColumnReader {
 public:
  // `first` is the id of the row group's first row.
  FillingReader(std::unique_ptr<format::ColumnReader> stored, int64_t first)
      : stored_(std::move(stored)), first_(first) {}

  Status Expect(const Rows& rows) override { return stored_->Expect(rows); }
  Result<int64_t> BytesPerRow() override { return stored_->BytesPerRow(); }

  Result<ArrayPtr> Read(const Rows& rows, format::Form /*form*/) override {
    ARROW_ASSIGN_OR_RAISE(ArrayPtr kept, stored_->Read(rows, format::Form::kPlain));
    if (kept->GetNullCount() == 0) return kept;
    ARROW_ASSIGN_OR_RAISE(const auto buffer,
                          io::AllocatePadded(rows.count * int64_t{sizeof(int64_t)}));
    auto* const ids = buffer->mutable_data_as<int64_t>();
    const auto* const values = kept->GetValues<int64_t>(1);
    for (int64_t i = 0; i < rows.count; ++i)
      ids[i] = kept->IsNull(i) ? first_ + rows[i] : values[i];
    return arrow::ArrayData::Make(arrow::int64(), rows.count, {nullptr, buffer}, 0);
  }

 private:
  std::unique_ptr<format::ColumnReader> stored_;
  int64_t first_;
};

class ConformingReader final : public format::ColumnReader {
 public:
  ConformingReader(const ColumnSource& source, const format::RowGroup& group,
                   std::unique_ptr<format::ColumnReader> stored)
      : source_(source), group_(group), stored_(std::move(stored)) {}

  Status Expect(const Rows& rows) override { return stored_->Expect(rows); }
  Result<int64_t> BytesPerRow() override {
    ARROW_ASSIGN_OR_RAISE(const int64_t stored, stored_->BytesPerRow());
    return std::max(stored, types::FixedListBytes(*source_.match.column->field->type()));
  }

  Result<ArrayPtr> Read(const Rows& rows, format::Form /*form*/) override {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr stored, stored_->Read(rows, format::Form::kPlain));
    auto conformed = Conform(stored, source_.match, source_.table->rules().cast);
    if (conformed.ok()) {
      ARROW_ASSIGN_OR_RAISE(ArrayPtr values, Descend(*std::move(conformed), source_.descend));
      return source_.keys.empty() ? values : TextInJson(values, source_.keys);
    }
    if (conformed.status().IsOutOfMemory() ||
        (KindOf(conformed.status()) == ErrorKind::kFile && !source_.table->is_listing())) {
      return conformed;
    }
    const arrow::Field& field = *source_.match.column->field;
    return Error(ErrorKind::kSchema, "column \"", field.name(), "\" does not fit the table's ",
                 *field.type(), ": ", conformed.status().message(),
                 source_.table->is_listing()
                     ? "; open the table with union_by_name, or with a schema that holds it"
                     : NameMisfit(stored, rows).ValueOr(""));
  }

 private:
  // Says which is the first row that does not fit.
  Result<std::string> NameMisfit(const ArrayPtr& stored, const Rows& rows) const {
    int64_t first = 0;
    for (int64_t count = rows.count; count > 1;) {
      // A mere slice would still have all the elements of its lists.
      ARROW_ASSIGN_OR_RAISE(
          const auto half, arrow::Concatenate({arrow::MakeArray(stored->Slice(first, count / 2))}));
      const bool fits = Conform(half->data(), source_.match, source_.table->rules().cast).ok();
      if (fits) first += count / 2;
      count = fits ? count - (count / 2) : count / 2;
    }
    const format::FileReader& reader = *source_.reader;
    const auto groups = reader.groups();
    const auto index = static_cast<int>(
        std::ranges::find_if(groups,
                             [&](const auto& group) {
                               return group.first_row + group.num_rows > group_.first_row;
                             }) -
        groups.begin());
    ARROW_ASSIGN_OR_RAISE(const ColumnSource ids,
                          FindMeta(MetaColumn::kRowId, *source_.table, *source_.file, reader));
    const auto input = reader.OpenGroup(index, format::Reach::kFew, Decoder::kTuned);
    ARROW_ASSIGN_OR_RAISE(const auto of_ids, ids.MakeReader(group_, *input));
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr id, of_ids->Read({rows[first], 1}, format::Form::kPlain));
    return Concat(", in the row with rowid ", id->GetValues<int64_t>(1)[0]);
  }

  const ColumnSource& source_;
  format::RowGroup group_;
  std::unique_ptr<format::ColumnReader> stored_;
};

}  // namespace

filter::ColumnPath PositionColumn() { return {{kPositionIndex}, "position", arrow::int64()}; }

Result<ColumnSource> ColumnSource::Find(const TableSchema& table, const filter::ColumnPath& column,
                                        const DataFile& file, const format::FileReader& reader) {
  if (column.indices[0] == kPositionIndex) {
    return ColumnSource{.kind = Kind::kSequence, .type = column.type};
  }
  const std::optional<MetaColumn> meta = table.meta_column(column.indices[0]);
  ARROW_ASSIGN_OR_RAISE(ColumnSource source, meta ? FindMeta(*meta, table, file, reader)
                                                  : FindReal(table, column.indices, file, reader));
  if (!column.keys.empty()) ARROW_RETURN_NOT_OK(EnterVariant(column.keys, source));
  source.table = &table;
  source.file = &file;
  source.reader = &reader;
  source.type = column.type;
  return source;
}

std::shared_ptr<const prune::Evidence> ColumnSource::Restate(
    std::shared_ptr<const prune::Evidence> evidence) const {
  if (fills_nulls) {
    const auto filled = std::make_shared<prune::Evidence>(*evidence);
    for (uint8_t& facts : filled->facts) {
      if ((facts & prune::Evidence::kNoNulls) == 0) facts = prune::Evidence::kNoNulls;
    }
    filled->may_contain = nullptr;
    filled->summary = nullptr;
    return filled;
  }
  if (match.identical) return evidence;
  const TypePtr from = match.stored->to_timestamps != nullptr
                           ? arrow::timestamp(arrow::TimeUnit::NANO)
                           : match.stored->field->type();
  return std::make_shared<prune::Evidence>(prune::CastEvidence(*evidence, *from, *type));
}

std::shared_ptr<const prune::Evidence> ColumnSource::UnstoredEvidence(
    std::span<const format::RowGroup> zones) const {
  if (kind != Kind::kConstant && kind != Kind::kSequence) return nullptr;
  const auto evidence = std::make_shared<prune::Evidence>(types::DomainOf(*type), zones.size());
  const auto constant = kind == Kind::kConstant ? arrow::MakeArray(values) : nullptr;
  for (int64_t zone = 0; zone < evidence->size(); ++zone) {
    if (constant) {
      evidence->SetConstant(zone, *constant, 0);
    } else if (zones[zone].num_rows > 0) {
      evidence->facts[zone] = prune::Evidence::kNoNulls;
      const IdRun only = {0, first};
      const auto [min, max] = BoundsOfIds(runs.empty() ? std::span(&only, 1) : runs, zones[zone]);
      evidence->SetMin(zone, types::Int128{min});
      evidence->SetMax(zone, types::Int128{max});
    }
  }
  return evidence;
}

Result<std::unique_ptr<format::ColumnReader>> ColumnSource::MakeReader(
    const format::RowGroup& group, format::GroupInput& input) const {
  if (kind != Kind::kStored) return std::make_unique<UnstoredReader>(*this, group.first_row);
  if (part) return part->MakeReader(input);
  ARROW_ASSIGN_OR_RAISE(auto stored, input.MakeReader(*match.stored));
  if (fills_nulls)
    return std::make_unique<FillingReader>(std::move(stored), first + group.first_row);
  if (match.identical && descend.empty() && keys.empty()) return stored;
  return std::make_unique<ConformingReader>(*this, group, std::move(stored));
}

}  // namespace skipstone::table
