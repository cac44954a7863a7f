#include "sources/lance/indexes.h"

#include <arrow/type.h>

#include <algorithm>
#include <set>

#include "base/sort_unique.h"
#include "table/table_indexes.h"
#include "types/json_text.h"

namespace skipstone::lance {
namespace {

// The ids of the fields from a top-level column down to the one with `id`. Empty if there is none.
std::vector<std::string> StepsTo(const std::vector<table::Column>& columns, int64_t id) {
  for (const table::Column& column : columns) {
    std::vector<std::string> steps = StepsTo(column.children, id);
    if (steps.empty() && column.field_id != id) continue;
    steps.insert(steps.begin(), std::to_string(column.field_id));
    return steps;
  }
  return {};
}

Result<bool> PassesNull(const filter::Conjunct& conjunct, const TypePtr& type) {
  std::vector<ArrayPtr> columns(conjunct.columns[0] + 1);
  ARROW_ASSIGN_OR_RAISE(columns.back(), types::MakeNulls(type, 1));
  uint8_t passes = 0;
  ARROW_RETURN_NOT_OK(filter::Evaluate(conjunct, columns, {&passes, 1}));
  return passes != 0;
}

}  // namespace

// The rows that may pass one conjunct, in the fragments for which an index gave them.
struct Indexes::Matches {
  // Kept so that no other conjunct gets its address, which is in this one's key.
  std::shared_ptr<const filter::Node> node;
  std::shared_ptr<const ValueIndexes> indexes;
  std::vector<bool> answered;
  std::vector<std::pair<int64_t, int64_t>> rows;  // Fragments and positions, ascending.
};

Indexes::Indexes(const FragmentList& fragments, const table::RowLocator& locator)
    : fragments_(fragments),
      locator_(locator),
      segments_(ListIndexSegments(fragments.manifest()).ValueOr(std::vector<IndexSegment>())) {}

std::vector<const IndexSegment*> Indexes::SegmentsOn(const filter::ColumnPath& column,
                                                     std::initializer_list<IndexKind> kinds) const {
  std::vector<const IndexSegment*> found;
  const table::TableSchema& schema = *fragments_.schema();
  if (segments_.empty() || column.indices[0] < 0 || schema.meta_column(column.indices[0])) {
    return found;
  }
  // Lance would order and hash its binary form, and we compare its text.
  if (types::IsJsonType(*column.type)) return found;
  const table::Column* field = &schema.columns()[column.indices[0]];
  for (const int index : std::span(column.indices).subspan(1)) field = &field->children[index];
  for (const IndexSegment& segment : segments_) {
    if (segment.field_id == field->field_id && std::ranges::count(kinds, segment.kind) > 0) {
      found.push_back(&segment);
    }
  }
  return found;
}

std::vector<filter::ColumnPath> Indexes::columns() const {
  std::set<int64_t> ids;
  for (const IndexSegment& segment : segments_) ids.insert(segment.field_id);
  std::vector<filter::ColumnPath> columns;
  const table::TableSchema& schema = *fragments_.schema();
  for (const int64_t id : ids) {
    auto column = table::FindIndexedColumn(schema, StepsTo(schema.columns(), id));
    if (column) columns.push_back(*std::move(column));
  }
  return columns;
}

Result<std::shared_ptr<const ZoneIndex>> Indexes::ZonesOn(const filter::ColumnPath& column,
                                                          IndexKind kind,
                                                          Operation& operation) const {
  const auto segments = SegmentsOn(column, {kind});
  if (segments.empty()) return nullptr;
  return zones_[{segments[0]->field_id, kind}].GetOrMake(
      [&] { return ZoneIndex::Load(segments, column, fragments_, operation); });
}

Result<std::shared_ptr<const Indexes::ValueIndexes>> Indexes::ValuesOn(
    const filter::ColumnPath& column, Operation& operation) const {
  const auto segments = SegmentsOn(column, {IndexKind::kBTree, IndexKind::kBitmap});
  if (segments.empty()) return nullptr;
  return values_[segments[0]->field_id].GetOrMake(
      [&]() -> Result<std::shared_ptr<const ValueIndexes>> {
        auto indexes = std::make_shared<ValueIndexes>();
        for (const IndexSegment* const segment : segments) {
          const auto index = ValueIndex::Load(*segment, column, fragments_, operation);
          ARROW_RETURN_NOT_OK(DoWithout(*segment, index.status(), operation));
          if (index.ok() && *index) indexes->push_back(*index);
        }
        return indexes;
      });
}

Status Indexes::AddMatches(const ValueIndex& index, const filter::Conjunct& conjunct,
                           Matches& matches, Operation& operation) const {
  const auto answered = [&](int64_t fragment) -> bool { return matches.answered[fragment]; };
  if (std::ranges::all_of(index.fragments, answered)) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(auto found, index.Find(conjunct, operation));
  if (!found) return Status::OK();
  SortUnique(*found);
  if (!found->empty() && found->front() < 0) return Corrupt("it names a row that cannot be");

  const Manifest& manifest = fragments_.manifest();
  std::vector<table::RowAddress> addresses;
  if (index.holds_addresses) {
    for (const int64_t address : *found) {
      addresses.push_back({manifest.FindFragment(address >> 32), address & UINT32_MAX});
    }
  } else {
    ARROW_ASSIGN_OR_RAISE(addresses, locator_.Locate(*found, operation));
  }
  std::erase_if(addresses, [&](const table::RowAddress& address) {
    return !std::ranges::binary_search(index.fragments, address.file) || answered(address.file);
  });
  for (const auto& [fragment, position] : addresses) {
    if (position >= manifest.fragments[fragment].rows)
      return Corrupt("it names a row that cannot be");
  }
  for (const auto& [fragment, position] : addresses) matches.rows.emplace_back(fragment, position);
  for (const int64_t fragment : index.fragments) matches.answered[fragment] = true;
  return Status::OK();
}

Result<std::shared_ptr<const Indexes::Matches>> Indexes::LookUp(const filter::BoundFilter& filter,
                                                                const filter::Conjunct& conjunct,
                                                                Operation& operation) const {
  if (conjunct.columns.size() != 1 || conjunct.can_fail) return nullptr;
  const filter::ColumnPath& column = filter.columns[conjunct.columns[0]];
  ARROW_ASSIGN_OR_RAISE(auto indexes, ValuesOn(column, operation));
  if (!indexes || indexes->empty()) return nullptr;
  // Each file of a query asks again.
  std::string key = "lance matches " + std::to_string(reinterpret_cast<uintptr_t>(indexes.get())) +
                    ' ' + std::to_string(reinterpret_cast<uintptr_t>(conjunct.node.get()));
  if (auto known = operation.overflow().Find<Matches>(key)) return known;

  auto matches = std::make_shared<Matches>(
      Matches{conjunct.node, std::move(indexes), std::vector<bool>(fragments_.size())});
  const bool may_miss = !CountsAllNulls(column) && PassesNull(conjunct, column.type).ValueOr(true);
  for (const auto& index : *matches->indexes) {
    constexpr size_t kEnough = 1 << 19;
    if (may_miss || matches->rows.size() > kEnough) break;
    ARROW_RETURN_NOT_OK(
        DoWithout(*index->segment, AddMatches(*index, conjunct, *matches, operation), operation));
  }
  std::ranges::sort(matches->rows);
  operation.overflow().Insert(std::move(key), matches, 16 * std::ssize(matches->rows));
  return matches;
}

Result<std::optional<prune::RowSelection>> Indexes::SelectRows(const filter::BoundFilter& filter,
                                                               int64_t file,
                                                               Operation& operation) const {
  if (segments_.empty()) return std::nullopt;
  std::vector<prune::ZonedEvidence> zoned;
  for (int column = 0; column < std::ssize(filter.columns); ++column) {
    for (const IndexKind kind : {IndexKind::kZoneMap, IndexKind::kBloom}) {
      ARROW_ASSIGN_OR_RAISE(const auto index, ZonesOn(filter.columns[column], kind, operation));
      if (index) index->AddZones(file, column, operation, zoned);
    }
  }
  std::optional<prune::RowSelection> rows;
  if (!zoned.empty())
    rows = prune::SelectRows(filter, zoned, fragments_.manifest().fragments[file].rows);

  for (const filter::Conjunct& conjunct : filter.conjuncts) {
    ARROW_ASSIGN_OR_RAISE(const auto matches, LookUp(filter, conjunct, operation));
    if (!matches || !matches->answered[file]) continue;
    prune::RowSelection found;
    for (const auto& [fragment, position] :
         std::ranges::equal_range(matches->rows, file, {}, &std::pair<int64_t, int64_t>::first)) {
      found.Append({position, position + 1});
    }
    rows = rows ? prune::Intersect(*rows, found) : std::move(found);
  }
  return rows;
}

Result<std::vector<bool>> Indexes::Coverage(IndexKind kind, const filter::ColumnPath& column,
                                            Operation& operation) const {
  if (SegmentsOn(column, {kind}).empty()) return std::vector<bool>();
  std::vector<bool> covered(fragments_.size());
  if (kind == IndexKind::kZoneMap || kind == IndexKind::kBloom) {
    ARROW_ASSIGN_OR_RAISE(const auto index, ZonesOn(column, kind, operation));
    for (int64_t i = 0; i < fragments_.size(); ++i) covered[i] = index->Covers(i);
    return covered;
  }
  ARROW_ASSIGN_OR_RAISE(const auto indexes, ValuesOn(column, operation));
  for (const auto& index : *indexes) {
    if (index->segment->kind != kind) continue;
    for (const int64_t fragment : index->fragments) covered[fragment] = true;
  }
  return covered;
}

std::string Indexes::Source::evidence_name() const {
  if (kind_ == IndexKind::kZoneMap) return "Lance zone map";
  return kind_ == IndexKind::kBloom ? "Lance Bloom filter" : "Lance B-tree or bitmap";
}

Result<std::shared_ptr<const prune::Evidence>> Indexes::Source::FileEvidence(
    const filter::ColumnPath& column, std::span<const int64_t> /*undecided*/,
    Operation& operation) const {
  if (kind_ == IndexKind::kBTree) return nullptr;
  ARROW_ASSIGN_OR_RAISE(const auto index, indexes_.ZonesOn(column, kind_, operation));
  return index ? index->FileEvidence(operation) : nullptr;
}

Result<std::vector<bool>> Indexes::Source::RuleOutFiles(const filter::BoundFilter& filter,
                                                        Operation& operation) const {
  std::vector<bool> ruled_out;
  if (kind_ != IndexKind::kBTree) return ruled_out;
  for (const filter::Conjunct& conjunct : filter.conjuncts) {
    ARROW_ASSIGN_OR_RAISE(const auto matches, indexes_.LookUp(filter, conjunct, operation));
    if (!matches) continue;
    std::vector<bool> without = matches->answered;
    for (const auto& [fragment, position] : matches->rows) without[fragment] = false;
    ruled_out.resize(without.size());
    for (size_t i = 0; i < without.size(); ++i) ruled_out[i] = ruled_out[i] || without[i];
  }
  return ruled_out;
}

// One sentence for all kinds.
Status Indexes::Source::NoteGaps(const filter::ColumnPath& column, std::vector<std::string>& notes,
                                 Operation& operation) const {
  if (kind_ != IndexKind::kZoneMap) return Status::OK();
  std::vector<bool> by_any;
  for (const IndexKind kind : table::kEvidenceKinds) {
    ARROW_ASSIGN_OR_RAISE(const auto covered, indexes_.Coverage(kind, column, operation));
    by_any.resize(std::max(by_any.size(), covered.size()));
    for (size_t i = 0; i < covered.size(); ++i) by_any[i] = by_any[i] || covered[i];
  }
  constexpr int64_t kMostListed = 8;
  int64_t gaps = 0;
  std::string listed;
  for (size_t i = 0; i < by_any.size(); ++i) {
    if (by_any[i] || ++gaps > kMostListed) continue;
    listed += Concat(gaps > 1 ? ", " : "", indexes_.fragments_.manifest().fragments[i].id);
  }
  if (gaps > 0) {
    notes.push_back(Concat("Lance's indexes on \"", column.name, "\" leave ", gaps, " of ",
                           by_any.size(), " fragments uncovered: ", listed,
                           gaps > kMostListed ? " and more." : "."));
  }
  return Status::OK();
}

}  // namespace skipstone::lance
