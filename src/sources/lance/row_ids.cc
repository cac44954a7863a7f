#include "sources/lance/row_ids.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <variant>

#include "table/live_rows.h"

namespace skipstone::lance {

Result<std::shared_ptr<const prune::Evidence>> RowIds::Bounds() const {
  return bounds_.GetOrMake([&]() -> Result<std::shared_ptr<const prune::Evidence>> {
    const Manifest& manifest = fragments_.manifest();
    std::vector<IdBounds> parts;
    std::vector<int64_t> first_part = {0};
    for (int64_t index = 0; const FragmentEntry& fragment : manifest.fragments) {
      if (manifest.has_stable_row_ids && fragment.rows > 0) {
        const auto bounds = RowIdSequence::Bounds(fragment.row_ids);
        if (!bounds.ok()) return fragments_.InFragment(index, bounds.status());
        parts.insert(parts.end(), bounds->begin(), bounds->end());
        // Ids that are missing prove nothing. Whoever reads them gets the error.
        if (bounds->empty()) parts.push_back({0, INT64_MAX});
      } else {
        const int64_t first = fragment.id << 32;
        parts.push_back({first, first + std::max<int64_t>(fragment.rows - 1, 0)});
      }
      first_part.push_back(std::ssize(parts));
      ++index;
    }
    auto evidence = std::make_shared<prune::Evidence>(types::Domain::kInteger, parts.size());
    for (int64_t part = 0; part < evidence->size(); ++part) {
      evidence->facts[part] = prune::Evidence::kNoNulls;
      evidence->SetMin(part, types::Int128{parts[part].min});
      evidence->SetMax(part, types::Int128{parts[part].max});
    }
    if (evidence->size() > fragments_.size()) evidence->first_part = std::move(first_part);
    evidence->Summarize();
    return evidence;
  });
}

Result<std::shared_ptr<const prune::Evidence>> RowIds::FileEvidence(
    const filter::ColumnPath& column, std::span<const int64_t> /*undecided*/,
    Operation& operation) const {
  const auto meta = fragments_.schema()->meta_column(column.indices[0]);
  if (meta == table::MetaColumn::kFilename) {
    return names_.GetOrSet([&] {
      return table::FilenameEvidence(
          fragments_.size(), [&](int64_t index) { return fragments_.identity(index).path; });
    });
  }
  if (meta != table::MetaColumn::kRowId) return nullptr;
  ARROW_ASSIGN_OR_RAISE(auto bounds, Bounds());
  if (!fragments_.manifest().has_stable_row_ids) return bounds;
  // After updates the ids of fragments interleave, and bounds tell little.
  auto exact = std::make_shared<prune::Evidence>(*bounds);
  exact->may_contain = [this, &operation](int64_t fragment, const types::ValueView& value) {
    const auto ids = fragments_.RowIdsOf(fragment, operation);
    return !ids.ok() || (*ids)->repeats_an_id() ||
           (*ids)->Find(static_cast<int64_t>(std::get<types::Int128>(value))).has_value();
  };
  return exact;
}

Result<std::vector<RowIds::Search>> RowIds::PlanSearches(std::span<const int64_t> row_ids) const {
  const auto first_after = [&](types::Int128 id) -> size_t {
    return std::upper_bound(row_ids.begin(), row_ids.end(), id) - row_ids.begin();
  };
  std::vector<Search> searches;
  if (!fragments_.manifest().has_stable_row_ids) {
    for (size_t first = 0; first < row_ids.size();) {
      const int64_t fragment = fragments_.manifest().FindFragment(row_ids[first] >> 32);
      const size_t end = first_after(row_ids[first] | int64_t{UINT32_MAX});
      if (fragment >= 0) searches.push_back({fragment, first, end});
      first = end;
    }
    return searches;
  }
  ARROW_ASSIGN_OR_RAISE(const auto bounds, Bounds());
  for (int64_t fragment = 0; fragment < fragments_.size(); ++fragment) {
    Search search = {fragment, row_ids.size(), 0};
    for (int64_t part = bounds->FirstPart(fragment); part < bounds->FirstPart(fragment + 1);
         ++part) {
      const size_t first = first_after(bounds->integers.min[part] - 1);
      const size_t end = first_after(bounds->integers.max[part]);
      if (first < end)
        search = {fragment, std::min(search.first, first), std::max(search.end, end)};
    }
    if (search.first < search.end) searches.push_back(search);
  }
  return searches;
}

Result<std::vector<FoundId>> RowIds::LocateIn(int64_t fragment, std::span<const int64_t> row_ids,
                                              Operation& operation) const {
  const FragmentEntry& entry = fragments_.manifest().fragments[fragment];
  std::vector<FoundId> found;
  if (fragments_.manifest().has_stable_row_ids) {
    ARROW_ASSIGN_OR_RAISE(const auto stable, fragments_.RowIdsOf(fragment, operation));
    if (stable->repeats_an_id()) {
      return fragments_.InFragment(fragment, Corrupt("it gives one row id to two rows"));
    }
    found = stable->FindAll(row_ids);
  } else {
    for (size_t i = 0; i < row_ids.size(); ++i) {
      const int64_t position = row_ids[i] & int64_t{UINT32_MAX};
      if (position < entry.rows) found.push_back({i, position});
    }
  }
  if (found.empty() || !entry.deletions) return found;
  // The deleted copy of an updated row keeps its id.
  ARROW_ASSIGN_OR_RAISE(const table::DataFile file, fragments_.File(fragment, operation));
  ARROW_ASSIGN_OR_RAISE(const auto live, table::LiveRows(file, operation));
  std::erase_if(found, [&](const FoundId& row) { return !live->Has(row.position); });
  return found;
}

Result<std::vector<table::RowAddress>> RowIds::Locate(std::span<const int64_t> row_ids,
                                                      Operation& operation) const {
  ARROW_ASSIGN_OR_RAISE(const std::vector<Search> searches, PlanSearches(row_ids));
  std::vector<std::vector<FoundId>> found(searches.size());
  ARROW_RETURN_NOT_OK(
      operation.ParallelFor(runtime::Pool::kIo, std::ssize(searches), 0, [&](int64_t i) {
        const auto [fragment, first, end] = searches[i];
        return LocateIn(fragment, row_ids.subspan(first, end - first), operation).Value(&found[i]);
      }));
  std::vector<table::RowAddress> addresses(row_ids.size());
  for (size_t i = 0; i < searches.size(); ++i) {
    for (const FoundId& row : found[i]) {
      const size_t index = searches[i].first + row.index;
      if (addresses[index].file >= 0) {
        return Error(ErrorKind::kRowId, fragments_.folder().root, " has two rows with the id ",
                     row_ids[index]);
      }
      addresses[index] = {searches[i].fragment, row.position};
    }
  }
  return addresses;
}

}  // namespace skipstone::lance
