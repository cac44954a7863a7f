#include "table/table_indexes.h"

#include <arrow/array/array_base.h>
#include <arrow/type.h>

#include <algorithm>
#include <array>
#include <set>
#include <tuple>
#include <utility>

#include "index/index_evidence.h"
#include "table/foreign_indexes.h"

namespace skipstone::table {
namespace {

constexpr std::array kKinds = {IndexKind::kZoneMap, IndexKind::kBloom};

std::string StepOf(const TableSchema& schema, const Column& column) {
  return schema.rules().matching == ColumnMatching::kName || column.field_id < 0
             ? column.field->name()
             : std::to_string(column.field_id);
}

std::string_view Title(IndexKind kind) {
  return kind == IndexKind::kBloom ? "Bloom index" : "zone map";
}

}  // namespace

index::IndexedColumn IdentifyColumn(const TableSchema& schema, const filter::ColumnPath& column) {
  index::IndexedColumn indexed{.reading = column.type->ToString()};
  const std::vector<Column>* siblings = &schema.columns();
  for (const int index : column.indices) {
    const Column& step = (*siblings)[index];
    indexed.steps.push_back(StepOf(schema, step));
    if (step.initial_default) indexed.reading += " default " + step.initial_default->ToString();
    siblings = &step.children;
  }
  return indexed;
}

std::optional<filter::ColumnPath> FindIndexedColumn(const TableSchema& schema,
                                                    const std::vector<std::string>& steps) {
  filter::ColumnPath path;
  const std::vector<Column>* siblings = &schema.columns();
  for (const std::string& step : steps) {
    if (path.type && types::StorageOf(*path.type).id() != arrow::Type::STRUCT) return std::nullopt;
    const auto found = std::ranges::find_if(
        *siblings, [&](const Column& column) { return StepOf(schema, column) == step; });
    if (found == siblings->end() || !found->refusal.empty()) return std::nullopt;
    path.name += (path.indices.empty() ? "" : ".") + found->field->name();
    path.indices.push_back(static_cast<int>(found - siblings->begin()));
    path.type = found->field->type();
    siblings = &found->children;
  }
  if (!path.type || types::DomainOf(*path.type) == types::Domain::kNone) return std::nullopt;
  return path;
}

void TableIndexes::Adopt(index::IndexView::Ptr view) const {
  known_.Set(std::make_shared<Known>(Known{.generation = generation_, .view = std::move(view)}));
}

std::shared_ptr<const TableIndexes::Known> TableIndexes::known(Operation& operation) const {
  const int64_t generation = generation_;
  if (auto held = known_.Get();
      held && held->generation >= generation && !held->view->is_outdated())
    return held;
  // Asked only if there are segments. A file that cannot be listed is covered by none.
  const auto identity = [&, loaded = false](int64_t file) mutable {
    if (!std::exchange(loaded, true)) std::ignore = table_.LoadAllFiles(operation);
    return table_.identity(file);
  };
  auto fresh = std::make_shared<const Known>(
      Known{.generation = generation,
            .view = index::IndexView::List(table_.index_place(), table_.num_stored_files(),
                                           identity, operation)});
  known_.Set(fresh);
  return fresh;
}

std::shared_ptr<const TableIndexes::Covered> TableIndexes::Cover(IndexKind kind,
                                                                 const filter::ColumnPath& column,
                                                                 Operation& operation) const {
  const TableSchema& schema = *table_.schema();
  if (schema.meta_column(column.indices[0]) || !column.keys.empty()) return nullptr;
  // A segment that has vanished was most likely merged into one that a new listing shows.
  for (int listings_left = 2;; --listings_left) {
    const auto now = known(operation);
    if (now->view->names().empty()) return nullptr;
    auto covered = now->columns[{kind, column.indices}].GetOrSet([&] {
      return Covered{.view = now->view,
                     .coverage = now->view->Cover(kind, IdentifyColumn(schema, column), operation),
                     .domain = types::DomainOf(*column.type),
                     .speaks = !table_.IsGivenByPaths(column.indices[0])};
    });
    if (now->view->is_outdated() && listings_left > 0) continue;
    return covered->coverage ? covered : nullptr;
  }
}

std::string TableIndexes::Source::evidence_name() const { return std::string(Title(kind_)); }

Result<std::shared_ptr<const prune::Evidence>> TableIndexes::Source::FileEvidence(
    const filter::ColumnPath& column, std::span<const int64_t> /*undecided*/,
    Operation& operation) const {
  const auto covered = indexes_.Cover(kind_, column, operation);
  if (!covered || !covered->speaks || covered->coverage->covered == 0) return nullptr;
  const index::Coverage& coverage = *covered->coverage;
  const int64_t files = indexes_.table_.num_files();
  if (kind_ == IndexKind::kBloom) {
    return index::BloomEvidence(covered->view, {covered, &coverage}, covered->domain, files,
                                operation);
  }
  return covered->of_files.GetOrMake([&]() -> Result<std::shared_ptr<const prune::Evidence>> {
    return index::ZoneMapEvidence(coverage, covered->domain, files);
  });
}

std::shared_ptr<const prune::RowSelection> TableIndexes::SelectRows(
    const filter::BoundFilter& filter, int64_t file, Operation& operation) const {
  std::optional<prune::RowSelection> rows = SelectOwnRows(filter, file, operation);
  if (const ForeignIndexes* const foreign = table_.foreign_indexes()) {
    auto theirs = foreign->SelectRows(filter, file, operation).ValueOr(std::nullopt);
    if (theirs) rows = rows ? prune::Intersect(*rows, *theirs) : *std::move(theirs);
  }
  return rows ? std::make_shared<prune::RowSelection>(*std::move(rows)) : nullptr;
}

std::optional<prune::RowSelection> TableIndexes::SelectOwnRows(const filter::BoundFilter& filter,
                                                               int64_t file,
                                                               Operation& operation) const {
  if (file >= table_.num_stored_files() || view(operation)->names().empty()) return std::nullopt;
  std::vector<prune::ZonedEvidence> zoned;
  int64_t rows = 0;
  bool divided = false;
  for (int column = 0; column < std::ssize(filter.columns); ++column) {
    for (const IndexKind kind : kKinds) {
      const auto covered = Cover(kind, filter.columns[column], operation);
      if (!covered || !covered->speaks) continue;
      const index::Coverage::Source& source = covered->coverage->sources[file];
      auto zones = index::EvidenceInFile(covered->view, source, covered->domain, operation);
      if (!zones) continue;
      zones->column = column;
      divided |= zones->first_rows.size() > 1;
      rows = source.entry->rows;
      zoned.push_back(*std::move(zones));
    }
  }
  if (!divided) return std::nullopt;
  return prune::SelectRows(filter, zoned, rows);
}

std::vector<IndexCoverage> TableIndexes::CoverageOf(std::span<const filter::ColumnPath> columns,
                                                    Operation& operation) const {
  const ForeignIndexes* const foreign = table_.foreign_indexes();
  std::vector<IndexCoverage> items;
  for (const filter::ColumnPath& column : columns) {
    for (const IndexKind kind : kEvidenceKinds) {
      std::vector<bool> files;
      if (foreign != nullptr) files = foreign->Coverage(kind, column, operation).ValueOr(files);
      const auto own =
          std::ranges::count(kKinds, kind) > 0 ? Cover(kind, column, operation) : nullptr;
      if (!own && files.empty()) continue;
      if (own) files.resize(own->view->num_files());
      for (size_t file = 0; own && file < files.size(); ++file) {
        if (own->coverage->sources[file].loaded != nullptr) files[file] = true;
      }
      items.push_back(
          {column.name, kind, std::count(files.begin(), files.end(), true), std::ssize(files)});
    }
  }
  return items;
}

std::vector<IndexCoverage> TableIndexes::CoverageOfAll(Operation& operation) const {
  const index::IndexView::Ptr listed = view(operation);
  std::set<std::vector<std::string>> seen;
  std::vector<filter::ColumnPath> columns;
  for (int64_t name = 0; name < std::ssize(listed->names()); ++name) {
    const auto& segment = listed->Load(name, operation).segment;
    if (!segment || !seen.insert(segment->definition().column.steps).second) continue;
    if (auto column = FindIndexedColumn(*table_.schema(), segment->definition().column.steps)) {
      columns.push_back(*std::move(column));
    }
  }
  if (const ForeignIndexes* const foreign = table_.foreign_indexes()) {
    for (filter::ColumnPath& column : foreign->columns()) columns.push_back(std::move(column));
  }
  std::ranges::sort(columns, {}, &filter::ColumnPath::indices);
  columns.erase(std::ranges::unique(columns, {}, &filter::ColumnPath::indices).begin(),
                columns.end());
  return CoverageOf(columns, operation);
}

void TableIndexes::LogGaps(std::span<const filter::ColumnPath> columns,
                           Operation& operation) const {
  for (const filter::ColumnPath& column : columns) {
    for (const IndexKind kind : kKinds) {
      const auto own = Cover(kind, column, operation);
      if (!own || own->coverage->covered == own->view->num_files()) continue;
      operation.Log(Concat("the ", Title(kind), " on \"", column.name, "\" covers ",
                           own->coverage->covered, " of ", own->view->num_files(),
                           " files; refresh the indexes to cover the rest"));
    }
  }
}

}  // namespace skipstone::table
